package tenant

import (
	"fmt"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/grants"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/tenant/render"
	"github.com/fleetward/fleetward/pkg/work"
)

// Whoever has a namespace can act as any of its service accounts. So the guard keeps tenants' owners from creating a
// namespace whose accounts a ClusterPermission binds. If the namespace came first, the admin gets a warning.

type permission = rbacv1alpha1.ClusterPermission

// accountNamespaces are the namespaces whose service accounts one permission binds.
type accountNamespaces struct {
	// all also has those that the spec has dropped, until the cluster confirms that.
	all sets.Set[string]
	// withOutsideRights are those whose accounts the spec gives rights outside their own namespace.
	withOutsideRights sets.Set[string]
}

// boundAccounts has the accountNamespaces of a cluster's permissions, by the permission's name.
type boundAccounts map[string]accountNamespaces

// unknownPermission is the key, in boundAccounts, of the namespaces that an earlier hub reserved.
// No permission has this name.
const unknownPermission = ""

// reservedBy reads the reserved names back from the guard's works, for a hub that has just started.
func reservedBy(delivered []work.Delivered) boundAccounts {
	return boundAccounts{unknownPermission: {all: render.BoundNamespacesIn(delivered)}}
}

// accountNamespacesIn reads a spec. It counts entries that are at fault too, since they grant once they are corrected.
// The cluster keeps the accounts of ManagedServiceAccounts in managedNamespace.
func accountNamespacesIn(spec *rbacv1alpha1.ClusterPermissionSpec, managedNamespace string) accountNamespaces {
	namespaces := accountNamespaces{all: sets.New[string](), withOutsideRights: sets.New[string]()}
	add := func(bindingNamespace string, single *rbacv1.Subject, subjects []rbacv1.Subject) {
		if len(subjects) == 0 && single != nil {
			subjects = []rbacv1.Subject{*single}
		}
		for _, s := range subjects {
			namespace := accountNamespaceOf(s, bindingNamespace, managedNamespace)
			if len(validation.IsDNS1123Label(namespace)) > 0 {
				continue
			}
			namespaces.all.Insert(namespace)
			if namespace != bindingNamespace {
				namespaces.withOutsideRights.Insert(namespace)
			}
		}
	}
	for _, binding := range spec.ClusterRoleBindings {
		add("", binding.Subject, binding.Subjects)
	}
	if len(spec.ClusterRoleBindings) == 0 && spec.ClusterRoleBinding != nil {
		add("", spec.ClusterRoleBinding.Subject, spec.ClusterRoleBinding.Subjects)
	}
	for _, binding := range spec.RoleBindings {
		add(binding.Namespace, binding.Subject, binding.Subjects)
	}
	return namespaces
}

// accountNamespaceOf returns the namespace of the service accounts that a subject stands for, or "".
func accountNamespaceOf(s rbacv1.Subject, bindingNamespace, managedNamespace string) string {
	if s.Kind == "ManagedServiceAccount" {
		return managedNamespace
	}
	return grants.AccountNamespace(s, bindingNamespace)
}

// boundAccountsOf reads a cluster's permissions. What one of them bound before stays until it is confirmed to be gone.
func boundAccountsOf(permissions []permission, managedNamespace string, before boundAccounts) boundAccounts {
	// An earlier hub reserved these names, and no spec has them now. Any unconfirmed permission may be the one that dropped them.
	dropped := before[unknownPermission].all.Clone()
	stated := make([]accountNamespaces, len(permissions))
	for i := range permissions {
		stated[i] = accountNamespacesIn(&permissions[i].Spec, managedNamespace)
		dropped.Delete(stated[i].all.UnsortedList()...)
	}
	bound := boundAccounts{}
	for i, namespaces := range stated {
		p := &permissions[i]
		if !isConfirmed(p) {
			namespaces.all = namespaces.all.Union(before[p.Name].all).Union(dropped)
		}
		if namespaces.all.Len() > 0 {
			bound[p.Name] = namespaces
		}
	}
	return bound
}

// isConfirmed reports whether the cluster has a permission's current spec, and nothing more.
func isConfirmed(p *permission) bool {
	ready := meta.FindStatusCondition(p.Status.Conditions, rbacv1alpha1.ConditionTypeReady)
	isCurrent := ready != nil && ready.ObservedGeneration == p.Generation
	return isCurrent && (ready.Status == metav1.ConditionTrue || validity.IsAtRest(ready.Reason))
}

// namespaces returns the names that owners cannot take, sorted.
func (bound boundAccounts) namespaces() []string {
	names := sets.New[string]()
	for _, namespaces := range bound {
		maps.Copy(names, namespaces.all)
	}
	return sets.List(names)
}

// exposure is a permission that gives a joined namespace's service accounts rights outside it.
type exposure struct{ permission, namespace string }

// exposuresIn looks among the namespaces that a cluster reports for a tenant.
// Only those that joined count, since an admin chose the names of the others.
func (bound boundAccounts) exposuresIn(reported []fleetwardv1alpha1.ReportedNamespace) []exposure {
	joined := sets.New[string]()
	for _, ns := range reported {
		if ns.Origin == fleetwardv1alpha1.OriginJoined {
			joined.Insert(ns.Name)
		}
	}
	var found []exposure
	for _, name := range slices.Sorted(maps.Keys(bound)) {
		for _, namespace := range sets.List(bound[name].withOutsideRights.Intersection(joined)) {
			found = append(found, exposure{permission: name, namespace: namespace})
		}
	}
	return found
}

func (e exposure) describe(tenant string) string {
	message := fmt.Sprintf("ClusterPermission %s binds a service account of namespace %s, which joined tenant %s by its label, "+
		"so the tenant's owners and editors can use those rights; if that is meant, list the namespace in the Tenant",
		e.permission, e.namespace, tenant)
	return text.Shorten(message, render.MaxMessageBytes)
}

// exposuresOf returns the exposures that a tenant's report shows. The report may be nil.
func (bound boundAccounts) exposuresOf(r *report) []exposure {
	if r == nil || len(bound) == 0 {
		return nil
	}
	return bound.exposuresIn(r.Status.Namespaces)
}
