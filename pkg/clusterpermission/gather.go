package clusterpermission

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/protocol"
)

// gather reads what rendering a permission depends on.
func (r *reconciler) gather(ctx context.Context, permission *rbacv1alpha1.ClusterPermission) (Input, error) {
	input := Input{Permission: permission}
	var cluster clusterv1.ManagedCluster
	if err := r.client.Get(ctx, types.NamespacedName{Name: permission.Namespace}, &cluster, client.UnsafeDisableDeepCopy); client.IgnoreNotFound(err) != nil {
		return input, err
	}
	input.OpenShift = isOpenShift(&cluster)
	if permission.DeletionTimestamp != nil {
		return input, nil
	}

	if len(selectorsOf(&permission.Spec)) > 0 {
		var namespaces corev1.NamespaceList
		if err := r.client.List(ctx, &namespaces, client.UnsafeDisableDeepCopy); err != nil {
			return input, err
		}
		input.Namespaces = make(map[string]labels.Set, len(namespaces.Items))
		for i := range namespaces.Items {
			// Agents' namespaces exist on no managed cluster, and must not turn a broad selector unready.
			if namespace := &namespaces.Items[i]; namespace.Labels[protocol.ClusterLabel] == "" {
				input.Namespaces[namespace.Name] = namespace.Labels
			}
		}
	}

	if usesAccounts(&permission.Spec) {
		input.Accounts, input.AccountsError = r.accounts.in(ctx, permission.Namespace)
		var addon addonv1alpha1.ManagedClusterAddOn
		if err := r.client.Get(ctx, types.NamespacedName{Namespace: permission.Namespace, Name: accountAddon}, &addon); client.IgnoreNotFound(err) != nil {
			return input, err
		}
		input.AccountNamespace = accountNamespace(&addon)
	}
	return input, nil
}

func accountNamespace(addon *addonv1alpha1.ManagedClusterAddOn) string {
	return cmp.Or(addon.Status.Namespace, addon.Spec.InstallNamespace) //nolint:staticcheck // older addons set only this field
}

func isOpenShift(cluster *clusterv1.ManagedCluster) bool {
	return cluster.Labels["vendor"] == "OpenShift" ||
		slices.ContainsFunc(cluster.Status.ClusterClaims, func(claim clusterv1.ManagedClusterClaim) bool { return claim.Name == "id.openshift.io" })
}

func selectorsOf(spec *rbacv1alpha1.ClusterPermissionSpec) []*metav1.LabelSelector {
	var selectors []*metav1.LabelSelector
	for i := range spec.Roles {
		selectors = append(selectors, spec.Roles[i].NamespaceSelector)
	}
	for i := range spec.RoleBindings {
		selectors = append(selectors, spec.RoleBindings[i].NamespaceSelector)
	}
	return slices.DeleteFunc(selectors, func(selector *metav1.LabelSelector) bool { return selector == nil })
}

// selectorOf reports the same fault every time. Kubernetes' own function picks among several at
// random, which would rewrite the status without end.
func selectorOf(spec *metav1.LabelSelector) (labels.Selector, error) {
	for _, key := range slices.Sorted(maps.Keys(spec.MatchLabels)) {
		if _, err := labels.ValidatedSelectorFromSet(labels.Set{key: spec.MatchLabels[key]}); err != nil {
			return nil, fmt.Errorf("matchLabels: %w", err)
		}
	}
	return metav1.LabelSelectorAsSelector(spec)
}

func usesAccounts(spec *rbacv1alpha1.ClusterPermissionSpec) bool {
	return slices.ContainsFunc(bindingEntries(spec), func(entry bindingEntry) bool {
		return slices.ContainsFunc(entry.stated(), func(subject rbacv1.Subject) bool { return subject.Kind == accountKind })
	})
}
