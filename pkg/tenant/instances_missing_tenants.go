package tenant

import (
	"context"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/tenant/render"
)

// A tenant whose Tenant is missing is not rendered, so only its works tell which instances it has. The deletion of
// one of those takes its access away at once, and waits for the rest. The deletion of any other instance does not wait.

// tenantPlace is a tenant on one cluster.
type tenantPlace struct{ cluster, tenant string }

// instanceTrace is what is known of the instances of a missing tenant on one cluster.
type instanceTrace struct {
	// had names the instances that may have objects there. It is nil if any may.
	had sets.Set[string]
	// ended names those whose deletion has ended since. The Tenant may come back with them in its record.
	ended sets.Set[string]
}

func (t *instanceTrace) mayHave(instance string) bool { return t.had == nil || t.had.Has(instance) }

// instanceTraces has a trace for each tenant that is missing. A restarted hub reads them from the works again.
type instanceTraces struct {
	mu      sync.Mutex
	byPlace map[tenantPlace]*instanceTrace
}

// note takes the instances that have objects in a missing tenant's works. With isAll, the cluster has no others' objects.
func (t *instanceTraces) note(at tenantPlace, inWorks sets.Set[string], isAll bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byPlace == nil {
		t.byPlace = map[tenantPlace]*instanceTrace{}
	}
	if t.byPlace[at] == nil {
		t.byPlace[at] = &instanceTrace{ended: sets.New[string]()}
	}
	switch trace := t.byPlace[at]; {
	case isAll:
		trace.had = inWorks
	case trace.had != nil:
		trace.had = trace.had.Union(inWorks)
	}
}

func (t *instanceTraces) forget(cluster, tenant string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.byPlace, tenantPlace{cluster, tenant})
}

func (t *instanceTraces) places() []tenantPlace {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Keys(t.byPlace))
}

// tenantsConcerned returns the missing tenants that may have an instance's objects, or in which they are wanted, sorted.
func (t *instanceTraces) tenantsConcerned(instance string, isWanted func(tenant string) bool) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	tenants := sets.New[string]()
	for at, trace := range t.byPlace {
		if trace.mayHave(instance) || isWanted(at.tenant) {
			tenants.Insert(at.tenant)
		}
	}
	return sets.List(tenants)
}

// rulesOut reports whether a missing tenant is known to have nothing of an instance on any of the clusters.
func (t *instanceTraces) rulesOut(instance, tenant string, clusters []string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !slices.ContainsFunc(clusters, func(cluster string) bool {
		trace := t.byPlace[tenantPlace{cluster, tenant}]
		return trace == nil || trace.mayHave(instance)
	})
}

// noteEnd notes that an instance's deletion ends while the tenants are missing.
func (t *instanceTraces) noteEnd(instance string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, trace := range t.byPlace {
		trace.ended.Insert(instance)
	}
}

// endedWithout returns the instances whose deletion ended while a tenant was missing.
func (t *instanceTraces) endedWithout(tenant string) (instances []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for at, trace := range t.byPlace {
		if at.tenant == tenant {
			instances = append(instances, trace.ended.UnsortedList()...)
		}
	}
	return instances
}

// traceInstances notes which instances a missing tenant has on the cluster.
func (d *delivery) traceInstances(ctx context.Context) error {
	delivered, isAll, err := d.deliverer.DeliveredAtMost(ctx, d.cluster, protocol.KindTenant, d.name)
	inWorks := sets.New[string]()
	for _, object := range delivered {
		inWorks.Insert(render.ClusterInstanceOf(object.Manifest))
	}
	d.state.traces.note(tenantPlace{d.cluster, d.name}, inWorks, isAll)
	return err
}

// revokeDeletedInstances takes the access and the copied Secrets that deleted instances gave out of a missing tenant's works.
func (d *delivery) revokeDeletedInstances(ctx context.Context) error {
	deleted := sets.New[string]()
	for _, instance := range d.inputs.instances.All() {
		if !isLive(instance) && !d.inputs.mayGoWithCRD(instance) {
			deleted.Insert(instance.Name)
		}
	}
	if deleted.Len() == 0 {
		return nil
	}
	narrow := func(manifest *unstructured.Unstructured) *unstructured.Unstructured {
		if !deleted.Has(render.ClusterInstanceOf(manifest)) {
			return nil
		}
		return render.Withdrawn(manifest)
	}
	return d.deliverer.NarrowMissing(ctx, d.cluster, protocol.KindTenant, d.name, narrow)
}
