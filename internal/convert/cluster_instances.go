package convert

import (
	"maps"
	"slices"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/internal/fleet"
)

// operatorsLabels are put on namespaces by MTO, and not by Fleetward.
var operatorsLabels = []string{currentTenantLabel, "stakater.com/quota"}

// convertClusterInstances turns each TemplateGroupInstance into a ClusterTemplateInstance, which has the same fields.
func (c *conversion) convertClusterInstances() {
	var operators []*object
	for _, o := range c.each(roleClusterInstance) {
		// The hub's own instances always have an observedGeneration.
		isOperatorsExport := o.isExport() && o.written().get("status", "observedGeneration") == nil
		isOperators := isOperatorsExport || o.text("kind") == kindGroupInstance
		if o.text("kind") == kindGroupInstance {
			o.set(templateGroup+"/v1alpha1", "apiVersion")
			o.set(kindClusterInstance, "kind")
		}
		c.gatherParameters(o, o.fields, "parameters")
		tidySelector(o.part("spec", "selector"))
		reached := slices.Sorted(maps.Keys(o.written().part("status", "deployedNamespaces")))
		hasNoSelector := isEmpty(o.get("spec", "selector"))
		switch {
		case isOperators && isEmpty(o.get("spec", "template")):
			c.loseWhole(o, "spec", "it names no Template")
		case isOperators && hasNoSelector && len(reached) == 0:
			c.loseWhole(o, "spec.selector", "an empty selector may have picked nothing, and here it picks all tenants' namespaces: "+
				"if you mean that, write matchExpressions: [{key: stakater.com/tenant, operator: Exists}]")
		case isOperators:
			operators = append(operators, o)
			c.reportReach(o, reached)
		case hasNoSelector:
			c.warn(o, "spec.selector", "with no selector, it reaches all tenants' namespaces")
		default:
			c.reportReach(o, nil)
		}
	}
	c.reportOnce(fleet.Warning, operators,
		"it now picks among the namespaces of every Tenant on the hub, on all their clusters, and no others")
}

// reportReach names the namespaces that an instance will no longer reach.
func (c *conversion) reportReach(o *object, reached []string) {
	outside := slices.DeleteFunc(reached, func(name string) bool { return c.tenantNameOf(name) != "" })
	if len(outside) > 0 {
		c.lose(o, "spec.selector", "it reaches only tenants' namespaces, and the files give these to no tenant: %s", listOf(outside))
	}
	selector := peek[v1beta1.LabelSelector](o.get("spec", "selector"))
	keys := slices.Collect(maps.Keys(selector.MatchLabels))
	for _, requirement := range selector.MatchExpressions {
		keys = append(keys, requirement.Key)
	}
	for _, key := range operatorsLabels {
		if slices.Contains(keys, key) {
			c.lose(o, "spec.selector", "Fleetward does not put the label %s on new namespaces: select by stakater.com/tenant", key)
		}
	}
}
