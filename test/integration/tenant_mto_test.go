package integration

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Multi Tenant Operator (MTO) cannot run here. These tests make, by hand, the objects that its manual describes. The
// manual gives no names for its bindings and limits, so those are made up. Kubernetes' own garbage collector is real.

var (
	openShiftGroupKind = schema.GroupVersionKind{Group: "user.openshift.io", Version: "v1", Kind: "Group"}
	clusterQuotaKind   = schema.GroupVersionKind{Group: "quota.openshift.io", Version: "v1", Kind: "ClusterResourceQuota"}
	mtoInstanceKind    = schema.GroupVersionKind{Group: "tenantoperator.stakater.com", Version: "v1alpha1", Kind: "TemplateGroupInstance"}
)

// serveClusterScoped serves a kind until the test ends.
func (e *env) serveClusterScoped(kind schema.GroupVersionKind, plural string) {
	e.t.Helper()
	e.serveForTest(kind, plural, "Cluster")
}

func (e *env) serveForTest(kind schema.GroupVersionKind, plural, scope string) {
	e.t.Helper()
	e.apply(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.%[2]s}
spec:
  group: %[2]s
  scope: %[5]s
  names: {plural: %[1]s, kind: %[3]s}
  versions: [{name: %[4]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`, plural, kind.Group, kind.Kind, kind.Version, scope)
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind)
	e.Eventually(func() error { return admin.List(ctx, list) }).Should(Succeed())
	e.t.Cleanup(func() {
		definition := definitionNamed(plural + "." + kind.Group)
		e.delete(definition)
		e.Eventually(exists(definition)).Should(BeFalse())
	})
}

// ownerField returns the metadata field that gives an object a cluster-scoped owner.
func (e *env) ownerField(owner client.Object) string {
	kind := owner.GetObjectKind().GroupVersionKind()
	return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %s}]",
		kind.GroupVersion(), kind.Kind, owner.GetName(), get(e, owner).GetUID())
}

// stagedTenant creates a Tenant that is on no cluster yet, and its namespace dev as MTO would have made it. The one
// server is both hub and cluster, so that Tenant is marked as taken from MTO. It returns the field that makes it an owner.
func (e *env) stagedTenant(fields string) (testTenant, string) {
	e.t.Helper()
	tenant := e.createTenant(`placementRefs: [], %s`, fields)
	e.patchFields(tenant.object(), `metadata: {annotations: {fleetward.io/mto-until: "2999-01-01T00:00:00Z"}}`)
	tenant.join(tenant.ns("dev"))
	return tenant, e.ownerField(tenant.object())
}

// bindIn applies a RoleBinding in the namespace $name-dev. Its metadata and subjects are in YAML's flow style.
func (e *env) bindIn(name, metadata, role, subjects string) *rbacv1.RoleBinding {
	e.t.Helper()
	e.apply(`
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: $name-dev, name: %s, %s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %s}
subjects: [%s]
`, name, metadata, role, subjects)
	return &rbacv1.RoleBinding{ObjectMeta: named(e.name+"-dev", name)}
}

// beOnlyOfTheHub matches the Warning that every staged Tenant has, since the server is not labelled as the hub.
var beOnlyOfTheHub = And(ContainSubstring("on the hub itself"), Not(ContainSubstring(clusterName+": ")))

func (t testTenant) warning() string { return t.condition("Warning") }

func TestATakeOverReplacesMTOsBindingsAndLimitsWithNoGap(t *testing.T) {
	e := start(t)
	tenant, ofTenant := e.stagedTenant("")
	dev := tenant.ns("dev")
	editors := e.bindIn("editors", ofTenant, "edit", `{kind: User, name: `+anEditor+`}, {kind: User, name: gone}`)
	auditors := e.bindIn("auditors", "", "view", `{kind: User, name: auditor}`)
	e.apply(`
apiVersion: v1
kind: ResourceQuota
metadata: {namespace: $name-dev, name: old, %[1]s}
spec: {hard: {pods: 3}}
---
apiVersion: v1
kind: LimitRange
metadata: {namespace: $name-dev, name: old, %[1]s}
spec: {limits: [{type: Container, default: {memory: 64Mi}}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: $name-owner-binding, %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:basic-user"}
subjects: [{kind: User, name: %[2]s}]
`, ofTenant, anOwner)
	e.patchFields(namespaceNamed(dev), "metadata: {%s}", ofTenant)
	quota, limits := &corev1.ResourceQuota{ObjectMeta: named(dev, "old")}, &corev1.LimitRange{ObjectMeta: named(dev, "old")}
	owners := &rbacv1.ClusterRoleBinding{ObjectMeta: named("", e.name+"-owner-binding")}
	expectNoGap := e.watchAccess(anEditor, dev)

	t.Log("Without the switch, they are named and left alone.")
	tenant.edit(`placementRefs: null, quota: late-$name`).expectFault("QuotaNotFound")
	e.Eventually(tenant.clusterStatus).Should(HaveField("Message", saying("", "spec.takeOverMTO", "RoleBinding "+dev+"/editors")))
	e.Eventually(tenant.warning).Should(saying("True", "ResourceQuota "+dev+"/old", "would delete these namespaces", dev+"/auditors"))
	e.Expect(get(e, editors).Subjects).To(HaveLen(2))

	t.Log("With it, a former member goes at once, and the rest waits for its replacement.")
	e.configure(`takeOverMTO: true`)
	e.Eventually(e.can("gone", "list", "pods", dev)).Should(BeFalse())
	e.Eventually(tenant.clusterStatus).Should(HaveField("Message", saying("", "not yet taken over", dev+"/editors: it stays until")))
	e.Expect(get(e, editors).Subjects).To(ConsistOf(HaveField("Name", anEditor)))
	e.Expect(exists(quota)()).To(BeTrue())
	e.Expect(exists(limits)()).To(BeTrue())

	e.applyPodQuota("late-"+e.name, "10")
	tenant.expectFault("MTOObjectsRemain", dev+"/auditors", "gives auditor access")
	e.patch(auditors, `{"metadata": {"labels": {"fleetward.io/mto-tenant": "None"}}}`)
	tenant.expectReady()
	for _, replaced := range []client.Object{editors, quota, limits, owners} {
		e.Expect(exists(replaced)()).To(BeFalse(), "%T", replaced)
	}
	e.Expect(get(e, namespaceNamed(dev)).OwnerReferences).To(BeEmpty())
	e.Expect(get(e, auditors).Subjects).To(HaveLen(1))
	expectNoGap()
	tenant.edit(`editors: null`).expectReady()
	e.expectRole(anEditor, noRole, dev)

	t.Log("An admin settles what has no evidence.")
	unowned := e.bindIn("unowned", "labels: {fleetward.io/mto-tenant: "+e.name+"}", "view", `{kind: User, name: `+aViewer+`}`)
	e.Eventually(exists(unowned)).Should(BeFalse())
	e.Eventually(tenant.warning).Should(beOnlyOfTheHub)

	t.Log("An MTO that is still running is named, and its binding is removed again after a pause.")
	e.bindIn("editors", ofTenant, "edit", `{kind: User, name: `+anEditor+`}`)
	tenant.expectFault("MTOObjectsRemain", "seems to be running")
	e.clock.Step(time.Minute)
	e.Eventually(exists(editors)).Should(BeFalse())
	e.Eventually(func() string {
		e.clock.Step(10 * time.Second)
		return tenant.condition("Ready")
	}, patience, slowPollInterval).Should(HavePrefix("True"))
}

func TestATakeOverAdoptsMTOsProjectAndTemplateObjectsInPlace(t *testing.T) {
	e := start(t)
	argo := e.useArgoCD()
	e.serveClusterScoped(mtoInstanceKind, "templategroupinstances")
	instance := objectOfKind(mtoInstanceKind, "", e.name)
	e.Expect(admin.Create(ctx, instance.DeepCopy())).To(Succeed())
	e.applyTemplate(e.name, configMapWith("settings", "new"), configMapWith("edited", "new"), configMapWith("local", "new"))
	tenant, _ := e.stagedTenant(withProject + ", " + syncedKit)
	dev := tenant.ns("dev")
	e.apply(`
apiVersion: v1
kind: ConfigMap
metadata: {namespace: $name-dev, name: settings, %[1]s}
data: {value: old, dropped: old}
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: $name-dev, name: edited, labels: {multi-tenant-operator/ignore-resource-updates: ""}, %[1]s}
data: {value: mine}
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: $name-dev, name: unadopted, %[1]s}
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: $name-dev, name: local}
data: {value: mine}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {namespace: argo-$name, name: $name}
spec:
  destinations: [{namespace: $name-dev, server: "https://kubernetes.default.svc"}]
  roles: [{name: $name-owner, groups: [former], policies: ["p, proj:$name:$name-owner, *, *, $name/*, allow"]}]
`, e.ownerField(instance))
	settings, project := get(e, configMapAt(dev, "settings")), get(e, objectOfKind(projectKind, argo, e.name))

	tenant.edit(`placementRefs: null`)
	tenant.expectFault("ConflictWithLocalObject", "AppProject", "Multi Tenant Operator's")
	e.Expect(valueOf(dev, "settings")()).To(Equal("old"))

	e.configure(`takeOverMTO: true, integrations: {argocd: {namespace: argo-$name}}`)
	e.Eventually(fetch(configMapAt(dev, "settings"))).Should(And(
		HaveField("UID", settings.UID), HaveField("Data", Equal(map[string]string{"value": "new"}))))
	e.Eventually(tenant.projectIn(argo)).Should(And(haveDestinations(dev), HaveField("Spec.Roles", HaveLen(3))))
	adopted := get(e, objectOfKind(projectKind, argo, e.name))
	e.Expect(adopted.GetUID()).To(Equal(project.GetUID()))
	e.Expect(fmt.Sprint(adopted.Object["spec"])).NotTo(ContainSubstring("former"))
	tenant.expectFault("ExemptionUnconfirmed").expectFault("ConflictWithLocalObject", "label it fleetward.io/mto-tenant="+e.name)
	e.Expect(valueOf(dev, "edited")()).To(Equal("mine"))
	e.Expect(valueOf(dev, "local")()).To(Equal("mine"))
	e.Eventually(tenant.warning).Should(saying("True", "would delete them: ConfigMap "+dev+"/unadopted", "TemplateGroupInstance "+e.name))

	t.Log("What was adopted outlives its former owner.")
	e.delete(instance)
	e.Eventually(exists(configMapAt(dev, "unadopted"))).Should(BeFalse())
	e.Expect(get(e, configMapAt(dev, "settings"))).To(And(HaveField("UID", settings.UID), HaveField("OwnerReferences", BeEmpty())))
}

func TestOnlyAProjectInArgoCDsNamespaceIsMTOs(t *testing.T) {
	e := start(t)
	e.useArgoCD()
	tenant, _ := e.stagedTenant("")
	e.apply(`
apiVersion: v1
kind: Namespace
metadata: {name: $name-neighbour, labels: {stakater.com/tenant: neighbour-$name}}
---
apiVersion: v1
kind: Namespace
metadata: {name: $name-unlabelled}
`)
	for _, namespace := range []string{e.name + "-neighbour", e.name + "-unlabelled", "argo-" + e.name} {
		e.apply(`
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {namespace: %s, name: $name}
spec: {roles: [{name: $name-owner, policies: ["p, proj:$name:$name-owner, *, *, $name/*, allow"]}]}
`, namespace)
	}
	tenant.edit(`placementRefs: null`).expectFault("MTOObjectsRemain", "AppProject argo-"+e.name)
	e.delete(objectOfKind(projectKind, "argo-"+e.name, e.name))
	tenant.expectReady()
}

func TestATakeOverEmptiesMTOsGroupsOfFormerMembers(t *testing.T) {
	e := start(t)
	e.serveClusterScoped(openShiftGroupKind, "groups")
	e.serveClusterScoped(clusterQuotaKind, "clusterresourcequotas")
	tenant, ofTenant := e.stagedTenant("")
	digest := sha256.Sum256([]byte(e.name + "-edit"))
	generated := fmt.Sprintf("%s-edit-group-%x", e.name, digest[:3])
	e.apply(`
apiVersion: user.openshift.io/v1
kind: Group
metadata: {name: %[1]s, %[4]s}
users: [%[2]s, %[3]s, gone]
---
apiVersion: user.openshift.io/v1
kind: Group
metadata: {name: $name-edit-group-000000}
users: [gone]
---
apiVersion: quota.openshift.io/v1
kind: ClusterResourceQuota
metadata: {name: $name, %[4]s}
`, generated, anEditor, aViewer, ofTenant)
	usersIn := func(name string) func() []string {
		return func() []string {
			users, _, _ := unstructured.NestedStringSlice(get(e, objectOfKind(openShiftGroupKind, "", name)).Object, "users")
			return users
		}
	}
	editors := e.bindIn("editors", "", "edit", `{kind: Group, name: `+generated+`}`)
	adminsOwn := e.bindIn("extra", "", "admin", `{kind: Group, name: `+generated+`}`)
	stranger := tenant.join(tenant.sandboxOf(anOwner))
	clusterQuota := objectOfKind(clusterQuotaKind, "", e.name)

	tenant.edit(`placementRefs: null, sandboxConfig: {enabled: true}`).expectFault("MTOObjectsRemain", "Group "+generated)
	// OpenShift asks for this right of whoever removes a Group's owner reference.
	mayDeleteGroups := func() string {
		answer, _ := tryTool("kubectl", "", "auth", "can-i", "delete", "groups.user.openshift.io", "--all-namespaces",
			"--as", accountUser(agentNamespace, "fleetward-agent")) // It also fails when the answer is no.
		return strings.TrimSpace(answer)
	}
	e.Eventually(mayDeleteGroups).Should(Equal("no"))
	e.configure(`takeOverMTO: true`)
	e.Eventually(mayDeleteGroups).Should(Equal("yes"))
	e.Eventually(usersIn(generated)).Should(ConsistOf(anEditor))
	e.Eventually(exists(editors)).Should(BeFalse())
	tenant.expectFault("MTOObjectsRemain", "ClusterResourceQuota "+e.name+": it stays until the namespace "+stranger)
	e.patch(namespaceNamed(stranger), `{"metadata": {"annotations": {"fleetward.io/user": "`+anOwner+`"}}}`)
	tenant.expectReady()
	e.Expect(exists(clusterQuota)()).To(BeFalse())
	e.Expect(exists(adminsOwn)()).To(BeTrue())
	e.Expect(get(e, objectOfKind(openShiftGroupKind, "", generated)).GetOwnerReferences()).To(BeEmpty(), "it would go with MTO's Tenant")
	e.Expect(usersIn(e.name + "-edit-group-000000")()).To(ConsistOf("gone"))

	tenant.edit(`placementRefs: []`)
	// The hub waits a little before it takes a cluster away.
	e.Eventually(func() []string {
		e.clock.Step(10 * time.Second)
		return usersIn(generated)()
	}, patience, slowPollInterval).Should(BeEmpty())
}
