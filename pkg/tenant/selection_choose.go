package tenant

import (
	"context"

	clusterv1 "open-cluster-management.io/api/cluster/v1"
)

// choose returns the clusters of the fleet that a tenant asks for.
func (c *tenantController) choose(ctx context.Context, tenant *storedTenant, fleet map[string]*clusterv1.ManagedCluster) (*choice, error) {
	if tenant.unreadable != nil {
		return unknownChoice(), nil //nolint:nilerr // The status reports it, and a retry would not help.
	}
	if tenant.value.Spec.PlacementRefs != nil {
		request := placementsOf(tenant.value, c.options.ConfigNamespace)
		return &choice{Choice: *c.inputs.placements.Choose(ctx, request, fleet, c.inputs.startDeadline()), byPlacement: true}, nil
	}
	chosen := newChoice(false)
	for name, cluster := range fleet {
		addon, err := c.inputs.addon(ctx, name)
		if err != nil {
			return nil, err
		}
		if chosenByDefault(cluster, addon) {
			chosen.Clusters.Insert(name)
			chosen.Certain.Insert(name)
		}
	}
	return chosen, nil
}
