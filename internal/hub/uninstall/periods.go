package uninstall

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/fleetpermission"
)

// OCM's controller may take over after an uninstall. It knows no periods, so it would grant at once and for good every
// permission that has one, including the record of each AccessRequest that was ever approved.

// dependsOnPeriod reports whether a permission would grant more if its annotations were ignored.
func dependsOnPeriod(permission metav1.Object) bool {
	period, mistakes := validity.Of(permission)
	return len(mistakes) > 0 || period.Expires() || period.At(time.Now()) == validity.NotYetValid
}

// deleteChildrenWithPeriods deletes such permissions if the hub wrote them. Their FleetPermissions stay as the record,
// and a new install writes again those that still have time to run. The others are their authors', so it only names them.
func (u *uninstaller) deleteChildrenWithPeriods(ctx context.Context) ([]string, error) {
	permissions, err := u.list(ctx, rbacv1alpha1.GroupVersion.WithKind(permissionKind))
	if err != nil {
		return nil, err
	}
	for i := range permissions {
		permission := &permissions[i]
		if !dependsOnPeriod(permission) || permission.DeletionTimestamp != nil {
			continue
		}
		_, isChild := fleetpermission.ParentOf(permission)
		if !isChild {
			log.FromContext(ctx).Info("Delete this before another controller starts, which would ignore its period", "object", nameOf(permission))
			continue
		}
		err = u.client.Delete(ctx, permission, client.Preconditions{UID: &permission.UID})
		if client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("deleting %s: %w", nameOf(permission), err)
		}
	}
	return nil, nil
}
