package clusterpermission

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/urgency"
)

// urgencyOf ranks an event of a permission.
func urgencyOf(older, newer client.Object) int {
	before, after := older.(*rbacv1alpha1.ClusterPermission), newer.(*rbacv1alpha1.ClusterPermission)
	switch {
	case after.DeletionTimestamp != nil:
		return urgency.Revocation
	case before.Generation != after.Generation:
		return urgency.OfEdit(&before.Spec, &after.Spec)
	case after.Generation > 1 && after.Status.ObservedGeneration != after.Generation: // as when it was edited with the hub down
		return urgency.Change
	}
	return urgency.Routine
}
