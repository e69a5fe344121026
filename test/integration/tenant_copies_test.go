package integration

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/text"
)

// password begins the content of each original.
const password = "swordfish"

func secretAt(namespace, name string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: named(namespace, name)}
}

// contentOf returns a Secret's keys as "key=value".
func contentOf(secret *corev1.Secret) func() ([]string, error) {
	return func() ([]string, error) {
		current, err := fetch(secret)()
		var pairs []string
		for key, value := range current.Data {
			pairs = append(pairs, key+"="+string(value))
		}
		return pairs, err
	}
}

// applyMappings applies the Template with the test's name. Its resourceMappings are in YAML's flow style.
func (e *env) applyMappings(mappings string) {
	e.t.Helper()
	e.apply(`{apiVersion: tenantoperator.stakater.com/v1alpha1, kind: Template, metadata: {name: $name},
		resources: {resourceMappings: {%s}}}`, mappings)
}

// applyOriginal applies the Secret default/$name.
func (e *env) applyOriginal(secretType, key, value string) {
	e.t.Helper()
	e.apply(`{apiVersion: v1, kind: Secret, metadata: {namespace: default, name: $name}, type: %s, data: {%s: %s}}`,
		secretType, key, base64.StdEncoding.EncodeToString([]byte(value)))
}

// allowCopies makes the role that the status asks for.
func (e *env) allowCopies() {
	e.t.Helper()
	e.apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole,
		metadata: {name: "fleetward:copy:secrets:$name", labels: {fleetward.io/aggregate-to-agent: "true"}},
		rules: [{apiGroups: [""], resources: [secrets], resourceNames: [$name], verbs: [get, list, watch, create, patch, delete]}]}`)
	e.t.Cleanup(func() { e.delete(&rbacv1.ClusterRole{ObjectMeta: named("", "fleetward:copy:secrets:"+e.name)}) })
}

// expectNoTraceOfPassword searches everything that hub and agent write, apart from the copies.
func (t testTenant) expectNoTraceOfPassword() {
	e := t.e
	e.t.Helper()
	var records fleetwardv1alpha1.OwnershipRecordList
	var events corev1.EventList
	e.Expect(admin.List(ctx, &records)).To(Succeed())
	e.Expect(admin.List(ctx, &events)).To(Succeed())
	written := text.JSON([]any{t.works(), t.status(), events, records}) + e.log.String()
	for _, record := range records.Items {
		unpacked, err := gzip.NewReader(bytes.NewReader(record.Spec.LastSeen))
		e.Expect(err).NotTo(HaveOccurred())
		manifests, err := io.ReadAll(unpacked)
		e.Expect(err).NotTo(HaveOccurred())
		written += string(manifests)
	}
	for _, trace := range []string{password, base64.StdEncoding.EncodeToString([]byte(password))} {
		e.Expect(strings.Contains(written, trace)).To(BeFalse(), "%s was written", trace)
	}
}

func TestACopiedSecretFollowsItsOriginalWithRightsOnOneName(t *testing.T) {
	e := start(t)
	e.applyMappings(`secrets: [{name: $name, namespace: default}]`)
	tenant := e.createTenant(`namespaces: {withTenantPrefix: [dev, ops]}, templateInstances: [{spec: {template: $name}}]`)
	copied, other := secretAt(tenant.ns("dev"), e.name), secretAt(tenant.ns("ops"), e.name)
	tenant.expectFault("Forbidden", "--verb=get,list,watch,create,patch,delete --resource=secrets --resource-name="+e.name+" ")
	e.expectRole(anEditor, "edit", tenant.ns("dev"))

	t.Log("A local object is left alone.")
	e.apply(`{apiVersion: v1, kind: Secret, metadata: {namespace: $name-ops, name: $name}, stringData: {own: data}}`)
	e.allowCopies()
	tenant.expectFault("OriginalUnavailable", "there is no Secret default/"+e.name)
	e.Expect(exists(copied)()).To(BeFalse())
	e.applyOriginal("Opaque", "first", password+"1")
	e.Eventually(contentOf(copied)).Should(ConsistOf("first=" + password + "1"))
	tenant.expectFault("ConflictWithLocalObject")
	e.Expect(contentOf(other)()).To(ConsistOf("own=data"))
	e.delete(other)
	tenant.expectReady()

	t.Log("An edit of the original arrives, and changes nothing of a copy but its content.")
	before := get(e, copied)
	e.applyOriginal("Opaque", "second", password+"2")
	wanted := ConsistOf("second=" + password + "2")
	e.Eventually(contentOf(copied)).Should(wanted)
	e.Eventually(contentOf(other)).Should(wanted)
	e.Expect(get(e, copied)).To(And(HaveField("UID", before.UID), HaveField("Annotations", before.Annotations)))
	e.Expect(eventsOf(e.name)()).NotTo(ContainElement(HavePrefix("DriftRepaired")))

	t.Log("A member's changes are undone.")
	editor := e.as(anEditor)
	for _, patch := range []string{
		`{"stringData": {"second": "mine", "added": "mine"}, "metadata": {"labels": null, "annotations": null}}`,
		`{"stringData": {"second": "mine"}, "immutable": true}`,
		`{"stringData": {"second": "mine"}, "metadata": {"annotations": {"fleetward.io/copy-of": "kube-system"}}}`,
	} {
		e.Expect(editor.Patch(ctx, copied.DeepCopy(), mergePatch(patch))).To(Succeed())
		e.Eventually(contentOf(copied)).Should(wanted)
		e.Expect(get(e, copied).Annotations).To(Equal(before.Annotations))
	}
	e.Expect(editor.Delete(ctx, copied.DeepCopy())).To(Succeed())
	e.Eventually(contentOf(copied)).Should(wanted)

	t.Log("A sync that changes no copy sends no request for one.")
	tenant.edit(`viewers: {users: [first]}`).expectReady()
	var requests atomic.Int64
	e.agent.intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		if strings.Contains(request.URL.Path, "/secrets/"+e.name) {
			requests.Add(1)
		}
		return next.RoundTrip(request)
	})
	tenant.edit(`viewers: {users: [second]}`).expectReady()
	e.Expect(requests.Load()).To(BeZero())

	t.Log("A missing original takes nothing away, and one of another type replaces the copies.")
	e.delete(secretAt("default", e.name))
	tenant.expectFault("OriginalUnavailable")
	e.Expect(contentOf(copied)()).To(wanted)
	e.applyOriginal("kubernetes.io/basic-auth", "password", password+"3")
	tenant.expectReady()
	e.Expect(get(e, copied).Type).To(Equal(corev1.SecretTypeBasicAuth))
	tenant.expectNoTraceOfPassword()

	t.Log("A copy goes with its namespace's release, and with its entry although sync is off.")
	tenant.edit(`namespaces: {withTenantPrefix: [dev]}`).expectReady()
	e.Expect(exists(other)()).To(BeFalse())
	e.Expect(get(e, namespaceNamed(other.Namespace))).NotTo(haveAnnotationKey(copiedSecrets))
	e.applyMappings(`secrets: []`)
	e.Eventually(exists(copied)).Should(BeFalse())
	e.Expect(exists(secretAt("default", e.name))()).To(BeTrue())
}

func TestARefusalThatQuotesACopyDoesNotLeaveTheCluster(t *testing.T) {
	e := start(t)
	e.allowCopies()
	e.applyOriginal("Opaque", "key", password)
	sample := secretAt("kube-public", e.name)
	sample.StringData = map[string]string{"key": password}
	lift := e.refuseWrites("secrets", fmt.Sprintf("object.metadata.name == '%s'", e.name), sample)
	policy := objectOfKind(admissionPolicyKind, "", e.name+"-secrets")
	e.Expect(admin.Patch(ctx, policy, client.RawPatch("application/json-patch+json",
		[]byte(`[{"op": "add", "path": "/spec/validations/0/messageExpression", "value": "'quoted ' + string(object.data.key)"}]`)))).To(Succeed())
	e.Eventually(func() error { return admin.Create(ctx, sample.DeepCopy(), client.DryRunAll) }).Should(MatchError(ContainSubstring("quoted ")))

	e.applyMappings(`secrets: [{name: $name, namespace: default}]`)
	tenant := e.createTenant(syncedKit).expectFault("Invalid", "may quote its content")
	tenant.expectNoTraceOfPassword()
	lift()
}

func TestAConfigMapIsCopiedOnlyWithinItsTenant(t *testing.T) {
	e := start(t)
	owner := e.createTenantNamed(e.name+"-a", `namespaces: {withoutTenantPrefix: [$name-shared]}`).expectReady()
	e.apply(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: $name-shared, name: $name}, data: {value: one}, binaryData: {raw: AAE=}}`)
	e.applyMappings(`configMaps: [{name: $name, namespace: $name-shared}]`)
	owner.edit(`namespaces: {withTenantPrefix: [dev]}, ` + syncedKit).expectReady()
	e.Expect(get(e, configMapAt(owner.ns("dev"), e.name))).To(And(
		HaveField("Data", HaveKeyWithValue("value", "one")), HaveField("BinaryData", HaveKeyWithValue("raw", []byte{0, 1}))))

	// Listing the namespace satisfies the hub, and only the cluster knows that it is another tenant's.
	stranger := e.createTenantNamed(e.name+"-b", syncedKit).expectFault("Invalid", "a tenant's member could come to own")
	stranger.edit(`namespaces: {withoutTenantPrefix: [$name-shared]}`).expectFault("OriginalUnavailable", "is not this tenant's")
	e.Expect(exists(configMapAt(stranger.ns("dev"), e.name))()).To(BeFalse())

	owner.delete()
	e.Expect(exists(configMapAt(owner.ns("dev"), e.name))()).To(BeFalse())
	e.Expect(exists(configMapAt(e.name+"-shared", e.name))()).To(BeTrue())
}

