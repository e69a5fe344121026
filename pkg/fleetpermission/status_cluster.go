package fleetpermission

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/conditions"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/work"
)

// Reasons of the Ready condition, beside those of the children and of package placement.
const (
	ReasonChildAltered = "ChildAltered"
	ReasonNameTaken    = "NameTaken"
	ReasonNoClusters   = "NoClusters"
)

const retainedMessage = "the cluster is not selected, and keeps the permission until that is known to be meant"

// ClusterStatus is a parent's status on one cluster.
type ClusterStatus struct {
	Name string
	// Ready is True if the cluster has confirmed what the spec asks for now. Outside the period, that is no access.
	Ready metav1.ConditionStatus
	work.Problem

	isStalled bool
	// warning is the child's Warning condition, or empty.
	warning work.Problem
}

// underWayReasons are those of a cluster that is not ready, and has not failed.
var underWayReasons = []string{work.ReasonProgressing, work.ReasonHandingOver, source.ReasonDeleting, validity.ReasonExpiryUnconfirmed}

func (s ClusterStatus) hasFailed() bool {
	return s.Ready == metav1.ConditionFalse && !slices.Contains(underWayReasons, s.Reason)
}

func notReady(cluster, reason, message string) ClusterStatus {
	return ClusterStatus{Name: cluster, Ready: metav1.ConditionFalse, Problem: work.Problem{Reason: reason, Message: message}}
}

func revoking(cluster string) ClusterStatus {
	return notReady(cluster, source.ReasonDeleting, "access is being revoked")
}

// unconfirmed is the status of a cluster that has yet to report on what the spec asks for in a phase.
func unconfirmed(cluster string, phase validity.Phase) ClusterStatus {
	if phase == validity.Ended {
		return notReady(cluster, validity.ReasonExpiryUnconfirmed, "the cluster has yet to confirm that access is gone")
	}
	return notReady(cluster, work.ReasonProgressing, "the cluster has yet to confirm the current spec")
}

// currentReady returns a child's Ready condition, or nil unless that describes the child's present spec and times.
// It goes by the condition's own generation, which ACM's CRD stores too.
func currentReady(child *rbacv1alpha1.ClusterPermission) *metav1.Condition {
	if child.DeletionTimestamp == nil && !validity.Describes(child.Status.Conditions, child) {
		return nil
	}
	return conditions.Current(child.Status.Conditions, rbacv1alpha1.ConditionTypeReady, child.Generation)
}

// removalStatus is the status of a cluster whose child is being deleted.
func removalStatus(child *rbacv1alpha1.ClusterPermission) ClusterStatus {
	ready := currentReady(child)
	if ready == nil || ready.Status == metav1.ConditionTrue || validity.IsAtRest(ready.Reason) {
		return revoking(child.Namespace)
	}
	return ClusterStatus{Name: child.Namespace, Ready: ready.Status, Problem: work.Problem{Reason: ready.Reason, Message: ready.Message}}
}

// StatusOn returns the parent's status on the cluster of one of its children. The phase is from PhaseAt.
func (p *Parent) StatusOn(child *rbacv1alpha1.ClusterPermission, phase validity.Phase) ClusterStatus {
	if child.DeletionTimestamp != nil {
		return removalStatus(child)
	}
	ready := currentReady(child)
	if ready == nil || p.repaired(child) != nil {
		return unconfirmed(child.Namespace, phase)
	}
	status := ClusterStatus{
		Name: child.Namespace, Ready: ready.Status, Problem: work.Problem{Reason: ready.Reason, Message: ready.Message},
		isStalled: meta.IsStatusConditionTrue(child.Status.Conditions, source.ConditionStalled),
	}
	reported, isConfirmed := confirmedPhase(ready)
	switch {
	case isConfirmed && reported == phase:
		status.Ready = metav1.ConditionTrue
	case isConfirmed:
		// The start or the end has passed since the child's status was written.
		status = unconfirmed(child.Namespace, phase)
	}
	if warning := meta.FindStatusCondition(child.Status.Conditions, rbacv1alpha1.ConditionTypeWarning); warning != nil {
		status.warning = work.Problem{Reason: warning.Reason, Message: warning.Message}
	}
	return status
}

// confirmedPhase returns the phase that a child's Ready condition confirms, if any.
func confirmedPhase(ready *metav1.Condition) (phase validity.Phase, isConfirmed bool) {
	switch ready.Reason {
	case validity.ReasonNotYetValid:
		return validity.NotYetValid, true
	case validity.ReasonExpired:
		return validity.Ended, true
	}
	return validity.Valid, ready.Status == metav1.ConditionTrue
}

// asRetained returns the status for a cluster that is no longer selected. That is as it should be only once the grant has ended.
func (s ClusterStatus) asRetained(phase validity.Phase) ClusterStatus {
	if s.Ready == metav1.ConditionTrue && phase != validity.Ended {
		s.Ready, s.Reason, s.Message = metav1.ConditionFalse, work.ReasonProgressing, retainedMessage
	}
	return s
}
