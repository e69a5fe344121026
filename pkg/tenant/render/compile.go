package render

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/work"
)

// Input is everything that a Tenant is compiled from. An object that does not exist is nil.
type Input struct {
	// Tenant must have been normalized.
	Tenant *v1beta2.Tenant
	// Unreadable is set when some of the tenant's fields could not be decoded.
	Unreadable error
	// UnreadableFields has the paths, below the spec and as they were written, that are or contain such a field.
	UnreadableFields []string
	Quota            *Quota
	Templates        map[string]*Template
	Config           *Config
	ConfigNamespace  string
	// ClusterInstances are the ClusterTemplateInstances that may select the tenant's namespaces, in the order of their names.
	ClusterInstances []*ClusterInstance
	// ClusterInstancesErr is set if they could not be listed, so that there may be more.
	ClusterInstancesErr error
	// Cache is optional.
	Cache *Cache
}

// Compiled is a Tenant that has been checked and combined with its Quota, its Templates and the configuration. It is
// the same for every cluster and never changes, so goroutines may share it.
type Compiled struct {
	Tenant *v1beta2.Tenant
	Diagnostics
	// renderable is false when too little is known to render. Access can then only be taken out of what clusters have.
	renderable bool
	// config is nil when the settings cannot be known.
	config *compiledConfig
	// accessConfig is used only to take access away. It may be known when config is not.
	accessConfig *compiledConfig
	// rolesPath is where the IntegrationConfig has the members' roles.
	rolesPath string
	// unreadable is set when some of the tenant's fields could not be decoded.
	unreadable       error
	unreadableFields []string
	members          members
	sandbox          v1beta2.SandboxConfig
	listed           []namespace
	// listedNames has every name that the spec lists, including those that were refused.
	listedNames sets.Set[string]
	// unlistedNames are the names in specificMetadata that are not listed. Only a
	// sandbox or a joined namespace can have one.
	unlistedNames sets.Set[string]
	// quota is nil if the Quota is missing or invalid.
	quota     *Quota
	instances []*instance
	project   *appProject
	// hibernation is the encoded plan, or "".
	hibernation string
	// hibernationKnown is false if the spec, and so the plan, cannot be read.
	hibernationKnown bool
	guardEntry       guardEntry
	restrictions     restrictions
	// clusterInstances are also among the instances.
	clusterInstances []*ClusterInstance
	// charts is set only in a copy, by WithCharts.
	charts Charts
}

// Compile checks a Tenant and prepares it for rendering. It never fails: what is wrong goes into the result's
// Diagnostics, and the rest still takes effect.
func Compile(input Input) *Compiled {
	spec := &input.Tenant.Spec
	c := &Compiled{
		Tenant: input.Tenant, unreadable: input.Unreadable, unreadableFields: input.UnreadableFields,
		listedNames: sets.New[string](), rolesPath: input.Config.rolesPath(), clusterInstances: input.ClusterInstances,
	}
	if input.Unreadable != nil {
		c.Faultf("spec", ReasonUnreadable, "%v", input.Unreadable)
	}
	nameProblems := validation.IsDNS1123Label(input.Tenant.Name)
	if len(nameProblems) > 0 {
		c.Faultf("metadata.name", ReasonInvalidName, "a tenant's name goes into namespaces' names and labels: %s",
			nameProblems[0])
	}
	if validity.IsAskedFor(input.Tenant) {
		c.Faultf("metadata", ReasonInvalidMetadata, "an annotation or label that sets a time has no effect on this kind, "+
			"so the members keep their access; remove it, and give access for a time with a FleetPermission")
	}
	c.members, c.sandbox = membersOf(spec, &c.Diagnostics), sandboxConfigOf(spec, &c.Diagnostics)
	effective := input.Config.effectiveSettings(input.Tenant.Annotations[SavedConfigAnnotation], &c.Diagnostics)
	if effective != nil {
		c.config = input.compile(effective)
	}
	c.accessConfig = cmp.Or(c.config, accessConfigOf(input))
	c.compileRestrictions()
	c.guardEntry = c.buildGuardEntry()
	c.renderable = c.config != nil && input.Unreadable == nil && len(nameProblems) == 0
	if !c.renderable {
		// Narrowing still needs the hibernation plan and the instances, as far as they can be read.
		if input.Unreadable == nil {
			c.compileHibernation()
		}
		if c.couldRead("templateInstances") {
			c.checkInstances(input.Templates)
		}
		c.addClusterInstances()
		return c
	}

	c.useQuota(input.Quota)
	c.listNamespaces()
	c.checkMetadata(c.pathOf(v1beta2.FieldCommonMetadata), spec.CommonMetadata, false)
	c.checkMetadata(c.pathOf(v1beta2.FieldSandboxMetadata), spec.SandboxMetadata, true)
	for i, specific := range spec.SpecificMetadata {
		c.checkMetadata(fmt.Sprintf("%s[%d]", c.pathOf(v1beta2.FieldSpecificMetadata), i), specific.Metadata, true)
	}
	c.checkInstances(input.Templates)
	c.addClusterInstances()
	if input.ClusterInstancesErr != nil {
		c.Faultf(KindClusterInstance, ReasonUnreadable, "its kind cannot be listed: %v", input.ClusterInstancesErr)
	}
	c.compileHibernation()
	c.compileProject()
	c.findUnsupported()
	c.findMistakes()
	return c
}

