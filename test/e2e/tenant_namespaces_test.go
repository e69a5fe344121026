package e2e

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	tenantv1beta1 "github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	tenantv1beta2 "github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
)

var _ = Describe("A Tenant's namespaces", func() {
	BeforeEach(useTenancy)

	It("carry their metadata from the start, strongest first, and lose only the keys that were theirs", func() {
		configure(func(s *configSpec) {
			s.Metadata.Namespaces.Labels = scalars{"rank": "config", "from-config": "yes"}
			s.Metadata.Sandboxes.Labels = scalars{"rank": "config-sandbox", "from-config": "sandbox"}
		})
		t, plain := draftTenant(), unique("plain")
		t.Spec.Namespaces.WithoutTenantPrefix = []string{plain}
		t.Spec.SandboxConfig = &tenantv1beta2.SandboxConfig{Enabled: true}
		t.Spec.CommonMetadata = tenantv1beta1.Metadata{Labels: scalars{"rank": "common", "team": "blue"}, Annotations: scalars{"note": "common"}}
		t.Spec.SandboxMetadata.Labels = scalars{"rank": "sandbox"}
		t.Spec.SpecificMetadata = []tenantv1beta2.SpecificMetadata{
			{Namespaces: []string{t.ns("dev"), t.sandboxOf(anEditor)}, Metadata: tenantv1beta1.Metadata{Labels: scalars{"rank": "earlier"}}},
			{Namespaces: []string{t.ns("dev")}, Metadata: tenantv1beta1.Metadata{Labels: scalars{"rank": "later"}}},
		}
		// The cluster refuses this namespace unless it is complete when it is created.
		cluster1.refuse("", "namespaces", fmt.Sprintf(`request.operation == 'CREATE' && object.metadata.name == '%s' &&
			!(has(object.metadata.annotations) && 'note' in object.metadata.annotations &&
			['%s', '%s', 'rank', 'team', 'from-config'].all(key, key in object.metadata.labels))`, t.ns("dev"), tenantLabel, kindLabel),
			cluster1.tryCreating(namespaceNamed(t.ns("dev"))))
		t.create().expectReady()

		for _, c := range bothClusters() {
			for name, own := range map[string]OmegaMatcher{
				t.ns("dev"):           And(haveLabel(kindLabel, "dev"), haveLabel("rank", "later"), haveAnnotation(originAnnotation, "listed")),
				plain:                 And(haveLabel(kindLabel, plain), haveLabel("rank", "common"), haveLabel("from-config", "yes")),
				t.sandboxOf(anOwner):  And(haveLabel(kindLabel, "sandbox"), haveLabel("rank", "sandbox"), haveLabel("from-config", "sandbox")),
				t.sandboxOf(anEditor): And(haveLabel("rank", "earlier"), haveAnnotation(originAnnotation, "sandbox")),
			} {
				Expect(fetch(c, namespaceNamed(name))).To(And(own, haveLabel(tenantLabel, t.Name), haveLabel("team", "blue"), haveAnnotation("note", "common")))
			}
			edit(c, namespaceNamed(t.ns("dev")), func(n *corev1.Namespace) { n.Labels["theirs"], n.Annotations["theirs"] = "kept", "kept" })
		}

		t.edit(func(s *tenantSpec) { s.CommonMetadata, s.SpecificMetadata = tenantv1beta1.Metadata{}, nil }).expectReady()
		for _, c := range bothClusters() {
			Eventually(live(c, namespaceNamed(t.ns("dev")))).Should(And(haveLabel("rank", "config"), haveLabel("theirs", "kept"), haveAnnotation("theirs", "kept"),
				HaveField("Labels", Not(HaveKey("team"))), HaveField("Annotations", Not(HaveKey("note")))))
		}
	})

	It("cannot be given another tenant's label by metadata", func() {
		t, other := draftTenant().create(), draftTenant()
		other.Spec.Owners = people(aNewcomer)
		other.create().expectReady()
		t.expectReady().edit(func(s *tenantSpec) {
			s.CommonMetadata.Labels = scalars{tenantLabel: tenantv1beta1.Scalar(other.Name), kindLabel: "prod"}
		})
		Eventually(t.says("Ready")).ShouldNot(BeEmpty())
		Consistently(live(cluster1, namespaceNamed(t.ns("dev")))).Should(And(haveLabel(tenantLabel, t.Name), haveLabel(kindLabel, "dev")))
		expectRoleOnBoth(aNewcomer, noRole, t.ns("dev"))
	})

	It("are restored, when listed, after losing their label, their limits or their life", func() {
		t := draftTenant().create().expectReady()
		dev := namespaceNamed(t.ns("dev"))
		deleted := fetch(cluster2, dev)
		Expect(cluster2.Delete(ctx, dev)).To(Succeed())

		edit(cluster1, dev, func(n *corev1.Namespace) { delete(n.Labels, tenantLabel) })
		Eventually(live(cluster1, dev)).Should(haveLabel(tenantLabel, t.Name))
		Expect(cluster1.Delete(ctx, t.quotaIn(dev.Name))).To(Succeed())
		Eventually(cluster1.podLimitIn(dev.Name)).Should(BeEquivalentTo(10))

		Eventually(live(cluster2, dev)).Should(HaveField("UID", Not(Equal(deleted.UID))))
		expectRoleOnBoth(anOwner, "admin", dev.Name)
		t.expectReady()
	})

	It("are released when they leave the spec, and come back when listed or allowed to join", func() {
		t := draftTenant()
		t.Spec.Namespaces.WithTenantPrefix = []string{"dev", "old"}
		t.Spec.TemplateInstances = instancesOf(newTemplate(configMapYAML("settings", "kept")))
		kept := t.create().expectReady().keptOn(cluster1)

		t.edit(func(s *tenantSpec) { s.Namespaces = tenantv1beta2.Namespaces{} }).expectReady()
		expectRoleOnBoth(anOwner, noRole, t.ns("dev"), t.ns("old"))
		for _, c := range bothClusters() {
			Eventually(live(c, namespaceNamed(t.ns("old")))).Should(And(haveLabel(tenantLabel, t.Name), HaveField("Annotations", HaveKey(releasedAnnotation))))
		}
		Expect(t.keptOn(cluster1)).To(Equal(kept))

		t.edit(func(s *tenantSpec) { s.Namespaces.WithTenantPrefix = []string{"dev"} }).expectReady()
		expectRoleOnBoth(anOwner, "admin", t.ns("dev"))
		Expect(fetch(cluster1, namespaceNamed(t.ns("dev"))).Annotations).NotTo(HaveKey(releasedAnnotation))

		edit(cluster1, namespaceNamed(t.ns("old")), func(n *corev1.Namespace) { delete(n.Annotations, releasedAnnotation) })
		cluster1.as(anOwner).expectRole("admin", t.ns("old"))
		Eventually(live(cluster1, namespaceNamed(t.ns("old")))).Should(haveAnnotation(originAnnotation, "joined"))
		Expect(cluster2.bindingsIn(t.ns("old"))).To(BeEmpty(), "its label alone does not make it join")
		Expect(t.keptOn(cluster1)).To(Equal(kept))
	})

	It("gain one that an admin labels, on that cluster alone, and lose it with the label", func() {
		t := draftTenant()
		t.Spec.CommonMetadata.Labels = scalars{"team": "blue"}
		t.Spec.TemplateInstances = instancesOf(newTemplate(configMapYAML("settings", "${namespace}")))
		t.create().expectReady()
		name := unique("legacy")
		joined, namesake := cluster1.provideNamespace(name, nil), cluster2.provideNamespace(name, nil)
		privileged := cluster1.provideNamespace(unique("kube"), map[string]string{tenantLabel: t.Name})

		edit(cluster1, joined, func(n *corev1.Namespace) { n.Labels[tenantLabel] = t.Name })
		cluster1.as(anEditor).expectRole("edit", name)
		Expect(cluster1.podLimitIn(name)()).To(BeEquivalentTo(10))
		Eventually(cluster1.valueOf(name, "settings")).Should(Equal(name))
		Eventually(live(cluster1, joined)).Should(And(haveLabel("team", "blue"), haveAnnotation(originAnnotation, "joined"), HaveField("Labels", Not(HaveKey(kindLabel)))))
		Eventually(t.statusOn).WithArguments(cluster1).Should(HaveField("Namespaces", int32(2)))
		kept := cluster1.keptIn(name)

		edit(cluster1, joined, func(n *corev1.Namespace) { delete(n.Labels, tenantLabel) })
		Eventually(cluster1.bindingsIn).WithArguments(name).Should(BeEmpty())
		Eventually(t.statusOn).WithArguments(cluster1).Should(HaveField("Namespaces", int32(1)))
		Consistently(live(cluster1, joined)).Should(HaveField("Labels", Not(HaveKey(tenantLabel))))
		Expect(cluster1.keptIn(name)).To(Equal(kept))
		cluster1.as(anEditor).expectRole(noRole, name, privileged.Name)
		cluster2.as(anEditor).expectRole(noRole, name)
		Expect(fetch(cluster1, privileged).ResourceVersion).To(Equal(privileged.ResourceVersion))
		Expect(fetch(cluster2, namesake).ResourceVersion).To(Equal(namesake.ResourceVersion))
	})

	It("pass to another tenant when joined and relabelled, and are never created again when joined and deleted", func() {
		t, next := draftTenant().create(), draftTenant()
		next.Spec.Owners = people(aNewcomer)
		next.Spec.Quota = newQuota(unique("quota"), "3").Name
		next.create()
		moved, deleted := t.joinOn(cluster1), t.joinOn(cluster1)
		cluster1.as(anOwner).expectRole("admin", moved, deleted)
		Expect(cluster1.Delete(ctx, namespaceNamed(deleted))).To(Succeed())

		edit(cluster1, namespaceNamed(moved), func(n *corev1.Namespace) { n.Labels[tenantLabel] = next.Name })
		cluster1.as(anOwner).expectRole(noRole, moved)
		cluster1.as(aNewcomer).expectRole("admin", moved)
		Expect(cluster1.podLimitIn(moved)()).To(BeEquivalentTo(3))
		next.expectReady()

		Eventually(cluster1.has(namespaceNamed(deleted))).Should(BeFalse())
		t.edit(func(s *tenantSpec) { s.Viewers = people() }).expectReady()
		Expect(t.namespacesOn(cluster1)).To(ConsistOf(t.ns("dev")))
	})

	It("are refused when unlabelled, privileged or badly named, and the rest carry on", func() {
		t, privileged, long := draftTenant(), unique("kube"), strings.Repeat("x", 60)
		t.Spec.Namespaces = tenantv1beta2.Namespaces{WithTenantPrefix: []string{"dev", long, "Not_Valid", "local"}, WithoutTenantPrefix: []string{privileged}}
		local := cluster1.provideNamespace(t.ns("local"), nil)
		t.create()

		t.expectFault("InvalidName", "withTenantPrefix[1]").expectFault("InvalidName", "withTenantPrefix[2]")
		t.expectFault("PrivilegedNamespace", privileged).expectFault("ConflictWithLocalObject", cluster1.name, local.Name)
		expectRoleOnBoth(anOwner, "admin", t.ns("dev"))
		cluster2.as(anOwner).expectRole("admin", local.Name)
		Expect(t.namespacesOn(cluster1)).To(ConsistOf(t.ns("dev")))
		Expect(t.namespacesOn(cluster2)).To(ConsistOf(t.ns("dev"), local.Name))
		Expect(fetch(cluster1, local).ResourceVersion).To(Equal(local.ResourceVersion))
		Expect(cluster1.keptIn(local.Name)).To(HaveLen(1), "nothing is put there")
		Expect(cluster1.bindingsIn(local.Name)).To(BeEmpty())

		edit(cluster1, local, func(n *corev1.Namespace) { n.Labels[tenantLabel] = t.Name })
		t.edit(func(s *tenantSpec) {
			s.Namespaces = tenantv1beta2.Namespaces{WithTenantPrefix: []string{"dev", "local"}}
		}).expectReady()
		cluster1.as(anOwner).expectRole("admin", local.Name)
		Expect(fetch(cluster1, local)).To(And(HaveField("UID", local.UID), haveAnnotation(originAnnotation, "listed")))
	})

	It("stay with the first tenant when a prefix makes two names alike", func() {
		first, second := draftTenant(), draftTenant()
		first.Spec.Namespaces.WithTenantPrefix = []string{"b-c"}
		second.Name, second.Spec.Owners = first.Name+"-b", people(aNewcomer)
		second.Spec.Namespaces.WithTenantPrefix = []string{"c", "own"}
		second.Spec.OnDelete.CleanNamespaces = true
		contested := first.ns("b-c")
		before := first.create().expectReady().uidsOn(cluster1)

		second.create().expectFault("ConflictWithSource", contested)
		expectRoleOnBoth(aNewcomer, "admin", second.ns("own"))
		expectRoleOnBoth(aNewcomer, noRole, contested)

		second.delete()
		Expect(first.expectReady().uidsOn(cluster1)).To(Equal(before))
		expectRoleOnBoth(anOwner, "admin", contested)
	})
})
