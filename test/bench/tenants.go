package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
)

const (
	tenantNamespaces = 10
	quotaName        = "bench"
	podLimit         = "100000"
)

func tenantName(i int) string { return fmt.Sprintf("tenant%d", i) }

func tenantNamespace(i int) string { return fmt.Sprintf("ns%d", i) }

// newTenant has a member of each kind.
func newTenant(i int) *v1beta2.Tenant {
	tenant := &v1beta2.Tenant{ObjectMeta: named("", tenantName(i))}
	members := func(kind string) v1beta1.Members { return v1beta1.Members{Groups: []string{tenant.Name + "-" + kind}} }
	tenant.Spec = v1beta2.TenantSpec{Quota: quotaName, Owners: members("owners"), Editors: members("editors"), Viewers: members("viewers")}
	for n := range tenantNamespaces {
		tenant.Spec.Namespaces.WithTenantPrefix = append(tenant.Spec.Namespaces.WithTenantPrefix, tenantNamespace(n))
	}
	return tenant
}

func tenantIsReady(tenant *v1beta2.Tenant) bool {
	return isReady(tenant.Status.Conditions, tenant.Generation)
}

// landTenants creates tenants on every cluster, and waits until all are Ready. Midway, if set, is called once a quarter are.
func (r *rig) landTenants(ctx context.Context, name string, count int, midway func() error) (cost, error) {
	quota := &v1beta1.Quota{ObjectMeta: named("", quotaName)}
	quota.Spec.ResourceQuota.Hard = v1beta1.Quantities{corev1.ResourcePods: podLimit}
	quota.Spec.LimitRange.Limits = []v1beta1.LimitRangeItem{{Type: corev1.LimitTypeContainer, Default: v1beta1.Quantities{corev1.ResourceMemory: "128Mi"}}}
	tenants, err := watchAll[v1beta2.TenantList](ctx, r.hub, tenantIsReady)
	if err := errors.Join(err, r.hub.Create(ctx, quota)); err != nil {
		return cost{}, err
	}
	taken, err := r.measure(ctx, name, func() error {
		if err := inParallel(ctx, count, func(ctx context.Context, i int) error { return r.hub.Create(ctx, newTenant(i)) }); err != nil {
			return err
		}
		if midway != nil {
			if err := errors.Join(tenants.awaitCount(ctx, count/4), midway()); err != nil {
				return err
			}
		}
		return tenants.awaitCount(ctx, count)
	})
	progress("%s: %s; %s", name, rounded(taken.wall), taken.processors())
	return taken, err
}

// tenantsRun is what so many tenants on one cluster gave.
type tenantsRun struct {
	count int
	taken cost
	// idleMiB and peakMiB are by process.
	idleMiB, peakMiB map[string]float64
	revocation       time.Duration
}

func measureTenants(ctx context.Context, b *bench) error {
	small, large := &tenantsRun{count: b.tenants / 10}, &tenantsRun{count: b.tenants}
	for _, run := range []*tenantsRun{small, large} {
		if err := b.onFleet(ctx, []string{realCluster}, run.land); err != nil {
			return err
		}
	}
	b.linearTime(fmt.Sprintf("%d and %d Tenants of %d namespaces on one cluster, created to all Ready", small.count, large.count, tenantNamespaces),
		"", small.taken, large.taken)
	for _, program := range [][2]string{{"hub", hubProcess}, {"agent", agentProcess}} {
		name, process := program[0], program[1]
		b.linearTime("  the "+name+"'s processor time", process, small.taken, large.taken)
		b.linearMemory("  its peak memory, above its idle one", small.peakMiB[process]-small.idleMiB[process], large.peakMiB[process]-large.idleMiB[process])
		b.note("  in all", "%.0f, %.0f MiB", small.peakMiB[process], large.peakMiB[process])
	}
	b.note("  a member taken out of a Tenant meanwhile", "%s, %s", rounded(small.revocation), rounded(large.revocation))
	return nil
}

func (run *tenantsRun) land(ctx context.Context, r *rig) error {
	peaks := func(into *map[string]float64) error {
		hub, hubErr := r.peakMiB(hubProcess)
		agent, agentErr := r.peakMiB(agentProcess)
		*into = map[string]float64{hubProcess: hub, agentProcess: agent}
		return errors.Join(hubErr, agentErr)
	}
	victim := newTenant(0)
	viewers := rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: victim.Spec.Viewers.Groups[0]}
	onCluster, err := watchAll[rbacv1.RoleBindingList](ctx, r.cluster, func(binding *rbacv1.RoleBinding) bool { return slices.Contains(binding.Subjects, viewers) })
	if err := errors.Join(err, peaks(&run.idleMiB)); err != nil {
		return err
	}
	run.taken, err = r.landTenants(ctx, fmt.Sprintf("tenants-%d", run.count), run.count, func() (err error) {
		if err := onCluster.awaitCount(ctx, tenantNamespaces); err != nil {
			return err
		}
		run.revocation, err = onCluster.timed(ctx, func() error {
			return r.hub.Patch(ctx, victim, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"viewers":null}}`)))
		}, func() bool { return onCluster.count() == 0 })
		return err
	})
	return errors.Join(err, peaks(&run.peakMiB))
}
