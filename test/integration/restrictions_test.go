package integration

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/shared/protocol"
)

const (
	aPod        = "apiVersion: v1, kind: Pod, spec: {%s}"
	aDeployment = `apiVersion: apps/v1, kind: Deployment,
		spec: {replicas: 2, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {%s}}}`
	aCronJob = `apiVersion: batch/v1, kind: CronJob,
		spec: {schedule: "@yearly", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, %s}}}}}`
	aClaim    = "apiVersion: v1, kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, %s}"
	anIngress = "apiVersion: networking.k8s.io/v1, kind: Ingress, spec: {%s}"
	aService  = "apiVersion: v1, kind: Service, spec: {ports: [{port: 80}], %s}"
	aRoute    = "apiVersion: route.openshift.io/v1, kind: Route, spec: {%s}"

	allowedContainers = "containers: [{name: app, image: quay.example/app}]"
)

// objectIn returns an object named app, from one of the formats above and its fields.
func (e *env) objectIn(namespace, format, fields string) *unstructured.Unstructured {
	e.t.Helper()
	object := &unstructured.Unstructured{Object: e.parseFields(format, fields)}
	object.SetNamespace(namespace)
	object.SetName("app")
	return object
}

func (e *env) createForTest(object client.Object) {
	e.t.Helper()
	e.Expect(admin.Create(ctx, object)).To(Succeed())
	e.t.Cleanup(func() { e.delete(object) })
}

