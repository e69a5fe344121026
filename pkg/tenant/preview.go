package tenant

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/placement"
	"github.com/fleetward/fleetward/pkg/tenant/render"
	"github.com/fleetward/fleetward/pkg/work"
)

// Preview runs the hub's checks, choice of clusters and render on given objects, and changes nothing.
type Preview struct {
	options     Options
	compiled    map[string]*render.Compiled
	choices     map[string]*choice
	diagnostics map[objectID]render.Diagnostics
	// templates has the Template that counts for each name, or nil.
	templates map[string]*render.Template
}

type objectID struct {
	kind string
	name types.NamespacedName
}

// Diagnostics is what the hub would say of an object.
type Diagnostics struct {
	Faults []v1beta2.InvalidEntry
	// Warnings name what has no effect or is likely a mistake, and Unsupported the fields that are accepted and not acted on.
	Warnings, Unsupported []string
}

// ClusterInfo is what is known of a tenant on one cluster. Any of it may be left out.
type ClusterInfo struct {
	Cluster *clusterv1.ManagedCluster
	// Addon is Fleetward's.
	Addon     *addonv1alpha1.ManagedClusterAddOn
	Report    *fleetwardv1alpha1.TenantReportStatus
	Delivered []work.Delivered
	// Clusters has all of the hub's ManagedClusters, by name.
	Clusters map[string]*clusterv1.ManagedCluster
}

func (s ClusterInfo) addon() *addonv1alpha1.ManagedClusterAddOn {
	return cmp.Or(s.Addon, &addonv1alpha1.ManagedClusterAddOn{})
}

// Rendered is what a cluster should have of a tenant.
type Rendered struct {
	// Objects is in dependency order.
	Objects []work.Object
	// Refused are the objects that the cluster cannot be asked for.
	Refused  []work.ObjectStatus
	Warnings []string
	// UnknownGroups get sandboxes, and the report does not have their members.
	UnknownGroups []string
	// UnknownLabels names the namespaces whose reported labels do not tell whether a selector picks them.
	UnknownLabels []string
	// UnknownCharts could not be fetched or rendered. Their instances are as they were delivered.
	UnknownCharts []render.UnknownChart
	// TakesOverMTO means that the agent is told to replace Multi Tenant Operator's objects.
	TakesOverMTO bool
	// InstanceWarnings has the warnings about each ClusterTemplateInstance that may select a namespace, by name.
	InstanceWarnings map[string][]string
}

