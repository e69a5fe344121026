package work

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/internal/text"
)

// A handover is make before break, object by object. Until it ends, both appliers' works follow
// every edit, so that a revocation lands through whichever of them is alive.

// handToAgent decides the klusterlet's entry for an object that the agent is to take.
func (p *plan) handToAgent(object Object) (entry, bool) {
	key := object.Key()
	held, home := p.klusterlet.held(key)
	if home == nil || held.mode == modeProbe {
		return entry{}, false
	}
	if object.ReadOnly {
		return p.withdraw(held, home)
	}
	want := plainEntry(object)
	var verdict metav1.Condition
	if given, part := p.agent.held(key); part != nil && part.acked() && given.sameContent(agentEntry(object)) {
		verdict = part.report(key, workv1.ManifestApplied)
	}
	switch {
	case verdict.Status == metav1.ConditionTrue:
		return letGo(want, home)
	case verdict.Reason == protocol.ReasonConflictWithSource:
		return letGo(held, home)
	case verdict.Status == metav1.ConditionFalse && home.acked() && !home.applied(key):
		return entry{}, false // neither can apply it, so it holds nothing up
	case p.mustReplace(want, held, home):
		return p.withdraw(held, home)
	case held.orphan || held.mode == modeInherit && !home.applied(key):
		want.mode = modeInherit
	}
	return want, true
}

// agentOwns reports whether a part's last word was that the agent had applied an object.
func agentOwns(part *part, key Key) bool {
	verdict := part.report(key, workv1.ManifestApplied)
	return verdict.Status == metav1.ConditionTrue && verdict.Reason != protocol.ReasonReadOnly
}

// unlessForeign returns the klusterlet's entry for an object, or a probe for as long as the
// name may be somebody else's. The probe is how the agent's refusal outlives the agent.
func (p *plan) unlessForeign(want, held entry, home *part) entry {
	key := want.key
	given, agentPart := p.agent.held(key)
	if agentPart == nil {
		if agentPart = p.agent.leaving(key); agentPart != nil {
			given = agentPart.entries[key]
		}
	}
	withAgent := agentPart != nil && given.writes()

	switch {
	case withAgent && agentOwns(agentPart, key):
		want.mode = modeInherit
	case home != nil && held.writes():
		if held.orphan || held.mode == modeInherit && !home.applied(key) {
			want.mode = modeInherit
		}
	case home != nil && home.acked() && home.report(key, workv1.ManifestAvailable).Status == metav1.ConditionFalse:
		// The probe found the name free.
	case home != nil && home.report(key, workv1.ManifestAvailable).Status == metav1.ConditionTrue:
		p.withhold(key, Failed, protocol.ReasonConflictWithLocalObject,
			"an object of this name exists and is not known to be Fleetward's; it is left untouched")
		return want.asStub(modeProbe)
	case home != nil || withAgent:
		p.withhold(key, Pending, ReasonProgressing, "the klusterlet is checking that the name is free")
		return want.asStub(modeProbe)
	}
	return want
}

// finishHandBack reports whether the agent's works can go, and if so has the agent leave behind
// what the klusterlet now owns.
func (p *plan) finishHandBack(forAgent, forKlusterlet map[Key]entry) bool {
	if !p.route.open {
		return false
	}
	if p.route.giveUp {
		for _, key := range p.unconfirmedRemovals() {
			if _, wanted := forKlusterlet[key]; !wanted && p.klusterlet.homes[key] == nil && len(p.rivals(key)) == 0 {
				forKlusterlet[key] = rbacStub(key, modeClaim)
			}
		}
		return true
	}
	for _, part := range p.agent.live() {
		if !part.acked() {
			return false
		}
	}
	var taken []Key
	for key := range p.agent.homes {
		given, desired := forAgent[key]
		if !desired || !given.writes() {
			continue
		}
		want, wanted := forKlusterlet[key]
		held, home := p.klusterlet.held(key)
		switch {
		case !wanted && (p.withheld[key].State == Failed || !agentOwns(p.agent.homes[key], key)):
		case !wanted || home == nil || !held.equal(want) || want.mode == modeClaim:
			return false
		case want.mode == modeProbe:
		case !home.acked():
			return false
		case home.applied(key):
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

// unconfirmedRemovals returns the RBAC objects that the agent last had and should have no longer.
func (p *plan) unconfirmedRemovals() []Key {
	desired := map[Key]bool{}
	for _, object := range p.objects {
		desired[object.Key()] = !object.ReadOnly
	}
	var keys []Key
	for _, part := range p.agent.parts {
		for key := range part.reports {
			if key.IsRBAC() && !desired[key] && agentOwns(part, key) {
				keys = append(keys, key)
			}
		}
	}
	return sortedKeys(keys)
}

// unconfirmed says what giving up leaves open, or "" if this plan gives up on nothing.
func (p *plan) unconfirmed() string {
	var works []string
	left := map[Key]entry{}
	for _, s := range []*side{p.agent, p.klusterlet} {
		for _, part := range s.parts {
			if !part.force || part.work == nil || part.failure != nil {
				continue
			}
			works = append(works, s.namespace+"/"+part.name)
			for key, e := range part.entries {
				if e.mode != modeProbe {
					left[key] = e
				}
			}
		}
	}
	if len(works) == 0 {
		return ""
	}
	var names []string
	for _, e := range sortedEntries(left) {
		names = append(names, e.key.String())
	}
	for _, key := range p.unconfirmedRemovals() {
		if _, named := left[key]; !named {
			names = append(names, key.String())
		}
	}
	outcome := "the klusterlet has taken over, which it is asked to do when it returns"
	if p.route.revoke {
		outcome = "access is revoked; check the cluster before it is used again"
	}
	return fmt.Sprintf("Stopped waiting for cluster %s to confirm, for %s, that %s. Objects: %s. Works: %s.",
		p.request.Cluster, p.request.source(), outcome, text.List(names, ", ", 8), strings.Join(works[:min(len(works), 3)], ", "))
}
