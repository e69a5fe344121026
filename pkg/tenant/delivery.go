package tenant

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/internal/retry"
	"github.com/fleetward/fleetward/pkg/work"
)

// foldDelay, for each cluster, spaces the folds of a tenant's status, whose cost grows with their number.
const foldDelay = time.Millisecond

type report = fleetwardv1alpha1.TenantReport

// clusterOf returns the cluster that a report is from, or "".
func clusterOf(r *report) string {
	if cluster := r.Labels[protocol.ClusterLabel]; cluster != "" && r.Namespace == protocol.AgentNamespace(cluster) {
		return cluster
	}
	return ""
}

// delivery is one step toward a tenant's order on one cluster.
type delivery struct {
	*controllers
	order
	cluster, name string
	footing       work.Footing
	// report is nil if there is none.
	report       *report
	told         bool
	requeueAfter time.Duration
	// errs ask for a retry, and held nothing up.
	errs []error
}

// reconcileCluster takes a request whose namespace is the cluster, and whose name is the tenant.
func (c *controllers) reconcileCluster(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	if err := errors.Join(c.tenants.ready(ctx), c.reports.ready(ctx)); err != nil {
		return reconcile.Result{}, err
	}
	d := &delivery{controllers: c, cluster: request.Namespace, name: request.Name}
	d.report, _ = c.reports.Get(protocol.AgentNamespace(d.cluster), d.name)
	tenant := c.tenants.find("", d.name)
	if tenant == nil {
		return retry.Result(d.deliverMissing(ctx))
	}
	c.guards.setMissing(d.cluster, d.name, false)
	book, ordered := c.ledgers.find(d.name), false
	if book != nil && book.uid == tenant.UID {
		d.order, d.told, ordered = book.orderFor(d.cluster)
	}
	if !ordered {
		c.tenantQueue.Add(named("", d.name))
		return reconcile.Result{}, nil
	}
	result, err := d.carryOut(ctx)
	if err != nil {
		result = hubFailure(d.cluster, err)
	}
	if book.record(d.cluster, d.order, result, d.told) {
		if result.gone {
			c.guards.vacated.Store(d.cluster, true)
		} else {
			c.guards.vacated.Delete(d.cluster)
		}
		c.guardQueue.Add(named("", d.cluster))
	}
	c.foldSoon(d.name)
	return retry.Result(d.requeueAfter, errors.Join(append(d.errs, err)...))
}

func (c *controllers) foldSoon(tenant string) {
	if book := c.ledgers.find(tenant); book != nil {
		c.tenantQueue.AddAfter(named("", tenant), foldDelay*time.Duration(book.size()))
	}
}

func (d *delivery) deliverMissing(ctx context.Context) (time.Duration, error) {
	defer d.guardQueue.Add(named("", d.cluster))
	d.guards.setMissing(d.cluster, d.name, true)
	wait, err := d.deliverer.DeliverMissing(ctx, d.cluster, protocol.KindTenant, d.name, d.newlyHeld.Outrun(types.NamespacedName{Name: d.name}))
	if err != nil {
		return 0, err
	}
	if d.footing, err = d.deliverer.FootingOf(ctx, d.cluster, protocol.KindTenant, d.name); err == nil && !d.footing.Works {
		d.guards.setMissing(d.cluster, d.name, false)
		err = d.dropReport(ctx)
	}
	return wait, err
}

