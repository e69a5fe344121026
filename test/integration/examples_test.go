package integration

import (
	"os"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
)

// The e2e suite applies examples/tenant and examples/showback, and cluster_instances_test.go applies examples/template.
// This file applies the other examples of tenants. Most are IntegrationConfigs, of which only one counts at a time.

func (e *env) applyExample(path string) {
	e.t.Helper()
	content, err := os.ReadFile("../../examples/" + path)
	e.Expect(err).NotTo(HaveOccurred())
	e.apply("%s", content)
}

// useExampleConfig replaces the IntegrationConfig, and waits until the hub has read it.
func (e *env) useExampleConfig(path string) {
	e.t.Helper()
	e.applyExample(path)
	e.Eventually(dependencySays(theConfig(), "Ready")).Should(HavePrefix("True"))
}

func TestTheExamplesOfLessCommonFields(t *testing.T) {
	e := start(t)
	e.installArgoCD()
	e.apply(`{apiVersion: v1, kind: Namespace, metadata: {name: argocd}}`)
	e.createForTest(&corev1.ConfigMap{ObjectMeta: named("default", "proxy"), Data: map[string]string{"value": "proxy.example.com"}})
	e.useExampleConfig("less-common/integration-config.yaml")
	e.applyExample("less-common/tenant.yaml")
	mill, kiln := testTenant{e, "mill"}.expectReady(), testTenant{e, "kiln"}.expectReady()
	const kai = "kai@example.com"
	dev, prod, sandbox := mill.ns("dev"), mill.ns("prod"), mill.sandboxOf(kai)

	quota := get(e, &corev1.ResourceQuota{ObjectMeta: named(dev, protocol.QuotaName(mill.name))})
	e.Expect(quota.Spec.Scopes).To(ConsistOf(corev1.ResourceQuotaScopeNotTerminating))
	e.Expect(quota.Spec.ScopeSelector.MatchExpressions).To(ConsistOf(HaveField("Values", ConsistOf("batch"))))
	e.expectRole(kai, "admin", dev, sandbox)
	large := e.objectIn(dev, aPod, "containers: [{name: app, image: app, resources: {limits: {memory: 3Gi}}}]")
	e.Eventually(e.caller(kai).triesCreating).WithArguments(large).Should(MatchError(ContainSubstring("maximum memory usage")))
	e.Expect(valueOf(dev, "proxy")()).To(Equal("proxy.example.com"))
	e.Eventually(exists(configMapAt(dev, "contact-security"))).Should(BeTrue())
	e.Expect(exists(configMapAt(kiln.ns("dev"), "contact-security"))()).To(BeFalse())
	e.Expect(get(e, configMapAt(prod, "contact-on-call")).Data).To(HaveKeyWithValue("address", "on-call@example.com"))
	e.Expect(exists(configMapAt(dev, "contact-on-call"))()).To(BeFalse())
	e.Expect(mill.projectIn("argocd")()).To(HaveField("Spec.ClusterResourceWhitelist", ConsistOf(HaveField("Kind", "StorageClass"))))
	e.Expect(kiln.projectIn("argocd")()).To(HaveField("Spec.NamespaceResourceBlacklist", ConsistOf(HaveField("Kind", "Secret"))))

	// The two spellings say the same, apart from this address.
	expectSettings := func(help string) {
		e.Eventually(fetch(namespaceNamed(sandbox))).Should(And(haveAnnotation("example.com/help", help),
			haveAnnotation("example.com/contact", kai), haveLabel("example.com/personal", "true")))
		mill.expectReady()
		e.expectRole(kai, "edit", prod)
		e.caller(aNewcomer, "mill-developers").expectRole("view", prod)
		e.Expect(kiln.projectIn("argocd")()).To(HaveField("Spec.ClusterResourceWhitelist", ConsistOf(HaveField("Kind", "PriorityClass"))))
	}
	expectSettings("help@example.com")
	e.Eventually(e.can(kai, "get", "namespaces", "")).Should(BeTrue())
	e.useExampleConfig("less-common/integration-config-v1alpha1.yaml")
	expectSettings("desk@example.com")
	e.Expect(get(e, namespaceNamed(dev))).To(haveAnnotation(protocol.MeteredAnnotation, mill.name))

	kiln.delete()
	e.Expect(kiln.projectIn("argocd")()).To(HaveField("Spec.Roles", BeEmpty()))

	e.useExampleConfig("less-common/unsupported.yaml")
	e.Eventually(dependencySays(theConfig(), "Unsupported")).Should(saying("True", "spec.integrations.vault", "spec.nexus"))
	forge := testTenant{e, "forge"}.expectReady()
	e.Expect(forge.condition("Unsupported")).To(ContainSubstring("spec.templateInstances[0].metadata"))
}

func TestTheExamplesOfPullSecretsNetworkAndTakeOver(t *testing.T) {
	e := start(t)
	e.apply(`{apiVersion: v1, kind: Namespace, metadata: {name: fleetward-originals}}`)
	e.createForTest(&corev1.Secret{ObjectMeta: named("fleetward-originals", "registry"), StringData: map[string]string{"key": password}})
	e.createForTest(&rbacv1.ClusterRole{ObjectMeta: named("", e.name), Rules: []rbacv1.PolicyRule{{
		APIGroups: []string{""}, Resources: []string{"secrets"}, ResourceNames: []string{"registry"},
		Verbs: []string{"get", "list", "watch", "create", "patch", "delete"},
	}}})
	e.patch(&rbacv1.ClusterRole{ObjectMeta: named("", e.name)}, `{"metadata": {"labels": {"fleetward.io/aggregate-to-agent": "true"}}}`)
	e.applyExample("copies/pull-secret.yaml")
	e.useExampleConfig("network/integration-config.yaml")
	tenant := e.createTenant("templateInstances: [{spec: {template: pull-secret}}]").expectReady()
	dev := tenant.ns("dev")

	e.Expect(contentOf(secretAt(dev, "registry"))()).To(ConsistOf("key=" + password))
	e.Expect(get(e, &corev1.ServiceAccount{ObjectMeta: named(dev, "default")}).ImagePullSecrets).To(ConsistOf(HaveField("Name", "registry")))
	e.Expect(exists(networkPolicyAt(dev, protocol.IsolationPolicy))()).To(BeTrue())
	e.Eventually(e.caller(anEditor).triesCreating).WithArguments(e.objectIn(dev, aService, "type: NodePort")).Should(beRefusedByGuard())

	// tenant_mto_test.go shows what a take-over does. Here it is enough that the order reaches the agent.
	e.useExampleConfig("take-over/integration-config.yaml")
	e.Eventually(func() string { return text.JSON(tenant.works()) }).Should(ContainSubstring(`\"mto\"`))
	tenant.expectReady()
}
