package tenant

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/hub/retry"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/backup"
	"github.com/fleetward/fleetward/internal/shared/conditions"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/tenant/render"
	"github.com/fleetward/fleetward/pkg/work"
)

// dependencyController keeps the status of each object of one kind that Tenants depend on: Quota, Template or
// IntegrationConfig. It also labels each for the backup, and keeps a finalizer on each one that is in use, so that it
// stays in force if it is deleted.
type dependencyController[T any] struct {
	inputs  *inputs
	objects *store[T]
	inspect func(*stored[T]) dependency
	clock   clock.PassiveClock
	// onOwnEdit stands in for the watch, which does not report the hub's own edits. It may be nil.
	onOwnEdit func(name string)
}

// dependency is what its controller needs to know of one object.
type dependency struct {
	storedStatus v1beta1.Status
	diagnostics  render.Diagnostics
	isUsedBy     tenantFilter
	// instances names the ClusterTemplateInstances that use the object.
	instances []string
	// isHeld keeps the finalizer on the object even if nothing uses it.
	isHeld bool
	// annotations are set on the object. One that is empty is removed.
	annotations map[string]string
	// hasReadyField is set for a Quota, whose status repeats the Ready condition in a field. storedReady is that field.
	hasReadyField bool
	storedReady   *bool
}

func noTenant(*storedTenant) bool { return false }

func newQuotaController(in *inputs, clock clock.PassiveClock) reconcile.Reconciler {
	inspect := func(quota *storedQuota) dependency {
		return dependency{
			storedStatus: quota.value.Status.Status, hasReadyField: true, storedReady: quota.value.Status.Ready,
			diagnostics: checkQuota(quota).Diagnostics, isUsedBy: usesQuota(quota.Name),
		}
	}
	return &dependencyController[v1beta1.Quota]{inputs: in, objects: in.quotas, inspect: inspect, clock: clock}
}

func newConfigController(in *inputs, clock clock.PassiveClock) reconcile.Reconciler {
	inspect := func(config *storedConfig) dependency {
		if config.key() != in.configName {
			return dependency{storedStatus: config.value.Status, diagnostics: ignoredConfig(in.configName), isUsedBy: noTenant}
		}
		checked := checkConfig(config)
		// One that sets nothing is needed only by the tenants that still have other settings saved.
		isDefault := checked.IsDefault()
		isUsedBy := func(tenant *storedTenant) bool { return !isDefault || hasSavedConfig(tenant) }
		return dependency{storedStatus: config.value.Status, diagnostics: withPriceFaults(checked.Diagnostics, config), isUsedBy: isUsedBy}
	}
	return &dependencyController[v1beta1.IntegrationConfig]{inputs: in, objects: in.configs, inspect: inspect, clock: clock}
}

func usesQuota(name string) tenantFilter {
	return func(tenant *storedTenant) bool { return tenant.value.Spec.Quota == name }
}

func usesTemplate(name string) tenantFilter {
	isInstance := func(instance v1beta2.TemplateInstance) bool { return instance.Spec.Template == name }
	return func(tenant *storedTenant) bool {
		return slices.ContainsFunc(tenant.value.Spec.TemplateInstances, isInstance)
	}
}

// Reconcile takes a request that names an object of the controller's kind.
func (c *dependencyController[T]) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	object := c.objects.find(request.Namespace, request.Name)
	if err := c.inputs.tenantsListed(ctx); err != nil || object == nil {
		return reconcile.Result{}, err
	}
	found := c.inspect(object)
	users := c.inputs.tenantsThat(found.isUsedBy)
	deleted := object.DeletionTimestamp != nil
	isNeeded := len(users)+len(found.instances) > 0 || found.isHeld
	before := object
	object, err := c.objects.editMetadata(ctx, object, func(m *metav1.PartialObjectMetadata) {
		if !deleted {
			backup.Include(m)
		}
		for key, value := range found.annotations {
			protocol.SetAnnotation(m, key, value)
		}
		if !isNeeded {
			controllerutil.RemoveFinalizer(m, protocol.Finalizer)
		} else if !deleted {
			controllerutil.AddFinalizer(m, protocol.Finalizer)
		}
	})
	if object != before && c.onOwnEdit != nil {
		c.onOwnEdit(object.Name)
	}
	isGone := deleted && !isNeeded
	// A refused edit does not hold up the status, since the stored one may be Multi Tenant Operator's.
	metadataErr := client.IgnoreNotFound(err)
	if isGone || retry.IsRace(err) || apierrors.IsNotFound(err) {
		return retry.Result(0, metadataErr)
	}

	diagnostics := found.diagnostics
	ready := readyCondition(metav1.ConditionTrue, work.Problem{Reason: reasonValid, Message: "it is valid"})
	if len(diagnostics.Faults) > 0 {
		ready = readyCondition(metav1.ConditionFalse, work.Summarize(problemsOf(diagnostics.Faults)))
	}
	if deleted && len(found.instances) > 0 {
		warning := "it is deleted, and stays in force while these ClusterTemplateInstances use it: " + text.List(found.instances, ", ", 10)
		diagnostics.Warnings = append([]string{warning}, diagnostics.Warnings...)
	}
	if deleted && len(users) > 0 {
		warning := "it is deleted, and stays in force while these Tenants use it: " + text.List(users, ", ", 10)
		diagnostics.Warnings = append([]string{warning}, diagnostics.Warnings...)
	}
	// These kinds are checked by themselves, so nothing but an edit mends one that is invalid.
	stalled := source.Stalled(problemsOf(diagnostics.Faults), ready.Reason)
	current := append(conditionsOf(ready, diagnostics), stalled...)
	now := metav1.NewTime(c.clock.Now())
	// Without its field Ready, a Quota's status is written like that of the other kinds.
	status := v1beta1.QuotaStatus{Status: v1beta1.Status{
		ObservedGeneration: object.Generation,
		Conditions:         conditions.Stamp(found.storedStatus.Conditions, object.Generation, now, current...),
	}}
	if found.hasReadyField {
		status.Ready = new(ready.Status == metav1.ConditionTrue)
	}
	if equality.Semantic.DeepEqual(status, v1beta1.QuotaStatus{Status: found.storedStatus, Ready: found.storedReady}) {
		return retry.Result(0, metadataErr)
	}
	return retry.Result(0, errors.Join(metadataErr, client.IgnoreNotFound(c.objects.setStatus(ctx, object, status))))
}
