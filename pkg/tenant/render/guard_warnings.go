package render

import (
	"fmt"
	"strconv"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/work"
)

// This file has the policies that refuse nothing, and only warn the caller. Members cannot read a Tenant's status, so
// this is how they learn that a request may have an effect which they did not ask for.

const (
	warningSuffix          = "-warning"
	isolationWarningPolicy = protocol.ObjectPolicyPrefix + onIsolation + warningSuffix
	maxWarningPolicy       = newNamespacesPolicy + warningSuffix
)

// asWarning returns the policy with a binding that turns its refusals into warnings, in tenants' namespaces.
func (p *policyBuilder) asWarning(name string) []work.Object {
	p.FailurePolicy = new(registrationv1.Ignore)
	policy := p.build(name)
	binding := policyBinding(name, policy, labelledNamespaces())
	actions := []string{string(registrationv1.Warn)}
	_ = unstructured.SetNestedStringSlice(binding.Manifest.Object, actions, "spec", "validationActions") // The spec is a map.
	return []work.Object{policy, binding}
}

// warningObjects returns the warning policies that the cluster's tenants have a use for, with their bindings.
func (g *guard) warningObjects() (objects []work.Object) {
	if g.needsPolicyOn(onIsolation) {
		objects = g.isolationWarning().asWarning(isolationWarningPolicy)
	}
	maxima := map[string][]string{}
	for _, c := range g.Tenants {
		if c.restrictions.namespacePolicy == "" {
			continue
		}
		limit := c.Tenant.Spec.NamespacePolicy.Max
		if limit != nil {
			maxima[c.Tenant.Name] = []string{strconv.Itoa(int(*limit))}
		}
	}
	if len(maxima) > 0 && !g.minimal {
		objects = append(objects, g.maxWarning(maxima).asWarning(maxWarningPolicy)...)
	}
	return objects
}

// isolationWarning is for a NetworkPolicy that begins to take the place of the isolation policy.
func (g *guard) isolationWarning() *policyBuilder {
	p := g.newObjectPolicy(edits(networkingv1.GroupName, "networkpolicies"))
	// This is protocol.LimitsIngressToAllPods. The API server has filled in the types by now.
	closes := func(object string) string {
		return fmt.Sprintf(`(%[1]s != null && "Ingress" in dyn(%[1]s).spec.?policyTypes.orValue(["Ingress"]) &&
			size(dyn(%[1]s).spec.?podSelector.?matchLabels.orValue({})) == 0 &&
			size(dyn(%[1]s).spec.?podSelector.?matchExpressions.orValue([])) == 0)`, object)
	}
	p.refuse(allOf(closes("object"), "!"+closes("oldObject"), "variables.guarded"),
		`"this policy covers all pods, so `+protocol.IsolationPolicy+` is left out of the namespace, and no longer lets in `+
			`your own pods; to keep that traffic, allow ingress from the namespaces labelled `+protocol.TenantLabel+`=" + variables.tenant`)
	return p
}

// maxWarning is for every namespace that an owner makes under a maximum, since the API server cannot tell which of
// several in quick succession is one too many.
func (g *guard) maxWarning(maxima map[string][]string) *policyBuilder {
	p := g.newPolicy(newNamespaces)
	p.let("tenant", valueOr("variables.labels", protocol.TenantLabel, `""`))
	p.letList("maxima", tenantLists{byTenant: maxima})
	p.let("max", `variables.maxima.map(limit, string(limit)).join("")`)
	p.refuse(`variables.max != "" && !variables.privileged && `+ownsTenant,
		`"tenant " + variables.tenant + " may have " + variables.max + " namespaces on this cluster; `+pastMaxAdvice+`"`)
	return p
}

// pastMaxAdvice tells an owner what to do about a namespace that has slipped past the maximum.
const pastMaxAdvice = "one past that has no members until another is deleted, and until then only an admin can delete it"
