package uninstall

import (
	"context"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	templatesv1alpha1 "github.com/fleetward/fleetward/api/templates/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
)

func (u *uninstaller) tenantKinds() []schema.GroupVersionKind {
	if !u.opts.Tenants {
		return nil
	}
	return []schema.GroupVersionKind{
		v1beta2.GroupVersion.WithKind("Tenant"), v1beta1.GroupVersion.WithKind("Quota"),
		v1alpha1.GroupVersion.WithKind("Template"), v1beta1.GroupVersion.WithKind("IntegrationConfig"),
		templatesv1alpha1.GroupVersion.WithKind("Template"), templatesv1alpha1.GroupVersion.WithKind("ClusterTemplateInstance"),
	}
}

// resetTenantStatuses sets the Ready condition of Tenants, and of the kinds that they use, to Unknown.
func (u *uninstaller) resetTenantStatuses(ctx context.Context) ([]string, error) {
	const message = "Fleetward is uninstalled: clusters were told to revoke tenants' access, and their namespaces stay"
	return nil, u.resetStatuses(ctx, message, u.tenantKinds()...)
}

// resetStatuses leaves the objects of some kinds with no status but an Unknown Ready. It reads no spec, because one may
// fail to decode.
func (u *uninstaller) resetStatuses(ctx context.Context, message string, kinds ...schema.GroupVersionKind) error {
	for _, kind := range kinds {
		objects, err := u.list(ctx, kind)
		if err != nil {
			return err
		}
		for _, object := range objects {
			status := v1beta1.Status{Conditions: []metav1.Condition{{
				Type: v1beta1.ConditionTypeReady, Status: metav1.ConditionUnknown, Reason: reasonUninstalled,
				ObservedGeneration: object.Generation, LastTransitionTime: metav1.Now(),
				Message: message,
			}}}
			patch, err := json.Marshal([]map[string]any{{"op": "add", "path": "/status", "value": status}})
			if err != nil {
				return err
			}
			target := &unstructured.Unstructured{}
			target.SetGroupVersionKind(kind)
			target.SetNamespace(object.Namespace)
			target.SetName(object.Name)
			if err := u.client.Status().Patch(ctx, target, client.RawPatch(types.JSONPatchType, patch)); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("updating the status of %s: %w", nameOf(&object), err)
			}
		}
	}
	return nil
}
