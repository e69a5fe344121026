package work

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// planInput is all that a plan depends on.
type planInput struct {
	request                     request
	clusterState                clusterState
	agentWorks, klusterletWorks []*workv1.ManifestWork
	// earlier is what was pending after the last delivery.
	earlier pending
	now     time.Time

	// otherWriters returns the klusterlet's works of other sources that write an object, or have only just dropped it.
	// It is nil if the source has nothing with the klusterlet, since the agent settles conflicts by itself.
	otherWriters func(Key) []*workv1.ManifestWork
	// allAgentWorks returns the agent's works of all sources. It is nil unless the source is being handed over.
	allAgentWorks func() []*workv1.ManifestWork
	// stranded means that the agent is leaving, and has objects of the source for which it sees no work.
	stranded bool
}

// plan is what each of a source's works should become. Making one needs no client and no clock.
type plan struct {
	planInput
	route             route
	agent, klusterlet *workSet
	// objects is what the cluster should have, in dependency order.
	objects []Object
	// pending is what the cluster has yet to confirm once the plan is carried out.
	pending pending
	// pendingErr is why that could not be stored.
	pendingErr error

	// The remaining fields serve the klusterlet.

	// wanted has the objects by key, as the klusterlet would be given them.
	wanted map[Key]entry
	// skipped explains the objects that it is not asked to apply.
	skipped map[Key]ObjectStatus
	// missingNamespaces are those that it is to look out for.
	missingNamespaces sets.Set[string]
	// otherShards has the works of other sources that have been read.
	otherShards map[otherWork]*shard
	// inConflict is set when another source's works decide what this one may have.
	inConflict   bool
	requeueAfter time.Duration
}

func newPlan(input planInput) *plan {
	p := startPlan(input)
	wasWithheld := p.withheldFromAgent()
	switch {
	case p.narrowing():
		p.planNarrowing()
	case p.involvesKlusterlet():
		p.planWithKlusterlet()
	default:
		p.planThroughAgent()
	}
	if wasWithheld && !p.withheldFromAgent() {
		p.requeueAfter = nextStepDelay
	}
	return p
}

// startPlan picks the route, and reads the works as they are.
func startPlan(input planInput) *plan {
	source := input.request.Source
	prefix := source.identity().namePrefix()
	p := &plan{
		planInput:         input,
		route:             routeFor(input.clusterState, len(input.agentWorks) > 0 || source.LastApplier == Agent),
		agent:             newWorkSet(Agent, protocol.AgentNamespace(source.Cluster), prefix, input.agentWorks),
		klusterlet:        newWorkSet(Klusterlet, source.Cluster, prefix, input.klusterletWorks),
		pending:           input.earlier.clone(),
		wanted:            map[Key]entry{},
		skipped:           map[Key]ObjectStatus{},
		otherShards:       map[otherWork]*shard{},
		missingNamespaces: sets.New[string](),
	}
	p.klusterlet.firstName = legacyWorkName(source.Owner)
	if source.AgentOnly {
		p.route = p.route.withoutKlusterlet(input.clusterState)
		p.agent.reserved = PrunePolicyBytes
	} else if input.request.needsAgent() {
		p.route = p.route.withoutKlusterlet(input.clusterState).explainNeedForAgent()
	}
	if !p.leaving() && !p.withheldFromAgent() {
		p.objects = slices.SortedFunc(slices.Values(input.request.objects), func(a, b Object) int { return a.Key().Compare(b.Key()) })
	}
	p.noteLeaving()
	return p
}

// noteLeaving stores with the pending removals what a delivery would need to go on once the source is gone.
func (p *plan) noteLeaving() {
	p.pending.leaving = p.leaving()
	p.pending.prunePolicy = nil
	if p.leaving() && p.request.AgentOnly {
		p.pending.prunePolicy = withoutPurge(p.request.PrunePolicy.OnLeaving())
	}
}

// leaving reports whether the cluster is to have nothing of the source.
func (p *plan) leaving() bool {
	lacksAgent := p.request.needsAgent() && p.route.applier != Agent
	return p.request.withdraws() || p.route.revoke || lacksAgent
}

// involvesKlusterlet is false on the plain route, where the agent is the applier and the klusterlet has nothing left to do.
func (p *plan) involvesKlusterlet() bool {
	unfinished := len(p.klusterlet.shards) + len(p.pending.klusterletRemovals) + len(p.pending.deletedWorks) + len(p.pending.lostWorks)
	return p.route.applier != Agent || unfinished > 0
}

// opens reports whether an applier may be given new objects and works.
func (p *plan) opens(applier Applier) bool { return p.route.open && p.route.applier == applier }

// wants reports whether the cluster is to have an object of the source's under a key.
func (p *plan) wants(key Key) bool {
	at, found := slices.BinarySearchFunc(p.objects, key, func(object Object, key Key) int { return object.Key().Compare(key) })
	return found && !p.objects[at].ReadOnly
}