func TestRestrictionsHoldWithTheAgentDown(t *testing.T) {
	e := start(t)
	// A CRD stands in for OpenShift's Routes. It has their fields, and none of their server's defaults.
	e.serve(schema.GroupVersionKind{Group: "route.openshift.io", Version: "v1", Kind: "Route"})
	fast, gold := &storagev1.StorageClass{ObjectMeta: named("", "fast"), Provisioner: "none"}, &storagev1.StorageClass{ObjectMeta: named("", "gold"), Provisioner: "none"}
	gold.Annotations = map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}
	for _, class := range []client.Object{fast, gold, &schedulingv1.PriorityClass{ObjectMeta: named("", "high"), Value: 1}} {
		e.createForTest(class)
	}
	const privileged = "commonMetadata: {labels: {pod-security.kubernetes.io/enforce: privileged}}"
	tenant, other := e.createTenant(privileged).expectReady(), e.createTenantNamed(e.name+"x", privileged).expectReady()
	dev, editor := tenant.ns("dev"), e.caller(anEditor)
	old := e.objectIn(dev, aDeployment, "containers: [{name: app, image: old.example/app}]")
	e.Eventually(func() error { return editor.Create(ctx, old) }).Should(Succeed())
	e.Eventually(func() error { return editor.Create(ctx, e.objectIn(dev, aPod, allowedContainers)) }).Should(Succeed())
	e.Expect(admin.Create(ctx, &corev1.ServiceAccount{ObjectMeta: named(dev, "deployer")})).To(Succeed())
	e.createForTest(&rbacv1.ClusterRole{ObjectMeta: named("", e.name), Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{"", "route.openshift.io"}, Resources: []string{"routes", "pods/ephemeralcontainers"}, Verbs: []string{"*"}},
	}})
	e.bindAcrossCluster(e.name, rbacv1.UserKind, anEditor)
	e.Eventually(editor.triesCreating).WithArguments(e.objectIn(dev, aRoute, "host: a.example")).Should(Succeed())

	e.configure("tenantPolicies: {network: {disableNodePortServices: true, disableHostPorts: true}}")
	e.Eventually(fetch(namespaceNamed(dev))).Should(HaveField("Annotations", HaveKey(protocol.RestrictionPrefix+"host-ports")))
	tenant.edit(`storageClasses: {allowed: [fast]}, ingressClasses: {allowed: [inner]}, podPriorityClasses: {allowed: [""]},
		imageRegistries: {allowed: [quay.example]}, serviceAccounts: {denied: [deployer]},
		hostValidationConfig: {allowedRegex: '[a-z]+\.shop\.example'}`).expectReady()
	e.agent.stop()

	// Ready has said that all of this is in force, so nothing below waits.
	const inner = "ingressClassName: inner, rules: [{host: www.shop.example}]"
	type attempt struct{ format, fields, refusal string }
	attempts := []attempt{
		{aClaim, "storageClassName: fast", ""},
		{aClaim, "storageClassName: slow", `storage class "slow"; it may use "fast"`},
		{aClaim, "", `storage class "gold"`},
		{anIngress, inner, ""},
		{anIngress, "ingressClassName: outer, rules: [{host: www.shop.example}]", `ingress class "outer"`},
		{anIngress, inner + ", tls: [{hosts: [bank.example]}]", `host "bank.example"`},
		{anIngress, "ingressClassName: inner, rules: [{}]", "a rule with no host"},
		{aRoute, "host: www.shop.example", ""},
		{aRoute, "host: www.shop.example.com", `host "www.shop.example.com"`},
		{aService, "type: ClusterIP", ""},
		{aService, "type: NodePort", "the type NodePort"},
		{aService, "type: LoadBalancer", "allocates node ports"},
		{aService, "type: LoadBalancer, allocateLoadBalancerNodePorts: false", ""},
	}
	for _, workload := range []string{aPod, aDeployment, aCronJob} {
		attempts = append(attempts,
			attempt{workload, allowedContainers, ""},
			attempt{workload, allowedContainers + ", priorityClassName: high", `priority class "high"`},
			attempt{workload, allowedContainers + ", serviceAccount: deployer", `service account "deployer"`},
			attempt{workload, allowedContainers + ", initContainers: [{name: init, image: busybox}]", `image "busybox"`},
			attempt{workload, allowedContainers + ", hostNetwork: true", "the host's network"},
			attempt{workload, "containers: [{name: app, image: quay.example/app, ports: [{containerPort: 80, hostPort: 80}]}]", "the host port 80"})
	}
	for _, a := range attempts {
		object, outcome := e.objectIn(dev, a.format, a.fields), Succeed()
		object.SetName("attempt")
		if a.refusal != "" {
			outcome = beRefusedByGuard("tenant "+tenant.name+" may not use", a.refusal)
		}
		e.Expect(editor.triesCreating(object)).To(outcome, a.format, a.fields)
	}

	pod, foreign := e.objectIn(dev, aPod, allowedContainers), "containers: [{name: app, image: busybox}]"
	e.Expect(editor.triesMerging(pod, `{"spec": {"activeDeadlineSeconds": 60}}`)).To(Succeed())
	debugger := mergePatch(`{"spec": {"ephemeralContainers": [{"name": "debug", "image": "busybox"}]}}`)
	e.Expect(editor.SubResource("ephemeralcontainers").Patch(ctx, pod, debugger, client.DryRunAll)).To(beRefusedByGuard(`image "busybox"`))
	e.Expect(admin.Create(ctx, e.objectIn(dev, aCronJob, foreign), client.DryRunAll)).To(beRefusedByGuard(), "no caller is exempt")
	e.Expect(editor.triesCreating(e.objectIn(other.ns("dev"), aCronJob, foreign))).To(Succeed())
	e.Expect(admin.Create(ctx, e.objectIn("default", aService, "type: NodePort"), client.DryRunAll)).To(Succeed())

	existing := &appsv1.Deployment{ObjectMeta: named(dev, "app")}
	e.Expect(editor.triesMerging(existing, `{"spec": {"replicas": 0}}`)).To(Succeed())
	e.Expect(editor.triesMerging(existing, `{"spec": {"template": {"spec": {"containers": [{"name": "app", "image": "old.example/new"}]}}}}`)).To(beRefusedByGuard())
	e.Expect(editor.Delete(ctx, existing)).To(Succeed())
	e.caller(anOwner).expectChanges(dev, beRefusedByGuard("the admin's"),
		dropAnnotation(protocol.RestrictionPrefix+"image-registries"), setAnnotation(protocol.RestrictionPrefix+"hosts-pattern", ".*"))

	viewer := e.caller(aViewer)
	e.Expect(viewer.Get(ctx, client.ObjectKeyFromObject(fast), &storagev1.StorageClass{})).To(Succeed())
	e.Expect(viewer.Get(ctx, client.ObjectKeyFromObject(gold), &storagev1.StorageClass{})).To(beRefusedByRBAC())
	e.Expect(tenant.status().StorageClasses.Available).To(ConsistOf(v1beta2.AvailableClass{Name: "fast"}))
	e.agent.start()
	tenant.edit("storageClasses: {allowed: null}").expectReady()
	e.Expect(tenant.status().StorageClasses.Available).To(ConsistOf(HaveField("Name", "fast"), HaveField("Name", "gold")))
	e.Eventually(viewer.List).WithArguments(ctx, &storagev1.StorageClassList{}).Should(Succeed())
	e.Eventually(editor.triesCreating).WithArguments(e.objectIn(dev, aClaim, "")).Should(Succeed())
}

