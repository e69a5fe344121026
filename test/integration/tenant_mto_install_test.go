package integration

import (
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	templatesv1alpha1 "github.com/fleetward/fleetward/api/templates/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
)

// mtoDefinition stands in for one of Multi Tenant Operator's (MTO's) CRDs, with the versions that its manual lists.
type mtoDefinition struct {
	plural, group, kind, scope string
	// The last version is stored. A CRD with several has a conversion webhook, at which nothing answers.
	versions []string
}

func (d mtoDefinition) name() string { return d.plural + "." + d.group + ".stakater.com" }

func (d mtoDefinition) file() string {
	return filepath.Join("..", "..", "manifests", "crds", d.group+".stakater.com_"+d.plural+".yaml")
}

// mtoDefinitions are those that have the name of one of the chart's. The first two have a webhook.
var mtoDefinitions = []mtoDefinition{
	{"tenants", "tenantoperator", "Tenant", "Cluster", []string{"v1beta1", "v1beta2"}},
	{"integrationconfigs", "tenantoperator", "IntegrationConfig", "Namespaced", []string{"v1alpha1", "v1beta1"}},
	{"quotas", "tenantoperator", "Quota", "Cluster", []string{"v1beta1"}},
	{"templates", "tenantoperator", "Template", "Cluster", []string{"v1alpha1"}},
	{"templates", "templates", "Template", "Cluster", []string{"v1alpha1"}},
	{"clustertemplateinstances", "templates", "ClusterTemplateInstance", "Cluster", []string{"v1alpha1"}},
}

// installMTOs puts one of MTO's CRDs in the place of ours, as its own release of Helm would have made it.
func (e *env) installMTOs(d mtoDefinition) {
	e.t.Helper()
	e.delete(definitionNamed(d.name()))
	e.Eventually(exists(definitionNamed(d.name()))).Should(BeFalse())
	e.t.Cleanup(func() {
		_, _ = tryTool("kubectl", "", forgetOlderVersions(d)...) // the replacement fails if this was needed and failed
		e.Eventually(tryTool).WithArguments("kubectl", "", "replace", "-f", d.file()).Should(ContainSubstring("replaced"))
	})
	var versions []string
	for i, version := range d.versions {
		storage := strconv.FormatBool(i == len(d.versions)-1)
		versions = append(versions, "{name: "+version+", served: true, storage: "+storage+", subresources: {status: {}}, "+
			"schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}")
	}
	conversion := "strategy: None"
	if len(versions) > 1 {
		conversion = "strategy: Webhook, webhook: {conversionReviewVersions: [v1], " +
			"clientConfig: {service: {namespace: " + configNamespace + ", name: absent, path: /convert}}}"
	}
	definition := &unstructured.Unstructured{Object: e.parseFields(`apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
		metadata: {name: %s, labels: {app.kubernetes.io/managed-by: Helm},
			annotations: {meta.helm.sh/release-name: tenant-operator, meta.helm.sh/release-namespace: %s}},
		spec: {group: %s.stakater.com, names: {plural: %s, kind: %s}, scope: %s, versions: [%s], conversion: {%s}}`,
		d.name(), configNamespace, d.group, d.plural, d.kind, d.scope, strings.Join(versions, ", "), conversion)}
	e.Expect(admin.Create(ctx, definition, client.FieldOwner("installer-of-mto"))).To(Succeed())
	e.Expect(admin.Status().Patch(ctx, definitionNamed(d.name()),
		mergePatch(`{"status": {"storedVersions": ["`+strings.Join(d.versions, `", "`)+`"]}}`))).To(Succeed())
}

// forgetOlderVersions returns kubectl's arguments for that step of the migration guide.
func forgetOlderVersions(d mtoDefinition) []string {
	patch := `{"status": {"storedVersions": ["` + d.versions[len(d.versions)-1] + `"]}}`
	return []string{"patch", "crd", d.name(), "--subresource=status", "--type=merge", "-p", patch}
}

// storeAsMTO creates an object whose status says that it is ready. All but a Tenant, which must be known as MTO's by that
// status alone, get MTO's finalizer.
func (e *env) storeAsMTO(version, kind, metadata, fields string, args ...any) *unstructured.Unstructured {
	e.t.Helper()
	object := &unstructured.Unstructured{Object: e.parseFields("apiVersion: "+version+", kind: "+kind+", metadata: {"+metadata+"}, "+fields, args...)}
	if kind != "Tenant" {
		object.SetFinalizers([]string{"tenantoperator.stakater.com/stand-in"})
	}
	e.Eventually(func() error { return admin.Create(ctx, object) }).Should(Succeed())
	object.Object["status"] = e.parseFields(`conditions: [
		{type: Ready, status: "True", reason: Theirs, message: "", observedGeneration: 1, lastTransitionTime: "2026-01-01T00:00:00Z"}]`)
	e.Expect(admin.Status().Update(ctx, object)).To(Succeed())
	return object
}

