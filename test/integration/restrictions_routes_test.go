package integration

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// This file tries, as a member, the ways to a restricted value that restrictions_test.go leaves out.

const (
	podTemplate  = "selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {%s}}"
	aReplicaSet  = "apiVersion: apps/v1, kind: ReplicaSet, spec: {" + podTemplate + "}"
	aStatefulSet = "apiVersion: apps/v1, kind: StatefulSet, spec: {" + podTemplate + "}"
	aDaemonSet   = "apiVersion: apps/v1, kind: DaemonSet, spec: {" + podTemplate + "}"
	aJob         = "apiVersion: batch/v1, kind: Job, spec: {template: {spec: {restartPolicy: Never, %s}}}"
	aController  = "apiVersion: v1, kind: ReplicationController, spec: {template: {metadata: {labels: {a: b}}, spec: {%s}}}"
)

var everyWorkload = []string{aPod, aDeployment, aReplicaSet, aStatefulSet, aDaemonSet, aJob, aCronJob, aController}

func TestRestrictionsHoldForEveryWorkloadEditAndDefault(t *testing.T) {
	e := start(t)
	e.configure("tenantPolicies: {network: {disableNodePortServices: true, disableHostPorts: true}}")
	tenant := e.createTenant(`commonMetadata: {labels: {pod-security.kubernetes.io/enforce: privileged}},
		storageClasses: {allowed: [fast]}, ingressClasses: {allowed: [inner]}, podPriorityClasses: {allowed: [""]},
		imageRegistries: {allowed: [quay.example]}, serviceAccounts: {denied: [deployer]},
		hostValidationConfig: {allowed: [shop.example]}`).expectReady()
	dev, editor := tenant.ns("dev"), e.caller(anEditor)
	e.createForTest(&schedulingv1.PriorityClass{ObjectMeta: named("", "high"), Value: 1})
	e.Expect(admin.Create(ctx, &corev1.ServiceAccount{ObjectMeta: named(dev, "deployer")})).To(Succeed())
	tries := func(format, fields string) error { return editor.triesCreating(e.objectIn(dev, format, fields)) }
	refused := func(value string) OmegaMatcher { return beRefusedByGuard("tenant "+tenant.name+" may not use", value) }

	const slowClaim = "spec: {storageClassName: slow, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
	for _, workload := range everyWorkload {
		e.Eventually(tries).WithArguments(workload, allowedContainers).Should(Succeed())
		for fields, value := range map[string]string{
			"priorityClassName: high":                        `priority class "high"`,
			"serviceAccountName: deployer":                   `service account "deployer"`,
			"initContainers: [{name: init, image: busybox}]": `image "busybox"`,
			"initContainers: [{name: i, image: quay.example/i, ports: [{containerPort: 80, hostPort: 80}]}]": "the host port 80",
			"volumes: [{name: data, ephemeral: {volumeClaimTemplate: {" + slowClaim + "}}}]":                 `storage class "slow"`,
		} {
			e.Expect(tries(workload, allowedContainers+", "+fields)).To(refused(value), workload, fields)
		}
	}
	withClaims := "apiVersion: apps/v1, kind: StatefulSet, spec: {volumeClaimTemplates: [{metadata: {name: data}, " + slowClaim + "}], " +
		podTemplate + "}"
	e.Expect(tries(withClaims, allowedContainers)).To(refused(`storage class "slow"`))

	const inner = "ingressClassName: inner, rules: [{host: shop.example}]"
	const balancer = "type: LoadBalancer, allocateLoadBalancerNodePorts: false"
	e.Expect(tries(anIngress, inner+", defaultBackend: {service: {name: a, port: {number: 80}}}")).To(refused("a default backend"))
	e.Expect(tries(aService, balancer+", externalTrafficPolicy: Local")).To(refused("a healthCheckNodePort"))

	deployment, pod := e.objectIn(dev, aDeployment, allowedContainers), e.objectIn(dev, aPod, allowedContainers)
	ingress, service := e.objectIn(dev, anIngress, inner), e.objectIn(dev, aService, balancer)
	for _, object := range []client.Object{deployment, pod, ingress, service} {
		e.Expect(editor.Create(ctx, object)).To(Succeed())
	}
	for _, edit := range []struct {
		object       client.Object
		patch, value string
	}{
		{deployment, `{"spec": {"template": {"spec": {"priorityClassName": "high"}}}}`, `priority class "high"`},
		{deployment, `{"spec": {"template": {"spec": {"serviceAccountName": "deployer"}}}}`, `service account "deployer"`},
		{deployment, `{"spec": {"template": {"spec": {"hostNetwork": true}}}}`, "the host's network"},
		{ingress, `{"spec": {"ingressClassName": "outer"}}`, `ingress class "outer"`},
		{ingress, `{"metadata": {"annotations": {"kubernetes.io/ingress.class": "outer"}}}`, `ingress class "outer"`},
		{ingress, `{"spec": {"rules": [{"host": "bank.example"}]}}`, `host "bank.example"`},
		{ingress, `{"spec": {"tls": [{"hosts": ["bank.example"]}]}}`, `host "bank.example"`},
		{service, `{"spec": {"allocateLoadBalancerNodePorts": true}}`, "allocates node ports"},
		{service, `{"spec": {"externalTrafficPolicy": "Local"}}`, "a healthCheckNodePort"},
	} {
		e.Expect(editor.triesMerging(edit.object, edit.patch)).To(refused(edit.value), edit.patch)
	}
	newImage := []map[string]string{{"op": "replace", "path": "/spec/containers/0/image", "value": "busybox"}}
	e.Expect(editor.triesPatching(pod, types.JSONPatchType, newImage)).To(refused(`image "busybox"`))

	// The API server's admission plugins learn of a default a moment after it is made.
	outer := &networkingv1.IngressClass{ObjectMeta: named("", "outer"), Spec: networkingv1.IngressClassSpec{Controller: "example.com/none"}}
	outer.Annotations = map[string]string{networkingv1.AnnotationIsDefaultIngressClass: "true"}
	e.createForTest(outer)
	e.createForTest(&schedulingv1.PriorityClass{ObjectMeta: named("", "usual"), Value: 2, GlobalDefault: true})
	e.Eventually(tries).WithArguments(anIngress, "rules: [{host: shop.example}]").Should(refused(`ingress class "outer"`))
	// The pod of that name exists, but admission comes before storage finds that out.
	e.Eventually(tries).WithArguments(aPod, allowedContainers).Should(refused(`priority class "usual"`))
}

