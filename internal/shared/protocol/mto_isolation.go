package protocol

import (
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
)

// MTOIsolationPrefix and a tenant's name make the name of the NetworkPolicy with which MTO keeps other tenants out.
const MTOIsolationPrefix = "disable-intra-tenant-networking-"

// IsolatedByMTO returns the tenant for which a NetworkPolicy is MTO's isolation policy, or "". Only one that lets in
// exactly what IsolationPolicy does counts, so to put that in its place opens and closes nothing.
func IsolatedByMTO(policy *networkingv1.NetworkPolicy) string {
	tenant, hasName := strings.CutPrefix(policy.Name, MTOIsolationPrefix)
	if !hasName || policy.Labels[MTOTenantLabel] == NotMTOs {
		return ""
	}
	// The order of the two peers means nothing.
	ours, reversed := IsolationSpec(tenant), IsolationSpec(tenant)
	slices.Reverse(reversed.Ingress[0].From)
	if equality.Semantic.DeepEqual(policy.Spec, ours) || equality.Semantic.DeepEqual(policy.Spec, reversed) {
		return tenant
	}
	return ""
}
