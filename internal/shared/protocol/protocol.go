// Package protocol is the contract between the hub and the agent: the names, annotations, conditions and reasons that
// one side writes and the other reads. The kubectl plugin reads them too.
//
// These values are stored on users' clusters, and the two sides may run different releases. Add to them, and never
// change one.
//
// A stored name that only one side uses is not here, and is just as fixed. It is declared beside the code that writes
// it: the hub's in pkg/work, pkg/clusterpermission, pkg/tenant and the hub's internal packages, the agent's under
// internal/agent, and those of showback's kinds in api/fleetward. Search for "fleetward.io/" to list them.
//
// Start with key.go, which identifies an object, then conditions.go, which is how the agent reports on one.
package protocol

import (
	"slices"
	"strings"

	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/fleetward/fleetward/internal/shared/text"
)

const (
	// AddonName names the OCM addon, and the agent's Leases on both the hub and its own cluster.
	AddonName = "fleetward"
	// AgentName names the agent's Deployment, ServiceAccount and Service, and is the source of its Events.
	AgentName = "fleetward-agent"
	// SpareAccountName names the ServiceAccount, in the agent's namespace on the hub, that outlasts OCM's account for it.
	SpareAccountName = "fleetward-spare"
	// AgentRole is the agent's ClusterRole, which is created and deleted with the addon.
	AgentRole = "fleetward:agent"
	// AggregateToAgentLabel adds the rules of a ClusterRole to AgentRole, if its value is "true".
	AggregateToAgentLabel = "fleetward.io/aggregate-to-agent"
	// OpenShiftClaim is the ClusterClaim that only an OpenShift cluster has.
	OpenShiftClaim = "id.openshift.io"
	// FieldManager is the name under which hub and agent write.
	FieldManager = "fleetward"
	// Finalizer keeps a source, an addon or an agent's work from being deleted until its effects are undone.
	Finalizer = "fleetward.io/cleanup"
	// ClusterLabel marks a hub namespace as created for the agent of the cluster that it names.
	ClusterLabel = "fleetward.io/cluster"
)

// Annotations on works.
const (
	// SourceAnnotation names what a work was rendered from, as "<kind>/<name>".
	SourceAnnotation = "fleetward.io/source"
	// ShardsAnnotation lists all works of the source, so that the agent can tell an object that
	// was withdrawn from one whose work has yet to arrive.
	ShardsAnnotation = "fleetward.io/parts"
	// TakeOverAnnotation lists the klusterlet's works whose objects the agent may take over.
	TakeOverAnnotation = "fleetward.io/take-over"
)

// AgentNamespace returns the hub namespace that contains the works of a cluster's agent.
func AgentNamespace(cluster string) string {
	const limit = 63
	name := AddonName + "-" + cluster
	if len(name) <= limit {
		return name
	}
	return text.Name(name, text.Hash(cluster), limit)
}

// TopologyClaim is the ClusterClaim that says where an OpenShift cluster's control plane runs.
const TopologyClaim = "controlplanetopology.openshift.io"

// IsOpenShift reports whether a cluster, which may be nil, runs OpenShift.
func IsOpenShift(cluster *clusterv1.ManagedCluster) bool {
	if cluster == nil {
		return false
	}
	isOpenShiftClaim := func(claim clusterv1.ManagedClusterClaim) bool { return claim.Name == OpenShiftClaim }
	return cluster.Labels["vendor"] == "OpenShift" || slices.ContainsFunc(cluster.Status.ClusterClaims, isOpenShiftClaim)
}

// SplitList reads an annotation whose value is comma-separated names.
func SplitList(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return r == ',' })
}
