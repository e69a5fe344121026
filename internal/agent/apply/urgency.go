package apply

import (
	"k8s.io/apimachinery/pkg/api/meta"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/fleetward/fleetward/internal/urgency"
)

// urgencyOf goes by a work's state alone, which is all there is after a restart.
func urgencyOf(work *workv1.ManifestWork) int {
	applied := meta.FindStatusCondition(work.Status.Conditions, workv1.WorkApplied)
	switch {
	case work.DeletionTimestamp != nil:
		return urgency.Revocation
	case work.Generation > 1 && (applied == nil || applied.ObservedGeneration != work.Generation):
		return urgency.Change
	}
	return urgency.Routine
}

func (c *Controller) workEdited(before, after *workv1.ManifestWork) {
	if before.Generation != after.Generation {
		c.queue.add(sourceOf(after), urgency.OfEdit(&before.Spec, &after.Spec))
	}
}
