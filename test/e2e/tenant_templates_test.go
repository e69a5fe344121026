package e2e

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	tenantv1alpha1 "github.com/fleetward/fleetward/api/tenantoperator/v1alpha1"
	tenantv1beta1 "github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	tenantv1beta2 "github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
)

var _ = Describe("A Tenant's templates", func() {
	var t tenant
	var dev string
	BeforeEach(func() {
		useTenancy()
		t = draftTenant()
		dev = t.ns("dev")
	})
	expectValue := func(namespace, name, value string) {
		GinkgoHelper()
		for _, c := range bothClusters() {
			Eventually(c.valueOf(namespace, name)).Should(Equal(value), "%s/%s on %s", namespace, name, c.name)
		}
	}
	expectGone := func(object client.Object) {
		GinkgoHelper()
		for _, c := range bothClusters() {
			Eventually(c.has(object)).Should(BeFalse(), "%s on %s", object.GetName(), c.name)
		}
	}
	tamper := func(namespace, name string) {
		GinkgoHelper()
		edit(cluster1, configMap(namespace, name, nil), func(c *corev1.ConfigMap) { c.Data["value"] = "theirs" })
	}

	It("are filled in from defaults, parameters and built-ins, with values that add no structure", func() {
		const awkward = "x\"}, \"extra\": {\"a\": \"b\nother: ${tenant}\n---\nkind: Secret"
		template := draftTemplate(
			`{apiVersion: v1, kind: ConfigMap, metadata: {name: "${tenant}-settings"},
			  data: {where: "${tenant}/${namespace}", color: "${COLOR}", size: "${SIZE}", port: "${{PORT}}", text: "${TEXT}", whole: "${{TEXT}}", unknown: "${HOME}"}}`,
			`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: web}, spec: {podSelector: {}, ingress: [{ports: [{port: "${{PORT}}"}]}]}}`)
		template.Parameters = []tenantv1alpha1.Parameter{{Name: "COLOR", Value: "blue"}, {Name: "SIZE", Value: "small"}, {Name: "PORT", Value: "8080"}, {Name: "TEXT"}}
		hub.provide(template)
		t.Spec.TemplateInstances = instancesOf(template)
		t.Spec.TemplateInstances[0].Spec.Parameters = []tenantv1beta2.ParameterValue{{Name: "SIZE", Value: "large"}, {Name: "TEXT", Value: awkward}}
		t.create().expectReady()

		for _, c := range bothClusters() {
			Expect(fetch(c, configMap(dev, t.Name+"-settings", nil)).Data).To(Equal(map[string]string{
				"where": t.Name + "/" + dev, "color": "blue", "size": "large", "port": "8080", "text": awkward, "whole": awkward, "unknown": "${HOME}",
			}))
			policy := fetch(c, &networkingv1.NetworkPolicy{ObjectMeta: named(dev, "web")})
			Expect(policy.Spec.Ingress[0].Ports[0].Port).To(HaveValue(Equal(intstr.FromInt32(8080))))
		}
	})

	It("heal when the Template and valid parameters arrive, and prune nothing when either goes bad", func() {
		template := draftTemplate(configMapYAML("settings", "${PORT}"))
		template.Parameters = []tenantv1alpha1.Parameter{{Name: "PORT", Required: true, Validation: "^[0-9]+$"}}
		setPort := func(port tenantv1beta1.Scalar) func(*tenantSpec) {
			return func(s *tenantSpec) {
				s.TemplateInstances[0].Spec.Parameters = []tenantv1beta2.ParameterValue{{Name: "PORT", Value: port}}
			}
		}
		t.Spec.TemplateInstances = instancesOf(template)
		t.create().expect("False TemplateNotFound", template.Name)
		expectRoleOnBoth(anOwner, "admin", dev)
		hub.provide(template)
		t.expectFault("InvalidTemplate", "PORT")
		Expect(cluster1.has(configMap(dev, "settings", nil))()).To(BeFalse())
		t.edit(setPort("80")).expectReady()
		expectValue(dev, "settings", "80")
		kept := cluster1.keptIn(dev)

		t.edit(setPort("eighty")).expectFault("InvalidTemplate", "PORT")
		// Once this removal has landed, so has all that the invalid parameter caused.
		t.edit(func(s *tenantSpec) { s.Viewers = people() })
		expectRoleOnBoth(aViewer, noRole, dev)
		expectValue(dev, "settings", "80")

		Eventually(live(hub, template)).Should(HaveField("Finalizers", Not(BeEmpty())))
		Expect(hub.Delete(ctx, template)).To(Succeed())
		t.edit(setPort("81"))
		expectValue(dev, "settings", "81")
		Expect(cluster1.keptIn(dev)).To(Equal(kept))

		t.edit(func(s *tenantSpec) { s.TemplateInstances = nil }).expectReady()
		expectGone(configMap(dev, "settings", nil))
		Eventually(hub.has(template)).Should(BeFalse())
	})

	It("cannot reach outside their namespace, or make a cluster-scoped object", func() {
		elsewhere, name := cluster1.provideNamespace(unique("elsewhere"), nil).Name, unique("stray")
		// Only the managed cluster knows this kind's scope, and the agent has the right to write it.
		widgets := schema.GroupVersionKind{Group: unique("tools") + ".example.com", Version: "v1", Kind: "Widget"}
		cluster1.provide(&rbacv1.ClusterRole{
			ObjectMeta: metav1.ObjectMeta{Name: unique("agent"), Labels: map[string]string{"fleetward.io/aggregate-to-agent": "true"}},
			Rules:      []rbacv1.PolicyRule{{APIGroups: []string{widgets.Group}, Resources: []string{"widgets"}, Verbs: []string{"*"}}},
		})
		cluster1.installKind(widgets, "widgets", apiextensionsv1.ClusterScoped)

		reaching := draftTemplate(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: "${WHERE}"}}`, name))
		reaching.Parameters = []tenantv1alpha1.Parameter{{Name: "WHERE", Value: tenantv1beta1.Scalar(elsewhere)}}
		hub.provide(reaching)
		t.Spec.TemplateInstances = instancesOf(reaching,
			newTemplate(fmt.Sprintf("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %s}}", name)),
			newTemplate(fmt.Sprintf("{apiVersion: %s, kind: Widget, metadata: {name: %s}}", widgets.GroupVersion(), name)),
			newTemplate(`{apiVersion: v1, kind: ConfigMap, metadata: {name: own, namespace: "${namespace}"}, data: {value: fine}}`))
		t.create().expectFault("InvalidTemplate", "templateInstances[0]")
		Eventually(t.faults).Should(ContainElement(MatchRegexp(`templateInstances\[1\]|ClusterRole `)))
		Eventually(t.statusOn).WithArguments(cluster1).Should(HaveField("Failures", ContainElement(And(HaveField("Kind", "Widget"),
			HaveField("Reason", Not(Equal("KindNotFound"))), HaveField("Message", Not(ContainSubstring("aggregate-to-agent")))))))
		expectValue(dev, "own", "fine")

		Consistently(func(g Gomega) {
			for _, stray := range []client.Object{configMap(elsewhere, name, nil), &rbacv1.ClusterRole{ObjectMeta: named("", name)}, untypedObject(widgets, "", name)} {
				g.Expect(cluster1.has(stray)()).To(BeFalse(), "%T", stray)
			}
		}).Should(Succeed())
	})

	It("follow their selector, also over an admin's labels, and never prune a volume claim", func() {
		t.Spec.Namespaces.WithTenantPrefix = []string{"dev", "prod"}
		t.Spec.SpecificMetadata = []tenantv1beta2.SpecificMetadata{{Namespaces: []string{dev}, Metadata: tenantv1beta1.Metadata{Labels: scalars{"tier": "data"}}}}
		t.Spec.TemplateInstances = instancesOf(newTemplate(configMapYAML("settings", "here"),
			"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"))
		t.Spec.TemplateInstances[0].Selector.MatchLabels = scalars{"tier": "data"}
		t.create().expectReady()
		prod, claim := t.ns("prod"), fetch(cluster1, claimIn(dev))
		expectValue(dev, "settings", "here")
		Expect(cluster1.has(configMap(prod, "settings", nil))()).To(BeFalse())

		edit(cluster1, namespaceNamed(prod), func(n *corev1.Namespace) { n.Labels["tier"] = "data" })
		Eventually(cluster1.valueOf(prod, "settings")).Should(Equal("here"))
		Expect(cluster2.has(configMap(prod, "settings", nil))()).To(BeFalse())
		edit(cluster1, namespaceNamed(prod), func(n *corev1.Namespace) { delete(n.Labels, "tier") })
		expectGone(configMap(prod, "settings", nil))

		t.edit(func(s *tenantSpec) { s.SpecificMetadata = nil })
		expectGone(configMap(dev, "settings", nil))
		t.expectReady()
		Expect(fetch(cluster1, claim)).To(And(HaveField("UID", claim.UID), HaveField("DeletionTimestamp", BeNil())))
	})

	It("follow the Template and undo edits with sync, and without it only restore what is deleted", func() {
		template := draftTemplate(configMapYAML("settings", "first ${WORD}"), configMapYAML("dropped", "first"), configMapYAML("edited", "first"))
		template.Parameters = []tenantv1alpha1.Parameter{{Name: "WORD", Value: "default"}}
		hub.provide(template)
		frozen := draftTenant()
		t.Spec.TemplateInstances, frozen.Spec.TemplateInstances = instancesOf(template), instancesOf(template)
		frozen.Spec.TemplateInstances[0].Spec.Sync = false
		t.create()
		frozen.create().expectReady()
		t.expectReady()
		still := frozen.ns("dev")

		tamper(still, "edited")
		tamper(dev, "edited")
		expectValue(dev, "edited", "first")
		edit(hub, template, func(changed *tenantv1alpha1.Template) {
			changed.Resources.Manifests = rawYAML(configMapYAML("settings", "second ${WORD}"), configMapYAML("added", "second"), configMapYAML("edited", "first"))
		})
		expectValue(dev, "settings", "second default")
		expectValue(dev, "added", "second")
		expectGone(configMap(dev, "dropped", nil))

		By("giving the new Template only to a namespace that is new")
		frozen.edit(func(s *tenantSpec) { s.Namespaces.WithTenantPrefix = []string{"dev", "new"} }).expectReady()
		expectValue(frozen.ns("new"), "settings", "second default")
		Expect(cluster1.Delete(ctx, configMap(still, "settings", nil))).To(Succeed())
		expectValue(still, "settings", "first default")
		expectValue(still, "dropped", "first")
		Expect(cluster1.has(configMap(still, "added", nil))()).To(BeFalse())
		Expect(cluster1.valueOf(still, "edited")()).To(Equal("theirs"))

		By("making the instance again when its parameters change")
		frozen.edit(func(s *tenantSpec) {
			s.TemplateInstances[0].Spec.Parameters = []tenantv1beta2.ParameterValue{{Name: "WORD", Value: "chosen"}}
		})
		expectValue(still, "settings", "second chosen")
		expectGone(configMap(still, "dropped", nil))
	})

	It("do not fight over a synced ServiceAccount, or an object that opts out", func() {
		t.Spec.TemplateInstances = instancesOf(newTemplate(configMapYAML("guarded", "ours"),
			"{apiVersion: v1, kind: ServiceAccount, metadata: {name: builder}, imagePullSecrets: [{name: registry}]}",
			`{apiVersion: v1, kind: ConfigMap, metadata: {name: open, labels: {multi-tenant-operator/ignore-resource-updates: ""}}, data: {value: ours}}`))
		t.create().expectReady()
		account := &corev1.ServiceAccount{ObjectMeta: named(dev, "builder")}
		// OpenShift does this to every ServiceAccount.
		edit(cluster1, account, func(a *corev1.ServiceAccount) {
			a.ImagePullSecrets = append(a.ImagePullSecrets, corev1.LocalObjectReference{Name: "builder-dockercfg"})
		})
		edited := fetch(cluster1, account)
		Expect(edited.ImagePullSecrets).To(HaveLen(2))
		tamper(dev, "open")
		tamper(dev, "guarded")

		expectValue(dev, "guarded", "ours")
		Consistently(func(g Gomega) {
			g.Expect(fetch(cluster1, account).ResourceVersion).To(Equal(edited.ResourceVersion))
			g.Expect(cluster1.valueOf(dev, "open")()).To(Equal("theirs"))
		}).Should(Succeed())
		t.expectReady()

		Expect(cluster1.Delete(ctx, account)).To(Succeed())
		Eventually(live(cluster1, account)).Should(HaveField("UID", Not(Equal(edited.UID))))
	})
})
