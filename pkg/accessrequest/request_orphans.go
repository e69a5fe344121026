package accessrequest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	runtimesource "sigs.k8s.io/controller-runtime/pkg/source"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/clusterpermission"
	"github.com/fleetward/fleetward/pkg/fleetpermission"
)

// A FleetPermission that has gone confirms nothing, since somebody may have removed its finalizer by hand. Its
// ClusterPermissions then stay for the grace period, in case it comes back from a backup. A request knows better.

// revokeChildren deletes the ClusterPermissions of a FleetPermission that has gone, and returns the clusters that have
// yet to confirm that, sorted.
func (c *requestController) revokeChildren(ctx context.Context, parent types.NamespacedName) ([]string, error) {
	var children metav1.PartialObjectMetadataList
	children.SetGroupVersionKind(rbacv1alpha1.GroupVersion.WithKind(protocol.KindPermission + "List"))
	err := c.live.List(ctx, &children, client.MatchingFields{metav1.ObjectNameField: fleetpermission.ChildName(parent)})
	if client.IgnoreNotFound(err) != nil && !meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("looking for the ClusterPermissions of the FleetPermission %s: %w", parent, err)
	}
	var clusters []string
	var errs []error
	for i := range children.Items {
		child := &children.Items[i]
		_, isChild := fleetpermission.ParentOf(child)
		if !isChild {
			continue
		}
		clusters = append(clusters, child.Namespace)
		if child.DeletionTimestamp == nil {
			doomed := &rbacv1alpha1.ClusterPermission{ObjectMeta: child.ObjectMeta}
			errs = append(errs, client.IgnoreNotFound(c.client.Delete(ctx, doomed, client.Preconditions{UID: &child.UID})))
		}
	}
	slices.Sort(clusters)
	return clusters, errors.Join(errs...)
}

// watchChildren wakes a request when a ClusterPermission goes that has outlasted the request's FleetPermission.
func (h *hub) watchChildren(mgr manager.Manager) runtimesource.Source {
	gone := func(_ context.Context, deletion event.DeleteEvent, _ workqueue.TypedRateLimitingInterface[reconcile.Request]) {
		parent, isChild := fleetpermission.ParentOf(deletion.Object)
		if isChild && h.permissions.find(parent) == nil {
			h.wakeRequestOf(parent)
		}
	}
	children := runtimesource.Kind[client.Object](mgr.GetCache(), &rbacv1alpha1.ClusterPermission{}, handler.Funcs{DeleteFunc: gone})
	return clusterpermission.OnceServed(mgr, children)
}
