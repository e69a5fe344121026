package standin

import (
	"context"
	"slices"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"open-cluster-management.io/addon-framework/pkg/utils"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/fleetward/fleetward/test/sandbox/internal/kube"
)

// addonManager does for each ManagedClusterAddOn what addon-framework expects of OCM's addon-manager.
type addonManager struct{ hub client.Client }

func (m addonManager) setup(mgr manager.Manager) error {
	// Anything but a cluster that an addon might depend on wakes them all.
	concerned := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, changed client.Object) (requests []reconcile.Request) {
		var addons addonv1beta1.ManagedClusterAddOnList
		var namespace client.InNamespace
		if _, isCluster := changed.(*clusterv1.ManagedCluster); isCluster {
			namespace = client.InNamespace(changed.GetName())
		}
		if err := mgr.GetClient().List(ctx, &addons, namespace); err != nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Listing addons")
		}
		for i := range addons.Items {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&addons.Items[i])})
		}
		return requests
	})
	return builder.ControllerManagedBy(mgr).For(&addonv1beta1.ManagedClusterAddOn{}).
		Watches(&addonv1beta1.ClusterManagementAddOn{}, concerned).
		Watches(&addonv1beta1.AddOnDeploymentConfig{}, concerned).
		Watches(&clusterv1.ManagedCluster{}, concerned).
		WithOptions(kube.Workers(1)).Complete(reconcile.AsReconciler(m.hub, m))
}

func (m addonManager) Reconcile(ctx context.Context, addon *addonv1beta1.ManagedClusterAddOn) (reconcile.Result, error) {
	definition := &addonv1beta1.ClusterManagementAddOn{}
	if err := m.hub.Get(ctx, client.ObjectKey{Name: addon.Name}, definition); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if !metav1.IsControlledBy(addon, definition) {
		if err := controllerutil.SetControllerReference(definition, addon, kube.Scheme); err != nil {
			return reconcile.Result{}, err
		}
		return reconcile.Result{}, m.hub.Update(ctx, addon)
	}

	references, err := m.configReferences(ctx, definition, addon)
	if err != nil {
		return reconcile.Result{}, err
	}
	var cluster clusterv1.ManagedCluster
	if err := m.hub.Get(ctx, client.ObjectKey{Name: addon.Namespace}, &cluster); client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{}, kube.UpdateStatus(ctx, m.hub, addon, func() {
		addon.Status.ConfigReferences = references
		meta.SetStatusCondition(&addon.Status.Conditions, metav1.Condition{
			Type: addonv1beta1.ManagedClusterAddOnConditionConfigured, Status: metav1.ConditionTrue, Reason: "ConfigurationsConfigured",
		})
		if health := meta.FindStatusCondition(cluster.Status.Conditions, clusterv1.ManagedClusterConditionAvailable); health != nil && health.Status == metav1.ConditionUnknown {
			meta.SetStatusCondition(&addon.Status.Conditions, metav1.Condition{
				Type: addonv1beta1.ManagedClusterAddOnConditionAvailable, Status: health.Status, Reason: health.Reason, Message: health.Message,
			})
		}
	})
}

// configReferences lists the addon's own configs, and the defaults of each kind that it has none of.
func (m addonManager) configReferences(ctx context.Context, definition *addonv1beta1.ClusterManagementAddOn, addon *addonv1beta1.ManagedClusterAddOn) ([]addonv1beta1.ConfigReference, error) {
	defaults := slices.DeleteFunc(definition.Spec.DefaultConfigs, func(config addonv1beta1.AddOnConfig) bool {
		return config.Name == addonv1beta1.ReservedNoDefaultConfigName ||
			slices.ContainsFunc(addon.Spec.Configs, func(own addonv1beta1.AddOnConfig) bool { return own.ConfigGroupResource == config.ConfigGroupResource })
	})
	var references []addonv1beta1.ConfigReference
	for _, config := range slices.Concat(defaults, addon.Spec.Configs) {
		reference := addonv1beta1.ConfigReference{
			ConfigGroupResource: config.ConfigGroupResource,
			DesiredConfig:       &addonv1beta1.ConfigSpecHash{ConfigReferent: config.ConfigReferent},
		}
		if err := m.observe(ctx, &reference); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		references = append(references, reference)
	}
	return references, nil
}

// observe hashes a config as addon-framework does, which writes the same fields.
func (m addonManager) observe(ctx context.Context, reference *addonv1beta1.ConfigReference) error {
	kind, err := m.hub.RESTMapper().KindFor(schema.GroupVersionResource{Group: reference.Group, Resource: reference.Resource})
	if err != nil {
		return err
	}
	config, desired := &unstructured.Unstructured{}, reference.DesiredConfig
	config.SetGroupVersionKind(kind)
	if err := m.hub.Get(ctx, client.ObjectKey{Namespace: desired.Namespace, Name: desired.Name}, config); err != nil {
		return err
	}
	reference.LastObservedGeneration = config.GetGeneration()
	desired.SpecHash, err = utils.GetSpecHash(config)
	return err
}
