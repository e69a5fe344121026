package tenant

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	templatesv1alpha1 "github.com/fleetward/fleetward/api/templates/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/priority"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/tenant/render"
)

// Deleting the CRD deletes every instance, and must not take the fleet's protections away. So tenants keep an instance
// until its deletion is known to be its own. One that goes with the CRD stays in their records, and counts as missing.

var instanceResource = templatesv1alpha1.GroupVersion.WithResource("clustertemplateinstances")

// mayGoWithCRD reports whether an instance is being deleted, and is not known to have been deleted by itself.
func (in *inputs) mayGoWithCRD(instance *storedInstance) bool {
	uid, _ := in.deletedInstances.Load(instance.Name)
	return !isLive(instance) && uid != instance.UID
}

// learnDeletionCause has the tenants drop an instance that was deleted by itself, and lets go of any other.
func (c *instanceController) learnDeletionCause(ctx context.Context, instance *storedInstance) error {
	crdDeleted, err := c.inputs.definitionDeletedAt(ctx, render.KindClusterInstance, instanceResource)
	if err != nil {
		return err
	}
	if causeOf(instance.DeletionTimestamp, crdDeleted) == deletedWithCRD {
		return c.letGo(ctx, instance)
	}
	c.inputs.deletedInstances.Store(instance.Name, instance.UID)
	c.wake.allTenants(priority.Change)
	c.wake.instance(instance.Name)
	for _, at := range c.state.traces.places() {
		c.wake.deliveries(at.tenant, priority.Revocation, at.cluster)
	}
	return nil
}

// finishDeletion lets go of an instance that no tenant has any more. A tenant that has only just gone missing may have
// had no delivery since, and that delivery wakes the instance again.
func (c *instanceController) finishDeletion(ctx context.Context, instance *storedInstance) error {
	clustersOf, err := c.deliverer.ClustersBySource(ctx, protocol.KindTenant)
	if err != nil {
		return err
	}
	for tenant, clusters := range clustersOf {
		if c.inputs.tenant(tenant) == nil && !c.state.traces.rulesOut(instance.Name, tenant, clusters) {
			return nil
		}
	}
	c.state.traces.noteEnd(instance.Name)
	return c.letGo(ctx, instance)
}

// letGo removes an instance's finalizer.
func (c *instanceController) letGo(ctx context.Context, instance *storedInstance) error {
	_, err := c.inputs.instances.editMetadata(ctx, instance, func(m *metav1.PartialObjectMetadata) {
		controllerutil.RemoveFinalizer(m, protocol.Finalizer)
	})
	return err
}
