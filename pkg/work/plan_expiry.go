package work

import (
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/validity"
)

// Only an agent of this release or a later one enforces an end. A source that expires leaves a cluster that has no
// agent, as an AgentOnly source does. An older agent gets its manifests sealed, as every agent does, and cannot open them.

// nextStepDelay comes before a step that no change of a work would wake the source for.
const nextStepDelay = 50 * time.Millisecond

// needsAgent reports whether the source's objects must be kept from the klusterlet.
func (r *request) needsAgent() bool { return r.AgentOnly || r.Expires && !r.withdraws() }

// withheldFromAgent reports whether a source that expires has to wait for the klusterlet to remove what it had of it.
// In a handover the klusterlet would go on writing the objects, past their end if the hub was gone by then.
func (p *plan) withheldFromAgent() bool {
	return p.request.Expires && p.route.applier == Agent && p.involvesKlusterlet()
}

// explainNeedForAgent says why a source that could otherwise go to the klusterlet is refused.
func (r route) explainNeedForAgent() route {
	if r.applier == Klusterlet && r.obstacle != nil && r.open {
		r.obstacle = &Problem{r.obstacle.Reason, "only the agent can enforce an end, and " + r.obstacle.Message}
	}
	return r
}

// statusByPeriod reads those of the agent's reports on an object that concern its period. It returns nil for the others.
func statusByPeriod(applied metav1.Condition) *ObjectStatus {
	switch {
	case applied.Reason == validity.ReasonEnded || applied.Reason == validity.ReasonNotYetValid:
		// The cluster's clock differs from the hub's, usually by a moment.
		return &ObjectStatus{State: Pending, Problem: Problem{ReasonProgressing, applied.Message}}
	case applied.Reason == protocol.ReasonWaitingForDependency && strings.Contains(applied.Message, protocol.ExpiryEnforcer.Name):
		const message = "the agent on this cluster is too old to enforce an end or a selector, and grants nothing until it is upgraded"
		return &ObjectStatus{State: Failed, Problem: Problem{protocol.ReasonUnsupported, message}}
	}
	return nil
}

// endingWith returns the entry with a newer one's end, if that is earlier.
func (e entry) endingWith(want entry) entry {
	period, _ := validity.OfManifest(e.object)
	newer, _ := validity.OfManifest(want.object)
	end := validity.Earlier(period.ExpiresAt, newer.ExpiresAt)
	if end.Equal(period.ExpiresAt) {
		return e
	}
	object := e.object.DeepCopy()
	protocol.SetAnnotation(object, protocol.ExpiresAtAnnotation, validity.Format(end))
	return newEntry(object, e.mode)
}

// hasEnded reports whether the agent has confirmed that it removed an object at its end.
func (s *shard) hasEnded(key Key) bool {
	if !s.reported() || s.report(key, workv1.ManifestApplied).Reason != validity.ReasonEnded {
		return false
	}
	pruned := s.pruned()
	return pruned != nil && pruned.Status == metav1.ConditionTrue
}
