package render

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// This file says what an edit does to a tenant's restrictions. It compares the annotations that the policies read, so
// an invalid entry counts for as little as it does on a cluster.

// RestrictionEffect is what happens to something that a restriction judges.
type RestrictionEffect string

// The effects.
const (
	NewlyRefused RestrictionEffect = "refused"
	NewlyAllowed RestrictionEffect = "allowed"
	// Unprotected is for what is newly allowed because a whole protection goes, and not just because a list has changed.
	Unprotected RestrictionEffect = "unprotected"
)

// RestrictionChange is something that a tenant newly may or may not do.
type RestrictionChange struct {
	// Field is in the spec of the Tenant, or of the IntegrationConfig.
	Field  string            `json:"field"`
	Effect RestrictionEffect `json:"effect"`
	What   string            `json:"what"`
}

// RestrictionChanges compares two states of a tenant, which must be Renderable. For a new tenant, before is nil.
func RestrictionChanges(before, after *Compiled) []RestrictionChange {
	if before == nil {
		before = &Compiled{Tenant: &v1beta2.Tenant{}}
	}
	c := &comparison{before: &before.restrictions, after: &after.restrictions}
	c.compareAllowed("storageClasses", "storage class", c.before.entries(onStorageClasses), c.after.entries(onStorageClasses))
	c.compareAllowed("ingressClasses", "ingress class", c.before.entries(onIngressClasses), c.after.entries(onIngressClasses))
	c.comparePriorityClasses()
	c.compareAllowed("imageRegistries", "registry", c.before.entries(onRegistries), c.after.entries(onRegistries))
	c.compareAccounts()
	c.compareHosts()
	c.compareNamespacePolicy(before.Tenant.Spec.NamespacePolicy, after.Tenant.Spec.NamespacePolicy)
	c.compareNetwork("disableNodePortServices", onNodePorts, "Services that open node ports")
	c.compareNetwork("disableHostPorts", onHostPorts, "pods with a host port, or on the host's network")
	c.compareNetwork("disableIntraTenantNetworking", onIsolation, "traffic from other tenants' pods")
	return c.changes
}

// RestrictsObjects reports whether the tenant's namespaces have a restriction that needs a policy of its own.
func (c *Compiled) RestrictsObjects() bool { return c.restrictions.used.Len() > 0 }

// entries returns a restriction's list, or nil if the tenant lacks that restriction.
func (r *restrictions) entries(restriction string) sets.Set[string] {
	if !r.used.Has(restriction) {
		return nil
	}
	entries := sets.New[string]()
	for written := range strings.SplitSeq(r.annotations[protocol.RestrictionPrefix+restriction], listSeparator) {
		entry, err := strconv.Unquote(written)
		// Only emptyList has no quotes.
		if err == nil {
			entries.Insert(entry)
		}
	}
	return entries
}

func shownEntries(entries sets.Set[string]) string {
	return strings.Join(quoted(sets.List(entries)), listSeparator)
}

// everyBut describes all that has a noun, apart from the exceptions that are not empty.
func everyBut(noun string, exceptions ...string) string {
	exceptions = slices.DeleteFunc(exceptions, func(exception string) bool { return exception == "" })
	if len(exceptions) == 0 {
		return "every " + noun
	}
	return "every " + noun + " but " + strings.Join(exceptions, " and ")
}

type comparison struct {
	before, after *restrictions
	changes       []RestrictionChange
}

func (c *comparison) add(field string, effect RestrictionEffect, what string) {
	c.changes = append(c.changes, RestrictionChange{Field: field, Effect: effect, What: what})
}

func (c *comparison) addEntries(field string, effect RestrictionEffect, noun string, entries sets.Set[string]) {
	if entries.Len() > 0 {
		c.add(field, effect, noun+" "+shownEntries(entries))
	}
}

// compareSwitch is for a protection that is either on or off.
func (c *comparison) compareSwitch(field string, wasOn, isOn bool, what string) {
	switch {
	case isOn && !wasOn:
		c.add(field, NewlyRefused, what)
	case wasOn && !isOn:
		c.add(field, Unprotected, what)
	}
}

func (c *comparison) compareNetwork(field, restriction, what string) {
	c.compareSwitch("tenantPolicies.network."+field, c.before.used.Has(restriction), c.after.used.Has(restriction), what)
}

// compareAllowed is for a list of what is allowed. A nil list allows everything.
func (c *comparison) compareAllowed(field, noun string, before, after sets.Set[string]) {
	switch {
	case before == nil && after == nil:
		// There is no restriction.
	case before == nil:
		c.add(field, NewlyRefused, everyBut(noun, shownEntries(after)))
	case after == nil:
		c.add(field, Unprotected, "every "+noun)
	default:
		c.addEntries(field, NewlyRefused, noun, before.Difference(after))
		c.addEntries(field, NewlyAllowed, noun, after.Difference(before))
	}
}

