package accessrequest

import (
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/validation/path"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/lint"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/validity"
)

// commonRoles are on every cluster. A misspelt one would otherwise show only when somebody needs it.
var commonRoles = []string{"admin", "cluster-admin", "edit", "view"}

// ApprovalsOf returns the number of approvals that a policy asks for. Zero is break-glass.
func ApprovalsOf(policy *fleetwardv1alpha1.AccessPolicy) int32 {
	return ptr.Deref(policy.Spec.Approvals, 1)
}

// CheckPolicy returns what is wrong with a policy that its CRD accepts. A policy with a fault grants nothing new.
func CheckPolicy(policy *fleetwardv1alpha1.AccessPolicy) (faults []source.Fault, warnings lint.Findings) {
	spec := &policy.Spec
	invalid := func(field string, complaints ...string) {
		if len(complaints) > 0 {
			faults = append(faults, source.Fault{Field: field, Reason: ReasonInvalidEntry, Message: complaints[0]})
		}
	}
	if validity.IsAskedFor(policy) {
		invalid("metadata", "an annotation or label that sets a time has no effect on this kind; remove it, or delete the policy")
	}
	invalid("spec.clusterRole", path.IsValidPathSegmentName(spec.ClusterRole)...)
	meant := lint.Closest(spec.ClusterRole, commonRoles)
	if meant != "" && meant != spec.ClusterRole {
		warnings.LikelyMistake("spec.clusterRole", "Kubernetes has no role %q%s", spec.ClusterRole, lint.DidYouMean(meant))
	}
	for i, namespace := range spec.Namespaces {
		invalid(lint.Item("spec.namespaces", i), validation.IsDNS1123Label(namespace)...)
	}
	checkNames := func(field, kind string, names []string, crowdGets string) {
		for i, name := range names {
			if name == "" {
				invalid(lint.Item(field, i), "must not be empty")
				continue
			}
			warnings.SubjectName(lint.Item(field, i), kind, name)
			if crowdGets != "" {
				warnings.Crowd(lint.Item(field, i), kind, name, crowdGets)
			}
		}
	}
	// Letting everybody ask is no mistake where somebody must approve.
	requestersGet := ""
	if ApprovalsOf(policy) == 0 {
		requestersGet = "the role without approval"
	}
	checkNames("spec.requesters.users", rbacv1.UserKind, spec.Requesters.Users, requestersGet)
	checkNames("spec.requesters.groups", rbacv1.GroupKind, spec.Requesters.Groups, requestersGet)
	checkNames("spec.approvers.users", rbacv1.UserKind, spec.Approvers.Users, "the right to approve")
	checkNames("spec.approvers.groups", rbacv1.GroupKind, spec.Approvers.Groups, "the right to approve")
	if len(spec.PlacementRefs) == 0 {
		warnings.NoEffect("spec.placementRefs", "it is empty, so a request can ask for no cluster")
	}
	if len(spec.Requesters.Users)+len(spec.Requesters.Groups) == 0 {
		warnings.NoEffect("spec.requesters", "it names nobody")
	}
	warnOfTooFewApprovers(policy, &warnings)
	return faults, warnings
}

// warnOfTooFewApprovers has nothing to say if the approvers include a group, since the hub cannot count its members.
func warnOfTooFewApprovers(policy *accessPolicy, warnings *lint.Findings) {
	needed := int(ApprovalsOf(policy))
	if len(policy.Spec.Approvers.Groups) > 0 {
		return
	}
	approvers := sets.New(policy.Spec.Approvers.Users...)
	alsoRequester := slices.IndexFunc(policy.Spec.Requesters.Users, approvers.Has)
	switch {
	case approvers.Len() < needed:
		warnings.LikelyMistake("spec.approvers", "it names %d, and spec.approvals is %d, so no request can be approved",
			approvers.Len(), needed)
	case approvers.Len() == needed && alsoRequester >= 0:
		warnings.LikelyMistake("spec.approvers", "no request of %q can be approved, since nobody may approve their own",
			policy.Spec.Requesters.Users[alsoRequester])
	}
}

// CheckRequest returns the faults for which the hub refuses a request that its CRD accepts. The policy is nil if it is
// not known. Who may ask, and for which clusters, only a hub can tell.
func CheckRequest(request *fleetwardv1alpha1.AccessRequest, policy *fleetwardv1alpha1.AccessPolicy) []source.Fault {
	var faults []source.Fault
	refuse := func(field, format string, args ...any) {
		faults = append(faults, source.Fault{Field: field, Reason: ReasonNotAllowed, Message: fmt.Sprintf(format, args...)})
	}
	spec := &request.Spec
	if len(validation.IsDNS1123Subdomain(spec.Policy)) > 0 {
		refuse("spec.policy", "%q cannot be the name of an AccessPolicy", spec.Policy)
	}
	if strings.HasPrefix(spec.User, "system:serviceaccount:") {
		refuse("spec.user", "a service account cannot ask, since its name means another account on each cluster")
	}
	if strings.TrimSpace(spec.Reason) == "" {
		refuse("spec.reason", "it must say why the role is needed")
	}
	if policy != nil && spec.Duration.Duration > policy.Spec.MaxDuration.Duration {
		refuse("spec.duration", "%s is more than the policy's maxDuration of %s", spec.Duration.Duration, policy.Spec.MaxDuration.Duration)
	}
	return faults
}
