package work

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/fleetward/fleetward/internal/shared/grants"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
)

// The klusterlet writes an object whole or not at all, leaves one that has a finalizer as it is, and does not
// report a deletion that failed. So the hub takes it through a removal step by step, until the cluster confirms one:
//
//  1. The object as it is wanted.
//  2. The object less whatever the cluster has not accepted before.
//  3. The object with no subjects or rules. An object that is withdrawn starts here.
//  4. No manifest, which deletes the object.
//  5. A probe, which tells whether it is gone. If it is not, the steps begin again.

const (
	// refusalPatience lets the klusterlet get over a passing fault by itself, before the hub takes a step that also
	// costs those who are to keep their access.
	refusalPatience = 5 * time.Second
	// removalRetry spaces the attempts at an object that outlasted every step.
	removalRetry = 30 * time.Second

	maxRefusalBytes = 500
)

// confirmKlusterletRemoval ends the removal from an object, if there is one.
func (p *plan) confirmKlusterletRemoval(key Key) { delete(p.pending.klusterletRemovals, key) }

// waitUntil reports whether a time is yet to come, and if so asks for a delivery then.
func (p *plan) waitUntil(deadline time.Time) bool {
	left := deadline.Sub(p.now)
	if left > 0 {
		p.requeueAfter = min(cmp.Or(p.requeueAfter, left), left)
	}
	return left > 0
}

func (e entry) grantsAny() bool {
	return e.writes() && e.key.IsRBAC() && (len(grants.Of(e.key, e.object)) > 0 || grants.Aggregates(e.object))
}

// emptied returns the entry with no subjects or rules.
func (e entry) emptied(m mode) entry {
	object := e.object.DeepCopy()
	delete(object.Object, grants.Field(e.key))
	delete(object.Object, grants.AggregationRuleField)
	return newEntry(object, m)
}

// update decides the entry of an object that the klusterlet writes already, and is to keep. If the object loses a
// subject or a rule and the cluster refuses the new form, it goes on to step 2, and then to the others.
func (p *plan) update(want, have entry, shard *shard) (entry, bool) {
	key := want.key
	lost := lostGrants(have, want)
	r, found := p.pending.klusterletRemovals[key]
	if len(lost) == 0 && (!found || shard.tookEffect(key)) {
		p.confirmKlusterletRemoval(key)
		return want, true
	}
	if len(lost) > 0 {
		r = r.losing(have, lost)
	}
	refused := shard.reported() && !shard.tookEffect(key)
	accepted := shard.proven(key).narrowedTo(want)
	next := want
	switch {
	case !shard.reported() && r.Retreating:
		next = have.narrowedTo(want)
	case !refused:
		r.Retreating, r.Emptied, r.NotBefore = false, false, time.Time{}
	case !accepted.sameContent(have):
		r.Retreating, r.NotBefore = true, time.Time{}
		next = accepted
	default:
		r.Retreating = true
		if r.NotBefore.IsZero() {
			r.NotBefore = p.now.Add(refusalPatience)
		}
		p.pending.klusterletRemovals[key] = r
		if p.waitUntil(r.NotBefore) {
			return have, true
		}
		return p.removeFirst(key)
	}
	p.pending.klusterletRemovals[key] = r
	return next, true
}

// removeFirst takes the next step toward removing an object whose name is wanted again.
func (p *plan) removeFirst(key Key) (entry, bool) {
	p.skip(key, Pending, ReasonProgressing, "the klusterlet is removing the old object first")
	return p.remove(key)
}

