package integration

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const defaultDeny = `{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: default-deny}, spec: {podSelector: {}}}`

func templateBinding(name string, users ...string) string {
	return fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %s},
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: helper}, subjects: [{kind: User, name: %s}]}`,
		name, strings.Join(users, "}, {kind: User, name: "))
}

func templateRole(verbs string) string {
	return `{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: helper}, rules: [{apiGroups: [""], resources: [pods], verbs: [` + verbs + `]}]}`
}

func TestATemplatesRevocationLandsWithSyncOffAndPastATypo(t *testing.T) {
	for name, c := range map[string]struct{ sync, other, status string }{
		"sync is off": {"false", defaultDeny, "True"},
		"a typo":      {"true", `{apiVersion: v1, kind: ConfigMap, metadata: {nme: settings}}`, "False InvalidTemplate"},
	} {
		t.Run(name, func(t *testing.T) {
			e := start(t)
			namespace := e.name + "-dev"
			e.applyTemplate(e.name, templateRole("get, delete"), templateBinding("team", "ann", "bob"), templateBinding("guests", "cy"), defaultDeny)
			e.applyTenant(`namespaces: {withTenantPrefix: [dev]}, templateInstances: [{spec: {template: $name, sync: %s}}]`, c.sync)
			e.expectReady(tenantNamed(e.name))

			e.applyTemplate(e.name, templateRole("get"), templateBinding("team", "bob", "newcomer"), c.other)
			e.Eventually(boundIn(namespace)).Should(ConsistOf("bob"))
			e.Eventually(exists(&rbacv1.RoleBinding{ObjectMeta: named(namespace, "guests")})).Should(BeFalse())
			e.Eventually(e.can("bob", "delete", "pods", namespace)).Should(BeFalse())
			e.Expect(e.can("bob", "get", "pods", namespace)()).To(BeTrue())
			e.expectStatus(tenantNamed(e.name), c.status)
		})
	}
}

func TestAPolicyOutlastsAMistypedReplacement(t *testing.T) {
	e := start(t)
	const spec = `viewers: {users: [%s]}, namespaces: {withTenantPrefix: [dev]}, templateInstances: [%s]`
	namespace := e.name + "-dev"
	e.applyTemplate(e.name, defaultDeny)
	e.applyTenant(spec, "ann", "{spec: {template: $name, sync: true}}")
	e.expectReady(tenantNamed(e.name))
	policy := get(e, &networkingv1.NetworkPolicy{ObjectMeta: named(namespace, "default-deny")})

	// Once each new viewer is bound, all that the mistake caused has reached the cluster.
	e.applyTemplate(e.name, strings.Replace(defaultDeny, "NetworkPolicy", "NetworkPolcy", 1))
	e.expectStatus(tenantNamed(e.name), "False InvalidTemplate", `did you mean "NetworkPolicy"`)
	e.applyTenant(spec, "bob", "{spec: {template: $name, sync: true}}")
	e.Eventually(boundIn(namespace)).Should(ConsistOf("bob"))
	e.applyTenant(spec, "cy", "{spec: {template: mistyped, sync: true}}")
	e.expectStatus(tenantNamed(e.name), "False TemplateNotFound")
	e.Eventually(boundIn(namespace)).Should(ConsistOf("cy"))
	e.Expect(get(e, policy).UID).To(Equal(policy.UID))

	e.applyTenant(spec, "cy", "")
	e.expectReady(tenantNamed(e.name))
	e.Expect(exists(policy)()).To(BeFalse())
}

func TestLabelsThatOverflowTheReportHoldUpNoRevocation(t *testing.T) {
	e := start(t)
	namespace := namespaceNamed(e.name + "-dev")
	e.applyTemplate(e.name, templateRole("get"), templateBinding("team", "bob"))
	e.applyTenant(`namespaces: {withTenantPrefix: [dev]}, templateInstances: [{spec: {template: $name, sync: true}, selector: {matchLabels: {support: "yes"}}}]`)
	e.expectReady(tenantNamed(e.name))
	labels := `"support": "yes"`
	for i := range 950 {
		labels += fmt.Sprintf(`, "k%03d": ""`, i)
	}
	e.patch(namespace, `{"metadata": {"labels": {`+labels+`}}}`)
	e.Eventually(boundIn(namespace.Name)).Should(ConsistOf("bob"))
	e.expectReady(tenantNamed(e.name))

	e.patch(namespace, `{"metadata": {"labels": {"support": null}}}`)
	e.Eventually(boundIn(namespace.Name)).Should(BeEmpty())
	e.expectReady(tenantNamed(e.name))
}

func TestAMistypedTemplateNameDeletesNoData(t *testing.T) {
	e := start(t)
	const spec = `viewers: {users: [%s]}, namespaces: {withTenantPrefix: [dev]}, templateInstances: [%s]`
	namespace := e.name + "-dev"
	e.applyTemplate(e.name, plainConfigMap("settings"), templateRole("get"), templateBinding("team", "bob"))
	e.applyTenant(spec, "ann", "{spec: {template: $name, sync: true}}")
	e.expectReady(tenantNamed(e.name))
	settings := get(e, configMapAt(namespace, "settings"))

	e.applyTenant(spec, "ann", "{spec: {template: mistyped, sync: true}}")
	e.Eventually(boundIn(namespace)).Should(ConsistOf("ann"))
	e.applyTenant(spec, "cy", "{spec: {template: mistyped, sync: true}}")
	e.Eventually(boundIn(namespace)).Should(ConsistOf("cy"))
	e.applyTenant(spec, "cy", "{spec: {template: $name, sync: true}}")
	e.expectReady(tenantNamed(e.name))
	e.Expect(get(e, configMapAt(namespace, "settings")).UID).To(Equal(settings.UID))
}

func TestWithSyncOffACorrectedTypoGivesAccessBackOrSaysThatItDoesNot(t *testing.T) {
	e := start(t)
	const spec = `namespaces: {withTenantPrefix: [dev]}, templateInstances: [{spec: {template: %s}}]`
	namespace, tenant := e.name+"-dev", tenantNamed(e.name)
	e.applyTemplate(e.name, plainConfigMap("settings"), templateRole("get"), templateBinding("team", "bob"))
	e.applyTenant(spec, e.name)
	e.expectReady(tenant)
	e.patch(configMapAt(namespace, "settings"), `{"data": {"a": "edited"}}`)

	e.applyTenant(spec, "mistyped")
	e.Eventually(boundIn(namespace)).Should(BeEmpty())
	e.applyTenant(spec, e.name)
	e.expectReady(tenant)
	e.Expect(boundIn(namespace)()).To(ConsistOf("bob"))
	e.Expect(get(e, configMapAt(namespace, "settings")).Data).To(HaveKeyWithValue("a", "edited"))
	warning := ContainElement(HaveField("Message", ContainSubstring("lack access that RoleBinding team gives")))
	e.Expect(get(e, tenant).Status.Conditions).NotTo(warning)

	e.applyTemplate(e.name, plainConfigMap("settings"), templateRole("get"), templateBinding("team", "bbo"))
	e.Eventually(boundIn(namespace)).Should(BeEmpty())
	e.applyTemplate(e.name, plainConfigMap("settings"), templateRole("get"), templateBinding("team", "bob"))
	e.Eventually(fetch(tenant)).Should(HaveField("Status.Conditions", warning))
}

func TestGeneratedManifestsAreAppliedAndConfirmed(t *testing.T) {
	e := start(t)
	dev, kind := e.name+"-dev", schema.GroupVersionKind{Group: "tools.example.com", Version: "v1", Kind: "Parcel"}
	e.serve(kind)
	e.letAgentWrite(kind.Group, "parcels")
	e.applyTemplate(e.name,
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: printed, creationTimestamp: null, labels: null, namespace: null}, data: {a: b, empty: null}}`,
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: charted, labels: {}, annotations: {}, finalizers: [], generateName: ""}, data: null}`,
		`{apiVersion: tools.example.com/v1, kind: Parcel, metadata: {name: sealed}, spec: {template: {metadata: {creationTimestamp: null}}}, status: {}}`,
		`{apiVersion: v1, kind: Service, metadata: {name: saved, uid: 0a-1b, resourceVersion: "7", generation: 0, creationTimestamp: "2030-01-01T01:00:00+01:00",
			managedFields: [{manager: kubectl, operation: Update}], ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: gone, uid: 2c-3d}]},
			spec: {clusterIP: 192.0.2.7, clusterIPs: [192.0.2.7], ports: [{port: 80}]}, status: {loadBalancer: {}}}`)
	e.applyTenant(`namespaces: {withTenantPrefix: [dev, prod]}, ` + syncedKit)
	e.expectReady(tenantNamed(e.name))
	e.Expect(get(e, configMapAt(dev, "printed")).Data).To(Equal(map[string]string{"a": "b", "empty": ""}))
	e.Expect(get(e, &corev1.Service{ObjectMeta: named(dev, "saved")}).OwnerReferences).To(BeEmpty())
}
