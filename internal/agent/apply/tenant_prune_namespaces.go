package apply

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// pruneNamespace deletes a withdrawn namespace if the hub has named it for deletion, and otherwise leaves it in place.
func (s *sourceSync) pruneNamespace(
	ctx context.Context, h handle, live *unstructured.Unstructured, prunePolicy protocol.PrunePolicy,
) (*unstructured.Unstructured, error) {
	if prunePolicy.Purge[live.GetName()] == live.GetUID() && live.GetLabels()[protocol.TenantLabel] == s.tenant {
		if live.GetDeletionTimestamp() == nil {
			s.log.Info("Deleting a namespace, as the Tenant's cleanNamespaces asks", "namespace", live.GetName())
			// Only this exact version is deleted, so that removing the label meanwhile saves the namespace.
			if err := h.delete(ctx, live, new(live.GetResourceVersion())); err != nil {
				return nil, err
			}
		}
		remaining, err := h.get(ctx)
		if remaining == nil || remaining.GetUID() != live.GetUID() {
			return nil, err
		}
		return remaining, nil
	}
	annotations := s.partingAnnotations(live, prunePolicy)
	isReleased := annotations[protocol.ReleasedAnnotation] != nil && live.GetLabels()[protocol.TenantLabel] == s.tenant
	if isReleased && prunePolicy.TenantID != "" {
		annotations[protocol.ReleasedFromAnnotation] = s.identity(prunePolicy)
	}
	if isReleased && prunePolicy.Released.Covers(live.GetName()) {
		// It follows the tenant from the same write on, so it neither wakes nor goes unmetered for a moment.
		for name, value := range s.followingAnnotations(prunePolicy.Released) {
			annotations[name] = orNull(value)
		}
	} else {
		var err error
		live, err = s.wakeFirst(ctx, h, live)
		if err != nil {
			return nil, err
		}
		if !s.staysMetered(live, prunePolicy) {
			annotations[protocol.MeteredAnnotation], annotations[protocol.PricedDevicesAnnotation] = nil, nil
		}
	}
	live, err := s.sweepSecretsIn(ctx, live, func(key protocol.Key, object metav1.Object) bool {
		return protocol.MarkedOwner(object, key) == s.source
	})
	if err != nil {
		return nil, err
	}
	if err := s.pruneContents(ctx, live); err != nil {
		return nil, err
	}
	return nil, h.unmark(ctx, live, annotations)
}

// pruneContents fails until all that the tenant leaves in a namespace is marked as left behind. The namespace's next
// tenant looks for such objects only once.
func (s *sourceSync) pruneContents(ctx context.Context, namespace *unstructured.Unstructured) error {
	if !s.inventory[protocol.NamespaceKey(namespace.GetName())].swept {
		unrecorded, err := s.sweep(ctx, namespace, func(key protocol.Key, object metav1.Object) bool {
			return protocol.MarkedOwner(object, key) == s.source
		})
		if err != nil {
			return err
		}
		for _, key := range unrecorded {
			s.prune(ctx, key)
		}
	}
	const objectsFirst = waiting("it is let go after the objects in it")
	if s.abandoned || len(s.desiredIn(namespace.GetName())) > 0 {
		return objectsFirst
	}
	for key := range s.pendingDeletion {
		if key.Namespace == namespace.GetName() && !key.IsRBAC() {
			return objectsFirst
		}
	}
	return nil
}

// identity tells the Tenant from others that had, or will have, its name.
func (s *sourceSync) identity(prunePolicy protocol.PrunePolicy) string {
	return s.tenant + "/" + prunePolicy.TenantID
}

// partingAnnotations say whether a namespace that its tenant leaves may join that tenant again.
func (s *sourceSync) partingAnnotations(live *unstructured.Unstructured, prunePolicy protocol.PrunePolicy) map[string]any {
	joined := fleetwardv1alpha1.Origin(live.GetAnnotations()[protocol.OriginAnnotation]) == fleetwardv1alpha1.OriginJoined
	labelled := live.GetLabels()[protocol.TenantLabel] == s.tenant
	switch {
	case !joined, labelled && prunePolicy.Deleted:
		return map[string]any{protocol.ReleasedAnnotation: s.tenant}
	case labelled && prunePolicy.TenantID != "":
		return map[string]any{protocol.OriginAnnotation: nil, protocol.JoinedToAnnotation: s.identity(prunePolicy)}
	}
	return map[string]any{protocol.OriginAnnotation: nil}
}