// NewPreview takes Tenants, Quotas, Templates, ClusterTemplateInstances and IntegrationConfigs, and OCM's Placements,
// PlacementDecisions, ManagedClusters, ManagedClusterSets and ManagedClusterSetBindings. It skips other kinds.
// Of the options, it reads only the namespaces and PreviewCharts.
func NewPreview(objects []*unstructured.Unstructured, options Options) (*Preview, error) {
	decoder := &objectDecoder{objects: objects}
	tenants := decodeAll[v1beta2.Tenant](decoder, protocol.KindTenant)
	quotas := decodeAll[v1beta1.Quota](decoder, "Quota")
	configs := decodeAll[v1beta1.IntegrationConfig](decoder, "IntegrationConfig")
	finder := placement.NewFinder(objects)
	p := &Preview{
		options:     options,
		compiled:    map[string]*render.Compiled{},
		choices:     map[string]*choice{},
		diagnostics: map[objectID]render.Diagnostics{},
	}

	// Each of these is checked once, however many tenants use it.
	checkedTemplates := p.checkTemplates(decoder)
	p.templates = checkedTemplates
	findChecked := func(name string, _ *storedTemplate) *render.Template { return checkedTemplates[name] }
	instances := p.checkInstances(decoder, findChecked)
	checkedQuotas := map[string]*render.Quota{}
	for name, quota := range quotas {
		checkedQuotas[name.Name] = checkQuota(quota)
		p.diagnostics[objectID{"Quota", name}] = checkedQuotas[name.Name].Diagnostics
	}
	checkedConfig := p.checkConfigs(configs, slices.ContainsFunc(slices.Collect(maps.Values(tenants)), hasSavedConfig))

	cache := &render.Cache{}
	for name, tenant := range tenants {
		compiled := render.Compile(render.Input{
			Tenant:           tenant.value,
			Unreadable:       tenant.unreadable,
			UnreadableFields: tenant.unreadableFields(),
			Quota:            checkedQuotas[tenant.value.Spec.Quota],
			Templates:        checkedTemplates,
			Config:           checkedConfig,
			ConfigNamespace:  options.ConfigNamespace,
			ClusterInstances: instances.forTenant(name.Name, render.InstanceRecordOf(tenant), findChecked).checked,
			Cache:            cache,
		})
		chosen := newChoice(false)
		switch {
		case tenant.unreadable != nil:
			chosen = unknownChoice()
		case tenant.value.Spec.PlacementRefs != nil:
			chosen = &choice{Choice: *finder.Choose(placementsOf(tenant.value, options.ConfigNamespace)), byPlacement: true}
		}
		diagnostics := compiled.Diagnostics
		diagnostics.Faults = slices.Concat(diagnostics.Faults, chosen.diagnostics().Faults)
		diagnostics.Warnings = slices.Concat(diagnostics.Warnings, chosen.diagnostics().Warnings)
		p.compiled[name.Name] = compiled
		p.choices[name.Name] = chosen
		p.diagnostics[objectID{protocol.KindTenant, name}] = diagnostics
	}
	return p, decoder.err
}

// checkConfigs notes the diagnostics of every IntegrationConfig, and returns the one that tenants are compiled with.
// If any tenant has saved settings, the absence of that one does not mean the defaults.
func (p *Preview) checkConfigs(configs map[types.NamespacedName]*storedConfig, anySaved bool) *render.Config {
	configName := configNameIn(p.options.ConfigNamespace)
	for name, config := range configs {
		diagnostics := ignoredConfig(configName)
		if name == configName {
			diagnostics = withPriceFaults(checkConfig(config).Diagnostics, config)
		}
		p.diagnostics[objectID{"IntegrationConfig", name}] = diagnostics
	}
	if configs[configName] == nil && anySaved {
		return render.MissingConfig(render.ConfigIsMissing)
	}
	return checkConfig(configs[configName])
}

// Check returns what the hub would say of an object, whatever the cluster. A Tenant's diagnostics include
// those of the objects that it uses, which begin with their kind.
func (p *Preview) Check(kind, namespace, name string) Diagnostics {
	found := p.diagnostics[objectID{kind, types.NamespacedName{Namespace: namespace, Name: name}}]
	return Diagnostics{Faults: found.Faults, Warnings: found.Warnings, Unsupported: found.Unsupported}
}

// Tenants returns the tenants' names, sorted.
func (p *Preview) Tenants() []string { return slices.Sorted(maps.Keys(p.compiled)) }

// Selects reports whether a tenant selects a cluster, or else whether the cluster is retained.
func (p *Preview) Selects(tenant string, at ClusterInfo) (isSelected, isRetained bool) {
	compiled, choice := p.compiled[tenant], p.choices[tenant]
	switch {
	case compiled.Deleting() || at.Cluster == nil:
		return false, false
	case !choice.byPlacement && chosenByDefault(at.Cluster, at.addon()):
		return true, false
	}
	state := choice.Outcome(at.Cluster)
	if !choice.byPlacement {
		next, _ := choice.next(placement.Selection{}, at.Cluster.Name, at.Cluster, 0, time.Time{})
		state = next.State
	}
	return state == selected, state == retained && len(at.Delivered) > 0
}

