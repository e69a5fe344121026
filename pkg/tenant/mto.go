package tenant

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	templatesv1alpha1 "github.com/fleetward/fleetward/api/templates/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/conditions"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/tenant/render"
	"github.com/fleetward/fleetward/pkg/work"
)

// This file is about objects that Multi Tenant Operator (MTO) stored on the cluster that is now the hub. Their statuses
// say that they are ready, which nobody here has found out yet.

// conditionStoredByMTO says that a Tenant had MTO's status, until render.MTOUntilAnnotation has been written.
const conditionStoredByMTO = "StoredByMTO"

func notYetKnown() metav1.Condition {
	return readyCondition(metav1.ConditionUnknown, work.Problem{
		Reason: work.ReasonProgressing, Message: "the hub has taken it from Multi Tenant Operator, and has yet to check its clusters",
	})
}

func claimsAnything(stored []metav1.Condition) bool {
	return slices.ContainsFunc(stored, func(condition metav1.Condition) bool {
		return condition.Status == metav1.ConditionTrue && condition.Type != conditionStoredByMTO
	})
}

// hasMTOsStatus goes by the summary, which the hub writes whenever it says anything good of a Tenant.
func hasMTOsStatus(tenant *storedTenant) bool {
	status := &tenant.value.Status
	return status.Summary == nil && (claimsAnything(status.Conditions) || len(status.DeployedNamespaces) > 0)
}

// isNewlyTakenFromMTO reports whether a Tenant was MTO's, and has yet to get the hub's finalizer and annotations.
func isNewlyTakenFromMTO(tenant *storedTenant) bool {
	if source.HasFinalizer(tenant) || tenant.Annotations[render.IDAnnotation] != "" {
		return false
	}
	isMTOs := func(finalizer string) bool {
		domain, _, _ := strings.Cut(finalizer, "/")
		return slices.Contains(protocol.MTOGroups, domain)
	}
	isNotOurs := func(condition metav1.Condition) bool { return condition.Reason != source.ReasonHubError }
	stored := tenant.value.Status.Conditions
	// A file that was exported from another cluster has MTO's finalizer too, but is created with no status.
	hadFailedUnderMTO := slices.ContainsFunc(tenant.Finalizers, isMTOs) && slices.ContainsFunc(stored, isNotOurs)
	return hasMTOsStatus(tenant) || hadFailedUnderMTO || meta.IsStatusConditionTrue(stored, conditionStoredByMTO)
}

// pendingNoteOfMTO returns the condition that a status must have if it is written before the annotations are.
func pendingNoteOfMTO(tenant *storedTenant) []metav1.Condition {
	if !isNewlyTakenFromMTO(tenant) {
		return nil
	}
	return []metav1.Condition{conditions.New(conditionStoredByMTO, metav1.ConditionTrue, "TakingOver", "it was Multi Tenant Operator's")}
}

func noteIfTakenFromMTO(edited metav1.Object, tenant *storedTenant, now time.Time) {
	if isNewlyTakenFromMTO(tenant) && tenant.Annotations[render.MTOUntilAnnotation] == "" {
		protocol.SetAnnotation(edited, render.MTOUntilAnnotation, now.UTC().Format(time.RFC3339))
	}
}

// warnIfLeftOnHub speaks for the agent that would name what MTO made on the hub, which is no Tenant's cluster by default.
func warnIfLeftOnHub(tenant *storedTenant, chosen *choice, fleet map[string]*clusterv1.ManagedCluster) {
	isTheHub := func(name string) bool { return isHub(fleet[name]) }
	if tenant.Annotations[render.MTOUntilAnnotation] == "" || slices.ContainsFunc(chosen.Clusters.UnsortedList(), isTheHub) {
		return
	}
	warning := fmt.Sprintf("a removed member keeps the access that Multi Tenant Operator gave on the hub itself, which is not selected; "+
		"select the cluster labelled %s=true with spec.placementRefs, or delete that operator's objects and the annotation %s",
		localClusterLabel, render.MTOUntilAnnotation)
	chosen.Warnings = append(chosen.Warnings, warning)
}

// replaceMTOsStatus does nothing to a Tenant that has any other status.
func (c *tenantController) replaceMTOsStatus(ctx context.Context, name string) error {
	tenant := c.inputs.tenant(name)
	if tenant == nil || !hasMTOsStatus(tenant) {
		return nil
	}
	current := append([]metav1.Condition{notYetKnown()}, pendingNoteOfMTO(tenant)...)
	status := v1beta2.TenantStatus{Conditions: conditions.Stamp(nil, tenant.Generation, metav1.NewTime(c.options.Clock.Now()), current...)}
	return c.write(ctx, "status", name, func(ctx context.Context) error { return c.inputs.tenants.setStatus(ctx, tenant, status) })
}

// replaceMTOsStatus goes by the progress, which is in every status that the hub works out for an instance.
func (c *instanceController) replaceMTOsStatus(ctx context.Context, name string) error {
	instance := c.inputs.instances.find("", name)
	if instance == nil || instance.value.Status.Progress != "" || !claimsAnything(instance.value.Status.Conditions) {
		return nil
	}
	var status templatesv1alpha1.ClusterTemplateInstanceStatus
	status.Conditions = conditions.Stamp(nil, instance.Generation, metav1.NewTime(c.clock.Now()), notYetKnown())
	return c.inputs.instances.setStatus(ctx, instance, status)
}