func TestTheStatusHasTheWholeCommandThatAllowsACopy(t *testing.T) {
	e := start(t)
	// These are the longest name that the role's name repeats, and the longest of all.
	names := []string{strings.Repeat("a", 100), strings.Repeat("b", 253)}
	for _, name := range names {
		e.createForTest(secretAt("default", name))
	}
	e.applyMappings(fmt.Sprintf(`secrets: [{name: %s, namespace: default}, {name: %s, namespace: default}]`, names[0], names[1]))
	tenant := e.createTenant(syncedKit)
	e.Eventually(tenant.clusterStatus).Should(HaveField("Failures", And(HaveLen(2), HaveEach(HaveField("Reason", "Forbidden")))))

	for _, failure := range tenant.clusterStatus().Failures {
		_, pipeline, _ := strings.Cut(failure.Message, "run on the cluster: kubectl ")
		create, label, _ := strings.Cut(pipeline, " | kubectl ")
		role, err := tryTool("kubectl", "", strings.Fields(create)...)
		e.Expect(err).NotTo(HaveOccurred(), role)
		t.Cleanup(func() { e.delete(&rbacv1.ClusterRole{ObjectMeta: named("", strings.Fields(create)[2])}) })
		output, err := tryTool("kubectl", role, strings.Fields(label)...)
		e.Expect(err).NotTo(HaveOccurred(), output)
	}
	tenant.expectReady()
}
