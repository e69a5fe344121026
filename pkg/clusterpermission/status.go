package clusterpermission

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/lint"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/conditions"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/work"
)

// Reasons of the Ready condition, beside those of Render and of the packages source and work.
const (
	ReasonIncumbentRunning = "IncumbentRunning"
	ReasonNoBindings       = "NoBindings"
)

// statusInput is all that a permission's status depends on. Working that out needs no client and no clock.
type statusInput struct {
	permission *rbacv1alpha1.ClusterPermission
	within     timing
	rendered   Rendered
	result     *work.Result
	now        metav1.Time
}

func (in statusInput) status() rbacv1alpha1.ClusterPermissionStatus {
	status := rbacv1alpha1.ClusterPermissionStatus{ObservedGeneration: in.permission.Generation, Applier: string(in.result.Applier)}
	current := []metav1.Condition{in.ready(), in.applied()}
	if in.permission.DeletionTimestamp == nil {
		in.list(&status)
		listsNothing := status.ResourceStatus == nil && status.Summary.Total > 0
		current = append(current, in.specConditions(listsNothing)...)
	}
	if in.within != (timing{}) {
		current = append(current, metav1.Condition(in.within))
	}
	status.Conditions = conditions.Stamp(in.permission.Status.Conditions, in.permission.Generation, in.now, current...)
	return status
}

// specConditions returns the conditions that judge the spec, which a permission that is being deleted does without.
// So does one that has ended.
func (in statusInput) specConditions(listsNothing bool) []metav1.Condition {
	if in.within.hasEnded() {
		return nil
	}
	judged := []metav1.Condition{in.validation()}
	// The other faults also depend on the hub's namespaces and accounts.
	judged = append(judged, source.Stalled(in.faults(), ReasonInvalidEntry, ReasonReservedName)...)
	if validates(in.permission) {
		clusterRoles := in.rolesExist(rbacv1alpha1.ConditionTypeValidateClusterRolesExist, protocol.KindClusterRole)
		if listsNothing {
			// With no list, this condition is all that keeps ACM's role assignments from taking every binding for applied.
			clusterRoles.Status, clusterRoles.Reason = metav1.ConditionUnknown, reasonTooManyToList
			clusterRoles.Message = "the status has no room for the bindings that are not applied; " + clusterRoles.Message
		}
		judged = append(judged, in.rolesExist(rbacv1alpha1.ConditionTypeValidateRolesExist, protocol.KindRole), clusterRoles)
	}
	if warnings := slices.Concat(in.missingRoles(), in.rendered.Warnings); len(warnings) > 0 {
		judged = append(judged, warningOf(warnings))
	}
	return judged
}

func warningOf(warnings lint.Findings) metav1.Condition {
	const named = 10
	reasons, messages := make([]string, len(warnings)), make([]string, len(warnings))
	for i, warning := range warnings {
		reasons[i] = warning.Reason
		messages[i] = text.Shorten(warning.Field+": "+warning.Message, maxMessageBytes)
	}
	message := text.List(messages, "; ", named)
	return conditions.New(rbacv1alpha1.ConditionTypeWarning, metav1.ConditionTrue, lint.CommonReason(reasons), message)
}

func (in statusInput) faults() []work.Problem {
	problems := make([]work.Problem, len(in.rendered.Faults))
	for i, fault := range in.rendered.Faults {
		problems[i] = source.Fault(fault).Problem()
	}
	return problems
}

// ready is True only if the spec has no fault, and the cluster has confirmed every object and every removal.
func (in statusInput) ready() metav1.Condition {
	result := *in.result
	result.Failures = slices.Concat(result.Failures, in.faults())
	if !validates(in.permission) {
		result.Objects = in.written()
	}
	status, problem := result.Readiness()
	deleting := in.permission.DeletionTimestamp != nil

	const ready = rbacv1alpha1.ConditionTypeReady
	switch {
	case deleting && in.result.Announced:
		// The next reconcile reads this reason back, in deletionAnnounced.
		return conditions.New(ready, metav1.ConditionFalse, source.ReasonDeleting, "access is being revoked: "+problem.Message)
	case deleting:
		return conditions.New(ready, metav1.ConditionFalse, work.ReasonRemovalBlocked, "access cannot be revoked yet: "+problem.Message)
	case in.within.hasEnded():
		return in.readyAfterEnd(problem)
	case in.onlyAwaitsStart(&result):
		return in.readyBeforeStart()
	case status != metav1.ConditionTrue:
		return conditions.New(ready, status, problem.Reason, problem.Message)
	case !hasBindings(&in.permission.Spec):
		return conditions.New(ready, status, ReasonNoBindings, "the permission has no bindings, and grants nothing")
	}
	message := fmt.Sprintf("%s in force on %s", text.Count(len(in.written()), "object"), in.permission.Namespace)
	return conditions.New(ready, status, source.ReasonApplied, message)
}

// onlyStarted reports whether a first status would say no more than that the permission is on its way.
func (in statusInput) onlyStarted() bool {
	return len(in.permission.Status.Conditions) == 0 && len(in.rendered.Warnings) == 0 && in.ready().Reason == work.ReasonProgressing
}

// written returns the objects that the permission creates, as against those that it checks.
func (in statusInput) written() []work.ObjectStatus {
	return slices.DeleteFunc(slices.Clone(in.result.Objects), func(object work.ObjectStatus) bool { return object.ReadOnly })
}