func TestARestrictionIsAProtection(t *testing.T) {
	e := start(t)
	tenant := e.createTenant("").expectReady()
	dev, policy := tenant.ns("dev"), &registrationv1.ValidatingAdmissionPolicy{ObjectMeta: named("", "fleetward-tenant-image-registries")}
	foreign := e.objectIn(dev, aCronJob, "containers: [{name: app, image: busybox}]")
	e.Expect(exists(policy)()).To(BeFalse())

	// While the policy cannot be written, a member leaves and nobody joins. Other tenants go on as usual.
	e.agent.intercept(refusing(func(request *http.Request) bool {
		return request.Method != http.MethodGet && strings.HasSuffix(request.URL.Path, "/validatingadmissionpolicies/"+policy.Name)
	}))
	tenant.edit("imageRegistries: {allowed: [quay.example]}, editors: {users: [%s]}", aNewcomer)
	e.expectRole(anEditor, noRole, dev)
	e.Eventually(tenant.faults).Should(ContainElement(ContainSubstring(policy.Name)))
	other := e.createTenantNamed(e.name+"x", "")
	e.expectRole(anEditor, "edit", other.ns("dev"))
	e.Consistently(e.caller(aNewcomer).roleIn, aWhile).WithArguments(dev).Should(Equal(noRole))
	e.expectRole(anOwner, "admin", dev)

	e.agent.intercept(refusing(func(*http.Request) bool { return false }))
	e.agent.restart()
	e.expectRole(aNewcomer, "edit", dev)
	newcomer := e.caller(aNewcomer)
	e.Expect(newcomer.triesCreating(foreign)).To(beRefusedByGuard(`image "busybox"`))
	tenant.expectReady()

	// The policy and the tenant's list are repaired, and a list that the Tenant lacks is taken away.
	const registries, accounts = protocol.RestrictionPrefix + "image-registries", protocol.RestrictionPrefix + "service-accounts"
	e.delete(policy)
	e.patch(namespaceNamed(dev), fmt.Sprintf(`{"metadata": {"annotations": {%q: null, %q: "none"}}}`, registries, accounts))
	e.Eventually(exists(policy)).Should(BeTrue())
	e.Eventually(fetch(namespaceNamed(dev))).Should(HaveField("Annotations", And(HaveKey(registries), Not(HaveKey(accounts)))))
	e.Eventually(newcomer.triesCreating).WithArguments(foreign).Should(beRefusedByGuard(`image "busybox"`))

	tenant.edit("imageRegistries: null").expectReady()
	e.Eventually(exists(policy)).Should(BeFalse())
	e.Expect(get(e, namespaceNamed(dev)).Annotations).NotTo(Or(HaveKey(registries), HaveKey(protocol.AwaitsAnnotation)))
}

// No network plugin runs here, so this shows which NetworkPolicies exist, and not what they let through.
func TestTenantsAreIsolatedFromEachOther(t *testing.T) {
	e := start(t)
	e.configure("tenantPolicies: {network: {disableIntraTenantNetworking: true}}")
	tenant := e.createTenant("").expectReady()
	dev, owner := tenant.ns("dev"), e.caller(anOwner)
	isolation := &networkingv1.NetworkPolicy{ObjectMeta: named(dev, protocol.IsolationPolicy)}
	e.Expect(get(e, isolation).Spec.Ingress[0].From).To(HaveLen(2))
	e.expectRole(anOwner, "admin", dev)
	e.Expect(owner.triesDeleting(isolation)).To(beRefusedByGuard("keeps other tenants out"))
	e.Expect(owner.triesMerging(isolation, `{"spec": {"ingress": [{}]}}`)).To(beRefusedByGuard("keeps other tenants out"))
	e.patch(isolation, `{"spec": {"ingress": [{}]}}`)
	e.Eventually(fetch(isolation)).Should(HaveField("Spec.Ingress", ConsistOf(HaveField("From", HaveLen(2)))))

	own := e.objectIn(dev, "apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {%s}", "podSelector: {matchLabels: {app: db}}")
	e.Expect(owner.Create(ctx, own)).To(Succeed())
	e.Eventually(tenant.condition).WithArguments("Warning").Should(ContainSubstring("narrower policies: " + dev + "/app"))

	e.Expect(owner.Patch(ctx, own, mergePatch(`{"spec": {"podSelector": {"matchLabels": null}}}`))).To(Succeed())
	e.Eventually(exists(isolation)).Should(BeFalse())
	e.Eventually(tenant.condition).WithArguments("Warning").Should(ContainSubstring("the tenant's own pods: " + dev))
	tenant.expectReady()
	e.Expect(owner.triesCreating(isolation)).To(beRefusedByGuard("keeps other tenants out"))

	e.Expect(owner.Delete(ctx, own)).To(Succeed())
	e.Eventually(exists(isolation)).Should(BeTrue())
	e.configure("tenantPolicies: {network: {disableIntraTenantNetworking: false}}")
	e.Eventually(exists(isolation)).Should(BeFalse())
	tenant.expectReady()
}

