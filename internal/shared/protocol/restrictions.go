package protocol

import (
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetward/fleetward/internal/shared/text"
)

// RestrictionPrefix begins the annotations that carry a tenant's restrictions on its namespaces, where the guard's
// policies read them.
const RestrictionPrefix = "fleetward.io/restrict-"

// RestrictionsOn returns those of a namespace's annotations that carry restrictions.
func RestrictionsOn(namespace metav1.Object) map[string]string {
	restrictions := map[string]string{}
	for key, value := range namespace.GetAnnotations() {
		if strings.HasPrefix(key, RestrictionPrefix) {
			restrictions[key] = value
		}
	}
	return restrictions
}

// A tenant and the guard are different sources, so a tenant's manifest cannot name a policy among its needs. These two
// annotations connect them. Each is a list of names, which only the hub interprets.
const (
	// EnforcesAnnotation is on one of the guard's policy bindings, and lists what its policy enforces. That policy
	// refuses a new namespace whose PolicyProbeLabel names the binding, with the message PolicyProbeAnswer.
	EnforcesAnnotation = "fleetward.io/enforces"
	// AwaitsAnnotation is on a tenant's namespace, role or AppProject. Nobody gains access through that until the guard
	// is seen to enforce all that it lists.
	AwaitsAnnotation = "fleetward.io/awaits"
)

// PolicyProbeLabel is on the namespace that the agent asks for to find out whether one policy is in force.
const PolicyProbeLabel = "fleetward.io/probe-for"

// PolicyProbeAnswer depends on the value of EnforcesAnnotation, so that an earlier form of the policy cannot give it.
func PolicyProbeAnswer(enforces string) string { return "Fleetward enforces " + text.Hash(enforces) }

// IsolationPolicy names the NetworkPolicy that keeps other tenants out of a namespace.
const IsolationPolicy = "fleetward-isolation"

// IsolationSpec returns the spec of IsolationPolicy. It admits the tenant's own namespaces, and those of no tenant.
func IsolationSpec(tenant string) networkingv1.NetworkPolicySpec {
	ofTenant := &metav1.LabelSelector{MatchLabels: map[string]string{TenantLabel: tenant}}
	ofNoTenant := &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: TenantLabel, Operator: metav1.LabelSelectorOpDoesNotExist},
	}}
	return networkingv1.NetworkPolicySpec{
		PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
		Ingress: []networkingv1.NetworkPolicyIngressRule{{
			From: []networkingv1.NetworkPolicyPeer{{NamespaceSelector: ofTenant}, {NamespaceSelector: ofNoTenant}},
		}},
	}
}

// The resources of the classes that a tenant can be restricted to.
const (
	StorageClasses  = "storageclasses"
	IngressClasses  = "ingressclasses"
	PriorityClasses = "priorityclasses"
)

// ClassGroups has the API group of each resource of classes.
var ClassGroups = map[string]string{
	StorageClasses: "storage.k8s.io", IngressClasses: "networking.k8s.io", PriorityClasses: "scheduling.k8s.io",
}

// MaxClasses limits the names of one resource in a report, and in a Tenant's status.
const MaxClasses = 100

// LimitsIngress reports whether a NetworkPolicy decides what may reach its pods. One that names no type does.
func LimitsIngress(policy *networkingv1.NetworkPolicySpec) bool {
	return len(policy.PolicyTypes) == 0 || slices.Contains(policy.PolicyTypes, networkingv1.PolicyTypeIngress)
}

// LimitsIngressToAllPods reports whether a NetworkPolicy decides what may reach every pod of its namespace.
func LimitsIngressToAllPods(policy *networkingv1.NetworkPolicySpec) bool {
	selectsAll := len(policy.PodSelector.MatchLabels)+len(policy.PodSelector.MatchExpressions) == 0
	return selectsAll && LimitsIngress(policy)
}
