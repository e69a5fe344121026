package work

import (
	"context"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetward/fleetward/internal/protocol"
)

// This file serves sources that have Terms, which only the agent understands.

// TermsBytes is the room that a work leaves for its source's terms. Each of that source's objects
// must be smaller than MaxObjectBytes by as much.
const TermsBytes = 80 << 10

// Terms tell the agent what to do with the objects that a source stops asking for.
type Terms = protocol.Terms

// withoutKlusterlet returns the route of a source that only the agent can serve. The klusterlet
// stays the target, with no objects, since it is what revokes for an agent that was given up on.
func (r route) withoutKlusterlet(cluster string) route {
	if r.target == Klusterlet && r.obstacle == nil {
		r.failure, r.obstacle = true, &Problem{ReasonAddonNotEnabled, fmt.Sprintf(
			"the addon is not enabled; run: clusteradm addon enable --names %s --clusters %s", protocol.AddonName, cluster)}
	}
	return r
}

// stateTerms puts the terms into each of the agent's works, also those that are about to be deleted.
func (p *plan) stateTerms() {
	if p.request.Terms == nil {
		return
	}
	terms := *p.request.Terms
	if p.leaving() || p.route.evict {
		terms = terms.OnLeaving()
	}
	placeholder := rbacStub(protocol.Placeholder, modeProbe).object
	protocol.SetTerms(placeholder, terms)
	stated := newEntry(placeholder, modeProbe)
	for _, part := range p.agent.live() {
		part.next[protocol.Placeholder] = stated
	}
}

// narrowing reports whether the plan only takes access out of the works that there are.
func (p *plan) narrowing() bool { return p.request.Narrow != nil && !p.leaving() && !p.route.evict }

func (p *plan) narrowParts() {
	for _, part := range p.klusterlet.live() {
		maps.Copy(part.next, part.entries)
	}
	for _, part := range p.agent.live() {
		for key, held := range part.entries {
			if part.next[key] = held; !held.writes() {
				continue
			}
			if narrowed := p.request.Narrow(held.object); narrowed != nil {
				part.next[key] = newEntry(narrowed, held.mode)
			}
		}
	}
}

// Delivered is an object that is in one of the agent's works.
type Delivered struct {
	Object
	// Refused means that by the agent's last word there is something wrong with the object itself.
	Refused bool
	// InForce means that the agent has applied it as it is now.
	InForce bool
}

// Delivered returns what the agent has been given of a source, in the order of the keys.
func (d *Deliverer) Delivered(ctx context.Context, cluster, kind, name string) ([]Delivered, error) {
	id := identity{cluster, kind, name}
	works, err := d.stateOf(cluster).works.list(ctx, protocol.AgentNamespace(cluster), id.stem())
	if err != nil {
		return nil, err
	}
	return deliveredBy(works), nil
}

func deliveredBy(agentWorks []*workv1.ManifestWork) []Delivered {
	homes := newSide(Agent, "", "", agentWorks).homes
	var delivered []Delivered
	for _, key := range slices.SortedFunc(maps.Keys(homes), Key.Compare) {
		held := homes[key].entries[key]
		if needs, err := protocol.TakeNeeds(held.object); err == nil && held.writes() {
			verdict := homes[key].report(key, workv1.ManifestApplied)
			refused := verdict.Status == metav1.ConditionFalse && !slices.Contains([]string{
				protocol.ReasonWaitingForDependency, protocol.ReasonInProgress, protocol.ReasonNamespaceNotFound, protocol.ReasonNamespaceTerminating,
			}, verdict.Reason)
			delivered = append(delivered, Delivered{Object{Manifest: held.object, Needs: needs}, refused, homes[key].applied(key)})
		}
	}
	return delivered
}

// ClustersOf returns the clusters on which a source has works. It may lag a delivery.
func (d *Deliverer) ClustersOf(ctx context.Context, kind, name string) ([]string, error) {
	var works workv1.ManifestWorkList
	if err := d.client.List(ctx, &works, client.MatchingFields{bySource: kind + "/" + name}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	var clusters []string
	for i := range works.Items {
		id, _ := identify(&works.Items[i])
		clusters = append(clusters, id.cluster)
	}
	slices.Sort(clusters)
	return slices.Compact(clusters), nil
}

// Footing is what a source has on a cluster.
type Footing struct {
	// Works is set if it has any, and Live if the agent has some that are not being deleted.
	Works, Live bool
	// Open means that the agent's namespace on the hub takes new objects.
	Open bool
}

// FootingOf returns what a source has on a cluster, as of the last delivery.
func (d *Deliverer) FootingOf(ctx context.Context, cluster, kind, name string) (Footing, error) {
	v, err := d.observe(ctx, cluster)
	if err != nil {
		return Footing{}, err
	}
	agent, klusterlet, err := d.stateOf(cluster).worksOf(ctx, identity{cluster, kind, name}, v.standing)
	r := routeFor(v.standing, len(agent) > 0)
	return Footing{
		Works: len(agent)+len(klusterlet) > 0,
		Live:  slices.ContainsFunc(agent, func(work *workv1.ManifestWork) bool { return work.DeletionTimestamp == nil }),
		Open:  r.target == Agent && r.open,
	}, err
}
