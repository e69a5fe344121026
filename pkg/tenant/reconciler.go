package tenant

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/internal/retry"
	"github.com/fleetward/fleetward/internal/urgency"
	"github.com/fleetward/fleetward/pkg/work"
)

// maxSavedConfigBytes leaves room for a Tenant's other annotations.
const maxSavedConfigBytes = 128 << 10

type storedTenant = stored[v1beta2.Tenant]

// reconcileTenant says what each cluster should get, and writes the status once all have answered.
func (c *controllers) reconcileTenant(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	if err := c.tenants.ready(ctx); err != nil {
		return reconcile.Result{}, err
	}
	tenant := c.tenants.find("", request.Name)
	if tenant == nil {
		c.metrics.Forget(request.NamespacedName)
		known, err := c.clustersOf(ctx, request.Name)
		c.deliverTo(request.Name, append(known, c.ledgers.close(request.Name)...), urgency.Routine)
		return reconcile.Result{}, err
	}
	c.metrics.Seen(request.NamespacedName, tenant.Generation, tenant.value.Status.ObservedGeneration)
	requeueAfter, err := c.reconcile(ctx, tenant)
	if book := c.ledgers.find(request.Name); book != nil && (err == nil || !retry.IsRace(err)) {
		book.tried.Store(true)
	}
	if err != nil && !retry.IsRace(err) {
		err = errors.Join(err, c.reportStandstill(ctx, request.Name, err))
	}
	return retry.Result(requeueAfter, client.IgnoreNotFound(err))
}

func (c *controllers) reconcile(ctx context.Context, tenant *storedTenant) (time.Duration, error) {
	if err := errors.Join(c.quotas.ready(ctx), c.templates.ready(ctx), c.configs.ready(ctx), c.reports.ready(ctx)); err != nil {
		return 0, err
	}
	book, inherited := c.ledgers.open(tenant.Name, tenant.UID)
	b, versions := c.blueprintOf(tenant, book)
	// Nothing is granted without the finalizer, but the annotation alone holds up no revocation.
	tenant, holdErr := c.hold(ctx, tenant, b)
	if holdErr != nil && (retry.IsRace(holdErr) || !isHeld(tenant)) {
		return 0, holdErr
	}
	chosen, clusters, err := c.choose(ctx, &b.tenant.Spec)
	if err != nil {
		return 0, err
	}
	known, err := c.clustersOf(ctx, tenant.Name)
	if err != nil {
		return 0, err
	}
	if tenant.unreadable != nil {
		chosen = &choice{} // placementRefs may be what could not be read
	} else if isHeld(tenant) {
		known = append(known, chosen.clusters.UnsortedList()...)
	}

	var requeueAfter time.Duration
	var leaving []string
	now, rank := c.options.Clock.Now(), b.urgencyAfter(book.current())
	changed := book.plan(b, versions, append(known, inherited...), func(cluster string, last tenure) tenure {
		next, left := last.next(chosen, cluster, clusters[cluster], min(returnDelay, c.options.GracePeriod), now)
		if left > 0 {
			requeueAfter = min(cmp.Or(requeueAfter, left), left)
		}
		if b.deleting() && next.standing == deselected && last.standing != deselected {
			next.standing = held // a Placement that is emptied along with the Tenant spares no cluster its purge
		}
		if next.standing == deselected && last.standing != deselected {
			leaving = append(leaving, cluster)
		}
		return next
	})
	c.deliverTo(tenant.Name, leaving, urgency.Revocation)
	c.deliverTo(tenant.Name, changed, rank)

	outcomes, complete := book.outcomes()
	switch {
	case !complete || !c.guarded(outcomes, b): // the last answer brings us back
		return requeueAfter, holdErr
	case b.deleting() && len(outcomes) == 0:
		_, err := c.tenants.editMetadata(ctx, tenant, func(m *metav1.PartialObjectMetadata) { controllerutil.RemoveFinalizer(m, protocol.Finalizer) })
		return 0, err
	}
	return requeueAfter, errors.Join(holdErr, c.report(ctx, tenant, statusFold{b, chosen, outcomes, &tenant.value.Status, metav1.NewTime(c.options.Clock.Now())}))
}

