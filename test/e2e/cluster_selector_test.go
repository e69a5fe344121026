package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var _ = Describe("A binding that selects the cluster's namespaces", func() {
	It("follows an admin's label on the cluster, and not an owner's", func() {
		useTenancy()
		c, t := cluster1, draftTenant()
		t.create().expectReady()
		const key = "example.com/audited"
		value := unique("by")
		binding := bindAs("auditors", "", "view", "ana")
		binding.ClusterNamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{key: value}}
		p := c.grant(binding).expectReady()

		admins := c.newNamespace()
		edit(c, namespaceNamed(admins), func(stored *corev1.Namespace) { stored.Labels[key] = value })
		c.expectAllowed("ana", "list pods", admins)

		owners := t.draftNamespace(unique("owners"))
		owners.Labels[key] = value
		Eventually(func() error { return c.as(anOwner).Create(ctx, owners) }).Should(Succeed())
		DeferCleanup(c.delete, owners)
		c.expectAllowed(anOwner, "list pods", owners.Name)
		Eventually(p.says("Warning")).Should(saying("True", owners.Name, "in the Tenant's metadata"))
		Expect(c.can("ana", "list pods", owners.Name)()).To(BeFalse())

		edit(c, namespaceNamed(admins), func(stored *corev1.Namespace) { delete(stored.Labels, key) })
		c.expectDenied("ana", "list pods", admins)
		p.expect("True", "0 objects")
	})
})
