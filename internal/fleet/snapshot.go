package fleet

import (
	"maps"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/tenant"
	"github.com/fleetward/fleetward/pkg/work"
)

// Snapshot is a copy of everything that a hub's renders and statuses depend on.
type Snapshot struct {
	options tenant.Options
	// onlyCluster is the one cluster that was read, or "" if all were.
	onlyCluster string
	now         time.Time
	// objects has the kinds that admins write, and the OCM objects that choose a tenant's clusters.
	objects    map[Ref]*unstructured.Unstructured
	clusters   map[string]*clusterv1.ManagedCluster
	addons     map[types.NamespacedName]*addonv1alpha1.ManagedClusterAddOn
	namespaces []corev1.Namespace
	// accounts has the names of the ManagedServiceAccounts, by cluster.
	accounts map[string]sets.Set[string]
	reports  map[types.NamespacedName]*fleetwardv1alpha1.TenantReport
	// namespaceReports has the reports on ClusterPermissions' selectors.
	namespaceReports map[types.NamespacedName]*fleetwardv1alpha1.NamespaceReport
	// leases has the agents' Leases, by their namespace on the hub.
	leases map[string]*coordinationv1.Lease
	// works has each source's works, by cluster.
	works map[string]map[Ref]*work.SourceWorks
	// missing has the sources that have works, but are not on the hub.
	missing sets.Set[Ref]
	// forbidden has the kinds that the caller may not list.
	forbidden sets.Set[string]
	// parentsByChildName has each FleetPermission under the name of its children.
	parentsByChildName map[string]Ref
	// unforeseen lists the effects of the applied files that cannot be known, and assumed lists what was taken for
	// granted.
	unforeseen, assumed []string
	// unremoved describes the members and bindings that the applied files lack, and that stay.
	unremoved []string
	// spentOnFiles is the memory that the applied files take.
	spentOnFiles budget
	// addedByFiles is the rendering that the applied files ask for.
	addedByFiles effort
}

func newSnapshot() *Snapshot {
	return &Snapshot{
		objects:  map[Ref]*unstructured.Unstructured{},
		clusters: map[string]*clusterv1.ManagedCluster{},
		addons:   map[types.NamespacedName]*addonv1alpha1.ManagedClusterAddOn{},
		accounts: map[string]sets.Set[string]{},
		reports:  map[types.NamespacedName]*fleetwardv1alpha1.TenantReport{},
		leases:   map[string]*coordinationv1.Lease{},
		works:    map[string]map[Ref]*work.SourceWorks{},

		forbidden:        sets.New[string](),
		namespaceReports: map[types.NamespacedName]*fleetwardv1alpha1.NamespaceReport{},
	}
}

func (s *Snapshot) refs(kind string) []Ref {
	var refs []Ref
	for ref := range s.objects {
		if ref.Kind == kind {
			refs = append(refs, ref)
		}
	}
	slices.SortFunc(refs, Ref.compare)
	return refs
}

// clusterNames returns the clusters that were read, including those that only a work or a permission names.
func (s *Snapshot) clusterNames() []string {
	if s.onlyCluster != "" {
		return []string{s.onlyCluster}
	}
	names := sets.KeySet(s.clusters).Union(sets.KeySet(s.works))
	for _, ref := range s.refs(KindPermission) {
		names.Insert(ref.Namespace)
	}
	return sets.List(names)
}

func (s *Snapshot) worksOn(cluster string) []*work.SourceWorks {
	return slices.SortedFunc(maps.Values(s.works[cluster]), func(a, b *work.SourceWorks) int {
		return sourceOf(a).compare(sourceOf(b))
	})
}

func (s *Snapshot) stalenessOf(works *work.SourceWorks) *work.Problem {
	return works.Staleness(s.clusters[works.Cluster], s.leases[protocol.AgentNamespace(works.Cluster)], s.now)
}

// insertAt adds an item to the set under a key.
func insertAt[K, V comparable](byKey map[K]sets.Set[V], key K, item V) {
	if byKey[key] == nil {
		byKey[key] = sets.New[V]()
	}
	byKey[key].Insert(item)
}
