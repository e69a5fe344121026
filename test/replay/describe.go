package replay

import (
	"fmt"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	templatesv1alpha1 "github.com/fleetward/fleetward/api/templates/v1alpha1"
	tenantv1beta2 "github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
)

// ReadyOf returns the Ready condition of a permission, a Tenant or a ClusterTemplateInstance, or nil.
func ReadyOf(object client.Object) *metav1.Condition {
	switch source := object.(type) {
	case *rbacv1alpha1.ClusterPermission:
		return meta.FindStatusCondition(source.Status.Conditions, "Ready")
	case *templatesv1alpha1.ClusterTemplateInstance:
		return meta.FindStatusCondition(source.Status.Conditions, "Ready")
	case *fleetwardv1alpha1.FleetPermission:
		return meta.FindStatusCondition(source.Status.Conditions, "Ready")
	case *tenantv1beta2.Tenant:
		return meta.FindStatusCondition(source.Status.Conditions, "Ready")
	}
	return nil
}

// IsReady is false once an edit or a deletion has overtaken the condition.
func IsReady(object client.Object) bool {
	ready := ReadyOf(object)
	return ready != nil && ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == object.GetGeneration()
}

// String is the write's line in a history.
func (w *Write) String() string {
	return fmt.Sprintf("%d %s %s %s", w.Revision, w.Cluster, w.Key, Describe(w.After))
}

// Describe has what it takes to follow a failure through a history of writes.
func Describe(object client.Object) string {
	if object == nil {
		return "gone"
	}
	text := fmt.Sprintf("uid=%.4s generation=%d", object.GetUID(), object.GetGeneration())
	if object.GetDeletionTimestamp() != nil {
		text += " deleting"
	}
	if ready := ReadyOf(object); ready != nil {
		text += fmt.Sprintf(" Ready=%s for %d: %s: %s", ready.Status, ready.ObservedGeneration, ready.Reason, ready.Message)
	}
	ref, subjects, rules := RBACOf(object)
	for _, subject := range subjects {
		if subject.Kind == rbacv1.UserKind {
			text += fmt.Sprintf(" %s:%s", subject.Name, ref.Name)
		}
	}
	if rules != nil {
		text += fmt.Sprint(" ", AllowedBy(rules))
	}
	switch KeyOf(object).Kind {
	case "Namespace", "NetworkPolicy", "ConfigMap", "ResourceQuota":
		text += fmt.Sprint(" ", object.GetAnnotations())
	}
	if work, isWork := object.(*workv1.ManifestWork); isWork {
		text += fmt.Sprintf(" manifests=%d", len(work.Spec.Workload.Manifests))
		for _, c := range work.Status.Conditions {
			text += fmt.Sprintf(" %s=%s for %d", c.Type, c.Status, c.ObservedGeneration)
		}
	}
	return text
}
