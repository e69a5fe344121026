package uninstall

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/protocol"
)

// removeFinalizers keeps sources, and addons enabled at the last moment, deletable without
// the hub. Whatever it touches counts as pending, so that it ends on a pass that finds nothing.
func (u *uninstaller) removeFinalizers(ctx context.Context) ([]string, error) {
	var sources []string
	for _, kind := range append(u.tenantKinds(), rbacv1alpha1.GroupVersion.WithKind(permissionKind)) {
		held, err := u.release(ctx, kind)
		if err != nil {
			return nil, err
		}
		sources = append(sources, held...)
	}
	addons, err := u.release(ctx, addonKind, ourAddons)
	return append(sources, addons...), err
}

// release reads and patches metadata only, so no spec is rewritten or even has to be valid.
func (u *uninstaller) release(ctx context.Context, kind schema.GroupVersionKind, opts ...client.ListOption) ([]string, error) {
	objects, err := u.list(ctx, kind, opts...)
	if err != nil {
		return nil, err
	}
	var held []string
	for _, obj := range objects {
		// The lock keeps the patch from dropping a finalizer that somebody else has just added.
		patch := client.MergeFromWithOptions(obj.DeepCopy(), client.MergeFromWithOptimisticLock{})
		if !controllerutil.RemoveFinalizer(&obj, protocol.Finalizer) {
			continue
		}
		name := nameOf(&obj)
		held = append(held, name)
		if err := u.client.Patch(ctx, &obj, patch); client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			return nil, fmt.Errorf("patching %s: %w", name, err)
		}
	}
	return held, nil
}
