package tenant

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/fleetward/fleetward/internal/hub/metrics"
	"github.com/fleetward/fleetward/internal/hub/retry"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/backup"
	"github.com/fleetward/fleetward/internal/shared/priority"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/tenant/render"
	"github.com/fleetward/fleetward/pkg/work"
)

// instanceController keeps each ClusterTemplateInstance's finalizer, backup label, status, Events and metrics.
type instanceController struct {
	inputs *inputs
	state  *deliveryState
	wake   *waker
	// deliverer is only asked which tenants have works.
	deliverer *work.Deliverer
	metrics   *metrics.Sources
	events    record.EventRecorder
	clock     clock.PassiveClock
}

// Reconcile takes a request that names a ClusterTemplateInstance.
func (c *instanceController) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	err := c.inputs.tenantsListed(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	statusErr := c.replaceMTOsStatus(ctx, request.Name)
	instance, exists := c.inputs.findInstances(ctx).byName[request.Name]
	if !exists {
		c.inputs.deletedInstances.Delete(request.Name)
		c.metrics.Forget(request.NamespacedName)
		return reconcile.Result{}, nil
	}
	c.metrics.Seen(request.NamespacedName, instance.Generation, instance.value.Status.ObservedGeneration)
	if instance.mayGoWithCRD {
		return retry.Result(0, client.IgnoreNotFound(c.learnDeletionCause(ctx, instance.storedInstance)))
	}
	return retry.Result(0, client.IgnoreNotFound(errors.Join(statusErr, c.sync(ctx, instance))))
}

func (c *instanceController) sync(ctx context.Context, instance hubInstance) error {
	input := instanceStatusInput{instance: instance.storedInstance, now: metav1.NewTime(c.clock.Now())}
	var metadataErr error
	if isLive(instance.storedInstance) {
		var edited bool
		edited, metadataErr = c.ensureMetadata(ctx, instance.storedInstance)
		if edited {
			return nil
		}
		input.diagnostics = instance.check(c.inputs.templates.check).Diagnostics
	}
	if metadataErr != nil && !source.HasFinalizer(instance) {
		return metadataErr
	}

	// After a restart, the stored status stays until every cluster has a result. The last one wakes the instance.
	known := c.collect(instance, &input)
	if !known {
		return metadataErr
	}
	if input.isGone() {
		return c.finishDeletion(ctx, instance.storedInstance)
	}
	return errors.Join(metadataErr, c.writeStatus(ctx, &input))
}

// writeStatus stores a status unless it is stored already. Metrics and Events follow only a status that is stored.
func (c *instanceController) writeStatus(ctx context.Context, input *instanceStatusInput) error {
	instance, status := input.instance, input.status()
	if !equality.Semantic.DeepEqual(status, instance.value.Status) {
		problems := input.newProblems(&status)
		err := c.inputs.instances.setStatus(ctx, instance, status)
		if err != nil {
			return err
		}
		source.Announce(c.events, instance.value, problems)
	}
	// Its failed objects are counted with their tenants.
	c.metrics.Report(instance.key(), status.Conditions[0].Status, nil)
	return nil
}

// ensureMetadata adds the finalizer and the backup's label, and reports whether it has edited the instance.
func (c *instanceController) ensureMetadata(ctx context.Context, instance *storedInstance) (edited bool, err error) {
	written, err := c.inputs.instances.editMetadata(ctx, instance, func(m *metav1.PartialObjectMetadata) {
		controllerutil.AddFinalizer(m, protocol.Finalizer)
		backup.Include(m)
	})
	if err != nil {
		return false, fmt.Errorf("updating the instance's finalizer: %w", err)
	}
	if written == instance {
		return false, nil
	}
	// The watch does not report the hub's own edits.
	c.wake.allTenants(priority.Change)
	c.wake.instance(instance.Name)
	return true, nil
}

// collect adds what every tenant has to say of an instance. It returns false if one has yet to be looked at.
func (c *instanceController) collect(instance hubInstance, input *instanceStatusInput) (known bool) {
	name, version := instance.Name, instance.version()
	for _, tenant := range c.inputs.tenants.All() {
		state := c.state.tenant(tenant.Name)
		if state == nil || state.uid != tenant.UID || !state.reconciled.Load() {
			return false
		}
		// A Tenant that still recorded the instance would take its end for a loss.
		isStillRecorded := !isLive(instance.storedInstance) && isLive(tenant) && records(tenant, name)
		current := state.currentIntent()
		if current == nil || current.instances.versions[name] != version || isStillRecorded {
			input.laggingTenants = append(input.laggingTenants, tenant.Name)
		}
		known := state.instanceResultsFor(name, version, func(cluster string, result instanceResult) {
			input.results = append(input.results, placedResult{cluster: cluster, tenant: tenant.Name, instanceResult: result})
		})
		if !known {
			return false
		}
	}
	isWanted := func(string) bool { return false }
	if isLive(instance.storedInstance) {
		isWanted = instance.check(c.inputs.templates.check).MaySelect
	}
	input.missingTenants = c.state.traces.tenantsConcerned(name, isWanted)
	return true
}

func records(tenant *storedTenant, instance string) bool {
	_, found := render.InstanceRecordOf(tenant)[instance]
	return found
}
