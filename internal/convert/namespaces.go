package convert

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
)

const (
	kindLabel = "stakater.com/kind"
	// currentTenantLabel repeats the tenant's label under MTO. The hub does not set it.
	currentTenantLabel = "stakater.com/current-tenant"

	howToNameTenant = "add its Tenant to the files, and the output of kubectl get namespaces -o yaml if the Tenant does not list it"
)

// namespace is what the files tell of one namespace.
type namespace struct {
	// tenants has each tenant that is said to have it.
	tenants sets.Set[string]
	labels  labels.Set
	// isExported is set if the namespace itself was saved from its cluster, so that it has no other labels or annotations.
	isExported bool
	// staysAwake is set if it is known to be excluded from hibernation.
	staysAwake bool
}

// findNamespaces learns whose each namespace is: from the Tenants' specs and statuses, and from Namespace objects.
func (c *conversion) findNamespaces() {
	for _, o := range c.each(roleTenant) {
		c.findNamespacesOf(c.tenants[o.name()])
	}
	for _, o := range c.each(roleNamespace) {
		ns := c.namespaceNamed(o.name())
		meta := peek[v1beta1.Metadata](o.get("metadata"))
		if o.isExport() {
			*ns = namespace{tenants: sets.New[string](), labels: labels.Set{}, isExported: true, staysAwake: ns.staysAwake}
		}
		ns.add(meta)
		owner := string(meta.Labels[protocol.TenantLabel])
		if owner != "" {
			ns.tenants.Insert(owner)
		}
	}
}

func (c *conversion) findNamespacesOf(t *tenant) {
	own := func(name string) *namespace {
		ns := c.namespaceNamed(name)
		ns.tenants.Insert(t.name())
		ns.labels[protocol.TenantLabel] = t.name()
		return ns
	}
	for _, entry := range t.spec.Namespaces.WithTenantPrefix {
		own(t.name() + "-" + entry).labels[kindLabel] = entry
	}
	for _, name := range t.spec.Namespaces.WithoutTenantPrefix {
		own(name)
	}
	status := peek[struct {
		Deployed  []string          `json:"deployedNamespaces"`
		Managed   []string          `json:"managedNamespaces"`
		Sandboxes map[string]string `json:"deployedSandboxes"`
	}](t.written().get("status"))
	for _, name := range slices.Concat(status.Deployed, status.Managed, slices.Collect(maps.Values(status.Sandboxes))) {
		own(name)
	}
	for _, entry := range t.spec.SpecificMetadata {
		for _, name := range entry.Namespaces {
			ns := c.namespaces[name]
			if ns != nil && ns.tenants.Has(t.name()) {
				ns.add(entry.Metadata)
			}
		}
	}
}

func (c *conversion) namespaceNamed(name string) *namespace {
	if c.namespaces[name] == nil {
		c.namespaces[name] = &namespace{tenants: sets.New[string](), labels: labels.Set{corev1.LabelMetadataName: name}}
	}
	return c.namespaces[name]
}

func (ns *namespace) add(meta v1beta1.Metadata) {
	for key, value := range meta.Labels {
		ns.labels[key] = string(value)
	}
	ns.staysAwake = ns.staysAwake || excludes(meta)
}

func excludes(meta v1beta1.Metadata) bool {
	excluded, _ := protocol.ReadExclusion(string(meta.Annotations[protocol.ExcludeAnnotation]))
	return excluded
}

// tenantNameOf returns the name of a namespace's tenant. It is empty unless the files give it exactly one.
func (c *conversion) tenantNameOf(name string) string {
	ns := c.namespaces[name]
	if ns == nil || len(ns.tenants) != 1 {
		return ""
	}
	return ns.tenants.UnsortedList()[0]
}

// tenantOf returns a namespace's Tenant, or nil if that is unknown or not in the files.
func (c *conversion) tenantOf(name string) *tenant {
	owner := c.tenantNameOf(name)
	if owner == "" {
		return nil
	}
	return c.tenants[owner]
}

// surelyPicks reports whether a selector picks a namespace, whatever labels that has beside the known ones.
func (c *conversion) surelyPicks(selector labels.Selector, name string) bool {
	ns := c.namespaces[name]
	if ns == nil {
		return false
	}
	requirements, _ := selector.Requirements()
	for _, requirement := range requirements {
		key := requirement.Key()
		known := ns.labels
		if !ns.isExported && !known.Has(key) {
			value, isCommon := c.commonLabel(name, key)
			if !isCommon {
				return false
			}
			known = labels.Set{key: value}
		}
		if !requirement.Matches(known) {
			return false
		}
	}
	return true
}

// commonLabel returns a label that a namespace has because all of its tenant's have it.
func (c *conversion) commonLabel(name, key string) (value string, found bool) {
	t := c.tenantOf(name)
	if t == nil {
		return "", false
	}
	if key == currentTenantLabel {
		return t.name(), true
	}
	common, found := t.spec.CommonMetadata.Labels[key]
	_, differsInSandboxes := t.spec.SandboxMetadata.Labels[key]
	return string(common), found && !differsInSandboxes
}

// compileSelector takes a selector whose values may have been written as numbers or booleans.
func compileSelector(written v1beta1.LabelSelector) (labels.Selector, error) {
	return metav1.LabelSelectorAsSelector(new(peek[metav1.LabelSelector](written)))
}

// tidySelector removes the empty parts of a selector. MTO's manuals write an empty matchExpressions as a map.
func tidySelector(selector fields) {
	for _, key := range []string{"matchLabels", "matchExpressions"} {
		if isEmpty(selector[key]) {
			delete(selector, key)
		}
	}
}
