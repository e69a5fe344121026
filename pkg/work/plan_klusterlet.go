package work

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/fleetward/fleetward/internal/shared/grants"
	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// The klusterlet overwrites whatever has a manifest's name, cannot change a roleRef, and deletes
// only what carries its owner reference. This file works around all three.
//
// The functions that decide an object's entry return false if the klusterlet's works should have none for it.

// rebindRefusal is in the API server's answer to a change of a binding's role.
const rebindRefusal = "cannot change roleRef"

// klusterletEntries decides what the klusterlet's works should contain.
func (p *plan) klusterletEntries() map[Key]entry {
	want := map[Key]entry{}
	involved := len(p.klusterlet.shards)+len(p.pending.klusterletRemovals)+len(p.pending.deletedWorks) > 0
	if p.route.applier != Klusterlet && !involved {
		return want
	}
	for _, object := range p.objects {
		p.wanted[object.Key()] = plainEntry(object)
	}
	p.passRemovalsToKlusterlet()
	p.noteDeletedWorks()
	noWorks := len(p.klusterlet.shards)+len(p.agent.shards) == 0
	worksWereLost := noWorks && p.request.Expected && p.request.LastApplier == Klusterlet
	if worksWereLost && p.klusterlet.firstName != "" {
		p.pending.lostWorks.Insert(p.klusterlet.firstName)
	}

	for _, object := range p.objects {
		decide := p.keepWithKlusterlet
		switch {
		case object.ReadOnly:
			decide = p.checkOnly
		case p.route.applier == Agent:
			decide = p.handToAgent
		}
		if e, wanted := decide(object); wanted {
			want[object.Key()] = e
		}
	}
	p.removeUnwanted(want)
	if p.route.applier == Klusterlet {
		p.bridgeRenames(want)
		p.namespaceProbes(want)
	}
	return want
}

// removeUnwanted takes the next step in the removal of each object that is no longer wanted.
func (p *plan) removeUnwanted(want map[Key]entry) {
	for key := range sets.KeySet(p.klusterlet.shardOf).Union(sets.KeySet(p.pending.klusterletRemovals)) {
		if _, wanted := p.wanted[key]; wanted {
			continue
		}
		if e, needed := p.remove(key); needed {
			want[key] = e
		}
	}
}

// checkOnly decides the entry of an object that is only checked for. If the source had an object of that name, that is removed first.
func (p *plan) checkOnly(object Object) (entry, bool) {
	key := object.Key()
	e, needed := p.remove(key)
	if !needed && !p.pending.awaitsKlusterlet(key) && !p.removalUnderWay(key) {
		have, shard := p.klusterlet.find(key)
		if shard == nil || have.mode == modeReadOnly {
			return p.wanted[key], p.route.applier == Klusterlet
		}
	}
	if p.route.applier == Klusterlet {
		p.skip(key, Pending, ReasonProgressing, "the klusterlet is removing the old object first")
	}
	return e, needed
}

// conflictingWorks returns the klusterlet works of other sources that write an object.
func (p *plan) conflictingWorks(key Key) []*workv1.ManifestWork {
	return slices.DeleteFunc(p.othersAt(key), func(work *workv1.ManifestWork) bool {
		have, found := p.shardOfOther(work).entries[key]
		return !found || have.mode == modeReadOnly
	})
}

// othersAt returns the conflicting works for an object, and those that have dropped it and await the klusterlet's report.
func (p *plan) othersAt(key Key) []*workv1.ManifestWork {
	if p.otherWriters == nil {
		return nil
	}
	others := p.otherWriters(key)
	p.inConflict = p.inConflict || len(others) > 0
	return others
}

// mayNotOwn reports whether an object may lack the klusterlet's owner reference, so that dropping
// it would not delete it.
func (s *shard) mayNotOwn(key Key) bool {
	have := s.entries[key]
	return have.orphan || have.mode == modeUpdate && !s.applied(key)
}

// tookEffect reports whether the klusterlet's owner reference on an object is as the work says:
// it has applied the object, or found that it cannot exist. A mere report does not say so.
func (s *shard) tookEffect(key Key) bool {
	return s.applied(key) || s.reported() && s.refusal(key) != protocol.ReasonApplyFailed
}

// refusal returns the reason why the klusterlet could not apply an object, if it could not.
func (s *shard) refusal(key Key) string {
	return klusterletReason(key, s.report(key, workv1.ManifestApplied).Message)
}

// rebindRefused reports whether the klusterlet has found a binding there with another role.
func (s *shard) rebindRefused(key Key) bool {
	return s.reported() && strings.Contains(s.report(key, workv1.ManifestApplied).Message, rebindRefusal)
}

// orphanThenDrop orphans an object, and drops it once that has taken effect.
func orphanThenDrop(e entry, shard *shard) (entry, bool) {
	have := shard.entries[e.key]
	if have.orphan && shard.tookEffect(e.key) {
		return entry{}, false
	}
	if have.orphan && (shard.reported() || have.mode == modeCreateOnly) {
		// The first attempt failed. This mode touches only the owner reference, whatever is wrong with the content.
		e.mode = modeCreateOnly
	}
	e.orphan = true
	return e, true
}

// skip notes why the klusterlet is not asked to apply an object.
func (p *plan) skip(key Key, state State, reason, format string, args ...any) {
	p.skipped[key] = ObjectStatus{Key: key, State: state, Problem: Problem{reason, fmt.Sprintf(format, args...)}}
}

