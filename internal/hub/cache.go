package hub

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/lean"
	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/pkg/work"
)

// cacheOptions add to those of delivery, and keep only what the hub's controllers read.
func cacheOptions() cache.Options {
	options := work.CacheOptions()
	options.DefaultTransform = lean.Transform(trim)
	return lean.Paged(options)
}

// trim may drop a field only if no controller sends it back.
func trim(item runtime.Object) {
	switch object := item.(type) {
	case *rbacv1alpha1.ClusterPermission:
		trimPermission(object)
	case *clusterv1.ManagedCluster:
		object.Annotations, object.Spec.ManagedClusterClientConfigs = nil, nil
		object.Status = clusterv1.ManagedClusterStatus{
			Conditions:    only(object.Status.Conditions, func(c metav1.Condition) bool { return c.Type == clusterv1.ManagedClusterConditionAvailable }),
			ClusterClaims: only(object.Status.ClusterClaims, func(claim clusterv1.ManagedClusterClaim) bool { return claim.Name == protocol.OpenShiftClaim }),
		}
	case *addonv1alpha1.ManagedClusterAddOn:
		object.Labels, object.Annotations, object.OwnerReferences, object.Spec.Configs = nil, nil, nil, nil
		object.Status = addonv1alpha1.ManagedClusterAddOnStatus{Namespace: object.Status.Namespace, KubeClientDriver: object.Status.KubeClientDriver}
	case *corev1.Namespace:
		object.Annotations = nil
	}
	if object, hasMetadata := item.(metav1.Object); hasMetadata {
		object.SetManagedFields(nil)
	}
}

func only[T any](items []T, wanted func(T) bool) []T {
	if at := slices.IndexFunc(items, wanted); at >= 0 {
		return []T{items[at]}
	}
	return nil
}

func trimPermission(permission *rbacv1alpha1.ClusterPermission) {
	// The key stays: a merge patch that seemed to remove the last annotation would remove them all.
	if _, found := permission.Annotations[corev1.LastAppliedConfigAnnotation]; found {
		permission.Annotations[corev1.LastAppliedConfigAnnotation] = ""
	}
	permission.Spec = *permission.Spec.DeepCopy() // a decoder leaves room to grow
	permission.Status.Conditions = lean.Conditions(permission.Status.Conditions, nil)
	lists := permission.Status.ResourceStatus
	if lists == nil {
		return
	}
	var last []metav1.Condition
	share := func(conditions *[]metav1.Condition) { last = lean.Conditions(*conditions, last); *conditions = last }
	for _, entries := range [][]rbacv1alpha1.ClusterObjectStatus{lists.ClusterRoles, lists.ClusterRoleBindings} {
		for i := range entries {
			share(&entries[i].Conditions)
		}
	}
	for _, entries := range [][]rbacv1alpha1.NamespacedObjectStatus{lists.Roles, lists.RoleBindings} {
		for i := range entries {
			share(&entries[i].Conditions)
		}
	}
}
