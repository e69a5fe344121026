package apply

import (
	"context"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// run makes one sync. The order of its phases is what makes it safe:
//
//   - Access is taken away before anything else is written, so that no slow or failing write delays a revocation.
//   - Bindings lose their subjects before roles change, so that nobody on the way out meets a wider role.
//   - An object that may be a rename is pruned only after its successor is written, so that there is no gap.
//   - Withdrawn objects are pruned before new ones are created, which may need their share of a quota.
//   - The records are written after the removals, which must not wait for them. Only a creation waits for its record.
//
// Once a newer work has arrived, the remaining phases write nothing: see interrupted.
func (s *sourceSync) run(ctx context.Context) {
	// 1. Work out what is wanted, what is owned, and so what is withdrawn.
	s.recallEnds()
	s.loadManifests()
	s.loadMTOOrders()
	s.loadInventory(ctx)
	s.spareGuardRemnant()
	s.markLapsed(ctx)
	s.setAlarm()
	withdrawn := s.findHeirs(ctx, s.withdrawn(ctx))

	// 2. Take access away from subjects.
	s.revoke(ctx, withdrawn)
	s.revokeMTOAccess(ctx)
	if s.connected {
		s.addFinalizers(ctx)
	}

	// 3. Bring the remaining access in line, and prune what withdrawn bindings referred to.
	s.passToHeirs(ctx)
	s.reconcileExisting(ctx, s.ordered, protocol.Key.IsRBAC)
	s.pruneAll(ctx, s.dueIn(withRoles, withdrawn))
	s.pruneAll(ctx, s.dueIn(afterRoles, withdrawn))

	// 4. Update the other objects that exist, and prune those that nothing replaces.
	s.reconcileExisting(ctx, s.ordered, func(protocol.Key) bool { return true })
	replaced := s.dueIn(afterCreations, withdrawn)
	s.pruneAll(ctx, s.dueIn(beforeCreations, withdrawn))

	// 5. Create what is new, and then prune what it replaces.
	s.reconcileRest(ctx)
	s.pruneAll(ctx, append(replaced, s.sweepNewNamespaces(ctx)...))
	s.sweepCopiedSecrets(ctx)

	// 6. Do a tenant's upkeep, which no manifest describes.
	s.updateReleased(ctx)
	s.patchProjectsForSleep(ctx, withdrawn)
	s.tidyNamespaces(ctx)

	// 7. Store the inventory, and complete what the status needs.
	s.saveRecords(ctx)
	s.findMissingRoles()

	// 8. Delete what Multi Tenant Operator made, now that it is known what is in force, and name what is left.
	s.settleWithMTO(ctx)
}

// reconcileExisting reconciles those of the picked manifests whose objects have been created before.
func (s *sourceSync) reconcileExisting(ctx context.Context, manifests []*manifest, picks func(protocol.Key) bool) {
	for _, m := range manifests {
		if picks(m.key) && s.inventory[m.key].uid != "" {
			s.reconcile(ctx, m)
		}
	}
}

// reconcileRest reconciles every manifest that is left, and notes what the status and the queue need to know.
func (s *sourceSync) reconcileRest(ctx context.Context) {
	for _, m := range s.ordered {
		s.reconcile(ctx, m)
	}
	for _, manifests := range s.manifests {
		for _, m := range manifests {
			s.reconcile(ctx, m)
			m.owned = s.desired[m.key] == m && s.inventory[m.key].uid != ""
			if m.fault == nil {
				continue
			}
			s.retry = s.retry || m.fault.retry
			if m.unrevoked != "" {
				s.pendingDeletion[m.key] = m.unrevoked
			}
		}
	}
}
