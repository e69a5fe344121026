package fleetpermission

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/work"
)

// maxNewProblems keeps a failure that each cluster words differently from raising an Event for every cluster.
const maxNewProblems = 10

// newProblems returns the problems that a new status shows and the stored one does not. Each gets an Event.
func newProblems(before, after *fleetwardv1alpha1.FleetPermissionStatus) []work.Problem {
	known := sets.New[work.Problem]()
	for _, cluster := range before.Clusters {
		known.Insert(work.Problem{Reason: cluster.Reason, Message: cluster.Message})
	}
	var failing StatusInput
	for _, cluster := range after.Clusters {
		problem := work.Problem{Reason: cluster.Reason, Message: cluster.Message}
		failing.Clusters = append(failing.Clusters, ClusterStatus{Name: cluster.Name, Ready: cluster.Ready, Problem: problem})
	}
	problems := failing.problemsWhere(func(cluster ClusterStatus) bool { return cluster.hasFailed() && !known.Has(cluster.Problem) })
	problems = problems[:min(len(problems), maxNewProblems)]

	// The parent's own faults are the reason of Ready, since they come before the clusters' problems.
	if ready := newCondition(before, after, rbacv1alpha1.ConditionTypeReady); ready != nil && ready.Status == metav1.ConditionFalse {
		isOfACluster := slices.ContainsFunc(failing.Clusters, func(cluster ClusterStatus) bool { return cluster.Reason == ready.Reason })
		if !isOfACluster && !validity.IsAtRest(ready.Reason) && !slices.Contains(underWayReasons, ready.Reason) {
			problems = append(problems, work.Problem{Reason: ready.Reason, Message: ready.Message})
		}
	}
	// While clusters report one after the other, the message changes in nothing but their names. That raises no Event.
	if warning := newCondition(before, after, rbacv1alpha1.ConditionTypeWarning); warning != nil {
		problems = append(problems, work.Problem{Reason: warning.Reason, Message: warning.Message})
	}
	return problems
}

// newCondition returns a condition of the new status, if the stored one has it for another reason or spec, or not at all.
func newCondition(before, after *fleetwardv1alpha1.FleetPermissionStatus, conditionType string) *metav1.Condition {
	then, now := meta.FindStatusCondition(before.Conditions, conditionType), meta.FindStatusCondition(after.Conditions, conditionType)
	isRepeated := now != nil && then != nil && then.Reason == now.Reason && then.ObservedGeneration == now.ObservedGeneration
	if isRepeated {
		return nil
	}
	return now
}

// endsSoon reports whether a status says that the grant is near its end.
func endsSoon(status *fleetwardv1alpha1.FleetPermissionStatus) bool {
	return validity.EndsSoon(status.Conditions)
}

// beginsToEndSoon reports whether a new status is the first to say that of its end.
func beginsToEndSoon(before, after *fleetwardv1alpha1.FleetPermissionStatus) bool {
	timesOf := func(status *fleetwardv1alpha1.FleetPermissionStatus) string {
		return meta.FindStatusCondition(status.Conditions, validity.ConditionType).Message
	}
	return endsSoon(after) && (!endsSoon(before) || timesOf(before) != timesOf(after))
}
