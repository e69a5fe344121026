package work

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/fleetward/fleetward/internal/hub/background"
	"github.com/fleetward/fleetward/internal/hub/retry"
	"github.com/fleetward/fleetward/internal/shared/grants"
	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// writer is the hub's API server, as far as a plan needs it.
type writer interface {
	// save creates or updates a work, and leaves the stored result in it.
	save(context.Context, *workv1.ManifestWork) error
	remove(context.Context, *workv1.ManifestWork) error
	// stripFinalizers takes the appliers' finalizers off a work.
	stripFinalizers(context.Context, *workv1.ManifestWork) error
}

// errKlusterletNotReady keeps the agent's works until the klusterlet's can stand in for them.
var errKlusterletNotReady = errors.New("the klusterlet's works and the pending removals must be written first")

// isRace reports whether a write failed only because what we had read was out of date.
func isRace(err error) bool {
	return retry.IsRace(err) || errors.Is(err, errKlusterletNotReady)
}

// carryOut writes the works, and then calls remember to store the pending removals. That order keeps a revocation from
// waiting for bookkeeping. If one work cannot be written, the others still are.
func (p *plan) carryOut(ctx context.Context, hub writer, remember func(pending) error) error {
	inOrder := []*workSet{p.agent, p.klusterlet}
	if p.route.applier == Klusterlet {
		slices.Reverse(inOrder)
	}
	rememberOnce := sync.OnceValue(func() error { return remember(p.pending) })
	var errs []error
	for _, set := range inOrder {
		for _, shard := range set.inWriteOrder() {
			// A work that is forced away may be the only record of a removal. So it stays until the klusterlet's works
			// and the pending removals have been written.
			abandonsAgent := set == p.agent && shard.force && !p.route.revoke
			if abandonsAgent && (p.klusterlet.refused() || rememberOnce() != nil) {
				shard.failure = errKlusterletNotReady
				continue
			}
			shard.failure = p.write(ctx, hub, set, shard)
			shard.written = shard.failure == nil
			if !shard.written {
				errs = append(errs, fmt.Errorf("ManifestWork %s/%s: %w", set.namespace, shard.name, shard.failure))
			}
		}
	}
	p.pendingErr = rememberOnce()
	return errors.Join(append(errs, background.UnlessUnanswered(p.pendingErr))...)
}

// The order in which a set's works are written. Revocations come first. After them, an object that moves to another work
// must arrive there before it leaves its old one.
const (
	writeRevoking = iota
	writeNew
	writeGaining
	writeOther
	writeDeleted
)

func (set *workSet) inWriteOrder() []*shard {
	order := make(map[*shard]int, len(set.shards))
	for _, s := range set.shards {
		order[s] = set.writeOrder(s)
	}
	return slices.SortedStableFunc(slices.Values(set.shards), func(a, b *shard) int { return order[a] - order[b] })
}

func (set *workSet) writeOrder(s *shard) int {
	if s.work == nil {
		return writeNew
	}
	revokes, movesOut := false, false
	for key, have := range s.entries {
		destination := set.shardOf[key]
		if destination != nil && destination != s {
			movesOut = movesOut || have.writes()
		} else if !revokes && !s.deleting() {
			revokes = len(lostGrants(have, s.next[key])) > 0
		}
	}
	switch {
	case revokes && !movesOut:
		return writeRevoking
	case s.remove:
		return writeDeleted
	}
	for key := range s.next {
		if _, found := s.entries[key]; !found {
			return writeGaining
		}
	}
	return writeOther
}

