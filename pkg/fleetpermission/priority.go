package fleetpermission

import (
	"maps"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetward/fleetward/internal/shared/priority"
)

// priorityOf returns the priority of a parent that has no earlier state to compare with.
func priorityOf(parent *Parent) int {
	return priority.OfState(parent, parent.Status.ObservedGeneration)
}

// priorityOfEdit returns the priority of an edit. Adding a field revokes too, if that is an end or a list of clusters.
func priorityOfEdit(before, after *Parent) int {
	beginsToNarrow := before.Spec.Clusters == nil && after.Spec.Clusters != nil
	if after.isDeleting() || len(after.Faults) > 0 || beginsToNarrow || !after.Period().Covers(before.Period()) {
		return priority.Revocation
	}
	return priority.OfEdit(&before.Spec, &after.Spec)
}

// priorityOfIntent returns the priority of the children that are to follow an intent. The previous one may be nil.
func priorityOfIntent(previous, next *intent) int {
	switch {
	case next.parent == nil:
		return priority.Revocation
	case previous == nil || previous.parent == nil:
		return priorityOf(next.parent)
	case previous.parent.UID == next.parent.UID && previous.parent.Generation == next.parent.Generation:
		return priority.Routine
	}
	return priorityOfEdit(previous.parent, next.parent)
}

// priorityOfChild puts the repair of a child ahead of news of its status, since a change by hand may have added access.
func priorityOfChild(before, after client.Object) int {
	if before.GetGeneration() != after.GetGeneration() || !maps.Equal(before.GetAnnotations(), after.GetAnnotations()) {
		return priority.Change
	}
	return priority.Routine
}
