package fleetpermission

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/priority"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/placement"
)

// finishDeletion lets go of a deleted parent of which no cluster is known to have anything. It asks the API server
// first, since a hub that has just started may not have seen every child.
func (c *parentController) finishDeletion(ctx context.Context, f *family, parent *Parent) error {
	var children metav1.PartialObjectMetadataList
	children.SetGroupVersionKind(childKind.GroupVersion().WithKind(childKind.Kind + "List"))
	err := c.live.List(ctx, &children, client.MatchingFields{metav1.ObjectNameField: ChildName(f.key)})
	if client.IgnoreNotFound(err) != nil && !meta.IsNoMatchError(err) {
		return fmt.Errorf("checking that no ClusterPermission is left: %w", err)
	}
	taken := sets.New[string]()
	for i := range children.Items {
		child := &children.Items[i]
		_, isChild := ParentOf(child)
		switch {
		case !isChild:
			taken.Insert(child.Namespace)
		case !isWithdrawn(child):
			f.add(child.Namespace)
		}
	}
	withWorks, err := c.deliverer.ClustersOf(ctx, protocol.KindPermission, ChildName(f.key))
	if err != nil {
		return err
	}
	// Works under the child's name are not ours where somebody else's permission has that name.
	f.add(slices.DeleteFunc(withWorks, taken.Has)...)
	if f.size() > 0 {
		c.wakeParentSoon(f)
		return nil
	}
	// A creation that had no answer may yet succeed. That child must not get the grace period.
	c.recentFinalizers.Added(f.key)
	edited := editedMetadata(parent, func(object client.Object) { controllerutil.RemoveFinalizer(object, protocol.Finalizer) })
	if err := c.parents.setMetadata(ctx, parent, edited); err != nil {
		return err
	}
	// Another controller's finalizer may keep the parent, whose status must then say that the hub is done.
	c.wakeParentSoon(f)
	return nil
}

// syncMissing is for a parent that does not exist. Unless it is known to have been deleted, its children stay as they
// are for the grace period, since it may be on its way back from a backup. It returns when to look again, or zero.
func (c *parentController) syncMissing(f *family, clusters placement.Clusters) time.Duration {
	now := c.options.Clock.Now()
	c.metrics.Forget(f.key)
	c.alarms.Set(f.key, time.Time{}, priority.Routine)
	f.missingSince = validity.Earlier(f.missingSince, now)

	// Somebody has cut a deletion short, or deleted the parent before it had the finalizer or just as it got it.
	wasDeleted := f.lastSeen != nil && (f.lastSeen.isDeleting() || !source.HasFinalizer(f.lastSeen)) ||
		c.recentFinalizers.MayHaveBeenDeleted(f.key) || f.isAbandoned()
	requeueAfter := f.missingSince.Add(c.options.GracePeriod).Sub(now)
	if wasDeleted || requeueAfter <= 0 {
		requeueAfter = c.setTargets(f, &intent{key: f.key}, placement.UnknownChoice(), clusters)
		f.collect()
	}
	if c.families.forgetIfEmpty(f) {
		return 0
	}
	return requeueAfter
}
