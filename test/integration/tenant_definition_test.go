package integration

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// These tests change or delete the Tenant's CRD.

const tenantDefinition = "tenants.tenantoperator.stakater.com"

// makeUnreadable stores a number in a field of the spec, as a CRD with a looser schema would allow.
func (t testTenant) makeUnreadable(field string) {
	e := t.e
	e.t.Helper()
	describeSpec := func(as apiextensionsv1.JSONSchemaProps) {
		e.Eventually(func() error {
			crd := get(e, definitionNamed(tenantDefinition))
			crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"] = as
			return admin.Update(ctx, crd)
		}).Should(Succeed())
	}
	strict := get(e, definitionNamed(tenantDefinition)).Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]
	e.t.Cleanup(func() { describeSpec(strict) })
	describeSpec(apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)})
	e.Eventually(func() error { return admin.Patch(ctx, t.object(), mergePatch(`{"spec": {"`+field+`": 5}}`)) }).Should(Succeed())
	describeSpec(strict)
	t.expectFault("Unreadable")
}

func TestATenantThatCannotBeDecodedStopsNoOtherAndCanLoseAMemberAndBeDeleted(t *testing.T) {
	e := start(t)
	tenant, other := e.createTenant(``), e.createTenantNamed("other-"+e.name, ``)
	dev, kept := tenant.ns("dev"), tenant.expectReady().kept()
	tenant.makeUnreadable("namespaces")

	// A hub that starts has to list it.
	e.hub.restart()
	other.edit(`viewers: {users: [%s]}`, aNewcomer).expectReady()
	e.expectRole(aNewcomer, "view", other.ns("dev"))

	tenant.edit(`editors: null`)
	e.expectRole(anEditor, noRole, dev)
	tenant.expectFault("Unreadable")
	e.expectRole(anOwner, "admin", dev)

	tenant.delete()
	e.expectRole(anOwner, noRole, dev)
	e.Expect(tenant.kept()).To(Equal(kept))
}

func TestVolumesAndSandboxesOutlastTheTenantCRDAndAreTakenBack(t *testing.T) {
	e := start(t)
	const fields = `editors: {}, sandbox: true, onDelete: {cleanNamespaces: %t}`
	joined := testTenant{e, e.name}.join("joined-" + e.name)
	tenant := e.createTenant(fields, true)
	dev, sandbox := tenant.ns("dev"), tenant.sandboxOf(anOwner)
	e.Eventually(tenant.clusterStatus).Should(And(HaveField("Ready", metav1.ConditionTrue), HaveField("Namespaces", int32(3))))
	tenant.expectReady()
	e.expectRole(anOwner, "admin", dev, joined)
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: named(dev, "data")}
	claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	claim.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	e.Expect(e.as(anOwner).Create(ctx, claim)).To(Succeed())
	kept := tenant.kept()

	e.delete(definitionNamed(tenantDefinition))
	e.Eventually(exists(definitionNamed(tenantDefinition))).Should(BeFalse())
	for _, namespace := range tenant.namespaces() {
		e.Expect(e.bindingsIn(namespace)).To(BeEmpty(), namespace)
	}
	e.Expect(tenant.kept()).To(Equal(kept))

	e.reinstall()
	e.createTenant(fields, false)
	e.expectRole(anOwner, "admin", dev, sandbox, joined)
	tenant.expectReady()
	e.Expect(boundIn(sandbox)()).NotTo(ContainElement(BeElementOf(anEditor, aViewer)))
	e.Expect(tenant.kept()).To(Equal(kept))
}
