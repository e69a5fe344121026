package clusterpermission

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/priority"
)

// crdCheck is how often a hub that started without the ClusterPermission CRD looks for it.
const crdCheck = 2 * time.Second

// OnceServed wraps a watch of ClusterPermissions, so that it waits for their CRD if somebody has deleted that. The
// hub must start all the same: it has the revocations of the deleted permissions to finish, and tenants to serve.
func OnceServed(mgr manager.Manager, events source.Source) source.Source {
	if served(mgr) {
		return events
	}
	log := mgr.GetLogger()
	log.Info("The ClusterPermission CRD is not installed; waiting for it")
	return source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		go func() {
			err := wait.PollUntilContextCancel(ctx, crdCheck, true, func(ctx context.Context) (bool, error) {
				_, err := mgr.GetCache().GetInformer(ctx, &rbacv1alpha1.ClusterPermission{})
				return err == nil, nil
			})
			if err == nil {
				err = events.Start(ctx, queue)
			}
			if err != nil && ctx.Err() == nil {
				log.Error(err, "Cannot watch ClusterPermissions")
			}
		}()
		return nil
	})
}

// served is false only if the API server says that it does not have the kind.
func served(mgr manager.Manager) bool {
	_, err := mgr.GetRESTMapper().RESTMapping(rbacv1alpha1.GroupVersion.WithKind(kind).GroupKind(), rbacv1alpha1.GroupVersion.Version)
	return !meta.IsNoMatchError(err)
}

// watchPermissions indexes the permissions, now or once their CRD is back, and returns the watch on them.
func (r *reconciler) watchPermissions(ctx context.Context, mgr manager.Manager) (source.Source, error) {
	events := source.Kind[client.Object](mgr.GetCache(), &rbacv1alpha1.ClusterPermission{},
		priority.Handler(&handler.EnqueueRequestForObject{}, r.priorityOf))
	index := func(ctx context.Context) error {
		if err := mgr.GetFieldIndexer().IndexField(ctx, &rbacv1alpha1.ClusterPermission{}, byDependency, dependencies); err != nil {
			return fmt.Errorf("indexing ClusterPermissions: %w", err)
		}
		r.served.Store(true)
		return nil
	}
	if served(mgr) {
		return events, index(ctx)
	}
	return OnceServed(mgr, source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		if err := index(ctx); err != nil {
			return err
		}
		return events.Start(ctx, queue)
	})), nil
}

// find returns a permission, or nil if there is none.
func (r *reconciler) find(ctx context.Context, name types.NamespacedName) (*rbacv1alpha1.ClusterPermission, error) {
	if !r.served.Load() {
		return nil, nil
	}
	permission := &rbacv1alpha1.ClusterPermission{}
	if err := r.client.Get(ctx, name, permission); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return permission, nil
}
