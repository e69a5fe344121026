package accessrequest

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/pkg/placement"
)

// This file lets the kubectl plugin foresee what the hub does to a grant.

// RequestOf returns the name of the request, in the same namespace, that wrote a FleetPermission. It need not exist.
func RequestOf(permission metav1.Object) (name string, isGrant bool) {
	return permission.GetAnnotations()[fleetwardv1alpha1.RequestAnnotation], carriesGrant(permission)
}

// Preview narrows or ends a request's FleetPermission, as the hub would for its policy and its decisions. The policy
// is nil if it is missing or cannot be read. The function returns the clusters that some of its Placements select.
func Preview(
	permission *fleetwardv1alpha1.FleetPermission, policy *fleetwardv1alpha1.AccessPolicy, decisions []fleetwardv1alpha1.Decision,
	choose func([]fleetwardv1alpha1.LocalPlacementRef) *placement.Choice, now time.Time,
) {
	var stored *storedPolicy
	if policy != nil {
		stored = &storedPolicy{Object: policy, value: policy}
	}
	limitToPolicy(permission, stored, choose, now)
	ends := func(decision fleetwardv1alpha1.Decision) bool {
		return decision.Action != fleetwardv1alpha1.ActionApprove
	}
	if slices.ContainsFunc(decisions, ends) {
		end(permission, "the request was denied or released", now)
	}
}
