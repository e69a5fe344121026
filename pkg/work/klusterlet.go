package work

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/fleetward/fleetward/internal/grants"
	"github.com/fleetward/fleetward/internal/protocol"
)

// The klusterlet overwrites whatever has a manifest's name, cannot change a roleRef, and deletes
// only what carries its owner reference. This file works around all three.

// replaceRetry spaces attempts at a binding that dropping its manifest did not remove.
const replaceRetry = 5 * time.Minute

// rebindRefusal is in the API server's answer to a change of a binding's role.
const rebindRefusal = "cannot change roleRef"

// klusterletEntries decides what the klusterlet's works should hold.
func (p *plan) klusterletEntries() map[Key]entry {
	want := map[Key]entry{}
	if p.route.target != Klusterlet && len(p.klusterlet.parts) == 0 {
		return want
	}
	unsettled := map[string]bool{}
	desired := map[Key]bool{}
	for _, object := range p.objects {
		key := object.Key()
		desired[key] = true
		decide := p.keepWithKlusterlet
		if p.route.target == Agent {
			decide = p.handToAgent
		}
		if e, wanted := decide(object); wanted {
			want[key] = e
		}
		if held, home := p.klusterlet.held(key); p.route.target == Klusterlet && (home == nil || !held.writes() || !home.applied(key) || !want[key].equal(held)) {
			unsettled[replacedID(key)] = true
		}
	}
	for key, home := range p.klusterlet.homes {
		if desired[key] {
			continue
		}
		if e, wanted := p.withdraw(home.entries[key], home); wanted {
			want[key] = e
		}
	}
	for _, part := range p.klusterlet.parts {
		maps.DeleteFunc(part.replaced, func(id string, _ int64) bool { return !unsettled[id] })
	}
	return want
}

// withdraw returns the entry, if any, that must pass before dropping one has the right effect.
func (p *plan) withdraw(held entry, home *part) (entry, bool) {
	switch {
	case held.mode == modeProbe:
		return entry{}, false
	case p.request.Spare != nil && p.request.Spare(held.key):
		return letGo(held.asStub(modeClaim), home)
	case home.mayNotOwn(held.key):
		return held.asStub(modeClaim), true
	case held.mode == modeClaim:
		return held, !home.tookEffect(held.key)
	}
	return entry{}, false
}

// mayNotOwn reports whether an object may lack the klusterlet's owner reference, so that dropping
// it would not delete it.
func (p *part) mayNotOwn(key Key) bool {
	held := p.entries[key]
	return held.orphan || held.mode == modeInherit && !p.applied(key)
}

// tookEffect reports whether the klusterlet's owner reference on an object is as the work says:
// it has applied the object, or found that it cannot exist. A mere report does not say so.
func (p *part) tookEffect(key Key) bool {
	return p.applied(key) || p.acked() && klusterletReason(key, p.report(key, workv1.ManifestApplied).Message) != protocol.ReasonApplyFailed
}

// rebindRefused reports whether the klusterlet has found a binding there with another role.
func (p *part) rebindRefused(key Key) bool {
	return p.acked() && strings.Contains(p.report(key, workv1.ManifestApplied).Message, rebindRefusal)
}

// letGo orphans an object, and drops it once that has taken effect.
func letGo(e entry, home *part) (entry, bool) {
	switch held := home.entries[e.key]; {
	case !held.orphan:
	case home.tookEffect(e.key):
		return entry{}, false
	case home.acked() || held.mode == modeClaim:
		e.mode = modeClaim // touches the owner reference alone, whatever is wrong with the content
	}
	e.orphan = true
	return e, true
}

func (p *plan) withhold(key Key, state State, reason, format string, args ...any) {
	p.withheld[key] = ObjectStatus{Key: key, State: state, Problem: Problem{reason, fmt.Sprintf(format, args...)}}
}