// Placements returns the Placements that a tenant names. It is nil for the default choice of clusters.
func (p *Preview) Placements(tenant string) []types.NamespacedName {
	named := p.compiled[tenant].Tenant
	if named.Spec.PlacementRefs == nil {
		return nil
	}
	return placementsOf(named, p.options.ConfigNamespace).Placements
}

// Render returns what a cluster has of a tenant once the Tenant has its finalizer, and the agent has reported on the
// namespaces that it is given.
func (p *Preview) Render(tenant string, at ClusterInfo) Rendered {
	compiled := p.compiled[tenant].WithCharts(p.charts())
	if !canRender(compiled, renderPrerequisites{hasAnswer: true, mayGrant: true}) {
		var narrowed Rendered
		narrow := compiled.NarrowFunc(at.Report, at.Delivered)
		for _, object := range at.Delivered {
			object.Manifest = cmp.Or(narrow(object.Manifest), object.Manifest)
			narrowed.Objects = append(narrowed.Objects, object.Object)
		}
		return narrowed
	}

	delivered := render.ByNamespace(at.Delivered)
	isCluster := func(name string) bool { return at.Clusters[name] != nil }
	input := render.ClusterInput{
		Report:        *cmp.Or(at.Report, &fleetwardv1alpha1.TenantReportStatus{}),
		OpenShift:     protocol.IsOpenShift(at.Cluster),
		ProjectServer: render.ProjectServerOf(at.Cluster),
		KubeVersion:   kubeVersionOf(at.Cluster),
		Delivered:     func() map[string][]work.Delivered { return delivered },
		Reserves:      reservedOn(at.Cluster, at.addon().Status.Namespace, p.options.HubNamespace, isCluster),
	}
	rendered := compiled.RenderOnceReported(input)
	for _, failure := range rendered.Failures {
		rendered.Warnf("%s", failure.Message)
	}
	compiled.WarnOfUnused(&rendered.Diagnostics, []render.Coverage{rendered.Coverage})
	isAnswered := func(name string) bool {
		hasName := func(group fleetwardv1alpha1.ReportedGroup) bool { return group.Name == name }
		return input.Report.NoGroups || slices.ContainsFunc(input.Report.Groups, hasName)
	}
	return Rendered{
		Objects:       rendered.Objects,
		Refused:       rendered.Refused,
		Warnings:      rendered.Warnings,
		UnknownGroups: slices.DeleteFunc(compiled.ReportSpec().Groups, isAnswered),
		UnknownLabels: rendered.UnknownLabels,
		UnknownCharts: rendered.UnknownCharts,
		TakesOverMTO:  rendered.PrunePolicy.MTO != nil,

		InstanceWarnings: warningsIn(rendered.ClusterInstances),
	}
}

// Guard returns the guard of a cluster that is not the hub, and has all the tenants and the given permissions.
// The accounts of ManagedServiceAccounts are taken to be in the agent's namespace.
func (p *Preview) Guard(at ClusterInfo, permissions []rbacv1alpha1.ClusterPermission) []work.Object {
	var tenants []*render.Compiled
	for _, name := range p.Tenants() {
		tenants = append(tenants, p.compiled[name])
	}
	agentNamespace := at.addon().Status.Namespace
	return render.FullGuard(render.GuardInput{
		Tenants: tenants, AgentNamespace: agentNamespace, ProjectServer: render.ProjectServerOf(at.Cluster),
		OpenShift: protocol.IsOpenShift(at.Cluster), BoundNamespaces: boundAccountsOf(permissions, agentNamespace, nil).namespaces(),
	})
}

// IsHubAnnotation reports whether an annotation of a Tenant is one that the hub writes for itself.
func IsHubAnnotation(key string) bool {
	return slices.Contains([]string{
		render.SavedConfigAnnotation, render.OverrideAnnotation, render.IDAnnotation, placement.SetsAnnotation, clustersAnnotation,
		render.InstancesAnnotation, supersededAnnotation,
	}, key)
}
