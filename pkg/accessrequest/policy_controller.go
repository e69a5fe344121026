package accessrequest

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/metrics"
	"github.com/fleetward/fleetward/internal/hub/retry"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/backup"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/work"
)

// policyController writes each policy's Roles, RoleBindings and status.
type policyController struct {
	*hub
	admission *admissionController
	metrics   *metrics.Sources
}

func (c *policyController) Reconcile(ctx context.Context, item reconcile.Request) (reconcile.Result, error) {
	key := item.NamespacedName
	err := c.policies.Listed(ctx, c.remainingWait())
	if err != nil {
		return reconcile.Result{}, err
	}
	policy := c.policies.find(key)
	if policy == nil || policy.GetDeletionTimestamp() != nil {
		return retry.Result(0, c.windDown(ctx, key, policy))
	}

	// Those with open requests come first, so that nobody is without the right to release in between.
	err = errors.Join(c.bindUsersWithOpenRequests(ctx, key), c.bindRequestersAndApprovers(ctx, policy))
	policy, finalizerErr := c.policies.edit(ctx, policy, func(edited *accessPolicy) {
		controllerutil.AddFinalizer(edited, protocol.Finalizer)
		backup.Include(edited)
	})
	err = errors.Join(err, finalizerErr)
	admission := c.admission.current()
	if retry.IsRace(err) || admission.isUnknown() {
		return retry.Result(0, err)
	}

	var obstacle *work.Problem
	switch {
	case errors.Is(err, errNotOurs):
		obstacle = problemf(protocol.ReasonConflictWithLocalObject, "%v", err)
	case err != nil:
		obstacle = new(source.HubError(err))
	case admission.proof == "":
		obstacle = admission.problem()
	}
	return retry.Result(0, errors.Join(err, c.writeStatus(ctx, policy, obstacle)))
}

func (c *policyController) bindUsersWithOpenRequests(ctx context.Context, key types.NamespacedName) error {
	err := c.requests.Listed(ctx, c.remainingWait())
	if err != nil {
		return err
	}
	var users fleetwardv1alpha1.HubUsers
	for _, request := range c.unfinishedRequestsOf(key) {
		if request.value.Status.Verified == specDigest(request.value) {
			users.Users = append(users.Users, request.value.Spec.User)
		}
	}
	if len(users.Users) == 0 {
		return c.unbind(ctx, key, roleOfOpenRequests)
	}
	_, err = c.bind(ctx, key, roleOfOpenRequests, users)
	return err
}

func (c *policyController) bindRequestersAndApprovers(ctx context.Context, policy *storedPolicy) error {
	if policy.unreadable != nil {
		return nil //nolint:nilerr // The status reports it, and a retry would not help.
	}
	key, spec := keyOf(policy), &policy.value.Spec
	_, approversErr := c.bind(ctx, key, roleOfApprovers, spec.Approvers)
	binding, err := c.bind(ctx, key, roleOfRequesters, spec.Requesters)
	if err == nil && binding != nil && binding.Annotations[narrowedAnnotation] != "" {
		err = c.refuseLateRequests(ctx, policy.value, binding)
	}
	return errors.Join(approversErr, err)
}

// refuseLateRequests ends the requests that somebody may have made after the policy had dropped them, and before the
// RoleBinding followed, as while the hub was down.
func (c *policyController) refuseLateRequests(ctx context.Context, policy *accessPolicy, binding *rbacv1.RoleBinding) error {
	isLate := func(request *accessRequest) bool {
		isNamed := slices.Contains(policy.Spec.Requesters.Users, request.Spec.User)
		return request.Spec.Policy == policy.Name && request.Status.AskedAs == "" && !isNamed
	}
	ending := refusedf(ReasonNotAllowed, "the policy lost requesters before the hub had seen this request; make another")
	err := c.refuseAll(ctx, policy.Namespace, isLate, ending)
	if err != nil {
		return err
	}
	settled := binding.DeepCopy()
	delete(settled.Annotations, narrowedAnnotation)
	options := metav1.UpdateOptions{FieldManager: protocol.FieldManager}
	settled, err = c.api.RbacV1().RoleBindings(policy.Namespace).Update(ctx, settled, options)
	if err == nil {
		c.bindings.Wrote(settled)
	}
	return err
}

// windDown removes the Roles of a policy that is being deleted or, if it is nil, is missing. They stay while a request
// is open, so that people can still end it. The other controllers end what a deleted policy granted.
func (c *policyController) windDown(ctx context.Context, key types.NamespacedName, policy *storedPolicy) error {
	wait := c.remainingWait()
	err := cmp.Or(c.requests.Listed(ctx, wait), c.permissions.Listed(ctx, wait), c.roles.Listed(ctx, wait), c.bindings.Listed(ctx, wait))
	if err != nil {
		return err
	}
	if policy == nil {
		c.metrics.Forget(key)
	}
	isOpen := len(c.unfinishedRequestsOf(key)) > 0
	if isOpen && policy == nil {
		return c.bindUsersWithOpenRequests(ctx, key)
	}
	mayBeInForce := func(permission *storedPermission) bool { return !isConfirmedGone(permission.value) }
	if policy != nil && (isOpen || slices.ContainsFunc(c.permissions.Group(key.String()), mayBeInForce)) {
		deleting := problemf(source.ReasonDeleting, "the clusters have yet to confirm that the policy's grants are gone")
		return c.writeStatus(ctx, policy, deleting)
	}

	err = errors.Join(c.unbind(ctx, key, roleOfRequesters), c.unbind(ctx, key, roleOfApprovers), c.unbind(ctx, key, roleOfOpenRequests))
	if err != nil || policy == nil {
		return err
	}
	_, err = c.policies.edit(ctx, policy, func(edited *accessPolicy) { controllerutil.RemoveFinalizer(edited, protocol.Finalizer) })
	return client.IgnoreNotFound(err)
}

// writeStatus stores a status that has changed, and raises an Event for each new problem.
func (c *policyController) writeStatus(ctx context.Context, policy *storedPolicy, obstacle *work.Problem) error {
	choose := c.chooserIn(ctx, policy.GetNamespace())
	before := &policy.value.Status
	status := policyStatus(policy, obstacle, choose(policy.value.Spec.PlacementRefs), c.options.Clock.Now())
	c.metrics.Seen(keyOf(policy), policy.GetGeneration(), before.ObservedGeneration)
	c.metrics.Report(keyOf(policy), meta.FindStatusCondition(status.Conditions, rbacv1alpha1.ConditionTypeReady).Status, nil)
	if equality.Semantic.DeepEqual(before, status) {
		return nil
	}
	_, err := c.policies.setStatus(ctx, policy, status)
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	for _, condition := range status.Conditions {
		isFailure := condition.Type == rbacv1alpha1.ConditionTypeReady && condition.Status != metav1.ConditionTrue &&
			condition.Reason != work.ReasonProgressing && condition.Reason != source.ReasonDeleting
		earlier := meta.FindStatusCondition(before.Conditions, condition.Type)
		isNew := earlier == nil || earlier.Message != condition.Message
		if isNew && (isFailure || condition.Type == rbacv1alpha1.ConditionTypeWarning) {
			c.options.Events.Event(policy.value, corev1.EventTypeWarning, condition.Reason, condition.Message)
		}
	}
	return nil
}
