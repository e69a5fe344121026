package report

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/internal/text"
)

// Kubernetes deletes a namespace's pods first, and says nothing in its conditions while it waits for them.
// This file names those pods.

const (
	maxPodsInObstacle = 3
	// podLookupLimit is for all of a tenant's namespaces together. It is short, since a report can carry a revocation.
	podLookupLimit = time.Second
	// podLookupInterval spaces the lookups, since a namespace does not change when one of its pods goes.
	podLookupInterval = 30 * time.Second
)

// nameRemainingPods gives an obstacle to the terminating namespaces that have none, and reports whether there are any.
// If a lookup fails, the namespace keeps its obstacle from the last report.
func nameRemainingPods(ctx context.Context, pods corev1client.PodsGetter, namespaces, last []fleetwardv1alpha1.ReportedNamespace) bool {
	ctx, cancel := context.WithTimeout(ctx, podLookupLimit)
	defer cancel()
	terminating := terminatingAmong(namespaces)
	unexplained := slices.DeleteFunc(terminating[:min(len(terminating), protocol.MaxDeletionObstacles)],
		func(namespace *fleetwardv1alpha1.ReportedNamespace) bool { return namespace.DeletionObstacle != "" })
	for _, namespace := range unexplained {
		remaining, err := pods.Pods(namespace.Name).List(ctx, metav1.ListOptions{Limit: maxPodsInObstacle})
		if err == nil {
			namespace.DeletionObstacle = describeRemaining(remaining)
			continue
		}
		i := slices.IndexFunc(last, func(earlier fleetwardv1alpha1.ReportedNamespace) bool { return earlier.UID == namespace.UID })
		if i >= 0 {
			namespace.DeletionObstacle = last[i].DeletionObstacle
		}
	}
	return len(unexplained) > 0
}

func describeRemaining(pods *corev1.PodList) string {
	if len(pods.Items) == 0 {
		return ""
	}
	var described []string
	for _, pod := range pods.Items {
		description := "pod " + pod.Name
		if len(pod.Finalizers) > 0 {
			description += " (finalizer " + strings.Join(pod.Finalizers, ", ") + ")"
		}
		described = append(described, description)
	}
	if pods.Continue != "" {
		described = append(described, "more")
	}
	return text.Shorten("it waits for "+strings.Join(described, " and "), maxObstacleBytes)
}

// terminatingAmong returns the namespaces that are being deleted, those that have waited longest first.
func terminatingAmong(namespaces []fleetwardv1alpha1.ReportedNamespace) []*fleetwardv1alpha1.ReportedNamespace {
	var terminating []*fleetwardv1alpha1.ReportedNamespace
	for i := range namespaces {
		if namespaces[i].Terminating {
			terminating = append(terminating, &namespaces[i])
		}
	}
	slices.SortFunc(terminating, protocol.ByDeletion)
	return terminating
}
