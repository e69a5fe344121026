package tenant

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/tenant/render"
)

// A Tenant often comes back from a backup without its status, works and reports. Nothing on the hub then shows a
// cluster that still has the tenant and is no longer selected. This file finds those clusters.

const (
	// clustersAnnotation lists the clusters that a Tenant with Placements is on, or is leaving.
	clustersAnnotation = "fleetward.io/clusters"
	// maxClustersBytes has room for some 1,000 clusters. A Tenant that has more goes without the annotation.
	maxClustersBytes = 32 << 10
)

// restoredWithoutStatus reports whether a Tenant has come back from a backup without its status.
func restoredWithoutStatus(tenant *storedTenant) bool {
	return render.TenantID(tenant) != string(tenant.UID) && len(tenant.value.Status.Conditions) == 0
}

// clustersRecord returns the value of clustersAnnotation. It is "" for a tenant that may be on any cluster.
func clustersRecord(chosen *choice, occupied []string) string {
	if !chosen.byPlacement {
		return ""
	}
	return encodeClusters(chosen.Clusters.Union(sets.New(occupied...)))
}

// encodeClusters returns a list of clusters as the value of an annotation, or "" if there is no room for it.
func encodeClusters(clusters sets.Set[string]) string {
	record := text.JSON(sets.List(clusters))
	if len(record) > maxClustersBytes {
		return ""
	}
	return record
}

// clustersIn reads an annotation that lists clusters, and reports whether the Tenant has a valid one.
func clustersIn(tenant metav1.Object, annotation string) ([]string, bool) {
	var names []string
	err := json.Unmarshal([]byte(tenant.GetAnnotations()[annotation]), &names)
	return names, err == nil
}

// formerClusters returns the clusters that may have a restored tenant. Without the annotation, that is each one with an agent.
func (c *tenantController) formerClusters(
	ctx context.Context, tenant *storedTenant, fleet map[string]*clusterv1.ManagedCluster,
) ([]string, error) {
	names, recorded := clustersIn(tenant, clustersAnnotation)
	if recorded {
		return names, nil
	}
	var withAgent []string
	for name, cluster := range fleet {
		addon, err := c.inputs.addon(ctx, name)
		if err != nil {
			return nil, err
		}
		if keepsAgent(cluster, addon) {
			withAgent = append(withAgent, name)
		}
	}
	return withAgent, nil
}
