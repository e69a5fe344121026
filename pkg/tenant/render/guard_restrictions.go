package render

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/work"
)

// This file builds a policy for each restriction that a cluster's tenants use. The rules are in
// guard_restrictions_rules.go, and each tenant's lists are on its namespaces.

// These keep a refusal under the 5 KiB past which the API server drops it.
const (
	maxShownValue = 300
	maxShownList  = 1000
)

var newNamespaces = rule("", []string{"namespaces"}, registrationv1.Create)

// restrictionObjects returns the policies of the restrictions that are in use, with their bindings. Nothing else in the
// guard needs them, so their failure takes no right away from a tenant that does not use them.
func (g *guard) restrictionObjects() []work.Object {
	var objects []work.Object
	for _, restriction := range append(sortedKeys(restrictionRules), onIsolation) {
		if !g.needsPolicyOn(restriction) {
			continue
		}
		name := protocol.ObjectPolicyPrefix + restriction
		policy := g.policyOn(restriction).build(name)
		unlabelled := policyBinding(name+"-unlabelled", policy,
			namespacesThat(metav1.LabelSelectorOpDoesNotExist, metav1.LabelSelectorOpExists))
		// The agent tests this binding. It is applied after the other, so the test covers that too.
		binding := policyBinding(name, policy, labelledNamespaces())
		binding.Needs = append(binding.Needs, unlabelled.Key())
		protocol.SetAnnotation(binding.Manifest, protocol.EnforcesAnnotation, restriction)
		objects = append(objects, policy, unlabelled, binding)
	}
	return append(objects, g.newNamespacesObjects()...)
}

// needsPolicyOn reports whether a namespace may have a restriction. A tenant that is missing or cannot be rendered
// keeps those that it had, so no policy is withdrawn meanwhile.
func (g *guard) needsPolicyOn(restriction string) bool {
	usesIt := func(c *Compiled) bool { return c.restrictions.used.Has(restriction) }
	if slices.ContainsFunc(g.Tenants, usesIt) || slices.Contains(g.LeftRestrictions, restriction) {
		return true
	}
	isUnrenderable := func(c *Compiled) bool { return !c.renderable }
	isInDoubt := len(g.MissingTenants) > 0 || slices.ContainsFunc(g.Tenants, isUnrenderable)
	// If the guard's works were lost together with a Tenant, nothing shows which policies that tenant had.
	lostBoth := len(g.MissingTenants) > 0 && len(g.delivered) == 0
	return lostBoth || isInDoubt && g.deliveredPolicy(protocol.ObjectPolicyPrefix+restriction) != nil
}

// deliveredPolicy returns a policy as the guard's works have it, or nil.
func (g *guard) deliveredPolicy(name string) *work.Delivered {
	at := slices.IndexFunc(g.delivered, func(object work.Delivered) bool {
		return object.Key().Kind == policyKind && object.Key().Name == name
	})
	if at < 0 {
		return nil
	}
	return &g.delivered[at]
}

func (g *guard) policyOn(restriction string) *policyBuilder {
	if restriction == onIsolation {
		return g.isolationRules()
	}
	return restrictionRules[restriction].policy(restriction)
}

// answerProbe adds the rule by which the agent finds out that the policy is in force. It must be the first rule.
func (p *policyBuilder) answerProbe(binding, enforces string) {
	p.refuse(`request.resource.resource == "namespaces" && `+isProbeFor(binding), strconv.Quote(protocol.PolicyProbeAnswer(enforces)))
}

func isProbeFor(binding string) string {
	return fmt.Sprintf(`dyn(object).metadata.?labels[?%q].orValue("") == %q`, protocol.PolicyProbeLabel, binding)
}

// matchProbe lets a policy on namespaced kinds answer the agent's probe. That is a namespace, since the agent has no
// right to create most other kinds.
func (p *policyBuilder) matchProbe(restriction string) {
	binding := protocol.ObjectPolicyPrefix + restriction
	p.MatchConstraints.ResourceRules = append(p.MatchConstraints.ResourceRules,
		registrationv1.NamedRuleWithOperations{RuleWithOperations: newNamespaces})
	p.onlyIf("no-namespace-but-the-probe", `request.resource.resource != "namespaces" || `+isProbeFor(binding))
	p.answerProbe(binding, restriction)
}

