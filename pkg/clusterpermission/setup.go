package clusterpermission

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/finalizer"
	"github.com/fleetward/fleetward/internal/metrics"
	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/internal/retry"
	"github.com/fleetward/fleetward/internal/urgency"
	"github.com/fleetward/fleetward/pkg/work"
)

// byDependency indexes permissions by what else on the hub their render reads.
const (
	byDependency = "fleetward.dependency"
	onNamespaces = "namespaces"
	onAccounts   = "accounts"
)

// AddController adds the ClusterPermission controller to a manager.
func AddController(ctx context.Context, mgr manager.Manager, deliverer *work.Deliverer, events record.EventRecorder, clock clock.WithDelayedExecution) error {
	metadataClient, err := metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	r := &reconciler{
		client:    client.WithFieldOwner(mgr.GetClient(), protocol.FieldManager),
		deliverer: deliverer,
		accounts:  newAccounts(metadataClient),
		events:    events,
		clock:     clock,
		newlyHeld: finalizer.Recent{Clock: clock},
		metrics:   metrics.NewSources(kind),
	}
	permissions, err := r.watchPermissions(ctx, mgr)
	if err != nil {
		return err
	}

	watches := builder.ControllerManagedBy(mgr).
		Named("clusterpermission").
		WatchesRawSource(permissions).
		Watches(&corev1.Namespace{}, urgency.Ranked(handler.EnqueueRequestsFromMapFunc(r.selecting), urgency.AnyChange),
			builder.WithPredicates(predicate.LabelChangedPredicate{}, afterStart)).
		Watches(&addonv1alpha1.ManagedClusterAddOn{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, addon client.Object) []reconcile.Request {
			if addon.GetName() != AccountAddon {
				return nil
			}
			return r.bindingAccounts(ctx, addon.GetNamespace())
		}), changeIn(accountNamespace)).
		Watches(&clusterv1.ManagedCluster{}, handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, cluster client.Object) []reconcile.Request {
			return r.requests(ctx, nil, client.InNamespace(cluster.GetName()))
		}), changeIn(protocol.IsOpenShift)).
		WatchesRawSource(source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			r.accounts.start(log.IntoContext(ctx, mgr.GetLogger()), func(namespace string, rank int) {
				urgency.Add(queue, rank, r.bindingAccounts(ctx, namespace)...)
			})
			return nil
		}))
	for _, delivery := range deliverer.Subscribe(work.Subscription{
		Kind: kind,
		Request: func(cluster, name string) reconcile.Request {
			return reconcile.Request{NamespacedName: types.NamespacedName{Namespace: cluster, Name: name}}
		},
		Targeting: func(ctx context.Context, cluster string) []reconcile.Request {
			return r.requests(ctx, nil, client.InNamespace(cluster))
		},
	}) {
		watches = watches.WatchesRawSource(delivery)
	}
	return watches.WithOptions(controller.Options{MaxConcurrentReconciles: 8, RateLimiter: retry.Limiter(), NewQueue: urgency.ControllerQueue(clock)}).Complete(urgency.Demoting(r))
}

func dependencies(object client.Object) []string {
	spec := &object.(*rbacv1alpha1.ClusterPermission).Spec
	var found []string
	if len(selectorsOf(spec)) > 0 {
		found = append(found, onNamespaces)
	}
	if len(AccountsOf(spec)) > 0 {
		found = append(found, onAccounts)
	}
	return found
}

// afterStart leaves out a first list, when every permission is queued anyway.
var afterStart = predicate.Funcs{CreateFunc: func(created event.CreateEvent) bool { return !created.IsInInitialList }}

// changeIn lets an update through only if it changes the value that a render reads.
func changeIn[T client.Object, V comparable](read func(T) V) builder.Predicates {
	return builder.WithPredicates(predicate.Funcs{UpdateFunc: func(update event.UpdateEvent) bool {
		return read(update.ObjectOld.(T)) != read(update.ObjectNew.(T))
	}})
}

func (r *reconciler) bindingAccounts(ctx context.Context, namespace string) []reconcile.Request {
	return r.requests(ctx, nil, client.InNamespace(namespace), client.MatchingFields{byDependency: onAccounts})
}

func (r *reconciler) selecting(ctx context.Context, namespace client.Object) []reconcile.Request {
	return r.requests(ctx, func(permission *rbacv1alpha1.ClusterPermission) bool {
		return slices.ContainsFunc(selectorsOf(&permission.Spec), func(spec *metav1.LabelSelector) bool {
			selector, err := selectorOf(spec)
			return err == nil && selector.Matches(labels.Set(namespace.GetLabels()))
		})
	}, client.MatchingFields{byDependency: onNamespaces})
}

// requests lists the permissions to reconcile; a nil filter takes all.
func (r *reconciler) requests(ctx context.Context, filter func(*rbacv1alpha1.ClusterPermission) bool, options ...client.ListOption) []reconcile.Request {
	if !r.served.Load() {
		return nil
	}
	var permissions rbacv1alpha1.ClusterPermissionList
	if err := r.client.List(ctx, &permissions, append(options, client.UnsafeDisableDeepCopy)...); err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Cannot list ClusterPermissions")
	}
	var requests []reconcile.Request
	for i := range permissions.Items {
		if permission := &permissions.Items[i]; filter == nil || filter(permission) {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(permission)})
		}
	}
	return requests
}