// CRDs with the Gateway API's names and no schema stand in for its own. They come after the restriction is in force.
func TestHostsOfTheGatewayAPIAreJudged(t *testing.T) {
	e := start(t)
	tenant := e.createTenant("hostValidationConfig: {allowed: [shop.example]}").expectReady()
	dev, editor := tenant.ns("dev"), e.caller(anEditor)
	const group = "gateway.networking.k8s.io"
	e.createForTest(&rbacv1.ClusterRole{ObjectMeta: named("", e.name), Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{group}, Resources: []string{"*"}, Verbs: []string{"*"}},
	}})
	e.bindAcrossCluster(e.name, rbacv1.UserKind, anEditor)

	const ofRoute, ofListener = "hostnames: [%s]", "listeners: [{protocol: TCP}, {protocol: HTTPS, hostname: %s}]"
	for _, c := range []struct{ kind, version, withHost, withoutHost string }{
		{"HTTPRoute", "v1", ofRoute, "parentRefs: [{name: shared}]"},
		{"GRPCRoute", "v1", ofRoute, "hostnames: []"},
		{"TLSRoute", "v1alpha2", ofRoute, ""},
		{"Gateway", "v1beta1", ofListener, "listeners: [{protocol: HTTP}]"},
	} {
		e.serveAs(schema.GroupVersionKind{Group: group, Version: c.version, Kind: c.kind}, strings.ToLower(c.kind)+"s")
		format := fmt.Sprintf("apiVersion: %s/%s, kind: %s, spec: {%%s}", group, c.version, c.kind)
		tries := func(fields string) error { return editor.triesCreating(e.objectIn(dev, format, fields)) }
		e.Eventually(tries).WithArguments(fmt.Sprintf(c.withHost, "shop.example")).Should(Succeed())
		e.Expect(tries(fmt.Sprintf(c.withHost, "bank.example"))).To(beRefusedByGuard(`may not use the host "bank.example"`), c.kind)
		e.Expect(tries(c.withoutHost)).To(beRefusedByGuard("with no host"), c.kind)
	}
}

