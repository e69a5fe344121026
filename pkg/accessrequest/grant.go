package accessrequest

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/backup"
	"github.com/fleetward/fleetward/internal/shared/conditions"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/placement"
)

const (
	// permissionPrefix begins the name of each FleetPermission that carries a grant.
	permissionPrefix = "request-"

	requestUIDAnnotation = "fleetward.io/access-request-uid"
	askedAsAnnotation    = "fleetward.io/asked-as"
	// digestAnnotation is a digest of what the hub last wrote, by which it tells somebody else's edit.
	digestAnnotation = "fleetward.io/grant-digest"

	whyPolicyDeleted     = "the policy was deleted"
	whyPermissionDeleted = "its FleetPermission was deleted"
	whyPermissionEdited  = "somebody edited its FleetPermission"
)

// chooser returns the clusters that some Placements of a policy's namespace select.
type chooser func([]fleetwardv1alpha1.LocalPlacementRef) *placement.Choice

func digest(values ...any) string { return text.Digest(values) }

// permissionName depends on the UID, so that a new request never meets the record of an old one with its name.
func permissionName(request string, uid types.UID) string {
	const limit = 63
	return text.Name(permissionPrefix+request, text.Hash(string(uid)), limit)
}

// carriesGrant reports whether a request wrote a FleetPermission. A copy under another name is its author's.
func carriesGrant(permission metav1.Object) bool {
	annotations := permission.GetAnnotations()
	uid := types.UID(annotations[requestUIDAnnotation])
	return uid != "" && permission.GetName() == permissionName(annotations[fleetwardv1alpha1.RequestAnnotation], uid)
}

// permissionFor returns the FleetPermission of a request that is Active.
func permissionFor(request *accessRequest) *fleetPermission {
	status := request.Status.DeepCopy()
	permission := &fleetPermission{
		TypeMeta: metav1.TypeMeta{APIVersion: fleetwardv1alpha1.GroupVersion.String(), Kind: "FleetPermission"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: request.Namespace,
			Name:      permissionName(request.Name, request.UID),
			// It has no owner, since the garbage collector would delete a restored copy.
			Annotations: map[string]string{
				fleetwardv1alpha1.RequestAnnotation:     request.Name,
				fleetwardv1alpha1.PolicyAnnotation:      request.Spec.Policy,
				fleetwardv1alpha1.RequestedByAnnotation: request.Spec.User,
				fleetwardv1alpha1.ApprovedByAnnotation:  text.JSON(append([]string{}, status.ApprovedBy...)),
				fleetwardv1alpha1.StartedAtAnnotation:   validity.Format(status.StartedAt.Time),
				requestUIDAnnotation:                    string(request.UID),
				askedAsAnnotation:                       status.AskedAs,
			},
		},
		Spec: fleetwardv1alpha1.FleetPermissionSpec{ExpiresAt: status.ExpiresAt, Reason: request.Spec.Reason},
	}
	backup.Include(permission)
	setGrant(permission, status.Grant)
	return permission
}

// setGrant writes the role, and where it is granted, into a FleetPermission.
func setGrant(permission *fleetPermission, grant *requestedGrant) {
	role := rbacv1alpha1.RoleRef{APIGroup: rbacv1.GroupName, Kind: protocol.KindClusterRole, Name: grant.ClusterRole}
	user := permission.Annotations[fleetwardv1alpha1.RequestedByAnnotation]
	subjects := []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: user}}
	// A binding to a role that the cluster lacks gives nothing, so it must not count as Ready.
	bindings := rbacv1alpha1.ClusterPermissionSpec{Validate: new(true)}
	if grant.ClusterWide {
		bindings.ClusterRoleBindings = []rbacv1alpha1.ClusterRoleBinding{{RoleRef: &role, Subjects: subjects}}
	}
	for _, namespace := range grant.Namespaces {
		bindings.RoleBindings = append(bindings.RoleBindings, rbacv1alpha1.RoleBinding{Namespace: namespace, RoleRef: role, Subjects: subjects})
	}
	permission.Spec.PlacementRefs = grant.PlacementRefs
	permission.Spec.Clusters = grant.Clusters
	permission.Spec.ClusterPermissionSpec = bindings
	recordDigest(permission)
}

// withScopeOf returns a grant with the role, namespaces and clusters that an unedited FleetPermission now has.
func withScopeOf(permission *fleetPermission, grant requestedGrant) *requestedGrant {
	spec := permission.Spec.DeepCopy()
	grant.PlacementRefs, grant.Clusters = spec.PlacementRefs, spec.Clusters
	grant.ClusterWide, grant.Namespaces = false, nil
	for _, binding := range spec.ClusterRoleBindings {
		grant.ClusterRole, grant.ClusterWide = ptr.Deref(binding.RoleRef, rbacv1alpha1.RoleRef{}).Name, true
	}
	for _, binding := range spec.RoleBindings {
		grant.ClusterRole = binding.RoleRef.Name
		grant.Namespaces = append(grant.Namespaces, binding.Namespace)
	}
	return &grant
}

func digestOf(permission *fleetPermission) string {
	record := permission.Annotations
	return digest(permission.Spec, record[fleetwardv1alpha1.PolicyAnnotation], record[fleetwardv1alpha1.RequestedByAnnotation],
		record[fleetwardv1alpha1.ApprovedByAnnotation], record[fleetwardv1alpha1.StartedAtAnnotation],
		record[fleetwardv1alpha1.EndedAnnotation], record[askedAsAnnotation])
}

func recordDigest(permission *fleetPermission) {
	metav1.SetMetaDataAnnotation(&permission.ObjectMeta, digestAnnotation, digestOf(permission))
}