func TestOwnersKeepToTheNamespacePolicy(t *testing.T) {
	e := start(t)
	tenant := e.createTenant("namespacePolicy: {max: 2, requirePrefix: true}").expectReady()
	owner := e.caller(anOwner)
	first, second, third := namespaceFor(e.name, tenant.ns("a")), namespaceFor(e.name, tenant.ns("b")), namespaceFor(e.name, tenant.ns("c"))
	e.Eventually(owner.triesCreating).WithArguments(first).Should(Succeed())
	e.Expect(owner.triesCreating(namespaceFor(e.name, "shop"))).To(beRefusedByGuard("must begin with " + e.name + "-"))

	// With the agent down the count stays as it was, so two namespaces pass for the one place that is left.
	e.agent.stop()
	e.Expect(owner.Create(ctx, first)).To(Succeed())
	e.Expect(owner.Create(ctx, second)).To(Succeed())
	e.agent.start()
	e.expectRole(anOwner, "admin", first.Name)
	e.Eventually(tenant.condition).WithArguments("Warning").Should(ContainSubstring("max is 2: " + second.Name))
	e.Eventually(owner.triesCreating).WithArguments(third).Should(beRefusedByGuard("may have 2 namespaces on this cluster, and has 3"))
	e.Expect(e.bindingsIn(second.Name)).To(BeEmpty())

	tenant.edit("namespacePolicy: {max: 4}").expectReady()
	e.Expect(owner.triesCreating(third)).To(Succeed())
	e.expectRole(anOwner, "admin", second.Name)
}

func TestARestrictionReachesANamespaceWithInvalidMetadata(t *testing.T) {
	e := start(t)
	tenant := e.createTenant("imageRegistries: {allowed: [quay.example, old.example]}, serviceAccounts: {denied: [deployer]}").expectReady()
	dev, editor := tenant.ns("dev"), e.caller(anEditor)
	old := e.objectIn(dev, aCronJob, "containers: [{name: app, image: old.example/app}]")
	e.Eventually(editor.triesCreating).WithArguments(old).Should(Succeed())

	tenant.edit("imageRegistries: {allowed: [quay.example]}, serviceAccounts: null, commonMetadata: {labels: {team: not a label value}}")
	tenant.expectFault("InvalidMetadata")
	e.Eventually(editor.triesCreating).WithArguments(old).Should(beRefusedByGuard(`image "old.example/app"`))
	e.Expect(protocol.RestrictionsOn(get(e, namespaceNamed(dev)))).To(HaveLen(1))
}

func TestAReleasedNamespaceKeepsItsRestrictionsWhateverTenantsDo(t *testing.T) {
	e := start(t)
	tenant := e.createTenant("namespaces: {withTenantPrefix: [dev, old]}, imageRegistries: {allowed: [quay.example]}").expectReady()
	old, policy := tenant.ns("old"), objectOfKind(admissionPolicyKind, "", "fleetward-tenant-image-registries")
	triesForeignImage := func() error {
		return admin.Create(ctx, e.objectIn(old, aCronJob, "containers: [{name: app, image: busybox}]"), client.DryRunAll)
	}
	expectRepair := func() {
		deleted := get(e, policy.DeepCopy())
		e.delete(deleted.DeepCopy())
		e.Eventually(fetch(policy.DeepCopy())).ShouldNot(HaveField("GetUID()", deleted.GetUID()))
		e.Eventually(triesForeignImage).Should(beRefusedByGuard(`image "busybox"`))
	}

	t.Log("No tenant uses the restriction any more.")
	first := get(e, policy.DeepCopy())
	tenant.edit("namespaces: {withTenantPrefix: [dev]}").expectReady()
	tenant.edit("imageRegistries: null").expectReady()
	e.Expect(get(e, policy.DeepCopy()).GetUID()).To(Equal(first.GetUID()))
	expectRepair()

	t.Log("The cluster has no tenant.")
	e.deleteTenantAndWait(tenant.name)
	e.Eventually(guardPolicies).ShouldNot(ContainElement(protocol.NamespacePolicy))
	expectRepair()

	t.Log("An admin lifts the restriction.")
	e.createTenantNamed("next-"+e.name, "").expectReady()
	e.patch(namespaceNamed(old), `{"metadata": {"annotations": {"fleetward.io/restrict-image-registries": null}}}`)
	e.Eventually(exists(policy.DeepCopy())).Should(BeFalse())
}
