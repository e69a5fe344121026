package uninstall

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/protocol"
)

var fleetPermissionKind = fleetwardv1alpha1.GroupVersion.WithKind(protocol.KindFleetPermission)

// changingFleetPermissions names the FleetPermissions whose edit or deletion the hub may not have passed on yet.
// It decodes no spec, because one may fail to decode.
func (u *uninstaller) changingFleetPermissions(ctx context.Context) ([]string, error) {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(fleetPermissionKind.GroupVersion().WithKind(fleetPermissionKind.Kind + "List"))
	if err := u.client.List(ctx, &list); err != nil {
		return nil, ignoreAbsent(err)
	}
	var changing []string
	for i := range list.Items {
		object := &list.Items[i]
		observed, _, _ := unstructured.NestedInt64(object.Object, "status", "observedGeneration")
		isChanging := object.GetDeletionTimestamp() != nil || observed != object.GetGeneration()
		if isChanging && source.HasFinalizer(object) {
			changing = append(changing, fleetPermissionKind.Kind+" "+client.ObjectKeyFromObject(object).String())
		}
	}
	return changing, nil
}

// resetFleetPermissionStatuses sets the Ready condition of FleetPermissions to Unknown.
func (u *uninstaller) resetFleetPermissionStatuses(ctx context.Context) ([]string, error) {
	return nil, u.resetStatuses(ctx, "Fleetward is uninstalled: no edit or deletion reaches a cluster; "+
		"to revoke, delete the ClusterPermissions that were written for it", fleetPermissionKind)
}
