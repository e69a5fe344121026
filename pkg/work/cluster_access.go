package work

import (
	"context"
	"errors"
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonagent "open-cluster-management.io/addon-framework/pkg/agent"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// agentRoleName names the Role and RoleBinding that give an agent its rights on the hub.
const agentRoleName = "fleetward:agent"

func agentRules() []rbacv1.PolicyRule {
	allow := func(group, resource string, names []string, verbs ...string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, ResourceNames: names, Verbs: verbs}
	}
	ownGroup := fleetwardv1alpha1.GroupVersion.Group
	return []rbacv1.PolicyRule{
		// The agent patches a work for its finalizer. The hub reverts any other edit, and trusts none.
		allow(workv1.GroupName, "manifestworks", nil, "get", "list", "watch", "patch"),
		allow(workv1.GroupName, "manifestworks/status", nil, "update"),
		allow(ownGroup, "tenantreports", nil, "list", "watch"),
		allow(ownGroup, "tenantreports/status", nil, "update"),
		allow(ownGroup, "namespacereports", nil, "list", "watch"),
		allow(ownGroup, "namespacereports/status", nil, "update"),
		allow(ownGroup, "usagereports", protocol.UsageReportNames(), "create", "patch"),
		allow(coordinationv1.GroupName, "leases", []string{protocol.AddonName}, "create", "patch"),
		allow("", "events", nil, "create", "patch"),
	}
}

// agentSubject returns the identity of this cluster's agent alone. OCM's other group for the addon has every cluster's agent in it.
func agentSubject(cluster clusterSnapshot) rbacv1.Subject {
	if usesTokenDriver(cluster) {
		return rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: cluster.name, Name: protocol.AgentName}
	}
	group := addonagent.DefaultGroups(cluster.name, protocol.AddonName)[0]
	return rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: group}
}

func agentAccessMeta(cluster clusterSnapshot) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: protocol.AgentNamespace(cluster.name), Name: agentRoleName}
}

// syncAgentAccess lets the agent into its namespace while the hub accepts its cluster. OCM never
// revokes an addon's certificate, so this binding is all that stops one.
func (d *Deliverer) syncAgentAccess(ctx context.Context, cluster clusterSnapshot) error {
	switch {
	case cluster.namespace == namespaceMissing || cluster.namespace == namespaceForeign || cluster.managedCluster == nil:
		return nil
	case !cluster.managedCluster.Spec.HubAcceptsClient:
		return d.revokeAgentAccess(ctx, cluster)
	case cluster.namespace == namespaceTaken:
		if empty, err := d.clearNamespace(ctx, cluster, false); err != nil || !empty {
			return err
		}
		return d.revokeAgentAccess(ctx, cluster)
	case cluster.namespace != namespaceReady || cluster.managedAddon == nil || cluster.agentLeaving():
		return nil
	}
	role := &rbacv1.Role{ObjectMeta: agentAccessMeta(cluster)}
	_, err := controllerutil.CreateOrUpdate(ctx, d.client, role, func() error {
		role.Rules = agentRules()
		return nil
	})
	if err != nil {
		return err
	}
	binding := &rbacv1.RoleBinding{ObjectMeta: agentAccessMeta(cluster)}
	var spareErr error
	_, err = controllerutil.CreateOrUpdate(ctx, d.client, binding, func() error {
		// The binding names the spare account only once that exists, which saves the hub a watch of its own.
		if usesTokenDriver(cluster) && !slices.Contains(binding.Subjects, spareSubject(cluster)) {
			spareErr = d.createSpareAccount(ctx, cluster)
		}
		binding.RoleRef = rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: protocol.KindRole, Name: agentRoleName}
		binding.Subjects = []rbacv1.Subject{agentSubject(cluster)}
		if usesTokenDriver(cluster) && spareErr == nil {
			binding.Subjects = append(binding.Subjects, spareSubject(cluster))
		}
		return nil
	})
	return errors.Join(err, spareErr)
}

func (d *Deliverer) revokeAgentAccess(ctx context.Context, cluster clusterSnapshot) error {
	var errs []error
	meta := agentAccessMeta(cluster)
	for _, object := range []client.Object{&rbacv1.RoleBinding{ObjectMeta: meta}, &rbacv1.Role{ObjectMeta: meta}} {
		err := d.client.Get(ctx, client.ObjectKeyFromObject(object), object)
		if err == nil {
			err = d.client.Delete(ctx, object)
		}
		errs = append(errs, client.IgnoreNotFound(err))
	}
	return errors.Join(errs...)
}
