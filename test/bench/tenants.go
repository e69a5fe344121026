package main

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"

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

// landTenants creates tenants on every cluster, and waits until all are Ready.
func (r *rig) landTenants(ctx context.Context, name string, count int) (cost, error) {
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
		return tenants.awaitCount(ctx, count)
	})
	progress("%s: %s; %s", name, rounded(taken.wall), taken.processors())
	return taken, err
}

func measureTenants(ctx context.Context, b *bench) error {
	counts := [2]int{b.tenants / 10, b.tenants}
	var taken [2]cost
	var hubMiB, agentMiB [2]float64
	for i, count := range counts {
		err := b.onFleet(ctx, []string{realCluster}, func(ctx context.Context, r *rig) error {
			var errs [3]error
			taken[i], errs[0] = r.landTenants(ctx, fmt.Sprintf("tenants-%d", count), count)
			hubMiB[i], errs[1] = r.peakMiB(hubProcess)
			agentMiB[i], errs[2] = r.peakMiB(agentProcess)
			return errors.Join(errs[:]...)
		})
		if err != nil {
			return err
		}
	}
	b.linear(fmt.Sprintf("%d and %d Tenants of %d namespaces on one cluster, created to all Ready", counts[0], counts[1], tenantNamespaces), "s", taken[0].wall.Seconds(), taken[1].wall.Seconds())
	b.linear("  the hub's processor time", "s", taken[0].cpu[hubProcess].Seconds(), taken[1].cpu[hubProcess].Seconds())
	b.linear("  the agent's processor time", "s", taken[0].cpu[agentProcess].Seconds(), taken[1].cpu[agentProcess].Seconds())
	b.linear("  the hub's peak memory", "MiB", hubMiB[0], hubMiB[1])
	b.linear("  the agent's peak memory", "MiB", agentMiB[0], agentMiB[1])
	return nil
}
