package work

import (
	"context"
	"fmt"
	"slices"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/fleetward/fleetward/internal/shared/priority"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
)

// Works can be lost, and then only the agent knows what it has applied. It says so in the inventory on its Lease.

// byTenant indexes the agents' Leases by the tenants in their inventories.
const byTenant = "fleetward.tenant"

func indexLeases(ctx context.Context, indexer client.FieldIndexer) error {
	return indexer.IndexField(ctx, &coordinationv1.Lease{}, byTenant, func(lease client.Object) []string {
		return protocol.InventoryOf(lease).Tenants
	})
}

// ClustersWithTenant returns the clusters whose agents last said that they have objects of a tenant.
func (d *Deliverer) ClustersWithTenant(ctx context.Context, tenant string) (sets.Set[string], error) {
	var leases coordinationv1.LeaseList
	err := d.client.List(ctx, &leases, client.MatchingFields{byTenant: tenant}, client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, err
	}
	clusters := sets.New[string]()
	for i := range leases.Items {
		clusters.Insert(d.clusterOfLease(ctx, &leases.Items[i]))
	}
	return clusters.Delete(""), nil
}

// clusterOfLease returns the cluster whose agent renews a Lease, or "".
func (d *Deliverer) clusterOfLease(ctx context.Context, lease *coordinationv1.Lease) string {
	cluster := d.clusterOfNamespace(ctx, lease.Namespace)
	if lease.Namespace != protocol.AgentNamespace(cluster) {
		return ""
	}
	return cluster
}

// sourcesWithoutWorks returns the sources of which a cluster's agent has objects and sees no work.
func sourcesWithoutWorks(cluster string, inventory protocol.Inventory) []identity {
	var sources []identity
	for _, source := range inventory.WithoutWorks {
		kind, name, _ := strings.Cut(source, "/")
		sources = append(sources, identity{cluster, kind, name})
	}
	return sources
}

// sourcesIn returns the sources that a Lease names.
func (d *Deliverer) sourcesIn(ctx context.Context, lease *coordinationv1.Lease) (tenants, withoutWorks sets.Set[identity]) {
	cluster := d.clusterOfLease(ctx, lease)
	if cluster == "" {
		return nil, nil
	}
	inventory := protocol.InventoryOf(lease)
	tenants = sets.New[identity]()
	for _, name := range inventory.Tenants {
		tenants.Insert(identity{cluster, protocol.KindTenant, name})
	}
	return tenants, sets.New(sourcesWithoutWorks(cluster, inventory)...)
}

// onInventoryChange has each source of a subscriber's delivered again when an agent begins to name it.
// So is the guard when an agent ceases to name a tenant, or when the namespaces left behind need other policies.
func (d *Deliverer) onInventoryChange(s *subscriber) handler.TypedEventHandler[*coordinationv1.Lease, reconcile.Request] {
	wakeNew := func(ctx context.Context, before, after *coordinationv1.Lease, queue requestQueue) {
		if before.Annotations[protocol.InventoryAnnotation] == after.Annotations[protocol.InventoryAnnotation] {
			return
		}
		tenantsBefore, withoutWorksBefore := d.sourcesIn(ctx, before)
		tenants, withoutWorks := d.sourcesIn(ctx, after)
		added := tenants.Difference(tenantsBefore).Union(withoutWorks.Difference(withoutWorksBefore))
		cluster := d.clusterOfLease(ctx, after)
		was, is := protocol.InventoryOf(before), protocol.InventoryOf(after)
		leftoversChanged := was.NeedsGuardRemnant != is.NeedsGuardRemnant || !slices.Equal(was.LeftRestrictions, is.LeftRestrictions)
		if cluster != "" && (leftoversChanged || !tenants.IsSuperset(tenantsBefore)) {
			added.Insert(identity{cluster, protocol.KindGuard, protocol.GuardName})
		}
		priority.Add(queue, priority.Routine, s.requests(added.UnsortedList())...)
	}
	return handler.TypedFuncs[*coordinationv1.Lease, reconcile.Request]{
		CreateFunc: func(ctx context.Context, e event.TypedCreateEvent[*coordinationv1.Lease], queue requestQueue) {
			wakeNew(ctx, &coordinationv1.Lease{}, e.Object, queue)
		},
		UpdateFunc: func(ctx context.Context, e event.TypedUpdateEvent[*coordinationv1.Lease], queue requestQueue) {
			wakeNew(ctx, e.ObjectOld, e.ObjectNew, queue)
		},
	}
}

// noteInventory returns what a Lease, which may be nil, says. The caller has the lock.
func (t *clusterTracker) noteInventory(lease *coordinationv1.Lease) protocol.Inventory {
	if lease == nil {
		lease = &coordinationv1.Lease{}
	}
	encoded := lease.Annotations[protocol.InventoryAnnotation]
	if encoded != t.encodedInventory {
		t.encodedInventory = encoded
		t.inventory = protocol.InventoryOf(lease)
	}
	return t.inventory
}

// awaitsAgent reports whether an agent that is to leave still has objects, and can still be told what to do with them.
func (s clusterSnapshot) awaitsAgent() bool {
	return s.agentLeaving() && s.namespace == namespaceReady && !s.overdue && s.inventory.InUse
}

// wouldStrand reports whether the agent would leave a source's objects behind, for want of a work that says what becomes of them.
func (s clusterSnapshot) wouldStrand(id identity) bool {
	return s.awaitsAgent() && slices.Contains(sourcesWithoutWorks(s.name, s.inventory), id)
}

// restoreStrandedShard gives a leaving agent a work for objects whose works were lost, and reports whether it did.
// From there the source leaves the agent as any other does.
func (p *plan) restoreStrandedShard() bool {
	if !p.stranded || len(p.agent.shards) > 0 {
		return false
	}
	p.pending.agentWorks.Insert(p.agent.addShard().name)
	return true
}

// reportStranded says what an agent that is given up on has without works.
func (d *Deliverer) reportStranded(ctx context.Context, s clusterSnapshot) {
	if len(s.inventory.WithoutWorks) == 0 {
		return
	}
	d.reportUnconfirmed(ctx, s, fmt.Sprintf(
		"Stopped waiting for cluster %s to let go of the objects of these sources, whose works were lost: %s.",
		s.name, text.List(s.inventory.WithoutWorks, ", ", 8)))
}
