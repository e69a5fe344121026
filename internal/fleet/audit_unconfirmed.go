package fleet

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/work"
)

// PendingRemovals returns the pending removals that the hub has recorded for one cluster, or with "" for all. A record
// outlasts the works, so it shows access that no work shows any more.
func (h Hub) PendingRemovals(ctx context.Context, cluster string) ([]UnconfirmedSource, error) {
	var sources []UnconfirmedSource
	records := query{
		resource: corev1.SchemeGroupVersion.WithResource("configmaps"), namespace: h.HubNamespace,
		options: metav1.ListOptions{LabelSelector: work.PendingSelector},
	}
	err := each(ctx, h.Client, records, func(record *corev1.ConfigMap) {
		found := work.PendingRemovalIn(record)
		if found != nil && found.Kind != protocol.KindGuard && cmp.Or(cluster, found.Cluster) == found.Cluster {
			source := Ref{Kind: found.Kind, Name: found.Name}.source()
			sources = append(sources, UnconfirmedSource{found.Cluster, source, found.Cause})
		}
	})
	// Without the right to read the records, the grants are still listed, but the audit must say that it is
	// incomplete.
	if apierrors.IsForbidden(err) {
		return unreadRecords(cluster, err.Error()), nil
	}
	return sources, err
}

// AddUnconfirmed adds sources to Unconfirmed. It keeps one entry for each source and cluster, with all of the causes.
func (a *Audit) AddUnconfirmed(sources []UnconfirmedSource) {
	type subject struct{ cluster, source string }
	known := map[subject]int{}
	for i, unconfirmed := range a.Unconfirmed {
		known[subject{unconfirmed.Cluster, unconfirmed.Source}] = i
	}
	for _, unconfirmed := range sources {
		if a.originNamed != nil {
			unconfirmed.Source = a.originNamed(unconfirmed.Cluster, unconfirmed.Source)
		}
		about := subject{unconfirmed.Cluster, unconfirmed.Source}
		if at, found := known[about]; found {
			a.Unconfirmed[at].Cause += "; " + unconfirmed.Cause
		} else {
			known[about] = len(a.Unconfirmed)
			a.Unconfirmed = append(a.Unconfirmed, unconfirmed)
		}
	}
}

// checkHubNamespace warns if the hub's namespace does not exist. A wrong namespace has no records, and would look
// like a hub with no pending removals.
func (s *Snapshot) checkHubNamespace() []UnconfirmedSource {
	isHubNamespace := func(namespace corev1.Namespace) bool { return namespace.Name == s.options.HubNamespace }
	if len(s.namespaces) == 0 || slices.ContainsFunc(s.namespaces, isHubNamespace) {
		return nil
	}
	return unreadRecords(s.onlyCluster, "there is no namespace "+s.options.HubNamespace+"; name Fleetward's with --hub-namespace")
}

func unreadRecords(cluster, why string) []UnconfirmedSource {
	return []UnconfirmedSource{{
		Cluster: cmp.Or(cluster, "any cluster"),
		Source:  "any source",
		Cause:   "the hub's records of removals cannot be read: " + why,
	}}
}
