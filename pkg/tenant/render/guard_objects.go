package render

import (
	"fmt"
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/work"
)

// This file has the rules for objects inside tenants' namespaces.

const (
	objectsPolicy   = protocol.ObjectPolicyPrefix + "objects"
	exemptionPolicy = protocol.ObjectPolicyPrefix + "sync"
	keptPolicy      = protocol.ObjectPolicyPrefix + "kept"
	podsPolicy      = protocol.ObjectPolicyPrefix + "pods"
)

// objectPolicies returns the policies with their bindings. The first is objectsPolicy.
func (g *guard) objectPolicies() []work.Object {
	const has, lacks = metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist
	labelled := labelledNamespaces()

	var objects []work.Object
	policies := []work.Object{g.objectRules().build(objectsPolicy), g.exemptionRules().build(exemptionPolicy), g.podRules().build(podsPolicy)}
	for _, policy := range policies {
		name := policy.Manifest.GetName()
		// A namespace that loses the label keeps its members until the agent notices,
		// so the second binding still guards it.
		objects = append(objects, policy, policyBinding(name, policy, labelled),
			policyBinding(name+"-unlabelled", policy, namespacesThat(lacks, has)))
	}
	kept := g.keptRules().build(keptPolicy)
	return append(objects, kept, policyBinding(keptPolicy, kept, namespacesThat(has, lacks)))
}

// labelledNamespaces selects the namespaces with a tenant's label. That is on a namespace before the agent owns it,
// while it moves between tenants, and after its release.
func labelledNamespaces() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{
		Key: protocol.TenantLabel, Operator: metav1.LabelSelectorOpExists,
	}}}
}

// namespacesThat selects namespaces by whether they have the tenant's label, and the agent's.
func namespacesThat(tenantLabel, managedLabel metav1.LabelSelectorOperator) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: protocol.TenantLabel, Operator: tenantLabel},
		{Key: protocol.ManagedLabel, Operator: managedLabel},
	}}
}

// ownedNamespaces selects the namespaces that a tenant owns. A privileged one may
// have the tenant's label, but never the agent's.
func ownedNamespaces() *metav1.LabelSelector {
	return namespacesThat(metav1.LabelSelectorOpExists, metav1.LabelSelectorOpExists)
}

// newObjectPolicy begins a policy on namespaced kinds. It defines variables.guarded, which is true of the requests
// that the rules apply to.
func (g *guard) newObjectPolicy(rules ...registrationv1.RuleWithOperations) *policyBuilder {
	p := g.newPolicy(rules...)
	p.letMetadata("namespaceLabels", "dyn(namespaceObject)", "labels")
	p.letMetadata("namespaceAnnotations", "dyn(namespaceObject)", "annotations")
	p.let("tenant", valueOr("variables.namespaceLabels", protocol.TenantLabel, `""`))
	g.letReserved(p, "request.namespace", "variables.namespaceLabels")
	p.let("inTenants", isOwnedByTenant("variables.namespaceAnnotations")+` || variables.tenant != "" && !variables.reserved`)

	// Argo CD syncs whatever members tell it to. So despite its wide rights, it is
	// exempt only if the configuration names it.
	exempt := "variables.privileged"
	argo := g.config.ArgoCD.Namespace
	if argo != "" && argo != g.AgentNamespace {
		exempt = fmt.Sprintf("(variables.user.startsWith(%q) ? variables.matchedAccount : variables.privileged)",
			accountPrefix+argo+":")
	}
	p.let("guarded", "variables.inTenants && !"+exempt)
	return p
}

// guardObject adds a rule that applies to guarded requests. The rule checks the caller first, so that the agent's
// writes skip the rest: comparing two long lists of members would exceed CEL's cost limit.
func (p *policyBuilder) guardObject(when, why string) {
	p.refuse("variables.guarded && ("+when+")",
		`"Cannot " + request.operation + " " + request.kind.kind + " " + variables.name + `+why+` + ". User: " + variables.user`)
}