// comparePriorityClasses takes Kubernetes' system classes apart, since those are refused without a list too.
func (c *comparison) comparePriorityClasses() {
	const field = "podPriorityClasses"
	before, after := c.before.entries(onPriorityClasses), c.after.entries(onPriorityClasses)
	for _, class := range systemPriorityClasses {
		c.compareSwitch(field, !before.Has(class), !after.Has(class), fmt.Sprintf("priority class %q, whose pods evict all others", class))
	}
	for _, list := range []sets.Set[string]{before, after} {
		list.Delete(systemPriorityClasses...).Delete(protocol.AgentName)
	}
	c.compareAllowed(field, "ordinary priority class", before, after)
}

func (c *comparison) compareAccounts() {
	const field, noun = "serviceAccounts", "service account"
	before, after := c.before.entries(onAccounts), c.after.entries(onAccounts)
	if before.Len() > 0 && after.Len() == 0 {
		c.add(field, Unprotected, "every "+noun)
		return
	}
	c.addEntries(field, NewlyRefused, noun, after.Difference(before))
	c.addEntries(field, NewlyAllowed, noun, before.Difference(after))
}

// allowedHosts is what the policy on hosts reads.
type allowedHosts struct {
	// listed is nil if the tenant's hosts are not restricted.
	listed          sets.Set[string]
	pattern         string
	deniesWildcards bool
}

func (r *restrictions) hosts() allowedHosts {
	return allowedHosts{r.entries(onHosts), r.annotations[hostPatternAnnotation], r.annotations[hostWildcardsAnnotation] != ""}
}

// among returns those of some hosts that isAllowedHost lets pass.
func (h allowedHosts) among(hosts sets.Set[string]) sets.Set[string] {
	pattern := regexp.MustCompile(patternStart + h.pattern + patternEnd) // It has passed checkPattern.
	allowed := sets.New[string]()
	for host := range hosts {
		isDenied := h.deniesWildcards && (host == "" || strings.HasPrefix(host, "*"))
		isMatched := host != "" && pattern.MatchString(host)
		if !isDenied && (h.listed.Has(host) || isMatched) {
			allowed.Insert(host)
		}
	}
	return allowed
}

// matching describes the hosts of the pattern, or is "" if there is none.
func (h allowedHosts) matching(noun string) string {
	if h.pattern == "" {
		return ""
	}
	return fmt.Sprintf("%s that match %s", noun, h.quotedPattern())
}

// quotedPattern keeps the pattern's backslashes single, as in a refusal.
func (h allowedHosts) quotedPattern() string {
	return strings.ReplaceAll(strconv.Quote(h.pattern), `\\`, `\`)
}

func (c *comparison) compareHosts() {
	const field = "hostValidationConfig"
	before, after := c.before.hosts(), c.after.hosts()
	switch {
	case before.listed == nil && after.listed == nil:
		return
	case after.listed == nil:
		c.add(field, Unprotected, "every host")
		return
	case before.listed == nil && after.pattern == anyHost:
		// Only wildcards are refused, which the last comparison says.
	case before.listed == nil:
		c.add(field, NewlyRefused, everyBut("host", shownEntries(after.among(after.listed)), after.matching("those")))
	default:
		listed := before.listed.Union(after.listed)
		had, has := before.among(listed), after.among(listed)
		c.addEntries(field, NewlyRefused, "host", had.Difference(has))
		c.addEntries(field, NewlyAllowed, "host", has.Difference(had))
		c.comparePatterns(field, before, after)
	}
	switch {
	case after.deniesWildcards && !before.deniesWildcards:
		c.add(field, NewlyRefused, "wildcard hosts, and rules with no host")
	case before.deniesWildcards && !after.deniesWildcards && after.pattern != "":
		// The wildcards that are listed have been named already.
		c.add(field, Unprotected, "wildcard hosts that match the pattern")
	}
}

// comparePatterns names both patterns, since it cannot list the hosts in which they differ.
func (c *comparison) comparePatterns(field string, before, after allowedHosts) {
	if before.pattern == after.pattern {
		return
	}
	if after.pattern == anyHost {
		c.add(field, Unprotected, "every host that is no wildcard")
		return
	}
	if before.pattern != "" {
		what := before.matching("unlisted hosts")
		if after.pattern != "" {
			what += " and not " + after.quotedPattern()
		}
		c.add(field, NewlyRefused, what)
	}
	if after.pattern != "" && before.pattern != anyHost {
		c.add(field, NewlyAllowed, after.matching("hosts"))
	}
}

func (c *comparison) compareNamespacePolicy(before, after v1beta2.NamespacePolicy) {
	c.compareSwitch("namespacePolicy.requirePrefix", before.RequirePrefix, after.RequirePrefix, "new namespaces without the tenant's prefix")
	const field = "namespacePolicy.max"
	switch {
	case before.Max == nil && after.Max == nil:
		// There is no maximum.
	case after.Max == nil:
		c.add(field, Unprotected, "any number of namespaces")
	case before.Max == nil || *after.Max < *before.Max:
		c.add(field, NewlyRefused, fmt.Sprintf("new namespaces beyond %d on a cluster", *after.Max))
	case *after.Max > *before.Max:
		c.add(field, NewlyAllowed, fmt.Sprintf("up to %d namespaces on a cluster, in place of %d", *after.Max, *before.Max))
	}
}