func isHeld(tenant *storedTenant) bool { return slices.Contains(tenant.Finalizers, protocol.Finalizer) }

// blueprintOf makes a new blueprint only when something that it depends on has changed.
func (c *controllers) blueprintOf(tenant *storedTenant, book *ledger) (*blueprint, string) {
	spec := &tenant.value.Spec
	quota, config := c.quotas.find("", spec.Quota), c.configs.find(c.options.ConfigNamespace, v1beta1.IntegrationConfigName)
	versions := []string{tenant.version(), quota.version(), renderedVersion(config), tenant.Annotations[savedConfigAnnotation]}
	versions = append(versions, tenant.Annotations[commandAnnotation], tenant.Annotations[overrideAnnotation])
	templates := map[string]*storedTemplate{}
	for _, instance := range spec.TemplateInstances {
		templates[instance.Spec.Template] = c.templates.find("", instance.Spec.Template)
		versions = append(versions, templates[instance.Spec.Template].version())
	}
	joined := strings.Join(versions, " ")
	if b := book.reusable(joined); b != nil {
		return b, joined
	}
	return newBlueprint(sourcesOf(tenant, quota, templates, config, c.options.ConfigNamespace)), joined
}

func sourcesOf(tenant *storedTenant, quota *storedQuota, templates map[string]*storedTemplate, config *storedConfig, configNamespace string) sources {
	from := sources{
		tenant: tenant.value, unreadable: tenant.unreadable, quota: limitsOf(quota), config: configOf(config),
		templates: map[string]*template{}, configNamespace: configNamespace,
	}
	for _, instance := range tenant.value.Spec.TemplateInstances {
		from.templates[instance.Spec.Template] = templateOf(templates[instance.Spec.Template])
	}
	return from
}

// hold sets the finalizer, saves the settings, and takes an admin's command.
func (c *controllers) hold(ctx context.Context, tenant *storedTenant, b *blueprint) (*storedTenant, error) {
	if b.deleting() {
		return tenant, nil
	}
	if !isHeld(tenant) {
		c.newlyHeld.Added(types.NamespacedName{Name: tenant.Name})
	}
	edited, err := c.tenants.editMetadata(ctx, tenant, func(m *metav1.PartialObjectMetadata) {
		controllerutil.AddFinalizer(m, protocol.Finalizer)
		if tenant.unreadable == nil {
			takeCommand(m, b.tenant.Spec.Hibernation != nil, c.options.Clock.Now())
		}
		if b.policy == nil {
			return
		}
		if saved := b.policy.encode(); len(saved) <= maxSavedConfigBytes {
			protocol.SetAnnotation(m, savedConfigAnnotation, saved)
		}
	})
	if err != nil {
		return tenant, fmt.Errorf("updating the tenant's finalizer and annotations: %w", err)
	}
	if edited != tenant {
		c.tenantChanged(edited)
	}
	return edited, nil
}

// clustersOf returns the clusters that show a trace of a tenant.
func (c *controllers) clustersOf(ctx context.Context, tenant string) ([]string, error) {
	clusters, err := c.deliverer.ClustersOf(ctx, protocol.KindTenant, tenant)
	for _, report := range c.reports.Group(tenant) {
		if cluster := clusterOf(report); cluster != "" {
			clusters = append(clusters, cluster)
		}
	}
	return clusters, err
}

