package tenant

import (
	"context"
	"slices"
	"time"

	"github.com/fleetward/fleetward/internal/hub/chart/charts"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/tenant/render"
	"github.com/fleetward/fleetward/pkg/work"
)

const retainedMessage = "the cluster is not selected, and keeps the tenant until that is known to be meant"

// delivery is one reconcile of a tenant on one cluster: one step toward the cluster's target.
type delivery struct {
	*deliveryController
	target
	carryOver
	// cluster and name are the names of the cluster and of the tenant.
	cluster, name string

	chartUse *charts.Use
	presence work.Presence
	// report is the cluster's TenantReport, or nil if there is none.
	report *report
	// reportsErr is set if the TenantReports could not be listed, so that there may be one after all.
	reportsErr error
	// renderIsCurrent is set once the tenant has been rendered from a report that answers the current question.
	renderIsCurrent bool
	// rendered is nil unless the tenant was rendered.
	rendered *render.Rendered
	// ofWorks is the deliverer's result, without what the delivery adds to it. It is nil if there is none.
	ofWorks *work.Result

	requeueAfter time.Duration
	// errs are the errors that call for a retry, and did not stop the delivery.
	errs []error
}

// run picks the step that the target calls for, and takes it.
func (d *delivery) run(ctx context.Context) (clusterResult, error) {
	var err error
	d.presence, err = d.deliverer.PresenceOf(ctx, d.cluster, protocol.KindTenant, d.name)
	if err != nil {
		return clusterResult{}, err
	}
	present, err := d.isPresent(ctx)
	if err != nil {
		return clusterResult{}, err
	}

	deleting := d.compiled.Deleting()
	// Until the cause of a deletion is known, the members lose their access and everything else stays.
	lockedOut := deleting && d.deletion == causeUnknown
	mayBePresent := present || d.reportsErr != nil
	purging := deleting && d.compiled.Tenant.Spec.OnDelete.CleanNamespaces && mayBePresent
	// A retained cluster keeps a tenant that it has, but does not get one that it lacks.
	nothingToRetain := d.selection == retained && !present && !d.isStillEntrusted()
	switch {
	case lockedOut:
		return d.lockOut(ctx)
	case purging:
		return d.purge(ctx)
	case deleting, d.selection == deselected, nothingToRetain:
		return d.leave(ctx)
	}
	return d.stay(ctx)
}

// isPresent reports whether the cluster has the tenant, and has not been told to remove it.
// A withdrawal deletes the TenantReport first, so even after a restart a report means that the tenant is present.
func (d *delivery) isPresent(ctx context.Context) (bool, error) {
	if d.presence.Live || d.report != nil {
		return true, nil
	}
	if d.lastAnswer == nil {
		return false, nil
	}
	// The works and the report were there, and have been lost. The cluster still has the tenant, unless they were
	// deleted because its agent is leaving.
	addon, err := d.inputs.addon(ctx, d.cluster)
	cluster := d.inputs.cluster(ctx, d.cluster)
	return cluster != nil && keepsAgent(cluster, addon), err
}

// isStillEntrusted reports whether the hub's own record and the agent agree that the cluster has the tenant. The record
// may be from an old backup, and the agent may lie, so neither is enough.
func (d *delivery) isStillEntrusted() bool {
	tenant := d.inputs.tenant(d.name)
	isClaimed := slices.Contains(d.presence.Inventory.Tenants, d.name)
	return isClaimed && d.presence.Open && !d.presence.Leaving && tenant != nil && entrustedClusters(tenant).Has(d.cluster)
}

// stay is the plain case: the cluster is to have the tenant as the spec now describes it.
func (d *delivery) stay(ctx context.Context) (clusterResult, error) {
	d.announced = false
	// Once the hub has seen the works, it notices their loss by itself.
	if d.presence.Live {
		d.expected = false
	}
	rendered, result, err := d.provide(ctx, withAccess)
	if result == nil {
		return clusterResult{}, err
	}
	if d.selection == retained && result.Stale == nil && len(result.Failures) == 0 {
		result.Waits = append(result.Waits, progressing(retainedMessage))
	}
	return d.summarize(&rendered, result), nil
}

// source describes the tenant on this cluster to package work.
func (d *delivery) source(policy work.PrunePolicy) work.Source {
	return work.Source{Cluster: d.cluster, Kind: protocol.KindTenant, Name: d.name, AgentOnly: true, PrunePolicy: d.withIdentity(policy)}
}

// noteResult takes what the deliverer has returned. An error that comes with a result only calls for a retry, so
// noteResult returns an error only if there is no result.
func (d *delivery) noteResult(result *work.Result, err error) (*work.Result, error) {
	if result == nil {
		return nil, err
	}
	source.AnnounceUnconfirmed(d.events, d.compiled.Tenant, result)
	d.ofWorks = new(*result)
	d.requeueAfter = result.RequeueAfter
	d.errs = append(d.errs, err)
	return result, nil
}
