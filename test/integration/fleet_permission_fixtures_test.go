package integration

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
)

// fleetEnv is a test of one FleetPermission. It, its Placement and the namespace that it grants in have the test's name.
type fleetEnv struct{ routeEnv }

// placed adds a Placement that selects the cluster.
func placed(e routeEnv) fleetEnv {
	e.bindSet("a")
	e.moveClusterToSet("a")
	e.createPlacement()
	e.schedule(clusterName)
	return fleetEnv{e}
}

// withFleetPermission gives a test a FleetPermission for kim and lee that is in force through the agent.
func withFleetPermission(t *testing.T) fleetEnv {
	e := placed(throughAgent(t))
	e.permitFleet(onItsPlacement, "kim", "lee")
	e.expectReady(e.parent())
	e.Eventually(fetch(e.parent())).Should(HaveField("Annotations", HaveKey("fleetward.io/children")))
	return e
}

const onItsPlacement = "placementRefs: [{name: $name}]"

// permitFleet applies the test's FleetPermission, with more fields of its spec in YAML's flow style.
func (e fleetEnv) permitFleet(fields string, users ...string) {
	e.t.Helper()
	e.apply(`
apiVersion: fleetward.io/v1alpha1
kind: FleetPermission
metadata: {name: $name, namespace: %s}
spec: {roleBindings: [%s], %s}
`, configNamespace, e.entry("team", "view", users...), fields)
}

func (e fleetEnv) parent() *fleetwardv1alpha1.FleetPermission {
	return &fleetwardv1alpha1.FleetPermission{ObjectMeta: named(configNamespace, e.name)}
}

func (e fleetEnv) child() *rbacv1alpha1.ClusterPermission {
	return permissionNamed(fmt.Sprintf("fleet.%s.%s", configNamespace, e.name))
}

func (e fleetEnv) expectBound(users ...string) {
	e.t.Helper()
	e.Eventually(boundIn(e.name)).Should(ConsistOf(users))
}

// expectGone waits for the end of the parent's deletion, by which time nothing may be left.
func (e fleetEnv) expectGone() {
	e.t.Helper()
	e.Eventually(exists(e.parent())).Should(BeFalse())
	e.Expect(boundIn(e.name)()).To(BeEmpty())
	e.Expect(exists(e.child())()).To(BeFalse())
}

// vanish removes an object with no deletion that the hub could see, and returns it as a backup would bring it back.
// The hub must not be running.
func vanish[T client.Object](e fleetEnv, object T) T {
	e.t.Helper()
	saved := get(e.env, object)
	e.patch(object, `{"metadata": {"finalizers": null}}`)
	e.delete(object)
	saved.SetUID("")
	saved.SetResourceVersion("")
	return saved
}
