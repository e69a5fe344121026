package render

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/hub/lint"
	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// This file turns a tenant's restrictions into annotations for its namespaces. The policies that read them are in
// guard_restrictions.go, and are the same for all tenants. So what a tenant lists is never compiled as CEL, and adds
// nothing to the cost of another tenant's requests.

// The names of the restrictions. Each ends the name of a policy, and that of the annotation which the policy reads.
const (
	onStorageClasses  = "storage-classes"
	onIngressClasses  = "ingress-classes"
	onPriorityClasses = "priority-classes"
	onRegistries      = "image-registries"
	onAccounts        = "service-accounts"
	onHosts           = "hosts"
	onNodePorts       = "node-ports"
	onHostPorts       = "host-ports"
	// onIsolation has no annotation. Its policy guards the NetworkPolicy.
	onIsolation = "isolation"
)

// The policy on hosts reads these two annotations as well.
const (
	hostPatternAnnotation   = protocol.RestrictionPrefix + "hosts-pattern"
	hostWildcardsAnnotation = protocol.RestrictionPrefix + "hosts-wildcards"
)

const (
	// A list's annotation has its entries in quotes, with listSeparator between them. No valid entry contains either.
	listSeparator = ", "
	// emptyList stands for a list with no entry, since an empty annotation counts as absent.
	emptyList = "none"
	// refusedValue is the annotation of a restriction that has no list.
	refusedValue = "refused"
)

// These limits keep the policies within CEL's cost limit.
const (
	maxListEntries  = 100
	maxListBytes    = 8 << 10
	maxPatternBytes = 512
	// maxPatternSteps limits a pattern with its repetitions written out. CEL charges only for a pattern's length, and
	// the API server compiles it for every host.
	maxPatternSteps = 2000
)

// restrictions are those of a tenant, checked.
type restrictions struct {
	// used names the restrictions whose policies the tenant's namespaces need.
	used sets.Set[string]
	// annotations go on each of the tenant's namespaces.
	annotations map[string]string
	// classes has an entry for each kind of class that the spec mentions, by its resource.
	classes map[string]allowedClasses
	// namespacePolicy is a digest of the tenant's name and its namespacePolicy, or "" if it has none.
	namespacePolicy string
	// deniesTooMany is set if the list of denied accounts was cut, so that it denies less than the spec does.
	deniesTooMany bool
}

func (r *restrictions) set(restriction, value string) {
	r.used.Insert(restriction)
	r.annotations[protocol.RestrictionPrefix+restriction] = value
}

func (r *restrictions) setList(restriction string, entries []string) {
	if len(entries) == 0 {
		r.set(restriction, emptyList)
		return
	}
	r.set(restriction, strings.Join(quoted(entries), listSeparator))
}

// withCurrentRestrictions returns a copy of a delivered Namespace that has the lists of the current spec.
func (c *Compiled) withCurrentRestrictions(manifest *unstructured.Unstructured) *unstructured.Unstructured {
	manifest = manifest.DeepCopy()
	protocol.SetAnnotation(manifest, protocol.AwaitsAnnotation, "")
	for key := range protocol.RestrictionsOn(manifest) {
		protocol.SetAnnotation(manifest, key, "")
	}
	for key, value := range c.restrictions.annotations {
		protocol.SetAnnotation(manifest, key, value)
	}
	return manifest
}

// compileRestrictions leaves out each entry that is invalid, so that a mistake never allows more.
func (c *Compiled) compileRestrictions() {
	spec, r := &c.Tenant.Spec, &c.restrictions
	*r = restrictions{used: sets.New[string](), annotations: map[string]string{}, classes: map[string]allowedClasses{}}
	r.namespacePolicy = digestOfNamespacePolicy(c.Tenant)
	c.compileClasses()
	if spec.ImageRegistries != nil {
		const field = "spec.imageRegistries.allowed"
		registries, _ := c.checkList(field, spec.ImageRegistries.Allowed, registryEntry)
		r.setList(onRegistries, registries)
		if len(spec.ImageRegistries.Allowed) == 0 {
			c.warnAs(lint.ReasonLikelyMistake, "%s is empty, so no image is allowed; to allow all, remove spec.imageRegistries", field)
		}
	}
	if spec.ServiceAccounts != nil && len(spec.ServiceAccounts.Denied) > 0 {
		denied, isWhole := c.checkList("spec.serviceAccounts.denied", spec.ServiceAccounts.Denied, accountEntry)
		r.setList(onAccounts, denied)
		r.deniesTooMany = !isWhole
	}
	if spec.HostValidationConfig != nil {
		c.compileHosts(spec.HostValidationConfig)
	}
	if c.config != nil {
		c.compileNetwork()
	}
	if r.used.Len() > 0 {
		r.annotations[protocol.AwaitsAnnotation] = strings.Join(sets.List(r.used), ",")
	}
}