// isolationRules returns the policy that keeps members from changing the NetworkPolicy that isolates their namespace.
func (g *guard) isolationRules() *policyBuilder {
	p := g.newObjectPolicy(rule(networkingv1.GroupName, []string{"networkpolicies"}, writes...))
	// As in keptRules, a deletion must not fail because its namespace is gone.
	p.FailurePolicy = new(registrationv1.Ignore)
	p.matchProbe(onIsolation)
	p.onlyIf("isolation", fmt.Sprintf(
		`request.resource.resource == "namespaces" || (object != null ? object : oldObject).metadata.name == %q`, protocol.IsolationPolicy))
	p.guardObject("true", `": it keeps other tenants out of tenant " + variables.tenant + `+
		`"; to let more in, add a policy for some pods, since one for all pods takes its place and must let in your own pods too"`)
	return p
}

// restrictionRule describes one restriction in CEL.
type restrictionRule struct {
	requests []registrationv1.RuleWithOperations
	// uses lists what $object uses, or for a workload its pod spec $pod. Each item is a list of strings: a value, and
	// then whatever tells this use from others of that value.
	uses string
	// allows is true if $value may be used.
	allows string
	// refused names $value for a refusal, and instead says what is allowed.
	refused, instead string
}

// policy returns a policy that applies to every caller, since Kubernetes' controllers make most pods. It judges only the
// uses that a request adds, so whatever exists can still be edited, scaled down and deleted.
func (r restrictionRule) policy(restriction string) *policyBuilder {
	p := &policyBuilder{}
	p.FailurePolicy = new(registrationv1.Fail)
	p.MatchConstraints = &registrationv1.MatchResources{}
	for _, request := range r.requests {
		p.MatchConstraints.ResourceRules = append(p.MatchConstraints.ResourceRules,
			registrationv1.NamedRuleWithOperations{RuleWithOperations: request})
	}
	p.matchProbe(restriction)

	p.letMetadata("namespaceLabels", "dyn(namespaceObject)", "labels")
	p.letMetadata("namespaceAnnotations", "dyn(namespaceObject)", "annotations")
	p.let("list", namespaceAnnotation(protocol.RestrictionPrefix+restriction))
	p.let("entries", fmt.Sprintf("variables.list.split(%q)", listSeparator))
	p.let("shownList", shortened("variables.list", maxShownList))

	letUses := func(name, object string) {
		p.let(name+"Pod", strings.ReplaceAll(podSpec, "$object", object))
		uses := strings.NewReplacer("$object", object, "$pod", "variables."+name+"Pod").Replace(r.uses)
		p.let(name, fmt.Sprintf("%s == null ? dyn([]) : dyn(%s)", object, uses))
	}
	letUses("now", "dyn(object)")
	letUses("before", "dyn(oldObject)")
	p.let("refused", `variables.list == "" || variables.now == variables.before ? dyn([]) :
		dyn(variables.now.filter(use, !(`+strings.ReplaceAll(r.allows, "$value", "string(use[0])")+`) && !(use in variables.before)))`)

	p.let("first", `size(variables.refused) > 0 ? string(variables.refused[0][0]) : ""`)
	p.let("shown", shortened("variables.first", maxShownValue))
	p.refuse("size(variables.refused) > 0",
		`"Cannot " + request.operation + " " + request.kind.kind + " " + object.metadata.name + ": tenant " + `+
			valueOr("variables.namespaceLabels", protocol.TenantLabel, `""`)+` + " may not use " + `+
			strings.ReplaceAll(r.refused, "$value", "variables.shown")+` + "; " + `+r.instead)
	return p
}

// namespaceAnnotation returns CEL for an annotation of the request's namespace, which is "" if that lacks it.
func namespaceAnnotation(key string) string {
	return "string" + valueOr("variables.namespaceAnnotations", key, `""`)
}

func shortened(value string, limit int) string {
	return fmt.Sprintf(`(size(%[1]s) > %[2]d ? %[1]s.substring(0, %[2]d) + "..." : %[1]s)`, value, limit)
}