func (d *delivery) carryOut(ctx context.Context) (outcome, error) {
	var err error
	if d.footing, err = d.deliverer.FootingOf(ctx, d.cluster, protocol.KindTenant, d.name); err != nil {
		return outcome{}, err
	}
	// The report goes first when a tenant leaves, so that not even a restart takes that for a hold.
	present := d.footing.Live || d.report != nil
	switch {
	case d.blueprint.deleting() && d.blueprint.tenant.Spec.OnDelete.CleanNamespaces && d.standing != deselected && present && d.footing.Open:
		return d.purge(ctx)
	case d.blueprint.deleting(), d.standing == deselected, d.standing == held && !present:
		d.told = d.told || d.standing != selected && d.report == nil
		return d.withdraw(ctx, nil)
	}
	d.told = false
	out, result, err := d.provide(ctx, false)
	if result == nil {
		return outcome{}, err
	}
	if d.standing == held && result.Silence == nil && len(result.Failures) == 0 {
		result.Waits = append(result.Waits, progressing("the cluster is not selected, and keeps the tenant until that is known to be meant"))
	}
	var sleep *fleetwardv1alpha1.HibernationState
	if d.report != nil && d.blueprint.renderable {
		sleep = d.blueprint.foldHibernation(d.report.Status.Hibernation, &out, result)
	}
	o := outcomeOf(d.cluster, &out, result)
	if o.status.Hibernation = sleep; d.report != nil {
		o.status.Quota = protocol.BoundedUsage(d.report.Status.Quota)
	}
	return o, nil
}

// provide delivers the tenant, or with locked all of it but its access.
func (d *delivery) provide(ctx context.Context, locked bool) (rendered, *work.Result, error) {
	b, out := d.blueprint, rendered{terms: d.blueprint.partingTerms()}
	var askErr error
	if b.renderable && d.footing.Open {
		askErr = d.ask(ctx, b.question())
		d.errs = append(d.errs, askErr)
	}
	var answer *fleetwardv1alpha1.TenantReportStatus
	if d.report != nil && d.report.Status.ObservedGeneration > 0 {
		answer = &d.report.Status
	}
	request := work.Request{Terms: &out.terms}
	switch {
	// Without a report, a render would withdraw the joined namespaces and miss what picks custom roles.
	case b.renderable && answer != nil:
		var err error
		if out, err = d.render(ctx); err != nil {
			return out, nil, err
		}
		if locked {
			out.lock()
		}
		request.Objects = out.objects
	case locked:
		request.Narrow = withoutAccess
	default:
		request.Narrow = func(manifest *unstructured.Unstructured) *unstructured.Unstructured {
			return cmp.Or(b.narrow(manifest, answer), b.replan(manifest))
		}
	}
	result, err := d.deliver(ctx, request)
	switch {
	case result == nil:
	case askErr != nil && !retry.IsRace(askErr):
		result.Failures = append(result.Failures, work.Problem{Reason: protocol.ReasonDeliveryFailed, Message: askErr.Error()})
	case !b.renderable:
		result.Failures = append(result.Failures, problemOf(b.faults[0]))
	case d.report == nil || d.report.Status.ObservedGeneration != d.report.Generation || askErr != nil:
		result.Waits = append(result.Waits, progressing("the agent has yet to report the tenant's namespaces and groups"))
	case d.report.Status.WebhookError != "":
		result.Failures = append(result.Failures, work.Problem{Reason: ReasonWebhookUnreachable,
			Message: "new pods are refused, since the API server cannot call the agent: " + d.report.Status.WebhookError})
	case d.report.Status.GroupsError != "":
		result.Failures = append(result.Failures, work.Problem{Reason: ReasonGroupsUnreadable,
			Message: "sandboxes follow the groups as last seen: " + d.report.Status.GroupsError})
	case d.report.Status.Omitted != "":
		result.Failures = append(result.Failures, work.Problem{Reason: ReasonTooLarge, Message: "the agent's report has no room for " + d.report.Status.Omitted})
	}
	return out, result, err
}

// withdraw takes the tenant off the cluster, and has the given namespaces deleted.
func (d *delivery) withdraw(ctx context.Context, purge map[string]types.UID) (outcome, error) {
	var reportErr error
	if purge == nil {
		reportErr = d.dropReport(ctx)
	}
	terms := d.blueprint.partingTerms()
	terms.Purge = purge
	result, err := d.deliver(ctx, work.Request{Terms: &terms, Deleting: true, Revoking: d.told})
	if result == nil {
		return outcome{}, err
	}
	if d.told = result.Revoking; result.Gone {
		if reportErr = d.dropReport(ctx); reportErr == nil {
			return outcome{gone: true}, nil
		}
	}
	d.errs = append(d.errs, reportErr)
	result.Waits = append(result.Waits, progressing("the tenant is leaving the cluster"))
	return outcomeOf(d.cluster, &rendered{}, result), nil
}

