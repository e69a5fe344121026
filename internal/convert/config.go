package convert

import (
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/internal/fleet"
)

// configMoves has each field of a v1alpha1 IntegrationConfig, and its place in v1beta1.
var configMoves = [][2]string{
	{"tenantRoles", "accessControl.rbac.tenantRoles"},
	{"openshift.privilegedNamespaces", "accessControl.privileged.namespaces"},
	{"openshift.privilegedServiceAccounts", "accessControl.privileged.serviceAccounts"},
	{"openshift.clusterAdminGroups", "accessControl.privileged.groups"},
	{"openshift.namespaceAccessPolicy.deny", "accessControl.namespaceAccessPolicy.deny"},
	{"openshift.project", "metadata.namespaces"},
	{"openshift.sandbox", "metadata.sandboxes"},
	{"openshift.group", "metadata.groups"},
	{"argocd", "integrations.argocd"},
	{"vault", "integrations.vault"},
	{"rhsso", "integrations.keycloak"},
	{"provision", "components"},
}

func (c *conversion) convertConfigs() {
	configs := c.each(roleConfig)
	for _, o := range configs {
		if o.text("apiVersion") == tenantGroup+"/v1alpha1" {
			o.set(tenantGroup+"/v1beta1", "apiVersion")
			for _, move := range configMoves {
				o.move("spec."+move[0], "spec."+move[1])
			}
		}
		counts := o.name() == v1beta1.IntegrationConfigName && o.text("metadata", "namespace") == c.ConfigNamespace
		switch {
		case counts:
			c.readConfig(o)
		case len(configs) == 1:
			// Anywhere else the hub would ignore it, and give members the default roles, which may be wider.
			o.set(v1beta1.IntegrationConfigName, "metadata", "name")
			o.set(c.ConfigNamespace, "metadata", "namespace")
			c.note(o, "metadata", "it is now %s/%s, the only one that the hub reads", c.ConfigNamespace, v1beta1.IntegrationConfigName)
			c.readConfig(o)
		default:
			c.report(fleet.Fault, o, "metadata", "the hub reads only %s/%s, so this one has no effect: keep one IntegrationConfig",
				c.ConfigNamespace, v1beta1.IntegrationConfigName)
		}
	}
}

func (c *conversion) readConfig(o *object) {
	c.config = new(peek[v1beta1.IntegrationConfigSpec](o.get("spec")))
	if o.get("spec", "accessControl", "requireTenantLabel") == nil {
		c.note(o, "spec.accessControl", "only tenants' owners must label their namespaces here: "+
			"set requireTenantLabel to ask that of everyone, as Multi Tenant Operator does")
	}
}

// sharedLists returns the lists of kinds that a tenant's AppProject inherits.
func (c *conversion) sharedLists() v1beta1.ResourceLists {
	if same(c.config.Integrations.ArgoCD, v1beta1.ArgoCD{}) {
		return c.config.ArgoCD.ResourceLists
	}
	return c.config.Integrations.ArgoCD.ResourceLists
}