// keepWithKlusterlet decides the entry of an object that the klusterlet is to hold.
func (p *plan) keepWithKlusterlet(object Object) (entry, bool) {
	want := plainEntry(object)
	key := want.key
	held, home := p.klusterlet.held(key)

	if need, blocked := p.blockedNeed(object); blocked {
		p.withhold(key, need.State, protocol.ReasonWaitingForDependency, "it waits for %s: %s", need.Key, need.Message)
		switch {
		case home != nil && held.mode != modeProbe:
			return p.withdraw(held, home)
		case home != nil || p.agent.homes[key] != nil && !p.removalUnderWay(key):
			return want.asStub(modeProbe), true // its own name is still in doubt
		}
		return entry{}, false
	}
	if !object.ReadOnly {
		rivals := p.rivals(key)
		p.contested = p.contested || len(rivals) > 0
		if holder := holderAmong(rivals, key, home); holder != "" {
			p.withhold(key, Failed, protocol.ReasonConflictWithSource, "the name is held by %s", holder)
			return entry{}, false
		}
		if len(rivals) > 0 {
			want.mode = modeInherit // so that it is applied again once the rival has stopped overwriting it
		}
	}
	if home != nil && p.mustReplace(want, held, home) {
		e, wanted := p.withdraw(held, home)
		if !wanted {
			home.replaced[replacedID(key)] = p.now.Unix()
		}
		p.withhold(key, Pending, ReasonProgressing, "the klusterlet is removing the old object first")
		return e, wanted
	}
	if home == nil && p.removalUnderWay(key) {
		p.withhold(key, Pending, ReasonProgressing, "the klusterlet is removing the old object first")
		return entry{}, false
	}
	if object.ReadOnly {
		return want, true
	}
	return p.unlessForeign(want, held, home), true
}

func (p *plan) blockedNeed(object Object) (ObjectStatus, bool) {
	for _, key := range object.Needs {
		if need, withheld := p.withheld[key]; withheld {
			return need, true
		}
	}
	return ObjectStatus{}, false
}

// mustReplace reports whether the klusterlet has to delete an object before it takes the new entry.
func (p *plan) mustReplace(want, held entry, home *part) bool {
	switch {
	case held.mode == modeProbe:
		return false
	case held.mode == modeClaim && !held.orphan || want.mode == modeProbe || grants.Rebinds(want.key, want.object, held.object):
		return true
	case !home.rebindRefused(want.key):
		return false
	}
	wait := time.Unix(home.replaced[replacedID(want.key)], 0).Add(replaceRetry).Sub(p.now)
	if wait > 0 {
		p.requeueAfter = min(cmp.Or(p.requeueAfter, wait), wait)
	}
	return wait <= 0
}

// removalUnderWay reports whether the klusterlet has yet to act on an object's being dropped. It
// would skip the deletion if the name came back first, even as a probe.
func (p *plan) removalUnderWay(key Key) bool {
	// An agent that is given up on takes with it our only proof that the object is ours.
	lastChance := p.route.giveUp && p.agentOwns(key)
	return !lastChance && p.klusterlet.leaving(key) != nil || slices.ContainsFunc(p.klusterlet.live(), func(part *part) bool {
		return !part.acked() && (!lastChance && part.reports[key] != nil || len(part.replaced) > 0 && part.replaced[replacedID(key)] != 0)
	})
}

// holderAmong names the source that keeps an object which several want, or "" if it is ours.
// Only works adopted from another controller can hold one object together.
func holderAmong(rivals []*workv1.ManifestWork, key Key, home *part) string {
	if len(rivals) == 0 {
		return ""
	}
	candidates := slices.Clone(rivals)
	if home != nil && home.entries[key].mode != modeProbe {
		candidates = append(candidates, home.work)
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
	holder := slices.MinFunc(candidates, func(a, b *workv1.ManifestWork) int {
		return cmp.Or(failing(a)-failing(b), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), strings.Compare(a.Name, b.Name))
	})
	if home != nil && holder == home.work {
		return ""
	}
	id, _ := identify(holder)
	return id.kind + "/" + id.name
}
