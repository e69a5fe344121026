package tenant

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/hub/background"
	"github.com/fleetward/fleetward/internal/hub/history"
	"github.com/fleetward/fleetward/internal/hub/metrics"
	"github.com/fleetward/fleetward/internal/hub/retry"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/priority"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/placement"
	"github.com/fleetward/fleetward/pkg/tenant/render"
	"github.com/fleetward/fleetward/pkg/work"
)

// tenantController gives each of a Tenant's clusters a target, and writes the status once all have a result for theirs.
type tenantController struct {
	inputs *inputs
	state  *deliveryState
	wake   *waker
	// deliverer is only asked which clusters have a tenant.
	deliverer *work.Deliverer
	history   *history.History
	metrics   *metrics.Sources
	options   Options
	// onOwnEdit stands in for the watch, which does not report the hub's own edits of a Tenant.
	onOwnEdit func(*storedTenant)
	requests  background.Requests
}

// Reconcile takes a request that names a Tenant.
func (c *tenantController) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	if err := c.inputs.tenantsListed(ctx); err != nil {
		return reconcile.Result{}, err
	}
	defer c.wake.instanceStatuses()
	tenant := c.inputs.tenant(request.Name)
	if tenant == nil {
		// Each cluster's delivery decides when to withdraw a tenant that is missing.
		c.metrics.Forget(request.NamespacedName)
		clusters, err := c.clustersWithTrace(ctx, request.Name)
		clusters = append(clusters, c.state.forget(request.Name)...)
		c.wake.deliveries(request.Name, priority.Routine, clusters...)
		return reconcile.Result{}, err
	}

	// A Tenant with no finalizer has granted nothing, so this write delays no revocation. The Tenant then goes to the
	// back of the queue, so that the others' statuses do not wait for its sync.
	if !source.HasFinalizer(tenant) && hasMTOsStatus(tenant) && c.replaceMTOsStatus(ctx, tenant.Name) == nil {
		c.wake.tenant(tenant.Name, priority.Routine)
		return reconcile.Result{}, nil
	}

	c.metrics.Seen(request.NamespacedName, tenant.Generation, tenant.value.Status.ObservedGeneration)
	state, inherited := c.state.track(tenant)
	requeueAfter, reported, err := c.sync(ctx, tenant, state, inherited)
	state.reconciled.Store(true)
	if background.IsRefusal(err) && !reported {
		err = errors.Join(err, c.reportNoDelivery(ctx, request.Name, err))
	}
	if err == nil {
		err = background.UnlessUnanswered(c.replaceMTOsStatus(ctx, request.Name))
	}
	return retry.Result(requeueAfter, client.IgnoreNotFound(err))
}

// sync reconciles a Tenant that exists. The argument inherited lists the clusters of an earlier Tenant of the same name.
// The result reported is true if the status already shows the returned error.
func (c *tenantController) sync(
	ctx context.Context, tenant *storedTenant, state *tenantState, inherited []string,
) (requeueAfter time.Duration, reported bool, err error) {
	// 1. Work out what the Tenant asks for, and where. Until the cause of a deletion is known, the clusters lose all
	// access and nothing else, so a failure to learn it does not stop the reconcile.
	causeErr := c.learnDeletionCause(ctx, tenant, state)
	hadInstances, err := c.instanceRecordOf(ctx, tenant, state.currentIntent())
	if err != nil {
		return 0, false, err
	}
	in := c.intentOf(ctx, tenant, state, hadInstances)
	fleet, err := c.inputs.clusters(ctx)
	if err != nil {
		return 0, false, err
	}
	chosen, err := c.choose(ctx, tenant, fleet)
	if err != nil {
		return 0, false, err
	}
	warnIfLeftOnHub(tenant, chosen, fleet)
	clusters, err := c.findClusters(ctx, tenant, state, fleet)
	if err != nil {
		return 0, false, err
	}
	clusters = append(clusters, inherited...)
	// Nothing is granted without the finalizer, so until then only the clusters that have something get a target.
	if source.HasFinalizer(tenant) {
		clusters = append(clusters, chosen.Clusters.UnsortedList()...)
	}

	// 2. Start the deliveries. This comes before any write, so that no write can delay a revocation.
	requeueAfter = c.setTargets(state, in, clusters, chosen, fleet)

	// 3. Write the finalizer and annotations.
	edited, metadataErr := c.ensureMetadata(ctx, tenant, in.compiled, chosen, state)
	bookkeepingErr := errors.Join(background.UnlessUnanswered(causeErr), background.UnlessUnanswered(metadataErr))

	// 4. Wait until every cluster has a result. The write in step 3, or the last result, queues the Tenant again.
	results, complete := state.collectResults()
	yetToBegin := !source.HasFinalizer(tenant) && len(results) == 0 && !in.compiled.Deleting()
	if edited || yetToBegin || !complete {
		return requeueAfter, false, bookkeepingErr
	}
	if in.compiled.Deleting() && len(results) == 0 {
		return 0, false, c.finishDeletion(ctx, tenant)
	}
	if !in.compiled.Deleting() {
		if guardsKnown := c.addGuards(results, in.compiled); !guardsKnown {
			return requeueAfter, false, bookkeepingErr
		}
	}

	// 5. Write the status.
	input := statusInput{
		compiled: in.compiled, choice: chosen, results: results,
		before: &tenant.value.Status, now: metav1.NewTime(c.options.Clock.Now()),
	}
	if background.IsRefusal(bookkeepingErr) {
		input.hubProblems = []work.Problem{{Reason: source.ReasonHubError, Message: bookkeepingErr.Error()}}
	}
	err = c.reportStatus(ctx, tenant, input)
	return requeueAfter, err == nil, errors.Join(bookkeepingErr, err)
}

