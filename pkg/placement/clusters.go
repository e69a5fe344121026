package placement

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Clusters has all of a hub's ManagedClusters, by name.
type Clusters = map[string]*clusterv1.ManagedCluster

// ListClusters reads the ManagedClusters from a cache. The caller must not change them.
func ListClusters(ctx context.Context, cache client.Reader) (Clusters, error) {
	var list clusterv1.ManagedClusterList
	if err := cache.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	clusters := make(Clusters, len(list.Items))
	for i := range list.Items {
		clusters[list.Items[i].Name] = &list.Items[i]
	}
	return clusters, nil
}

// ClusterFacts is what this package reads of a ManagedCluster. Whoever chooses must do so again when they change.
type ClusterFacts struct {
	deleting, schedulable bool
	// labels decide which ManagedClusterSets a cluster is in.
	labels string
}

// FactsOf returns a cluster's facts.
func FactsOf(cluster *clusterv1.ManagedCluster) ClusterFacts {
	_, schedulable := schedulableSince(cluster)
	return ClusterFacts{deleting: cluster.DeletionTimestamp != nil, schedulable: schedulable, labels: labels.Set(cluster.Labels).String()}
}

// schedulableSince returns when a cluster last became available to Placements, if it is. The cluster may be nil.
//
// This is not package work's rule for an unreachable cluster, which says whether a cluster's reports can be believed.
// This one says whether OCM may have left the cluster out of a decision only for being down. OCM goes by taints for
// that, and these can outlast the Available condition.
func schedulableSince(cluster *clusterv1.ManagedCluster) (since time.Time, schedulable bool) {
	if cluster == nil {
		return time.Time{}, false
	}
	available := meta.FindStatusCondition(cluster.Status.Conditions, clusterv1.ManagedClusterConditionAvailable)
	isTainted := slices.ContainsFunc(cluster.Spec.Taints, func(taint clusterv1.Taint) bool {
		return taint.Key == clusterv1.ManagedClusterTaintUnreachable || taint.Key == clusterv1.ManagedClusterTaintUnavailable
	})
	if available == nil || available.Status != metav1.ConditionTrue || isTainted {
		return time.Time{}, false
	}
	return available.LastTransitionTime.Time, true
}
