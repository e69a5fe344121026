package tenant

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/pkg/work"
)

// ReasonNamespacesKept is the reason of the Event raised when cleanNamespaces is not followed.
const ReasonNamespacesKept = "NamespacesKept"

// purge deletes a tenant together with its namespaces. Access goes at once. The order to delete
// waits until the cluster has confirmed which namespaces are the tenant's, and is given once.
func (d *delivery) purge(ctx context.Context) (outcome, error) {
	tenant := d.blueprint.tenant
	if d.report != nil && d.report.Spec.Purge != nil && d.report.Spec.Purge.Tenant == tenant.UID {
		return d.withdraw(ctx, d.report.Spec.Purge.Namespaces)
	}
	why, checkErr := d.whyNotPurge(ctx)
	if why != "" {
		d.events.Eventf(tenant, corev1.EventTypeWarning, ReasonNamespacesKept, "No namespace is deleted, since %s", why)
		return d.withdraw(ctx, nil)
	}
	out, result, err := d.provide(ctx, true)
	switch {
	case result == nil:
		return outcome{}, err
	case checkErr != nil:
		return outcome{}, checkErr
	case !d.confirmed(&out, result):
		result.Waits = append(result.Waits, progressing("the agent has yet to confirm which namespaces are to be deleted"))
		return outcomeOf(d.cluster, &out, result), nil
	}
	order := &fleetwardv1alpha1.Purge{Tenant: tenant.UID, Namespaces: out.heldNamespaces()}
	if err := d.ask(ctx, fleetwardv1alpha1.TenantReportSpec{Groups: d.report.Spec.Groups, Purge: order}); err != nil {
		return outcome{}, err
	}
	return d.withdraw(ctx, order.Namespaces)
}

// whyNotPurge asks the API server itself: deleting the CRD deletes every Tenant, and means no harm to data.
func (d *delivery) whyNotPurge(ctx context.Context) (string, error) {
	if !d.blueprint.renderable {
		return "it is not known which are the tenant's: " + problemOf(d.blueprint.faults[0]).Message, nil
	}
	crd, err := d.definitions.Get(ctx, tenantResource.GroupResource().String(), metav1.GetOptions{})
	switch {
	case err != nil:
		return "", fmt.Errorf("checking that the Tenant CRD is not being deleted: %w", err)
	case crd.DeletionTimestamp != nil:
		return "it is the Tenant CRD that is being deleted", nil
	}
	return "", nil
}

// confirmed reports whether the report shows every namespace that the agent holds for the tenant.
func (d *delivery) confirmed(out *rendered, result *work.Result) bool {
	return d.report != nil && d.report.Status.ObservedGeneration == d.report.Generation && len(out.unreported(result)) == 0 &&
		!slices.ContainsFunc(result.Objects, func(object work.ObjectStatus) bool { return object.Key.IsNamespace() && object.State == work.Pending })
}

// heldNamespaces leaves out those that were refused as somebody else's.
func (r *rendered) heldNamespaces() map[string]types.UID {
	uids := map[string]types.UID{}
	for _, ns := range r.namespaces {
		if origin := ns.reported.Origin; origin != "" && origin != fleetwardv1alpha1.OriginReleased && ns.reported.User == ns.user {
			uids[ns.name] = ns.reported.UID
		}
	}
	return uids
}

// lock takes all access out of a render.
func (r *rendered) lock() {
	r.objects = slices.DeleteFunc(r.objects, func(object work.Object) bool { return object.Key().IsRBAC() })
	for i, object := range r.objects {
		if emptied := withoutAccess(object.Manifest); emptied != nil {
			r.objects[i].Manifest = emptied
		}
	}
}
