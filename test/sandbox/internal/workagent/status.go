package workagent

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/fleetward/fleetward/test/sandbox/internal/kube"
)

const (
	pollInterval = time.Second
	// addonPollInterval is for an addon's own works, which are always there and which no test waits for.
	addonPollInterval = 30 * time.Second
)

// setApplied reports an apply. A manifest keeps its other conditions, however stale they now are.
func setApplied(status *workv1.ManifestWorkStatus, outcomes []*outcome, generation int64) {
	earlier := map[workv1.ResourceIdentifier]workv1.ManifestCondition{}
	for _, manifest := range status.ResourceStatus.Manifests {
		earlier[identifierOf(manifest.ResourceMeta)] = *manifest.DeepCopy()
	}

	overall := metav1.Condition{Type: workv1.WorkApplied, Status: metav1.ConditionTrue, Reason: "AppliedManifestWorkComplete", ObservedGeneration: generation}
	status.ResourceStatus.Manifests = nil
	for _, o := range outcomes {
		applied := metav1.Condition{Type: workv1.ManifestApplied, Status: metav1.ConditionTrue, Reason: workv1.AppliedManifestComplete, ObservedGeneration: generation}
		if o.err != nil {
			applied.Status, applied.Reason = metav1.ConditionFalse, workv1.AppliedManifestFailed
			applied.Message = fmt.Sprintf("Failed to apply manifest: %v", o.err)
			overall.Status, overall.Reason = metav1.ConditionFalse, "AppliedManifestWorkFailed"
		}
		id := identifierOf(o.resource)
		manifest := workv1.ManifestCondition{ResourceMeta: o.resource, Conditions: earlier[id].Conditions, StatusFeedbacks: earlier[id].StatusFeedbacks}
		delete(earlier, id)
		meta.SetStatusCondition(&manifest.Conditions, applied)
		status.ResourceStatus.Manifests = append(status.ResourceStatus.Manifests, manifest)
	}
	meta.SetStatusCondition(&status.Conditions, overall)
}

// availability polls whether the objects in a work's status exist, which is all that Available means.
type availability struct{ *Agent }

func (a availability) Reconcile(ctx context.Context, work *workv1.ManifestWork) (reconcile.Result, error) {
	if meta.FindStatusCondition(work.Status.Conditions, workv1.WorkApplied) == nil {
		return reconcile.Result{}, nil
	}
	began := time.Now()
	err := kube.UpdateStatus(ctx, a.Hub, work, func() {
		overall := metav1.Condition{Type: workv1.WorkAvailable, Status: metav1.ConditionTrue, Reason: "ResourcesAvailable", ObservedGeneration: work.Generation}
		for i := range work.Status.ResourceStatus.Manifests {
			manifest := &work.Status.ResourceStatus.Manifests[i]
			available := a.check(ctx, manifest.ResourceMeta)
			if available.Status == metav1.ConditionTrue {
				available = availableAfter(a.feedBack(ctx, work.Spec.ManifestConfigs, manifest))
			}
			meta.SetStatusCondition(&manifest.Conditions, available)
			if available.Status == metav1.ConditionFalse {
				overall.Status, overall.Reason = metav1.ConditionFalse, "ResourcesNotAvailable"
			} else if available.Status == metav1.ConditionUnknown && overall.Status == metav1.ConditionTrue {
				overall.Status, overall.Reason = metav1.ConditionUnknown, "ResourcesStatusUnknown"
			}
		}
		meta.SetStatusCondition(&work.Status.Conditions, overall)
	})
	// After a conflict, the write that won brings the work back here.
	if client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
		return reconcile.Result{}, err
	}
	if work.Labels[addonv1beta1.AddonLabelKey] != "" {
		return reconcile.Result{RequeueAfter: addonPollInterval}, nil
	}
	// Large works are polled less often, or they would take the whole machine.
	return reconcile.Result{RequeueAfter: pollInterval + 10*time.Since(began)}, nil
}

func (a availability) check(ctx context.Context, resource workv1.ManifestResourceMeta) metav1.Condition {
	_, err := a.lookUp(ctx, identifierOf(resource), resource.Version)
	return availableAfter(err)
}

// availableAfter returns the condition that follows from the outcome of reading an object.
func availableAfter(err error) metav1.Condition {
	condition := metav1.Condition{Type: workv1.ManifestAvailable, Status: metav1.ConditionTrue, Reason: "ResourceAvailable"}
	switch {
	case apierrors.IsNotFound(err):
		condition.Status, condition.Reason, condition.Message = metav1.ConditionFalse, "ResourceNotAvailable", "The object does not exist"
	case err != nil:
		condition.Status, condition.Reason, condition.Message = metav1.ConditionUnknown, "FetchingResourceFailed", err.Error()
	}
	return condition
}
