package clusterpermission

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/events"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/work"
)

// newProblems returns the problems that a new status shows and the stored one does not. Each gets an Event.
func (in statusInput) newProblems(after *rbacv1alpha1.ClusterPermissionStatus) []work.Problem {
	// A FleetPermission raises the Events of its children, once for all clusters.
	if in.permission.Annotations[protocol.FleetPermissionAnnotation] != "" {
		return nil
	}
	before := &in.permission.Status
	var problems []work.Problem
	for _, fault := range after.InvalidEntries {
		if !slices.Contains(before.InvalidEntries, fault) {
			problems = append(problems, source.Fault(fault).Problem())
		}
	}
	listedBefore, listedAfter := listedObjects(before), listedObjects(after)
	for _, object := range in.result.Objects {
		changed := changedCondition(listedAfter[object.Key], listedBefore[object.Key], rbacv1alpha1.ConditionTypeApplied)
		if object.State == work.Failed && changed != nil {
			problems = append(problems, object.Described())
		}
	}
	roleChecks := []string{rbacv1alpha1.ConditionTypeValidateRolesExist, rbacv1alpha1.ConditionTypeValidateClusterRolesExist}
	for _, conditionType := range roleChecks {
		if c := changedCondition(after.Conditions, before.Conditions, conditionType); c != nil && c.Status == metav1.ConditionFalse {
			problems = append(problems, work.Problem{Reason: c.Reason, Message: c.Message})
		}
	}
	if c := changedCondition(after.Conditions, before.Conditions, rbacv1alpha1.ConditionTypeWarning); c != nil {
		problems = append(problems, work.Problem{Reason: c.Reason, Message: c.Message})
	}
	if changedCondition(after.Conditions, before.Conditions, rbacv1alpha1.ConditionTypeReady) != nil && len(in.result.Failures) > 0 {
		problems = append(problems, work.Summarize(in.result.Failures))
	}
	return problems[:min(len(problems), events.Burst)]
}

// changedCondition returns the condition of a type if it says something that it did not say before.
func changedCondition(after, before []metav1.Condition, conditionType string) *metav1.Condition {
	now, then := meta.FindStatusCondition(after, conditionType), meta.FindStatusCondition(before, conditionType)
	if now == nil || then == nil {
		return now
	}
	if then.Reason == now.Reason && then.Message == now.Message {
		return nil
	}
	return now
}
