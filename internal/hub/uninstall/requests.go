package uninstall

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
)

var requestKinds = []schema.GroupVersionKind{
	fleetwardv1alpha1.GroupVersion.WithKind("AccessPolicy"), fleetwardv1alpha1.GroupVersion.WithKind("AccessRequest"),
}

// resetRequestStatuses sets the Ready condition of AccessPolicies, and of open AccessRequests, to Unknown. The rest of a
// request's status is its record, and stays.
func (u *uninstaller) resetRequestStatuses(ctx context.Context) ([]string, error) {
	for _, kind := range requestKinds {
		objects, err := u.list(ctx, kind)
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			// A request loses the finalizer when it is finished, and its status is then true for good.
			if !source.HasFinalizer(&object) {
				continue
			}
			patch := text.JSON(map[string]any{"status": map[string]any{"conditions": []metav1.Condition{{
				Type: rbacv1alpha1.ConditionTypeReady, Status: metav1.ConditionUnknown, Reason: reasonUninstalled,
				ObservedGeneration: object.Generation, LastTransitionTime: metav1.Now(),
				Message: "Fleetward is uninstalled: no request is granted, and no decision is carried out",
			}}}})
			target := &unstructured.Unstructured{}
			target.SetGroupVersionKind(kind)
			target.SetNamespace(object.Namespace)
			target.SetName(object.Name)
			// The admission policy of requests asks for this field manager.
			err := u.client.Status().Patch(ctx, target, client.RawPatch(types.MergePatchType, []byte(patch)),
				client.FieldOwner(protocol.FieldManager))
			if client.IgnoreNotFound(err) != nil {
				return nil, fmt.Errorf("updating the status of %s: %w", nameOf(&object), err)
			}
		}
	}
	return nil, nil
}
