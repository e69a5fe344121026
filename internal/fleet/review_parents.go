package fleet

import (
	"slices"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/pkg/accessrequest"
)

// This file reviews FleetPermissions, policies and requests.

// setChildrenAside warns of the children among the files, and drops those whose parent is there to stand for them.
func (r *Review) setChildrenAside() {
	for _, cluster := range r.Clusters() {
		r.plan.permissions[cluster] = slices.DeleteFunc(r.plan.permissions[cluster], func(permission *rbacv1alpha1.ClusterPermission) bool {
			ref := Ref{KindPermission, cluster, permission.Name}
			parent, isChild := r.plan.parentOf(ref)
			if isChild {
				r.add(ref, Warning, "metadata.name", "%s", editsAreUndone(parent))
			}
			return isChild && r.documents[parent] != nil
		})
		if len(r.plan.permissions[cluster]) == 0 {
			delete(r.plan.permissions, cluster)
		}
	}
}

func (r *Review) checkAccessAcrossFleet() {
	for _, ref := range r.plan.refs(KindFleetPermission) {
		r.checkParent(ref)
	}
	for _, ref := range r.plan.refs(KindPolicy) {
		r.checkPolicy(ref)
	}
	for _, ref := range r.plan.refs(KindRequest) {
		r.checkRequest(ref)
	}
}

func (r *Review) addFaults(ref Ref, faults []source.Fault) {
	for _, fault := range faults {
		r.add(ref, Fault, fault.Field, "%s", fault.Message)
	}
}

// noteForRender adds a note that matters only to a render.
func (r *Review) noteForRender(ref Ref, field, message string) {
	r.notes = append(r.notes, r.documents[ref].Finding(Note, field, message))
}

// checkParent checks one child, since all of them have the same spec.
func (r *Review) checkParent(ref Ref) {
	parent := r.plan.parents[ref]
	if len(parent.Faults) > 0 {
		if !r.documents[ref].Refused {
			r.addFaults(ref, parent.Faults)
		}
		return
	}
	r.checkPermissionOf(ref, parent.Child(""))
	switch {
	case parent.Spec.PlacementRefs != nil && len(parent.Spec.PlacementRefs) == 0:
		r.add(ref, Warning, "spec.placementRefs", "an empty list selects no cluster, so it grants nothing and is not ready")
	case parent.Spec.Clusters != nil && len(parent.Spec.Clusters) == 0:
		r.add(ref, Warning, "spec.clusters", "an empty list leaves no cluster, so it grants nothing and is not ready")
	default:
		r.noteForRender(ref, "spec.placementRefs", "only the hub knows which clusters these select; this is what each of them gets")
	}
}

// mayBeOn reports whether a parent's own spec lets it be on a cluster, or with "" on any.
func (p *plannedParent) mayBeOn(cluster string) bool {
	isNamed := p.Spec.Clusters == nil || slices.Contains(p.Spec.Clusters, cluster) || cluster == "" && len(p.Spec.Clusters) > 0
	return len(p.Faults) == 0 && len(p.Spec.PlacementRefs) > 0 && isNamed
}

// reach is like a tenant's, but a list of clusters may keep a parent apart from whatever shares its Placements.
func (p *plannedParent) reach() reach {
	switch {
	case !p.mayBeOn(""):
		return reach{}
	case p.Spec.Clusters != nil:
		return reach{at: []string{onSomePlacement}, perhaps: []string{onSomePlacement, onDefaultClusters}}
	}
	return reachOfPlacements(p.Placements().Placements)
}

// decodeSpec returns a document's object, or nil if its spec does not fit its type.
func decodeSpec[T any](r *Review, ref Ref) *T {
	value, err := decodeParts[T](r.plan.objects[ref])
	if err == nil {
		return value
	}
	if !r.documents[ref].Refused {
		r.add(ref, Fault, "spec", "the hub cannot read it: %v", err)
	}
	return nil
}

func (r *Review) checkPolicy(ref Ref) {
	policy := decodeSpec[fleetwardv1alpha1.AccessPolicy](r, ref)
	if policy == nil {
		return
	}
	faults, warnings := accessrequest.CheckPolicy(policy)
	r.addFaults(ref, faults)
	for _, warning := range warnings {
		r.add(ref, Warning, warning.Field, "%s", warning.Message)
	}
	r.noteForRender(ref, "", "it puts nothing on a cluster until a request is granted")
}

func (r *Review) checkRequest(ref Ref) {
	request := decodeSpec[fleetwardv1alpha1.AccessRequest](r, ref)
	if request == nil {
		return
	}
	policyRef := Ref{KindPolicy, ref.Namespace, request.Spec.Policy}
	r.addFaults(ref, accessrequest.CheckRequest(request, r.plan.policy(policyRef)))
	if r.documents[policyRef] == nil {
		r.add(ref, Note, "spec.policy", "there is no %s in the files, so only the hub can tell whether it allows this", policyRef)
	}
	if len(request.Spec.Decisions) > 0 {
		r.add(ref, Warning, "spec.decisions", "the hub refuses a new request that has decisions, and each must be added by its own user")
	}
	r.noteForRender(ref, "", "it is left out, since only the hub can tell whether it is granted")
}
