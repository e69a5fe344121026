package clusterpermission

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/events"
	"github.com/fleetward/fleetward/pkg/work"
)

// news returns the problems that a new status shows and the stored one does not; each gets an Event.
func (f statusFold) news(after *rbacv1alpha1.ClusterPermissionStatus) []work.Problem {
	before := &f.permission.Status
	var news []work.Problem
	for _, fault := range after.InvalidEntries {
		if !slices.Contains(before.InvalidEntries, fault) {
			news = append(news, problemOf(fault))
		}
	}
	listedBefore, listedAfter := listedObjects(before), listedObjects(after)
	for _, object := range f.result.Objects {
		if object.State == work.Failed && says(listedAfter[object.Key], listedBefore[object.Key], rbacv1alpha1.ConditionTypeApplied) != nil {
			news = append(news, object.Described())
		}
	}
	for _, conditionType := range []string{rbacv1alpha1.ConditionTypeValidateRolesExist, rbacv1alpha1.ConditionTypeValidateClusterRolesExist} {
		if c := says(after.Conditions, before.Conditions, conditionType); c != nil && c.Status == metav1.ConditionFalse {
			news = append(news, work.Problem{Reason: c.Reason, Message: c.Message})
		}
	}
	if c := says(after.Conditions, before.Conditions, rbacv1alpha1.ConditionTypeWarning); c != nil {
		news = append(news, work.Problem{Reason: c.Reason, Message: c.Message})
	}
	if says(after.Conditions, before.Conditions, rbacv1alpha1.ConditionTypeReady) != nil && len(f.result.Failures) > 0 {
		news = append(news, work.Summarize(f.result.Failures))
	}
	return news[:min(len(news), events.Burst)]
}

// says returns the condition of a type if it says something that it did not say before.
func says(after, before []metav1.Condition, conditionType string) *metav1.Condition {
	now, then := meta.FindStatusCondition(after, conditionType), meta.FindStatusCondition(before, conditionType)
	if now == nil || then != nil && then.Reason == now.Reason && then.Message == now.Message {
		return nil
	}
	return now
}
