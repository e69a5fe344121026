package render

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/predicates/rules"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/work"
)

const networkRestrictions = "tenantPolicies: {network: {disableNodePortServices: true, disableHostPorts: true}}"

// restricted is the namespace atlas-dev as a Tenant renders it, under the policy of one restriction.
type restricted struct {
	t         *testing.T
	policy    *policyBuilder
	compiled  compiled
	namespace *corev1.Namespace
	// user makes the requests. It is Kubernetes' controller manager unless a test sets another.
	user string
}

func restrictedBy(t *testing.T, restriction, spec, config string) restricted {
	t.Helper()
	return restrictedByPolicy(t, restrictionRules[restriction].policy(restriction), spec, config)
}

func restrictedByPolicy(t *testing.T, policy *policyBuilder, spec, config string) restricted {
	t.Helper()
	// compile leaves match conditions out, so they are compiled as variables, to show that Kubernetes 1.30 takes them.
	for i, condition := range policy.MatchConditions {
		policy.let(fmt.Sprintf("condition%d", i), condition.Expression)
	}
	return restricted{t: t, policy: policy, compiled: compile(t, policy), user: "system:kube-controller-manager"}.under(spec, config)
}

// under returns the namespace of another spec, under the same policy.
func (r restricted) under(spec, config string) restricted {
	r.t.Helper()
	manifest := ofKind(Compile(atlas(r.t, dev+spec, config)).Render(ClusterInput{}), "Namespace")[0]
	r.namespace = &corev1.Namespace{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(manifest.Object, r.namespace); err != nil {
		r.t.Fatal(err)
	}
	return r
}

const gatewayGroup = "gateway.networking.k8s.io"

var groupsOfResources = map[string]string{
	"deployments": "apps", "replicasets": "apps", "statefulsets": "apps", "daemonsets": "apps", "jobs": "batch", "cronjobs": "batch",
	"ingresses": "networking.k8s.io", "routes": "route.openshift.io",
	"httproutes": gatewayGroup, "grpcroutes": gatewayGroup, "tlsroutes": gatewayGroup, "gateways": gatewayGroup, "listenersets": gatewayGroup,
	"xlistenersets": "gateway.networking.x-k8s.io",
}

// refusal returns why the user may not write an object, or "". The fields are in YAML's flow
// style. With no old fields it is a creation.
func (r restricted) refusal(resource, fields string, oldFields ...string) string {
	r.t.Helper()
	parse := func(fields string) runtime.Object {
		object := &unstructured.Unstructured{Object: *flow[map[string]any](r.t, fields)}
		object.SetAPIVersion("v1")
		object.SetKind("Thing")
		object.SetName("app")
		// Decoding it again makes whole numbers integers, as they are in the API server.
		encoded, _ := object.MarshalJSON()
		if err := object.UnmarshalJSON(encoded); err != nil {
			r.t.Fatal(err)
		}
		return object
	}
	object, operation := parse(fields), admission.Create
	var old runtime.Object
	if len(oldFields) > 0 {
		old, operation = parse(oldFields[0]), admission.Update
	}
	resource, subresource, _ := strings.Cut(resource, "/")
	target := schema.GroupVersionResource{Group: groupsOfResources[resource], Version: "v1", Resource: resource}
	attributes := admission.NewAttributesRecord(object, old, schema.GroupVersionKind{Kind: "Thing"}, r.namespace.Name, "app", target,
		subresource, operation, nil, false, &user.DefaultInfo{Name: r.user})
	isMatched := slices.ContainsFunc(r.policy.MatchConstraints.ResourceRules, func(named registrationv1.NamedRuleWithOperations) bool {
		return (&rules.Matcher{Rule: named.RuleWithOperations, Attr: attributes}).Matches()
	})
	if !isMatched {
		return ""
	}
	request := &admission.VersionedAttributes{VersionedObject: object, VersionedOldObject: old, VersionedKind: attributes.GetKind(), Attributes: attributes}
	for _, decision := range r.compiled.Validate(r.t.Context(), target, request, nil, r.namespace, celconfig.RuntimeCELCostBudget, caller{}).Decisions {
		if decision.Evaluation == validating.EvalError {
			r.t.Fatalf("%s: %.600s", resource, decision.Message)
		}
		if decision.Action == validating.ActionDeny {
			return decision.Message
		}
	}
	return ""
}

// workloadsWith returns an object of each kind of workload, by its resource, that has the given fields in its pod spec.
func workloadsWith(pod string) map[string]string {
	if !strings.Contains(pod, "containers:") {
		pod += ", containers: [{name: app, image: quay.example/app}]"
	}
	spec := "spec: {" + strings.TrimPrefix(pod, ", ") + "}"
	template := "spec: {template: {" + spec + "}}"
	all := map[string]string{"pods": spec, "cronjobs": "spec: {jobTemplate: {" + template + "}}"}
	for _, resource := range []string{"replicationcontrollers", "deployments", "replicasets", "statefulsets", "daemonsets", "jobs"} {
		all[resource] = template
	}
	return all
}

// expectOfWorkloads checks a pod spec in each kind of workload: in a new object, added by an edit, and left by an edit.
func (r restricted) expectOfWorkloads(pod, allowedPod string, outcome OmegaMatcher) {
	r.t.Helper()
	g := NewWithT(r.t)
	for resource, fields := range workloadsWith(pod) {
		g.Expect(r.refusal(resource, fields)).To(outcome, "new %s with %s", resource, pod)
		g.Expect(r.refusal(resource, fields, workloadsWith(allowedPod)[resource])).To(outcome, "%s edited to %s", resource, pod)
		g.Expect(r.refusal(resource, fields+", metadata: {labels: {a: b}}", fields)).To(BeEmpty(), "%s that had %s", resource, pod)
	}
}

func TestStorageClasses(t *testing.T) {
	g := NewWithT(t)
	r := restrictedBy(t, onStorageClasses, "storageClasses: {allowed: [fast, cheap]}", "")
	const claims, older = "persistentvolumeclaims", "metadata: {annotations: {volume.beta.kubernetes.io/storage-class: %s}}, "
	refusesGold := Equal(`Cannot CREATE Thing app: tenant atlas may not use the storage class "gold"; it may use "cheap", "fast"`)
	gold, none := ContainSubstring(`class "gold"`), ContainSubstring(`class ""`)

	g.Expect(r.refusal(claims, "spec: {storageClassName: fast}")).To(BeEmpty())
	g.Expect(r.refusal(claims, "spec: {storageClassName: gold}")).To(refusesGold)
	g.Expect(r.refusal(claims, "spec: {storageClassName: fas}")).NotTo(BeEmpty())
	g.Expect(r.refusal(claims, fmt.Sprintf(older, "gold")+"spec: {storageClassName: fast}")).To(gold)
	g.Expect(r.refusal(claims, fmt.Sprintf(older, "fast")+"spec: {}")).To(BeEmpty())
	g.Expect(r.refusal(claims, `spec: {storageClassName: ""}`)).To(none)
	g.Expect(r.refusal(claims, "spec: {volumeName: disk}")).To(none)
	g.Expect(r.refusal(claims, "spec: {storageClassName: gold}", "spec: {}")).To(gold, "a default that is assigned later")
	g.Expect(r.refusal(claims, "spec: {storageClassName: gold, volumeName: disk}", "spec: {storageClassName: gold}")).To(BeEmpty())

	const set = "spec: {template: {spec: {containers: []}}, volumeClaimTemplates: [{spec: {storageClassName: fast}}, {%s}]}"
	g.Expect(r.refusal("statefulsets", fmt.Sprintf(set, "spec: {storageClassName: gold}"))).To(gold)
	g.Expect(r.refusal("statefulsets", fmt.Sprintf(set, fmt.Sprintf(older, "gold")+"spec: {}"))).To(gold)
	g.Expect(r.refusal("statefulsets", fmt.Sprintf(set, "spec: {}"))).To(BeEmpty(), "the claim is judged when it is made")
	const ephemeral = "volumes: [{name: a, emptyDir: {}}, {name: b, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: %s}}}}]"
	r.expectOfWorkloads(fmt.Sprintf(ephemeral, "gold"), "", gold)
	r.expectOfWorkloads(fmt.Sprintf(ephemeral, "fast"), "", BeEmpty())

	g.Expect(r.under(`storageClasses: {allowed: [""]}`, "").refusal(claims, "spec: {}")).To(BeEmpty())
	g.Expect(r.under("storageClasses: {allowed: [Not_A_Name]}", "").refusal(claims, "spec: {storageClassName: none}")).NotTo(BeEmpty())
	for _, unlimited := range []string{"", "storageClasses: {}", "storageClasses: {allowed: []}"} {
		g.Expect(r.under(unlimited, "").refusal(claims, "spec: {storageClassName: gold}")).To(BeEmpty(), unlimited)
	}
}

func TestIngressClasses(t *testing.T) {
	g := NewWithT(t)
	r := restrictedBy(t, onIngressClasses, "ingressClasses: {allowed: [inner, azure/gateway]}", "")
	annotated := func(class string) string {
		return fmt.Sprintf("metadata: {annotations: {kubernetes.io/ingress.class: %q}}, ", class)
	}
	for fields, outcome := range map[string]OmegaMatcher{
		"spec: {ingressClassName: inner}":                      BeEmpty(),
		annotated("azure/gateway") + "spec: {}":                BeEmpty(),
		"spec: {ingressClassName: outer}":                      ContainSubstring(`ingress class "outer"; it may use "azure/gateway", "inner"`),
		"spec: {}":                                             ContainSubstring(`class ""`),
		annotated("outer") + "spec: {ingressClassName: inner}": ContainSubstring(`class "outer"`),
		annotated("inner") + "spec: {ingressClassName: outer}": ContainSubstring(`class "outer"`),
		annotated(`azure/gateway", "inner`) + "spec: {}":       ContainSubstring("may not use"),
		annotated("two\nlines") + "spec: {}":                   ContainSubstring(`class "two\nlines"`),
		annotated(strings.Repeat("x", 200<<10)) + "spec: {}":   ContainSubstring(`x..."; it may use`),
	} {
		g.Expect(r.refusal("ingresses", fields)).To(outcome, "%.100s", fields)
	}
}

func TestPriorityClassesAndServiceAccounts(t *testing.T) {
	r := restrictedBy(t, onPriorityClasses, "podPriorityClasses: {allowed: [low]}", "")
	const low = "priorityClassName: low"
	r.expectOfWorkloads(low, low, BeEmpty())
	r.expectOfWorkloads("priorityClassName: high", low, ContainSubstring(`tenant atlas may not use the priority class "high"; it may use "low"`))
	r.expectOfWorkloads("", low, ContainSubstring(`priority class ""`))
	r.under(`podPriorityClasses: {allowed: [low, ""]}`, "").expectOfWorkloads("", low, BeEmpty())

	r = restrictedBy(t, onAccounts, "serviceAccounts: {denied: [default, deployer]}", "")
	const app = "serviceAccountName: app"
	r.expectOfWorkloads(app, app, BeEmpty())
	r.expectOfWorkloads("serviceAccountName: deployer", app, ContainSubstring(`account "deployer"; it may use any but "default", "deployer"`))
	r.expectOfWorkloads("", app, ContainSubstring(`account "default"`))
	r.under("serviceAccounts: {}", "").expectOfWorkloads("", app, BeEmpty())
}

func TestImageRegistries(t *testing.T) {
	g := NewWithT(t)
	r := restrictedBy(t, onRegistries, `imageRegistries: {allowed: [quay.example, docker.example, "inner.example:5000", localhost]}`, "")
	pod := func(image string) string { return fmt.Sprintf("spec: {containers: [{name: app, image: %q}]}", image) }
	for _, image := range []string{"quay.example/a/b:1", "QUAY.example/a", "docker.example/library/nginx", "inner.example:5000/a@sha256:00", "localhost/a"} {
		g.Expect(r.refusal("pods", pod(image))).To(BeEmpty(), image)
	}
	short := []string{"nginx", "nginx:1.23", "library/nginx", "quay.example", "quay.example:1", "team/quay.example/a"}
	hosted := []string{"quay.example.example/a", "example.com/quay.example/a", "quay.example:444/a", "inner.example/a", "localhost:5000/a", "Host/a"}
	for _, image := range slices.Concat(short, hosted) {
		g.Expect(r.refusal("pods", pod(image))).To(ContainSubstring(`may not use the image %q; its registries are "docker.example", `, image))
	}
	onlyShort := r.under(`imageRegistries: {allowed: [""]}`, "")
	for _, image := range slices.Concat(short, hosted) {
		g.Expect(isAdmission(onlyShort.refusal("pods", pod(image)))).To(Equal(slices.Contains(short, image)), image)
	}
	g.Expect(r.under("imageRegistries: {}", "").refusal("pods", pod("quay.example/a"))).To(ContainSubstring("its registries are none"))

	refused := ContainSubstring(`"example.com/a"`)
	r.expectOfWorkloads("containers: [{name: app, image: quay.example/app}, {name: b, image: example.com/a}]", "", refused)
	r.expectOfWorkloads("initContainers: [{name: b, image: example.com/a}]", "", refused)
	r.expectOfWorkloads("volumes: [{name: b, image: {reference: example.com/a}}]", "", refused)
	r.expectOfWorkloads(`containers: [{name: a}, {name: b, image: " "}]`, "", BeEmpty())
	g.Expect(r.refusal("pods", pod("example.com/a"), pod("example.com/a:old"))).To(refused)
	const debugged = "spec: {containers: [{name: app, image: example.com/a}], ephemeralContainers: [{name: debug, image: %s}]}"
	g.Expect(r.refusal("pods/ephemeralcontainers", fmt.Sprintf(debugged, "example.com/a"), pod("example.com/a"))).To(refused)
	g.Expect(r.refusal("pods/ephemeralcontainers", fmt.Sprintf(debugged, "quay.example/a"), pod("example.com/a"))).To(BeEmpty())
}

func TestHosts(t *testing.T) {
	g := NewWithT(t)
	const config = `hostValidationConfig: {allowed: [shop.example, "*.shop.example", ""], allowedRegex: 'a|[a-z*]+\.atlas\.example', denyWildcards: %t}`
	r := restrictedBy(t, onHosts, fmt.Sprintf(config, false), "")
	noWildcards := r.under(fmt.Sprintf(config, true), "")
	ways := func(host string) [][2]string {
		return [][2]string{
			{"ingresses", fmt.Sprintf("spec: {rules: [{host: shop.example}, {host: %q}]}", host)},
			{"ingresses", fmt.Sprintf("spec: {tls: [{}, {hosts: [shop.example]}, {hosts: [a, %q]}]}", host)},
			{"routes", fmt.Sprintf("spec: {host: %q}", host)},
			{"httproutes", fmt.Sprintf("spec: {hostnames: [shop.example, %q]}", host)},
			{"grpcroutes", fmt.Sprintf("spec: {hostnames: [%q], parentRefs: [{kind: Service}]}", host)},
			{"tlsroutes", fmt.Sprintf("spec: {hostnames: [%q]}", host)},
			{"gateways", fmt.Sprintf("spec: {listeners: [{protocol: TCP}, {protocol: HTTPS, hostname: %q}]}", host)},
			{"listenersets", fmt.Sprintf("spec: {listeners: [{protocol: example.com/own, hostname: %q}]}", host)},
			{"xlistenersets", fmt.Sprintf("spec: {listeners: [{protocol: TLS, hostname: %q}]}", host)},
		}
	}
	for host, outcomes := range map[string][2]bool{
		"shop.example": {true, true}, "www.atlas.example": {true, true},
		"*.shop.example": {true, false}, "*.atlas.example": {true, false},
		"www.shop.example": {}, "www.atlas.example.com": {}, "x.www.atlas.example": {}, "ab": {},
	} {
		for _, way := range ways(host) {
			g.Expect(isAdmission(r.refusal(way[0], way[1]))).To(Equal(outcomes[0]), way[1])
			g.Expect(isAdmission(noWildcards.refusal(way[0], way[1]))).To(Equal(outcomes[1]), way[1])
			g.Expect(noWildcards.refusal(way[0], way[1], way[1])).To(BeEmpty(), way[1])
		}
	}
	g.Expect(noWildcards.refusal("routes", "spec: {host: ab}")).To(HaveSuffix(`tenant atlas may not use the host "ab"; its listed hosts are ` +
		`"", "*.shop.example", "shop.example", and it may use those that match "a|[a-z*]+\.atlas\.example", but no wildcard`))

	matchesAll := r.under(`hostValidationConfig: {allowedRegex: ".*"}`, "")
	for _, catchAll := range [][3]string{
		{"ingresses", "spec: {rules: [{}]}", "a rule"}, {"ingresses", "spec: {defaultBackend: {}}", "a rule"},
		{"routes", "spec: {subdomain: a}", "a route"}, {"httproutes", "spec: {}", "a route"}, {"tlsroutes", "spec: {hostnames: []}", "a route"},
		{"grpcroutes", "spec: {parentRefs: [{kind: Service}, {name: gateway}]}", "a route"},
		{"httproutes", "spec: {parentRefs: [{kind: Service}], useDefaultGateways: All}", "a route"},
		{"gateways", "spec: {listeners: [{protocol: HTTP}]}", "a listener"},
	} {
		g.Expect(r.refusal(catchAll[0], catchAll[1])).To(BeEmpty())
		g.Expect(noWildcards.refusal(catchAll[0], catchAll[1])).To(ContainSubstring(catchAll[2] + " with no host"))
		g.Expect(matchesAll.refusal(catchAll[0], catchAll[1])).To(ContainSubstring(catchAll[2] + " with no host"))
	}
	g.Expect(noWildcards.refusal("httproutes", "spec: {parentRefs: [{kind: Service}]}")).To(BeEmpty(), "a mesh's route gets no host")
	g.Expect(noWildcards.refusal("httproutes", "spec: {parentRefs: [{kind: Gateway}]}", "spec: {parentRefs: [{kind: Service}]}")).NotTo(BeEmpty())
	g.Expect(r.refusal("routes", "spec: {host: shop.example, wildcardPolicy: Subdomain}")).To(ContainSubstring(`host "*.example"`))
	g.Expect(r.refusal("routes", "spec: {host: www.atlas.example, wildcardPolicy: Subdomain}")).To(BeEmpty())

	for fields, allowsAny := range map[string]bool{
		"denyWildcards: true": true, "": false, "allowed: [], denyWildcards: true": false,
		`allowedRegex: "x)|(?:.*"`: false, `allowedRegex: '" || true || "'`: false, `allowedRegex: '\Qany.example'`: false,
	} {
		other := r.under("hostValidationConfig: {"+fields+"}", "")
		g.Expect(isAdmission(other.refusal("routes", "spec: {host: any.example}"))).To(Equal(allowsAny), fields)
		g.Expect(other.refusal("routes", `spec: {host: "*.example"}`)).NotTo(BeEmpty(), fields)
	}
}

func TestNodePortsAndHostPorts(t *testing.T) {
	g := NewWithT(t)
	r := restrictedBy(t, onNodePorts, "", networkRestrictions)
	const open, closed = "spec: {type: NodePort, ports: [{nodePort: 30000}]}", "spec: {type: ClusterIP, ports: [{port: 80}]}"
	const balancer = "spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: %t, ports: [{%s}]}"
	g.Expect(r.refusal("services", closed)).To(BeEmpty())
	g.Expect(r.refusal("services", open)).To(ContainSubstring("tenant atlas may not use a Service of the type NodePort; it may use"))
	g.Expect(r.refusal("services", open, closed)).NotTo(BeEmpty())
	g.Expect(r.refusal("services", open, open)).To(BeEmpty())
	g.Expect(r.refusal("services", closed, open)).To(BeEmpty())
	g.Expect(r.refusal("services", "spec: {type: NodePort, ports: [{nodePort: 30000}, {nodePort: 30001}]}", open)).To(ContainSubstring("30001"))
	g.Expect(r.refusal("services", fmt.Sprintf(balancer, true, "port: 80"))).To(ContainSubstring("allocates node ports"))
	g.Expect(r.refusal("services", fmt.Sprintf(balancer, false, "nodePort: 30000"))).To(ContainSubstring("the node port 30000"))
	g.Expect(r.refusal("services", fmt.Sprintf(balancer, false, "port: 80"))).To(BeEmpty())
	const local = "spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, externalTrafficPolicy: Local, ports: [{port: 80}]}"
	g.Expect(r.refusal("services", local)).To(ContainSubstring("a healthCheckNodePort"))
	g.Expect(r.refusal("services", local, fmt.Sprintf(balancer, false, "port: 80"))).To(ContainSubstring("a healthCheckNodePort"))
	g.Expect(r.refusal("services", local, local)).To(BeEmpty())
	g.Expect(r.under("", "").refusal("services", open)).To(BeEmpty())

	r = restrictedBy(t, onHostPorts, "", networkRestrictions)
	r.expectOfWorkloads("containers: [{name: a, ports: [{containerPort: 80}]}]", "", BeEmpty())
	r.expectOfWorkloads("containers: [{name: a}, {name: b, ports: [{containerPort: 80}, {hostPort: 81}]}]", "", ContainSubstring("the host port 81"))
	r.expectOfWorkloads("initContainers: [{name: a, ports: [{hostPort: 81}]}]", "", ContainSubstring("the host port 81"))
	r.expectOfWorkloads("hostNetwork: true", "", ContainSubstring("the host's network"))
}

// The limits here are those of docs/reference/limits.md. An expression that costs too much fails the test.
func TestRestrictionsStayWithinTheCostLimit(t *testing.T) {
	g := NewWithT(t)
	names := numbered(strings.Repeat("n", 60)+".example%03d", maxListEntries)
	list, last := strings.Join(names, ", "), names[len(names)-1]

	r := restrictedBy(t, onRegistries, "imageRegistries: {allowed: ["+list+"]}", "")
	pod := func(registry string, more ...string) string {
		containers := numbered("{name: c%d, image: "+registry+"/"+strings.Repeat("p", 180)+"}", 500-len(more))
		return "spec: {containers: [" + strings.Join(append(containers, more...), ", ") + "]}"
	}
	g.Expect(r.refusal("pods", pod(last))).To(BeEmpty())
	g.Expect(r.refusal("pods", pod("old.example", "{name: new, image: new.example/a}"), pod("old.example"))).To(ContainSubstring("new.example/a"))

	pattern := "[a-z0-9.]+|" + strings.Repeat("x", maxPatternBytes-len("[a-z0-9.]+|"))
	r = restrictedBy(t, onHosts, fmt.Sprintf("hostValidationConfig: {allowed: [%s], allowedRegex: %q}", list, pattern), "")
	hosts := numbered("{host: "+strings.Repeat("h", 250)+"%03d}", 199)
	g.Expect(r.refusal("ingresses", "spec: {rules: ["+strings.Join(hosts, ", ")+", {host: a-b}]}")).To(ContainSubstring(`host "a-b"; its listed hosts`))
}

func policyNames(objects []work.Object) (names []string) {
	for _, object := range objects {
		if object.Key().Kind == policyKind {
			names = append(names, object.Key().Name)
		}
	}
	return names
}

func asDelivered(objects []work.Object) (delivered []work.Delivered) {
	for _, object := range objects {
		delivered = append(delivered, work.Delivered{Object: object, InForce: true})
	}
	return delivered
}

func TestTheGuardHasOnlyTheRestrictionsInUse(t *testing.T) {
	g := NewWithT(t)
	const registries = "fleetward-tenant-image-registries"
	plain := guardOf(atlas(t, "storageClasses: {}", "")).objects()
	g.Expect(policyNames(plain)).To(ConsistOf(objectsPolicy, exemptionPolicy, keptPolicy, podsPolicy, protocol.NamespacePolicy))
	using := guardOf(atlas(t, "imageRegistries: {allowed: [quay.example]}", "")).objects()
	g.Expect(policyNames(using)).To(ConsistOf(append(policyNames(plain), registries)))
	other := guardOf(atlas(t, "imageRegistries: {allowed: [other.example]}", "")).objects()
	g.Expect(other).To(Equal(using), "a tenant's list is in no policy")
	for _, object := range using {
		isRestriction := strings.HasPrefix(object.Key().Name, registries)
		g.Expect(isRestriction || !slices.ContainsFunc(object.Needs, func(key work.Key) bool { return key.Name == registries })).To(BeTrue())
	}

	unreadable := atlas(t, "", "")
	unreadable.Unreadable = fmt.Errorf("a field has the wrong type")
	for name, in := range map[string]GuardInput{
		"missing":    {Tenants: guardOf(atlas(t, "", "")).Tenants, MissingTenants: []string{"borealis"}},
		"unreadable": {Tenants: guardOf(unreadable).Tenants},
	} {
		kept, _ := Guard(in, asDelivered(using))
		g.Expect(policyNames(kept)).To(ConsistOf(policyNames(using)), name)
		without, _ := Guard(in, asDelivered(plain))
		g.Expect(policyNames(without)).To(ConsistOf(policyNames(plain)), name)
	}
	withdrawn, _ := Guard(GuardInput{Tenants: guardOf(atlas(t, "", "")).Tenants}, asDelivered(using))
	g.Expect(policyNames(withdrawn)).NotTo(ContainElement(registries))

	leftBehind := GuardInput{LeftRestrictions: []string{onRegistries, "unheard-of"}}
	remnant := GuardRemnant(leftBehind, nil, "config", nil)
	g.Expect(policyNames(remnant)).To(ConsistOf(objectsPolicy, exemptionPolicy, keptPolicy, podsPolicy, registries))
	g.Expect(IsWholeGuard(asDelivered(remnant))).To(BeFalse())
	leftBehind.Tenants = guardOf(atlas(t, "", "")).Tenants
	g.Expect(policyNames(FullGuard(leftBehind))).To(ConsistOf(policyNames(using)))
}

func TestEveryRestrictionAnswersTheProbe(t *testing.T) {
	for _, restriction := range append(sortedKeys(restrictionRules), onIsolation) {
		probe := atlasNamespace("probe")
		probe.Labels[protocol.PolicyProbeLabel] = protocol.ObjectPolicyPrefix + restriction
		answer := compile(t, guardOf(atlas(t, "", "")).policyOn(restriction)).creating(caller{name: "agent"}, probe)
		NewWithT(t).Expect(answer).To(Equal(protocol.PolicyProbeAnswer(restriction)))
	}
}

func TestNamespacePolicy(t *testing.T) {
	g := NewWithT(t)
	limited := guardOf(atlas(t, "namespacePolicy: {max: 3, requirePrefix: true}", ""))
	withRoom := compileForNamespaces(t, limited)
	g.Expect(withRoom.creating(atlasOwner, atlasNamespace("atlas-shop"))).To(BeEmpty())
	g.Expect(withRoom.creating(atlasOwner, atlasNamespace("atlasshop"))).To(ContainSubstring("the namespaces of tenant atlas must begin with atlas-"))
	ofAnother := atlasNamespace("shop")
	ofAnother.Labels[protocol.TenantLabel] = "borealis"
	g.Expect(withRoom.creating(atlasOwner, ofAnother)).To(BeEmpty())

	limited.NamespaceCounts = map[string]int{"atlas": 4}
	full := compileForNamespaces(t, limited)
	g.Expect(full.creating(atlasOwner, atlasNamespace("atlas-shop"))).To(ContainSubstring("tenant atlas may have 3 namespaces on this cluster, and has 4; one past that"))
	g.Expect(full.creating(caller{name: "admin", verbs: []string{"bypass"}}, atlasNamespace("shop"))).To(BeEmpty())

	another := atlas(t, "", "")
	another.Tenant.Name = "borealis"
	restoring := guardOf(another)
	restoring.MissingTenants, restoring.delivered = []string{"atlas"}, asDelivered(limited.objects())
	g.Expect(compileForNamespaces(t, restoring).creating(atlasOwner, atlasNamespace("shop"))).To(ContainSubstring("cannot read the namespacePolicy"))
}

func TestEveryTenantOfAFullClusterCanHaveANamespacePolicy(t *testing.T) {
	g := NewWithT(t)
	in := GuardInput{NamespaceCounts: map[string]int{}}
	from := atlas(t, "namespacePolicy: {max: 1000, requirePrefix: true}", "")
	names := numbered(strings.Repeat("t", 55)+"%04d", 1500)
	for _, name := range names {
		from.Tenant = from.Tenant.DeepCopy()
		from.Tenant.Name = name
		in.Tenants, in.NamespaceCounts[name] = append(in.Tenants, Compile(from)), 1000
	}
	namespace := atlasNamespace(names[1499] + "-a")
	namespace.Labels[protocol.TenantLabel] = names[1499]
	g.Expect(compileForNamespaces(t, newGuard(in)).creating(atlasOwner, namespace)).To(ContainSubstring("may have 1000 namespaces"))
}

func isAdmission(refusal string) bool { return refusal == "" }
