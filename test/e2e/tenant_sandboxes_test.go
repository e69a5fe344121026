package e2e

import (
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	tenantv1beta1 "github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	tenantv1beta2 "github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
)

var _ = Describe("A Tenant's sandboxes", func() {
	var t tenant
	BeforeEach(func() {
		useTenancy()
		t = draftTenant()
		t.Spec.Namespaces = tenantv1beta2.Namespaces{}
		t.Spec.SandboxConfig = &tenantv1beta2.SandboxConfig{Enabled: true, Private: true}
	})
	// sandboxFor waits for the one namespace that records a user.
	sandboxFor := func(c *cluster, user string) string {
		GinkgoHelper()
		var found []string
		Eventually(func() []string {
			found = slices.DeleteFunc(t.namespacesOn(c), func(name string) bool {
				return fetch(c, namespaceNamed(name)).Annotations[userAnnotation] != user
			})
			return found
		}).Should(HaveLen(1), "the sandboxes of %s on %s", user, c.name)
		return found[0]
	}

	It("go to owners and editors, shared or private, and are released when turned off", func() {
		t.Spec.Owners, t.Spec.SandboxConfig.Private = people("dana@example.com"), false
		t.create().expectReady()
		danas, eddies := t.Name+"-dana-example-sandbox", t.sandboxOf(anEditor)
		for _, c := range bothClusters() {
			Expect(t.namespacesOn(c)).To(ConsistOf(danas, eddies))
			Expect(fetch(c, namespaceNamed(danas))).To(haveAnnotation(userAnnotation, "dana@example.com"))
			Expect(c.podLimitIn(danas)()).To(BeEquivalentTo(10))
		}
		expectRoleOnBoth(anEditor, "edit", danas, eddies)
		expectRoleOnBoth(aViewer, "view", danas, eddies)

		t.edit(func(s *tenantSpec) { s.SandboxConfig.Private = true }).expectReady()
		expectRoleOnBoth("dana@example.com", "admin", danas)
		expectRoleOnBoth("dana@example.com", noRole, eddies)
		expectRoleOnBoth(anEditor, "edit", eddies)

		By("staying private when reconciled again")
		t.edit(func(s *tenantSpec) {
			s.Viewers, s.CommonMetadata.Labels = people(aViewer, aNewcomer), scalars{"team": "blue"}
		}).expectReady()
		for _, c := range bothClusters() {
			Expect(c.subjectsIn(danas)).To(ConsistOf("dana@example.com"))
			Expect(c.subjectsIn(eddies)).To(ConsistOf(anEditor))
		}

		kept := t.keptOn(cluster1)
		t.edit(func(s *tenantSpec) { s.SandboxConfig = nil }).expectReady()
		expectRoleOnBoth("dana@example.com", noRole, danas)
		expectRoleOnBoth(anEditor, noRole, eddies)
		Expect(t.keptOn(cluster1)).To(Equal(kept))
	})

	It("are never shared by users whose names shorten alike, or are too long", func() {
		long := strings.Repeat("a", 70)
		names := []string{"dave@example.com", "dave@example.org", "Dave@example.com", long + "1@example.com", long + "2@example.com"}
		t.Spec.Owners, t.Spec.Editors = people(), people(names...)
		t.create().expectReady()
		for _, c := range bothClusters() {
			Expect(t.namespacesOn(c)).To(HaveLen(len(names)))
			for _, user := range names {
				own := sandboxFor(c, user)
				Expect(own).To(And(HavePrefix(t.Name+"-"), HaveSuffix("-sandbox")))
				Expect(c.subjectsIn(own)).To(ConsistOf(user))
				c.as(user).expectRole("edit", own)
			}
		}

		before := t.uidsOn(cluster1)
		t.edit(func(s *tenantSpec) { slices.Reverse(s.Editors.Users) }).expectReady()
		Expect(t.uidsOn(cluster1)).To(Equal(before))
	})

	It("are never inherited, and wait for their own user to return", func() {
		const first, second = "dave@example.com", "dave@example.org"
		t.Spec.Owners, t.Spec.Editors = people(), people(first)
		t.create().expectReady()
		firsts := t.sandboxOf(first)
		expectRoleOnBoth(first, "edit", firsts)
		Expect(cluster1.as(first).Create(ctx, configMap(firsts, "notes", map[string]string{"value": "mine"}))).To(Succeed())
		t.edit(func(s *tenantSpec) { s.Editors = people() }).expectReady()
		expectRoleOnBoth(first, noRole, firsts)

		t.edit(func(s *tenantSpec) { s.Editors = people(second) }).expectReady()
		for _, c := range bothClusters() {
			seconds := sandboxFor(c, second)
			Expect(seconds).NotTo(Equal(firsts))
			c.as(second).expectRole("edit", seconds)
			Expect(c.bindingsIn(firsts)).To(BeEmpty())
		}

		t.edit(func(s *tenantSpec) { s.Editors = people(second, first) }).expectReady()
		expectRoleOnBoth(first, "edit", firsts)
		expectRoleOnBoth(second, noRole, firsts)
		Expect(cluster1.valueOf(firsts, "notes")()).To(Equal("mine"))
	})

	It("follow the members of a group where there are OpenShift Groups, with a warning elsewhere", func() {
		cluster1.installKind(openShiftGroupKind, "groups", apiextensionsv1.ClusterScoped)
		group := untypedObject(openShiftGroupKind, "", unique("crew"))
		group.Object["users"] = []any{"gail@example.com"}
		cluster1.provide(group)
		t.Spec.Editors = tenantv1beta1.Members{Groups: []string{group.GetName()}}
		t.create().expectReady()

		gail, gus := cluster1.as("gail@example.com", group.GetName()), cluster1.as("gus@example.com", group.GetName())
		gails, guss := t.sandboxOf("gail@example.com"), t.sandboxOf("gus@example.com")
		gail.expectRole("edit", gails)
		gus.expectRole(noRole, gails)
		Eventually(t.says("Warning")).Should(And(saying("True", cluster2.name), MatchRegexp("(?i)group")))

		Expect(cluster1.Patch(ctx, group, client.RawPatch(types.MergePatchType, []byte(`{"users":["gus@example.com"]}`)))).To(Succeed())
		gus.expectRole("edit", guss)
		gail.expectRole(noRole, gails, guss)
		Eventually(live(cluster1, namespaceNamed(gails))).Should(HaveField("Annotations", HaveKey(releasedAnnotation)))
		Expect(t.namespacesOn(cluster2)).To(ConsistOf(t.sandboxOf(anOwner)), "one cluster's report is no input to another's")
	})

	It("that record no user, as MTO's do, are nobody's until they are handed over", func() {
		inherited := cluster1.provideNamespace(t.sandboxOf(anOwner), map[string]string{tenantLabel: t.Name})
		departed := cluster1.provideNamespace(t.sandboxOf("departed@example.com"), map[string]string{tenantLabel: t.Name})
		t.create().expectFault("SandboxUnclaimed", inherited.Name)
		expectRoleOnBoth(anEditor, "edit", t.sandboxOf(anEditor))
		Expect(cluster1.bindingsIn(inherited.Name)).To(BeEmpty())

		Expect(cluster1.kubectl("", "annotate", "namespace", inherited.Name, userAnnotation+"="+anOwner)).To(ContainSubstring("annotated"))
		expectRoleOnBoth(anOwner, "admin", inherited.Name)
		t.expectReady()
		Expect(fetch(cluster1, inherited).UID).To(Equal(inherited.UID))
		Expect(cluster1.subjectsIn(inherited.Name)).To(ConsistOf(anOwner))
		Expect(cluster1.bindingsIn(departed.Name)).To(BeEmpty())
	})
})
