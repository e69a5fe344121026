package tenant

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/record"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	runtimesource "sigs.k8s.io/controller-runtime/pkg/source"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/retry"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/clusterpermission"
	"github.com/fleetward/fleetward/pkg/tenant/render"
	"github.com/fleetward/fleetward/pkg/work"
)

// warmUpInterval is how soon a guard that waits for the tenants' first reconciles looks again.
const warmUpInterval = 100 * time.Millisecond

// guardController delivers each cluster's guard: the admission policies and roles that limit the members of all the
// tenants there. A tenant is not ready on a cluster until the guard covers it.
type guardController struct {
	inputs       *inputs
	state        *deliveryState
	wake         *waker
	deliverer    *work.Deliverer
	hubNamespace string
	events       record.EventRecorder
	// warm is set once every Tenant has been reconciled. A guard that was rendered before that could leave tenants out.
	warm atomic.Bool
}

// Reconcile takes a request whose name is the cluster.
func (c *guardController) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	if err := c.inputs.tenantsListed(ctx); err != nil {
		return reconcile.Result{}, err
	}
	isUnreconciled := func(tenant *storedTenant) bool { return !c.state.wasReconciled(tenant.Name) }
	if !c.warm.Load() && slices.ContainsFunc(c.inputs.tenants.All(), isUnreconciled) {
		return reconcile.Result{RequeueAfter: warmUpInterval}, nil
	}
	c.warm.Store(true)

	cluster := request.Name
	tenants := c.state.tenantsOn(cluster)
	if len(tenants) == 0 {
		return retry.Result(c.reconcileWithoutTenants(ctx, cluster))
	}
	c.state.setHasRemnant(cluster, false)

	before := c.state.guardOn(cluster)
	// If the works cannot be read, they show nothing as covered, and nothing is delivered.
	delivered, err := c.deliverer.Delivered(ctx, cluster, protocol.KindGuard, protocol.GuardName)
	last := before
	if last == nil {
		last = &guardStatus{covered: render.DigestsInForce(delivered)}
	}
	bound := last.bound
	if err == nil {
		bound, err = c.readBoundAccounts(ctx, cluster, last.bound, delivered)
	}
	var result *work.Result
	if err == nil {
		result, err = c.deliver(ctx, cluster, tenants, bound, delivered)
	}
	after := guardStatusOf(cluster, tenants, last.covered, result, err)
	after.bound = bound
	c.publish(ctx, cluster, tenants, before, after)
	if result == nil {
		return retry.Result(0, err)
	}
	return retry.Result(result.RequeueAfter, err)
}

func (c *guardController) deliver(
	ctx context.Context, cluster string, tenants []*render.Compiled, bound boundAccounts, delivered []work.Delivered,
) (*work.Result, error) {
	input, err := c.clusterInput(ctx, cluster)
	if err != nil {
		return nil, err
	}
	input.Tenants, input.BoundNamespaces = tenants, bound.namespaces()
	input.NamespaceCounts = c.namespaceCounts(cluster, tenants)
	input.MissingTenants, err = c.missingTenants(ctx, cluster)
	if err != nil {
		return nil, err
	}
	objects, complete := render.Guard(input, delivered)
	result, err := c.deliverOrKeep(ctx, cluster, objects)
	if result != nil && !complete {
		result.Failures = append(result.Failures, work.Problem{
			Reason: render.ReasonTooLarge,
			Message: "the namespace policy has no room for the IntegrationConfig's patterns, " +
				"the namespaces whose service accounts ClusterPermissions bind, and this many tenants",
		})
	}
	return result, err
}

// namespaceCounts counts the namespaces of each tenant that has a maximum.
func (c *guardController) namespaceCounts(cluster string, tenants []*render.Compiled) map[string]int {
	counts := map[string]int{}
	for _, compiled := range tenants {
		if compiled.Tenant.Spec.NamespacePolicy.Max != nil {
			answer := cmp.Or(c.inputs.report(cluster, compiled.Tenant.Name), &report{})
			counts[compiled.Tenant.Name] = compiled.CountNamespaces(answer.Status.Namespaces)
		}
	}
	return counts
}

// missingTenants names the tenants that a cluster has, and whose Tenants the hub lacks. If their works were lost too,
// only the agent knows of them. It can be believed, since the guard then allows less, and only on its own cluster.
func (c *guardController) missingTenants(ctx context.Context, cluster string) ([]string, error) {
	presence, err := c.deliverer.PresenceOf(ctx, cluster, protocol.KindGuard, protocol.GuardName)
	missing := c.state.missingOn(cluster)
	for _, name := range presence.Inventory.Tenants {
		if c.inputs.tenant(name) == nil && len(validation.IsDNS1123Label(name)) == 0 {
			missing = append(missing, name)
		}
	}
	return missing, err
}

// clusterInput returns the part of a guard's input that describes the cluster itself.
func (c *guardController) clusterInput(ctx context.Context, cluster string) (render.GuardInput, error) {
	addon, err := c.inputs.addon(ctx, cluster)
	if err != nil {
		return render.GuardInput{}, err
	}
	presence, err := c.deliverer.PresenceOf(ctx, cluster, protocol.KindGuard, protocol.GuardName)
	if err != nil {
		return render.GuardInput{}, err
	}
	managedCluster := c.inputs.cluster(ctx, cluster)
	input := render.GuardInput{
		LeftRestrictions: presence.Inventory.LeftRestrictions,
		AgentNamespace:   addon.Status.Namespace,
		OpenShift:        protocol.IsOpenShift(managedCluster),
		ProjectServer:    render.ProjectServerOf(managedCluster),
	}
	if isHub(managedCluster) {
		input.HubNamespace = c.hubNamespace
	}
	return input, nil
}