func (c *Compiled) compileNetwork() {
	network, r := c.config.Network, &c.restrictions
	if network.DisableNodePortServices {
		r.set(onNodePorts, refusedValue)
	}
	if network.DisableHostPorts {
		r.set(onHostPorts, refusedValue)
	}
	if network.DisableIntraTenantNetworking {
		r.used.Insert(onIsolation)
	}
}

func (c *Compiled) compileHosts(spec *v1beta2.AllowedHosts) {
	const field = "spec.hostValidationConfig"
	r := &c.restrictions
	hosts, _ := c.checkList(field+".allowed", spec.Allowed, hostEntry)
	r.setList(onHosts, hosts)
	if spec.DenyWildcards {
		r.annotations[hostWildcardsAnnotation] = refusedValue
	}
	switch {
	case spec.AllowedRegex != "":
		if err := checkPattern(spec.AllowedRegex); err != nil {
			c.Faultf(field+".allowedRegex", ReasonInvalidRestriction, "it allows no host: %v", err)
			return
		}
		r.annotations[hostPatternAnnotation] = spec.AllowedRegex
	case spec.Allowed == nil && spec.DenyWildcards:
		r.annotations[hostPatternAnnotation] = anyHost
	case len(spec.Allowed) == 0:
		c.warnAs(lint.ReasonLikelyMistake, "%s allows no host; to allow all, remove it", field)
	}
}

// The policy puts a pattern between these, so that it must match a whole host.
const (
	patternStart = "^(?:"
	patternEnd   = ")$"
)

// anyHost is the pattern of a tenant that only denies wildcards.
const anyHost = ".+"

// checkPattern says why a pattern for hosts cannot be used.
func checkPattern(pattern string) error {
	if len(pattern) > maxPatternBytes {
		return fmt.Errorf("it is over %d bytes", maxPatternBytes)
	}
	// A pattern that is not valid by itself could close the group around it, and so match a part of a host.
	if _, err := syntax.Parse(pattern, syntax.Perl); err != nil {
		return err
	}
	parsed, err := syntax.Parse(patternStart+pattern+patternEnd, syntax.Perl)
	if err != nil {
		return err
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err == nil && len(program.Inst) > maxPatternSteps {
		return errors.New("it repeats too much; use + or * in place of large counts")
	}
	return err
}

// entryForm says what the entries of one list look like.
type entryForm struct {
	description string
	fits        func(entry string) bool
}

var (
	// The annotation kubernetes.io/ingress.class takes names that no IngressClass could have.
	ingressClassName = regexp.MustCompile(`^[\w./-]{0,253}$`)
	registryHost     = regexp.MustCompile(`^([a-z0-9.-]{1,253}|\[[0-9a-f:]{2,39}\])(:[0-9]{1,5})?$`)

	accountEntry      = entryForm{"a service account's name", isObjectName}
	classEntry        = entryForm{"a class's name", func(entry string) bool { return entry == "" || isObjectName(entry) }}
	ingressClassEntry = entryForm{"a class's name", ingressClassName.MatchString}
	hostEntry         = entryForm{"a host in lower case, such as shop.example.com or *.example.com", func(entry string) bool {
		return entry == "" || isObjectName(strings.TrimPrefix(entry, "*."))
	}}
	registryEntry = entryForm{"a registry's host in lower case, with no scheme, path or wildcard", func(entry string) bool {
		isHost := registryHost.MatchString(entry) && strings.ContainsAny(entry, ".:")
		return entry == "" || entry == "localhost" || isHost
	}}
)

func isObjectName(name string) bool { return len(validation.IsDNS1123Subdomain(name)) == 0 }

// checkList returns a list's valid entries, sorted, and whether there was room for them all.
func (c *Compiled) checkList(field string, entries []string, form entryForm) (valid []string, isWhole bool) {
	room := maxListBytes
	isWhole = true
	for i, entry := range entries {
		room -= len(strconv.Quote(entry) + listSeparator)
		if i == maxListEntries || room < 0 {
			c.Faultf(field, ReasonTooLarge, "a list has at most %d entries and %d KiB, so it is cut before entry %d",
				maxListEntries, maxListBytes>>10, i)
			isWhole = false
			break
		}
		if !form.fits(entry) {
			c.Faultf(fmt.Sprintf("%s[%d]", field, i), ReasonInvalidRestriction, "%q is not %s", entry, form.description)
			continue
		}
		valid = append(valid, entry)
	}
	slices.Sort(valid)
	return slices.Compact(valid), isWhole
}
