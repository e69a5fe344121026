package apply

import (
	"cmp"
	"context"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetward/fleetward/internal/agent/selecting"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/internal/shared/watchcache"
)

// A released namespace whose label an admin removes is no tenant's, and loses the annotations that tied it to
// one. Those that describe its contents stay, since its next tenant needs them to exchange labels and policies.

// unlabelledSource is queued like a source. No real source has this name, since theirs contain no space.
const unlabelledSource = "unlabelled namespaces"

var tyingAnnotations = []string{
	protocol.ReleasedAnnotation, protocol.ReleasedFromAnnotation, protocol.FollowsAnnotation,
	protocol.HibernationAnnotation, protocol.MeteredAnnotation, protocol.PricedDevicesAnnotation, protocol.OriginAnnotation,
}

// namespacePresence is watchcache.Identity, except that a namespace keeps what selectors read and, if it has no tenant's
// label, its mark of release.
func (w *watches) namespacePresence(item runtime.Object) (*metav1.ObjectMeta, error) {
	namespace, err := watchcache.Whole[metav1.Object](item)
	if err != nil {
		return nil, err
	}
	presence, err := watchcache.Identity(item)
	if err != nil {
		return nil, err
	}
	tenant, releaser := namespace.GetLabels()[protocol.TenantLabel], namespace.GetAnnotations()[protocol.ReleasedAnnotation]
	presence.Labels, presence.Annotations = namespace.GetLabels(), selecting.Annotations(namespace)
	presence.CreationTimestamp = namespace.GetCreationTimestamp()
	if tenant == "" && releaser != "" {
		presence.Annotations[protocol.ReleasedAnnotation] = releaser
	}
	w.unjoined.note(presence)
	w.unjoined.recall(presence)
	return presence, nil
}

// namespaceGroup groups the results of namespacePresence by their tenant's label, or else as unlabelledGroup does.
func namespaceGroup(presence *metav1.ObjectMeta) string {
	return cmp.Or(presence.Labels[protocol.TenantLabel], unlabelledGroup(presence))
}

// unlabelledGroup returns unlabelledSource for a result of namespacePresence that is to be untied or marked, and otherwise "".
func unlabelledGroup(presence *metav1.ObjectMeta) string {
	if presence.Annotations[protocol.ReleasedAnnotation]+presence.Annotations[unmarkedAnnotation] == "" {
		return ""
	}
	return unlabelledSource
}

// untyingPatch returns the changes to the annotations of a namespace in unlabelledGroup.
func untyingPatch(presence *metav1.ObjectMeta) map[string]any {
	changes := map[string]any{}
	if presence.Annotations[protocol.ReleasedAnnotation] != "" {
		for _, name := range tyingAnnotations {
			changes[name] = nil
		}
	}
	// A namespace that an earlier release let go has no mark either, and is about to lose its other traces.
	if presence.Annotations[unmarkedAnnotation] != "" || presence.Annotations[protocol.TrustedLabelsAnnotation] == "" {
		changes[protocol.TrustedLabelsAnnotation] = protocol.TrustNone
	}
	return changes
}

// untieUnlabelled removes those annotations. It is what a sync of unlabelledSource does.
func (c *Controller) untieUnlabelled(ctx context.Context, current queueItem) {
	namespaces := c.watches.metadata.Resource(namespaceResource.GroupVersionResource)
	failed := false
	for _, namespace := range c.watches.subscription(ctx, agentSubscriber).presence(namespaceResource).Group(unlabelledSource) {
		current.reportProgress()
		// The version spares a namespace that has been labelled again meanwhile.
		metadata := map[string]any{"resourceVersion": namespace.ResourceVersion, "annotations": untyingPatch(namespace)}
		patch := []byte(text.JSON(map[string]any{"metadata": metadata}))
		_, err := namespaces.Patch(ctx, namespace.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: protocol.FieldManager})
		if client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) && ctx.Err() == nil {
			failed = true
			logr.FromContextOrDiscard(ctx).Error(err, "Cannot remove a former tenant's annotations; will try again", "namespace", namespace.Name)
		}
	}
	if failed {
		c.queue.retry(current)
	} else {
		c.queue.resetBackoff(unlabelledSource)
	}
}
