package integration

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

const closedNetwork = "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: closed}, spec: {podSelector: {}, policyTypes: [Ingress]}}"

// adminAccountIn has an owner make a namespace's service account its admin, as a pipeline needs.
func (c caller) adminAccountIn(namespace string) caller {
	binding := bindingTo(rbacv1.ServiceAccountKind, "pipeline", "admin", namespace)
	c.env.Eventually(func() error { return c.Create(ctx, binding) }).Should(Succeed())
	account := accountUser(namespace, "pipeline")
	c.env.Eventually(c.env.can(account, "create", "pods", namespace)).Should(BeTrue())
	return c.env.caller(account)
}

func TestAReleasedNamespaceKeepsItsProtectionAndNoFormerMember(t *testing.T) {
	e := start(t)
	old := e.name + "-old"
	e.applyTemplate(e.name, closedNetwork, "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}")
	const tenant = `owners: {users: [olga]}, templateInstances: [{spec: {template: $name, sync: true}}], namespaces: {withTenantPrefix: [%s]}`
	e.applyTenant(tenant, "dev, old")
	e.expectReady(tenantNamed(e.name))
	account, mighty := e.caller("olga").adminAccountIn(old), e.caller("olga", e.unhinderedGroup())

	e.applyTenant(tenant, "dev")
	e.expectReady(tenantNamed(e.name))
	e.Expect(get(e, namespaceNamed(old)).Annotations).To(HaveKey(protocol.ReleasedAnnotation))
	network := &networkingv1.NetworkPolicy{ObjectMeta: named(old, "closed")}
	e.Eventually(account.triesDeleting).WithArguments(network).Should(beRefusedByGuard("only an admin may change it"))
	for _, patch := range []string{
		`{"spec": {"ingress": [{}]}}`, `{"metadata": {"annotations": null}}`,
		`{"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "ConfigMap", "name": "gone", "uid": "1"}]}}`,
	} {
		e.Expect(account.triesMerging(network, patch)).To(beRefusedByGuard("only an admin may change it"), patch)
	}
	quota := &corev1.ResourceQuota{ObjectMeta: named(old, protocol.QuotaName(e.name))}
	e.Expect(mighty.triesDeleting(quota)).To(beRefusedByGuard())
	e.Expect(mighty.triesMerging(quota, `{"metadata": {"annotations": null}, "spec": {"hard": null}}`)).To(beRefusedByGuard())
	e.Expect(account.triesCreating(bindingTo(rbacv1.UserKind, "olga", "admin", old))).To(beRefusedByGuard("binds a User or Group"))

	// The pipeline goes on working, and the admin can do anything.
	e.Expect(account.triesMerging(network, `{"metadata": {"labels": {"seen": "yes"}}}`)).To(Succeed())
	e.Expect(account.triesDeleting(&corev1.ConfigMap{ObjectMeta: named(old, "settings")})).To(Succeed())
	e.Expect(account.triesCreating(bindingTo(rbacv1.ServiceAccountKind, "other", "view", old))).To(Succeed())
	e.delete(network)
	e.delete(namespaceNamed(old))
	e.Eventually(exists(namespaceNamed(old))).Should(BeFalse())
}

func TestATenantsPodCannotHaveTheAgentsPriority(t *testing.T) {
	e := start(t)
	class := &schedulingv1.PriorityClass{ObjectMeta: named("", protocol.AgentName), Value: 1000}
	e.Expect(client.IgnoreAlreadyExists(admin.Create(ctx, class))).To(Succeed())
	e.applyTenant(`owners: {users: [olga]}, namespaces: {withTenantPrefix: [dev]}`)
	e.expectReady(tenantNamed(e.name))
	triesPod := func(namespace, priorityClass string) error {
		spec := corev1.PodSpec{PriorityClassName: priorityClass, Containers: []corev1.Container{{Name: "app", Image: "app"}}}
		return admin.Create(ctx, &corev1.Pod{ObjectMeta: named(namespace, "app"), Spec: spec}, client.DryRunAll)
	}

	e.Eventually(triesPod).WithArguments(e.name+"-dev", class.Name).Should(beRefusedByGuard("for Fleetward's agents only"))
	controller := e.caller(accountUser("kube-system", "replicaset-controller"))
	ofWorkload := e.objectIn(e.name+"-dev", aPod, allowedContainers+", priorityClassName: "+class.Name)
	e.Expect(controller.triesCreating(ofWorkload)).To(beRefusedByGuard("for Fleetward's agents only"))
	e.Eventually(triesPod).WithArguments(e.name+"-dev", "").Should(Succeed())
	e.Eventually(triesPod).WithArguments("default", class.Name).Should(Succeed())
}