func isEdited(permission *fleetPermission) bool {
	return permission.Annotations[digestAnnotation] != digestOf(permission)
}

// isOver reports whether a FleetPermission's time has passed.
func isOver(permission *fleetPermission, now time.Time) bool {
	return permission.Spec.ExpiresAt != nil && !now.Before(permission.Spec.ExpiresAt.Time)
}

// end moves a grant's end to now. Unlike a deletion, that leaves the record.
func end(permission *fleetPermission, why string, now time.Time) {
	if !isOver(permission, now) {
		permission.Spec.ExpiresAt = wholeSecond(now)
		metav1.SetMetaDataAnnotation(&permission.ObjectMeta, fleetwardv1alpha1.EndedAnnotation, why)
	}
	permission.Spec.NotBefore = nil
	recordDigest(permission)
}

// wholeSecond returns a time as the API server stores it.
func wholeSecond(moment time.Time) *metav1.Time {
	return &metav1.Time{Time: moment.Truncate(time.Second)}
}

// currentReady returns a FleetPermission's Ready condition, or nil if that is not about its present spec.
func currentReady(permission *fleetPermission) *metav1.Condition {
	return conditions.Current(permission.Status.Conditions, rbacv1alpha1.ConditionTypeReady, permission.Generation)
}

// isConfirmedGone reports whether every cluster has confirmed the end of a grant.
func isConfirmedGone(permission *fleetPermission) bool {
	ready := currentReady(permission)
	return ready != nil && ready.Status == metav1.ConditionFalse && ready.Reason == validity.ReasonExpired
}

// limitToPolicy ends a FleetPermission, or takes out of it what its policy no longer allows. It never adds anything.
// The policy is nil if it is missing. Its UID does not matter, since a restore changes that.
func limitToPolicy(permission *fleetPermission, policy *storedPolicy, choose chooser, now time.Time) {
	switch {
	case isEdited(permission):
		end(permission, whyPermissionEdited, now)
	case policy == nil, isOver(permission, now):
		// A missing policy takes nothing away, and a grant that is over stays as it is, for the record.
	case policy.GetDeletionTimestamp() != nil:
		end(permission, whyPolicyDeleted, now)
	case policy.unreadable == nil:
		why := narrow(permission, policy.value, choose)
		if why != "" {
			end(permission, why, now)
		}
	}
}

// narrow cuts a FleetPermission down to a policy. If nothing would be left, it changes nothing and says why.
func narrow(permission *fleetPermission, policy *accessPolicy, choose chooser) (whyEnded string) {
	record := permission.Annotations
	var approvedBy []string
	// The digest covers both annotations. One that could not be read would only make the grant end sooner.
	_ = json.Unmarshal([]byte(record[fleetwardv1alpha1.ApprovedByAnnotation]), &approvedBy)
	started, _ := time.Parse(time.RFC3339, record[fleetwardv1alpha1.StartedAtAnnotation])

	grant := withScopeOf(permission, requestedGrant{})
	narrowNamespaces(grant, policy)
	narrowClusters(grant, policy, choose)
	whyNoRequester := whyNoLongerRequester(record[fleetwardv1alpha1.RequestedByAnnotation], record[askedAsAnnotation], policy.Spec.Requesters)
	switch {
	case whyNoRequester != "":
		return whyNoRequester
	case grant.ClusterRole != policy.Spec.ClusterRole:
		return fmt.Sprintf("the policy no longer offers the role %q", grant.ClusterRole)
	case len(approvedBy) < int(ApprovalsOf(policy)):
		return "the policy now asks for more approvals"
	case !grant.ClusterWide && len(grant.Namespaces) == 0:
		return "the policy no longer offers any of its namespaces"
	case len(grant.Clusters) == 0:
		return "the policy no longer offers any of its clusters"
	}
	latest := wholeSecond(started.Add(policy.Spec.MaxDuration.Duration))
	if latest.Before(permission.Spec.ExpiresAt) {
		permission.Spec.ExpiresAt = latest
	}
	setGrant(permission, grant)
	return ""
}

func narrowNamespaces(grant *requestedGrant, policy *accessPolicy) {
	if policy.Spec.ClusterWide {
		return
	}
	offered := sets.New(policy.Spec.Namespaces...)
	if !grant.ClusterWide {
		offered = offered.Intersection(sets.New(grant.Namespaces...))
	}
	grant.ClusterWide, grant.Namespaces = false, sets.List(offered)
}

// narrowClusters names the clusters that are left when the policy has dropped a Placement. Dropping the reference alone
// would not do, since a FleetPermission stays on a cluster that may be unselected only for being down.
func narrowClusters(grant *requestedGrant, policy *accessPolicy, choose chooser) {
	isDropped := func(ref fleetwardv1alpha1.LocalPlacementRef) bool {
		return !slices.Contains(policy.Spec.PlacementRefs, ref)
	}
	if !slices.ContainsFunc(grant.PlacementRefs, isDropped) {
		return
	}
	grant.PlacementRefs = slices.DeleteFunc(grant.PlacementRefs, isDropped)
	grant.Clusters = sets.List(choose(grant.PlacementRefs).Clusters.Intersection(sets.New(grant.Clusters...)))
}

// describe returns such as `the role "admin" in payments on cluster1, cluster2`.
func describe(grant *requestedGrant) string {
	where := "cluster-wide"
	if !grant.ClusterWide {
		where = "in " + text.List(grant.Namespaces, ", ", maxNamed)
	}
	return fmt.Sprintf("the role %q %s on %s", grant.ClusterRole, where, text.List(grant.Clusters, ", ", maxNamed))
}
