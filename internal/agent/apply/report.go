package apply

import (
	"context"
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/fleetward/fleetward/internal/protocol"
)

// claimWorks adds our finalizer to hand-written works; the hub's own arrive with it.
func (p *pass) claimWorks(ctx context.Context) {
	for i, work := range p.works {
		if work.DeletionTimestamp != nil || slices.Contains(work.Finalizers, protocol.Finalizer) {
			continue
		}
		// Without the finalizer the work is still enforced: a failure here must not hold up a revocation.
		if claimed := p.setFinalizers(ctx, work, append(slices.Clone(work.Finalizers), protocol.Finalizer)); claimed != nil {
			p.works[i] = claimed
			p.hubWorks.Wrote(claimed)
		}
	}
}

// report tells the hub how the pass went, and lets deleted works go once nothing is left of them.
func (p *pass) report(ctx context.Context) {
	unpruned := p.unpruned()
	for _, work := range p.works {
		var status workv1.ManifestWorkStatus
		switch {
		case work.DeletionTimestamp == nil:
			status = workStatus(work, p.manifests[work.UID], unpruned)
		case !slices.Contains(work.Finalizers, protocol.Finalizer):
			continue
		case p.finished(work):
			others := slices.DeleteFunc(slices.Clone(work.Finalizers), func(name string) bool { return name == protocol.Finalizer })
			p.setFinalizers(ctx, work, others)
			continue
		default:
			status = workv1.ManifestWorkStatus{
				Conditions:     setVerdicts(work.Status.Conditions, work.Generation, prunedVerdict(unpruned)),
				ResourceStatus: work.Status.ResourceStatus,
			}
		}
		if equality.Semantic.DeepEqual(status, work.Status) {
			continue
		}
		// The server keeps the stored spec on a status update, so none is sent.
		updated, err := p.options.Works.UpdateStatus(ctx, &workv1.ManifestWork{ObjectMeta: work.ObjectMeta, Status: status},
			metav1.UpdateOptions{FieldManager: protocol.FieldManager})
		if p.hubAccepted(err) {
			updated.ManagedFields = nil
			p.hubWorks.Wrote(updated)
		} else if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			p.unreported = true
		}
	}
}

// finished reports whether a deleted work may go. The source's last works answer for everything.
func (p *pass) finished(deleted *workv1.ManifestWork) bool {
	if p.records.Err() != nil || p.unconfirmable != nil {
		return false
	}
	last := !slices.ContainsFunc(p.works, func(work *workv1.ManifestWork) bool { return work.DeletionTimestamp == nil })
	for key := range p.lingering {
		if last || p.holdings[key].workUID == deleted.UID {
			return false
		}
	}
	return true
}

func (p *pass) setFinalizers(ctx context.Context, work *workv1.ManifestWork, finalizers []string) *workv1.ManifestWork {
	patch, _ := json.Marshal(map[string]any{"metadata": map[string]any{"resourceVersion": work.ResourceVersion, "finalizers": finalizers}})
	patched, err := p.options.Works.Patch(ctx, work.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: protocol.FieldManager})
	if !p.hubAccepted(err) {
		return nil
	}
	patched.ManagedFields = nil
	return patched
}

func (p *pass) hubAccepted(err error) bool {
	switch {
	case apierrors.IsConflict(err):
		p.retry = true
	case err != nil && !apierrors.IsNotFound(err):
		p.fail(err)
	}
	return err == nil
}
