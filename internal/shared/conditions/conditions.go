// Package conditions builds the conditions of a status, for the hub's kinds and for the agent's reports on works.
package conditions

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// New returns a condition that is yet to be stamped.
func New(conditionType string, status metav1.ConditionStatus, reason, message string) metav1.Condition {
	return metav1.Condition{Type: conditionType, Status: status, Reason: reason, Message: message}
}

// Stamp returns the current conditions with their generation and transition time. A condition keeps the time of its
// previous self unless its status has changed, so that a status which says nothing new is equal to the stored one.
// Previous conditions of other types are dropped.
func Stamp(previous []metav1.Condition, generation int64, now metav1.Time, current ...metav1.Condition) []metav1.Condition {
	var stamped []metav1.Condition
	for _, condition := range current {
		condition.ObservedGeneration = generation
		condition.LastTransitionTime = now
		before := meta.FindStatusCondition(previous, condition.Type)
		if before != nil && before.Status == condition.Status && !before.LastTransitionTime.IsZero() {
			condition.LastTransitionTime = before.LastTransitionTime
		}
		stamped = append(stamped, condition)
	}
	return stamped
}

// Current returns the condition of a type, or nil if there is none about that generation.
func Current(all []metav1.Condition, conditionType string, generation int64) *metav1.Condition {
	found := meta.FindStatusCondition(all, conditionType)
	if found == nil || found.ObservedGeneration != generation {
		return nil
	}
	return found
}
