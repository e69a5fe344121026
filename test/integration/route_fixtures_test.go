package integration

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// routeEnv is a test of how one permission reaches the cluster. The permission and its namespace have the test's name.
type routeEnv struct{ *env }

// throughKlusterlet gives a test a running hub, with the addon disabled.
func throughKlusterlet(t *testing.T) routeEnv {
	e := routeEnv{prepare(t)}
	// The agent's namespace of an earlier test would look like a restore that has yet to bring the addon.
	e.Expect(client.IgnoreNotFound(admin.Delete(ctx, namespaceNamed(worksNamespace)))).To(Succeed())
	e.Eventually(exists(namespaceNamed(worksNamespace))).Should(BeFalse())
	e.Expect(admin.Create(ctx, namespaceNamed(e.name))).To(Succeed())
	e.hub.start()
	return e
}

// throughAgent gives a test a running hub and agent.
func throughAgent(t *testing.T) routeEnv {
	e := routeEnv{start(t)}
	e.Expect(admin.Create(ctx, namespaceNamed(e.name))).To(Succeed())
	return e
}

// entry returns one of a permission's roleBindings, in the test's namespace.
func (e routeEnv) entry(name, role string, users ...string) string {
	var subjects []string
	for _, user := range users {
		subjects = append(subjects, "{kind: User, name: "+user+"}")
	}
	return fmt.Sprintf("{name: %s, namespace: %s, roleRef: {kind: ClusterRole, name: %s}, subjects: [%s]}", name, e.name, role, strings.Join(subjects, ", "))
}

// permit applies the test's permission.
func (e routeEnv) permit(entries ...string) {
	e.t.Helper()
	e.apply(`
apiVersion: rbac.open-cluster-management.io/v1alpha1
kind: ClusterPermission
metadata: {name: $name, namespace: %s}
spec: {roleBindings: [%s]}
`, clusterName, strings.Join(entries, ", "))
}

func (e routeEnv) binding(name string) *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{ObjectMeta: named(e.name, name)}
}

// loseWorks makes the works of a hub namespace vanish, with their finalizers stripped.
func (e routeEnv) loseWorks(namespace string) {
	e.t.Helper()
	e.Expect(removeAll(workKind, client.InNamespace(namespace))).To(Succeed())
}

// pendingRecords returns the ConfigMaps in which the hub keeps the test's unconfirmed removals.
func (e routeEnv) pendingRecords() ([]string, error) {
	var list corev1.ConfigMapList
	err := admin.List(ctx, &list, client.InNamespace("fleetward"), client.HasLabels{"fleetward.io/pending-removals"})
	var names []string
	for _, record := range list.Items {
		if strings.Contains(record.Name, e.name) {
			names = append(names, record.Name)
		}
	}
	return names, err
}

// stepUntil advances the clock by steps until a condition holds. A single step could come before its timer is set.
func stepUntil[T any](e *env, step time.Duration, read func() (T, error), matcher OmegaMatcher) {
	e.t.Helper()
	e.Eventually(func() (T, error) {
		e.clock.Step(step)
		return read()
	}).WithPolling(250 * time.Millisecond).Should(matcher)
}

// refuseBindings has an admission policy refuse some operations on the RoleBindings of the test's namespace, unless a
// CEL expression holds. It returns once the policy is enforced.
func (e routeEnv) refuseBindings(operations, unless string) (lift func()) {
	e.t.Helper()
	const policy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: $name}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $name}}
    resourceRules:
    - {apiGroups: [rbac.authorization.k8s.io], apiVersions: [v1], resources: [rolebindings], operations: [%s]}
    - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}
  validations: [{expression: "%s", message: refused by the cluster}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: $name}
spec: {policyName: $name, validationActions: [Deny]}
`
	// The policy also refuses ConfigMaps, which shows when it is in force.
	canary := func() error {
		return admin.Create(ctx, &corev1.ConfigMap{ObjectMeta: named(e.name, "canary")}, client.DryRunAll)
	}
	e.apply(policy, operations, "request.resource.resource == 'rolebindings' && ("+unless+")")
	e.Eventually(canary).Should(MatchError(ContainSubstring("refused by the cluster")))
	return func() {
		e.apply(policy, operations, "true")
		e.Eventually(canary).Should(Succeed())
	}
}

// worksIn returns the names of the test's own works in a hub namespace.
func (e routeEnv) worksIn(namespace string) ([]string, error) {
	var works workv1.ManifestWorkList
	err := admin.List(ctx, &works, client.InNamespace(namespace))
	var names []string
	for _, work := range works.Items {
		if strings.Contains(work.Name, e.name) {
			names = append(names, work.Name)
		}
	}
	return names, err
}
