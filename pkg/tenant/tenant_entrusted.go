package tenant

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// While a Placement is broken, a cluster keeps a tenant that it has, and follows its edits. If the hub has lost that
// cluster's works and report, only the agent says that it has the tenant. That is not enough, since any cluster could
// then ask for any tenant. So the hub keeps a record of its own, of the clusters that it has entrusted with the tenant.
//
// Neither the Tenant's status nor clustersAnnotation can serve as that record. They also list the clusters that the
// tenant is leaving, and those that merely claim to have it.

// entrustedAnnotation lists the clusters that a Tenant was given to, and has not been taken from since.
const entrustedAnnotation = "fleetward.io/entrusted"

// entrustedClusters reads entrustedAnnotation.
func entrustedClusters(tenant metav1.Object) sets.Set[string] {
	names, _ := clustersIn(tenant, entrustedAnnotation)
	return sets.New(names...)
}

// entrusted returns the clusters for entrustedAnnotation, given those that it lists now.
func (s *tenantState) entrusted(before sets.Set[string], chosen *choice) sets.Set[string] {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := chosen.Clusters.Clone()
	// During a restore a cluster may have no target yet, as when its addon is not back.
	if !chosen.Settled() {
		next = next.Union(before)
	}
	for name, cluster := range s.clusters {
		// Only a cluster that was given the tenant gets a TenantReport to answer.
		wasGiven := before.Has(name) || cluster.carryOver.lastAnswer != nil
		switch {
		case cluster.selection.State == deselected:
			next.Delete(name)
		case wasGiven && s.isOn(name):
			next.Insert(name)
		}
	}
	return next
}
