package clusterpermission

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
)

// truceLength is how long the hub stays out of the incumbent's way before it tries again.
const truceLength = time.Minute

const incumbentMessage = "OCM's cluster-permission controller is also reconciling this permission; stop it. " +
	"Until then Fleetward acts only on an edit or a deletion, and looks again every minute"

// truces keeps the hub from a write war with OCM's cluster-permission controller, the incumbent.
type truces struct{ ends sync.Map }

// remaining returns how much longer to leave a permission alone; zero to go ahead.
func (t *truces) remaining(name types.NamespacedName, permission *rbacv1alpha1.ClusterPermission, now time.Time) time.Duration {
	if incumbentWrote(permission) {
		end, _ := t.ends.LoadOrStore(name, now.Add(truceLength))
		if left := end.(time.Time).Sub(now); left > 0 {
			return left
		}
	}
	t.ends.Delete(name)
	return 0
}

// incumbentWrote reports whether the incumbent has written since we handled the current spec. It
// keeps our Ready condition, and rewrites its own with no observedGeneration.
func incumbentWrote(permission *rbacv1alpha1.ClusterPermission) bool {
	conditions := permission.Status.Conditions
	ready := meta.FindStatusCondition(conditions, rbacv1alpha1.ConditionTypeReady)
	return permission.DeletionTimestamp == nil && ready != nil && ready.ObservedGeneration == permission.Generation &&
		slices.ContainsFunc(conditions, func(c metav1.Condition) bool {
			return c.ObservedGeneration == 0 &&
				(c.Type == rbacv1alpha1.ConditionTypeAppliedRBACManifestWork || c.Type == rbacv1alpha1.ConditionTypeValidation)
		})
}
