package clusterpermission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// NewInput makes a render's input from the hub's objects: the permission's ManagedCluster, the namespaces, and the
// cluster's AccountAddon. An object that does not exist is passed as an empty one. The caller fills in the accounts.
func NewInput(permission *rbacv1alpha1.ClusterPermission, cluster *clusterv1.ManagedCluster, namespaces []corev1.Namespace,
	accountAddon *addonv1alpha1.ManagedClusterAddOn,
) Input {
	input := Input{Permission: permission, OpenShift: protocol.IsOpenShift(cluster), AccountNamespace: accountNamespace(accountAddon)}
	if len(selectorsOf(&permission.Spec)) == 0 {
		return input
	}
	input.Namespaces = make(map[string]labels.Set, len(namespaces))
	for i := range namespaces {
		// Agents' namespaces exist on no managed cluster, and must not make a permission with a broad selector fail.
		if namespace := &namespaces[i]; namespace.Labels[protocol.ClusterLabel] == "" {
			input.Namespaces[namespace.Name] = namespace.Labels
		}
	}
	return input
}

// gather reads what rendering a permission depends on.
func (r *reconciler) gather(ctx context.Context, permission *rbacv1alpha1.ClusterPermission) (Input, error) {
	var cluster clusterv1.ManagedCluster
	var namespaces corev1.NamespaceList
	var addon addonv1alpha1.ManagedClusterAddOn
	err := client.IgnoreNotFound(r.client.Get(ctx, types.NamespacedName{Name: permission.Namespace}, &cluster, client.UnsafeDisableDeepCopy))
	rendered := permission.DeletionTimestamp == nil
	if rendered && len(selectorsOf(&permission.Spec)) > 0 {
		err = errors.Join(err, r.client.List(ctx, &namespaces, client.UnsafeDisableDeepCopy))
	}
	withAccounts := rendered && len(AccountsOf(&permission.Spec)) > 0
	if withAccounts {
		name := types.NamespacedName{Namespace: permission.Namespace, Name: AccountAddon}
		err = errors.Join(err, client.IgnoreNotFound(r.client.Get(ctx, name, &addon)))
	}
	input := NewInput(permission, &cluster, namespaces.Items, &addon)
	input.Applier = lastApplierOf(permission)
	input.CRDIsReplaced = r.crd.isReplaced.Load()
	if rendered && SelectsClusterNamespaces(&permission.Spec) {
		var clusterErr error
		input.Cluster, clusterErr = r.gatherClusterNamespaces(ctx, permission)
		err = errors.Join(err, clusterErr)
	}
	if withAccounts {
		input.Accounts, input.AccountsError = r.accounts.in(ctx, permission.Namespace)
	}
	return input, err
}

func accountNamespace(addon *addonv1alpha1.ManagedClusterAddOn) string {
	return cmp.Or(addon.Status.Namespace, addon.Spec.InstallNamespace) //nolint:staticcheck // Older addons set only this field.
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

// selectorOf parses a selector, and reports the same fault every time. Kubernetes' own function picks among several at
// random, which would rewrite the status without end.
func selectorOf(spec *metav1.LabelSelector) (labels.Selector, error) {
	for _, key := range slices.Sorted(maps.Keys(spec.MatchLabels)) {
		if _, err := labels.ValidatedSelectorFromSet(labels.Set{key: spec.MatchLabels[key]}); err != nil {
			return nil, fmt.Errorf("matchLabels: %w", err)
		}
	}
	return metav1.LabelSelectorAsSelector(spec)
}

// AccountsOf names the ManagedServiceAccounts that a spec binds.
func AccountsOf(spec *rbacv1alpha1.ClusterPermissionSpec) []string {
	var names []string
	for _, entry := range bindingEntries(spec) {
		for _, subject := range entry.stated() {
			if subject.Kind == accountKind {
				names = append(names, subject.Name)
			}
		}
	}
	return names
}
