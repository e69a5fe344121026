package tenant

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	runtimesource "sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/fleetward/fleetward/internal/hub/background"
	"github.com/fleetward/fleetward/internal/hub/chart/charts"
	"github.com/fleetward/fleetward/internal/hub/retry"
	"github.com/fleetward/fleetward/internal/shared/priority"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/work"
)

// deliveryController reconciles one tenant on one cluster. It takes the cluster's target from the state, runs a
// delivery, and records the result.
type deliveryController struct {
	inputs       *inputs
	state        *deliveryState
	wake         *waker
	deliverer    *work.Deliverer
	reportWriter client.Writer
	hubNamespace string
	events       record.EventRecorder
	clock        clock.PassiveClock
	requests     background.Requests
}

// watches returns the watches that queue a delivery when its works, or its cluster's state, change.
func (c *deliveryController) watches() []runtimesource.Source {
	return c.deliverer.Subscribe(work.Subscription{
		Kind:    protocol.KindTenant,
		Request: deliveryRequest,
		Targeting: func(_ context.Context, cluster string) (requests []reconcile.Request) {
			for _, tenant := range c.state.tenantsTargeting(cluster) {
				requests = append(requests, deliveryRequest(cluster, tenant))
			}
			return requests
		},
	})
}

// Reconcile takes a request whose namespace is the cluster, and whose name is the tenant.
func (c *deliveryController) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	if err := c.inputs.tenantsListed(ctx); err != nil {
		return reconcile.Result{}, err
	}
	defer c.wake.instanceStatuses()
	d := &delivery{deliveryController: c, cluster: request.Namespace, name: request.Name}
	d.chartUse = c.inputs.charts.Begin(charts.User{Cluster: d.cluster, Name: d.name})
	if err := c.inputs.reports.Listed(ctx, c.inputs.remainingWait()); err != nil {
		d.reportsErr = fmt.Errorf("listing TenantReports: %w", err)
	}
	d.report = c.inputs.report(d.cluster, d.name)
	tenant := c.inputs.tenant(d.name)
	if tenant == nil {
		d.chartUse.End()
		return retry.Result(d.withdrawMissing(ctx))
	}
	c.state.removeMissing(d.cluster, d.name)

	state := c.state.tenant(d.name)
	hasTarget := false
	if state != nil && state.uid == tenant.UID {
		d.target, d.carryOver, hasTarget = state.targetFor(d.cluster)
	}
	if !hasTarget {
		d.chartUse.End()
		c.wake.tenant(d.name, priority.Routine)
		return reconcile.Result{}, nil
	}

	result, err := d.run(ctx)
	if err != nil {
		result = hubFailure(d.cluster, err)
	} else {
		// A delivery that has failed may not have asked for all the charts that it needs.
		d.chartUse.End()
	}
	result.instances = d.instanceResults(ctx, &result)
	concernsGuard := state.record(d.cluster, d.target, result, d.carryOver)
	if concernsGuard {
		c.state.setVacated(d.cluster, result.gone)
		c.wake.guard(d.cluster)
	}
	c.wake.tenantStatus(d.name)
	return retry.Result(d.requeueAfter, errors.Join(append(d.errs, err)...))
}
