package accessrequest

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/retry"
	"github.com/fleetward/fleetward/internal/shared/validity"
)

// grantController keeps the FleetPermissions that requests wrote within their policies, and prunes them.
type grantController struct{ *hub }

func (c grantController) Reconcile(ctx context.Context, item reconcile.Request) (reconcile.Result, error) {
	permission := c.permissions.find(item.NamespacedName)
	if permission == nil || !carriesGrant(permission) || permission.GetDeletionTimestamp() != nil {
		return reconcile.Result{}, nil
	}
	wait, err := c.sync(ctx, permission)
	return retry.Result(wait, client.IgnoreNotFound(err))
}

// sync returns how soon the FleetPermission may be pruned, or zero.
func (c grantController) sync(ctx context.Context, permission *storedPermission) (time.Duration, error) {
	now := c.options.Clock.Now()
	choose := c.chooserIn(ctx, permission.GetNamespace())
	policy := c.policies.find(annotatedKey(permission, fleetwardv1alpha1.PolicyAnnotation))
	current, err := c.permissions.edit(ctx, permission, func(edited *fleetPermission) { limitToPolicy(edited, policy, choose, now) })
	if err != nil {
		return 0, err
	}
	why := current.GetAnnotations()[fleetwardv1alpha1.EndedAnnotation]
	switch {
	case current.GetGeneration() == permission.GetGeneration():
		// Nothing has changed.
	case why != "":
		c.announceOn(ctx, current, ReasonRevoked, why)
	default:
		left := describe(withScopeOf(current.value, requestedGrant{}))
		until := validity.Format(current.value.Spec.ExpiresAt.Time)
		c.announceOn(ctx, current, reasonNarrowed, "the policy now allows only "+left+" until "+until)
	}

	// An unlisted request would pass for one that is gone.
	err = c.requests.Listed(ctx, c.remainingWait())
	request := c.requests.find(annotatedKey(current, fleetwardv1alpha1.RequestAnnotation))
	hasRequest := request != nil && permissionKeyOf(request) == keyOf(current)
	if err != nil || hasRequest {
		return 0, err
	}
	c.unnamedPermissions.Delete(keyOf(current))
	wait := current.value.Spec.ExpiresAt.Add(c.options.Retention).Sub(now)
	if wait > 0 {
		return wait, nil
	}
	err = c.permissions.delete(ctx, current)
	if err == nil {
		c.announceOn(ctx, current, reasonPruned, "it has been kept for "+c.options.Retention.String())
	}
	return 0, err
}

func (c grantController) announceOn(ctx context.Context, permission *storedPermission, reason, message string) {
	record := permission.GetAnnotations()
	c.options.Events.Event(permission.value, corev1.EventTypeNormal, reason, message)
	log.FromContext(ctx).Info("Access grant", "step", reason, "fleetPermission", keyOf(permission).String(),
		"user", record[fleetwardv1alpha1.RequestedByAnnotation], "policy", record[fleetwardv1alpha1.PolicyAnnotation], "detail", message)
}
