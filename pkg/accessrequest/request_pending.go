package accessrequest

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/conditions"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/placement"
	"github.com/fleetward/fleetward/pkg/work"
)

// unverified is the outcome of a request that anybody may have written.
func unverified() *outcome {
	return refusedf(ReasonUnverified, "it was made before the hub had seen its admission policy in force; make another")
}

// consider takes a pending request as far as it can go: to a refusal, an offer, or the start of its grant.
// Unless it sets the outcome or the start, it returns what the request waits for.
func (f *facts) consider(status *requestStatus) *work.Problem {
	status.Outcome = f.whyRefused(status)
	if status.Outcome != nil {
		return nil
	}
	request := f.request.value
	if status.Grant != nil && f.isOutdated(status.Grant) {
		status.Grant, status.ApprovedBy = nil, nil
	}
	if f.admission.proof == "" {
		return f.admission.problem()
	}
	status.Verified = specDigest(request)
	wait := f.whyPolicyCannotServe()
	if wait != nil {
		return wait
	}
	if status.AskedAs == "" {
		status.AskedAs = asksAs(request.Spec.User, f.policy.value.Spec.Requesters)
	}

	status.ApprovedBy = approversOf(request, status.Grant)
	// Until somebody approves, an offer of all the policy's clusters follows the Placements.
	isSettled := status.Grant != nil && len(status.ApprovedBy)+len(request.Spec.Clusters) > 0
	if !isSettled {
		wait = f.offer(status)
	}
	if status.Grant == nil {
		return wait
	}
	if len(status.ApprovedBy) < int(status.Grant.Approvals) {
		return problemf(ReasonAwaitingApproval, "it has %d of %s, and times out at %s",
			len(status.ApprovedBy), text.Count(int(status.Grant.Approvals), "approval"), validity.Format(f.timesOutAt()))
	}
	status.StartedAt = wholeSecond(f.now)
	status.ExpiresAt = wholeSecond(status.StartedAt.Add(request.Spec.Duration.Duration))
	return nil
}

func (f *facts) whyRefused(status *requestStatus) *outcome {
	request := f.request.value
	isNew := status.Verified == ""
	if isNew && f.admission.isBroken {
		return unverified()
	}
	var policy *accessPolicy
	if f.policy != nil && f.policy.unreadable == nil {
		policy = f.policy.value
	}
	faults := CheckRequest(request, policy)
	if len(faults) > 0 {
		return refusedf(ReasonNotAllowed, "%s", summarize(faults).Message)
	}
	if policy != nil && status.AskedAs != "" {
		why := whyNoLongerRequester(request.Spec.User, status.AskedAs, policy.Spec.Requesters)
		if why != "" {
			return revoked(why)
		}
	}
	if isNew {
		return f.othersOfUser.whyFull()
	}
	return nil
}

func summarize(faults []source.Fault) *work.Problem {
	return new(work.Summarize(source.Problems(faults)))
}

// isOutdated reports whether the approvals of an offer no longer count. Any edit of the policy has that effect, since
// the hub cannot tell who has left the approvers along with a group.
func (f *facts) isOutdated(grant *requestedGrant) bool {
	hasOtherProof := f.admission.proof != "" && f.admission.proof != grant.Admission
	hasOtherPolicy := f.policy != nil && (f.policy.GetUID() != grant.PolicyUID || f.policy.GetGeneration() != grant.PolicyGeneration)
	return f.admission.isBroken || hasOtherProof || hasOtherPolicy
}

// whyPolicyCannotServe waits for the policy's own status, which says that its RoleBindings are those of its present spec.
func (f *facts) whyPolicyCannotServe() *work.Problem {
	name := f.request.value.Spec.Policy
	if f.policy == nil {
		return problemf(ReasonPolicyNotFound, "there is no AccessPolicy %q in this namespace", name)
	}
	accepts := conditions.Current(f.policy.value.Status.Conditions, fleetwardv1alpha1.ConditionAcceptsRequests, f.policy.GetGeneration())
	switch {
	case f.policy.unreadable != nil:
		return problemf(ReasonPolicyNotReady, "the AccessPolicy %q cannot be read: %v", name, f.policy.unreadable)
	case accepts == nil:
		return problemf(work.ReasonProgressing, "the hub has yet to put the AccessPolicy %q into force", name)
	case accepts.Status != metav1.ConditionTrue:
		return problemf(ReasonPolicyNotReady, "the AccessPolicy %q accepts no requests: %s", name, accepts.Message)
	}
	return nil
}

// offer sets the grant that approvers are asked about. If there can be none, it refuses the request or says what to wait for.
func (f *facts) offer(status *requestStatus) *work.Problem {
	request, policy := f.request.value, f.policy.value
	status.Grant = nil
	chosen := f.choose(policy.Spec.PlacementRefs)
	clusters := chosen.Certain
	if len(request.Spec.Clusters) > 0 {
		clusters = sets.New(request.Spec.Clusters...)
	}
	outside := sets.List(clusters.Difference(chosen.Certain))
	if len(outside) > 0 && chosen.Settled() {
		status.Outcome = refusedf(ReasonNotAllowed, "spec.clusters: the policy's Placements do not select %q", text.List(outside, ", ", maxNamed))
		return nil
	}
	if len(outside) > 0 || clusters.Len() == 0 {
		return whyChoiceIsShort(chosen)
	}
	status.Grant = &requestedGrant{
		PolicyUID:        policy.UID,
		PolicyGeneration: policy.Generation,
		Admission:        f.admission.proof,
		ClusterRole:      policy.Spec.ClusterRole,
		Namespaces:       sets.List(sets.New(policy.Spec.Namespaces...)),
		ClusterWide:      policy.Spec.ClusterWide,
		PlacementRefs:    slices.Clone(policy.Spec.PlacementRefs),
		Clusters:         sets.List(clusters),
		Approvals:        ApprovalsOf(policy),
	}
	// The digest covers the decisions that are already there, so none of them can have been written for it in advance.
	status.Grant.ID = digest(request.UID, request.Spec, status.Grant)
	return nil
}

// whyChoiceIsShort returns nil if the Placements work, and select some cluster.
func whyChoiceIsShort(chosen *placement.Choice) *work.Problem {
	switch {
	case len(chosen.Faults) > 0:
		return summarize(chosen.Faults)
	case len(chosen.Waits) > 0:
		return new(work.Summarize(chosen.Waits))
	case chosen.Certain.Len() == 0:
		return problemf(ReasonNoClusters, "the policy's Placements select no cluster")
	}
	return nil
}

// approversOf returns those who have approved a grant, which may be nil, in their order.
func approversOf(request *accessRequest, grant *requestedGrant) []string {
	var approvers []string
	for _, decision := range request.Spec.Decisions {
		approvesGrant := decision.Action == fleetwardv1alpha1.ActionApprove && grant != nil && decision.Grant == grant.ID
		if approvesGrant && decision.User != request.Spec.User && !slices.Contains(approvers, decision.User) {
			approvers = append(approvers, decision.User)
		}
	}
	return approvers
}