func TestANamespaceIsGuardedWhileNoTenantHasIt(t *testing.T) {
	e := start(t)
	e.applyTenant(`owners: {users: [olga]}`)
	owner, shop := e.caller("olga"), namespaceFor(e.name, e.name+"-shop")
	owner.makeNamespace(shop)
	account := owner.adminAccountIn(shop.Name)
	refused := beRefusedByGuard("binds a User or Group")

	// The next tenant has yet to arrive.
	e.patch(shop, `{"metadata": {"labels": {"stakater.com/tenant": "next"}}}`)
	e.Eventually(fetch(shop)).ShouldNot(HaveField("Labels", HaveKey(protocol.ManagedLabel)))
	e.Eventually(account.triesCreating).WithArguments(bindingTo(rbacv1.UserKind, "olga", "admin", shop.Name)).Should(
		And(refused, MatchError(ContainSubstring("Tenant next"))))

	// The label makes no privileged namespace a tenant's.
	stranger, system := e.caller("sam", e.unhinderedGroup()), namespaceFor(e.name, "kube-"+e.name)
	e.Expect(admin.Create(ctx, system)).To(Succeed())
	e.Expect(stranger.triesCreating(bindingTo(rbacv1.UserKind, "sam", "view", system.Name))).To(Succeed())
	e.Expect(stranger.triesDeleting(system)).To(Succeed())
}

func TestAReleasedNamespaceIsGuardedAfterTheLastTenant(t *testing.T) {
	e := start(t)
	dev, policies := e.name+"-dev", guardPolicies
	e.applyTemplate(e.name, closedNetwork)
	e.applyTenant(`owners: {users: [olga]}, namespaces: {withTenantPrefix: [dev]}, ` + syncedKit)
	e.expectReady(tenantNamed(e.name))
	account := e.caller("olga").adminAccountIn(dev)
	deleteLastTenant := func() {
		e.deleteTenantAndWait(e.name)
		e.Eventually(policies).Should(ConsistOf("fleetward-tenant-objects", "fleetward-tenant-sync", "fleetward-tenant-kept", "fleetward-tenant-pods"))
	}

	deleteLastTenant()
	e.Eventually(account.triesCreating).WithArguments(bindingTo(rbacv1.UserKind, "olga", "admin", dev)).Should(beRefusedByGuard("binds a User or Group"))
	e.Eventually(account.triesDeleting).WithArguments(networkPolicyAt(dev, "closed")).Should(beRefusedByGuard("only an admin may change it"))

	e.applySuccessor(`owners: {users: [gil]}`)
	deleteLastTenant()
	e.agent.restart()
	e.grantView("ana")
	e.expectReady(permissionNamed(e.name))
	e.Expect(policies()).To(HaveLen(4))

	// The namespaces of earlier tests count too.
	var labelled corev1.NamespaceList
	e.Expect(admin.List(ctx, &labelled, client.HasLabels{protocol.TenantLabel})).To(Succeed())
	for _, namespace := range labelled.Items {
		unlabel := mergePatch(`{"metadata": {"labels": {"stakater.com/tenant": null}}}`)
		e.Expect(client.IgnoreNotFound(admin.Patch(ctx, &namespace, unlabel))).To(Succeed())
	}
	e.Eventually(policies).Should(BeEmpty())
	e.Eventually(e.worksOfSource).WithArguments("Guard/tenants").Should(BeEmpty())
}

func TestTheGuardsRemnantFollowsTheConfigurationAndIsRepaired(t *testing.T) {
	e := start(t)
	e.configure(`accessControl: {privileged: {users: [sam, tess]}}`)
	e.applyTenant(kimInDev)
	e.expectReady(tenantNamed(e.name))
	e.deleteTenantAndWait(e.name)
	e.Eventually(guardPolicies).Should(HaveLen(4))
	sam, tess := e.caller("sam", e.unhinderedGroup()), e.caller("tess", e.unhinderedGroup())
	binding, refused := bindingTo(rbacv1.UserKind, "kim", "view", e.name+"-dev"), beRefusedByGuard("binds a User or Group")
	e.Eventually(sam.triesCreating).WithArguments(binding).Should(Succeed())

	e.hub.restart()
	e.applyConfig(`accessControl: {privileged: {users: [tess]}}`)
	e.Eventually(sam.triesCreating).WithArguments(binding).Should(refused)

	policy := get(e, objectOfKind(admissionPolicyKind, "", "fleetward-tenant-objects"))
	e.delete(policy.DeepCopy())
	e.Eventually(fetch(policy.DeepCopy())).ShouldNot(HaveField("GetUID()", policy.GetUID()))
	e.Eventually(sam.triesCreating).WithArguments(binding).Should(refused)
	e.Expect(tess.triesCreating(binding)).To(Succeed())

	e.delete(addonObject())
	e.Eventually(exists(addonObject())).Should(BeFalse(), "the remnant does not keep the agent from leaving")
}

