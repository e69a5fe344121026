package e2e

import (
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	tenantv1beta1 "github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
)

var _ = Describe("A Tenant's Quota", func() {
	BeforeEach(useTenancy)

	setPods := func(quota *tenantv1beta1.Quota, pods tenantv1beta1.Scalar) {
		GinkgoHelper()
		edit(hub, quota, func(q *tenantv1beta1.Quota) { q.Spec.ResourceQuota.Hard[corev1.ResourcePods] = pods })
	}

	It("limits members' pods, and its edits reach all its tenants", func() {
		quota := newQuota(unique("quota"), "1")
		t, other := draftTenant(), draftTenant()
		t.Spec.Quota, other.Spec.Quota = quota.Name, quota.Name
		other.create()
		t.create().expectReady()
		other.expectReady()

		editor, pod := cluster1.as(anEditor), podIn(t.ns("dev"))
		// Pods are refused until Kubernetes has made the ServiceAccount and counted the quota.
		Eventually(func() error { return editor.Create(ctx, pod.DeepCopy()) }).Should(Succeed())
		tryPod := func(namespace string) error { return editor.Create(ctx, podIn(namespace), client.DryRunAll) }
		Eventually(tryPod).WithArguments(t.ns("dev")).Should(MatchError(ContainSubstring("quota")))
		Eventually(func(g Gomega) {
			defaulted := podIn(other.ns("dev"))
			g.Expect(editor.Create(ctx, defaulted, client.DryRunAll)).To(Succeed())
			g.Expect(defaulted.Spec.Containers[0].Resources.Limits.Memory().String()).To(Equal("128Mi"))
		}).Should(Succeed())

		setPods(quota, "2")
		edit(hub, quota, func(q *tenantv1beta1.Quota) { q.Spec.LimitRange = tenantv1beta1.LimitRangeSpec{} })
		for _, c := range bothClusters() {
			for _, namespace := range []string{t.ns("dev"), other.ns("dev")} {
				Eventually(c.podLimitIn(namespace)).Should(BeEquivalentTo(2))
				Eventually(c.has(limitRangeIn(namespace))).Should(BeFalse())
			}
		}
		Eventually(tryPod).WithArguments(t.ns("dev")).Should(Succeed())
	})

	It("is in force before anybody is bound", func() {
		t := draftTenant()
		refusals := map[*cluster]client.Object{cluster1: t.quotaIn("default"), cluster2: limitRangeIn("default")}
		var lifts []func()
		for c, plural := range map[*cluster]string{cluster1: "resourcequotas", cluster2: "limitranges"} {
			lifts = append(lifts, c.refuse("", plural, fmt.Sprintf("request.namespace in ['default', '%s']", t.ns("dev")), c.tryCreating(refusals[c])))
		}
		t.create()
		for c, kind := range map[*cluster]string{cluster1: "ResourceQuota", cluster2: "LimitRange"} {
			Eventually(t.statusOn).WithArguments(c).Should(HaveField("Failures", ContainElement(And(
				HaveField("Kind", kind), HaveField("Message", ContainSubstring("local policy says no"))))))
			Expect(c.bindingsIn(t.ns("dev"))).To(BeEmpty())
		}

		for _, lift := range lifts {
			lift()
		}
		t.expectReady()
		expectRoleOnBoth(anOwner, "admin", t.ns("dev"))
	})

	It("admits nobody while missing, and lifts no limit when invalid or deleted in use", func() {
		t := draftTenant()
		spare, dev := t.Spec.Quota, t.ns("dev")
		t.Spec.Quota = unique("late")
		t.create().expect("False QuotaNotFound", t.Spec.Quota)
		Consistently(func() []string { return slices.Concat(cluster1.subjectsIn(dev), cluster2.subjectsIn(dev)) }).Should(BeEmpty())

		quota := newQuota(t.Spec.Quota, "4")
		kept := t.expectReady().keptOn(cluster1)
		expectRoleOnBoth(anOwner, "admin", dev)

		setPods(quota, "plenty")
		t.expectFault("InvalidQuota", "pods")
		// Once this removal has landed, so has all that the invalid Quota caused.
		t.edit(func(s *tenantSpec) { s.Viewers = people() })
		expectRoleOnBoth(aViewer, noRole, dev)
		Expect(cluster1.podLimitIn(dev)()).To(BeEquivalentTo(4))
		setPods(quota, "5")
		t.expectReady()

		Eventually(live(hub, quota)).Should(HaveField("Finalizers", Not(BeEmpty())))
		Expect(hub.Delete(ctx, quota)).To(Succeed())
		t.edit(func(s *tenantSpec) { s.Namespaces.WithTenantPrefix = []string{"dev", "new"} })
		expectRoleOnBoth(anOwner, "admin", t.ns("new"))
		for _, c := range bothClusters() {
			Expect(c.podLimitIn(t.ns("new"))()).To(BeEquivalentTo(5))
			Eventually(c.podLimitIn(dev)).Should(BeEquivalentTo(5))
		}
		Expect(cluster1.keptIn(dev)).To(Equal(kept))
		Expect(hub.has(quota)()).To(BeTrue())

		t.edit(func(s *tenantSpec) { s.Quota = spare })
		Eventually(hub.has(quota)).Should(BeFalse())
		Eventually(cluster2.podLimitIn(dev)).Should(BeEquivalentTo(10))
	})
})
