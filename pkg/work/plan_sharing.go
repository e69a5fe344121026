package work

import (
	"bytes"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/fleetward/fleetward/internal/shared/grants"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
)

// Several permissions may ask for the identical binding. The agent arranges that by itself. The klusterlet gives the
// binding an owner reference for each work that writes it, and deletes it with the last. So the hub has only to see
// that those works agree, and that in a handover neither applier deletes what the other keeps for another permission.

// otherWork identifies one state of another source's work. Each look into the cache returns a new pointer to it.
type otherWork struct{ namespace, name, version string }

// shardOfOther reads another source's work, once for each plan.
func (p *plan) shardOfOther(work *workv1.ManifestWork) *shard {
	id := otherWork{work.Namespace, work.Name, work.ResourceVersion}
	if p.otherShards[id] == nil {
		p.otherShards[id] = readShard(work)
	}
	return p.otherShards[id]
}

// mayShareWith reports whether both this source and that of a work are permissions.
func (p *plan) mayShareWith(work *workv1.ManifestWork) bool {
	id, _ := identify(work)
	return p.request.Kind == protocol.KindPermission && id.kind == protocol.KindPermission && id != p.request.identity()
}

// keepers returns the conflicting works that are not being deleted, and so go on answering for an object.
func (p *plan) keepers(key Key) []*workv1.ManifestWork {
	return slices.DeleteFunc(p.conflictingWorks(key), func(work *workv1.ManifestWork) bool { return work.DeletionTimestamp != nil })
}

// sharers returns the klusterlet's works of other permissions that write the same binding as an entry.
func (p *plan) sharers(e entry) []*shard {
	var sharers []*shard
	for _, work := range p.keepers(e.key) {
		if p.writesTheSame(work, e) {
			sharers = append(sharers, p.shardOfOther(work))
		}
	}
	return sharers
}

func (p *plan) writesTheSame(work *workv1.ManifestWork, e entry) bool {
	theirs := p.shardOfOther(work).entries[e.key]
	return p.mayShareWith(work) && theirs.writes() && grants.Identical(e.key, e.object, theirs.object)
}

// sharersLeftBehind returns those who share a binding as the source has it, if it now wants the binding otherwise.
func (p *plan) sharersLeftBehind(want, have entry) []*shard {
	if have.object == nil || !have.writes() || !want.key.IsBinding() || grants.Identical(want.key, want.object, have.object) {
		return nil
	}
	return p.sharers(have)
}

// holderAgainst names the source that keeps an object from this one, or returns "". Of permissions that share a
// binding, those that still want it as it is keep it.
func (p *plan) holderAgainst(want, have entry, own *shard) string {
	others := p.conflictingWorks(want.key)
	if own != nil && have.mode != modeReadOnly {
		others = p.keepers(want.key)
	}
	holder := ownerAmong(others, want.key, own)
	if left := p.sharersLeftBehind(want, have); len(left) > 0 {
		holder = slices.MinFunc(left, func(a, b *shard) int { return strings.Compare(a.name, b.name) }).work
	}
	if holder == nil || p.writesTheSame(holder, want) {
		return ""
	}
	id, _ := identify(holder)
	return id.kind + "/" + id.name
}

// join decides the entry of a binding that other permissions' works write already. Once one of them has applied it,
// the name is known to be Fleetward's, and needs no probe.
func (p *plan) join(want entry, own *shard) (entry, bool) {
	key, sharers := want.key, p.sharers(want)
	isOurs := p.agentOwns(key) || slices.ContainsFunc(sharers, func(other *shard) bool { return other.applied(key) })
	if isOurs && !p.removalUnderWay(key) {
		p.confirmKlusterletRemoval(key)
		want.mode = modeUpdate
		return want, true
	}
	p.skip(key, Pending, ReasonProgressing, "the klusterlet is applying it for another permission first")
	for _, other := range sharers {
		report := other.report(key, workv1.ManifestApplied)
		if other.reported() && report.Status == metav1.ConditionFalse {
			p.skip(key, Failed, other.refusal(key), "%s", report.Message)
		}
	}
	return want.asProbe(), own != nil
}

// agentShardsOfOthers returns the agent's works in which other permissions ask for a binding.
func (p *plan) agentShardsOfOthers(key Key) []*shard {
	if p.allAgentWorks == nil || !key.IsBinding() {
		return nil
	}
	// Decoding every work would be slow.
	name := []byte(text.JSON(key.Name))
	mentionsName := func(manifest workv1.Manifest) bool { return bytes.Contains(manifest.Raw, name) }
	var shards []*shard
	for _, work := range p.allAgentWorks() {
		if work.DeletionTimestamp != nil || !p.mayShareWith(work) || !slices.ContainsFunc(work.Spec.Workload.Manifests, mentionsName) {
			continue
		}
		other := p.shardOfOther(work)
		if theirs, found := other.entries[key]; found && theirs.writes() {
			shards = append(shards, other)
		}
	}
	return shards
}

// agentKeepsForOther reports whether a handover to the agent has already given it a binding for another permission.
func (p *plan) agentKeepsForOther(key Key) bool {
	return p.route.applier == Agent && slices.ContainsFunc(p.agentShardsOfOthers(key), func(other *shard) bool {
		return other.agentApplied(key)
	})
}

// isLeftToOthers reports whether a binding that the source now wants otherwise is another permission's as it was.
func (p *plan) isLeftToOthers(want, have entry) bool {
	isBeingLeft := have.orphan && have.mode == modeCreateOnly
	differs := want.key.IsBinding() && !grants.Identical(want.key, want.object, have.object)
	return differs && (len(p.sharersLeftBehind(want, have)) > 0 || (have.writes() || isBeingLeft) && p.agentKeepsForOther(want.key))
}

// spareHandedOver keeps the agent from revoking a binding that another permission has already taken to the klusterlet,
// and has no agent's work for. The agent is told to orphan it, by a read-only manifest.
func (p *plan) spareHandedOver(forAgent map[Key]entry) {
	if p.route.applier != Klusterlet || p.route.evict || p.route.revoke {
		return
	}
	for key := range p.agent.shardOf {
		have, own := p.agent.find(key)
		want, wanted := forAgent[key]
		var isSpared bool
		switch {
		case !key.IsBinding():
			// Nothing else is shared.
		case have.mode == modeReadOnly && have.orphan:
			isSpared = (wanted || !own.reported()) && len(p.keepers(key)) > 0
		case have.writes() && !grants.Identical(key, want.object, have.object):
			isSpared = len(p.sharers(have)) > 0 && !p.agentHasHeir(have)
		}
		if isSpared {
			spared := rbacStub(key, modeReadOnly)
			spared.orphan = true
			forAgent[key] = spared
		}
	}
}

// agentHasHeir reports whether the agent would keep a binding for another permission by itself.
func (p *plan) agentHasHeir(have entry) bool {
	return slices.ContainsFunc(p.agentShardsOfOthers(have.key), func(other *shard) bool {
		return grants.Identical(have.key, have.object, other.entries[have.key].object)
	})
}