// installChart runs helm with the flags that take over CRDs. The hub runs in this process, so the chart's is removed.
func (e *env) installChart() {
	e.t.Helper()
	args := []string{
		"install", "fleetward", filepath.Join("..", "..", "manifests", "chart"), "--namespace", hubNamespace,
		"--set", "hub.replicas=0,uninstall.hook=false", "--take-ownership",
	}
	version, err := tryTool("helm", "", "version", "--short")
	e.Expect(err).NotTo(HaveOccurred())
	if !strings.HasPrefix(version, "v3.") {
		args = append(args, "--force-conflicts")
	}
	output, installErr := tryTool("helm", "", args...)
	removal, err := tryTool("kubectl", "", "delete", "--namespace", hubNamespace, "--ignore-not-found", "deployment/fleetward-hub",
		"poddisruptionbudget/fleetward-hub", "clustermanagementaddon/fleetward", "secret/sh.helm.release.v1.fleetward.v1")
	e.Expect(err).NotTo(HaveOccurred(), removal)
	e.Expect(installErr).NotTo(HaveOccurred(), output)
}

func TestTheChartIsInstalledOverMTOsCRDsAndObjects(t *testing.T) {
	e := prepare(t)
	t.Cleanup(e.reinstall)
	for _, definition := range mtoDefinitions {
		e.installMTOs(definition)
	}
	const older, newer = "tenantoperator.stakater.com/", "templates.stakater.com/v1alpha1"
	template := "resources: {manifests: [" + configMapWith("settings", "theirs") + "]}"
	stored := []*unstructured.Unstructured{
		e.storeAsMTO(older+"v1beta2", "Tenant", "name: $name",
			"spec: {quota: $name, owners: {users: [%s]}, namespaces: {withTenantPrefix: [dev]}}", anOwner),
		e.storeAsMTO(older+"v1beta1", "IntegrationConfig", "name: tenant-operator-config, namespace: "+configNamespace,
			`spec: {accessControl: {rbac: {tenantRoles: {default: {owner: {clusterRoles: [edit]}}}}}, integrations: {vault: {enabled: false}},
			components: {console: false, showback: false, showbackOpts: {retentionPeriod: 7d}, postgres: {mode: Managed}}}`),
		e.storeAsMTO(older+"v1beta1", "Quota", "name: $name", `spec: {resourcequota: {hard: {pods: "10"}}}`),
		e.storeAsMTO(older+"v1alpha1", "Template", "name: $name", "%s", template),
		e.storeAsMTO(newer, "Template", "name: $name", "%s", template),
		e.storeAsMTO(newer, "ClusterTemplateInstance", "name: $name",
			"spec: {template: $name, sync: true, selector: {matchLabels: {stakater.com/tenant: $name}}}"),
	}
	tenant := testTenant{e, e.name}
	dev := tenant.join(tenant.ns("dev"))
	theirs := e.bindIn("owners", e.ownerField(tenant.object()), "edit", `{kind: User, name: `+anOwner+`}, {kind: User, name: gone}`)

	t.Log("These are the steps of the migration guide.")
	replace := []string{"replace", "-f", mtoDefinitions[0].file(), "-f", mtoDefinitions[1].file()}
	refusal, _ := tryTool("kubectl", "", replace[:3]...)
	e.Expect(refusal).To(ContainSubstring("status.storedVersions"))
	for _, args := range [][]string{forgetOlderVersions(mtoDefinitions[0]), replace} {
		output, err := tryTool("kubectl", "", args...)
		e.Expect(err).NotTo(HaveOccurred(), output)
	}
	e.installChart()
	for _, before := range stored {
		e.Eventually(fetch(before)).Should(WithTransform(func(after *unstructured.Unstructured) []any {
			return []any{after.GetUID(), after.GetFinalizers(), after.Object["spec"], after.Object["resources"]}
		}, Equal([]any{before.GetUID(), before.GetFinalizers(), before.Object["spec"], before.Object["resources"]})), before.GetKind())
	}
	olderConfig := objectOfKind(v1alpha1.GroupVersion.WithKind("IntegrationConfig"), configNamespace, v1beta1.IntegrationConfigName)
	e.Eventually(exists(olderConfig)).Should(BeTrue(), "no read calls the webhook")

	t.Log("MTO's statuses go although the hub can write nothing else, as when one of MTO's admission webhooks is left.")
	e.hub.intercept(refusing(func(request *http.Request) bool {
		path := request.URL.Path
		return request.Method == http.MethodPatch && strings.Contains(path, ".stakater.com/") && !strings.HasSuffix(path, "/status")
	}))
	e.enableAddon()
	e.hub.start()
	for _, object := range stored {
		e.Eventually(fetch(object)).ShouldNot(HaveField("Object", HaveKeyWithValue("status",
			HaveKeyWithValue("conditions", ContainElement(HaveKeyWithValue("reason", "Theirs"))))), object.GetKind())
	}

	t.Log("A restarted hub still knows that the Tenant was MTO's, and so whose binding that is.")
	e.hub.stop()
	e.hub.intercept(nil)
	e.hub.start()
	e.awaitAgentAccess()
	e.agent.start()
	tenant.expectFault("MTOObjectsRemain", dev+"/owners")
	expectNoGap := e.watchAccess(anOwner, dev)
	e.patch(theConfig(), `{"spec": {"takeOverMTO": true}}`)
	tenant.expectReady()
	expectNoGap()
	e.Expect(exists(theirs)()).To(BeFalse())
	e.expectRole(anOwner, "edit", dev)
	e.Expect(valueOf(dev, "settings")()).To(Equal("theirs"))
	e.Eventually(fetch(&templatesv1alpha1.ClusterTemplateInstance{ObjectMeta: named("", e.name)})).Should(HaveField("Status.Progress", "1/1"))
}
