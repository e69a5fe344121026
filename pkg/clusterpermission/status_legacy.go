package clusterpermission

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/conditions"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/work"
)

// These conditions keep the types and reasons of OCM's cluster-permission controller, since scripts and ACM read them.

// maxMissingRolesBytes keeps the messages of both kinds of role within the room that a status leaves for conditions.
const maxMissingRolesBytes = 16 << 10

const reasonTooManyToList = "TooManyToList"

func (in statusInput) applied() metav1.Condition {
	const conditionType = rbacv1alpha1.ConditionTypeAppliedRBACManifestWork
	result := *in.result
	result.Objects = in.written()
	status, problem := result.Readiness()
	switch {
	case in.permission.DeletionTimestamp != nil:
		return conditions.New(conditionType, metav1.ConditionFalse, source.ReasonDeleting, "the permission is being deleted")
	case len(in.rendered.Faults) > 0:
		return conditions.New(conditionType, metav1.ConditionFalse, "FailedBuildManifestWork", work.Summarize(in.faults()).Message)
	case in.within.hasEnded() || in.within.isYetToStart():
		return in.appliedOutsidePeriod()
	case status == metav1.ConditionTrue:
		return conditions.New(conditionType, status, "AppliedManifestWorkComplete", "every object is applied")
	case len(result.Failures) > 0 || len(result.FailedObjects()) > 0:
		return conditions.New(conditionType, status, "AppliedManifestWorkFailed", problem.Message)
	}
	return conditions.New(conditionType, status, "ApplyRBACManifestWorkNotComplete", problem.Message)
}

func (in statusInput) validation() metav1.Condition {
	const conditionType = rbacv1alpha1.ConditionTypeValidation
	switch {
	case !hasBindings(&in.permission.Spec):
		return conditions.New(conditionType, metav1.ConditionFalse, "FailedValidationNoBindingsDefined", "no bindings defined")
	case slices.ContainsFunc(in.result.Failures, func(p work.Problem) bool { return p.Reason == work.ReasonClusterNotFound }):
		return conditions.New(conditionType, metav1.ConditionFalse, "FailedValidationNotInManagedClusterNamespace",
			fmt.Sprintf("the namespace %s is not named after a ManagedCluster", in.permission.Namespace))
	case len(in.rendered.Faults) > 0:
		problem := work.Summarize(in.faults())
		return conditions.New(conditionType, metav1.ConditionFalse, problem.Reason, problem.Message)
	}
	return conditions.New(conditionType, metav1.ConditionTrue, "Valid", "every entry is valid")
}

func (in statusInput) rolesExist(conditionType, kind string) metav1.Condition {
	var missing []string
	unchecked := false
	for _, object := range in.result.Objects {
		if object.Key.Kind != kind || !object.ReadOnly {
			continue
		}
		switch {
		case object.Reason == protocol.ReasonNotFound:
			missing = append(missing, object.Key.Path())
		case object.State != work.Applied || in.result.Stale != nil:
			unchecked = true
		}
	}
	// ACM's role assignments split all that follows "not found: ", and take a role that is not named there for found.
	named := strings.Join(missing, ", ")
	switch {
	case len(named) > maxMissingRolesBytes:
		return conditions.New(conditionType, metav1.ConditionUnknown, reasonTooManyToList,
			"the cluster lacks "+text.Count(len(missing), kind)+", which are too many to name")
	case len(missing) > 0:
		return conditions.New(conditionType, metav1.ConditionFalse, kind+"sNotFound", "on the cluster, these "+kind+"s were not found: "+named)
	case unchecked:
		return conditions.New(conditionType, metav1.ConditionUnknown, "NotChecked", "the cluster has not reported on every "+kind)
	}
	return conditions.New(conditionType, metav1.ConditionTrue, "All"+kind+"sFound",
		"every existing "+kind+" that a binding refers to is on the cluster")
}
