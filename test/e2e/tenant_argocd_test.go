package e2e

import (
	"regexp"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	tenantv1beta1 "github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	tenantv1beta2 "github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
)

var _ = Describe("A Tenant's AppProject", func() {
	const repo = "https://git.example.com/team/deploy"
	draft := func() tenant {
		t := draftTenant()
		t.Spec.ArgoCD = &tenantv1beta2.ArgoCD{SourceRepos: []string{repo}}
		return t
	}
	role := func(t tenant, suffix, action string, members ...string) OmegaMatcher {
		return And(HaveField("Name", t.Name+"-"+suffix), HaveField("Groups", ConsistOf(members)),
			HaveField("Policies", ContainElement(MatchRegexp(`^p, proj:%[1]s:%[1]s-%[2]s, applications, %[3]s, %[1]s/\*, allow$`, t.Name, suffix, regexp.QuoteMeta(action)))))
	}
	BeforeEach(useTenancy)

	It("is the one thing that fails without Argo CD, and has each cluster's own destinations", func() {
		installArgoCD(cluster1)
		t := draft()
		t.Spec.SandboxConfig = &tenantv1beta2.SandboxConfig{Enabled: true, Private: true}
		t.Spec.Editors = people()
		configure(withArgoCD)
		t.create()
		Eventually(t.statusOn).WithArguments(cluster2).Should(HaveField("Failures", HaveExactElements(And(
			HaveField("Kind", "AppProject"), HaveField("Name", t.Name), HaveField("Reason", "KindNotFound")))))
		t.expect("False KindNotFound", cluster2.name)
		expectRoleOnBoth(anOwner, "admin", t.ns("dev"), t.sandboxOf(anOwner))

		installArgoCD(cluster2)
		t.expectReady()
		joined := t.joinOn(cluster1)
		Eventually(t.projectOn).WithArguments(cluster1).Should(haveDestinations(t.ns("dev"), joined))
		Expect(t.projectOn(cluster2)).To(And(haveDestinations(t.ns("dev")), HaveField("Spec.SourceRepos", ConsistOf(repo))))

		edit(cluster1, namespaceNamed(joined), func(n *corev1.Namespace) { delete(n.Labels, tenantLabel) })
		t.edit(func(s *tenantSpec) { s.SandboxConfig.Private = false })
		for _, c := range bothClusters() {
			Eventually(t.projectOn).WithArguments(c).Should(haveDestinations(t.ns("dev"), t.sandboxOf(anOwner)))
		}

		t.edit(func(s *tenantSpec) { s.ArgoCD = nil }).expectReady()
		for _, c := range bothClusters() {
			Expect(c.has(t.project())()).To(BeFalse())
		}
	})

	It("gains no namespace before its quota, and loses one that leaves while the hub is down", func() {
		needsSandbox()
		installArgoCD(bothClusters()...)
		configure(withArgoCD)
		t := draft()
		t.Spec.Quota = unique("late")
		joined := t.create().joinOn(cluster1)
		Eventually(t.statusOn).WithArguments(cluster1).Should(HaveField("Namespaces", BeEquivalentTo(2)))
		Eventually(cluster1.has(t.project())).Should(BeTrue())
		Consistently(t.projectOn).WithArguments(cluster1).Should(haveDestinations())
		newQuota(t.Spec.Quota, "1")
		Eventually(t.projectOn).WithArguments(cluster1).Should(haveDestinations(t.ns("dev"), joined))
		stop(fleet.HubWorkload())
		edit(cluster1, namespaceNamed(joined), func(n *corev1.Namespace) { delete(n.Labels, tenantLabel) })
		Eventually(t.projectOn).WithArguments(cluster1).Should(haveDestinations(t.ns("dev")))
	})

	It("has three roles that follow the members, and leaves out names that a policy line cannot hold", func() {
		installArgoCD(bothClusters()...)
		configure(withArgoCD)
		t := draft()
		t.Spec.Owners.Groups = []string{"leads"}
		t.Spec.Editors = tenantv1beta1.Members{Users: []string{anEditor, "no-address"}, Groups: []string{"crew"}}
		t.Spec.Viewers.Groups = []string{"guests", "guests, role:admin", "two\nlines", `say "so"`}
		t.create().expectReady()
		for _, c := range bothClusters() {
			Expect(t.projectOn(c)).To(HaveField("Spec.Roles", ConsistOf(
				role(t, "owner", "*", "leads", anOwner), role(t, "edit", "*", "crew", anEditor), role(t, "view", "get", "guests", `"guests, role:admin"`, aViewer))))
		}
		Expect(t.says("Warning")()).To(saying("True", "no-address", `two\nlines`, "say"))

		t.edit(func(s *tenantSpec) { s.Owners, s.Quota = people(anOwner), "absent" })
		for _, c := range bothClusters() {
			Eventually(t.projectOn).WithArguments(c).Should(HaveField("Spec.Roles", ContainElement(role(t, "owner", "*", anOwner))))
		}
	})

	It("takes the Tenant's lists over the configuration's, and goes with the Tenant unless told to stay", func() {
		kinds := func(kind string) []tenantv1beta1.GroupKind { return []tenantv1beta1.GroupKind{{Kind: kind}} }
		haveLists := func(allowed, denied []tenantv1beta1.GroupKind) OmegaMatcher {
			return And(HaveField("Spec.ClusterResourceWhitelist", ConsistOf(allowed)), HaveField("Spec.NamespaceResourceBlacklist", ConsistOf(denied)))
		}
		installArgoCD(bothClusters()...)
		inheriting, own := draft().create(), draft()
		Eventually(inheriting.says("Warning")).Should(saying("True", "no AppProject is made"))
		configure(func(s *configSpec) {
			withArgoCD(s)
			s.Integrations.ArgoCD.ResourceLists = tenantv1beta1.ResourceLists{
				ClusterResourceWhitelist: kinds("PersistentVolume"), NamespaceResourceBlacklist: kinds("ResourceQuota"),
			}
		})
		own.Spec.ArgoCD.AppProject = tenantv1beta1.ResourceLists{ClusterResourceWhitelist: kinds("Node"), NamespaceResourceBlacklist: kinds("Secret")}
		own.Spec.OnDelete.CleanAppProject = new(false)
		own.create().expectReady()
		inheriting.expectReady()
		for _, c := range bothClusters() {
			Expect(inheriting.projectOn(c)).To(haveLists(kinds("PersistentVolume"), kinds("ResourceQuota")))
			Expect(own.projectOn(c)).To(haveLists(kinds("Node"), kinds("Secret")))
		}

		own.edit(func(s *tenantSpec) {
			s.ArgoCD.AppProject = tenantv1beta1.ResourceLists{ClusterResourceWhitelist: []tenantv1beta1.GroupKind{}}
		}).expectReady()
		before, err := own.projectOn(cluster1)
		Expect(err).NotTo(HaveOccurred())
		Expect(before).To(haveLists(nil, kinds("ResourceQuota")))

		inheriting.delete()
		own.delete()
		for _, c := range bothClusters() {
			Expect(c.has(inheriting.project())()).To(BeFalse())
			Expect(own.projectOn(c)).To(And(HaveField("Spec.Roles", BeEmpty()), HaveField("Spec.SourceRepos", ConsistOf(repo))))
		}

		own.create().expectReady()
		Expect(own.projectOn(cluster1)).To(And(HaveField("UID", before.UID), HaveField("Spec.Roles", HaveLen(3))))
	})
})
