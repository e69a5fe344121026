package tenant

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/types"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/pkg/placement"
	"github.com/fleetward/fleetward/pkg/tenant/render"
)

const localClusterLabel = "local-cluster"

// These say whether a tenant is to be on a cluster.
const (
	selected   = placement.Selected
	retained   = placement.Retained
	deselected = placement.Deselected
)

// choice is the set of clusters that a tenant asks for, and how far that can be trusted.
type choice struct {
	placement.Choice
	// byPlacement is false for the default choice, which is every cluster with an agent but the hub.
	byPlacement bool
}

func newChoice(byPlacement bool) *choice {
	return &choice{Choice: *placement.NewChoice(), byPlacement: byPlacement}
}

// unknownChoice selects nothing, and takes nothing away.
func unknownChoice() *choice { return &choice{Choice: *placement.UnknownChoice(), byPlacement: true} }

// diagnostics returns the choice's faults and warnings.
func (c *choice) diagnostics() *render.Diagnostics {
	var diagnostics render.Diagnostics
	for _, fault := range c.Faults {
		diagnostics.Faults = append(diagnostics.Faults, v1beta2.InvalidEntry(fault))
	}
	for _, warning := range c.Warnings {
		diagnostics.Warnf("%s", warning)
	}
	return &diagnostics
}

// next is placement.Selection.Next, with the rules of the default choice.
func (c *choice) next(
	last placement.Selection, name string, cluster *clusterv1.ManagedCluster, gracePeriod time.Duration, now time.Time,
) (placement.Selection, time.Duration) {
	switch {
	case c.byPlacement || c.Clusters.Has(name):
		return last.Next(&c.Choice, name, cluster, gracePeriod, now)
	case last.State == deselected, isHub(cluster):
		return placement.Selection{State: deselected}, 0
	}
	// The default choice drops a cluster only when it or its addon is going, and package work sees to that.
	return placement.Selection{State: retained}, 0
}

// placementsOf returns the Placements that a tenant names.
func placementsOf(tenant *v1beta2.Tenant, defaultNamespace string) placement.Request {
	names := make([]types.NamespacedName, len(tenant.Spec.PlacementRefs))
	for i, ref := range tenant.Spec.PlacementRefs {
		names[i] = types.NamespacedName{Namespace: cmp.Or(ref.Namespace, defaultNamespace), Name: ref.Name}
	}
	return placement.Request{Owner: tenant, Noun: "tenant", Placements: names}
}

// chosenByDefault reports whether a tenant without placementRefs selects a cluster. The addon is empty if there is none.
func chosenByDefault(cluster *clusterv1.ManagedCluster, addon *addonv1alpha1.ManagedClusterAddOn) bool {
	return !isHub(cluster) && keepsAgent(cluster, addon)
}

// keepsAgent reports whether a cluster has the addon, and neither is on its way out.
func keepsAgent(cluster *clusterv1.ManagedCluster, addon *addonv1alpha1.ManagedClusterAddOn) bool {
	return cluster.DeletionTimestamp == nil && addon.Name != "" && addon.DeletionTimestamp == nil
}

func isHub(cluster *clusterv1.ManagedCluster) bool {
	return cluster != nil && cluster.Labels[localClusterLabel] == "true"
}
