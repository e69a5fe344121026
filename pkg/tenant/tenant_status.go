package tenant

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/hub/background"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/conditions"
	"github.com/fleetward/fleetward/pkg/tenant/render"
	"github.com/fleetward/fleetward/pkg/work"
)

// addGuards adds the status of each cluster's guard to a tenant's results. It returns false if one is not yet known,
// and has that guard reconciled, which then wakes the tenant.
func (c *tenantController) addGuards(results []clusterResult, compiled *render.Compiled) (known bool) {
	tenant := compiled.Tenant.Name
	for i := range results {
		result := &results[i]
		cluster := result.status.Name
		guard := c.state.guardOn(cluster)
		if guard == nil {
			c.wake.guard(cluster)
			return false
		}
		guard.addTo(result, compiled)
		for _, e := range guard.bound.exposuresOf(c.inputs.report(cluster, tenant)) {
			// The state shares this slice, so it is not appended to in place.
			result.warnings = append(slices.Clip(result.warnings), e.describe(tenant))
		}
	}
	return true
}

// reportStatus writes a tenant's full status, and raises an Event for each problem that is new in it.
func (c *tenantController) reportStatus(ctx context.Context, tenant *storedTenant, input statusInput) error {
	status := input.status()
	status.Showback = c.monthToDate(tenant, input.compiled)
	var failureReasons []string
	for _, result := range input.results {
		failureReasons = append(failureReasons, result.failureReasons...)
	}
	return c.writeStatus(ctx, tenant, status, failureReasons, input.newProblems(&status))
}

// monthToDate never waits for the history. Until that has been read, the stored figures stay.
func (c *tenantController) monthToDate(tenant *storedTenant, compiled *render.Compiled) *v1beta2.ShowbackStatus {
	stored := tenant.value.Status.Showback
	if !compiled.HasConfig() {
		return stored
	}
	if !compiled.IsMetered() {
		return nil
	}
	if current := c.history.MonthToDate(tenant.Name); current != nil {
		return current
	}
	c.wake.tenantAfter(tenant.Name, max(c.options.usageDelay(), time.Second))
	return stored
}

// reportNoDelivery writes a status that has only a Ready condition, with the error that keeps the hub from going on.
func (c *tenantController) reportNoDelivery(ctx context.Context, name string, cause error) error {
	tenant := c.inputs.tenant(name)
	if tenant == nil {
		return nil
	}
	before := tenant.value.Status.Conditions
	ready := meta.FindStatusCondition(before, v1beta1.ConditionTypeReady)
	isCurrentFailure := ready != nil && ready.Status == metav1.ConditionFalse && ready.ObservedGeneration == tenant.Generation
	if isCurrentFailure && ready.Reason != source.ReasonHubError {
		// The stored status says more than this one would.
		return nil
	}
	problem := source.HubError(cause)
	now := metav1.NewTime(c.options.Clock.Now())
	stalled := readyCondition(metav1.ConditionFalse, problem)
	current := append([]metav1.Condition{stalled}, pendingNoteOfMTO(tenant)...)
	status := v1beta2.TenantStatus{Conditions: conditions.Stamp(before, tenant.Generation, now, current...)}
	return c.writeStatus(ctx, tenant, status, nil, []work.Problem{problem})
}

// writeStatus stores a status unless it is stored already. Metrics and Events follow only a status that is stored.
func (c *tenantController) writeStatus(
	ctx context.Context, tenant *storedTenant, status v1beta2.TenantStatus, failureReasons []string, newProblems []work.Problem,
) error {
	updateMetrics := func() { c.metrics.Report(tenant.key(), status.Conditions[0].Status, failureReasons) }
	if equality.Semantic.DeepEqual(status, tenant.value.Status) {
		updateMetrics()
		return nil
	}
	return background.UnlessUnanswered(c.write(ctx, "status", tenant.Name, func(ctx context.Context) error {
		if err := c.inputs.tenants.setStatus(ctx, tenant, status); err != nil {
			return client.IgnoreNotFound(err)
		}
		source.Announce(c.options.Events, tenant.value, newProblems)
		updateMetrics()
		return nil
	}))
}
