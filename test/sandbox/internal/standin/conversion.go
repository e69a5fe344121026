package standin

import (
	"context"
	"errors"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/conversion"

	"github.com/fleetward/fleetward/test/sandbox/internal/kube"
)

// conversionHandler converts the addon kinds between v1alpha1, which is stored, and v1beta1.
func conversionHandler() (http.Handler, error) {
	registry := conversion.NewRegistry()
	err := errors.Join(
		register(registry, "ManagedClusterAddOn", &addonv1alpha1.ManagedClusterAddOn{}, &addonv1beta1.ManagedClusterAddOn{}, addonToBeta, addonToAlpha),
		register(registry, "ClusterManagementAddOn", &addonv1alpha1.ClusterManagementAddOn{}, &addonv1beta1.ClusterManagementAddOn{}, generated, generated),
	)
	return conversion.NewWebhookHandler(kube.Scheme, registry), err
}

func register[Alpha, Beta client.Object](registry conversion.Registry, kind string, alpha Alpha, beta Beta,
	up func(context.Context, Alpha, Beta) error, down func(context.Context, Beta, Alpha) error,
) error {
	converter, err := conversion.NewHubSpokeConverter(alpha, conversion.NewSpokeConverter(beta, up, down))(kube.Scheme)
	if err != nil {
		return err
	}
	return registry.RegisterConverter(schema.GroupKind{Group: addonv1beta1.GroupName, Kind: kind}, converter)
}

// generated uses the conversions that the api module registers.
func generated[From, To client.Object](_ context.Context, from From, to To) error {
	return kube.Scheme.Convert(from, to, nil)
}

// addonToBeta carries installNamespace, which v1beta1 lacks, in the annotation that OCM has for it.
func addonToBeta(ctx context.Context, alpha *addonv1alpha1.ManagedClusterAddOn, beta *addonv1beta1.ManagedClusterAddOn) error {
	if namespace := alpha.Spec.InstallNamespace; namespace != "" { //nolint:staticcheck // Deprecated, and still in use.
		metav1.SetMetaDataAnnotation(&alpha.ObjectMeta, addonv1beta1.InstallNamespaceAnnotation, namespace)
	}
	return generated(ctx, alpha, beta)
}

func addonToAlpha(ctx context.Context, beta *addonv1beta1.ManagedClusterAddOn, alpha *addonv1alpha1.ManagedClusterAddOn) error {
	if err := generated(ctx, beta, alpha); err != nil {
		return err
	}
	alpha.Spec.InstallNamespace = alpha.Annotations[addonv1beta1.InstallNamespaceAnnotation] //nolint:staticcheck // See addonToBeta.
	delete(alpha.Annotations, addonv1beta1.InstallNamespaceAnnotation)
	// v1alpha1 requires each reference to repeat the name of its desired config.
	for i, reference := range alpha.Status.ConfigReferences {
		if reference.DesiredConfig != nil {
			alpha.Status.ConfigReferences[i].ConfigReferent = reference.DesiredConfig.ConfigReferent
		}
	}
	return nil
}
