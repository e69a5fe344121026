package tenant

import (
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"

	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/pkg/tenant/render"
)

// deliveryState is everything that the controllers remember about deliveries, beside the works themselves. It lives in
// memory. Losing it in a restart can delay a removal or ask for one twice, but never takes away what should stay.
//
// For each tenant on each cluster (state_tenant.go):
//   - The target and the last result. They let the tenant controller tell when every cluster has caught up with an edit.
//     After a restart both are worked out again, and the status is not written until they are. The wait before a
//     retained cluster is deselected starts again.
//   - announced, so that a finished withdrawal is not taken for one whose works were lost. After a restart, a cluster that
//     is not selected and has no TenantReport counts as told.
//   - expected, so that a cluster whose works were lost while no hub ran is still asked to confirm a removal. After a
//     restart it comes from the Tenant's status, from the agents' inventories and from tenant_restored.go.
//   - lastAnswer, so that a revocation can be rendered after the TenantReport is lost. After a restart there is none, and
//     access is only narrowed until the agent has answered again. Whether a retained cluster is asked again is then
//     decided as in tenant_entrusted.go.
//   - confirmed, so that a ClusterTemplateInstance waits only for the removal of its own objects. After a restart it waits
//     until the cluster has confirmed all of the tenant's removals.
//
// For each cluster:
//   - The guard's status, which goes into each tenant's. After a restart it is read back from the guard's works.
//   - vacated, so that the guard goes at once with the last tenant. After a restart it waits for the grace period.
//   - remnants, so that an edit of the IntegrationConfig reaches a guard that has no tenant. After a restart the agents'
//     Leases show them again.
//   - missing, so that the guard still protects the tenants that a restore has yet to bring back. After a restart their
//     works show them again.
//
// One fact is stored on the hub instead: a TenantReport exists for as long as its cluster is meant to keep the tenant.
// A withdrawal deletes it first, so after a restart a report tells a retained cluster from one that was being left.
// A purge is the exception. It keeps the report to the end, and stores there which namespaces are to be deleted.
type deliveryState struct {
	// tenants has the *tenantState of each Tenant that exists, by name.
	tenants sync.Map
	// recentFinalizers tells a Tenant that was deleted just as it got its finalizer from one that is merely missing.
	recentFinalizers source.RecentFinalizers

	// guards has the *guardStatus of each cluster, by name.
	guards sync.Map
	// vacated has the clusters where the latest change was that a tenant left.
	vacated sync.Map
	// remnants has the clusters that get only the guard's remnant.
	remnants sync.Map

	// traces says which ClusterTemplateInstances the missing tenants have (instances_missing_tenants.go).
	traces instanceTraces

	mu sync.Mutex
	// missing has, by cluster, the tenants that have works there and no Tenant on the hub.
	missing map[string]sets.Set[string]
}

func newDeliveryState(clock clock.WithDelayedExecution) *deliveryState {
	return &deliveryState{recentFinalizers: source.RecentFinalizers{Clock: clock}, missing: map[string]sets.Set[string]{}}
}

// tenant returns a tenant's state, or nil.
func (s *deliveryState) tenant(name string) *tenantState {
	found, _ := s.tenants.Load(name)
	state, _ := found.(*tenantState)
	return state
}

// track returns a Tenant's state, which it makes if need be. If that replaces the state of an earlier Tenant of the
// same name, it also returns that one's clusters.
func (s *deliveryState) track(tenant *storedTenant) (state *tenantState, inherited []string) {
	state = s.tenant(tenant.Name)
	if state != nil && state.uid == tenant.UID {
		return state, nil
	}
	inherited = s.forget(tenant.Name)
	state = newTenantState(tenant)
	s.tenants.Store(tenant.Name, state)
	return state, inherited
}

// forget drops a tenant's state, and returns its clusters.
func (s *deliveryState) forget(tenant string) []string {
	if state, found := s.tenants.LoadAndDelete(tenant); found {
		return state.(*tenantState).clusterNames()
	}
	return nil
}

// wasReconciled reports whether the tenant controller has reconciled a tenant, with or without success.
func (s *deliveryState) wasReconciled(tenant string) bool {
	state := s.tenant(tenant)
	return state != nil && state.reconciled.Load()
}

// tenantsTargeting returns the names of the tenants that have a target for a cluster.
func (s *deliveryState) tenantsTargeting(cluster string) (tenants []string) {
	for name, state := range s.tenants.Range {
		if _, _, found := state.(*tenantState).targetFor(cluster); found {
			tenants = append(tenants, name.(string))
		}
	}
	return tenants
}

// tenantsOn returns the tenants that are on a cluster or are yet to leave it, sorted by name.
func (s *deliveryState) tenantsOn(cluster string) (tenants []*render.Compiled) {
	for _, state := range s.tenants.Range {
		if compiled := state.(*tenantState).compiledOn(cluster); compiled != nil {
			tenants = append(tenants, compiled)
		}
	}
	slices.SortFunc(tenants, func(a, b *render.Compiled) int { return strings.Compare(a.Tenant.Name, b.Tenant.Name) })
	return tenants
}

// guardOn returns the status of a cluster's guard, or nil if that is not known.
func (s *deliveryState) guardOn(cluster string) *guardStatus {
	found, _ := s.guards.Load(cluster)
	status, _ := found.(*guardStatus)
	return status
}

func (s *deliveryState) setGuard(cluster string, status *guardStatus) {
	s.guards.Store(cluster, status)
}

func (s *deliveryState) forgetGuard(cluster string) { s.guards.Delete(cluster) }

func (s *deliveryState) setHasRemnant(cluster string, hasRemnant bool) {
	if hasRemnant {
		s.remnants.Store(cluster, true)
	} else {
		s.remnants.Delete(cluster)
	}
}

func (s *deliveryState) setVacated(cluster string, vacated bool) {
	if vacated {
		s.vacated.Store(cluster, true)
	} else {
		s.vacated.Delete(cluster)
	}
}

// isVacated reports whether a cluster that has no tenant is known to have lost its last one on purpose.
func (s *deliveryState) isVacated(cluster string) bool {
	_, vacated := s.vacated.Load(cluster)
	s.mu.Lock()
	defer s.mu.Unlock()
	return vacated && s.missing[cluster] == nil
}

func (s *deliveryState) addMissing(cluster, tenant string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.missing[cluster] == nil {
		s.missing[cluster] = sets.New[string]()
	}
	s.missing[cluster].Insert(tenant)
}

func (s *deliveryState) removeMissing(cluster, tenant string) {
	s.traces.forget(cluster, tenant)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.missing[cluster].Delete(tenant)
	if s.missing[cluster].Len() == 0 {
		delete(s.missing, cluster)
	}
}

func (s *deliveryState) missingOn(cluster string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return sets.List(s.missing[cluster])
}
