package integration

import (
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta3"
	"github.com/fleetward/fleetward/manifests/crds"
)

// newerObject is the Tenant under the version v1beta3.
func (t testTenant) newerObject() *unstructured.Unstructured {
	return objectOfKind(v1beta3.GroupVersion.WithKind("Tenant"), "", t.name)
}

func TestATenantIsRespelledWithNoGapAndReadsBackAsWritten(t *testing.T) {
	e := start(t)
	tenant := testTenant{e, e.name}
	dev, sandbox := tenant.ns("dev"), tenant.sandboxOf(anOwner)
	e.applyPodQuota(e.name, "10")
	apply := func(version, fields string) {
		e.apply("{apiVersion: tenantoperator.stakater.com/%s, kind: Tenant, metadata: {name: $name}, spec: {quota: $name, %s}}", version, fields)
	}
	apply("v1beta2", "owners: {users: ["+anOwner+"]}, viewers: {users: ["+aViewer+"]}, sandbox: true, namespaces: {withTenantPrefix: [dev]}")
	tenant.expectReady()
	e.expectRole(anOwner, "admin", dev, sandbox)
	uids, expectNoGap := tenant.uids(), e.watchAccess(anOwner, dev)

	newer := "accessControl: {owners: {users: [" + anOwner + "]}, viewers: {users: [" + aViewer + "]}}, " +
		"namespaces: {withTenantPrefix: [dev], sandboxes: {enabled: true, private: true}, onDeletePurgeNamespaces: true}"
	apply("v1beta3", newer)
	tenant.expectReady()
	expectNoGap()
	e.Expect(tenant.uids()).To(Equal(uids))

	// The hub has written the status through the other version.
	want := e.parseFields("quota: $name, %s", newer)
	e.Expect(get(e, tenant.newerObject()).Object["spec"]).To(Equal(want))
	e.Expect(get(e, objectOfKind(v1beta2.GroupVersion.WithKind("Tenant"), "", e.name)).Object["spec"]).To(Equal(want))
	e.Expect(get(e, tenant.newerObject()).Object["status"]).To(And(
		HaveKeyWithValue("deployedNamespaces", ConsistOf(dev)),
		HaveKeyWithValue("deployedSandboxes", Equal(map[string]any{anOwner: sandbox})),
		HaveKeyWithValue("managedNamespaces", ConsistOf(dev, sandbox))))
	e.Expect(tenant.condition("Provisioned")).To(HavePrefix("True"))

	e.Expect(admin.Patch(ctx, tenant.object(), mergePatch(`{"spec": {"viewers": {}}}`))).
		To(MatchError(ContainSubstring("spec.accessControl.viewers sets the same thing: remove spec.viewers")))
	tenant.edit("accessControl: {viewers: null}")
	e.expectRole(aViewer, noRole, dev)

	tenant.expectReady().delete()
	e.Expect(tenant.kept()).NotTo(HaveKey("Namespace "+dev), "the newer spelling purges too")
}

// Multi Tenant Operator cannot run here. This stands in for what its published CRD has: v1beta3 is stored, and there is
// a conversion webhook. Nothing answers at the webhook's Service, as is so once the operator has stopped.
func TestMultiTenantOperatorsCRDIsTakenOverWithItsObjects(t *testing.T) {
	const theirFinalizer, anotherFinalizer = "tenantoperator.stakater.com/stand-in", "example.com/other"
	e := prepare(t)
	tenant := testTenant{e, e.name}
	applyOurs := func() error {
		ours := installed[slices.IndexFunc(installed, func(object *unstructured.Unstructured) bool { return object.GetName() == tenantDefinition })]
		return admin.Apply(ctx, client.ApplyConfigurationFromUnstructured(ours.DeepCopy()), client.FieldOwner("installer"), client.ForceOwnership)
	}
	replace := func() error {
		data, err := fs.ReadFile(crds.FS(), "tenantoperator.stakater.com_tenants.yaml")
		e.Expect(err).NotTo(HaveOccurred())
		var crd apiextensionsv1.CustomResourceDefinition
		e.Expect(yaml.Unmarshal(data, &crd)).To(Succeed())
		crd.ResourceVersion = get(e, definitionNamed(tenantDefinition)).ResourceVersion
		return admin.Update(ctx, &crd)
	}

	e.delete(definitionNamed(tenantDefinition))
	e.Eventually(exists(definitionNamed(tenantDefinition))).Should(BeFalse())
	t.Cleanup(func() {
		e.Eventually(replace).Should(Succeed())
		e.reinstall()
	})
	const version = "served: true, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}"
	e.apply(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %s}
spec:
  group: tenantoperator.stakater.com
  names: {kind: Tenant, plural: tenants}
  scope: Cluster
  versions: [{name: v1beta2, storage: false, %[2]s}, {name: v1beta3, storage: true, %[2]s}]
  conversion:
    strategy: Webhook
    webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: %[3]s, name: absent, path: /convert}}}
