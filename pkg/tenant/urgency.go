package tenant

import (
	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/urgency"
)

func urgencyOf(tenant *v1beta2.Tenant) int {
	return urgency.OfState(tenant, tenant.Status.ObservedGeneration)
}

// urgencyAfter ranks the deliveries of a blueprint that follows another, or nil. An edit of what many
// tenants share is no more than a Change, so that one tenant's revocation goes before it.
func (b *blueprint) urgencyAfter(last *blueprint) int {
	switch {
	case last == nil || b.deleting():
		return urgencyOf(b.tenant)
	case last == b:
		return urgency.Routine
	case last.tenant.Generation == b.tenant.Generation:
		return urgency.Change
	}
	return urgency.OfEdit(&last.tenant.Spec, &b.tenant.Spec)
}

func (c *controllers) tenantEdited(before, after *storedTenant) {
	if before.Generation != after.Generation {
		urgency.Add(c.tenantQueue, urgency.OfEdit(&before.value.Spec, &after.value.Spec), named("", after.Name))
	}
}

// reportEdited hurries a cluster whose report has lost a namespace, a label or a group's member.
func (c *controllers) reportEdited(before, after *report) {
	basis := func(r *report) *fleetwardv1alpha1.TenantReportStatus {
		return &fleetwardv1alpha1.TenantReportStatus{Namespaces: r.Status.Namespaces, Groups: r.Status.Groups}
	}
	if cluster := clusterOf(after); cluster != "" && urgency.OfEdit(basis(before), basis(after)) == urgency.Revocation {
		urgency.Add(c.clusterQueue, urgency.Revocation, named(cluster, after.Name))
	}
}
