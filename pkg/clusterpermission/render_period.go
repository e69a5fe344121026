package clusterpermission

import (
	"slices"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/work"
)

// renderPeriod puts the permission's start and end on each of its roles and bindings. If those cannot be read, nobody
// knows for how long the grant was meant, so there is none.
func (r *renderer) renderPeriod() {
	for _, doubt := range validity.Doubts(r.Permission) {
		r.result.Warnings.LikelyMistake(doubt.Field, "%s", doubt.Message)
	}
	period, mistakes := validity.Of(r.Permission)
	var faults []rbacv1alpha1.InvalidEntry
	for _, mistake := range mistakes {
		message := mistake.Message + "; nothing is granted meanwhile"
		faults = append(faults, rbacv1alpha1.InvalidEntry{Field: mistake.Field, Reason: ReasonInvalidEntry, Message: message})
	}
	if len(faults) > 0 {
		r.result.Faults = append(faults, r.result.Faults...)
		r.result.withhold()
	}
	if period == (validity.Period{}) {
		return
	}
	r.result.Period = period
	for _, object := range r.result.Objects {
		if !object.ReadOnly {
			period.Annotate(object.Manifest)
		}
	}
}

// withhold leaves only the objects that are checked for, and that grant nothing.
func (r *Rendered) withhold() {
	r.Objects = slices.DeleteFunc(r.Objects, func(object work.Object) bool { return !object.ReadOnly })
}
