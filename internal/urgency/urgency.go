// Package urgency ranks what is queued, so that a revocation does not wait behind a backlog. A rank
// only orders work, so a wrong one costs time and nothing else.
package urgency

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
)

// The ranks, which are priorities in a queue.
const (
	// Routine is for new sources, and for statuses.
	Routine = iota
	// Change may take access away: an edit that only adds can, by making an entry ambiguous.
	Change
	// Revocation is for a deletion, and for an edit that drops or replaces something.
	Revocation
)

// OfState ranks an object with no earlier state to compare with, as after a restart. Observed is the
// generation that its status is about.
func OfState(object metav1.Object, observed int64) int {
	switch generation := object.GetGeneration(); {
	case object.GetDeletionTimestamp() != nil:
		return Revocation
	case generation > 1 && generation != observed:
		return Change
	}
	return Routine
}

// OfEdit ranks an edit, given pointers to a struct as it was and as it is.
func OfEdit[T any](before, after *T) int {
	was, beforeErr := runtime.DefaultUnstructuredConverter.ToUnstructured(before)
	is, afterErr := runtime.DefaultUnstructuredConverter.ToUnstructured(after)
	if beforeErr == nil && afterErr == nil && keeps(is, was) {
		return Change
	}
	return Revocation
}

// keeps reports whether a JSON value has all that an earlier one had, with its lists in the same order.
func keeps(after, before any) bool {
	switch before := before.(type) {
	case nil:
		return true
	case map[string]any:
		fields, _ := after.(map[string]any)
		for name, value := range before {
			if !keeps(fields[name], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := after.([]any)
		for _, item := range items {
			if len(before) > 0 && keeps(item, before[0]) {
				before = before[1:]
			}
		}
		return len(before) == 0
	}
	return after == before
}

// Add queues items at a rank. One that is already queued keeps the higher of its two.
func Add[T comparable](queue workqueue.TypedInterface[T], rank int, items ...T) {
	if ranked, isRanked := queue.(priorityqueue.PriorityQueue[T]); isRanked {
		ranked.AddWithOpts(priorityqueue.AddOpts{Priority: &rank}, items...)
		return
	}
	for _, item := range items {
		queue.Add(item)
	}
}