// keepWithKlusterlet decides the entry of an object that the klusterlet is to apply.
func (p *plan) keepWithKlusterlet(object Object) (entry, bool) {
	key := object.Key()
	want := p.wanted[key]
	have, shard := p.klusterlet.find(key)
	written := shard != nil && have.mode != modeReadOnly

	// A binding that is in force can stay while its role is only being checked.
	need, blocked := p.blockedNeed(object)
	if blocked && (need.State == Failed || !written) {
		return p.waitForNeed(want, need)
	}
	shared := len(p.othersAt(key)) > 0
	var owner string
	if shared {
		owner = p.holderAgainst(want, have, shard)
	}
	if owner != "" {
		p.confirmKlusterletRemoval(key)
		p.skip(key, Failed, protocol.ReasonConflictWithSource, "the name is held by %s", owner)
		return entry{}, false
	}
	switch {
	case written && p.mustReplace(want, have, shard):
		return p.removeFirst(key)
	case !written && shared && len(p.sharers(want)) > 0:
		return p.join(want, shard)
	case shard == nil && (shared || p.removalUnderWay(key)):
		p.skip(key, Pending, ReasonProgressing, "the klusterlet is removing the old object first")
		return entry{}, false
	case !written:
		return p.unlessForeign(want)
	case shard.reported() && shard.refusal(key) == protocol.ReasonNamespaceNotFound:
		p.confirmKlusterletRemoval(key)
		return p.awaitNamespace(want), true
	}
	// Leaving this mode makes the klusterlet apply the object again, once no other work overwrites or deletes it.
	if shared || p.klusterlet.deletingShardOf(key) != nil || p.agentOwns(key) || shard.mayNotOwn(key) {
		want.mode = modeUpdate
	}
	return p.update(want, have, shard)
}

// blockedNeed returns an object that this one needs, and that may be somebody else's or is not there.
func (p *plan) blockedNeed(object Object) (ObjectStatus, bool) {
	for _, key := range object.Needs {
		if need, skipped := p.skipped[key]; skipped {
			return need, true
		}
	}
	return ObjectStatus{}, false
}

// waitForNeed decides the entry of an object that must not be applied yet. Its own name is probed meanwhile.
func (p *plan) waitForNeed(want entry, need ObjectStatus) (entry, bool) {
	key := want.key
	have, shard := p.klusterlet.find(key)
	reason := ReasonProgressing
	if need.State == Failed {
		reason = protocol.ReasonWaitingForDependency
	}
	p.skip(key, need.State, reason, "it waits for %s: %s", need.Key, need.Message)

	written := shard != nil && have.mode != modeReadOnly
	leftBehind := need.State == Failed && shard.probeAnswer(p.request.identity(), key).finding == objectOurs
	if written || leftBehind || p.pending.awaitsKlusterlet(key) {
		if e, needed := p.remove(key); needed || written || p.pending.awaitsKlusterlet(key) {
			return e, needed
		}
	}
	return want.asProbe(), shard != nil || !p.removalUnderWay(key)
}

// mustReplace reports whether the klusterlet has to delete an object before it takes the new entry.
func (p *plan) mustReplace(want, have entry, shard *shard) bool {
	beingRemoved := have.mode == modeCreateOnly && !have.orphan
	return beingRemoved || grants.Rebinds(want.key, want.object, have.object) || shard.rebindRefused(want.key)
}

// removalUnderWay reports whether the klusterlet has yet to act on an object's being dropped. It
// would skip the deletion if the name came back first, even as a probe.
func (p *plan) removalUnderWay(key Key) bool {
	// The reports of an agent that is given up on are about to go, and they are the best proof that the object is ours.
	if p.route.giveUp && p.agentOwns(key) && !p.pending.awaitsKlusterlet(key) {
		return false
	}
	if p.klusterlet.deletingShardOf(key) != nil {
		// A deleted work that lingers cannot empty its objects, so another one has to.
		r, found := p.pending.klusterletRemovals[key]
		if !found || p.clusterState.unreachable != "" || p.waitUntil(r.NotBefore) {
			return true
		}
	}
	return slices.ContainsFunc(p.klusterlet.shards, func(shard *shard) bool {
		_, hasEntry := shard.entries[key]
		return !shard.deleting() && !shard.reported() && !hasEntry && shard.reports[key] != nil
	})
}

// ownerAmong returns the work that keeps an object which several want, or nil if it is ours.
// Two works can write one object differently only if they were adopted from the legacy controller.
func ownerAmong(others []*workv1.ManifestWork, key Key, shard *shard) *workv1.ManifestWork {
	if len(others) == 0 {
		return nil
	}
	candidates := slices.Clone(others)
	if shard != nil && shard.entries[key].mode != modeReadOnly {
		candidates = append(candidates, shard.work)
	}
	failing := func(work *workv1.ManifestWork) int {
		for _, status := range work.Status.ResourceStatus.Manifests {
			if protocol.KeyOfStatus(status) == key && slices.ContainsFunc(status.Conditions, func(c metav1.Condition) bool {
				return c.Type == workv1.ManifestApplied && c.Status == metav1.ConditionTrue
			}) {
				return 0
			}
		}
		return 1
	}
	owner := slices.MinFunc(candidates, func(a, b *workv1.ManifestWork) int {
		// A work that has applied the object wins, and among those the oldest.
		return cmp.Or(failing(a)-failing(b), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), strings.Compare(a.Name, b.Name))
	})
	if shard != nil && owner == shard.work {
		return nil
	}
	return owner
}

func (p *plan) packKlusterletShards(want map[Key]entry) {
	// A closed route still takes the entries with which a removal is finished.
	finishesRemovals := p.mayProbe() && len(p.pending.klusterletRemovals) > 0
	p.klusterlet.pack(want, p.opens(Klusterlet) || finishesRemovals)
	p.reviveLostWorks(want)
	p.closeKlusterletShards()
}