`, tenantDefinition, version, configNamespace)

	stored := tenant.newerObject()
	stored.SetFinalizers([]string{theirFinalizer, anotherFinalizer})
	spec := e.parseFields(`quota: $name, desc: theirs, accessControl: {owners: {users: [%s]}, editors: {}, viewers: {users: [%s]}},
		namespaces: {withTenantPrefix: [dev], onDeletePurgeNamespaces: false, sandboxes: {}, metadata: {common: {}, sandbox: {}}}`, anOwner, aViewer)
	stored.Object["spec"] = spec
	e.Eventually(func() error { return admin.Create(ctx, stored) }).Should(Succeed())
	stored.Object["status"] = e.parseFields(`deployedNamespaces: [stale], sandboxState: false, namespaces: {commonStatus: {}},
		conditions: [{type: Ready, status: "True", reason: Theirs, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}]`)
	e.Expect(admin.Status().Update(ctx, stored)).To(Succeed())
	e.Expect(get(e, definitionNamed(tenantDefinition)).Status.StoredVersions).To(ConsistOf("v1beta3"))

	// These are the steps of the migration guide, after an install that skipped one.
	e.Expect(applyOurs()).To(MatchError(ContainSubstring("should not be set when strategy is not set to Webhook")))
	e.Eventually(replace).Should(Succeed())
	e.Expect(applyOurs()).To(Succeed())
	e.Expect(get(e, definitionNamed(tenantDefinition)).Status.StoredVersions).To(ConsistOf("v1beta2", "v1beta3"))
	e.Eventually(fetch(&v1beta2.Tenant{ObjectMeta: named("", e.name)})).Should(HaveField("Spec.Desc", "theirs"))

	e.applyPodQuota(e.name, "10")
	e.enableAddon()
	// The first status waits neither for the finalizer nor for the other kinds.
	e.hub.intercept(hanging(func(request *http.Request) bool {
		return readsOf("quotas")(request) || request.Method == http.MethodPatch && strings.HasSuffix(request.URL.Path, "/tenants/"+e.name)
	}))
	e.hub.start()
	e.Eventually(readiness(tenantNamed(e.name))).Should(saying("Unknown Progressing", "taken it from Multi Tenant Operator"))
	e.hub.stop()
	e.hub.intercept(nil)
	e.hub.start()
	e.awaitAgentAccess()
	e.agent.start()
	tenant.expectReady()
	e.expectRole(anOwner, "admin", tenant.ns("dev"))
	e.expectRole(aViewer, "view", tenant.ns("dev"))
	taken := get(e, tenant.newerObject())
	e.Expect(taken.GetUID()).To(Equal(stored.GetUID()))
	e.Expect(taken.Object["spec"]).To(Equal(spec))
	e.Expect(taken.Object["status"]).To(And(HaveKeyWithValue("deployedNamespaces", ConsistOf(tenant.ns("dev"))), Not(HaveKey("sandboxState"))))

	// What was exported, with its status, is accepted by a client as strict as kubectl.
	stored.SetName(e.name + "-exported")
	stored.SetResourceVersion("")
	e.Expect(admin.Create(ctx, stored, client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict))).To(Succeed())

	e.Expect(admin.Delete(ctx, tenant.object())).To(Succeed())
	e.expectRole(anOwner, noRole, tenant.ns("dev"))
	e.Eventually(tenant.condition).WithArguments("Ready").Should(saying("False Deleting", "Fleetward is done", theirFinalizer))
	e.Expect(get(e, tenant.object()).GetFinalizers()).To(ConsistOf(theirFinalizer, anotherFinalizer))
	e.patchFields(tenant.object(), "metadata: {finalizers: [%s]}", theirFinalizer)
	e.Eventually(tenant.condition).WithArguments("Ready").Should(saying("False Deleting", "the finalizers "+theirFinalizer+";"))
	e.Expect(tenant.kept()).To(HaveKey("Namespace " + tenant.ns("dev")))
	e.patch(tenant.object(), `{"metadata": {"finalizers": null}}`)
	e.Eventually(exists(tenant.object())).Should(BeFalse())
}
