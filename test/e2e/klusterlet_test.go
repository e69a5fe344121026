package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
)

// These specs rest on what a klusterlet does, and so are here to be run against OCM's own as well.
var _ = Describe("Delivery through the klusterlet", func() {
	var namespace string
	BeforeEach(func() {
		cluster2.useKlusterlet()
		namespace = cluster2.newNamespace()
	})

	It("leaves local objects alone through apply and delete, and takes each name once it is free", func() {
		name := unique("own")
		localRole := &rbacv1.Role{ObjectMeta: named(namespace, name), Rules: allow("get", "secrets")}
		localBinding := roleBinding(namespace, "taken", "view", "local-admin")
		cluster2.create(localRole)
		cluster2.create(localBinding)
		wanted := withOwnRole(namespace, allow("list", "pods"), "ana")
		wanted.RoleBindings = append(wanted.RoleBindings, bindAs("taken", namespace, "view", "ben"), bindAs("fine", namespace, "view", "cy"))
		expectConflicts := func() permission {
			GinkgoHelper()
			p := cluster2.permit(name, wanted).expect("False ConflictWithLocalObject", "Role "+namespace+"/"+name, "RoleBinding "+namespace+"/taken")
			cluster2.expectAllowed("cy", "list pods", namespace)
			Expect(cluster2.can("ana", "get secrets", namespace)()).To(BeFalse())
			return p
		}

		expectConflicts().delete()
		Expect(fetch(cluster2, localRole).ResourceVersion).To(Equal(localRole.ResourceVersion))
		Expect(fetch(cluster2, localBinding).ResourceVersion).To(Equal(localBinding.ResourceVersion))

		p := expectConflicts()
		Expect(cluster2.Delete(ctx, localRole)).To(Succeed())
		Expect(cluster2.Delete(ctx, localBinding)).To(Succeed())
		p.expectReady()
		cluster2.expectAllowed("ana", "list pods", namespace)
		cluster2.expectAllowed("ben", "list pods", namespace)
	})

	It("removes a subject beside one that the cluster refuses", func() {
		p := cluster2.grant(bindAs("team", namespace, "view", "ana", "ben")).expectReady()
		expectNoGap := cluster2.watchAccess("ana", namespace)
		cluster2.refuse(rbacv1.GroupName, "rolebindings", `has(object.subjects) && object.subjects.exists(s, s.name == "unwelcome")`,
			cluster2.tryCreating(roleBinding(namespace, "sample", "view", "unwelcome")))
		p.rebind(bindAs("team", namespace, "view", "ana", "unwelcome"))
		cluster2.expectDenied("ben", "list pods", namespace)
		p.expect("False ApplyFailed", "local policy says no")
		expectNoGap()
	})

	It("empties a binding that a finalizer holds, on a change of role and on deletion", func() {
		p := cluster2.grant(bindAs("held", namespace, "admin", "ana")).expectReady()
		finalize := func(finalizers ...string) {
			edit(cluster2, bindingNamed(namespace, "held"), func(b *rbacv1.RoleBinding) { b.Finalizers = finalizers })
		}
		finalize("example.com/audit")
		p.rebind(bindAs("held", namespace, "view", "ana"))
		p.expect("False RemovalBlocked", "RoleBinding "+namespace+"/held", "example.com/audit")
		cluster2.expectDenied("ana", "delete pods", namespace)
		finalize()
		p.expectReady()
		cluster2.expectAllowed("ana", "list pods", namespace)

		finalize("example.com/audit")
		Expect(hub.Delete(ctx, p.ClusterPermission)).To(Succeed())
		cluster2.expectDenied("ana", "list pods", namespace)
		p.expect("False Deleting")
		finalize()
		p.delete()
	})

	It("takes its objects back after a restore without its work, and removes those that were withdrawn", func() {
		needsSandbox()
		p := cluster2.grant(bindAs("kept", namespace, "view", "ana"), bindAs("withdrawn", namespace, "view", "ben")).expectReady()
		saved, kept, expectNoGap := p.current(), cluster2.uidsIn(namespace)["kept"], cluster2.watchAccess("ana", namespace)
		resumeHub, resumeKlusterlet := stop(fleet.HubWorkload()), stop(cluster2.sandbox.Klusterlet())
		lose(&p.klusterletWorks()[0])
		lose(saved)
		resumeKlusterlet()

		saved.Spec.RoleBindings = saved.Spec.RoleBindings[:1]
		Expect(hub.Create(ctx, &rbacv1alpha1.ClusterPermission{ObjectMeta: backedUp(saved.ObjectMeta), Spec: saved.Spec})).To(Succeed())
		resumeHub()
		p.expectReady()
		Expect(cluster2.uidsIn(namespace)).To(And(HaveLen(1), HaveKeyWithValue("kept", kept)))
		Expect(p.klusterletWorks()).To(HaveLen(1))
		expectNoGap()
	})
})
