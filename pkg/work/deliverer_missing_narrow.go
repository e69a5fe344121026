package work

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// A source that is missing from the hub keeps its works for the grace period. This file is for a caller that has to
// know what is in them, or has learned meanwhile that some of their access is to go.

// ClustersBySource returns the clusters on which each source of a kind has works for the agent, by the source's name.
func (d *Deliverer) ClustersBySource(ctx context.Context, kind string) (map[string][]string, error) {
	var works workv1.ManifestWorkList
	err := d.client.List(ctx, &works, client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, err
	}
	clusters := map[string][]string{}
	for i := range works.Items {
		work := &works.Items[i]
		id, identified := identify(work)
		isForAgent := work.Namespace == protocol.AgentNamespace(id.cluster)
		if identified && isForAgent && id.kind == kind && id.namePrefix() == namePrefixOf(work) {
			clusters[id.name] = append(clusters[id.name], id.cluster)
		}
	}
	return clusters, nil
}

// DeliveredAtMost is like Delivered. The flag isAll says that the agent has confirmed that it has nothing else of the source.
func (d *Deliverer) DeliveredAtMost(ctx context.Context, cluster, kind, name string) (delivered []Delivered, isAll bool, err error) {
	works, err := d.agentWorksOf(ctx, identity{cluster, kind, name})
	if err != nil {
		return nil, false, err
	}
	isUnconfirmed := func(work *workv1.ManifestWork) bool {
		pruned := readShard(work).pruned()
		return pruned == nil || pruned.Status != metav1.ConditionTrue
	}
	return deliveredBy(works), len(works) > 0 && !slices.ContainsFunc(works, isUnconfirmed), nil
}

// NarrowMissing is like Narrow, for a source that does not exist on the hub. Its grace period goes on, and nothing is
// delivered unless narrow changes a manifest.
func (d *Deliverer) NarrowMissing(ctx context.Context, cluster, kind, name string, narrow NarrowFunc) error {
	works, err := d.agentWorksOf(ctx, identity{cluster, kind, name})
	if err != nil {
		return err
	}
	changes := func(object Delivered) bool { return narrow(object.Manifest) != nil }
	if !slices.ContainsFunc(deliveredBy(works), changes) {
		return nil
	}
	policy, _ := prunePolicyIn(readShard(works[0]).entries)
	source := Source{Cluster: cluster, Kind: kind, Name: name, AgentOnly: true, PrunePolicy: *withoutPurge(policy)}
	_, err = d.deliver(ctx, request{Source: source, action: actionNarrow, narrow: narrow})
	return err
}

func (d *Deliverer) agentWorksOf(ctx context.Context, id identity) ([]*workv1.ManifestWork, error) {
	return d.trackerOf(id.cluster).works.list(ctx, protocol.AgentNamespace(id.cluster), id.namePrefix())
}