// findClusters returns the clusters that have works or a TenantReport of a tenant. It also notes in the state the
// clusters that may still have the tenant although the hub has lost both, so that they get a target too.
func (c *tenantController) findClusters(
	ctx context.Context, tenant *storedTenant, state *tenantState, fleet map[string]*clusterv1.ManagedCluster,
) ([]string, error) {
	clusters, err := c.clustersWithTrace(ctx, tenant.Name)
	if err != nil {
		return nil, err
	}
	if state.currentIntent() == nil && restoredWithoutStatus(tenant) {
		former, err := c.formerClusters(ctx, tenant, fleet)
		if err != nil {
			return nil, err
		}
		state.expect(former)
	}
	inventoried, err := c.deliverer.ClustersWithTenant(ctx, tenant.Name)
	if err != nil {
		return nil, err
	}
	state.expectInventoried(inventoried)
	return clusters, nil
}

// clustersWithTrace returns the clusters that have works or a TenantReport of a tenant.
func (c *tenantController) clustersWithTrace(ctx context.Context, tenant string) ([]string, error) {
	// If the reports cannot be listed, each delivery says so, and the works still show where there is access.
	_ = c.inputs.reports.Listed(ctx, c.inputs.remainingWait())
	clusters, err := c.deliverer.ClustersOf(ctx, protocol.KindTenant, tenant)
	for _, report := range c.inputs.reports.Group(tenant) {
		if cluster := clusterOf(report); cluster != "" {
			clusters = append(clusters, cluster)
		}
	}
	return clusters, err
}

// setTargets gives each cluster its target, and wakes the deliveries of those whose target has changed.
// It returns how soon time alone would change one, or zero.
func (c *tenantController) setTargets(
	state *tenantState, in *intent, clusters []string, chosen *choice, fleet map[string]*clusterv1.ManagedCluster,
) (changesIn time.Duration) {
	var previous *render.Compiled
	// A tenant that has only just got its finalizer is still new, so its targets do not get the priority of an edit.
	if last := state.currentIntent(); last != nil && source.HasFinalizer(last.compiled.Tenant) {
		previous = last.compiled
	}
	var leaving []string
	now := c.options.Clock.Now()
	changed := state.setTargets(in, clusters, func(cluster string, last placement.Selection) placement.Selection {
		next, left := chosen.next(last, cluster, fleet[cluster], c.options.GracePeriod, now)
		changesIn = sooner(changesIn, left)
		// Only selected clusters are purged, and one that only a broken Placement names must not be.
		if in.compiled.Deleting() && next.State == selected && !chosen.Certain.Has(cluster) {
			next.State = retained
		}
		if next.State == deselected && last.State != deselected {
			leaving = append(leaving, cluster)
		}
		return next
	})
	name := in.compiled.Tenant.Name
	c.wake.deliveries(name, priority.Revocation, leaving...)
	c.wake.deliveries(name, deliveryPriority(previous, in.compiled), changed...)
	return changesIn
}

// priorityOf returns the priority of a Tenant that has no earlier state to compare with.
func priorityOf(tenant *v1beta2.Tenant) int {
	return priority.OfState(tenant, tenant.Status.ObservedGeneration)
}

// deliveryPriority returns the priority of the deliveries of a compiled tenant. The previous one may be nil.
func deliveryPriority(previous, next *render.Compiled) int {
	switch {
	case previous == nil || next.Deleting():
		return priorityOf(next.Tenant)
	case previous == next:
		return priority.Routine
	case previous.Tenant.Generation == next.Tenant.Generation:
		// The edit was of something that many tenants share, so one tenant's revocation goes before it.
		return priority.Change
	}
	return priority.OfEdit(&previous.Tenant.Spec, &next.Tenant.Spec)
}
