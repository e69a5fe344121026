package e2e

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
)

var _ = Describe("A Tenant's members", func() {
	BeforeEach(useTenancy)

	It("get admin, edit and view as users and as groups, in its namespaces alone", func() {
		t := draftTenant()
		t.Spec.Owners.Groups, t.Spec.Editors.Groups, t.Spec.Viewers.Groups = []string{"leads"}, []string{"crew"}, []string{"guests"}
		t.create().expectReady()
		dev := t.ns("dev")

		for _, c := range bothClusters() {
			for _, each := range []struct{ role, user, group string }{{"admin", anOwner, "leads"}, {"edit", anEditor, "crew"}, {"view", aViewer, "guests"}} {
				c.as(each.user).expectRole(each.role, dev)
				c.as(aNewcomer, each.group).expectRole(each.role, dev)
				c.as(each.group).expectRole(noRole, dev)
				Expect(c.bindingsIn(dev)).To(ContainElement(And(HaveField("RoleRef", clusterRoleRef(each.role)),
					HaveField("Name", HavePrefix("tenant-"+t.Name+"-"+each.role+"-")))))
			}
			c.as(aNewcomer).expectRole(noRole, dev)
			owner := c.as(anOwner)
			owner.expectRole(noRole, "default", "kube-system")
			Expect(owner.List(ctx, &corev1.NamespaceList{})).To(beForbidden())
			Expect(owner.Delete(ctx, t.quotaIn(dev))).To(beForbidden())
			Expect(owner.Delete(ctx, limitRangeIn(dev))).To(beForbidden())
		}
	})

	It("get the weakest role when listed twice, and lose a role with its last member or its whole block", func() {
		t := draftTenant().create().expectReady()
		dev := t.ns("dev")
		t.edit(func(s *tenantSpec) { s.Viewers = people(aViewer, anOwner) }).expectReady()
		expectRoleOnBoth(anOwner, "view", dev)
		Expect(t.says("Warning")()).To(saying("True", anOwner))

		t.edit(func(s *tenantSpec) { s.Editors, s.Viewers = people(), people(aViewer) }).expectReady()
		Expect(t.says("Warning")()).To(BeEmpty())
		expectRoleOnBoth(anEditor, noRole, dev)
		expectRoleOnBoth(anOwner, "admin", dev)

		t.edit(func(s *tenantSpec) { s.Owners, s.Viewers = people(), people() }).expectReady()
		for _, c := range bothClusters() {
			Expect(c.bindingsIn(dev)).To(BeEmpty())
		}
	})

	DescribeTable("lose access when removed in the edit that also brings",
		func(reason string, admitsNobody bool, spoil func(*tenantSpec)) {
			t := draftTenant()
			t.Spec.Editors.Groups = []string{"crew"}
			t.create().expectReady()
			dev, kept := t.ns("dev"), t.keptOn(cluster1)
			t.edit(func(s *tenantSpec) {
				s.Editors, s.Viewers = people(aNewcomer), people()
				spoil(s)
			}).expectFault(reason)

			for _, c := range bothClusters() {
				c.as(anEditor, "crew").expectRole(noRole, dev)
				c.as(aViewer).expectRole(noRole, dev)
				c.as(anOwner).expectRole("admin", dev)
				if admitsNobody {
					Expect(c.subjectsIn(dev)).To(HaveEach(anOwner))
				}
			}
			Expect(t.keptOn(cluster1)).To(Equal(kept))

			t.edit(func(s *tenantSpec) { *s = t.Spec }).expectReady()
			expectRoleOnBoth(anEditor, "edit", dev)
		},
		Entry("a missing Quota", "QuotaNotFound", false, func(s *tenantSpec) { s.Quota = "absent" }),
		Entry("an invalid label", "InvalidMetadata", true, func(s *tenantSpec) { s.CommonMetadata.Labels = scalars{"team": "not a label value"} }),
		Entry("a missing Template and a missing Placement", "TemplateNotFound", false, func(s *tenantSpec) {
			s.TemplateInstances, s.PlacementRefs = instancesOf(draftTemplate()), placementNamed("absent").refs()
		}),
	)

	It("stay denied everywhere when removed while namespaces are being added", func() {
		t := draftTenant()
		t.Spec.Editors = people(anEditor, aNewcomer)
		t.create().expectReady()
		for i := range 6 {
			t.edit(func(s *tenantSpec) {
				s.Namespaces.WithTenantPrefix = append(s.Namespaces.WithTenantPrefix, fmt.Sprintf("added-%d", i))
				if i == 3 {
					s.Editors = people(aNewcomer)
				}
			})
			if i == 2 {
				Eventually(cluster1.has(namespaceNamed(t.ns("added-0")))).Should(BeTrue())
			}
		}
		t.expectReady()

		Consistently(func(g Gomega) {
			for _, c := range bothClusters() {
				namespaces := t.namespacesOn(c)
				g.Expect(namespaces).To(HaveLen(7))
				for _, namespace := range namespaces {
					g.Expect(c.subjectsIn(namespace)).To(ConsistOf(anOwner, aNewcomer, aViewer), "%s on %s", namespace, c.name)
				}
			}
		}).WithPolling(aWhile / 8).Should(Succeed())
		expectRoleOnBoth(anEditor, noRole, t.namespacesOn(cluster1)...)
	})
})
