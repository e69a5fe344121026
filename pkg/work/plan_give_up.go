package work

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fleetward/fleetward/internal/shared/text"
)

// An addon or a cluster that is deleted is waited for only until the leave timeout. This file is about what happens then.

// forceAgentShards takes the finalizers off the agent's works, and deletes them.
func (p *plan) forceAgentShards() {
	for _, shard := range p.agent.shards {
		shard.remove = true
		shard.force = !shard.abandoned()
	}
}

// noteAbandoned stores what the agent's works say that it has, before they are forced away without its confirmation.
func (p *pending) noteAbandoned(agent *workSet) {
	for _, shard := range agent.shards {
		if shard.abandoned() {
			continue
		}
		p.agentWorks.Insert(shard.name)
		for key, have := range shard.entries {
			grantsAny := key.IsRBAC() || len(lostGrants(have, entry{})) > 0
			if have.writes() && grantsAny {
				begin(p.agentRemovals, key)
			}
		}
		for key := range shard.reports {
			if key.IsRBAC() && shard.agentOwns(key) {
				begin(p.agentRemovals, key)
			}
		}
	}
}

// passRemovalsToKlusterlet has the klusterlet do the removals that an agent which is gone left undone. The names of the
// agent's works stay pending, so that an agent which comes back is told the rest.
func (p *plan) passRemovalsToKlusterlet() {
	agentListens := slices.ContainsFunc(p.agent.shards, func(s *shard) bool { return !s.abandoned() })
	if p.route.applier != Klusterlet || agentListens {
		return
	}
	for key, r := range p.pending.agentRemovals {
		if !key.IsRBAC() {
			continue
		}
		delete(p.pending.agentRemovals, key)
		if len(r.Grants) == 0 && p.wants(key) {
			continue // Nothing was taken from it.
		}
		underWay, found := p.pending.klusterletRemovals[key]
		if found {
			underWay.Grants, underWay.More, underWay.Role = r.Grants, r.More, r.Role
			r = underWay
		}
		p.pending.klusterletRemovals[key] = r
	}
}

// unconfirmed returns a message that says what giving up leaves open, or "" if this plan gives up on nothing.
func (p *plan) unconfirmed() string {
	var works []string
	var left []Key
	for _, set := range []*workSet{p.agent, p.klusterlet} {
		for _, shard := range set.shards {
			if !shard.force || shard.work == nil || shard.failure != nil {
				continue
			}
			works = append(works, set.namespace+"/"+shard.name)
			for key, e := range shard.entries {
				if e.mode != modeReadOnly {
					left = append(left, key)
				}
			}
		}
	}
	if p.route.revoke && len(p.agent.shards)+len(p.klusterlet.shards) == 0 {
		left = slices.Concat(keysOf(p.earlier.agentRemovals), keysOf(p.earlier.klusterletRemovals))
	}
	if len(works)+len(left) == 0 {
		return ""
	}
	var objects []string
	for _, key := range sortedKeys(append(left, p.ownedByAgent()...)) {
		objects = append(objects, key.String())
	}
	firstWorks := cmp.Or(strings.Join(works[:min(len(works), 3)], ", "), "none are left")
	return fmt.Sprintf("Stopped waiting for cluster %s to confirm, for %s, that %s. Objects: %s. Works: %s.",
		p.request.Cluster, p.request.String(), p.awaitedOutcome(), text.List(objects, ", ", 8), firstWorks)
}

// awaitedOutcome says what the cluster was to confirm.
func (p *plan) awaitedOutcome() string {
	switch {
	case p.route.revoke:
		return "access is revoked; check the cluster before it is used again"
	case p.request.AgentOnly:
		return "access is revoked. When the cluster returns, the klusterlet is asked to delete the bindings; an AppProject waits for the agent"
	case p.leaving():
		return "access is revoked. When the cluster returns, the klusterlet is asked to delete the bindings"
	}
	return "the klusterlet has taken over, which it is asked to do when it returns"
}
