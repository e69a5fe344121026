package fleet

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/work"
)

// clusterAccess is who has which role on one cluster.
type clusterAccess struct {
	cluster string
	sources map[Access]sets.Set[string]
	roles   map[work.Key]*unstructured.Unstructured
	// periods has the times for which each access is given, as seen from now. None covers another.
	periods map[Access][]validity.Period
	now     time.Time
	// tenants names the Tenants whose specs reach the cluster.
	tenants []string
	// held has what those tenants have beside access.
	held holdings

	faults, unforeseen sets.Set[string]
}

func newClusterAccess(cluster string, now time.Time) *clusterAccess {
	return &clusterAccess{
		cluster:    cluster,
		sources:    map[Access]sets.Set[string]{},
		roles:      map[work.Key]*unstructured.Unstructured{},
		periods:    map[Access][]validity.Period{},
		now:        now,
		held:       newHoldings(),
		faults:     sets.New[string](),
		unforeseen: sets.New[string](),
	}
}

func (c *clusterAccess) add(source Ref, manifest *unstructured.Unstructured, granted []Access) {
	if key := protocol.KeyOf(manifest); key.IsRole() {
		c.roles[key] = manifest
	}
	period := periodOf(manifest)
	for _, access := range granted {
		c.addPeriod(access, period)
		insertAt(c.sources, access, source.source())
	}
}

func (c *clusterAccess) rightsOf(access Access) (rights sets.Set[string], defined bool) {
	if role := c.roles[access.roleKey()]; role != nil {
		return sets.New(rightsIn(role)...), true
	}
	return nil, false
}

// addDelivered adds the access that the works of the picked sources give on the cluster.
func (c *clusterAccess) addDelivered(s *Snapshot, picks func(Ref) bool) {
	for _, works := range s.worksOn(c.cluster) {
		if source := sourceOf(works); picks(source) {
			origin := s.originOf(source)
			for _, object := range works.Objects() {
				if !object.Leaving && !protocol.IsConflict(object.Reason) {
					c.add(origin, object.Manifest, deliveredAccess(c.cluster, object))
				}
			}
		}
	}
}

// desiredAccess returns the access on a cluster once the specs are in force.
func (p *plan) desiredAccess(cluster string) *clusterAccess {
	c := newClusterAccess(cluster, p.now)
	// Hand-written works, and the works of a missing source, have no spec to render. They stay as they are.
	c.addDelivered(p.Snapshot, func(source Ref) bool {
		stillMissing := p.missing.Has(source) && p.objects[source] == nil && p.originOf(source) == source
		return !isSource(source.Kind) || stillMissing
	})
	for _, d := range p.desiredOn(cluster) {
		origin := p.originOf(d.source)
		for _, line := range d.unforeseen {
			c.unforeseen.Insert(origin.String() + ": " + line)
		}
		for _, fault := range d.faults {
			c.faults.Insert(origin.String() + ": " + fault)
		}
		if d.undeliverable != "" {
			c.faults.Insert(origin.String() + ": " + d.undeliverable)
			continue
		}
		if d.source.Kind == KindTenant {
			c.tenants = append(c.tenants, d.source.Name)
			c.held.add(d, p.works[cluster][d.source])
		}
		bound := sync.OnceValue(func() sets.Set[Grant] { return p.appliedGrants(cluster, d.source) })
		for _, object := range d.objects {
			if object.ReadOnly || d.blocked[object.Key()] != "" {
				continue
			}
			granted := accessIn(cluster, object.Manifest)
			if d.unmetNeed(object) != "" {
				granted = slices.DeleteFunc(granted, func(a Access) bool { return !bound().Has(grantOf(a, d.source, object.Key())) })
			}
			c.add(origin, object.Manifest, granted)
		}
	}
	return c
}

func (s *Snapshot) appliedGrants(cluster string, source Ref) sets.Set[Grant] {
	applied := sets.New[Grant]()
	if works := s.works[cluster][source]; works != nil {
		for _, object := range works.Objects() {
			for _, access := range deliveredAccess(cluster, object) {
				if object.State == work.Applied || object.Outdated {
					applied.Insert(grantOf(access, source, object.Key))
				}
			}
		}
	}
	return applied
}

func (c *clusterAccess) changesTo(next *clusterAccess) []Change {
	var changes []Change
	// Many subjects share a role, so its rights are compared once.
	type use struct {
		role     work.Key
		had, has bool
	}
	compared := map[use]rightsChange{}
	for _, access := range slices.SortedFunc(maps.Keys(sets.KeySet(c.sources).Union(sets.KeySet(next.sources))), Access.compare) {
		had, has := c.sources[access], next.sources[access]
		used := use{access.roleKey(), had != nil, has != nil}
		rights, known := compared[used]
		if !known {
			rights = c.rightsChangeTo(next, access)
			compared[used] = rights
		}
		change := Change{Effect: Redefined, Access: access, Sources: sets.List(has)}
		change.Period, change.PeriodBefore = next.periodOf(access), c.periodOf(access)
		switch {
		case had == nil:
			change.Effect = Gain
		case has == nil:
			change.Effect, change.Sources = Loss, sets.List(had)
		case rights.same && change.Period == change.PeriodBefore:
			continue
		}
		change.RightsGained, change.RightsLost = rights.gained, rights.lost
		changes = append(changes, change)
	}
	return changes
}

// rightsChange is what happens to the rights that some access gives.
type rightsChange struct {
	gained, lost []string
	same         bool
}

func (c *clusterAccess) rightsChangeTo(next *clusterAccess, access Access) rightsChange {
	before, wasDefined := c.rightsOf(access)
	after, isDefined := next.rightsOf(access)
	if c.sources[access] == nil {
		before = nil
	}
	if next.sources[access] == nil {
		after = nil
	}
	return rightsChange{
		gained: sets.List(after.Difference(before)),
		lost:   sets.List(before.Difference(after)),
		same:   before.Equal(after) && wasDefined == isDefined,
	}
}
