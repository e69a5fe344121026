package tenant

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
)

// ledger is where a tenant's two reconcilers meet: one says what each cluster should get, and the
// other how that went. All of it is worked out again after a restart.
type ledger struct {
	uid types.UID
	// tried is set once the tenant has been reconciled, however that went.
	tried atomic.Bool

	mu        sync.Mutex
	blueprint *blueprint
	// versions identifies what the blueprint was made from.
	versions string
	clusters map[string]*entry
}

// order is what one cluster should get.
type order struct {
	blueprint *blueprint
	standing  standing
}

type entry struct {
	tenure tenure
	// outcome is of the order that is answered.
	answered order
	outcome  outcome
	// told is work.Request.Revoking.
	told bool
}

// orderFor returns a cluster's order, if it has one, and whether the cluster has been told of a deletion.
func (l *ledger) orderFor(cluster string) (o order, told, found bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.clusters[cluster]
	if e == nil {
		return order{}, false, false
	}
	return order{l.blueprint, e.tenure.standing}, e.told, true
}

// record notes a delivery, and reports whether it was the first for its order, or the last.
func (l *ledger) record(cluster string, answered order, result outcome, told bool) (news bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e := l.clusters[cluster]; e != nil {
		news = e.answered != answered || e.outcome.gone != result.gone
		e.answered, e.outcome, e.told = answered, result, told
	}
	return news
}

func (l *ledger) size() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.clusters)
}

// blueprintOn returns the blueprint, or nil unless the tenant is on a cluster or yet to leave it.
func (l *ledger) blueprintOn(cluster string) *blueprint {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e := l.clusters[cluster]; e == nil || e.outcome.gone && e.answered == (order{l.blueprint, e.tenure.standing}) {
		return nil
	}
	return l.blueprint
}

// plan gives each cluster its next tenure, and returns those whose order has changed.
func (l *ledger) plan(b *blueprint, versions string, clusters []string, next func(cluster string, last tenure) tenure) (changed []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	redrawn := l.blueprint != b
	l.blueprint, l.versions = b, versions
	fresh := map[string]bool{}
	for _, cluster := range clusters {
		if l.clusters[cluster] == nil {
			l.clusters[cluster], fresh[cluster] = &entry{}, true
		}
	}
	for cluster, e := range l.clusters {
		before := e.tenure.standing
		if e.tenure = next(cluster, e.tenure); redrawn || fresh[cluster] || e.tenure.standing != before {
			changed = append(changed, cluster)
		}
	}
	return changed
}

// current returns the blueprint, which is nil before the first plan.
func (l *ledger) current() *blueprint {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.blueprint
}

// reusable returns the blueprint if it was made from the given versions, else nil.
func (l *ledger) reusable(versions string) *blueprint {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.versions != versions {
		return nil
	}
	return l.blueprint
}

// outcomes returns those of the clusters that the tenant is on, and whether every order is answered.
func (l *ledger) outcomes() (outcomes []outcome, complete bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for cluster, e := range l.clusters {
		switch {
		case e.answered != order{l.blueprint, e.tenure.standing}:
			return nil, false
		case !e.outcome.gone:
			outcomes = append(outcomes, e.outcome)
		case e.tenure.standing != selected:
			delete(l.clusters, cluster)
		}
	}
	return outcomes, true
}

func (l *ledger) clusterNames() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Keys(l.clusters))
}

// ledgers holds the ledger of each tenant that exists.
type ledgers struct{ byName sync.Map }

func (all *ledgers) find(tenant string) *ledger {
	found, _ := all.byName.Load(tenant)
	l, _ := found.(*ledger)
	return l
}

// open returns a tenant's ledger, and the clusters of an earlier tenant of that name.
func (all *ledgers) open(tenant string, uid types.UID) (*ledger, []string) {
	if l := all.find(tenant); l != nil && l.uid == uid {
		return l, nil
	}
	inherited := all.close(tenant)
	l := &ledger{uid: uid, clusters: map[string]*entry{}}
	all.byName.Store(tenant, l)
	return l, inherited
}

// close drops a tenant's ledger, and returns its clusters.
func (all *ledgers) close(tenant string) []string {
	if l, found := all.byName.LoadAndDelete(tenant); found {
		return l.(*ledger).clusterNames()
	}
	return nil
}

// on returns the tenants that have an order for a cluster.
func (all *ledgers) on(cluster string) (tenants []string) {
	all.byName.Range(func(tenant, l any) bool {
		if _, _, found := l.(*ledger).orderFor(cluster); found {
			tenants = append(tenants, tenant.(string))
		}
		return true
	})
	return tenants
}

// present returns the blueprints of the tenants on a cluster, by name.
func (all *ledgers) present(cluster string) (blueprints []*blueprint) {
	all.byName.Range(func(_, l any) bool {
		if b := l.(*ledger).blueprintOn(cluster); b != nil {
			blueprints = append(blueprints, b)
		}
		return true
	})
	slices.SortFunc(blueprints, func(a, b *blueprint) int { return strings.Compare(a.tenant.Name, b.tenant.Name) })
	return blueprints
}

func (all *ledgers) tried(tenant string) bool {
	l := all.find(tenant)
	return l != nil && l.tried.Load()
}
