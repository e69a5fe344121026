package standin

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/fleetward/fleetward/test/sandbox/internal/kube"
)

const (
	cleanupFinalizer = "cluster.open-cluster-management.io/resource-cleanup"
	cleanupRecheck   = 200 * time.Millisecond
)

// cleanupOrder is what goes with a deleted cluster. Each kind waits until the one before it is gone.
var cleanupOrder = []schema.GroupVersionKind{
	{Group: addonv1alpha1.GroupName, Version: "v1alpha1", Kind: "ManagedClusterAddOn"},
	{Group: workv1.GroupName, Version: "v1", Kind: "ManifestWork"},
}

// registration gives each ManagedCluster its namespace, and empties that when the cluster is deleted.
type registration struct{ hub client.Client }

func (r registration) setup(mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).For(&clusterv1.ManagedCluster{}).
		// A namespace has its cluster's name, so one that is deleted is made again.
		Watches(&corev1.Namespace{}, &handler.EnqueueRequestForObject{}, builder.OnlyMetadata, builder.WithPredicates(predicate.Funcs{
			CreateFunc: func(event.CreateEvent) bool { return false },
			UpdateFunc: func(event.UpdateEvent) bool { return false },
		})).
		WithOptions(kube.Workers(1)).Complete(reconcile.AsReconciler(r.hub, r))
}

func (r registration) Reconcile(ctx context.Context, cluster *clusterv1.ManagedCluster) (reconcile.Result, error) {
	if cluster.DeletionTimestamp != nil {
		return r.cleanUp(ctx, cluster)
	}
	if controllerutil.AddFinalizer(cluster, cleanupFinalizer) {
		return reconcile.Result{}, r.hub.Update(ctx, cluster)
	}
	accepted := metav1.Condition{Type: clusterv1.ManagedClusterConditionHubAccepted, Status: metav1.ConditionFalse, Reason: "HubClusterAdminDenied"}
	if cluster.Spec.HubAcceptsClient {
		accepted.Status, accepted.Reason = metav1.ConditionTrue, "HubClusterAdminAccepted"
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
			Name:   cluster.Name,
			Labels: map[string]string{clusterv1.ClusterNameLabelKey: cluster.Name},
		}}
		if err := kube.Create(ctx, r.hub, namespace); err != nil {
			return reconcile.Result{}, err
		}
	}
	return reconcile.Result{}, kube.UpdateStatus(ctx, r.hub, cluster, func() { meta.SetStatusCondition(&cluster.Status.Conditions, accepted) })
}

// cleanUp forces no finalizer and keeps the namespace, so a dead cluster's works block it for good, as in OCM.
func (r registration) cleanUp(ctx context.Context, cluster *clusterv1.ManagedCluster) (reconcile.Result, error) {
	for _, kind := range cleanupOrder {
		remaining := &metav1.PartialObjectMetadataList{}
		remaining.SetGroupVersionKind(kind)
		if err := r.hub.List(ctx, remaining, client.InNamespace(cluster.Name)); err != nil {
			return reconcile.Result{}, err
		}
		for i := range remaining.Items {
			object := &remaining.Items[i]
			if object.DeletionTimestamp != nil {
				continue
			}
			object.SetGroupVersionKind(kind)
			if err := r.hub.Delete(ctx, object); client.IgnoreNotFound(err) != nil {
				return reconcile.Result{}, err
			}
		}
		if len(remaining.Items) > 0 {
			return reconcile.Result{RequeueAfter: cleanupRecheck}, nil
		}
	}
	if controllerutil.RemoveFinalizer(cluster, cleanupFinalizer) {
		return reconcile.Result{}, r.hub.Update(ctx, cluster)
	}
	return reconcile.Result{}, nil
}
