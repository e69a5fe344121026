package uninstall

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// removeFinalizers takes our finalizer off sources, and off addons that were enabled at the last moment, so that they
// can be deleted without the hub. It returns every object that it patched as pending, so that the step repeats until
// it finds none.
func (u *uninstaller) removeFinalizers(ctx context.Context) ([]string, error) {
	var sources []string
	permissionKinds := []schema.GroupVersionKind{fleetPermissionKind, rbacv1alpha1.GroupVersion.WithKind(permissionKind)}
	for _, kind := range slices.Concat(requestKinds, u.tenantKinds(), permissionKinds) {
		removed, err := u.removeFinalizersOf(ctx, kind)
		if err != nil {
			return nil, err
		}
		sources = append(sources, removed...)
	}
	addons, err := u.removeFinalizersOf(ctx, addonKind, ourAddons)
	return append(sources, addons...), err
}

// removeFinalizersOf does that for one kind. It reads and patches only metadata, so no spec is rewritten or even has
// to be valid.
func (u *uninstaller) removeFinalizersOf(ctx context.Context, kind schema.GroupVersionKind, opts ...client.ListOption) ([]string, error) {
	objects, err := u.list(ctx, kind, opts...)
	if err != nil {
		return nil, err
	}
	var removed []string
	for _, obj := range objects {
		// The lock keeps the patch from dropping a finalizer that somebody else has just added.
		patch := client.MergeFromWithOptions(obj.DeepCopy(), client.MergeFromWithOptimisticLock{})
		if !controllerutil.RemoveFinalizer(&obj, protocol.Finalizer) {
			continue
		}
		name := nameOf(&obj)
		removed = append(removed, name)
		if err := u.client.Patch(ctx, &obj, patch); client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			return nil, fmt.Errorf("patching %s: %w", name, err)
		}
	}
	return removed, nil
}
