package clusterpermission

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/priority"
	"github.com/fleetward/fleetward/internal/shared/validity"
)

// The hub delivers a permission from its start, and withdraws it at its end, by its own clock. The agent does the same
// by the cluster's, so the grant is in force only while both agree. status_period.go has what the status then says.

// timing is a permission's WithinPeriod condition. A reconcile reads the clock for it once, so that its delivery and
// its status agree. It is empty for a permission that is not limited in time.
type timing metav1.Condition

func timingOf(permission *rbacv1alpha1.ClusterPermission, now time.Time) timing {
	if condition := validity.Condition(permission.Status.Conditions, permission, now); condition != nil {
		return timing(*condition)
	}
	return timing{}
}

func (s timing) hasEnded() bool { return s.Reason == validity.ReasonEnded }

func (s timing) isYetToStart() bool { return s.Reason == validity.ReasonNotYetValid }

// isStoredIn reports whether a permission's status says the same.
func (s timing) isStoredIn(permission *rbacv1alpha1.ClusterPermission) bool {
	stored := meta.FindStatusCondition(permission.Status.Conditions, validity.ConditionType)
	if stored == nil {
		return s == timing{}
	}
	return stored.Reason == s.Reason && stored.Message == s.Message
}

// watchClock returns a permission's timing, and has it reconciled again when that changes.
func (r *reconciler) watchClock(permission *rbacv1alpha1.ClusterPermission) timing {
	now := r.clock.Now()
	period, _ := validity.Of(permission)
	next, level := period.NextNews(permission.CreationTimestamp.Time, now), priority.Change
	if next.Equal(period.ExpiresAt) {
		level = priority.Revocation
	}
	r.alarms.Set(client.ObjectKeyFromObject(permission), next, level)
	return timingOf(permission, now)
}

// priorityOf is the function of that name, with a permission's times taken into account.
func (r *reconciler) priorityOf(older, newer client.Object) int {
	before, after := older.(*rbacv1alpha1.ClusterPermission), newer.(*rbacv1alpha1.ClusterPermission)
	return max(priorityOf(before, after), priorityOfPeriod(before, after, r.clock.Now()))
}

func priorityOfPeriod(before, after *rbacv1alpha1.ClusterPermission, now time.Time) int {
	was, _ := validity.Of(before)
	is, mistakes := validity.Of(after)
	current := timingOf(after, now)
	isNew := len(after.Status.Conditions) == 0
	switch {
	case !is.Covers(was):
		return priority.Revocation
	case isNew || current.isStoredIn(after):
		return priority.Routine
	case current.hasEnded() || len(mistakes) > 0:
		return priority.Revocation
	}
	return priority.Change
}

// expire takes everything of a permission that has ended off the cluster. The permission stays as a record.
func (r *reconciler) expire(ctx context.Context, permission *rbacv1alpha1.ClusterPermission, within timing) (time.Duration, error) {
	lastApplier := lastApplierOf(permission)
	// Nothing is rendered, so nothing that the spec refers to can hold the removal up.
	input, err := r.gather(ctx, &rbacv1alpha1.ClusterPermission{ObjectMeta: permission.ObjectMeta})
	if err != nil {
		return 0, err
	}
	result, err := r.deliverer.Withdraw(ctx, sourceOf(permission, lastApplier, input.OpenShift), expiryAnnounced(permission))
	if result == nil {
		return 0, err
	}
	metadataErr := r.ensureFinalizerAndApplier(ctx, permission, lastApplier)
	requeueAfter, reportErr := r.report(ctx, permission, within, Rendered{}, result)
	return requeueAfter, errors.Join(err, metadataErr, reportErr)
}

// reasonAfterEnd returns the reason of Ready if the stored status is about the permission's present end, and else "".
func reasonAfterEnd(permission *rbacv1alpha1.ClusterPermission) string {
	ready := meta.FindStatusCondition(permission.Status.Conditions, rbacv1alpha1.ConditionTypeReady)
	if ready == nil || !validity.Describes(permission.Status.Conditions, permission) {
		return ""
	}
	return ready.Reason
}

// expiryAnnounced returns the last work.Result.Announced, which the status stores as one of two reasons.
func expiryAnnounced(permission *rbacv1alpha1.ClusterPermission) bool {
	reason := reasonAfterEnd(permission)
	return reason == validity.ReasonExpiryUnconfirmed || reason == validity.ReasonExpired
}

// endsSoon reports whether some conditions say that the end is near, and it is for this permission to announce that.
func endsSoon(permission *rbacv1alpha1.ClusterPermission, status []metav1.Condition) bool {
	return validity.EndsSoon(status) && permission.Annotations[source.AnnouncedByAnnotation] == ""
}

// announceEnd raises an Event if the status that has just been stored is the first to say that the end is near.
func (r *reconciler) announceEnd(permission *rbacv1alpha1.ClusterPermission, before []metav1.Condition) {
	after := permission.Status.Conditions
	if endsSoon(permission, after) && changedCondition(after, before, validity.ConditionType) != nil {
		period, _ := validity.Of(permission)
		source.AnnounceEnd(r.events, permission, period)
	}
}
