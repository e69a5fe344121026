package tenant

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/backup"
	"github.com/fleetward/fleetward/internal/shared/priority"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/placement"
	"github.com/fleetward/fleetward/pkg/tenant/render"
)

// ensureMetadata adds the finalizer and the backup's label, saves in annotations what must come back from a backup with
// the Tenant, and dates an admin's command to sleep or wake. It reports whether it has edited the Tenant.
func (c *tenantController) ensureMetadata(
	ctx context.Context, tenant *storedTenant, compiled *render.Compiled, chosen *choice, state *tenantState,
) (edited bool, err error) {
	now := c.options.Clock.Now()
	occupied, entrusted := state.occupiedClusters(), state.entrusted(entrustedClusters(tenant), chosen)
	instances := state.currentIntent().instances.record.Annotation()
	change := func(m *metav1.PartialObjectMetadata) {
		controllerutil.AddFinalizer(m, protocol.Finalizer)
		backup.Include(m)
		noteIfTakenFromMTO(m, tenant, now)
		protocol.SetAnnotation(m, render.IDAnnotation, render.TenantID(tenant))
		if tenant.unreadable == nil {
			render.TakeCommand(m, compiled.Tenant.Spec.Hibernation != nil, now)
		}
		if compiled.HasConfig() {
			protocol.SetAnnotation(m, render.SavedConfigAnnotation, compiled.SavedConfig())
		}
		protocol.SetAnnotation(m, render.InstancesAnnotation, instances)
		protocol.SetAnnotation(m, clustersAnnotation, clustersRecord(chosen, occupied))
		protocol.SetAnnotation(m, entrustedAnnotation, encodeClusters(entrusted))
		chosen.RecordSets(m)
		if !chosen.byPlacement {
			protocol.SetAnnotation(m, placement.SetsAnnotation, "")
		}
	}
	if compiled.Deleting() || tenant.metadataAfter(change) == nil {
		return false, nil
	}
	if !source.HasFinalizer(tenant) {
		c.state.recentFinalizers.Added(tenant.key())
	}
	err = c.write(ctx, "metadata", tenant.Name, func(ctx context.Context) error {
		written, err := c.inputs.tenants.editMetadata(ctx, tenant, change)
		if err != nil {
			return fmt.Errorf("updating the tenant's finalizer and annotations: %w", err)
		}
		c.onOwnEdit(tenant)
		c.onOwnEdit(written)
		return nil
	})
	return err == nil, err
}

// write sends a write of one section of a Tenant, and waits only briefly for it, so that a slow one cannot delay the
// next revocation. The Tenant is queued again when such a write ends.
func (c *tenantController) write(ctx context.Context, section, tenant string, request func(context.Context) error) error {
	return c.requests.Run(ctx, section+" of "+tenant, func() { c.wake.tenant(tenant, priority.Routine) }, request)
}