// write makes one work what its shard says, with no request if it is so already.
func (p *plan) write(ctx context.Context, hub writer, set *workSet, shard *shard) error {
	if shard.force {
		return shard.forceAway(ctx, hub)
	}
	if shard.deleting() {
		return p.updatePrunePolicy(ctx, hub, set, shard)
	}
	set.keepUnmoved(shard)
	if protection := set.protectionToKeep(shard, true); len(protection) > 0 {
		maps.Copy(shard.next, protection)
		shard.remove = false
	}

	work, metadata := shard.work, p.metadata(set, shard)
	switch {
	case len(shard.next) == 0:
		// A work that somebody has edited is put right before it is deleted. As it is, its deletion could orphan the
		// objects, or not wait for the applier.
		if len(shard.entries) > 0 && (shard.irregular || !slices.Equal(metadata.Finalizers, work.Finalizers)) {
			work = p.build(set, shard, shard.entries)
			if err := hub.save(ctx, work); err != nil {
				return err
			}
		}
	case shard.specChanges():
		work = p.build(set, shard, shard.next)
		if err := shard.save(ctx, hub, work, shard.next); err != nil {
			return p.writeRemovalsAlone(ctx, hub, set, shard, err)
		}
	case !equality.Semantic.DeepEqual(metadata, work.ObjectMeta):
		work = &workv1.ManifestWork{ObjectMeta: metadata, Spec: work.Spec}
		if err := hub.save(ctx, work); err != nil {
			return err
		}
	}
	if shard.remove {
		return shard.delete(ctx, hub, work)
	}
	return nil
}

// build returns a shard's work with the given entries.
func (p *plan) build(set *workSet, shard *shard, entries map[Key]entry) *workv1.ManifestWork {
	work := &workv1.ManifestWork{ObjectMeta: p.metadata(set, shard), Spec: specOf(entries)}
	if set.applier == Klusterlet {
		shard.markUnproven(work, entries)
	}
	return work
}

// save writes a work that has the given entries.
func (s *shard) save(ctx context.Context, hub writer, work *workv1.ManifestWork, entries map[Key]entry) error {
	err := hub.save(ctx, work)
	if err == nil {
		s.saved = entries
	}
	return err
}

func (s *shard) delete(ctx context.Context, hub writer, work *workv1.ManifestWork) error {
	err := hub.remove(ctx, work)
	s.removed = err == nil
	return err
}

// forceAway strips the finalizers first. An agent that saw the deletion would remove what is being handed over.
func (s *shard) forceAway(ctx context.Context, hub writer) error {
	work := s.work.DeepCopy()
	if err := hub.stripFinalizers(ctx, work); err != nil || s.deleting() {
		return err
	}
	return s.delete(ctx, hub, work)
}

// writeRemovalsAlone follows a write that the hub's API server refused, for example by an admission policy.
// It writes only what takes access away, and returns the refusal.
func (p *plan) writeRemovalsAlone(ctx context.Context, hub writer, set *workSet, shard *shard, refusal error) error {
	refused := apierrors.IsInvalid(refusal) || apierrors.IsForbidden(refusal) || apierrors.IsBadRequest(refusal) ||
		apierrors.IsRequestEntityTooLargeError(refusal)
	if shard.work == nil || !refused {
		return refusal
	}
	kept := set.protectionToKeep(shard, false)
	for key, have := range shard.entries {
		if want, wanted := shard.next[key]; wanted {
			kept[key] = have.narrowedTo(want)
		}
	}
	switch {
	case len(kept) == 0 && set.applier == Agent:
		// The work stays, for the agent to confirm the removal on.
		kept[protocol.Placeholder] = placeholderEntry()
	case len(kept) == 0:
		return errors.Join(refusal, shard.delete(ctx, hub, shard.work))
	case maps.EqualFunc(kept, shard.entries, entry.equal):
		return refusal
	}
	return errors.Join(refusal, shard.save(ctx, hub, p.build(set, shard, kept), kept))
}

// keepUnmoved goes on writing an object that is moving to another work, until that work has been written.
// If no work wrote the object, it would be taken for somebody else's.
func (set *workSet) keepUnmoved(s *shard) {
	for key, next := range s.next {
		have, destination := s.entries[key], set.shardOf[key]
		stopsWriting := next.mode == modeReadOnly && have.object != nil && have.writes()
		movesOut := destination != nil && destination != s
		if stopsWriting && movesOut && !destination.written && destination.specChanges() {
			s.next[key] = have.narrowedTo(destination.next[key])
		}
	}
}

// narrowedTo returns the entry less the access that a newer one no longer gives.
func (e entry) narrowedTo(want entry) entry {
	if e.key == protocol.Placeholder {
		// Under the old prune policy, the agent might delete an object that it is now to orphan.
		return want
	}
	if !want.writes() {
		return e
	}
	e = e.endingWith(want)
	if narrow := grants.Within(e.key, want.object, e.object); narrow != nil {
		return newEntry(narrow, e.mode)
	}
	return e
}
