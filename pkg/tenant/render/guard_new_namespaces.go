package render

import (
	"slices"
	"strconv"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/work"
)

// This file has the policy for Tenants' namespacePolicy. A new namespace has no annotation to read yet, so the policy
// itself has a short entry for each tenant.

const newNamespacesPolicy = protocol.NamespacePolicy + "-new"

// The words of an entry. Those that end in a colon are followed by a number.
const (
	needsPrefix = "prefix"
	hasCount    = "count:"
	hasMax      = "max:"
	// isUnknown stands for a namespacePolicy that the tenant had, and that cannot be read just now.
	isUnknown = "unknown"
)

// newNamespacesObjects returns the policy with its binding, or nothing if no tenant has a namespacePolicy.
func (g *guard) newNamespacesObjects() []work.Object {
	entries, digests := g.newNamespacesEntries()
	// A minimal guard lets no owner create a namespace anyway.
	if len(entries) == 0 || g.minimal {
		return nil
	}
	enforces := strings.Join(digests, ",")
	policy := g.newNamespacesRules(entries, enforces).build(newNamespacesPolicy)
	binding := policyBinding(newNamespacesPolicy, policy, labelledNamespaces())
	protocol.SetAnnotation(binding.Manifest, protocol.EnforcesAnnotation, enforces)
	return []work.Object{policy, binding}
}

// newNamespacesEntries returns each tenant's entry, and the digests of the namespacePolicies that those stand for.
func (g *guard) newNamespacesEntries() (entries map[string][]string, digests []string) {
	entries = map[string][]string{}
	unknown := slices.Clone(g.MissingTenants)
	for _, c := range g.Tenants {
		if !c.couldRead("namespacePolicy") {
			unknown = append(unknown, c.Tenant.Name)
			continue
		}
		digest := c.restrictions.namespacePolicy
		if digest != "" {
			entries[c.Tenant.Name] = g.newNamespacesEntry(c)
			digests = append(digests, digest)
		}
	}
	if len(unknown) == 0 {
		return entries, digests
	}
	before := g.deliveredPolicy(newNamespacesPolicy)
	if before == nil {
		return entries, digests
	}
	written := text.JSON(before.Manifest.Object["spec"])
	for _, tenant := range unknown {
		// This is how letList begins a tenant's entry, as it appears in JSON.
		hadEntry := strings.Contains(written, `\"`+tenant+`\": [`)
		if hadEntry && entries[tenant] == nil {
			entries[tenant] = []string{isUnknown}
		}
	}
	return entries, digests
}

// newNamespacesEntry has the count only once that has reached the maximum, so that the policy is seldom written.
func (g *guard) newNamespacesEntry(c *Compiled) []string {
	policy, count := c.Tenant.Spec.NamespacePolicy, g.NamespaceCounts[c.Tenant.Name]
	var entry []string
	if policy.RequirePrefix {
		entry = append(entry, needsPrefix)
	}
	if policy.Max == nil {
		return entry
	}
	entry = append(entry, hasMax+strconv.Itoa(int(*policy.Max)))
	if count >= int(*policy.Max) {
		entry = append(entry, hasCount+strconv.Itoa(count))
	}
	return entry
}

func (g *guard) newNamespacesRules(entries map[string][]string, enforces string) *policyBuilder {
	p := g.newNamespacePolicy()
	p.MatchConstraints.ResourceRules = []registrationv1.NamedRuleWithOperations{{RuleWithOperations: newNamespaces}}
	p.answerProbe(newNamespacesPolicy, enforces)
	p.letList("entry", tenantLists{byTenant: entries})
	number := func(word string) string {
		return `variables.entry.filter(word, string(word).startsWith("` + word + `")).map(word, string(word).split(":")[1]).join("")`
	}
	p.let("count", number(hasCount))
	p.let("max", number(hasMax))
	// Whoever is no owner is refused by the policy on all namespaces, and learns nothing from this one.
	p.let("byOwner", "variables.guarded && "+ownsTenant)
	refuse := func(when, why string) { p.refuse(when+" && variables.byOwner", namespaceRefusal(why)) }

	refuse(strconv.Quote(needsPrefix)+` in variables.entry && !variables.name.startsWith(variables.tenant + "-")`,
		`": the namespaces of tenant " + variables.tenant + " must begin with " + variables.tenant + "-"`)
	refuse(`variables.count != ""`,
		`": tenant " + variables.tenant + " may have " + variables.max + " namespaces on this cluster, and has " + variables.count + `+
			`(variables.count == variables.max ? "" : "; `+pastMaxAdvice+`")`)
	refuse(strconv.Quote(isUnknown)+" in variables.entry",
		`": the hub cannot read the namespacePolicy of tenant " + variables.tenant + " just now"`)
	return p
}