// remove takes the next of the steps above toward removing an object, and returns its entry if it still needs one.
func (p *plan) remove(key Key) (entry, bool) {
	have, shard := p.klusterlet.find(key)
	builtIn := p.request.IsBuiltIn != nil && p.request.IsBuiltIn(key)
	isWritten := shard != nil && have.mode != modeReadOnly
	switch {
	case shard == nil && !p.pending.awaitsKlusterlet(key):
		return entry{}, false
	case isWritten && (builtIn || p.agentKeepsForOther(key)):
		p.confirmKlusterletRemoval(key)
		return orphanThenDrop(have.asStub(modeCreateOnly), shard)
	case builtIn || !key.IsRBAC() || len(p.keepers(key)) > 0:
		// The content of an object that another source writes is that source's.
		p.confirmKlusterletRemoval(key)
		return entry{}, false
	case shard == nil:
		if !p.mayProbe() || p.removalUnderWay(key) {
			return entry{}, false
		}
		return rbacStub(key, modeReadOnly).asProbe(), true
	case have.mode == modeReadOnly:
		return p.checkRemoval(have, shard)
	}

	r := p.pending.klusterletRemovals[key]
	next, wanted := have, true
	switch {
	case have.grantsAny():
		// Those who were meant to keep an object's access are no shard of its removal.
		if !r.Retreating || !p.wants(key) {
			r = r.losing(have, lostGrants(have, entry{}))
		}
		r.Emptied, r.Retreating = false, p.wants(key)
		next = have.emptied(modeApply)
		if shard.mayNotOwn(key) {
			next.mode = modeUpdate
		}
	case have.writes() && !shard.reported():
		next.orphan = false
		if have.orphan {
			next.mode = modeUpdate
		}
	case have.writes():
		r.Emptied, r.Refusal = shard.tookEffect(key), ""
		if !r.Emptied && !shard.rebindRefused(key) {
			r.Refusal = text.Shorten(shard.report(key, workv1.ManifestApplied).Message, maxRefusalBytes)
		}
		next, wanted = have.asStub(modeCreateOnly), shard.mayNotOwn(key)
	case have.orphan:
		next = have.asStub(modeCreateOnly)
	default:
		wanted = !shard.tookEffect(key)
	}
	p.pending.klusterletRemovals[key] = r
	return next, wanted
}

// checkRemoval reads the probe of an object that is to go. A probe that was only to find a name free counts too,
// since the source may have had the object before its works were lost.
func (p *plan) checkRemoval(have entry, shard *shard) (entry, bool) {
	key := have.key
	seen := shard.probeAnswer(p.request.identity(), key)
	notOurs := seen.finding == nameFree || seen.finding == objectForeign
	neverOurs := !have.asks && !p.pending.awaitsKlusterlet(key)
	confirmedGone := notOurs && shard.reported()
	if neverOurs || confirmedGone || p.route.revoke {
		p.confirmKlusterletRemoval(key)
		return entry{}, false
	}
	begin(p.pending.klusterletRemovals, key)
	if seen.finding != objectOurs || !shard.reported() || !p.mayRetry(key, seen) {
		return have.asProbe(), true
	}
	p.noteLostWorks(seen)
	empty := have.asStub(modeUpdate).object
	if key.IsBinding() {
		empty.Object["roleRef"] = map[string]any{"apiGroup": seen.role.Group, "kind": seen.role.Kind, "name": seen.role.Name}
	}
	return newEntry(empty, modeUpdate), true
}

// mayRetry notes why an object has outlasted its removal, and reports whether it is time for another attempt.
func (p *plan) mayRetry(key Key, seen probeAnswer) bool {
	r := p.pending.klusterletRemovals[key]
	tried := r.Emptied || r.Refusal != ""
	firstFailure := tried && r.Blocked == ""
	cause := "the cluster did not delete it"
	if seen.terminating {
		cause = "finalizer " + strings.Join(seen.finalizers, ", ") + " holds it"
	}
	switch {
	case r.Emptied:
		r.Blocked = "it grants nothing now, but " + cause
	case tried:
		r.Blocked = cause + ", and it could not be emptied: " + r.Refusal
	}
	if firstFailure || tried && r.Retreating {
		r.Retreating, r.NotBefore = false, p.now.Add(removalRetry)
	}
	p.pending.klusterletRemovals[key] = r
	onlyAwaitsFinalizer := r.Emptied && seen.terminating
	if onlyAwaitsFinalizer || tried && p.waitUntil(r.NotBefore) {
		return false
	}
	r.NotBefore = p.now.Add(removalRetry)
	p.pending.klusterletRemovals[key] = r
	return true
}

