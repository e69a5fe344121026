package uninstall

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/clusterpermission"
	"github.com/fleetward/fleetward/pkg/work"
)

const (
	// settleLimit bounds the wait for changes under way, since a klusterlet may never answer.
	settleLimit = time.Minute
	pageSize    = 500

	reasonUninstalled = "Uninstalled"
)

// eachPermission visits the permissions that the hub has reported on.
func (u *uninstaller) eachPermission(
	ctx context.Context, visit func(*rbacv1alpha1.ClusterPermission, *metav1.Condition) error,
) error {
	for next := ""; ; {
		var page rbacv1alpha1.ClusterPermissionList
		if err := u.client.List(ctx, &page, client.Limit(pageSize), client.Continue(next)); err != nil {
			return ignoreAbsent(err)
		}
		for i := range page.Items {
			permission := &page.Items[i]
			if ready := meta.FindStatusCondition(permission.Status.Conditions, rbacv1alpha1.ConditionTypeReady); ready != nil {
				if err := visit(permission, ready); err != nil {
					return err
				}
			}
		}
		next = page.Continue
		if next == "" {
			return nil
		}
	}
}

// isChanging reports whether the hub has yet to finish delivering a change. Through the klusterlet, a revocation can
// take two writes.
func isChanging(permission *rbacv1alpha1.ClusterPermission, ready *metav1.Condition) bool {
	switch ready.Reason {
	case reasonUninstalled:
		return false
	case work.ReasonProgressing, work.ReasonHandingOver, source.ReasonDeleting, validity.ReasonExpiryUnconfirmed:
		return true
	}
	return ready.ObservedGeneration != permission.Generation || !validity.Describes(permission.Status.Conditions, permission)
}

// awaitChanges gives the hub time to finish what it has begun.
func (u *uninstaller) awaitChanges(ctx context.Context) ([]string, error) {
	if u.settleBy.IsZero() {
		u.settleBy = time.Now().Add(min(settleLimit, u.opts.Timeout/4))
	}
	if time.Now().After(u.settleBy) {
		return nil, nil
	}
	works, err := u.unownedWorks(ctx)
	if err != nil {
		return nil, err
	}
	delivered, err := u.klusterletWorks(ctx)
	if err != nil {
		return nil, err
	}
	pending, err := u.changingFleetPermissions(ctx)
	if err != nil {
		return nil, err
	}
	err = u.eachPermission(ctx, func(permission *rbacv1alpha1.ClusterPermission, ready *metav1.Condition) error {
		name := client.ObjectKeyFromObject(permission)
		// The klusterlet has a work of a permission with an end only while it revokes that in the agent's place.
		isBeingRevoked := hasEnd(permission) && len(delivered[name]) > 0
		if isChanging(permission, ready) || len(works[name]) > 0 || isBeingRevoked {
			pending = append(pending, "ClusterPermission "+name.String())
		}
		return nil
	})
	return pending, err
}

func hasEnd(permission *rbacv1alpha1.ClusterPermission) bool {
	period, _ := validity.Of(permission)
	return period.Expires()
}

// outlook says what becomes of a permission's grants without Fleetward.
func outlook(permission *rbacv1alpha1.ClusterPermission, ready *metav1.Condition, hasWorks bool) string {
	const uninstalled = "Fleetward is uninstalled: "
	switch {
	case hasEnd(permission) && (hasWorks || isChanging(permission, ready)):
		return uninstalled + "nothing enforces the end, and the cluster has NOT confirmed the revocation, so check it"
	case hasEnd(permission):
		return uninstalled + "nothing would enforce the end, so the grant has been revoked"
	case ready.Reason == validity.ReasonNotYetValid:
		return uninstalled + "the grant will not start"
	case clusterpermission.SelectsClusterNamespaces(&permission.Spec):
		return uninstalled + "the entries with a clusterNamespaceSelector are withdrawn, the klusterlet keeps the others, " +
			"and Fleetward delivers no edit"
	}
	return uninstalled + "the klusterlet keeps the last grants, deletion revokes them, and Fleetward delivers no edit"
}

// resetPermissionStatuses sets every permission's Ready condition to Unknown, because nothing will keep its status
// true once the hub has stopped.
func (u *uninstaller) resetPermissionStatuses(ctx context.Context) ([]string, error) {
	works, err := u.unownedWorks(ctx)
	if err != nil {
		return nil, err
	}
	delivered, err := u.klusterletWorks(ctx)
	if err != nil {
		return nil, err
	}
	return nil, u.eachPermission(ctx, func(permission *rbacv1alpha1.ClusterPermission, ready *metav1.Condition) error {
		// An expired permission needs nobody to keep its status true.
		isExpired := ready.Reason == validity.ReasonExpired && !isChanging(permission, ready)
		if ready.Reason == reasonUninstalled || isExpired {
			return nil
		}
		name := client.ObjectKeyFromObject(permission)
		message := outlook(permission, ready, len(delivered[name]) > 0)
		unrevoked, err := u.setOwners(ctx, permission, works[name])
		if err != nil {
			return err
		}
		if len(unrevoked) > 0 {
			message += ". NOT revoked, so delete these on the cluster: " + text.List(unrevoked, ", ", maxNamed)
			log.FromContext(ctx).Info("NOT revoked; delete these on the cluster", "cluster", name.Namespace, "objects", unrevoked)
		}
		// A child with an end is about to be deleted, and its status with it.
		isStillBeingRevoked := hasEnd(permission) && len(delivered[name]) > 0
		if isChanging(permission, ready) || isStillBeingRevoked || ready.Status == metav1.ConditionUnknown {
			log.FromContext(ctx).Info(work.ReasonUnconfirmed, "kind", "ClusterPermission",
				"object", name.String(), "message", ready.Message)
		}
		permission.Status = rbacv1alpha1.ClusterPermissionStatus{}
		meta.SetStatusCondition(&permission.Status.Conditions, metav1.Condition{
			Type: rbacv1alpha1.ConditionTypeReady, Status: metav1.ConditionUnknown, Reason: reasonUninstalled,
			ObservedGeneration: permission.Generation, Message: message,
		})
		if err := u.client.Status().Update(ctx, permission); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("updating the status of ClusterPermission %s: %w", name, err)
		}
		return nil
	})
}
