package accessrequest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/metrics"
	"github.com/fleetward/fleetward/internal/hub/retry"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// excludeFromBackupLabel keeps a request out of Velero's backups, and so out of ACM's. A restore could not write it back
// in its user's name.
const excludeFromBackupLabel = "velero.io/exclude-from-backup"

// countingRetry is how soon a new request tries again while another is being let in.
const countingRetry = 100 * time.Millisecond

// requestController writes each request's status, and makes and ends its FleetPermission.
type requestController struct {
	*hub
	admission *admissionController
	// counting lets in one new request at a time, so that a burst cannot pass a user's limits.
	counting sync.Mutex
}

func (c *requestController) Reconcile(ctx context.Context, item reconcile.Request) (reconcile.Result, error) {
	request := c.requests.find(item.NamespacedName)
	if request == nil {
		metrics.AccessRequests.Forget(item.NamespacedName)
		return reconcile.Result{}, nil
	}
	// An unlisted FleetPermission would pass for a deleted one.
	err := c.permissions.Listed(ctx, c.remainingWait())
	if err != nil {
		return reconcile.Result{}, err
	}
	f := c.gather(ctx, request)
	status := &request.value.Status
	hasLostPermission := f.permission == nil && (status.FleetPermission != "" || f.permissionWasSeen)
	if hasLostPermission && status.FinishedAt == nil {
		f.unconfirmed, err = c.revokeChildren(ctx, permissionKeyOf(request))
		if err != nil {
			return retry.Result(0, err)
		}
	}
	isNew := status.Verified == "" && status.Outcome == nil
	if isNew {
		if !c.counting.TryLock() {
			// Waiting here would let a flood of new requests occupy every worker, and delay a release.
			return reconcile.Result{RequeueAfter: countingRetry}, nil
		}
		defer c.counting.Unlock()
		f.othersOfUser = tallyOf(c.requests.Group(accountOf(request)))
	}
	return retry.Result(c.sync(ctx, f))
}

func (c *requestController) gather(ctx context.Context, request *storedRequest) *facts {
	// Policies that cannot be listed count as missing, which takes nothing away and grants nothing.
	_ = c.policies.Listed(ctx, c.remainingWait())
	f := &facts{
		request:        request,
		policy:         c.policies.find(policyKeyOf(request)),
		admission:      c.admission.current(),
		choose:         c.chooserIn(ctx, request.GetNamespace()),
		pendingTimeout: c.options.PendingTimeout,
		now:            c.options.Clock.Now(),
	}
	key := permissionKeyOf(request)
	_, f.permissionWasSeen = c.unnamedPermissions.Load(key)
	permission := c.permissions.find(key)
	if permission != nil && (carriesGrant(permission) || request.value.Status.FleetPermission != "") {
		f.permission, f.permissionWasSeen = permission.value, true
	}
	return f
}

// sync returns how soon time alone would change the request, or zero.
func (c *requestController) sync(ctx context.Context, f *facts) (time.Duration, error) {
	status := advance(f)
	permissionErr := c.writePermission(ctx, f, status)
	if permissionErr != nil && !retry.IsRace(permissionErr) {
		f.obstacle = new(source.HubError(permissionErr))
	}
	if status.StartedAt != nil {
		status = advance(f)
	}
	isUndecidable := status.Phase == fleetwardv1alpha1.RequestPending && f.admission.isUnknown()
	if isUndecidable {
		// The hub is starting, and wakes every request once it knows more.
		return f.timesOutAt().Sub(f.now), nil
	}
	request, err := c.writeStatus(ctx, f, status)
	if err != nil || permissionErr != nil {
		return 0, errors.Join(permissionErr, client.IgnoreNotFound(err))
	}
	if status.FleetPermission != "" || status.FinishedAt != nil {
		c.unnamedPermissions.Delete(permissionKeyOf(request))
	}
	report(request)

	switch status.Phase {
	case fleetwardv1alpha1.RequestPending:
		return f.timesOutAt().Sub(f.now), nil
	case fleetwardv1alpha1.RequestActive:
		return status.ExpiresAt.Sub(f.now), nil
	case fleetwardv1alpha1.RequestEnding:
		return 0, nil
	}
	return c.keepAsRecord(ctx, request, f.now)
}

func report(request *storedRequest) {
	status := &request.value.Status
	metrics.AccessRequests.Report(keyOf(request), string(status.Phase))
	if isBreakGlass(status) {
		metrics.AccessRequests.BrokeGlass(policyKeyOf(request), status.StartedAt.Time)
	}
}

