package accessrequest

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/conditions"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/work"
)

// facts is all that a request's status depends on.
type facts struct {
	request *storedRequest
	// policy is nil if it is missing.
	policy *storedPolicy
	// permission is the request's FleetPermission, or nil.
	permission *fleetPermission
	// permissionWasSeen means that the FleetPermission has existed, even if the status has yet to name it.
	permissionWasSeen bool
	// unconfirmed names the clusters that may still have the grant of a FleetPermission that has gone.
	unconfirmed []string
	// obstacle is why the hub has just failed to write the FleetPermission, if it has.
	obstacle  *work.Problem
	admission admissionState
	// othersOfUser counts the user's requests. It is read only for a request that is new.
	othersOfUser   tally
	choose         chooser
	pendingTimeout time.Duration
	now            time.Time
}

// advance returns the status that follows from the facts.
func advance(f *facts) *requestStatus {
	status := f.request.value.Status.DeepCopy()
	if status.FinishedAt != nil {
		status.ObservedGeneration = f.request.GetGeneration()
		status.Conditions = conditions.Stamp(status.Conditions, status.ObservedGeneration, *status.FinishedAt, status.Conditions...)
		return status
	}
	f.followPermission(status)
	if status.Outcome == nil {
		status.Outcome = f.whyEnded(status)
	}
	var wait *work.Problem
	if status.Outcome == nil && status.StartedAt == nil {
		wait = f.consider(status)
	}

	var ready metav1.Condition
	switch {
	case status.Outcome != nil:
		ready = f.finish(status)
	case status.StartedAt != nil:
		status.Phase = fleetwardv1alpha1.RequestActive
		ready = f.readinessOfGrant(status)
	default:
		status.Phase = fleetwardv1alpha1.RequestPending
		ready = notReady(wait)
	}
	status.ObservedGeneration = f.request.GetGeneration()
	status.Conditions = conditions.Stamp(status.Conditions, status.ObservedGeneration, *wholeSecond(f.now), ready)
	return status
}

func notReady(problem *work.Problem) metav1.Condition {
	return conditions.New(rbacv1alpha1.ConditionTypeReady, metav1.ConditionFalse, problem.Reason, problem.Message)
}

// specDigest covers what the admission policy freezes.
func specDigest(request *accessRequest) string {
	spec := request.Spec
	spec.Decisions = nil
	return digest(request.UID, spec)
}

// followPermission copies into the status what has been narrowed since the grant began.
func (f *facts) followPermission(status *requestStatus) {
	if f.permission == nil {
		return
	}
	status.FleetPermission = f.permission.Name
	if status.Grant == nil || isEdited(f.permission) {
		return
	}
	status.ExpiresAt = f.permission.Spec.ExpiresAt.DeepCopy()
	isAsWritten := f.permission.Annotations[fleetwardv1alpha1.EndedAnnotation] == ""
	if isAsWritten && !isOver(f.permission, f.now) {
		status.Grant = withScopeOf(f.permission, *status.Grant)
	}
}

// whyEnded returns the outcome of a request that is over, or nil. Nothing here waits for the admission policy, since
// a forged decision could only take access away.
func (f *facts) whyEnded(status *requestStatus) *outcome {
	request := f.request.value
	for _, decision := range request.Spec.Decisions {
		switch decision.Action {
		case fleetwardv1alpha1.ActionDeny:
			return outcomef(fleetwardv1alpha1.RequestDenied, ReasonDenied, "denied by %s", authorAndReason(decision))
		case fleetwardv1alpha1.ActionRelease:
			return outcomef(fleetwardv1alpha1.RequestReleased, ReasonReleased, "released by %s", authorAndReason(decision))
		}
	}
	timesOutAt := f.timesOutAt()
	switch {
	case request.DeletionTimestamp != nil:
		return revoked("the request was deleted")
	case f.request.unreadable != nil:
		return refusedf(ReasonUnreadable, "the request cannot be read: %v", f.request.unreadable)
	case status.Verified != "" && status.Verified != specDigest(request):
		return refusedf(ReasonUnverified, "the request was changed while the admission policy was not in force")
	case status.StartedAt != nil:
		return f.whyGrantEnded(status)
	case f.policy != nil && f.policy.GetDeletionTimestamp() != nil:
		return revoked(whyPolicyDeleted)
	case !f.now.Before(timesOutAt):
		return outcomef(fleetwardv1alpha1.RequestExpired, ReasonTimedOut, "it had not been granted by %s", validity.Format(timesOutAt))
	}
	return nil
}

