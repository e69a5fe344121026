package clusterpermission

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/metrics"
	"github.com/fleetward/fleetward/internal/hub/retry"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/priority"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/work"
)

const (
	kind = protocol.KindPermission
	// applierAnnotation notes the last applier. Unlike the status, it survives a backup, and so keeps a permission that
	// is restored before its addon away from the klusterlet.
	applierAnnotation = "fleetward.io/applier"
	// firstStatusDelay saves a write, since most permissions are Ready before anybody could read that they are on their way.
	firstStatusDelay = time.Second
)

type reconciler struct {
	client           client.Client
	deliverer        *work.Deliverer
	accounts         *accounts
	reports          *namespaceReports
	crd              crdWatch
	events           record.EventRecorder
	metrics          *metrics.Sources
	clock            clock.PassiveClock
	alarms           priority.Alarms[types.NamespacedName]
	legacyBackoff    legacyBackoff
	recentFinalizers source.RecentFinalizers
	// served is false while the hub has yet to see the ClusterPermission CRD.
	served atomic.Bool
}

// Reconcile takes a request whose namespace is the cluster.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	name := request.NamespacedName
	permission, err := r.find(ctx, name)
	if err != nil {
		return reconcile.Result{}, err
	}
	if permission == nil {
		r.metrics.Forget(name)
		r.alarms.Set(name, time.Time{}, priority.Routine)
		r.legacyBackoff.ends.Delete(name)
		requeueAfter, err := r.deliverer.WithdrawMissing(ctx, name.Namespace, kind, name.Name, r.recentFinalizers.MayHaveBeenDeleted(name))
		return retry.Result(requeueAfter, errors.Join(err, r.reports.ask(ctx, name, nil)))
	}
	r.metrics.Seen(name, permission.Generation, permission.Status.ObservedGeneration)
	within := r.watchClock(permission)
	// A start, an end or an edit of either changes no generation, and counts as an edit all the same.
	periodIsStored := within.isStoredIn(permission)
	if left := r.legacyBackoff.remaining(name, permission, r.clock.Now()); left > 0 && periodIsStored {
		problem := work.Problem{Reason: ReasonIncumbentRunning, Message: legacyControllerMessage}
		return retry.Result(left, r.reportNoDelivery(ctx, permission, problem))
	}

	var requeueAfter time.Duration
	switch {
	case permission.DeletionTimestamp != nil:
		requeueAfter, err = r.revoke(ctx, permission, within)
	case within.hasEnded():
		requeueAfter, err = r.expire(ctx, permission, within)
		err = errors.Join(err, r.reports.ask(ctx, name, nil))
	default:
		requeueAfter, err = r.grant(ctx, permission, within)
	}
	statusIsBehind := permission.Status.ObservedGeneration != permission.Generation || !within.isStoredIn(permission)
	if err != nil && !retry.IsRace(err) && statusIsBehind {
		err = errors.Join(err, r.reportNoDelivery(ctx, permission, source.HubError(err)))
	}
	return retry.Result(requeueAfter, err)
}

// grant brings the cluster in line with the spec, and returns how soon to look again. That includes revoking whatever
// an edit has taken out.
func (r *reconciler) grant(ctx context.Context, permission *rbacv1alpha1.ClusterPermission, within timing) (time.Duration, error) {
	lastApplier := lastApplierOf(permission)
	metadataErr := r.ensureFinalizerAndApplier(ctx, permission, lastApplier)
	// Nothing is granted without the finalizer. If only the annotation could not be written, a revocation must still land.
	if metadataErr != nil && (retry.IsRace(metadataErr) || !source.HasFinalizer(permission)) {
		return 0, metadataErr
	}
	// This is read before the input, so that an answer which arrives in between is not taken to be in the render.
	name := client.ObjectKeyFromObject(permission)
	hadAnswer := wasAnswered(r.reports.of(name))
	input, err := r.gather(ctx, permission)
	if err != nil {
		return 0, err
	}

	rendered := Render(input)
	if within.isYetToStart() {
		rendered.withhold()
	}
	var waiting *work.Result
	if !hadAnswer && !within.isYetToStart() {
		waiting = r.awaitFirstAnswer(ctx, permission, rendered)
	}
	if waiting != nil {
		requeueAfter, reportErr := r.report(ctx, permission, within, rendered, waiting)
		return requeueAfter, errors.Join(metadataErr, reportErr)
	}
	delivered := sourceOf(permission, lastApplier, input.OpenShift)
	delivered.Expires = rendered.Period.Expires()
	result, err := r.deliverer.Deliver(ctx, delivered, rendered.Objects)
	if result == nil {
		return 0, err
	}
	askErr := r.askForNamespaces(ctx, name, rendered, result)
	requeueAfter, reportErr := r.report(ctx, permission, within, rendered, result)
	return requeueAfter, errors.Join(metadataErr, err, askErr, reportErr)
}

