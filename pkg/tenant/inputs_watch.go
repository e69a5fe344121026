package tenant

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	runtimesource "sigs.k8s.io/controller-runtime/pkg/source"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	templatesv1alpha1 "github.com/fleetward/fleetward/api/templates/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/internal/hub/history"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/priority"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/watchcache"
	"github.com/fleetward/fleetward/pkg/placement"
	"github.com/fleetward/fleetward/pkg/tenant/render"
)

// watcher watches the inputs, and decides whom each change wakes.
type watcher struct {
	inputs  *inputs
	wake    *waker
	history *history.History
}

// openStores makes the stores of the inputs, which stay empty until run.
func (w *watcher) openStores(objects dynamic.Interface, reports client.WithWatch) {
	in := w.inputs
	in.tenants = newStore(objects, tenantResource, watchcache.Config[*storedTenant]{
		GroupBy: savedConfigGroup, OnChange: w.tenantChanged, OnUpdate: w.tenantEdited,
	})
	in.quotas = newStore(objects, v1beta1.GroupVersion.WithResource("quotas"), watchcache.Config[*storedQuota]{
		OnChange: w.quotaChanged, OnState: w.watchStateChanged,
	})
	ofTemplates := watchcache.Config[*storedTemplate]{OnChange: w.templateChanged, OnState: w.templateWatchStateChanged}
	in.templates.older = newStore(objects, v1alpha1.GroupVersion.WithResource("templates"), ofTemplates)
	in.templates.newer = newStore(objects, templatesv1alpha1.GroupVersion.WithResource("templates"), ofTemplates)
	in.instances = newStore(objects, instanceResource,
		watchcache.Config[*storedInstance]{OnChange: w.instanceChanged, OnState: w.watchStateChanged})
	in.configs = newStore(objects, v1beta1.GroupVersion.WithResource("integrationconfigs"), watchcache.Config[*storedConfig]{
		OnChange: w.configChanged, OnState: w.watchStateChanged,
	})
	in.placements.Subscribe(placement.Subscriber{OnChange: w.placementsChanged, OnState: w.watchStateChanged})

	reportClient := watchcache.Typed[fleetwardv1alpha1.TenantReportList, *fleetwardv1alpha1.TenantReportList]{Client: reports}
	in.reports = watchcache.New(reportClient, watchcache.Config[*report]{
		Name: "tenantreports", Optional: true, Convert: watchcache.Whole[*report], GroupBy: (*report).GetName,
		OnChange: w.reportChanged, OnState: w.reportWatchStateChanged,
		OnUpdate: func(before, after *report) {
			w.reportEdited(before, after)
			w.recountNamespaces(before, after)
		},
	})
}

// run keeps the stores and the history's caches current until ctx ends.
// A kind that is absent is looked for again whenever any CRD changes.
func (w *watcher) run(ctx context.Context) {
	in := w.inputs
	caches := append(w.history.Caches(),
		in.tenants, in.quotas, in.templates.older, in.templates.newer, in.instances, in.configs,
		in.reports)
	watchcache.RunAll(ctx, in.crdClient, caches...)
}

// watchStateChanged is called when a watch comes up or fails, which changes what any tenant can know.
func (w *watcher) watchStateChanged(error) {
	w.wake.allTenants(priority.Routine)
	w.wake.remnants()
}

// tenantEdited puts an edit that drops or replaces something, such as a member, ahead of other work.
func (w *watcher) tenantEdited(before, after *storedTenant) {
	if before.Generation != after.Generation {
		w.wake.tenant(after.Name, priority.OfEdit(&before.value.Spec, &after.value.Spec))
	}
}

// tenantChanged is called with both the old and the new state, so it also wakes what the Tenant no longer uses.
func (w *watcher) tenantChanged(tenant *storedTenant) {
	w.wake.tenant(tenant.Name, priorityOf(tenant.value))
	w.wake.quota(tenant.value.Spec.Quota)
	w.wake.config(w.inputs.configName)
	w.wake.instanceStatuses()
	for _, instance := range tenant.value.Spec.TemplateInstances {
		w.wake.template(instance.Spec.Template)
	}
	// Tenants that have saved no settings learn from the others' that an IntegrationConfig is missing.
	if hasSavedConfig(tenant) && w.inputs.config() == nil {
		w.wake.tenantsThat(func(other *storedTenant) bool { return !hasSavedConfig(other) }, priority.Change)
		w.wake.remnants()
	}
	w.history.TenantChanged(tenant)
	// The Tenant may now list a namespace that a purge is about to delete.
	for _, purging := range w.inputs.tenantsThat(isPurging) {
		w.wake.allDeliveries(purging, priority.Revocation)
	}
}

func (w *watcher) quotaChanged(quota *storedQuota) {
	w.wake.quota(quota.Name)
	w.wake.tenantsThat(usesQuota(quota.Name), priority.Change)
}

func (w *watcher) templateChanged(template *storedTemplate) {
	w.wake.template(template.Name)
	w.inputs.templates.forgetChecked(template.Name)
	w.wake.tenantsThat(usesTemplate(template.Name), priority.Change)
	if len(w.inputs.instancesOf(template.Name)) > 0 {
		w.wake.instanceStatuses()
		w.wake.allTenants(priority.Change)
	}
}

// templateWatchStateChanged also wakes the Templates, since the status of each depends on the other group.
func (w *watcher) templateWatchStateChanged(err error) {
	w.watchStateChanged(err)
	w.wake.instanceStatuses()
	for _, template := range slices.Concat(w.inputs.templates.older.All(), w.inputs.templates.newer.All()) {
		w.wake.template(template.Name)
	}
}

