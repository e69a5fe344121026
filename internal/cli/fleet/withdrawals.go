package fleet

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/pkg/work"
)

// Withdrawals returns what the hub has on record as withdrawn and unconfirmed, on one cluster or with ""
// on all. The record outlasts the works, so it tells of access that no work shows any more.
func (h Hub) Withdrawals(ctx context.Context, cluster string) ([]Doubt, error) {
	var doubts []Doubt
	records := query{
		resource: corev1.SchemeGroupVersion.WithResource("configmaps"), namespace: h.HubNamespace,
		options: metav1.ListOptions{LabelSelector: work.PendingSelector},
	}
	err := each(ctx, h.Client, records, func(record *corev1.ConfigMap) {
		found := work.WithdrawalIn(record)
		if found != nil && found.Kind != protocol.KindGuard && cmp.Or(cluster, found.Cluster) == found.Cluster {
			doubts = append(doubts, Doubt{found.Cluster, Ref{Kind: found.Kind, Name: found.Name}.source(), found.Cause})
		}
	})
	// The grants are worth listing all the same, but the audit must not pass for complete.
	if apierrors.IsForbidden(err) {
		return []Doubt{{cmp.Or(cluster, "any cluster"), "any source", "the hub's records of removals cannot be read: " + err.Error()}}, nil
	}
	return doubts, err
}

// AddDoubts adds to what an audit cannot rule out. It keeps one doubt for each source and cluster, with all causes.
func (a *Audit) AddDoubts(doubts []Doubt) {
	for _, doubt := range doubts {
		known := slices.IndexFunc(a.Unconfirmed, func(other Doubt) bool { return other.Cluster == doubt.Cluster && other.Source == doubt.Source })
		if known < 0 {
			a.Unconfirmed = append(a.Unconfirmed, doubt)
		} else {
			a.Unconfirmed[known].Cause += "; " + doubt.Cause
		}
	}
}
