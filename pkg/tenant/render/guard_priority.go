package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// This file has the rules on priority classes that hold for every tenant, with or without restrictions.

// systemPriorityClasses are on every cluster, and Kubernetes lets any pod have them. Such a pod evicts any other,
// Fleetward's agents included, so a tenant may use one only if it lists it.
var systemPriorityClasses = []string{"system-cluster-critical", "system-node-critical"}

// podRules returns the policy that keeps Kubernetes' system classes, and the agents' class, from tenants. A cluster that
// keeps its own high classes from them must not find that Fleetward has added one, so the agents' class is refused
// whoever the caller is. Nobody has asked for the rule on the system classes, so it spares privileged callers and
// Kubernetes' controllers. A member is refused the workload itself, and one that exists can still replace its pods.
func (g *guard) podRules() *policyBuilder {
	classOf := func(object string) string {
		return `string((` + strings.ReplaceAll(podSpec, "$object", "dyn("+object+")") + `).?priorityClassName.orValue(""))`
	}
	p := g.newObjectPolicy(workloads()...)
	// The guard's other policies skip the control plane, which would let a workload's pods through.
	p.MatchConditions = nil
	p.onlyIf("high-priority", classOf("object")+" in "+listOf(quoted(append(slices.Clone(systemPriorityClasses), protocol.AgentName))))

	p.let("class", classOf("object"))
	// Whatever has the class already can still be edited, scaled down and deleted.
	p.let("addsClass", "variables.inTenants && (oldObject == null || "+classOf("oldObject")+" != variables.class)")
	p.let("listed", fmt.Sprintf("%s.split(%q)", namespaceAnnotation(protocol.RestrictionPrefix+onPriorityClasses), listSeparator))
	refuse := func(when, why string) {
		p.refuse("variables.addsClass && "+when, `"Cannot " + request.operation + " " + request.kind.kind + " " + variables.name + `+
			`": tenant " + variables.tenant + " may not use the priority class " + strings.quote(variables.class) + "; `+why+`"`)
	}
	refuse(fmt.Sprintf("variables.class == %q", protocol.AgentName), "it is for Fleetward's agents only")
	refuse(allOf("!(strings.quote(variables.class) in variables.listed)", isNotControlPlane, "variables.guarded"),
		"it may use Kubernetes' system classes only if the Tenant's podPriorityClasses.allowed lists them")
	return p
}