// instanceChanged is called with both the old and the new state, so it also wakes a Template that is no longer used.
func (w *watcher) instanceChanged(instance *storedInstance) {
	w.wake.instance(instance.Name)
	w.wake.template(instance.value.Spec.Template)
	w.wake.allTenants(priority.Change)
}

func (w *watcher) configChanged(config *storedConfig) {
	w.wake.config(config.key())
	w.history.ConfigChanged()
	w.wake.allTenants(priority.Change)
	w.wake.remnants()
}

// placementsChanged wakes the tenants that refer to a Placement which a change affects.
func (w *watcher) placementsChanged(affects func(types.NamespacedName) bool) {
	w.wake.tenantsThat(func(tenant *storedTenant) bool {
		return slices.ContainsFunc(placementsOf(tenant.value, w.inputs.configName.Namespace).Placements, affects)
	}, priority.Change)
}

func (w *watcher) reportChanged(r *report) {
	if cluster := clusterOf(r); cluster != "" {
		w.wake.deliveries(r.Name, priority.Routine, cluster)
	}
}

// reportEdited puts a delivery ahead of other work if its report has lost a namespace, a label or a group's member.
func (w *watcher) reportEdited(before, after *report) {
	accessFields := func(r *report) *fleetwardv1alpha1.TenantReportStatus {
		return &fleetwardv1alpha1.TenantReportStatus{Namespaces: r.Status.Namespaces, Groups: r.Status.Groups}
	}
	cluster := clusterOf(after)
	if cluster != "" && priority.OfEdit(accessFields(before), accessFields(after)) == priority.Revocation {
		w.wake.deliveries(after.Name, priority.Revocation, cluster)
	}
}

// recountNamespaces has the guard follow the namespaces of a tenant that has a maximum.
func (w *watcher) recountNamespaces(before, after *report) {
	cluster, tenant := clusterOf(after), w.inputs.tenant(after.Name)
	isCounted := cluster != "" && tenant != nil && tenant.value.Spec.NamespacePolicy.Max != nil
	if isCounted && !equality.Semantic.DeepEqual(before.Status.Namespaces, after.Status.Namespaces) {
		w.wake.guard(cluster)
	}
}

func (w *watcher) reportWatchStateChanged(error) {
	for _, tenant := range w.inputs.tenants.All() {
		w.wake.allDeliveries(tenant.Name, priority.Routine)
	}
}

// clusterWatches returns the watches of ManagedClusters and their addons, which are in the manager's cache.
// Their handlers wake several controllers through the waker, and so return no requests.
func (w *watcher) clusterWatches(mgr manager.Manager) []runtimesource.Source {
	return []runtimesource.Source{
		runtimesource.Kind(mgr.GetCache(), &clusterv1.ManagedCluster{},
			handler.TypedEnqueueRequestsFromMapFunc(w.clusterChanged), source.ChangeIn(clusterFactsOf)),
		runtimesource.Kind(mgr.GetCache(), &addonv1alpha1.ManagedClusterAddOn{},
			handler.TypedEnqueueRequestsFromMapFunc(w.addonChanged), source.ChangeIn(addonFactsOf)),
	}
}

// clusterChanged also wakes the hub's own cluster, because no tenant there may have a namespace with a cluster's name.
func (w *watcher) clusterChanged(ctx context.Context, cluster *clusterv1.ManagedCluster) []reconcile.Request {
	var hubs clusterv1.ManagedClusterList
	err := w.inputs.cache.List(ctx, &hubs, client.MatchingFields{byHubLabel: "true"}, client.UnsafeDisableDeepCopy)
	if err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Cannot list ManagedClusters")
	}
	for i := range hubs.Items {
		w.wake.cluster(hubs.Items[i].Name)
	}
	w.wake.cluster(cluster.Name)
	w.wake.allTenants(priority.Routine)
	return nil
}

func (w *watcher) addonChanged(_ context.Context, addon *addonv1alpha1.ManagedClusterAddOn) []reconcile.Request {
	if addon.Name == protocol.AddonName {
		w.wake.cluster(addon.Namespace)
		w.wake.allTenants(priority.Routine)
	}
	return nil
}

// byHubLabel indexes the ManagedClusters that are the hub itself.
const byHubLabel = "fleetward.hub"

func hubLabelOf(cluster client.Object) []string {
	if isHub(cluster.(*clusterv1.ManagedCluster)) {
		return []string{"true"}
	}
	return nil
}

// clusterFacts is what a selection or a render reads of a ManagedCluster.
type clusterFacts struct {
	placement.ClusterFacts
	hub, openShift bool
	projects       render.ProjectServer
	// kubeVersion is what charts are told.
	kubeVersion string
}

func clusterFactsOf(cluster *clusterv1.ManagedCluster) clusterFacts {
	return clusterFacts{
		ClusterFacts: placement.FactsOf(cluster),
		hub:          isHub(cluster),
		openShift:    protocol.IsOpenShift(cluster),
		projects:     render.ProjectServerOf(cluster),
		kubeVersion:  kubeVersionOf(cluster),
	}
}

// addonFacts is what a selection or a render reads of an addon.
type addonFacts struct {
	deleting       bool
	agentNamespace string
}

func addonFactsOf(addon *addonv1alpha1.ManagedClusterAddOn) addonFacts {
	return addonFacts{deleting: addon.DeletionTimestamp != nil, agentNamespace: addon.Status.Namespace}
}