// objectRules returns the policy that guards limits, roles and bindings.
func (g *guard) objectRules() *policyBuilder {
	p := g.newObjectPolicy(
		rule("", []string{"resourcequotas", "resourcequotas/status", "limitranges"}, writes...),
		rule(rbacv1.GroupName, []string{"roles", "rolebindings"}, writes...))
	p.guardObject(fmt.Sprintf(`%q in variables.oldLabels`, protocol.ManagedLabel),
		`": Fleetward manages it for tenant " + variables.tenant`)

	p.let("hasOurKeys", fmt.Sprintf(`variables.labels.exists(key, key.startsWith(%[1]q)) || `+
		`variables.annotations.exists(key, key.startsWith(%[1]q))`, ourPrefix))
	p.let("takesOurName", `oldObject == null && (variables.name.startsWith("fleetward-") || `+
		`variables.name.startsWith("tenant-" + variables.tenant + "-"))`)
	p.guardObject("variables.hasOurKeys || variables.takesOurName",
		`": that name, and keys under `+ourPrefix+`, are Fleetward's"`)

	p.let("bound", `oldObject != null && has(dyn(oldObject).subjects) ? dyn(oldObject).subjects : []`)
	isPeople := `subject.kind != "ServiceAccount"`
	if g.OpenShift {
		// To let one project pull another's images, OpenShift has you bind the group of its service accounts.
		isPeople += fmt.Sprintf(` && !(subject.kind == "Group" && subject.name.startsWith(%q))`, accountsGroup+":")
	}
	p.guardObject(`object != null && has(dyn(object).subjects) &&
		dyn(object).subjects.exists(subject, `+isPeople+` && !(subject in variables.bound))`,
		`": it binds a User or Group; add people to Tenant " + variables.tenant + " instead, and bind only service accounts"`)

	// An owner must not copy their rights on the namespace into a Role or binding, which would outlast the policy
	// that makes those rights safe.
	const onlyOwners = `": only owners may change or delete the namespace"`
	p.guardObject(`object != null && has(dyn(object).rules) && dyn(object).rules != null && dyn(object).rules.exists(rule,
		has(rule.resources) && "namespaces" in rule.resources && "" in rule.apiGroups && `+
		`rule.verbs.exists(verb, verb in ["update", "patch", "delete"]))`,
		onlyOwners)
	p.guardObject(`object != null && has(dyn(object).roleRef) && dyn(object).roleRef.name.startsWith("fleetward:owner:")`,
		onlyOwners)
	p.guardMTOsOwners()
	return p
}

// exemptionRules returns the policy that lets only an admin exempt an object from sync. It applies to every object,
// since a member can remove the marks that show which objects come from a Template.
func (g *guard) exemptionRules() *policyBuilder {
	p := g.newObjectPolicy(anyKindRule(registrationv1.Create, registrationv1.Update))
	p.MatchConstraints.ObjectSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: protocol.IgnoreUpdatesLabel, Operator: metav1.LabelSelectorOpExists},
	}}
	p.guardObject(fmt.Sprintf("%[1]q in variables.labels && !(%[1]q in variables.oldLabels)", protocol.IgnoreUpdatesLabel),
		`": the label `+protocol.IgnoreUpdatesLabel+` is the admin's to set"`)
	// This annotation makes the agent trust a label that was set before the guard existed.
	p.guardObject(fmt.Sprintf("%[1]q in variables.labels && %[2]s != \"\" && %[3]s == \"\"", protocol.IgnoreUpdatesLabel,
		valueOr("variables.annotations", protocol.MadeInAnnotation, `""`),
		valueOr("variables.oldAnnotations", protocol.MadeInAnnotation, `""`)),
		`": only the admin may confirm its exemption from sync"`)
	return p
}

// keptRules returns the policy that guards the quota and policies left in a namespace that no tenant owns. The agent
// no longer repairs them, and the namespace's service accounts still have the roles that members gave them.
func (g *guard) keptRules() *policyBuilder {
	p := g.newObjectPolicy(anyKindRule(registrationv1.Update, registrationv1.Delete))
	// The API server cannot match a selector against a namespace that is gone. Failing in that case
	// would stop everyone from deleting what a forced deletion left behind. To ignore failures is
	// safe, since no input makes the rule itself fail.
	p.FailurePolicy = new(registrationv1.Ignore)
	p.onlyIf("protection", fmt.Sprintf(`request.kind.kind.endsWith("Policy") || request.kind.kind in %s`,
		listOf(quoted(protocol.ProtectingKinds))))
	p.let("kept", fmt.Sprintf("%q in variables.oldAnnotations && !has(oldObject.metadata.deletionTimestamp)",
		protocol.KeptAnnotation))

	// A policy's own controller may go on writing its status and finalizers. Those leave the generation as it is.
	mark := func(annotations string) string { return valueOr(annotations, protocol.KeptAnnotation, `""`) }
	p.let("unchanged", "object != null && "+allOf(
		"has(object.metadata.generation) && has(oldObject.metadata.generation) && "+
			"object.metadata.generation == oldObject.metadata.generation",
		mark("variables.annotations")+" == "+mark("variables.oldAnnotations"),
		"!("+changesList("ownerReferences")+")"))
	p.guardObject("variables.kept && !variables.unchanged",
		`": Fleetward left it to protect the namespace, so only an admin may change it"`)
	return p
}

// policyBindingsIn returns the keys of the policy bindings among some objects.
func policyBindingsIn(objects []work.Object) []work.Key {
	var keys []work.Key
	for _, object := range objects {
		keys = append(keys, object.Key())
	}
	return slices.DeleteFunc(keys, func(key work.Key) bool { return key.Kind != policyBindingKind })
}
