package e2e

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	tenantv1beta1 "github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
)

var _ = Describe("The guard's life", slow, func() {
	var (
		c     *cluster
		t     tenant
		owner member
	)
	expectGone := func() {
		GinkgoHelper()
		Eventually(c.admissionObjects).Should(BeEmpty())
		Eventually(owner.triesCreating).WithArguments(t.draftNamespace("plain")).Should(beRefusedByRBAC())
		Eventually(owner.triesDeleting).WithArguments(namespaceNamed(t.ns("dev"))).Should(beRefusedByRBAC())
		Eventually(c.tryCreating(podIn(t.ns("dev")))).Should(Succeed())
	}

	BeforeEach(func() {
		useTenancy()
		c = cluster2
		// With an override, there is a webhook of each kind.
		configure(func(s *configSpec) { s.Admission.EnabledPlugins = []string{tenantv1beta1.PluginRunOnceDuration} })
		t, owner = draftTenant(), c.as(anOwner)
		t.create().expectReady().expectSelfService(owner)
		Eventually(c.admissionObjects).Should(ContainElements(HaveField("Kind", "ValidatingWebhookConfiguration"), HaveField("Kind", "MutatingWebhookConfiguration")))
	})

	It("holds with the agent down, and across a restart of the API server, which still admits system pods", func() {
		needsSandbox()
		dev := t.ns("dev")
		running := podIn(dev)
		Eventually(func() error { return owner.Create(ctx, running) }).Should(Succeed())
		// Neither the label nor a release may bring a namespace that is no tenant's under the webhooks.
		labelled := c.provideNamespace(unique("kube"), map[string]string{tenantLabel: t.Name}).Name
		others := []string{metav1.NamespaceSystem, "open-cluster-management-agent-addon", c.newNamespace(), labelled}

		resume := kill(c.sandbox.Agent())
		expectToHold := func() {
			GinkgoHelper()
			t.expectSelfService(owner)
			owner.expectChanges(c, dev, beRefusedByGuard(), dropLabel(tenantLabel))
			Expect(owner.triesCreating(roleBinding(dev, "people", "view", aStranger))).To(beRefusedByGuard())
			Eventually(owner.triesCreating).WithArguments(podIn(dev)).Should(MatchError(ContainSubstring("failed calling webhook")))
			for _, namespace := range others {
				Eventually(c.has(&corev1.ServiceAccount{ObjectMeta: named(namespace, "default")})).Should(BeTrue())
				Expect(c.tryCreating(podIn(namespace))()).To(Succeed(), namespace)
			}
			Expect(owner.triesDeleting(running)).To(Succeed())
		}
		expectToHold()
		Expect(c.sandbox.RestartAPIServer(ctx)).To(Succeed())
		expectToHold()

		resume()
		Eventually(owner.triesCreating).WithArguments(podIn(dev)).Should(Succeed())
		made := t.draftNamespace(unique("made"))
		Expect(owner.Create(ctx, made)).To(Succeed())
		owner.expectRole("admin", made.Name)
		t.expectReady()
	})

	It("is restored when deleted, gives owners no rights while it cannot be, and goes with the last tenant", func() {
		objects := c.admissionObjects()
		for _, object := range objects {
			Expect(c.Delete(ctx, object.DeepCopy())).To(Succeed())
		}
		Eventually(c.admissionObjects).Should(ConsistOf(objects))
		t.expectSelfService(owner)

		By("deleting the last tenant")
		t.delete()
		expectGone()

		By("putting somebody else's policies, which refuse nothing, in the way")
		var obstacles []*registrationv1.ValidatingAdmissionPolicy
		for _, object := range slices.DeleteFunc(objects, func(o *metav1.PartialObjectMetadata) bool { return o.Kind != "ValidatingAdmissionPolicy" }) {
			obstacles = append(obstacles, policyOn(object.Name, "", "namespaces", "true"))
			c.create(obstacles[len(obstacles)-1])
		}
		t.create()
		Eventually(t.faults).Should(ContainElement(And(ContainSubstring(c.name), ContainSubstring("ValidatingAdmissionPolicy"))))
		t.expectSelfService(cluster1.as(anOwner))
		Consistently(owner.triesCreating).WithArguments(namespaceNamed("plain")).Should(beRefusedByRBAC())
		Expect(owner.triesDeleting(namespaceNamed(t.ns("dev")))).To(beRefusedByRBAC())

		for _, obstacle := range obstacles {
			Expect(c.Delete(ctx, obstacle)).To(Succeed())
		}
		t.expectReady().expectSelfService(owner)
	})

	It("goes with the addon", func() {
		c.useKlusterlet()
		expectGone()
	})

	It("goes with the addon although the agent is dead", func() {
		needsSandbox()
		Expect(c.sandbox.Agent().Kill(ctx)).To(Succeed())
		DeferCleanup(c.useAgent)
		c.useKlusterlet()
		expectGone()
	})
})
