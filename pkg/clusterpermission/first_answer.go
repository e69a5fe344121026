package clusterpermission

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/background"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/work"
)

// A hub that has lost a permission's works, as in a restore, cannot tell what its selectors have given, and a new work
// without that would revoke it. So the delivery waits for the agent's first answer. The wait always has a limit, since
// an agent that cannot answer may still be able to revoke. A deletion and an end do not come this way.

// restoreLimit is how long a silent agent has to find a restored hub, if the permission shows no sign of a revocation.
const restoreLimit = time.Hour

// awaitFirstAnswer returns what there is to report if a delivery has to wait for the agent's first answer, and else nil.
func (r *reconciler) awaitFirstAnswer(ctx context.Context, permission *rbacv1alpha1.ClusterPermission, rendered Rendered) *work.Result {
	if len(rendered.Unanswered) == 0 {
		return nil
	}
	name := client.ObjectKeyFromObject(permission)
	presence, err := r.deliverer.PresenceOf(ctx, name.Namespace, kind, name.Name)
	if err != nil || !mayHaveLostWorks(presence) {
		return nil
	}
	// If a race is lost, the report that won it wakes the permission.
	if background.IsRefusal(r.reports.ask(ctx, name, rendered.Selectors)) {
		return nil
	}
	return resultWhileWaiting(permission, rendered, presence.Stale, r.reports.of(name), r.clock.Now())
}

// mayHaveLostWorks reports whether the agent may have grants that no work shows, and that are meant to stay.
func mayHaveLostWorks(presence work.Presence) bool {
	return presence.Open && !presence.Live && !presence.Leaving && !presence.OnKlusterlet
}

// resultWhileWaiting returns nil once the wait is over. The report is nil until the question is stored.
func resultWhileWaiting(
	permission *rbacv1alpha1.ClusterPermission, rendered Rendered, stale *work.Problem, report *namespaceReport, now time.Time,
) *work.Result {
	// With a fault in its period a permission grants nothing, whatever the answer.
	_, mistakes := validity.Of(permission)
	if len(mistakes) > 0 {
		return nil
	}
	result := &work.Result{Applier: work.Agent, Stale: stale}
	// An answer that has arrived since the render wakes the permission, however late it is.
	if report != nil && !wasAnswered(report) {
		limit := answerLimit
		if stale != nil && !mayRevoke(permission) {
			limit = restoreLimit
		}
		result.RequeueAfter = report.CreationTimestamp.Add(limit).Sub(now)
		if result.RequeueAfter <= 0 {
			return nil
		}
	}
	for _, object := range rendered.Objects {
		result.Objects = append(result.Objects, work.ObjectStatus{Key: object.Key(), ReadOnly: object.ReadOnly, State: work.Pending})
	}
	noteUnanswered(result, rendered.Unanswered, report, now)
	return result
}

// mayRevoke reports whether a permission may grant less than when it was created or restored.
func mayRevoke(permission *rbacv1alpha1.ClusterPermission) bool {
	wasEdited := permission.Generation > 1
	readsOtherObjects := len(selectorsOf(&permission.Spec)) > 0 || len(AccountsOf(&permission.Spec)) > 0
	return wasEdited || readsOtherObjects
}
