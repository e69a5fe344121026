package accessrequest

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/validity"
)

// step is one thing that has happened to a request.
type step struct {
	eventType, reason, message string
}

// stepsOf returns what happened between a request's earlier status and its present one.
func stepsOf(request *accessRequest, before *requestStatus) []step {
	spec, after := &request.Spec, &request.Status
	var steps []step
	add := func(eventType, reason, format string, args ...any) {
		steps = append(steps, step{eventType, reason, problemf(reason, format, args...).Message})
	}
	if before.Verified == "" && after.Verified != "" {
		add(corev1.EventTypeNormal, reasonRequested, "%q asks for %s under the policy %q: %q",
			spec.User, spec.Duration.Duration, spec.Policy, spec.Reason)
	}
	isNewOffer := after.Grant != nil && (before.Grant == nil || before.Grant.ID != after.Grant.ID)
	if isNewOffer && after.Phase == fleetwardv1alpha1.RequestPending {
		add(corev1.EventTypeNormal, reasonOffered, "an approval of %s grants %s", after.Grant.ID, describe(after.Grant))
	}
	for _, approver := range after.ApprovedBy {
		if !slices.Contains(before.ApprovedBy, approver) {
			add(corev1.EventTypeNormal, reasonApproved, "approved by %q", approver)
		}
	}

	isActive := after.Phase == fleetwardv1alpha1.RequestActive
	isUnchanged := equality.Semantic.DeepEqual(before.Grant, after.Grant) && before.ExpiresAt.Equal(after.ExpiresAt)
	switch {
	case !isActive:
		// It has no grant to announce.
	case before.StartedAt == nil && isBreakGlass(after):
		add(corev1.EventTypeWarning, reasonBreakGlass, "%s, without approval: %q", describeAccess(request), spec.Reason)
	case before.StartedAt == nil:
		add(corev1.EventTypeNormal, reasonGranted, "%s", describeAccess(request))
	case !isUnchanged:
		add(corev1.EventTypeNormal, reasonNarrowed, "the policy was narrowed, so %s", describeAccess(request))
	}

	if before.Outcome == nil && after.Outcome != nil {
		eventType := corev1.EventTypeNormal
		if after.Outcome.Phase == fleetwardv1alpha1.RequestRefused {
			eventType = corev1.EventTypeWarning
		}
		add(eventType, after.Outcome.Reason, "%s", after.Outcome.Message)
	}
	if before.FinishedAt == nil && after.FinishedAt != nil && after.StartedAt != nil {
		add(corev1.EventTypeNormal, reasonFinished, "the access is gone from every cluster")
	}
	return steps
}

func describeAccess(request *accessRequest) string {
	status := &request.Status
	return fmt.Sprintf("%q gets %s until %s", request.Spec.User, describe(status.Grant), validity.Format(status.ExpiresAt.Time))
}

func isBreakGlass(status *requestStatus) bool {
	return status.StartedAt != nil && status.Grant != nil && status.Grant.Approvals == 0
}

// announce raises an Event for each step, and logs it. An Event is gone in an hour, so the log is the lasting record.
func (h *hub) announce(ctx context.Context, request *accessRequest, steps ...step) {
	for _, taken := range steps {
		h.options.Events.Event(request, taken.eventType, taken.reason, taken.message)
		log.FromContext(ctx).Info("Access request", "step", taken.reason, "request", client.ObjectKeyFromObject(request).String(),
			"user", request.Spec.User, "policy", request.Spec.Policy, "detail", taken.message)
	}
}
