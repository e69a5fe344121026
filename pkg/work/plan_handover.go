package work

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// In a handover, the new applier takes each object over before the old one orphans it, so access has no gap.
// Until it ends, both appliers' works follow every edit, so that a revocation lands through whichever of them is alive.

// planWithKlusterlet is for every route but the plain one: the klusterlet is the applier, a handover is under way in
// either direction, or the cluster is leaving the hub.
func (p *plan) planWithKlusterlet() {
	// The entries of both appliers are decided on the works as they are, before either set is packed.
	forAgent := p.agentEntries()
	p.spareHandedOver(forAgent)
	p.trackAgentRemovals(forAgent)
	forKlusterlet := p.klusterletEntries()
	handedOver := p.mayEndHandoverToKlusterlet() && p.endHandoverToKlusterlet(forAgent, forKlusterlet)
	if p.route.revoke {
		// A cluster that leaves the hub will confirm nothing once its works are gone.
		p.pending = pending{}.clone()
	}

	p.restoreAwaitedShards()
	restored := p.restoreStrandedShard()
	p.agent.pack(forAgent, p.opens(Agent) || restored)
	p.closeAgentShards()
	if handedOver {
		for _, shard := range p.agent.live() {
			shard.remove = true
		}
	}
	if p.route.giveUp {
		p.forceAgentShards()
	}
	p.packKlusterletShards(forKlusterlet)
	p.attachPrunePolicy()
}

// handToAgent decides the klusterlet's entry for an object that the agent is to take over.
// Like the other functions that decide an entry, it returns false if the klusterlet's works should have none.
func (p *plan) handToAgent(object Object) (entry, bool) {
	key := object.Key()
	have, shard := p.klusterlet.find(key)
	if shard == nil || have.mode == modeReadOnly {
		// The klusterlet does not write the object, so from here on only the agent answers for it.
		p.confirmKlusterletRemoval(key)
		return entry{}, false
	}
	want := p.wanted[key]
	report := p.agentReportOn(object)
	agentFailed := report.Status == metav1.ConditionFalse && report.Reason != protocol.ReasonInProgress
	klusterletFailed := shard.reported() && !shard.applied(key)
	switch {
	case report.Status == metav1.ConditionTrue:
		p.confirmKlusterletRemoval(key)
		return orphanThenDrop(want, shard)
	case p.isLeftToOthers(want, have):
		return p.remove(key)
	case report.Reason == protocol.ReasonConflictWithSource:
		p.confirmKlusterletRemoval(key)
		return orphanThenDrop(have, shard)
	case agentFailed && klusterletFailed && !p.pending.awaitsKlusterlet(key):
		// Neither can apply the object, so the handover need not wait for it.
		return entry{}, false
	case p.mustReplace(want, have, shard):
		return p.remove(key)
	case shard.mayNotOwn(key):
		want.mode = modeUpdate
	}
	return p.update(want, have, shard)
}

// agentReportOn returns the agent's Applied condition for an object. It is empty unless it is about this very content.
func (p *plan) agentReportOn(object Object) metav1.Condition {
	given, shard := p.agent.find(object.Key())
	if shard == nil || !shard.reported() || !given.sameContent(agentEntry(object)) {
		return metav1.Condition{}
	}
	return shard.report(object.Key(), workv1.ManifestApplied)
}

// mayEndHandoverToKlusterlet is false while the agent is still expected to confirm a removal on one of its works.
func (p *plan) mayEndHandoverToKlusterlet() bool {
	if p.route.applier != Klusterlet || !p.route.open || len(p.agent.shards) == 0 {
		return false
	}
	awaitsReport := slices.ContainsFunc(p.agent.live(), func(s *shard) bool { return p.pending.agentWorks.Has(s.name) })
	return p.route.giveUp || !awaitsReport
}

