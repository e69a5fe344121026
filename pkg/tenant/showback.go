package tenant

import (
	"context"
	"errors"
	"math"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/history"
	"github.com/fleetward/fleetward/internal/metrics"
	"github.com/fleetward/fleetward/internal/retry"
	"github.com/fleetward/fleetward/internal/text"
	"github.com/fleetward/fleetward/internal/urgency"
	"github.com/fleetward/fleetward/pkg/showback"
)

// accounts is the controllers' part in showback.
type accounts struct {
	history                *history.Keeper
	records                watched[*history.Digest]
	usageQueue, pruneQueue queue
	// month is the one that Tenants were last woken for.
	month string
}

func (c *controllers) openHistory(hub client.WithWatch) {
	c.history = history.New(hub, c.options.Clock,
		func(report types.NamespacedName) { c.usageQueue.Add(reconcile.Request{NamespacedName: report}) },
		func(tenant string) {
			// The wait folds many clusters' uploads into one status.
			if c.tenants.find("", tenant) != nil {
				c.tenantQueue.AddAfter(named("", tenant), c.options.ShowbackInterval/4)
			}
		})
	c.records.Mirror, c.month = c.history.Records, c.history.Month()
}

func (c *controllers) addShowback(mgr manager.Manager) error {
	return errors.Join(
		c.addController(mgr, "usage", 1, &c.usageQueue, c.reconcileUsage),
		c.addController(mgr, "usage-retention", 1, &c.pruneQueue, c.reconcileRetention),
		mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			c.pruneQueue.Add(c.configName())
			collector := metrics.Tenants(c.tenantFacts)
			if err := runtimemetrics.Registry.Register(collector); err != nil {
				return err
			}
			<-ctx.Done()
			runtimemetrics.Registry.Unregister(collector)
			return nil
		})),
	)
}

func (c *controllers) reconcileUsage(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	if err := c.records.ready(ctx); err != nil {
		return reconcile.Result{}, err
	}
	return retry.Result(c.history.Receive(ctx, request.NamespacedName))
}

// reconcileRetention runs just after each full hour, so it also starts each month.
func (c *controllers) reconcileRetention(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	if err := errors.Join(c.configs.ready(ctx), c.records.ready(ctx)); err != nil {
		return reconcile.Result{}, err
	}
	if month := c.history.Month(); month != c.month {
		c.month = month
		c.wake(everyTenant, urgency.Routine)
	}
	days := 0
	if settings := c.showbackSettings(); settings.Enabled && c.configs.Err() == nil {
		days = settings.RetentionDays
	}
	err := c.history.Prune(ctx, days)
	now := c.options.Clock.Now()
	return retry.Result(now.Truncate(time.Hour).Add(time.Hour).Sub(now)+time.Second, err)
}

// showbackSettings has no prices and no retention unless the IntegrationConfig can be read.
func (c *controllers) showbackSettings() showback.Settings {
	source := c.configs.find(c.options.ConfigNamespace, v1beta1.IntegrationConfigName)
	if source == nil || source.unreadable != nil {
		return showback.Settings{}
	}
	return showback.SettingsOf(&source.value.Spec)
}

// withPriceFaults adds what is the IntegrationConfig's fault alone: a bad price makes no tenant unready.
func withPriceFaults(said notes, source *storedConfig) notes {
	for _, fault := range showback.SettingsOf(&source.value.Spec).Faults {
		said.fault(fault.Field, ReasonInvalidConfig, "%s", fault.Message)
	}
	return said
}

func (c *config) noteComponents(field string, components *v1beta1.Components) {
	if components == nil {
		return
	}
	note := func(field string, others v1beta1.OtherFields) {
		for _, name := range sortedKeys(others) {
			c.ignore(field+"."+name, string(others[name]) != "false")
		}
	}
	note(field, components.Others)
	note(field+".showbackOpts", components.ShowbackOpts.Others)
	note(field+".showbackOpts.custom", components.ShowbackOpts.Custom.Others)
}

// renderedVersion changes with an IntegrationConfig, except for its prices and retention, which no cluster gets.
func renderedVersion(source *storedConfig) string {
	if source == nil || source.unreadable != nil {
		return source.version()
	}
	unpriced := func(components *v1beta1.Components) *v1beta1.Components {
		if components == nil {
			return nil
		}
		opts := components.ShowbackOpts
		return &v1beta1.Components{Showback: components.Showback, Others: components.Others,
			ShowbackOpts: v1beta1.ShowbackOpts{Others: opts.Others, Custom: v1beta1.CustomPrices{Others: opts.Custom.Others}}}
	}
	spec := source.value.Spec
	spec.Components, spec.Provision = unpriced(spec.Components), unpriced(spec.Provision)
	return string(source.UID) + "/" + text.Hash(encode(spec))
}

// monthToDate never waits for the history: until that has been read, the stored figures stand.
func (c *controllers) monthToDate(tenant *storedTenant, b *blueprint) *v1beta2.ShowbackStatus {
	switch {
	case b.policy != nil && !b.policy.Showback:
		return nil
	case b.policy == nil || c.records.Err() != nil:
		if b.policy != nil {
			c.tenantQueue.AddAfter(named("", tenant.Name), max(c.options.ShowbackInterval/4, time.Second))
		}
		return tenant.value.Status.Showback
	}
	month := c.history.Month()
	return showbackStatus(month, c.history.Total(month, tenant.Name), c.showbackSettings())
}

func showbackStatus(month string, total showback.Total, settings showback.Settings) *v1beta2.ShowbackStatus {
	status := &v1beta2.ShowbackStatus{Month: month}
	switch {
	case settings.Prices != nil:
		status.Cost = strconv.FormatFloat(settings.Prices.Cost(total.Hours).Sum(), 'f', 2, 64)
	case len(settings.Faults) > 0:
		status.Message = "IntegrationConfig " + settings.Faults[0].Field + ": " + settings.Faults[0].Message
	default:
		status.Message = "the prices are unknown while the IntegrationConfig is missing or unreadable"
	}
	if total.UnmeteredSeconds > 0 {
		status.Unmetered = (time.Duration(min(total.UnmeteredSeconds, math.MaxUint32)) * time.Second).String()
	}
	return status
}

func (c *controllers) tenantFacts() metrics.TenantFacts {
	facts := metrics.TenantFacts{
		Ready: map[string]bool{}, Quotas: map[showback.Key]*fleetwardv1alpha1.QuotaUsage{},
		Usage: c.history.Totals(c.history.Month()), Prices: c.showbackSettings().Prices,
	}
	for _, tenant := range c.tenants.All() {
		status := &tenant.value.Status
		facts.Ready[tenant.Name] = status.ObservedGeneration == tenant.Generation && meta.IsStatusConditionTrue(status.Conditions, v1beta1.ConditionTypeReady)
	}
	for _, r := range c.reports.All() {
		if cluster := clusterOf(r); cluster != "" && r.Status.Quota != nil {
			facts.Quotas[showback.Key{Tenant: r.Name, Cluster: cluster}] = r.Status.Quota
		}
	}
	return facts
}
