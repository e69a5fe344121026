package fleet

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/pkg/clusterpermission"
)

func (r *Review) checkPermission(permission *rbacv1alpha1.ClusterPermission) {
	r.checkPermissionOf(Ref{KindPermission, permission.Namespace, permission.Name}, permission)
}

// checkPermissionOf reports on a document, which is the permission or its parent.
func (r *Review) checkPermissionOf(ref Ref, permission *rbacv1alpha1.ClusterPermission) {
	if r.pastLimits() {
		return
	}
	spec := &permission.Spec
	given := r.plan.inputOf(permission)
	given.OpenShift = r.assumed.OpenShift
	given.AccountNamespace = r.assumed.AddonNamespace
	given.Accounts = sets.New(clusterpermission.AccountsOf(spec)...)
	given.Cluster = clusterpermission.ClusterNamespaces{}
	rendered := clusterpermission.Render(given)
	r.noteClusterSelectors(ref, rendered)
	r.checkPeriod(ref, &rendered)
	r.keep(ref, rendered.Objects)
	for _, fault := range rendered.Faults {
		r.add(ref, Fault, inSpecOf(ref, fault.Field), "%s", fault.Message)
	}
	for _, warning := range rendered.Warnings {
		if warning.Message != clusterpermission.NoNamespaceSelected {
			r.add(ref, Warning, warning.Field, "%s", warning.Message)
		}
	}
	if spec.ClusterRoleBinding == nil && len(spec.ClusterRoleBindings)+len(spec.RoleBindings) == 0 && !r.documents[ref].Refused {
		r.add(ref, Warning, "spec", "it has no bindings, and grants nothing")
	}
	if permission.Namespace == metav1.NamespaceDefault {
		r.add(ref, Warning, "metadata.namespace", "the namespace chooses the cluster, and is default; set it, or pass -n")
	}
	if given.Namespaces != nil {
		r.add(ref, Note, "spec", "a namespaceSelector matches the hub's namespaces; offline, only the Namespaces in the files count")
	}
	if len(given.Accounts) > 0 {
		r.add(ref, Note, "spec", "its ManagedServiceAccounts are taken to exist, in the cluster's namespace %s", given.AccountNamespace)
	}
}
