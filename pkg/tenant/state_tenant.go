package tenant

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/pkg/placement"
	"github.com/fleetward/fleetward/pkg/tenant/render"
)

// tenantState is one Tenant's share of deliveryState. The tenant controller sets each cluster's target here, and each
// delivery records its result.
type tenantState struct {
	uid types.UID
	// reconciled is set once the tenant controller has reconciled the Tenant, with or without success.
	reconciled atomic.Bool
	// deletion is a deletionCause.
	deletion atomic.Int32

	mu sync.Mutex
	// intent is nil until the targets are first set.
	intent   *intent
	clusters map[string]*clusterState
	// expected has the clusters that will get carryOver.expected when the targets are next set.
	expected []string
	// inventoried has the clusters whose agents listed the tenant in their inventories at the last reconcile.
	inventoried sets.Set[string]
}

// target is what one cluster should get of a tenant. Targets are compared with ==, so a new intent makes a new target.
type target struct {
	*intent
	selection placement.State
}

// carryOver is what one delivery to a cluster leaves for the next.
type carryOver struct {
	// announced is the last work.Result.Announced: the cluster has been told of the tenant's withdrawal.
	announced bool
	// expected means that the cluster may have objects of the tenant, even if the hub has no work that says so.
	expected bool
	// lastAnswer is the last status that the agent wrote in its TenantReport, even if the report is gone. It may be nil.
	lastAnswer *fleetwardv1alpha1.TenantReportStatus
	// confirmed says which objects of ClusterTemplateInstances the cluster is known to have, at most.
	confirmed instanceObjects
}

// clusterState is the state of a tenant on one cluster.
type clusterState struct {
	selection placement.Selection
	// delivered is the target that was last delivered, and result is how that went.
	delivered target
	result    clusterResult
	carryOver carryOver
}

func newTenantState(tenant *storedTenant) *tenantState {
	s := &tenantState{uid: tenant.UID, clusters: map[string]*clusterState{}}
	for _, cluster := range tenant.value.Status.Clusters {
		s.expected = append(s.expected, cluster.Name)
	}
	return s
}

func (s *tenantState) deletionCause() deletionCause { return deletionCause(s.deletion.Load()) }

func (s *tenantState) setDeletionCause(cause deletionCause) { s.deletion.Store(int32(cause)) }

// currentIntent returns nil until the targets are first set.
func (s *tenantState) currentIntent() *intent {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.intent
}

// expect notes clusters that may have the tenant, whatever the hub's works say.
func (s *tenantState) expect(clusters []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expected = append(s.expected, clusters...)
}

// expectInventoried takes the clusters whose agents list the tenant, and expects those that the hub did not know of.
// An agent goes on listing a tenant for a moment after it has left, so only a cluster that is new in the set counts.
func (s *tenantState) expectInventoried(clusters sets.Set[string]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for cluster := range clusters.Difference(s.inventoried) {
		if !s.isOn(cluster) {
			s.expected = append(s.expected, cluster)
		}
	}
	s.inventoried = clusters
}

// setTargets stores an intent, adds the given clusters, and moves every cluster on to its next selection.
// It returns the clusters whose targets have changed. It calls next with the lock held.
func (s *tenantState) setTargets(
	in *intent, clusters []string, next func(cluster string, last placement.Selection) placement.Selection,
) (changed []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	isNewIntent := s.intent != in
	s.intent = in

	added := sets.New(s.expected...)
	for _, name := range s.expected {
		s.clusters[name] = &clusterState{carryOver: carryOver{expected: true}}
	}
	s.expected = nil
	for _, name := range clusters {
		if s.clusters[name] == nil {
			s.clusters[name] = &clusterState{}
			added.Insert(name)
		}
	}

	for name, cluster := range s.clusters {
		before := cluster.selection.State
		cluster.selection = next(name, cluster.selection)
		if isNewIntent || added.Has(name) || cluster.selection.State != before {
			changed = append(changed, name)
		}
	}
	return changed
}

// targetFor returns a cluster's target, if it has one, and what the last delivery left for the next.
func (s *tenantState) targetFor(name string) (_ target, _ carryOver, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	cluster := s.clusters[name]
	if cluster == nil {
		return target{}, carryOver{}, false
	}
	return s.targetOf(cluster), cluster.carryOver, true
}

// record stores the result of a delivery. It reports whether that concerns the cluster's guard, which it does if this
// was the first delivery of its target, or if the tenant has just left or come back.
func (s *tenantState) record(name string, delivered target, result clusterResult, next carryOver) (concernsGuard bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	cluster := s.clusters[name]
	if cluster == nil {
		return false
	}
	concernsGuard = cluster.delivered != delivered || cluster.result.gone != result.gone
	cluster.delivered, cluster.result, cluster.carryOver = delivered, result, next
	return concernsGuard
}

// collectResults returns the results of the clusters that the tenant is on, and whether every cluster has a result for
// its current target. It forgets the clusters that the tenant has left and does not select.
func (s *tenantState) collectResults() (results []clusterResult, complete bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, cluster := range s.clusters {
		switch {
		case cluster.delivered != s.targetOf(cluster):
			return nil, false
		case !cluster.result.gone:
			results = append(results, cluster.result)
		case cluster.selection.State != selected:
			delete(s.clusters, name)
		}
	}
	return results, true
}

func (s *tenantState) clusterCount() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.clusters)
}

// clusterNames returns the clusters that have a target.
func (s *tenantState) clusterNames() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.clusters))
}

// occupiedClusters returns the clusters that the tenant is on or is yet to leave.
func (s *tenantState) occupiedClusters() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var names []string
	for name := range s.clusters {
		if s.isOn(name) {
			names = append(names, name)
		}
	}
	return names
}

// compiledOn returns the compiled tenant if it is on a cluster or is yet to leave it, and otherwise nil.
func (s *tenantState) compiledOn(cluster string) *render.Compiled {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.isOn(cluster) {
		return nil
	}
	return s.intent.compiled
}

// isOn is true from when a cluster gets a target until a delivery of its current target finds nothing left there.
// The caller holds the lock.
func (s *tenantState) isOn(name string) bool {
	cluster := s.clusters[name]
	if cluster == nil {
		return false
	}
	hasLeft := cluster.result.gone && cluster.delivered == s.targetOf(cluster)
	return !hasLeft
}

// targetOf returns a cluster's current target. The caller holds the lock.
func (s *tenantState) targetOf(cluster *clusterState) target {
	return target{intent: s.intent, selection: cluster.selection.State}
}