func authorAndReason(decision fleetwardv1alpha1.Decision) string {
	if decision.Reason == "" {
		return fmt.Sprintf("%q", decision.User)
	}
	return fmt.Sprintf("%q: %q", decision.User, decision.Reason)
}

func (f *facts) timesOutAt() time.Time { return f.request.GetCreationTimestamp().Add(f.pendingTimeout) }

func (f *facts) whyGrantEnded(status *requestStatus) *outcome {
	if status.Grant == nil || status.ExpiresAt == nil {
		return refusedf(ReasonUnreadable, "the status has lost its grant")
	}
	permission := f.permission
	isWritten := status.FleetPermission != "" || f.permissionWasSeen
	if !isWritten {
		// The policy may have changed between the approval and the write.
		permission = permissionFor(&accessRequest{ObjectMeta: f.request.value.ObjectMeta, Spec: f.request.value.Spec, Status: *status})
		limitToPolicy(permission, f.policy, f.choose, f.now)
	}
	switch {
	case permission == nil || permission.DeletionTimestamp != nil:
		return revoked(whyPermissionDeleted)
	case isEdited(permission) || !carriesGrant(permission):
		return revoked(whyPermissionEdited)
	case permission.Annotations[fleetwardv1alpha1.EndedAnnotation] != "":
		return revoked(permission.Annotations[fleetwardv1alpha1.EndedAnnotation])
	case isOver(permission, f.now):
		endedAt := validity.Format(permission.Spec.ExpiresAt.Time)
		return outcomef(fleetwardv1alpha1.RequestExpired, validity.ReasonExpired, "its time ended at %s", endedAt)
	}
	return nil
}

// finish gives a request its final phase, once no cluster may still have the grant.
func (f *facts) finish(status *requestStatus) metav1.Condition {
	ending := status.Outcome
	if status.ExpiresAt != nil && status.ExpiresAt.After(f.now) {
		status.ExpiresAt = wholeSecond(f.now)
	}
	if len(f.unconfirmed) > 0 {
		status.Phase = fleetwardv1alpha1.RequestEnding
		return notReady(problemf(source.ReasonDeleting, "%s; these clusters have yet to confirm that the access is gone: %s",
			ending.Message, text.List(f.unconfirmed, ", ", maxNamed)))
	}
	if f.permission == nil || isConfirmedGone(f.permission) {
		status.Phase, status.FinishedAt = ending.Phase, wholeSecond(f.now)
		return notReady(problemf(ending.Reason, "%s", ending.Message))
	}
	status.Phase = fleetwardv1alpha1.RequestEnding
	ready := notReady(problemf(work.ReasonProgressing, "the clusters have yet to confirm that the access is gone"))
	reported := currentReady(f.permission)
	isEndOrdered := isOver(f.permission, f.now) || f.permission.DeletionTimestamp != nil
	switch {
	case f.obstacle != nil:
		ready = notReady(f.obstacle)
	case isEndOrdered && reported != nil && reported.Status != metav1.ConditionTrue:
		ready = conditions.New(ready.Type, reported.Status, reported.Reason, reported.Message)
	}
	ready.Message = problemf(ready.Reason, "%s; %s", ending.Message, ready.Message).Message
	return ready
}

// readinessOfGrant repeats what the FleetPermission has from the clusters.
func (f *facts) readinessOfGrant(status *requestStatus) metav1.Condition {
	if f.obstacle != nil {
		return notReady(f.obstacle)
	}
	var reported *metav1.Condition
	if f.permission != nil {
		reported = currentReady(f.permission)
	}
	if reported == nil {
		return notReady(problemf(work.ReasonProgressing, "the clusters have yet to confirm the grant"))
	}
	if reported.Status != metav1.ConditionTrue {
		return conditions.New(reported.Type, reported.Status, reported.Reason, reported.Message)
	}
	granted := len(status.Grant.Clusters)
	where := text.Count(granted, "cluster")
	summary := f.permission.Status.Summary
	if summary != nil && int(summary.Ready) < granted {
		where = fmt.Sprintf("the %d of its %s that the Placements still select", summary.Ready, where)
	}
	message := fmt.Sprintf("in force on %s until %s", where, validity.Format(status.ExpiresAt.Time))
	return conditions.New(reported.Type, metav1.ConditionTrue, source.ReasonApplied, message)
}
