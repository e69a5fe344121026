package clusterpermission

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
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
	ctrlsource "sigs.k8s.io/controller-runtime/pkg/source"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/metrics"
	"github.com/fleetward/fleetward/internal/hub/retry"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/ownkinds"
	"github.com/fleetward/fleetward/internal/shared/priority"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/work"
)

// byDependency indexes permissions by what else on the hub their render reads.
const (
	byDependency = "fleetward.dependency"
	onNamespaces = "namespaces"
	onAccounts   = "accounts"
	onReport     = "report"
)

// AddController adds the ClusterPermission controller to a manager.
func AddController(
	ctx context.Context, mgr manager.Manager, deliverer *work.Deliverer, events record.EventRecorder, clock clock.WithDelayedExecution,
) error {
	metadataClient, err := metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	extensions, err := apiextensionsclient.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	reports, err := ownkinds.NewClient(mgr.GetConfig())
	if err != nil {
		return err
	}
	r := &reconciler{
		reports:          newNamespaceReports(reports),
		crd:              crdWatch{client: extensions.CustomResourceDefinitions()},
		client:           client.WithFieldOwner(mgr.GetClient(), protocol.FieldManager),
		deliverer:        deliverer,
		accounts:         newAccounts(metadataClient),
		events:           events,
		clock:            clock,
		recentFinalizers: source.RecentFinalizers{Clock: clock},
		metrics:          metrics.NewSources(kind),
	}
	permissions, err := r.watchPermissions(ctx, mgr)
	if err != nil {
		return err
	}

	// Beside the permission itself, a render reads the hub's namespaces, the cluster, and its ManagedServiceAccounts and their addon.
	watches := builder.ControllerManagedBy(mgr).
		Named("clusterpermission").
		WatchesRawSource(permissions).
		Watches(&corev1.Namespace{}, priority.Handler(handler.EnqueueRequestsFromMapFunc(r.selecting), priority.AnyChange),
			builder.WithPredicates(predicate.LabelChangedPredicate{}, afterStart)).
		WatchesRawSource(ctrlsource.Kind(mgr.GetCache(), &clusterv1.ManagedCluster{},
			handler.TypedEnqueueRequestsFromMapFunc(r.concernedByCluster), source.ChangeIn(protocol.IsOpenShift))).
		WatchesRawSource(ctrlsource.Kind(mgr.GetCache(), &addonv1alpha1.ManagedClusterAddOn{},
			handler.TypedEnqueueRequestsFromMapFunc(r.concernedByAddon), source.ChangeIn(accountNamespace))).
		WatchesRawSource(ctrlsource.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			ctx = log.IntoContext(ctx, mgr.GetLogger())
			go r.crd.run(ctx, func() { priority.Add(queue, priority.Routine, r.requests(ctx)...) })
			go r.alarms.Run(ctx, clock, func(name types.NamespacedName, level int) {
				priority.Add(queue, level, reconcile.Request{NamespacedName: name})
			})
			wake := func(level int, requests ...reconcile.Request) { priority.Add(queue, level, requests...) }
			r.reports.start(ctx, wake, func() { wake(priority.Routine, r.requests(ctx, client.MatchingFields{byDependency: onReport})...) })
			r.accounts.start(ctx, func(namespace string, level int) {
				priority.Add(queue, level, r.bindingAccounts(ctx, namespace)...)
			})
			return nil
		}))
	for _, delivery := range deliverer.Subscribe(work.Subscription{Kind: kind, Request: requestFor, Targeting: r.onCluster}) {
		watches = watches.WatchesRawSource(delivery)
	}
	options := controller.Options{MaxConcurrentReconciles: 8, RateLimiter: retry.Limiter(), NewQueue: priority.ControllerQueue(clock)}
	return watches.WithOptions(options).Complete(priority.Demoting(r))
}

func requestFor(cluster, name string) reconcile.Request {
	return reconcile.Request{NamespacedName: types.NamespacedName{Namespace: cluster, Name: name}}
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
	if SelectsClusterNamespaces(spec) {
		found = append(found, onReport)
	}
	return found
}

// afterStart leaves out the events of the first list, when every permission is queued anyway.
var afterStart = predicate.Funcs{CreateFunc: func(created event.CreateEvent) bool { return !created.IsInInitialList }}

func (r *reconciler) onCluster(ctx context.Context, cluster string) []reconcile.Request {
	return r.requests(ctx, client.InNamespace(cluster))
}

func (r *reconciler) concernedByCluster(ctx context.Context, cluster *clusterv1.ManagedCluster) []reconcile.Request {
	return r.onCluster(ctx, cluster.Name)
}

func (r *reconciler) concernedByAddon(ctx context.Context, addon *addonv1alpha1.ManagedClusterAddOn) []reconcile.Request {
	if addon.Name != AccountAddon {
		return nil
	}
	return r.bindingAccounts(ctx, addon.Namespace)
}

// bindingAccounts returns the permissions of a namespace that bind ManagedServiceAccounts.
func (r *reconciler) bindingAccounts(ctx context.Context, namespace string) []reconcile.Request {
	return r.requests(ctx, client.InNamespace(namespace), client.MatchingFields{byDependency: onAccounts})
}

// selecting returns the permissions that have a selector which matches one of the hub's namespaces.
func (r *reconciler) selecting(ctx context.Context, namespace client.Object) []reconcile.Request {
	matches := func(spec *metav1.LabelSelector) bool {
		selector, err := selectorOf(spec)
		return err == nil && selector.Matches(labels.Set(namespace.GetLabels()))
	}
	var requests []reconcile.Request
	permissions := r.list(ctx, client.MatchingFields{byDependency: onNamespaces})
	for i := range permissions {
		if slices.ContainsFunc(selectorsOf(&permissions[i].Spec), matches) {
			requests = append(requests, requestFor(permissions[i].Namespace, permissions[i].Name))
		}
	}
	return requests
}

func (r *reconciler) requests(ctx context.Context, options ...client.ListOption) []reconcile.Request {
	var requests []reconcile.Request
	permissions := r.list(ctx, options...)
	for i := range permissions {
		requests = append(requests, requestFor(permissions[i].Namespace, permissions[i].Name))
	}
	return requests
}

// list returns permissions from the cache, which the caller must not change.
func (r *reconciler) list(ctx context.Context, options ...client.ListOption) []rbacv1alpha1.ClusterPermission {
	if !r.served.Load() {
		return nil
	}
	var permissions rbacv1alpha1.ClusterPermissionList
	if err := r.client.List(ctx, &permissions, append(options, client.UnsafeDisableDeepCopy)...); err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Cannot list ClusterPermissions")
	}
	return permissions.Items
}