// endHandoverToKlusterlet reports whether the agent's works can go. If so, it has the agent orphan what the klusterlet now owns.
func (p *plan) endHandoverToKlusterlet(forAgent, forKlusterlet map[Key]entry) bool {
	if p.route.giveUp {
		p.takeOverForRemoval(forKlusterlet)
		return true
	}
	for _, shard := range p.agent.live() {
		if !shard.reported() {
			return false
		}
	}
	var taken []Key
	for key := range p.agent.shardOf {
		given, desired := forAgent[key]
		if !desired || !given.writes() {
			continue
		}
		switch p.takeoverOf(key, forKlusterlet) {
		case takeoverUnderWay:
			return false
		case takeoverDone:
			taken = append(taken, key)
		}
	}
	for _, key := range taken {
		given := forAgent[key]
		given.orphan = true
		forAgent[key] = given
	}
	return true
}

// takeover is how far the klusterlet has come with one of the agent's objects.
type takeover int

const (
	takeoverUnderWay takeover = iota
	takeoverDone
	// takeoverSkipped means that the klusterlet will not have the object, and that the handover need not wait for it.
	takeoverSkipped
)

func (p *plan) takeoverOf(key Key, forKlusterlet map[Key]entry) takeover {
	want, wanted := forKlusterlet[key]
	have, shard := p.klusterlet.find(key)
	refused := p.skipped[key].State == Failed
	inForceByAgent := p.agent.shardOf[key].agentApplied(key)
	if !wanted {
		if refused || !inForceByAgent {
			return takeoverSkipped
		}
		return takeoverUnderWay
	}
	upToDate := shard != nil && have.equal(want)
	beingRemoved := want.mode == modeCreateOnly || p.pending.awaitsKlusterlet(key)
	switch {
	case !upToDate, beingRemoved:
		return takeoverUnderWay
	case want.mode == modeReadOnly && !refused && p.agentOwns(key):
		// The klusterlet will write it as soon as its role has been checked.
		return takeoverUnderWay
	case want.mode == modeReadOnly:
		return takeoverSkipped
	case !shard.reported():
		return takeoverUnderWay
	case shard.applied(key):
		return takeoverDone
	case inForceByAgent:
		// The klusterlet has failed and will try again. Until then the agent keeps the object in force.
		return takeoverUnderWay
	}
	return takeoverSkipped
}

// takeOverForRemoval has the klusterlet adopt, and then delete, the objects of an agent that is given up on which it is
// not about to apply. They would otherwise stay for good.
func (p *plan) takeOverForRemoval(forKlusterlet map[Key]entry) {
	for _, key := range p.ownedByAgent() {
		want, wanted := forKlusterlet[key]
		// The probe of a name that is still wanted will find the agent's mark, and the klusterlet then applies it.
		willBeFound := want.asks && p.wants(key) && p.skipped[key].State != Failed
		handled := wanted && (want.writes() || willBeFound)
		if handled || len(p.conflictingWorks(key)) > 0 {
			continue
		}
		// The annotation makes this entry differ from any earlier one, so that the klusterlet applies it afresh.
		// The agent may have recreated the object since.
		object := rbacStub(key, modeCreateOnly).object
		protocol.SetAnnotation(object, "fleetward.io/claimed-from", string(p.agent.shards[0].work.UID))
		forKlusterlet[key] = newEntry(object, modeCreateOnly)
	}
}

// agentApplied reports whether the agent last reported that it had applied an object.
func (s *shard) agentApplied(key Key) bool {
	report := s.report(key, workv1.ManifestApplied)
	return report.Status == metav1.ConditionTrue && report.Reason != protocol.ReasonReadOnly
}

func (s *shard) agentOwns(key Key) bool {
	return s.agentApplied(key) || s.report(key, protocol.ConditionOwned).Status == metav1.ConditionTrue
}

// agentOwns reports whether the agent last reported that an object is there and is the source's.
// That report may be older than the works, but it is all that is known of a dead agent.
func (p *plan) agentOwns(key Key) bool {
	return slices.ContainsFunc(p.agent.shards, func(s *shard) bool { return !s.abandoned() && s.agentOwns(key) })
}

// ownedByAgent returns the RBAC objects that the agent owned when it last reported.
func (p *plan) ownedByAgent() []Key {
	var keys []Key
	for _, shard := range p.agent.shards {
		for key := range shard.reports {
			if key.IsRBAC() && p.agentOwns(key) {
				keys = append(keys, key)
			}
		}
	}
	return sortedKeys(keys)
}
