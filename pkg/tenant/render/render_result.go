package render

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/pkg/work"
)

// Rendered is what one cluster should have for a tenant.
type Rendered struct {
	Objects     []work.Object
	PrunePolicy work.PrunePolicy
	namespaces  []*namespace
	// Refused has the failures that the hub finds itself, such as a namespace that is privileged.
	Refused []work.ObjectStatus
	// Failures and Waits keep the cluster from being ready, and concern no single object.
	Failures, Waits []work.Problem
	// lackingLevel names the namespaces whose pod security level the cluster has not confirmed.
	lackingLevel []string
	// UnknownLabels names the namespaces that have too many labels to tell whether a selector picks them.
	UnknownLabels    []string
	Coverage         Coverage
	ClusterInstances InstanceOutcomes
	// UnknownCharts is set only if Charts.Predicts is.
	UnknownCharts []UnknownChart
	Diagnostics
}

// UnreportedNamespaces returns the namespaces that are applied and that the report does not yet show as the tenant's.
// Until it does, the render may lack their labels and their place in the AppProject.
func (r *Rendered) UnreportedNamespaces(result *work.Result) []string {
	applied := map[string]bool{}
	for _, object := range result.Objects {
		if object.Key.IsNamespace() {
			applied[object.Key.Name] = object.State == work.Applied
		}
	}
	var names []string
	for _, ns := range r.namespaces {
		if applied[ns.name] && ns.reported.Origin != ns.origin {
			names = append(names, ns.name)
		}
	}
	return names
}

// NamespacesAwaitingLevel returns the namespaces that are in force without their pod security level.
func (r *Rendered) NamespacesAwaitingLevel(result *work.Result) []string {
	lacking := sets.New(r.lackingLevel...)
	var names []string
	for _, object := range result.Objects {
		if object.Key.IsNamespace() && object.State == work.Applied && lacking.Has(object.Key.Name) {
			names = append(names, object.Key.Name)
		}
	}
	return names
}

// OwnedNamespaces returns the UIDs of the namespaces that the cluster confirms are the tenant's, by name. It leaves
// out those that were refused as somebody else's.
func (r *Rendered) OwnedNamespaces() map[string]types.UID {
	uids := map[string]types.UID{}
	for _, ns := range r.namespaces {
		isManaged := ns.reported.Origin != "" && ns.reported.Origin != fleetwardv1alpha1.OriginReleased
		if isManaged && ns.reported.User == ns.user {
			uids[ns.name] = ns.reported.UID
		}
	}
	return uids
}

// RemoveAccess takes all access out of a render.
func (r *Rendered) RemoveAccess() {
	r.Objects = slices.DeleteFunc(r.Objects, func(object work.Object) bool { return object.Key().IsRBAC() })
	for i, object := range r.Objects {
		if emptied := WithoutAccess(object.Manifest); emptied != nil {
			r.Objects[i].Manifest = emptied
		}
	}
}
