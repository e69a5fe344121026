package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
)

var _ = Describe("A FleetPermission", func() {
	It("grants through both appliers, names the cluster and object that fail, and is gone once access is", func() {
		useTenancy()
		cluster2.useKlusterlet()
		DeferCleanup(cluster2.useAgent)
		namespace, p := cluster1.newNamespace(), newPlacement(unique("placement"), bothClusters()...)
		parent := &fleetwardv1alpha1.FleetPermission{ObjectMeta: named(p.Namespace, unique("fleet"))}
		parent.Spec.PlacementRefs = []fleetwardv1alpha1.LocalPlacementRef{{Name: p.Name}}
		parent.Spec.RoleBindings = []rbacv1alpha1.RoleBinding{bindAs("team", namespace, "view", "ana")}
		hub.provide(parent)
		status := func() fleetwardv1alpha1.FleetPermissionStatus { return fetch(hub, parent).Status }
		isReadyOn := func(progress string) func() bool {
			return func() bool {
				current := fetch(hub, parent)
				isCurrent := current.Status.ObservedGeneration == current.Generation
				return isCurrent && meta.IsStatusConditionTrue(current.Status.Conditions, "Ready") && current.Status.Summary.Progress == progress
			}
		}
		Eventually(status).Should(HaveField("Clusters", ConsistOf(And(
			HaveField("Name", cluster2.name), HaveField("Message", ContainSubstring(namespace+"/team")),
		))))
		cluster1.expectAllowed("ana", "list pods", namespace)

		edit(hub, parent, func(f *fleetwardv1alpha1.FleetPermission) { f.Spec.Clusters = []string{cluster1.name} })
		Eventually(isReadyOn("1/1")).Should(BeTrue())
		cluster2.ensureNamespace(namespace)
		edit(hub, parent, func(f *fleetwardv1alpha1.FleetPermission) { f.Spec.Clusters = nil })
		Eventually(isReadyOn("2/2")).Should(BeTrue())
		cluster2.expectAllowed("ana", "list pods", namespace)

		Expect(hub.kubectl("", "delete", "fleetpermission", "-n", parent.Namespace, parent.Name)).To(ContainSubstring("deleted"))
		for _, c := range bothClusters() {
			Expect(c.bindingsIn(namespace)).To(BeEmpty())
		}
	})
})
