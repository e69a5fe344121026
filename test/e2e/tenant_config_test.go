package e2e

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	tenantv1beta1 "github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	tenantv1beta2 "github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
)

var _ = Describe("The IntegrationConfig", func() {
	BeforeEach(useTenancy)

	It("replaces the default roles, and adds up the custom ones that select a namespace", func() {
		t := draftTenant()
		t.Spec.Namespaces.WithTenantPrefix = []string{"dev", "prod"}
		t.create().expectReady()
		dev, prod, secrets := t.ns("dev"), t.ns("prod"), unique("secrets")
		for _, c := range bothClusters() {
			c.provide(&rbacv1.ClusterRole{ObjectMeta: named("", secrets), Rules: allow("list", "secrets")})
		}
		inProd := tenantv1beta1.LabelSelector{MatchLabels: scalars{kindLabel: "prod"}}
		config := configure(func(s *configSpec) {
			s.AccessControl.RBAC.TenantRoles = tenantv1beta1.TenantRoles{
				Default: tenantv1beta1.MemberRoles{Owner: clusterRoles("edit")},
				Custom: []tenantv1beta1.CustomRoles{
					{LabelSelector: inProd, MemberRoles: tenantv1beta1.MemberRoles{Editor: clusterRoles("view")}},
					{LabelSelector: inProd, MemberRoles: tenantv1beta1.MemberRoles{Editor: clusterRoles(secrets)}},
					{LabelSelector: tenantv1beta1.LabelSelector{MatchLabels: scalars{"frozen": "true"}}, MemberRoles: tenantv1beta1.MemberRoles{Owner: clusterRoles("view")}},
				},
			}
		})
		expectRoleOnBoth(anOwner, "edit", dev, prod)
		expectRoleOnBoth(anEditor, "edit", dev)
		expectRoleOnBoth(anEditor, "view", prod)
		expectRoleOnBoth(aViewer, "view", dev, prod)
		for _, c := range bothClusters() {
			Eventually(c.as(anEditor).List).WithArguments(ctx, &corev1.SecretList{}, client.InNamespace(prod)).Should(Succeed())
		}

		By("selecting by a label that an admin sets on one cluster")
		edit(cluster1, namespaceNamed(dev), func(n *corev1.Namespace) { n.Labels["frozen"] = "true" })
		cluster1.as(anOwner).expectRole("view", dev)
		cluster2.as(anOwner).expectRole("edit", dev)

		edit(hub, config, func(c *tenantv1beta1.IntegrationConfig) { c.Spec = configSpec{} })
		expectRoleOnBoth(anOwner, "admin", dev, prod)
		expectRoleOnBoth(anEditor, "edit", prod)
	})

	It("widens no role when it turns invalid or is deleted, and goes with the last Tenant", func() {
		config := configure(func(s *configSpec) {
			s.AccessControl.RBAC.TenantRoles.Custom = []tenantv1beta1.CustomRoles{{
				LabelSelector: tenantv1beta1.LabelSelector{MatchLabels: scalars{"team": "blue"}}, MemberRoles: tenantv1beta1.MemberRoles{Owner: clusterRoles("view")},
			}}
		})
		t := draftTenant()
		t.Spec.CommonMetadata.Labels = scalars{"team": "blue"}
		t.create().expectReady()
		selectTeam := func(team tenantv1beta1.Scalar) {
			edit(hub, config, func(c *tenantv1beta1.IntegrationConfig) {
				c.Spec.AccessControl.RBAC.TenantRoles.Custom[0].LabelSelector.MatchLabels["team"] = team
			})
		}

		selectTeam("not a label value")
		Eventually(configSays(config, "Ready")).Should(HavePrefix("False"))
		t.expectFault("InvalidConfig")
		// Once this removal has landed, so has all that the invalid selector caused.
		t.edit(func(s *tenantSpec) { s.Editors = people() })
		expectRoleOnBoth(anEditor, noRole, t.ns("dev"))
		expectRoleOnBoth(anOwner, "view", t.ns("dev"))
		selectTeam("blue")
		t.expectReady()

		Eventually(live(hub, config)).Should(HaveField("Finalizers", Not(BeEmpty())))
		Expect(hub.Delete(ctx, config)).To(Succeed())
		later := draftTenant()
		later.Spec.CommonMetadata = t.Spec.CommonMetadata
		later.create().expectReady()
		expectRoleOnBoth(anOwner, "view", t.ns("dev"), later.ns("dev"))

		t.delete()
		Expect(hub.has(config)()).To(BeTrue())
		later.delete()
		Eventually(hub.has(config)).Should(BeFalse())
	})

	It("is served as v1alpha1, in that version's spelling", func() {
		installArgoCD(bothClusters()...)
		applyTenantFile("testdata/integration-config-v1alpha1.yaml")
		Eventually(configSays(theConfig(), "Ready")).Should(HavePrefix("True"))
		t := draftTenant()
		t.Spec.Namespaces.WithTenantPrefix = []string{"dev", "reserved"}
		t.Spec.Editors, t.Spec.Sandbox, t.Spec.ArgoCD = people(), true, &tenantv1beta2.ArgoCD{SourceRepos: []string{"https://git.example.com/team/deploy"}}
		t.create().expectFault("PrivilegedNamespace", t.ns("reserved"))

		expectRoleOnBoth(anOwner, "edit", t.ns("dev"), t.sandboxOf(anOwner))
		for _, c := range bothClusters() {
			Expect(t.namespacesOn(c)).To(ConsistOf(t.ns("dev"), t.sandboxOf(anOwner)))
			Expect(fetch(c, namespaceNamed(t.ns("dev")))).To(haveLabel("example.com/monitored", "true"))
			Expect(fetch(c, namespaceNamed(t.sandboxOf(anOwner)))).To(haveAnnotation("example.com/scratch", "true"))
			Eventually(t.projectOn).WithArguments(c).Should(haveDestinations(t.ns("dev")))
		}
	})

	It("counts under one name in one namespace only", func() {
		hub.ensureNamespace(configNamespace)
		for _, where := range []metav1.ObjectMeta{named(configNamespace, unique("other")), named("default", tenantv1beta1.IntegrationConfigName)} {
			stray := &tenantv1beta1.IntegrationConfig{ObjectMeta: where}
			stray.Spec.AccessControl.RBAC.TenantRoles.Default.Viewer = clusterRoles("admin")
			hub.provide(stray)
			Eventually(configSays(stray, "Ready")).Should(saying("False", tenantv1beta1.IntegrationConfigName, configNamespace))
		}
		t := draftTenant().create().expectReady()
		expectRoleOnBoth(aViewer, "view", t.ns("dev"))
	})

	It("names what it does not act on, as a Template does", func() {
		naming := func(words ...string) OmegaMatcher {
			return WithTransform(strings.ToLower, saying("true", words...))
		}
		config := configure(func(s *configSpec) {
			s.Integrations.Vault, s.Integrations.Keycloak = &rawYAML("{enabled: true}")[0], &rawYAML("{realm: teams}")[0]
			s.Components = &tenantv1beta1.Components{Others: tenantv1beta1.OtherFields{"console": []byte("true")}}
		})
		Eventually(configSays(config, "Unsupported")).Should(And(naming("vault", "keycloak"), MatchRegexp("console|components")))
		edit(hub, config, func(c *tenantv1beta1.IntegrationConfig) { c.Spec = configSpec{} })
		Eventually(configSays(config, "Ready")).Should(HavePrefix("True"))
		Expect(fetch(hub, config).Status.Conditions).NotTo(ContainElement(HaveField("Type", "Unsupported")))

		template := draftTemplate(configMapYAML("settings", "applied"))
		template.Resources.Helm = &rawYAML("{releaseName: cache}")[0]
		template.Resources.ResourceMappings = &rawYAML("{configMaps: [{name: shared, namespace: default}]}")[0]
		hub.provide(template)
		t := draftTenant()
		t.Spec.TemplateInstances = instancesOf(template)
		t.create()
		Eventually(func() string {
			current := fetch(hub, template)
			return describe(current.Status.Conditions, "Unsupported", current.Generation)
		}).Should(naming("helm", "resourcemappings"))
		Eventually(cluster1.valueOf(t.ns("dev"), "settings")).Should(Equal("applied"))
	})
})
