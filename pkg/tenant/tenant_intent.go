package tenant

import (
	"context"
	"fmt"
	"strings"

	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/tenant/render"
	"github.com/fleetward/fleetward/pkg/work"
)

// intent is what a Tenant asks of all its clusters. It never changes once made.
type intent struct {
	compiled *render.Compiled
	deletion deletionCause
	// instances is what the intent was made from of the ClusterTemplateInstances.
	instances *tenantInstances
	// version identifies everything that the intent was made from.
	version string
}

// withIdentity returns a prune policy that also says which Tenant it is from, and whether that was deleted.
// The agent goes by these for the namespaces that joined the tenant.
func (in *intent) withIdentity(policy work.PrunePolicy) work.PrunePolicy {
	policy.Deleted = in.deletion == deletedItself
	// Tenants that went with their CRD may well come back from plain files, which have no identity.
	if in.deletion != deletedWithCRD {
		policy.TenantID = render.TenantID(in.compiled.Tenant)
	}
	return policy
}

// intentOf returns a tenant's current intent again, unless something that it was made from has changed.
// A new intent means a delivery to every cluster.
func (c *tenantController) intentOf(ctx context.Context, tenant *storedTenant, state *tenantState, had render.InstanceRecord) *intent {
	in, last := c.inputs, state.currentIntent()
	quota := in.quotas.findOrUnreadable(ctx, in.remainingWait(), tenant.value.Spec.Quota)
	config, whyMissing := in.findConfig(ctx, last != nil && last.compiled.HasConfig())
	cause := state.deletionCause()
	versions := []string{
		tenant.version(), quota.version(), renderedVersion(config), whyMissing,
		fmt.Sprint(source.HasFinalizer(tenant), cause, validity.IsAskedFor(tenant)), render.TenantID(tenant),
	}
	for _, key := range []string{
		render.SavedConfigAnnotation, render.CommandAnnotation, render.OverrideAnnotation, render.ArgoCDExtensionAnnotation,
		render.MTOUntilAnnotation,
	} {
		versions = append(versions, tenant.Annotations[key])
	}
	templates := map[string]*storedTemplate{}
	for _, instance := range tenant.value.Spec.TemplateInstances {
		name := instance.Spec.Template
		templates[name] = in.findTemplate(ctx, name)
		versions = append(versions, templates[name].version())
	}
	instances := in.findInstances(ctx)
	versions = append(versions, instances.version())
	version := strings.Join(versions, " ")
	if last != nil && last.version == version {
		return last
	}

	checkedTemplates := map[string]*render.Template{}
	for name, template := range templates {
		checkedTemplates[name] = in.templates.check(name, template)
	}
	given := instances.forTenant(tenant.Name, had, in.templates.check)
	compiled := render.Compile(render.Input{
		Tenant:           tenant.value,
		Unreadable:       tenant.unreadable,
		UnreadableFields: tenant.unreadableFields(),
		Quota:            checkQuota(quota),
		Templates:        checkedTemplates,
		Config:           checkConfigOrAbsence(config, whyMissing),
		ConfigNamespace:  c.options.ConfigNamespace,

		ClusterInstances:    given.checked,
		ClusterInstancesErr: instances.listErr,
	})
	return &intent{compiled: compiled, deletion: cause, instances: given, version: version}
}
