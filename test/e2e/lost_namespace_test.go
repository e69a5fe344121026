package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var _ = Describe("Deleting a cluster's namespace on the hub", slow, func() {
	BeforeEach(needsSandbox)
	BeforeEach(useTenancy)

	It("leaves no removed owner in place under Ready, although another cluster has confirmed", func() {
		c := join(unique("homeless"))
		DeferCleanup(hub.delete, c.managedCluster())
		t := draftTenant().create().expectReadyOn(cluster1, cluster2, c)
		Expect(c.sandbox.Disconnect(ctx)).To(Succeed())
		t.edit(func(s *tenantSpec) { s.Owners = people(aNewcomer) })
		home := &corev1.Namespace{ObjectMeta: named("", c.name)}
		Expect(hub.Delete(ctx, home)).To(Succeed())
		Eventually(hub.has(&corev1.Namespace{ObjectMeta: named("", c.agentNamespace())})).Should(BeFalse())

		stop(fleet.HubWorkload())()
		t.edit(func(s *tenantSpec) { s.Viewers = people() })
		t.expect("False", c.name+" has yet to confirm the removal of", anOwner)
		c.as(anOwner).expectRole("admin", t.ns("dev"))

		Expect(c.sandbox.Reconnect(ctx)).To(Succeed())
		// OCM holds the namespace for as long as the hub accepts the cluster.
		accept := func(accepted bool) {
			edit(hub, c.managedCluster(), func(cluster *clusterv1.ManagedCluster) { cluster.Spec.HubAcceptsClient = accepted })
		}
		accept(false)
		Eventually(func() (bool, error) {
			current := &corev1.Namespace{}
			err := hub.Get(ctx, client.ObjectKeyFromObject(home), current)
			return current.DeletionTimestamp != nil, client.IgnoreNotFound(err)
		}).Should(BeFalse(), "the deleted namespace should go")
		accept(true)
		t.expectReady()
		Expect(c.bindingsIn(t.ns("dev"))).To(BeEmpty())
	})
})
