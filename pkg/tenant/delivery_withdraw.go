package tenant

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetward/fleetward/internal/hub/background"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/tenant/render"
	"github.com/fleetward/fleetward/pkg/work"
)

// lockOut takes all access away and leaves everything else, while it is not known what is to become of that.
func (d *delivery) lockOut(ctx context.Context) (clusterResult, error) {
	result, err := d.noteResult(d.deliverer.Narrow(ctx, d.source(d.compiled.BasePrunePolicy()), render.WithoutAccess))
	if result == nil {
		return clusterResult{}, err
	}
	result.Waits = append(result.Waits, progressing("the hub has yet to learn whether the Tenant CRD is being deleted"))
	return resultOf(d.cluster, &render.Rendered{}, result), nil
}

// leave takes the tenant off the cluster, and deletes no namespace.
func (d *delivery) leave(ctx context.Context) (clusterResult, error) {
	// The report goes first, so a cluster that is not selected and has none was told before, perhaps by an earlier hub.
	if d.selection != selected && d.report == nil {
		d.announced = true
	}
	return d.withdraw(ctx, nil)
}

// withdraw takes the tenant off the cluster, and has the agent delete the given namespaces.
func (d *delivery) withdraw(ctx context.Context, purge map[string]types.UID) (clusterResult, error) {
	d.lastAnswer = nil
	var reportErr error
	// A purge keeps its report to the end, since the report stores which namespaces are to be deleted.
	if len(purge) == 0 {
		reportErr = d.deleteReport(ctx)
	}

	policy := d.compiled.BasePrunePolicy()
	policy.Purge = purge
	source := d.source(policy)
	// A retained cluster whose works are lost is not told to remove the tenant, since that may not be intended.
	isIntended := d.selection != retained || d.compiled.Deleting()
	source.Expected = d.expected && isIntended
	result, err := d.noteResult(d.deliverer.Withdraw(ctx, source, d.announced && !source.Expected))
	if result == nil {
		return clusterResult{}, err
	}
	d.announced = result.Announced
	if isIntended && result.Announced {
		d.expected = false
	}

	// The hub has no work left, but the cluster may still have objects that it was never told to remove.
	mayKeepObjects := result.Gone && d.expected && d.presence.Open
	if mayKeepObjects {
		result.Waits = append(result.Waits, progressing(retainedMessage))
		return resultOf(d.cluster, &render.Rendered{}, result), nil
	}
	if result.Gone {
		reportErr = d.deleteReport(ctx)
		if reportErr == nil {
			return clusterResult{gone: true}, nil
		}
	}
	d.errs = append(d.errs, background.UnlessUnanswered(reportErr))
	if background.IsRefusal(reportErr) {
		result.Failures = append(result.Failures, work.Problem{Reason: protocol.ReasonDeliveryFailed, Message: reportErr.Error()})
	}
	result.Waits = append(result.Waits, progressing("the tenant is leaving the cluster"))
	return resultOf(d.cluster, &render.Rendered{}, result), nil
}

// withdrawMissing is the delivery of a tenant that has no Tenant on the hub, and so no target. A restore may yet bring
// the Tenant back, so package work first waits for the grace period. It returns how soon to look again.
func (d *delivery) withdrawMissing(ctx context.Context) (time.Duration, error) {
	defer d.wake.guard(d.cluster)
	d.state.addMissing(d.cluster, d.name)
	traceErr := d.traceInstances(ctx)
	deleted := d.state.recentFinalizers.MayHaveBeenDeleted(types.NamespacedName{Name: d.name})
	wait, err := d.deliverer.WithdrawMissing(ctx, d.cluster, protocol.KindTenant, d.name, deleted)
	if err != nil {
		return 0, err
	}
	presence, err := d.deliverer.PresenceOf(ctx, d.cluster, protocol.KindTenant, d.name)
	if err != nil || presence.Works {
		return wait, errors.Join(err, traceErr, d.revokeDeletedInstances(ctx))
	}
	d.state.removeMissing(d.cluster, d.name)
	return wait, background.UnlessUnanswered(d.deleteReport(ctx))
}