// choose returns the clusters that a spec asks for, and all that there are.
func (c *controllers) choose(ctx context.Context, spec *v1beta2.TenantSpec) (*choice, map[string]*clusterv1.ManagedCluster, error) {
	var list clusterv1.ManagedClusterList
	if err := c.client.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, nil, err
	}
	chosen := &choice{clusters: sets.New[string](), byPlacement: spec.PlacementRefs != nil}
	clusters := make(map[string]*clusterv1.ManagedCluster, len(list.Items))
	for i := range list.Items {
		cluster := &list.Items[i]
		if clusters[cluster.Name] = cluster; chosen.byPlacement {
			continue
		}
		addon, err := c.addonOf(ctx, cluster.Name)
		if err != nil {
			return nil, nil, err
		}
		if chosenByDefault(cluster, addon) {
			chosen.clusters.Insert(cluster.Name)
		}
	}
	for i, ref := range spec.PlacementRefs {
		c.addPlacement(ctx, chosen, placementField(i), c.options.placementName(ref))
	}
	return chosen, clusters, nil
}

// addonOf returns a cluster's addon, which is empty if there is none. The caller must not change it.
func (c *controllers) addonOf(ctx context.Context, cluster string) (*addonv1alpha1.ManagedClusterAddOn, error) {
	addon := &addonv1alpha1.ManagedClusterAddOn{}
	return addon, client.IgnoreNotFound(c.client.Get(ctx, types.NamespacedName{Namespace: cluster, Name: protocol.AddonName}, addon, client.UnsafeDisableDeepCopy))
}

func (c *controllers) addPlacement(ctx context.Context, chosen *choice, field string, name types.NamespacedName) {
	if err := errors.Join(c.placements.ready(ctx), c.decisions.ready(ctx)); err != nil {
		chosen.fault(field, ReasonPlacementBroken, "Placements cannot be read: %v", err)
		return
	}
	var placement *clusterv1beta1.Placement
	if found := c.placements.find(name.Namespace, name.Name); found != nil {
		placement = found.value
	}
	var decisions []*clusterv1beta1.PlacementDecision
	for _, decision := range c.decisions.Group(name.String()) {
		decisions = append(decisions, decision.value)
	}
	chosen.addPlacement(field, name.String(), placement, decisions)
}

func (c *controllers) report(ctx context.Context, tenant *storedTenant, fold statusFold) error {
	status := fold.status()
	status.Showback = c.monthToDate(tenant, fold.blueprint)
	var reasons []string
	for _, o := range fold.outcomes {
		reasons = append(reasons, o.reasons...)
	}
	return c.writeStatus(ctx, tenant, status, reasons, fold.news(&status))
}

// reportStandstill sets Ready alone, or only the log would say why nothing happens.
func (c *controllers) reportStandstill(ctx context.Context, name string, cause error) error {
	tenant := c.tenants.find("", name)
	if tenant == nil {
		return nil
	}
	problem := work.Summarize([]work.Problem{{Reason: ReasonHubError, Message: cause.Error()}})
	status := v1beta2.TenantStatus{Conditions: conditionsOf(tenant.value.Status.Conditions, readyCondition(metav1.ConditionFalse, problem), notes{}, tenant.Generation, metav1.NewTime(c.options.Clock.Now()))}
	if ready := meta.FindStatusCondition(tenant.value.Status.Conditions, v1beta1.ConditionTypeReady); ready != nil &&
		ready.Status == metav1.ConditionFalse && ready.ObservedGeneration == tenant.Generation && ready.Reason != ReasonHubError {
		return nil // it says more than this would
	}
	return c.writeStatus(ctx, tenant, status, nil, []work.Problem{problem})
}

func (c *controllers) writeStatus(ctx context.Context, tenant *storedTenant, status v1beta2.TenantStatus, failureReasons []string, news []work.Problem) error {
	if !equality.Semantic.DeepEqual(status, tenant.value.Status) {
		if err := c.tenants.setStatus(ctx, tenant, status); err != nil {
			return client.IgnoreNotFound(err)
		}
		for _, problem := range news {
			c.events.Event(tenant.value, corev1.EventTypeWarning, problem.Reason, problem.Message)
		}
	}
	c.metrics.Report(types.NamespacedName{Name: tenant.Name}, status.Conditions[0].Status, failureReasons)
	return nil
}
