package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"
	workv1 "open-cluster-management.io/api/work/v1"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
)

var _ = Describe("A handover", slow, func() {
	var namespace string
	BeforeEach(func() { namespace = cluster2.newNamespace() })

	mixed := func() spec {
		wanted := withOwnRole(namespace, allow("list", "pods"), "ana")
		wanted.RoleBindings = append(wanted.RoleBindings, manyBindings(namespace, 30)...)
		return wanted
	}
	roleUID := func(p permission) types.UID {
		return fetch(cluster2, &rbacv1.Role{ObjectMeta: named(namespace, p.Name)}).UID
	}
	ownersOf := func(count int) OmegaMatcher { return HaveEach(HaveField("OwnerReferences", HaveLen(count))) }

	It("keeps every UID and all access, there and back, and both appliers can then revoke", func() {
		cluster2.useKlusterlet()
		p := cluster2.permit(unique("moving"), mixed()).expectReadyThrough("Klusterlet")
		Expect(p.klusterletWorks()).To(HaveExactElements(HaveField("OwnerReferences", HaveExactElements(HaveField("UID", p.UID)))))
		uids, role, expectNoGap := cluster2.uidsIn(namespace), roleUID(p), cluster2.watchAccess("ana", namespace)
		revokeLast := func(user string) {
			GinkgoHelper()
			p.edit(func(s *spec) {
				last := len(s.RoleBindings) - 1
				delete(uids, s.RoleBindings[last].Name)
				s.RoleBindings = s.RoleBindings[:last]
			})
			cluster2.expectDenied(user, "list pods", namespace)
			p.expectReady()
		}

		cluster2.useAgent()
		p.expectReadyThrough("Agent")
		Expect(cluster2.bindingsIn(namespace)).To(ownersOf(0))
		revokeLast("user-29")

		cluster2.useKlusterlet()
		p.expectReadyThrough("Klusterlet")
		Expect(cluster2.bindingsIn(namespace)).To(And(ownersOf(1), HaveEach(HaveField("Labels", BeEmpty()))))
		revokeLast("user-28")

		Expect(cluster2.uidsIn(namespace)).To(Equal(uids))
		Expect(roleUID(p)).To(Equal(role))
		expectNoGap()
		p.delete()
		Eventually(cluster2.bindingsIn).WithArguments(namespace).Should(BeEmpty())
	})

	It("survives the hub being killed halfway, in both directions", func() {
		needsSandbox()
		cluster2.useKlusterlet()
		p := cluster2.permit(unique("moving"), mixed()).expectReady()
		uids, role, expectNoGap := cluster2.uidsIn(namespace), roleUID(p), cluster2.watchAccess("ana", namespace)
		killHubWithBothWorks := func() {
			GinkgoHelper()
			Eventually(func() int { return len(p.agentWorks()) + len(p.klusterletWorks()) }).WithPolling(aWhile / 200).Should(Equal(2))
			kill(fleet.HubWorkload())()
		}
		Expect(hub.Create(ctx, cluster2.addon())).To(Succeed())
		killHubWithBothWorks()
		p.expectReadyThrough("Agent")

		resumeKlusterlet := stop(cluster2.sandbox.Klusterlet())
		cluster2.disableAddon()
		killHubWithBothWorks()
		resumeKlusterlet()
		p.expectReadyThrough("Klusterlet")
		Expect(cluster2.uidsIn(namespace)).To(Equal(uids))
		Expect(roleUID(p)).To(Equal(role))
		expectNoGap()
	})

	Describe("that is stuck halfway lets revocations through", func() {
		var p permission
		start := func() {
			GinkgoHelper()
			p = cluster2.grant(bindAs("team", namespace, "view", "ana", "ben"), bindAs("gone", namespace, "view", "cy"), bindAs("demoted", namespace, "admin", "dee"))
			p.expectReady()
			cluster2.expectAllowed("dee", "delete pods", namespace)
		}
		expectRevoked := func() {
			GinkgoHelper()
			cluster2.expectDenied("ben", "list pods", namespace)
			cluster2.expectDenied("cy", "list pods", namespace)
			cluster2.expectDenied("dee", "delete pods", namespace)
			cluster2.expectAllowed("ana", "list pods", namespace)
		}
		revokeMidway := func() {
			GinkgoHelper()
			Eventually(p.agentWorks).ShouldNot(BeEmpty())
			Eventually(p.klusterletWorks).ShouldNot(BeEmpty())
			p.rebind(bindAs("team", namespace, "view", "ana"), bindAs("demoted", namespace, "view", "dee"))
			expectRevoked()
		}
		finish := func(applier string) {
			GinkgoHelper()
			p.expectReadyThrough(applier)
			expectRevoked()
			cluster2.expectAllowed("dee", "list pods", namespace)
			Expect(cluster2.bindingsIn(namespace)).To(HaveLen(2))
		}
		BeforeEach(needsSandbox)

		It("to an agent that cannot reach the hub", func() {
			cluster2.useKlusterlet()
			start()
			cluster2.sandbox.CutAgentLink()
			DeferCleanup(cluster2.sandbox.RestoreAgentLink)
			cluster2.useAgent()
			revokeMidway()
			cluster2.sandbox.RestoreAgentLink()
			finish("Agent")
		})

		It("from a klusterlet that is down", func() {
			cluster2.useKlusterlet()
			start()
			cluster2.sandbox.CutAgentLink()
			DeferCleanup(cluster2.sandbox.RestoreAgentLink)
			cluster2.useAgent()
			resume := stop(cluster2.sandbox.Klusterlet())
			cluster2.sandbox.RestoreAgentLink()
			p.expect("False HandingOver")
			revokeMidway()
			resume()
			finish("Agent")
		})

		It("to a klusterlet that is down", func() {
			cluster2.useAgent()
			start()
			resume := stop(cluster2.sandbox.Klusterlet())
			cluster2.disableAddon()
			revokeMidway()
			resume()
			finish("Klusterlet")
		})

		It("from an agent that cannot reach the hub, and still enforces the old grants", func() {
			cluster2.useAgent()
			start()
			cluster2.sandbox.CutAgentLink()
			DeferCleanup(cluster2.sandbox.RestoreAgentLink)
			cluster2.disableAddon()
			revokeMidway()
			cluster2.expectAgentGone()
			finish("Klusterlet")
		})
	})

	It("is not stalled by a failing manifest, which heals afterwards", func() {
		late := unique("late")
		cluster2.useKlusterlet()
		p := cluster2.grant(bind(namespace, "view", "ana"), bind(late, "view", "ana")).expect("False NamespaceNotFound")
		uids := cluster2.uidsIn(namespace)
		cluster2.useAgent()
		Eventually(p.klusterletWorks).Should(BeEmpty())
		p.expect("False NamespaceNotFound")

		cluster2.useKlusterlet()
		p.expect("False NamespaceNotFound")
		Expect(hub.eventsIn(p.Namespace, p.Name)()).NotTo(ContainElement(HavePrefix("Unconfirmed")))
		cluster2.create(&corev1.Namespace{ObjectMeta: named("", late)})
		p.expectReadyThrough("Klusterlet")
		Expect(cluster2.uidsIn(namespace)).To(Equal(uids))
	})

	It("never gives the klusterlet a name that the agent found taken", func() {
		cluster2.useAgent()
		name := unique("own")
		localRole := &rbacv1.Role{ObjectMeta: named(namespace, name), Rules: allow("get", "secrets")}
		localBinding := roleBinding(namespace, "taken", "view", "local-admin")
		cluster2.create(localRole)
		cluster2.create(localBinding)
		wanted := withOwnRole(namespace, allow("list", "pods"), "ana")
		wanted.RoleBindings = append(wanted.RoleBindings, bindAs("taken", namespace, "view", "ben"), bindAs("fine", namespace, "view", "cy"))
		p := cluster2.permit(name, wanted).expect("False ConflictWithLocalObject")

		cluster2.useKlusterlet()
		p.expect("False ConflictWithLocalObject", "Role "+namespace+"/"+name, "RoleBinding "+namespace+"/taken")
		Expect(fetch(cluster2, localRole).ResourceVersion).To(Equal(localRole.ResourceVersion))
		Expect(fetch(cluster2, localBinding).ResourceVersion).To(Equal(localBinding.ResourceVersion))
		Expect(cluster2.can("ana", "get secrets", namespace)()).To(BeFalse())
		cluster2.expectAllowed("cy", "list pods", namespace)

		Expect(cluster2.Delete(ctx, localRole)).To(Succeed())
		cluster2.expectAllowed("ana", "list pods", namespace)
		p.delete()
		Expect(fetch(cluster2, localBinding).ResourceVersion).To(Equal(localBinding.ResourceVersion))
	})

	It("takes nothing from a work of the klusterlet's that is not the permission's", func() {
		cluster2.useAgent()
		theirs := roleBinding(namespace, "theirs", "view", "local-admin")
		work := newWork(cluster2.name, theirs)
		hub.create(work)
		Eventually(cluster2.has(theirs)).Should(BeTrue())
		cluster2.permit(unique("rival"), spec{RoleBindings: []rbacv1alpha1.RoleBinding{bindAs("theirs", namespace, "view", "ana")}}).
			expect("False ConflictWithLocalObject").delete()
		Expect(fetch(cluster2, theirs)).To(And(HaveField("Subjects", users("local-admin")), HaveField("OwnerReferences", HaveLen(1))))
		Expect(fetch(hub, &workv1.ManifestWork{ObjectMeta: work.ObjectMeta}).Generation).To(BeEquivalentTo(1))
	})
})