// writePermission ends or makes the FleetPermission, and puts the result into the facts.
func (c *requestController) writePermission(ctx context.Context, f *facts, status *requestStatus) error {
	if status.Outcome != nil && f.permission != nil {
		current := &storedPermission{Object: f.permission, value: f.permission}
		ended, err := c.permissions.edit(ctx, current, func(permission *fleetPermission) { end(permission, status.Outcome.Message, f.now) })
		if err != nil {
			return fmt.Errorf("ending the FleetPermission %s: %w", f.permission.Name, err)
		}
		f.permission = ended.value
		return nil
	}
	// The start is stored before the FleetPermission is made, so that no crash can start the clock again.
	isStartStored := f.request.value.Status.StartedAt != nil
	if status.Outcome != nil || !isStartStored || f.permission != nil {
		return nil
	}
	f.obstacle = f.whyPolicyCannotServe()
	if f.obstacle != nil {
		return nil
	}
	permission := permissionFor(f.request.value)
	if c.permissions.find(keyOf(permission)) != nil {
		f.obstacle = problemf(protocol.ReasonConflictWithLocalObject, "the FleetPermission %s is somebody else's", permission.Name)
		return nil
	}
	limitToPolicy(permission, f.policy, f.choose, f.now)
	answer, err := c.permissions.create(ctx, permission)
	if err != nil {
		return fmt.Errorf("creating the FleetPermission %s: %w", permission.Name, err)
	}
	created, err := c.permissions.wrote(answer)
	if err != nil {
		return err
	}
	f.permission, f.permissionWasSeen = created.value, true
	return nil
}

// writeStatus stores a status that has changed, and announces the steps that it shows.
func (c *requestController) writeStatus(ctx context.Context, f *facts, status *requestStatus) (*storedRequest, error) {
	request, before := f.request, &f.request.value.Status
	var err error
	if status.Outcome == nil {
		request, err = c.requests.edit(ctx, request, func(open *accessRequest) {
			controllerutil.AddFinalizer(open, protocol.Finalizer)
			metav1.SetMetaDataLabel(&open.ObjectMeta, excludeFromBackupLabel, "true")
		})
	}
	if err != nil || equality.Semantic.DeepEqual(before, status) {
		return request, err
	}
	if believesMore(before, status) {
		err = c.admission.confirm(ctx, f.admission)
		if err != nil {
			return request, err
		}
	}
	request, err = c.requests.setStatus(ctx, request, status)
	if err == nil {
		c.announce(ctx, request.value, stepsOf(request.value, before)...)
	}
	return request, err
}

// believesMore reports whether a new status rests on the admission policy's word.
func believesMore(before, after *requestStatus) bool {
	isVerified := before.Verified == "" && after.Verified != ""
	isStarted := before.StartedAt == nil && after.StartedAt != nil
	return isVerified || isStarted || len(after.ApprovedBy) > len(before.ApprovedBy)
}

// keepAsRecord lets a finished request be deleted, and prunes it when its time has come.
func (c *requestController) keepAsRecord(ctx context.Context, request *storedRequest, now time.Time) (time.Duration, error) {
	left := request.value.Status.FinishedAt.Add(c.options.Retention).Sub(now)
	request, err := c.requests.edit(ctx, request, func(finished *accessRequest) {
		controllerutil.RemoveFinalizer(finished, protocol.Finalizer)
		metav1.SetMetaDataLabel(&finished.ObjectMeta, excludeFromBackupLabel, "true")
	})
	if err != nil || request.GetDeletionTimestamp() != nil {
		return 0, client.IgnoreNotFound(err)
	}
	if left <= 0 {
		return 0, c.prune(ctx, request, "it has been kept for "+c.options.Retention.String())
	}
	if !isUnused(request.value) {
		return left, nil
	}
	var errs []error
	for _, old := range surplus(c.requests.Group(accountOf(request))) {
		errs = append(errs, c.prune(ctx, old, fmt.Sprintf("there are %d newer requests like it, which came to nothing", maxUnused)))
	}
	return left, errors.Join(errs...)
}

func (c *requestController) prune(ctx context.Context, request *storedRequest, why string) error {
	err := c.requests.delete(ctx, request)
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	c.announce(ctx, request.value, step{corev1.EventTypeNormal, reasonPruned, why})
	return nil
}

// refuseAll ends the requests of a namespace that nobody can vouch for. It reads them from the API server, so that it
// misses none that was made before the call.
func (h *hub) refuseAll(ctx context.Context, namespace string, isSuspect func(*accessRequest) bool, ending *outcome) error {
	requests, err := h.requests.listAfresh(ctx, namespace)
	if err != nil {
		return err
	}
	for _, request := range requests {
		before := &request.value.Status
		if before.Outcome != nil || before.StartedAt != nil || request.unreadable != nil || !isSuspect(request.value) {
			continue
		}
		refused := request.value.DeepCopy()
		refused.Status.Outcome = ending
		status := advance(&facts{request: &storedRequest{Object: refused, value: refused}, now: h.options.Clock.Now()})
		written, err := h.requests.setStatus(ctx, request, status)
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return err
		}
		h.announce(ctx, written.value, stepsOf(written.value, before)...)
	}
	return nil
}