// deliverOrKeep takes nil objects if nothing could be rendered. The cluster then keeps the guard that it has.
func (c *guardController) deliverOrKeep(ctx context.Context, cluster string, objects []work.Object) (*work.Result, error) {
	source := work.Source{Cluster: cluster, Kind: protocol.KindGuard, Name: protocol.GuardName, AgentOnly: true}
	if objects == nil {
		return c.deliverer.Keep(ctx, source)
	}
	return c.deliverer.Deliver(ctx, source, objects)
}

// publish stores a guard's status, and wakes the tenants whose own status it changes. Before is nil for the first.
func (c *guardController) publish(ctx context.Context, cluster string, tenants []*render.Compiled, before, after *guardStatus) {
	if reflect.DeepEqual(before, after) {
		return
	}
	c.state.setGuard(cluster, after)
	affectsAll := before == nil || !reflect.DeepEqual(before.failure, after.failure)
	for _, compiled := range tenants {
		if affectsAll || before.covers(compiled) != after.covers(compiled) {
			c.wake.tenantStatus(compiled.Tenant.Name)
		}
		if before != nil {
			c.announceExposures(ctx, cluster, compiled.Tenant.Name, before.bound, after.bound)
		}
	}
}

// readBoundAccounts reads a cluster's permissions from the cache. Before is the last result, or nil for a hub that has
// just started. If it fails, it returns what was known before.
func (c *guardController) readBoundAccounts(
	ctx context.Context, cluster string, before boundAccounts, delivered []work.Delivered,
) (boundAccounts, error) {
	if before == nil {
		before = reservedBy(delivered)
	}
	var permissions rbacv1alpha1.ClusterPermissionList
	err := c.inputs.cache.List(ctx, &permissions, client.InNamespace(cluster), client.UnsafeDisableDeepCopy)
	// A missing CRD must not delay the guard, and is no proof that the bindings are gone.
	if meta.IsNoMatchError(err) {
		return before, nil
	}
	if err != nil {
		return before, fmt.Errorf("listing the cluster's ClusterPermissions: %w", err)
	}
	addon := &addonv1alpha1.ManagedClusterAddOn{}
	addonName := types.NamespacedName{Namespace: cluster, Name: clusterpermission.AccountAddon}
	if err := c.inputs.cache.Get(ctx, addonName, addon, client.UnsafeDisableDeepCopy); client.IgnoreNotFound(err) != nil {
		return before, fmt.Errorf("reading the addon %s: %w", clusterpermission.AccountAddon, err)
	}
	managedNamespace := cmp.Or(addon.Status.Namespace, addon.Spec.InstallNamespace) //nolint:staticcheck // Older addons set only this field.
	return boundAccountsOf(permissions.Items, managedNamespace, before), nil
}

// announceExposures follows a change of the permissions. It has the tenant's warnings brought up to date, and raises
// an Event on each permission that is newly exposed.
func (c *guardController) announceExposures(ctx context.Context, cluster, tenant string, before, after boundAccounts) {
	report := c.inputs.report(cluster, tenant)
	known, current := before.exposuresOf(report), after.exposuresOf(report)
	if !slices.Equal(known, current) {
		c.wake.tenantStatus(tenant)
	}
	for _, e := range current {
		if slices.Contains(known, e) {
			continue
		}
		p := &permission{}
		// A permission that has gone meanwhile needs no warning.
		if c.inputs.cache.Get(ctx, types.NamespacedName{Namespace: cluster, Name: e.permission}, p) == nil {
			c.events.Event(p, corev1.EventTypeWarning, reasonTenantAccountBound, e.describe(tenant))
		}
	}
}

// watches returns the watches of the guard's works, of ClusterPermissions, and of the addon for ManagedServiceAccounts.
func (c *guardController) watches(mgr manager.Manager) []runtimesource.Source {
	guardOn := func(cluster string) []reconcile.Request { return []reconcile.Request{requestFor(cluster)} }
	works := c.deliverer.Subscribe(work.Subscription{
		Kind:      protocol.KindGuard,
		Request:   func(cluster, _ string) reconcile.Request { return requestFor(cluster) },
		Targeting: func(_ context.Context, cluster string) []reconcile.Request { return guardOn(cluster) },
	})

	// Most permissions bind only people, and must not each cost a render of the guard.
	permissionChanged := func(_ context.Context, p *permission) []reconcile.Request {
		last := c.state.guardOn(p.Namespace)
		boundAnAccount := last != nil && last.bound[p.Name].all != nil
		if !boundAnAccount && accountNamespacesIn(&p.Spec, "any").all.Len() == 0 {
			return nil
		}
		return guardOn(p.Namespace)
	}
	type progress struct {
		generation int64
		confirmed  bool
	}
	editedOrConfirmed := source.ChangeIn(func(p *permission) progress { return progress{p.Generation, isConfirmed(p)} })
	permissions := runtimesource.Kind(mgr.GetCache(), &permission{},
		handler.TypedEnqueueRequestsFromMapFunc(permissionChanged), editedOrConfirmed)

	addonChanged := func(_ context.Context, addon *addonv1alpha1.ManagedClusterAddOn) []reconcile.Request {
		if addon.Name != clusterpermission.AccountAddon {
			return nil
		}
		return guardOn(addon.Namespace)
	}
	addons := runtimesource.Kind(mgr.GetCache(), &addonv1alpha1.ManagedClusterAddOn{}, handler.TypedEnqueueRequestsFromMapFunc(addonChanged))
	return append(works, clusterpermission.OnceServed(mgr, permissions), addons)
}
