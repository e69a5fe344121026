// Package workagent stands in for the klusterlet's work agent. Handover tests depend on its quirks,
// so it follows the real one even where that is the worse behaviour.
package workagent

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/fleetward/fleetward/test/sandbox/internal/kube"
	"github.com/fleetward/fleetward/test/sandbox/internal/ocm"
)

// deletionRecheck is how soon a deleted object is looked for again.
const deletionRecheck = 100 * time.Millisecond

// Agent applies the ManifestWorks that its manager sees. Neither client may be cached.
type Agent struct {
	Hub, Cluster client.Client
	HubURL       string
}

// Setup adds the agent's controllers to a manager that watches one cluster's namespace on the hub.
func (a *Agent) Setup(mgr manager.Manager) error {
	// Only a change to the work causes an apply: the klusterlet does not watch for drift.
	changed := predicate.Or(predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{})
	return errors.Join(
		builder.ControllerManagedBy(mgr).Named("apply").For(&workv1.ManifestWork{}, builder.WithPredicates(changed)).
			WithOptions(kube.Workers(4)).Complete(reconcile.Func(a.reconcile)),
		builder.ControllerManagedBy(mgr).Named("availability").For(&workv1.ManifestWork{}).
			WithOptions(kube.Workers(2)).Complete(reconcile.AsReconciler(mgr.GetClient(), availability{a})),
	)
}

func (a *Agent) reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	work := &workv1.ManifestWork{}
	// A work that vanished unfinalized keeps its objects: the real agent evicts them only after an hour.
	if err := a.Hub.Get(ctx, request.NamespacedName, work); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	step := a.sync
	if work.DeletionTimestamp != nil {
		step = a.finalize
	}
	done, err := step(ctx, work)
	if done || err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: deletionRecheck}, nil
}

// sync applies, prunes and reports, in that order. It is done unless a pruned object is still there.
func (a *Agent) sync(ctx context.Context, work *workv1.ManifestWork) (done bool, err error) {
	if controllerutil.AddFinalizer(work, workv1.ManifestWorkFinalizer) {
		if err := a.Hub.Update(ctx, work); err != nil {
			return false, err
		}
	}
	record := a.recordOf(work)
	if _, err := controllerutil.CreateOrUpdate(ctx, a.Cluster, record, func() error { return nil }); err != nil {
		return false, err
	}

	outcomes := a.applyAll(ctx, work, ownerReference(record))
	done, pruneErr := a.prune(ctx, record, outcomes)

	generation := work.Generation
	errs := []error{pruneErr, kube.EditStatus(ctx, a.Hub, work, func() { setApplied(&work.Status, outcomes, generation) })}
	for _, o := range outcomes {
		errs = append(errs, o.err)
	}
	return done, errors.Join(errs...)
}

// finalize never looks at deleteOption. An object survives only if an earlier apply let go of it.
func (a *Agent) finalize(ctx context.Context, work *workv1.ManifestWork) (done bool, err error) {
	record := a.recordOf(work)
	err = a.Cluster.Get(ctx, client.ObjectKeyFromObject(record), record)
	if client.IgnoreNotFound(err) != nil {
		return false, err
	}
	if err == nil {
		err := kube.UpdateStatus(ctx, a.Hub, work, func() {
			meta.SetStatusCondition(&work.Status.Conditions, metav1.Condition{
				Type: workv1.WorkDeleting, Status: metav1.ConditionTrue, Reason: "WorkDeleting", ObservedGeneration: work.Generation,
			})
		})
		if err != nil {
			return false, err
		}
		if done, err := a.prune(ctx, record, nil); !done || err != nil {
			return false, err
		}
		if err := a.Cluster.Delete(ctx, record); client.IgnoreNotFound(err) != nil {
			return false, err
		}
	}
	if controllerutil.RemoveFinalizer(work, workv1.ManifestWorkFinalizer) {
		return true, client.IgnoreNotFound(a.Hub.Update(ctx, work))
	}
	return true, nil
}

// recordOf returns the AppliedManifestWork that stands for a work on the managed cluster.
func (a *Agent) recordOf(work *workv1.ManifestWork) *workv1.AppliedManifestWork {
	hash := fmt.Sprintf("%x", sha256.Sum256([]byte(a.HubURL)))
	return &workv1.AppliedManifestWork{
		ObjectMeta: metav1.ObjectMeta{Name: hash + "-" + work.Name, Labels: work.DeepCopy().Labels},
		Spec:       workv1.AppliedManifestWorkSpec{HubHash: hash, AgentID: ocm.AgentID, ManifestWorkName: work.Name},
	}
}
