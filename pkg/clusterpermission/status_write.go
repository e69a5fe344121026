package clusterpermission

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/metrics"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/conditions"
	"github.com/fleetward/fleetward/pkg/work"
)

// report writes the status that follows from a delivery, and returns how soon to look again.
func (r *reconciler) report(
	ctx context.Context, permission *rbacv1alpha1.ClusterPermission, within timing, rendered Rendered, result *work.Result,
) (time.Duration, error) {
	source.AnnounceUnconfirmed(r.events, permission, result)
	if r.crd.isReplaced.Load() {
		rendered.Warnings = append(slices.Clip(rendered.Warnings), replacedCRDWarning)
	}
	input := statusInput{permission, within, rendered, result, metav1.NewTime(r.clock.Now())}
	age, isNew := r.recentFinalizers.Age(client.ObjectKeyFromObject(permission))
	if isNew && age < firstStatusDelay && input.onlyStarted() {
		return firstStatusDelay - age, nil
	}
	var failureReasons []string
	for _, object := range result.FailedObjects() {
		if !object.ReadOnly || validates(permission) {
			failureReasons = append(failureReasons, object.Reason)
		}
	}
	status := input.status()
	return result.RequeueAfter, r.writeStatus(ctx, permission, status, failureReasons, input.newProblems(&status))
}

// reportNoDelivery sets only Ready, for when the hub delivers nothing.
func (r *reconciler) reportNoDelivery(ctx context.Context, permission *rbacv1alpha1.ClusterPermission, problem work.Problem) error {
	status := *permission.Status.DeepCopy()
	if problem.Reason != ReasonIncumbentRunning {
		// A legacy controller that has been stopped leaves its conditions behind. Beside our Ready, they would look new.
		status.Conditions = slices.DeleteFunc(status.Conditions, func(c metav1.Condition) bool { return c.ObservedGeneration == 0 })
		if status.ObservedGeneration != permission.Generation {
			// ACM's role assignments would take a new binding for applied, since the old list lacks it.
			status.ResourceStatus = nil
		}
	}
	ready := conditions.New(rbacv1alpha1.ConditionTypeReady, metav1.ConditionFalse, problem.Reason, problem.Message)
	ready.ObservedGeneration = permission.Generation
	meta.SetStatusCondition(&status.Conditions, ready)
	return r.writeStatus(ctx, permission, status, nil, []work.Problem{problem})
}

// writeStatus writes a status and its Events, unless it is the stored one. It counts the permission in the metrics either way.
func (r *reconciler) writeStatus(ctx context.Context, permission *rbacv1alpha1.ClusterPermission,
	status rbacv1alpha1.ClusterPermissionStatus, failureReasons []string, newProblems []work.Problem,
) error {
	if r.crd.isReplaced.Load() {
		status = legacyFieldsOf(status)
	}
	if !equality.Semantic.DeepEqual(status, permission.Status) {
		// The server keeps the stored spec on a status update, so none is sent.
		update := &rbacv1alpha1.ClusterPermission{ObjectMeta: *permission.ObjectMeta.DeepCopy(), Status: *status.DeepCopy()}
		if err := r.client.Status().Update(ctx, update); err != nil {
			return client.IgnoreNotFound(err)
		}
		before := permission.Status.Conditions
		permission.Status = status
		r.announceEnd(permission, before)
		source.Announce(r.events, permission, newProblems)
	}
	ready := meta.FindStatusCondition(status.Conditions, rbacv1alpha1.ConditionTypeReady)
	r.metrics.Report(client.ObjectKeyFromObject(permission), metrics.Readiness(ready), failureReasons)
	r.metrics.ReportEndsSoon(client.ObjectKeyFromObject(permission), endsSoon(permission, status.Conditions))
	return nil
}
