package integration

import (
	"testing"

	. "github.com/onsi/gomega"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// These tests are about what Multi Tenant Operator (MTO) put into namespaces. tenant_mto_test.go says what stands in for it.

func TestMTOsIsolationPolicyStaysUntilOursIsInForce(t *testing.T) {
	e := start(t)
	tenant, _ := e.stagedTenant("")
	dev := tenant.ns("dev")
	e.apply(`
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {namespace: $name-dev, name: disable-intra-tenant-networking-$name}
spec:
  ingress:
  - from:
    - namespaceSelector: {matchExpressions: [{key: stakater.com/tenant, operator: DoesNotExist}]}
    - namespaceSelector: {matchLabels: {stakater.com/tenant: $name}}
`)
	theirs := &networkingv1.NetworkPolicy{ObjectMeta: named(dev, protocol.MTOIsolationPrefix+e.name)}
	ours := &networkingv1.NetworkPolicy{ObjectMeta: named(dev, protocol.IsolationPolicy)}
	tenant.edit(`placementRefs: null`).expectReady()
	e.Eventually(tenant.warning).Should(saying("True", "apply beside the tenant's: NetworkPolicy "+dev+"/"+theirs.Name))

	e.configure(`takeOverMTO: true`)
	tenant.expectFault("MTOObjectsRemain", theirs.Name, "disableIntraTenantNetworking", "closes any traffic")

	e.agent.intercept(refusing(writesTo(ours.Name)))
	e.configure(`takeOverMTO: true, tenantPolicies: {network: {disableIntraTenantNetworking: true}}`)
	e.Eventually(tenant.clusterStatus).Should(HaveField("Message", ContainSubstring("it stays until NetworkPolicy "+dev+"/"+ours.Name)))
	e.Expect(exists(theirs)()).To(BeTrue())

	e.agent.intercept(nil)
	e.agent.restart()
	tenant.expectReady()
	e.Expect(exists(ours)()).To(BeTrue())
	e.Expect(exists(theirs)()).To(BeFalse())
}

func TestWhatMTOsInstancesMadeOutlivesThemOrIsNamed(t *testing.T) {
	e := start(t)
	instanceKind := schema.GroupVersionKind{Group: "templates.stakater.com", Version: "v1alpha1", Kind: "TemplateInstance"}
	e.serveForTest(instanceKind, "templateinstances", "Namespaced")
	e.allowCopies()
	e.applyOriginal("Opaque", "key", "current")
	e.apply(`{apiVersion: templates.stakater.com/v1alpha1, kind: Template, metadata: {name: $name}, resources: {
		resourceMappings: {secrets: [{namespace: default, name: $name}]},
		manifests: [{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader},
			rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}]}}`)
	tenant, _ := e.stagedTenant(syncedKit)
	dev := tenant.ns("dev")
	e.apply(`{apiVersion: templates.stakater.com/v1alpha1, kind: TemplateInstance, metadata: {namespace: $name-dev, name: kit},
		spec: {template: $name}}`)
	e.apply(`{apiVersion: templates.stakater.com/v1alpha1, kind: TemplateInstance, metadata: {namespace: $name-dev, name: chart},
		spec: {template: forgotten}}`)
	kit := objectOfKind(instanceKind, dev, "kit")
	e.apply(`
apiVersion: v1
kind: Secret
metadata: {namespace: $name-dev, name: $name, %[1]s}
stringData: {key: earlier}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: $name-dev, name: reader, labels: {app.kubernetes.io/managed-by: Helm}, %[1]s}
rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: $name-dev, name: dropped, %[1]s}
`, e.ownerField(kit))
	adopted := map[client.Object]types.UID{}
	for _, object := range []client.Object{secretAt(dev, e.name), &rbacv1.Role{ObjectMeta: named(dev, "reader")}} {
		adopted[object] = get(e, object).GetUID()
	}

	e.installArgoCD()
	e.configure(`takeOverMTO: true`)
	tenant.edit(`placementRefs: null`).expectReady()
	e.Expect(contentOf(secretAt(dev, e.name))()).To(ConsistOf("key=current"))
	e.Eventually(tenant.warning).Should(saying("True",
		"--cascade=orphan: TemplateInstance "+dev+"/chart", "would delete them: ServiceAccount "+dev+"/dropped", "AppProject is not looked for"))
	e.Expect(tenant.warning()).NotTo(ContainSubstring(dev + "/kit"))

	e.configure(`takeOverMTO: true, integrations: {argocd: {namespace: argo-$name}}`)
	e.delete(kit)
	e.delete(objectOfKind(instanceKind, dev, "chart"))
	e.Eventually(tenant.warning).Should(beOnlyOfTheHub)
	for object, uid := range adopted {
		e.Expect(get(e, object)).To(And(HaveField("UID", uid), HaveField("OwnerReferences", BeEmpty())))
	}
}