// mayProbe reports whether the klusterlet can be given a work, be it only to finish a removal.
func (p *plan) mayProbe() bool {
	return p.clusterState.cluster == present && !p.clusterState.namespaceClosed
}

// noteDeletedWorks takes over the removal of the objects in works that were deleted as they were, for example with
// their namespace. The klusterlet applies no further change to such a work, and it may yet be forced away.
func (p *plan) noteDeletedWorks() {
	noted := sets.New[string]()
	for _, shard := range p.klusterlet.shards {
		if !shard.deleting() {
			continue
		}
		uid := string(shard.work.UID)
		for key, have := range shard.entries {
			mayGrant := have.grantsAny() || have.mode == modeCreateOnly
			if have.orphan || !mayGrant {
				continue
			}
			noted.Insert(uid)
			if p.pending.deletedWorks.Has(uid) || p.klusterlet.shardOf[key] != nil {
				continue
			}
			r := p.pending.klusterletRemovals[key].losing(have, lostGrants(have, p.wanted[key]))
			r.NotBefore = p.now.Add(refusalPatience)
			p.pending.klusterletRemovals[key] = r
		}
	}
	p.pending.deletedWorks = noted
}

// noteLostWorks remembers the works that own an object on the cluster and are not on the hub.
func (p *plan) noteLostWorks(seen probeAnswer) {
	for _, name := range seen.works {
		if p.klusterlet.shardNamed(name) == nil {
			p.pending.lostWorks.Insert(name)
		}
	}
}

// reviveLostWorks makes each lost work again, with nothing in it. The klusterlet then gives up that work's objects
// at once and not after an hour, and deletes those that no other work has taken over.
func (p *plan) reviveLostWorks(want map[Key]entry) {
	takingOver := slices.ContainsFunc(slices.Collect(maps.Values(want)), func(e entry) bool {
		unsettled := e.mode == modeUpdate || e.asks && p.skipped[e.key].State == Pending
		return unsettled && !p.pending.awaitsKlusterlet(e.key)
	})
	for _, name := range sets.List(p.pending.lostWorks) {
		shard := p.klusterlet.shardNamed(name)
		switch {
		case shard != nil && shard.reported() && !shard.deleting():
			p.pending.lostWorks.Delete(name)
		case shard == nil && p.mayProbe() && !takingOver:
			p.klusterlet.shards = append(p.klusterlet.shards, newShard(name))
		}
	}
}

// closeKlusterletShards deletes the shards that have nothing left in them. One stays, with a placeholder, while a
// removal has yet to be checked: a deleted work would wait for its objects, and take no further step.
func (p *plan) closeKlusterletShards() {
	// The deletion of a work waits until its objects are gone, which is check enough for those that grant nothing.
	checkedByDeletion := func(key Key, shard *shard) bool {
		_, hasEntry := shard.entries[key]
		return hasEntry && len(shard.next) == 0 && p.pending.klusterletRemovals[key].Emptied && !p.wants(key)
	}
	live := p.klusterlet.live()
	unchecked := false
	for key := range p.pending.klusterletRemovals {
		dropped := p.klusterlet.shardOf[key] == nil
		unchecked = unchecked || dropped && !slices.ContainsFunc(live, func(shard *shard) bool { return checkedByDeletion(key, shard) })
	}
	for _, shard := range p.klusterlet.shards {
		switch {
		case p.route.revoke && p.route.giveUp:
			shard.remove, shard.force = true, !shard.abandoned()
		case shard.deleting() || len(shard.next) > 0:
			continue
		case unchecked && p.mayProbe() || p.pending.lostWorks.Has(shard.name):
			shard.next[protocol.Placeholder] = placeholderEntry()
		default:
			shard.remove = true
			maps.DeleteFunc(p.pending.klusterletRemovals, func(key Key, _ removal) bool { return checkedByDeletion(key, shard) })
		}
	}
}