func TestTheGuardHoldsUpNoDeletionInANamespaceThatIsGone(t *testing.T) {
	e := start(t)
	e.applyTenant(`owners: {users: [olga]}`)
	e.caller("olga").expectSelfService(e.name)

	// An admin forces a stuck namespace away, and its contents stay.
	stuck := namespaceNamed(e.name + "-stuck")
	orphan := &corev1.ConfigMap{ObjectMeta: named(stuck.Name, "orphan")}
	orphan.Finalizers = []string{"example.com/hold"}
	e.Expect(admin.Create(ctx, stuck)).To(Succeed())
	e.Expect(admin.Create(ctx, orphan)).To(Succeed())
	e.delete(stuck)
	e.Eventually(func() error {
		current := get(e, stuck)
		current.Spec.Finalizers = nil
		return admin.SubResource("finalize").Update(ctx, current)
	}).Should(Succeed())
	e.Eventually(admin.Create).WithArguments(ctx, &corev1.Secret{ObjectMeta: named(stuck.Name, "new")}).Should(MatchError(ContainSubstring("not found")))
	e.Expect(admin.Delete(ctx, orphan)).To(Succeed())
}

func TestOnlyTheAdminExemptsAnObjectFromSync(t *testing.T) {
	e := start(t)
	dev, widgetKind := e.name+"-dev", schema.GroupVersionKind{Group: "guard.example.com", Version: "v1", Kind: "Widget"}
	e.serve(widgetKind)
	e.applyTemplate(e.name, closedNetwork, "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}")
	// With this role, only the guard can refuse the owner anything in the namespace.
	e.applyConfig(`accessControl: {rbac: {tenantRoles: {default: {owner: {clusterRoles: [cluster-admin]}}}}}`)
	e.applyTenant(`owners: {users: [olga]}, namespaces: {withTenantPrefix: [dev]}, templateInstances: [{spec: {template: $name, sync: true}}]`)
	e.expectReady(tenantNamed(e.name))
	e.Eventually(e.can("olga", "patch", "widgets.guard.example.com", dev)).Should(BeTrue())

	const exempting = `{"metadata": {"labels": {"` + protocol.IgnoreUpdatesLabel + `": ""}}}`
	exempt := map[string]string{protocol.IgnoreUpdatesLabel: "true"}
	owner, refused := e.caller("olga"), beRefusedByGuard("the label "+protocol.IgnoreUpdatesLabel)
	network := &networkingv1.NetworkPolicy{ObjectMeta: named(dev, "closed")}
	e.Eventually(owner.triesMerging).WithArguments(network, exempting).Should(refused)

	stripped := unversioned(e, network)
	stripped.Labels, stripped.Annotations = exempt, nil
	e.Expect(owner.Update(ctx, stripped, client.DryRunAll)).To(refused)
	e.Expect(owner.Status().Patch(ctx, &corev1.Service{ObjectMeta: named(dev, "web")}, mergePatch(exempting), client.DryRunAll)).To(refused)
	widget := &unstructured.Unstructured{}
	widget.SetGroupVersionKind(widgetKind)
	widget.SetNamespace(dev)
	widget.SetName("new")
	widget.SetLabels(exempt)
	e.Expect(owner.triesCreating(widget)).To(refused)

	// Other edits are the agent's to undo, and controllers copy labels.
	e.Expect(owner.triesMerging(network, `{"spec": {"ingress": [{}]}}`)).To(Succeed())
	widget.SetLabels(map[string]string{protocol.ManagedLabel: "true"})
	e.Expect(owner.triesCreating(widget)).To(Succeed())

	e.patch(network, exempting)
	e.Expect(owner.triesMerging(network, `{"spec": {"ingress": [{}]}}`)).To(Succeed())
}
