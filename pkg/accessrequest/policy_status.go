package accessrequest

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/lint"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/conditions"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/placement"
	"github.com/fleetward/fleetward/pkg/work"
)

// policyStatus returns a policy's status. The obstacle, if any, is why the hub cannot vouch for who asks and approves.
func policyStatus(
	policy *storedPolicy, obstacle *work.Problem, chosen *placement.Choice, now time.Time,
) *fleetwardv1alpha1.AccessPolicyStatus {
	faults, warnings := CheckPolicy(policy.value)
	switch {
	case policy.unreadable != nil:
		faults, warnings = nil, nil
		obstacle = problemf(ReasonUnreadable, "the policy cannot be read: %v", policy.unreadable)
	case len(faults) > 0 && policy.GetDeletionTimestamp() == nil:
		obstacle = summarize(faults)
	}
	offer := "requests may ask for " + text.Count(chosen.Certain.Len(), "cluster")
	current := []metav1.Condition{
		trueUnless(rbacv1alpha1.ConditionTypeReady, cmp.Or(obstacle, whyChoiceIsShort(chosen)), offer),
		trueUnless(fleetwardv1alpha1.ConditionAcceptsRequests, obstacle, "its requesters can ask, and its approvers can decide"),
	}
	current = append(current, source.Stalled(source.Problems(faults), ReasonInvalidEntry)...)
	current = append(current, warningCondition(warnings, chosen)...)
	generation := policy.GetGeneration()
	return &fleetwardv1alpha1.AccessPolicyStatus{
		ObservedGeneration: generation,
		Conditions:         conditions.Stamp(policy.value.Status.Conditions, generation, *wholeSecond(now), current...),
	}
}

func trueUnless(conditionType string, problem *work.Problem, otherwise string) metav1.Condition {
	if problem != nil {
		return conditions.New(conditionType, metav1.ConditionFalse, problem.Reason, problem.Message)
	}
	return conditions.New(conditionType, metav1.ConditionTrue, reasonValid, otherwise)
}

// warningCondition returns the Warning condition, or none.
func warningCondition(findings lint.Findings, chosen *placement.Choice) []metav1.Condition {
	var reasons, messages []string
	for _, finding := range findings {
		reasons = append(reasons, finding.Reason)
		messages = append(messages, finding.Field+": "+finding.Message)
	}
	for _, warning := range chosen.Warnings {
		reasons = append(reasons, lint.ReasonNeedsAttention)
		messages = append(messages, warning)
	}
	if len(messages) == 0 {
		return nil
	}
	message := text.Shorten(text.List(messages, "; ", maxNamed), maxMessageBytes)
	return []metav1.Condition{conditions.New(rbacv1alpha1.ConditionTypeWarning, metav1.ConditionTrue, lint.CommonReason(reasons), message)}
}
