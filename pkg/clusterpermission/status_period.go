package clusterpermission

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/conditions"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/work"
)

// readyAfterEnd says Expired only once the cluster has confirmed that everything is gone. The problem is the delivery's.
func (in statusInput) readyAfterEnd(problem work.Problem) metav1.Condition {
	period, _ := validity.Of(in.permission)
	ended := "the grant ended at " + validity.Format(period.ExpiresAt)
	notReady := func(reason, message string) metav1.Condition {
		return conditions.New(rbacv1alpha1.ConditionTypeReady, metav1.ConditionFalse, reason, message)
	}
	// The hub stops waiting for a cluster that has left, which confirms nothing. An earlier confirmation still stands.
	isConfirmed := len(in.result.Failures) == 0 || reasonAfterEnd(in.permission) == validity.ReasonExpired
	switch {
	case in.result.Gone && isConfirmed:
		return notReady(validity.ReasonExpired, fmt.Sprintf("%s, and nothing of it is left on %s", ended, in.permission.Namespace))
	case in.result.Gone || problem.Reason == work.ReasonRemovalBlocked:
		return notReady(problem.Reason, ended+": "+problem.Message)
	case !in.result.Announced:
		return notReady(work.ReasonRemovalBlocked, ended+", and the cluster cannot be told yet: "+problem.Message)
	}
	// The next reconcile reads this reason back, in expiryAnnounced.
	return notReady(validity.ReasonExpiryUnconfirmed, ended+": "+cmp.Or(problem.Message, "the cluster has yet to confirm the removal"))
}

// onlyAwaitsStart reports whether the start is all that there is to tell of. A fault is better known before the start,
// and so is a removal that a later start has caused.
func (in statusInput) onlyAwaitsStart(delivery *work.Result) bool {
	return in.within.isYetToStart() && len(delivery.Failures)+len(delivery.FailedObjects()) == 0 && !delivery.Removing
}

func (in statusInput) readyBeforeStart() metav1.Condition {
	message := "the grant starts at " + validity.Format(in.rendered.Period.NotBefore)
	return conditions.New(rbacv1alpha1.ConditionTypeReady, metav1.ConditionFalse, validity.ReasonNotYetValid, message)
}

// appliedOutsidePeriod keeps ACM from showing a grant as applied when it has no objects to apply.
func (in statusInput) appliedOutsidePeriod() metav1.Condition {
	ready := in.ready()
	return conditions.New(rbacv1alpha1.ConditionTypeAppliedRBACManifestWork, metav1.ConditionFalse, ready.Reason, ready.Message)
}