func TestSystemPriorityClassesAreRefusedUnlessListed(t *testing.T) {
	e := start(t)
	const node, cluster = ", priorityClassName: system-node-critical", ", priorityClassName: system-cluster-critical"
	tenant := e.createTenant(`podPriorityClasses: {allowed: ["", system-node-critical]}`).expectReady()
	dev, editor := tenant.ns("dev"), e.caller(anEditor)
	tries := func(format, class string) error {
		return editor.triesCreating(e.objectIn(dev, format, allowedContainers+class))
	}
	e.Eventually(tries).WithArguments(aPod, node).Should(Succeed())
	e.Expect(tries(aPod, cluster)).To(beRefusedByGuard("system-cluster-critical"))
	old, oldPod := e.objectIn(dev, aDeployment, allowedContainers+node), e.objectIn(dev, aPod, allowedContainers+node)
	old.SetName("old")
	oldPod.SetName("old")
	e.Expect(editor.Create(ctx, old)).To(Succeed())
	e.Expect(editor.Create(ctx, oldPod)).To(Succeed())

	tenant.edit("podPriorityClasses: null").expectReady()
	e.agent.stop()
	e.Eventually(tries).WithArguments(aPod, node).Should(beRefusedByGuard("only if the Tenant's podPriorityClasses.allowed lists them"))
	for _, workload := range everyWorkload {
		e.Expect(tries(workload, "")).To(Succeed(), workload)
		e.Expect(tries(workload, node)).To(beRefusedByGuard("tenant "+tenant.name+" may not use", "system-node-critical"), workload)
		e.Expect(tries(workload, cluster)).To(beRefusedByGuard("system-cluster-critical"), workload)
	}
	controller := e.caller(accountUser("kube-system", "replicaset-controller"))
	e.Expect(controller.triesCreating(e.objectIn(dev, aPod, allowedContainers+node))).To(Succeed(), "a lost pod is replaced")
	e.Expect(admin.Create(ctx, e.objectIn(dev, aDeployment, allowedContainers+node), client.DryRunAll)).To(Succeed())
	e.Expect(editor.triesMerging(&appsv1.Deployment{ObjectMeta: named(dev, "old")}, `{"spec": {"replicas": 0}}`)).To(Succeed())
	e.Expect(editor.triesMerging(oldPod, `{"metadata": {"finalizers": null, "labels": {"seen": "yes"}}}`)).To(Succeed())
	e.Expect(editor.Delete(ctx, old)).To(Succeed())
	e.Expect(editor.Delete(ctx, oldPod)).To(Succeed())
	e.Expect(admin.Create(ctx, e.objectIn("default", aPod, allowedContainers+node), client.DryRunAll)).To(Succeed())

	listing := setAnnotation(protocol.RestrictionPrefix+"priority-classes", `"system-node-critical"`)
	owner := e.caller(anOwner)
	owner.expectChanges(dev, beRefusedByGuard("the admin's"), listing)
	e.Expect(owner.triesCreating(listing.madeTo(namespaceFor(tenant.name, tenant.ns("new"))))).To(beRefusedByGuard("the admin's"))
}
