package fleet

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	templatesv1alpha1 "github.com/fleetward/fleetward/api/templates/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/work"
)

// storedStatus reads the status that the hub wrote on an object. It ignores whatever is about an earlier generation.
func (s *Snapshot) storedStatus(object *unstructured.Unstructured) SourceStatus {
	source := SourceStatus{Ref: refOf(object)}
	conditions := statusOf[v1beta1.Status](object).Conditions
	source.Warnings = s.warningsIn(conditions, object.GetGeneration())
	ready := meta.FindStatusCondition(conditions, v1beta1.ConditionTypeReady)
	current := ready != nil && ready.ObservedGeneration == object.GetGeneration()
	switch {
	case current && source.Kind == KindPermission && !s.periodIsReported(object, conditions, ready):
		current = false
		source.Readiness = Readiness{metav1.ConditionUnknown, ReasonNotObserved, "the hub has yet to report on its start or its end"}
	case current:
		source.Readiness = Readiness{ready.Status, ready.Reason, ready.Message}
	default:
		source.Readiness = Readiness{metav1.ConditionUnknown, ReasonNotObserved,
			fmt.Sprintf("the hub has yet to report on generation %d", object.GetGeneration())}
	}
	switch source.Kind {
	case KindPermission:
		source.Clusters = []ClusterStatus{{Name: source.Namespace, Readiness: source.Readiness}}
		if current {
			source.addPermission(statusOf[rbacv1alpha1.ClusterPermissionStatus](object))
		}
	case KindInstance:
		if current {
			source.addInstance(statusOf[templatesv1alpha1.ClusterTemplateInstanceStatus](object))
		}
	case KindTenant:
		if current {
			status := statusOf[v1beta2.TenantStatus](object)
			source.addTenant(status)
			if s.onlyCluster != "" {
				source.Warnings = s.warningsForCluster(source.Warnings, &status)
			}
		}
	}
	return source
}

func (s *SourceStatus) addPermission(status rbacv1alpha1.ClusterPermissionStatus) {
	// A binding whose entry is invalid repeats that fault, which is shown only once.
	isFault := map[string]bool{}
	for _, fault := range status.InvalidEntries {
		s.Faults = append(s.Faults, v1beta2.InvalidEntry(fault))
		isFault[fault.Field+": "+fault.Message] = true
	}
	lists := cmp.Or(status.ResourceStatus, &rbacv1alpha1.ResourceStatus{})
	add := func(ref Ref, conditions []metav1.Condition) {
		applied := meta.FindStatusCondition(conditions, rbacv1alpha1.ConditionTypeApplied)
		if applied != nil && applied.Status == metav1.ConditionFalse && !isFault[applied.Message] {
			manifest := ManifestStatus{Ref: ref, State: Failed, Message: applied.Message}
			if applied.Reason == work.ReasonProgressing {
				manifest.State = Pending
			}
			s.Clusters[0].Manifests = append(s.Clusters[0].Manifests, manifest)
		}
	}
	for kind, entries := range map[string][]rbacv1alpha1.ClusterObjectStatus{
		protocol.KindClusterRole: lists.ClusterRoles, protocol.KindClusterRoleBinding: lists.ClusterRoleBindings,
	} {
		for _, entry := range entries {
			add(Ref{Kind: kind, Name: entry.Name}, entry.Conditions)
		}
	}
	for kind, entries := range map[string][]rbacv1alpha1.NamespacedObjectStatus{
		protocol.KindRole: lists.Roles, protocol.KindRoleBinding: lists.RoleBindings,
	} {
		for _, entry := range entries {
			add(Ref{kind, entry.Namespace, entry.Name}, entry.Conditions)
		}
	}
}

func (s *SourceStatus) addTenant(status v1beta2.TenantStatus) {
	s.Faults = status.InvalidEntries
	s.listsAllUnready = s.Ready == metav1.ConditionTrue || listsEveryCluster(&status)
	for _, listed := range status.Clusters {
		// The hub lists ready clusters last, so it has room for one only after all the others.
		s.listsAllUnready = s.listsAllUnready || listed.Ready == metav1.ConditionTrue
		cluster := ClusterStatus{
			Name: listed.Name, Readiness: Readiness{listed.Ready, listed.Reason, listed.Message},
			Hibernation: listed.Hibernation, Leftovers: listed.Leftovers,
		}
		for _, failed := range listed.Failures {
			ref := Ref{failed.Kind, failed.Namespace, failed.Name}
			cluster.Manifests = append(cluster.Manifests, ManifestStatus{ref, Failed, failed.Reason, failed.Message})
		}
		s.Clusters = append(s.Clusters, cluster)
	}
}

// addInstance adds the clusters on which a ClusterTemplateInstance is not ready. Its objects are listed with their tenants.
func (s *SourceStatus) addInstance(status templatesv1alpha1.ClusterTemplateInstanceStatus) {
	for _, listed := range status.Clusters {
		s.Clusters = append(s.Clusters, ClusterStatus{Name: listed.Name, Readiness: Readiness{listed.Ready, listed.Reason, listed.Message}})
	}
}

func listsEveryCluster(status *v1beta2.TenantStatus) bool {
	return status.Summary != nil && int(status.Summary.Total) == len(status.Clusters)
}
