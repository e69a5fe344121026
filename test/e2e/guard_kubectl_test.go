package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	tenantv1beta1 "github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
)

var _ = Describe("The guard", slow, func() {
	It("lets kubectl apply change an owner's namespace, create one after the opt-in, and kubectl delete end cleanly", func() {
		useTenancy()
		configure(func(*configSpec) {})
		letOwnersGet := func(allowed bool) {
			GinkgoHelper()
			edit(hub, theConfig(), func(config *tenantv1beta1.IntegrationConfig) { config.Spec.AccessControl.OwnersGetNamespaces = allowed })
		}
		c, t := cluster1, draftTenant()
		owner := c.as(anOwner)
		t.create().expectReady().expectSelfService(owner)
		Eventually(t.applyAsOwner).WithArguments(c, t.ns("dev"), "red").Should(ContainSubstring("configured"))
		name := unique("applied")
		_, err := t.applyAsOwner(c, name, "red")
		Expect(err).To(MatchError(ContainSubstring(`cannot get resource "namespaces"`)))

		letOwnersGet(true)
		c.expectAllowed(anOwner, "get namespaces", "")
		Expect(t.applyAsOwner(c, name, "red")).To(ContainSubstring("created"))
		Eventually(owner.triesDeleting).WithArguments(namespaceNamed(name)).Should(Succeed())
		Expect(t.applyAsOwner(c, name, "blue")).To(ContainSubstring("configured"))
		Expect(fetch(c, namespaceNamed(name))).To(haveLabel("colour", "blue"))
		for _, verb := range []string{"list", "watch", "patch", "update", "delete"} {
			Expect(c.can(anOwner, verb+" namespaces", "")()).To(BeFalse(), verb)
		}

		letOwnersGet(false)
		c.expectDenied(anOwner, "get namespaces", "")

		By("deleting it, which kubectl follows to its end")
		Eventually(func() (string, error) {
			return c.kubectl("", "--as", anOwner, "get", "namespaces", "--field-selector", "metadata.name="+name)
		}).Should(ContainSubstring(name))
		Expect(c.kubectl("", "--as", anOwner, "delete", "namespace", name, "--timeout=2m")).To(Equal(`namespace "` + name + "\" deleted\n"))
	})
})
