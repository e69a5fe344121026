package work

import (
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// This file answers the questions that a source's controller has before it delivers.

// ApplierFor returns the applier that a delivery would go to now.
func (d *Deliverer) ApplierFor(ctx context.Context, clusterName string, last Applier) (Applier, error) {
	cluster, err := d.refreshCluster(ctx, clusterName)
	return routeFor(cluster.clusterState, last == Agent).applier, err
}

// Delivered is an object that is in one of the agent's works.
type Delivered struct {
	Object
	// Refused means that the agent last reported a fault in the object itself.
	Refused bool
	// InForce means that the agent has applied the object as it is now.
	InForce bool
}

// Delivered returns what the agent has been given of a source, in the order of the keys.
func (d *Deliverer) Delivered(ctx context.Context, cluster, kind, name string) ([]Delivered, error) {
	id := identity{cluster, kind, name}
	works, err := d.trackerOf(cluster).works.list(ctx, protocol.AgentNamespace(cluster), id.namePrefix())
	if err != nil {
		return nil, err
	}
	return deliveredBy(works), nil
}

// waitingReasons are the agent's reasons for an object that only waits for something else.
var waitingReasons = []string{
	protocol.ReasonWaitingForDependency, protocol.ReasonInProgress, protocol.ReasonNamespaceNotFound, protocol.ReasonNamespaceTerminating,
}

func deliveredBy(agentWorks []*workv1.ManifestWork) []Delivered {
	set := readWorkSet(Agent, agentWorks)
	var delivered []Delivered
	for _, key := range slices.SortedFunc(maps.Keys(set.shardOf), Key.Compare) {
		have, shard := set.find(key)
		needs, err := protocol.TakeNeeds(have.object)
		if err != nil || !have.writes() {
			continue
		}
		report := shard.report(key, workv1.ManifestApplied)
		delivered = append(delivered, Delivered{
			Object:  Object{Manifest: have.object, Needs: needs},
			Refused: report.Status == metav1.ConditionFalse && !slices.Contains(waitingReasons, report.Reason),
			InForce: shard.applied(key),
		})
	}
	return delivered
}

// ClustersOf returns the clusters on which a source has works, or removals that can go on. It may lag behind a delivery.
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
	if err := d.pending.ready(ctx); err != nil {
		// Each delivery reports this, and must go ahead all the same.
		log.FromContext(ctx).Error(err, "Cannot tell which clusters have yet to confirm a removal")
	}
	for _, id := range d.pending.matching(func(id identity, _ pending) bool { return id.kind == kind && id.name == name }) {
		presence, err := d.PresenceOf(ctx, id.cluster, kind, name)
		if err != nil {
			return nil, err
		}
		if presence.Works {
			clusters = append(clusters, id.cluster)
		}
	}
	slices.Sort(clusters)
	return slices.Compact(clusters), nil
}

// Presence is what a source has on a cluster.
type Presence struct {
	// Works means that the source has works, or removals that can go on.
	Works bool
	// Live means that the agent has works of the source that are not on their way out.
	Live bool
	// Leaving means that the source is being taken off the cluster.
	Leaving bool
	// Open means that the agent's namespace on the hub takes new objects.
	Open bool
	// OnKlusterlet means that the klusterlet has works of the source.
	OnKlusterlet bool
	// Stale is set while the cluster or its agent is not reporting.
	Stale *Problem
	// Inventory is what the agent last said that it has, of all sources. The hub cannot check it.
	Inventory protocol.Inventory
}

// PresenceOf returns what a source has on a cluster, as of the last delivery.
func (d *Deliverer) PresenceOf(ctx context.Context, clusterName, kind, name string) (Presence, error) {
	cluster, err := d.refreshCluster(ctx, clusterName)
	if err != nil {
		return Presence{}, err
	}
	id := identity{clusterName, kind, name}
	agentWorks, klusterletWorks, err := d.trackerOf(clusterName).worksOf(ctx, id, cluster.clusterState)
	earlier, _ := d.pending.get(ctx, id) // The delivery that follows reports a failure.
	r := routeFor(cluster.clusterState, len(agentWorks) > 0)
	open := r.applier == Agent && r.open
	// A removal that only an agent can confirm is set aside until there is one, unless the cluster is leaving the hub.
	canGoOn := !earlier.dormant() || open || r.revoke || cluster.cluster == missing
	live := slices.ContainsFunc(agentWorks, func(work *workv1.ManifestWork) bool {
		return work.DeletionTimestamp == nil && !onlyAwaitsReport(work)
	})
	return Presence{
		Works:     len(agentWorks)+len(klusterletWorks) > 0 || !earlier.empty() && canGoOn,
		Live:      live,
		Leaving:   earlier.leaving || len(agentWorks) > 0 && !live,
		Open:      open,
		Inventory: cluster.inventory,

		OnKlusterlet: len(klusterletWorks) > 0,
		Stale:        stalenessOf(clusterName, cluster.unreachable, cluster.agentSilent),
	}, err
}
