package tenant

import (
	"context"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	templatesv1alpha1 "github.com/fleetward/fleetward/api/templates/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/hub/chart/charts"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/watchcache"
	"github.com/fleetward/fleetward/pkg/placement"
)

var tenantResource = v1beta2.GroupVersion.WithResource("tenants")

type (
	storedTenant   = stored[v1beta2.Tenant]
	storedQuota    = stored[v1beta1.Quota]
	storedTemplate = stored[v1alpha1.Template]
	storedConfig   = stored[v1beta1.IntegrationConfig]
	storedInstance = stored[templatesv1alpha1.ClusterTemplateInstance]
	report         = fleetwardv1alpha1.TenantReport
)

// inputs is everything that the controllers read from the hub, but for the works.
// The stores are opened, and their changes handled, in inputs_watch.go.
type inputs struct {
	tenants    *store[v1beta2.Tenant]
	quotas     *store[v1beta1.Quota]
	templates  templateStores
	instances  *store[templatesv1alpha1.ClusterTemplateInstance]
	configs    *store[v1beta1.IntegrationConfig]
	placements *placement.Watch
	// reports is grouped by tenant.
	reports *watchcache.Cache[*report]
	// charts has the output of the Templates' charts.
	charts *charts.Controller
	// cache is the manager's. It has the ManagedClusters, their addons and the ClusterPermissions.
	cache client.Reader
	// crdClient and tenantMetadataClient go to the API server itself (inputs_live.go).
	crdClient, tenantMetadataClient metadata.ResourceInterface
	// deletedInstances maps the name of each instance that is known to have been deleted by itself to its UID.
	deletedInstances sync.Map

	// configName names the only IntegrationConfig that counts.
	configName    types.NamespacedName
	startDeadline func() time.Time
}

// newInputs returns inputs whose stores are yet to be opened.
func newInputs(cache client.Reader, metadataClient metadata.Interface, configNamespace string) *inputs {
	return &inputs{
		cache:                cache,
		crdClient:            metadataClient.Resource(watchcache.CRDs),
		tenantMetadataClient: metadataClient.Resource(tenantResource),
		configName:           configNameIn(configNamespace),
		startDeadline:        sync.OnceValue(func() time.Time { return time.Now().Add(watchcache.FirstListTimeout) }),
	}
}

// tenantsListed fails until the API server has said which Tenants there are. No controller can go on without that.
func (in *inputs) tenantsListed(ctx context.Context) error {
	return in.tenants.Listed(ctx, watchcache.FirstListTimeout)
}

// remainingWait returns how long to wait for the first list of a kind that a reconcile can go on without.
// All those waits share one deadline, so a list that hangs delays the hub once and not at every reconcile.
func (in *inputs) remainingWait() time.Duration { return time.Until(in.startDeadline()) }

// tenant returns a Tenant, or nil.
func (in *inputs) tenant(name string) *storedTenant { return in.tenants.find("", name) }

// Tenants implements history.Inputs.
func (in *inputs) Tenants() []metav1.Object {
	var tenants []metav1.Object
	for _, tenant := range in.tenants.All() {
		tenants = append(tenants, tenant)
	}
	return tenants
}

// tenantFilter picks some of the Tenants.
type tenantFilter func(*storedTenant) bool

// tenantsThat returns the names of the Tenants that match, sorted.
func (in *inputs) tenantsThat(matches tenantFilter) []string {
	var names []string
	for _, tenant := range in.tenants.All() {
		if matches(tenant) {
			names = append(names, tenant.Name)
		}
	}
	slices.Sort(names)
	return names
}

// report returns a cluster's TenantReport on a tenant, or nil.
func (in *inputs) report(cluster, tenant string) *report {
	found, _ := in.reports.Get(protocol.AgentNamespace(cluster), tenant)
	return found
}

// clusterOf returns the cluster that a report is from. It returns "" unless the report is in that cluster's agent namespace.
func clusterOf(r *report) string {
	if cluster := r.Labels[protocol.ClusterLabel]; cluster != "" && r.Namespace == protocol.AgentNamespace(cluster) {
		return cluster
	}
	return ""
}

// cluster returns a ManagedCluster, or nil. The caller must not change it.
func (in *inputs) cluster(ctx context.Context, name string) *clusterv1.ManagedCluster {
	cluster := &clusterv1.ManagedCluster{}
	// The cache has this kind before any tenant has a cluster, so the only error left is NotFound.
	if in.cache.Get(ctx, types.NamespacedName{Name: name}, cluster, client.UnsafeDisableDeepCopy) != nil {
		return nil
	}
	return cluster
}

// clusters returns every ManagedCluster, by name. The caller must not change them.
func (in *inputs) clusters(ctx context.Context) (map[string]*clusterv1.ManagedCluster, error) {
	return placement.ListClusters(ctx, in.cache)
}

// addon returns Fleetward's addon on a cluster, which is empty if there is none. The caller must not change it.
func (in *inputs) addon(ctx context.Context, cluster string) (*addonv1alpha1.ManagedClusterAddOn, error) {
	addon := &addonv1alpha1.ManagedClusterAddOn{}
	err := in.cache.Get(ctx, types.NamespacedName{Namespace: cluster, Name: protocol.AddonName}, addon, client.UnsafeDisableDeepCopy)
	return addon, client.IgnoreNotFound(err)
}