// deliver returns an error only if there is no result.
func (d *delivery) deliver(ctx context.Context, request work.Request) (*work.Result, error) {
	request.Cluster, request.Kind, request.Name = d.cluster, protocol.KindTenant, d.name
	result, err := d.deliverer.Deliver(ctx, request)
	if result == nil {
		return nil, err
	}
	if result.Unconfirmed != "" {
		d.events.Event(d.blueprint.tenant, corev1.EventTypeWarning, work.ReasonUnconfirmed, result.Unconfirmed)
	}
	d.requeueAfter, d.errs = result.RequeueAfter, append(d.errs, err)
	return result, nil
}

// render gathers what there is to know of the cluster, and renders for it.
func (d *delivery) render(ctx context.Context) (rendered, error) {
	at := site{report: d.report.Status, current: d.report.Status.ObservedGeneration == d.report.Generation}
	addon, err := d.addonOf(ctx, d.cluster)
	if err != nil {
		return rendered{}, err
	}
	at.delivered = sync.OnceValue(func() map[string][]work.Delivered {
		var delivered []work.Delivered
		delivered, err = d.deliverer.Delivered(ctx, d.cluster, protocol.KindTenant, d.name)
		return byNamespace(delivered)
	})
	at.reserves = d.options.reservesOn(d.findCluster(ctx, d.cluster), addon.Status.Namespace, func(name string) bool { return d.findCluster(ctx, name) != nil })
	at.openShift = protocol.IsOpenShift(d.findCluster(ctx, d.cluster))
	out := d.blueprint.render(at)
	return out, err
}

// findCluster returns a ManagedCluster, which the caller must not change, or nil.
func (c *controllers) findCluster(ctx context.Context, name string) *clusterv1.ManagedCluster {
	cluster := &clusterv1.ManagedCluster{}
	// The cache has this kind before any tenant has a cluster, so the only error left is NotFound.
	if c.client.Get(ctx, types.NamespacedName{Name: name}, cluster, client.UnsafeDisableDeepCopy) != nil {
		return nil
	}
	return cluster
}

// ask makes sure that the agent has the question.
func (d *delivery) ask(ctx context.Context, question fleetwardv1alpha1.TenantReportSpec) error {
	var err error
	asked := &report{ObjectMeta: metav1.ObjectMeta{Namespace: protocol.AgentNamespace(d.cluster), Name: d.name}, Spec: question}
	if d.report != nil {
		asked.ObjectMeta = *d.report.ObjectMeta.DeepCopy()
	}
	metav1.SetMetaDataLabel(&asked.ObjectMeta, protocol.ClusterLabel, d.cluster)
	switch {
	case d.report == nil:
		err = d.reportClient.Create(ctx, asked)
	case clusterOf(d.report) == d.cluster && equality.Semantic.DeepEqual(d.report.Spec, question):
		return nil
	default:
		err = d.reportClient.Update(ctx, asked)
	}
	if err != nil {
		return fmt.Errorf("writing TenantReport %s/%s: %w", asked.Namespace, asked.Name, err)
	}
	asked.ManagedFields = nil
	d.reports.Wrote(asked)
	d.report = asked
	return nil
}

func (d *delivery) dropReport(ctx context.Context) error {
	if d.report == nil {
		return nil
	}
	if err := d.reportClient.Delete(ctx, d.report.DeepCopy(), client.Preconditions{UID: &d.report.UID}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting TenantReport %s/%s: %w", d.report.Namespace, d.report.Name, err)
	}
	d.reports.Removed(d.report)
	d.report = nil
	return nil
}