// revoke takes everything of a deleted permission off the cluster, and lets the permission go once the cluster has confirmed that.
func (r *reconciler) revoke(ctx context.Context, permission *rbacv1alpha1.ClusterPermission, within timing) (time.Duration, error) {
	input, err := r.gather(ctx, permission)
	if err != nil {
		return 0, err
	}
	result, err := r.deliverer.Withdraw(ctx, sourceOf(permission, lastApplierOf(permission), input.OpenShift), deletionAnnounced(permission))
	if result == nil {
		return 0, err
	}
	if result.Gone {
		source.AnnounceUnconfirmed(r.events, permission, result)
		return 0, client.IgnoreNotFound(r.patchMetadata(ctx, permission, func(object client.Object) {
			controllerutil.RemoveFinalizer(object, protocol.Finalizer)
		}))
	}
	requeueAfter, reportErr := r.report(ctx, permission, within, Rendered{}, result)
	return requeueAfter, errors.Join(err, reportErr)
}

func sourceOf(permission *rbacv1alpha1.ClusterPermission, lastApplier work.Applier, openShift bool) work.Source {
	return work.Source{
		Cluster: permission.Namespace, Kind: kind, Name: permission.Name,
		Owner: metav1.NewControllerRef(permission, rbacv1alpha1.GroupVersion.WithKind(kind)),
		// The legacy controller may have overwritten a built-in role, which the klusterlet would then delete.
		IsBuiltIn:   func(key work.Key) bool { return key.IsRole() && reserved(key, openShift) },
		LastApplier: lastApplier,
		Expected:    permission.Status.Summary != nil && permission.Status.Summary.Applied > 0,
	}
}

func lastApplierOf(permission *rbacv1alpha1.ClusterPermission) work.Applier {
	return work.Applier(permission.Annotations[applierAnnotation])
}

// deletionAnnounced returns the last work.Result.Announced, which the status stores as the reason Deleting.
// A permission without the finalizer has nothing left to announce, and nor has one whose end was announced.
func deletionAnnounced(permission *rbacv1alpha1.ClusterPermission) bool {
	ready := meta.FindStatusCondition(permission.Status.Conditions, rbacv1alpha1.ConditionTypeReady)
	return !source.HasFinalizer(permission) || expiryAnnounced(permission) || ready != nil && ready.Reason == source.ReasonDeleting
}

func (r *reconciler) ensureFinalizerAndApplier(ctx context.Context, permission *rbacv1alpha1.ClusterPermission, last work.Applier) error {
	applier, err := r.deliverer.ApplierFor(ctx, permission.Namespace, last)
	if err != nil {
		return err
	}
	if !source.HasFinalizer(permission) {
		r.recentFinalizers.Added(client.ObjectKeyFromObject(permission))
	}
	return r.patchMetadata(ctx, permission, func(object client.Object) {
		controllerutil.AddFinalizer(object, protocol.Finalizer)
		protocol.SetAnnotation(object, applierAnnotation, string(applier))
	})
}

// patchMetadata never sends the spec, since our types would drop an empty list that the CRD requires.
func (r *reconciler) patchMetadata(ctx context.Context, permission *rbacv1alpha1.ClusterPermission, change func(client.Object)) error {
	before := &rbacv1alpha1.ClusterPermission{ObjectMeta: permission.ObjectMeta}
	after := before.DeepCopy()
	change(after)
	if equality.Semantic.DeepEqual(before.ObjectMeta, after.ObjectMeta) {
		return nil
	}
	if err := r.client.Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return fmt.Errorf("updating the permission's finalizer and annotations: %w", err)
	}
	after.ManagedFields = nil
	permission.ObjectMeta = after.ObjectMeta
	return nil
}
