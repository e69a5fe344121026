// Package ocm holds what is the same whether OCM's own programs or the stand-ins run a fleet:
// CRDs, identities, rights, and the issuing of an addon's credential.
package ocm

import (
	"context"

	"k8s.io/client-go/rest"

	"github.com/fleetward/fleetward/test/sandbox/internal/controlplane"
)

const (
	// AgentNamespace is the klusterlet's namespace on a managed cluster.
	AgentNamespace = "open-cluster-management-agent"
	// AddonNamespace is where addon agents are installed by default.
	AddonNamespace = AgentNamespace + "-addon"
	// ClustersGroup holds every managed cluster's identity on the hub.
	ClustersGroup = "system:open-cluster-management:managed-clusters"
	// AgentID tells one klusterlet of a cluster from another.
	AgentID = "sandbox"
)

// Hub is OCM's side of a hub cluster.
type Hub interface {
	// Join registers a cluster under that name and returns its running klusterlet.
	Join(ctx context.Context, name string, cluster *controlplane.Plane) (Klusterlet, error)
	// EnableAddon creates a ManagedClusterAddOn, if there is none.
	EnableAddon(ctx context.Context, addon, cluster string) error
	// Close stops what runs inside this process.
	Close() error
}

// Klusterlet is OCM's registration agent and work agent on one cluster.
type Klusterlet interface {
	Start(ctx context.Context) error
	Stop(ctx context.Context) error
	Kill(ctx context.Context) error
	Metrics(ctx context.Context) (string, error)
	LogFiles() []string
}

// ClusterIdentity returns the credential that a cluster's klusterlet has on the hub.
func ClusterIdentity(hub *controlplane.Plane, cluster string) (*rest.Config, error) {
	group := "system:open-cluster-management:" + cluster
	return hub.User(group+":"+AgentID, group, ClustersGroup)
}