// couldRead reports whether the Tenant's fields whose older path contains a word were decoded as they were written.
// Decoding skips a field of the wrong type and goes on, but stops at any other error.
func (c *Compiled) couldRead(word string) bool {
	if c.unreadable == nil {
		return true
	}
	skipped, wentOn := errors.AsType[*json.UnmarshalTypeError](c.unreadable)
	if !wentOn || skipped.Field == "spec" {
		return false
	}
	hasWord := func(path string) bool {
		return slices.ContainsFunc(c.olderPathsOf(path), func(older string) bool { return strings.Contains(older, word) })
	}
	return !hasWord(skipped.Field) && !slices.ContainsFunc(c.unreadableFields, hasWord)
}

func (c *Compiled) useQuota(quota *Quota) {
	name := c.Tenant.Spec.Quota
	if quota == nil {
		c.Faultf("spec.quota", ReasonQuotaNotFound, "there is no Quota %q", name)
		return
	}
	c.include("Quota "+name, quota.Diagnostics)
	if len(quota.Faults) == 0 {
		c.quota = quota
	}
}

// Renderable reports whether enough is known to call Render. If not, Faults says why, and only NarrowFunc can be used.
func (c *Compiled) Renderable() bool { return c.renderable }

// HasConfig reports whether the settings are known, from the IntegrationConfig or from those that the Tenant has saved.
func (c *Compiled) HasConfig() bool { return c.config != nil }

// HasQuota reports whether the Tenant's Quota is known to exist and to be valid.
func (c *Compiled) HasQuota() bool { return c.quota != nil }

// SavedConfig returns what SavedConfigAnnotation should be set to. HasConfig must be true.
func (c *Compiled) SavedConfig() string { return c.config.annotation() }

// IsMetered reports whether showback is known to be on.
func (c *Compiled) IsMetered() bool { return c.HasConfig() && c.config.Showback }

// HibernationPlan returns the encoded plan that the tenant's namespaces get, or "" if there is none.
func (c *Compiled) HibernationPlan() string { return c.hibernation }

// GuardDigest changes whenever the guard must change for this tenant.
func (c *Compiled) GuardDigest() string { return c.guardEntry.digest }

// Deleting reports whether the Tenant is being deleted.
func (c *Compiled) Deleting() bool { return c.Tenant.DeletionTimestamp != nil }

// BasePrunePolicy returns the part of the prune policy that does not depend on a render.
func (c *Compiled) BasePrunePolicy() work.PrunePolicy {
	clean := c.Tenant.Spec.OnDelete.CleanAppProject
	return work.PrunePolicy{KeepProject: clean != nil && !*clean, MTO: c.mtoTakeOver(), MTOSearch: c.mtoSearch()}
}

// IDAnnotation stores a Tenant's first UID. Unlike the UID, it comes back from a backup, so it tells a restored
// Tenant from a new one of the same name.
const IDAnnotation = "fleetward.io/id"

// TenantID returns a Tenant's identity. The result is the same before and after IDAnnotation is first written, so
// nothing waits for that write.
func TenantID(tenant metav1.Object) string {
	id := tenant.GetAnnotations()[IDAnnotation]
	if len(validation.IsDNS1123Label(id)) > 0 {
		return string(tenant.GetUID())
	}
	return id
}
