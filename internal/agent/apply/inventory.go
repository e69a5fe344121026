package apply

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// inventoryEntry is one object that a source owns, or is about to create.
type inventoryEntry struct {
	workName string
	// workUID is empty for an object that is known by its marks alone.
	workUID types.UID
	// uid is empty until the object has been created.
	uid    types.UID
	orphan bool
	// component is what the tenant has the object for, such as its quota or one instance of a Template.
	component string
	// swept is set on a namespace once it has been searched for objects that no record lists.
	swept bool
	// stray is set on an object that is to go without waiting for a missing work.
	stray bool
	// expiresAt is the end that the manifest has, or last had. lapsed is set on an object that is outside its period.
	expiresAt time.Time
	lapsed    bool
	// removal is set only if no manifest asks for the object.
	removal removal
}

// addToInventory is the only way into the inventory.
func (s *sourceSync) addToInventory(key protocol.Key, entry *inventoryEntry) {
	if s.desired[key] == nil {
		entry.removal = s.removalOf(key, entry)
	}
	s.inventory[key] = entry
}

// loadInventory gathers the source's objects from its records, from their marks and from its manifests.
func (s *sourceSync) loadInventory(ctx context.Context) {
	for _, stored := range s.records.Group(s.source) {
		for _, object := range stored.Spec.Objects {
			key := protocol.Key{Group: object.Group, Kind: object.Kind, Namespace: object.Namespace, Name: object.Name}
			// A crash can leave an object in two records; the one with a work at hand is the newer.
			if entry := s.inventory[key]; entry == nil || s.work(entry.workUID) == nil {
				s.addToInventory(key, &inventoryEntry{
					workName: stored.Spec.Work, workUID: stored.Spec.WorkUID,
					uid: object.UID, orphan: object.Orphan, component: object.MadeFor, swept: object.Swept,
					expiresAt: timeOf(object.ExpiresAt),
				})
			}
		}
	}
	s.loadMarked(ctx)
	for key, m := range s.desired {
		if s.inventory[key] == nil {
			s.addToInventory(key, &inventoryEntry{})
		}
		entry := s.inventory[key]
		entry.workName, entry.workUID, entry.component = m.work.Name, m.work.UID, m.component
		entry.expiresAt = m.expiresAt
		if m.resource.Resource != "" {
			entry.orphan = orphans(m.work, m.resource.Resource, key)
		}
	}
}

// loadMarked adds to the inventory what carries the source's marks. A record can be lost, and a backup can bring back
// an object that no record lists. A tenant's other objects are found by sweeping its namespaces.
func (s *sourceSync) loadMarked(ctx context.Context) {
	s.loadInterimQuotas()
	for _, r := range s.markedResources() {
		for _, live := range s.subscription.owned(r).Group(s.source) {
			key := r.keyOf(live)
			ours := protocol.MarkedOwner(live, key) == s.source || s.findRestoredAccess(ctx, key, live)
			if !ours || s.inventory[key] != nil {
				continue
			}
			s.addToInventory(key, &inventoryEntry{
				component: s.componentOf(key, live),
				orphan:    slices.ContainsFunc(s.works, func(work *workv1.ManifestWork) bool { return orphans(work, r.Resource, key) }),
				stray:     s.isStray(key, live),
			})
		}
	}
}
