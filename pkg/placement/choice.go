// Package placement chooses clusters by OCM's Placements, by one set of rules for every kind that has placementRefs.
//
// OCM drops a cluster from a decision for many reasons that nobody intended: the cluster is down, a ManagedClusterSet has
// lost its binding, or the hub is being restored. So a Choice (choice.go) says how far it can be trusted, and a Selection
// (selection.go) takes nothing from a cluster until its absence is known to be meant.
//
// The hub chooses through its one Watch (watch.go), and the plugin through NewFinder (objects.go). Both run finder.go.
package placement

import (
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/work"
)

// These are the reasons of a choice's faults.
const (
	ReasonBroken   = "PlacementBroken"
	ReasonNotFound = "PlacementNotFound"
)

const (
	refsField       = "spec.placementRefs"
	maxMessageBytes = 500
)

// Choice is the set of clusters that an object asks for, and how far that can be trusted.
type Choice struct {
	// Clusters exist, are in a decision, and are in a ManagedClusterSet that is bound in its Placement's namespace.
	Clusters sets.Set[string]
	// Certain leaves out the clusters that only a broken Placement names.
	Certain sets.Set[string]
	// SelectedBy has, for each of the clusters, the Placements that select it.
	SelectedBy map[string][]types.NamespacedName
	// While there is a fault or a wait, a cluster's absence from the choice means nothing.
	Faults []source.Fault
	Waits  []work.Problem
	// Warnings name the decisions that count for nothing.
	Warnings []string
	// Unbound has the clusters whose ManagedClusterSet has lost its binding, each with that fault.
	Unbound map[string]source.Fault

	unknown bool
	// everBound is the next value of SetsAnnotation, or nil to leave that as it is.
	everBound setsByNamespace
}

// NewChoice returns a settled choice of no cluster.
func NewChoice() *Choice {
	return &Choice{
		Clusters: sets.New[string](), Certain: sets.New[string](),
		SelectedBy: map[string][]types.NamespacedName{}, Unbound: map[string]source.Fault{},
	}
}

// UnknownChoice is for an object whose placementRefs could not be read. It selects nothing, and takes nothing away.
func UnknownChoice() *Choice {
	chosen := NewChoice()
	chosen.unknown = true
	return chosen
}

// Settled reports whether the absence of a cluster from the choice can be believed.
func (c *Choice) Settled() bool { return !c.unknown && len(c.Faults)+len(c.Waits) == 0 }

// LostToUnboundSet reports whether a cluster is out of the choice only because its set is not bound.
func (c *Choice) LostToUnboundSet(cluster string) bool {
	_, unbound := c.Unbound[cluster]
	return unbound && !c.Clusters.Has(cluster)
}

// MayOverlook reports whether a Placement that leaves a cluster out may want it all the same. The cluster is nil if it
// does not exist.
func (c *Choice) MayOverlook(name string, cluster *clusterv1.ManagedCluster) bool {
	_, schedulable := schedulableSince(cluster)
	_, unbound := c.Unbound[name]
	return !c.Settled() || unbound || !schedulable
}

func faultf(field, reason, format string, args ...any) source.Fault {
	return source.Fault{Field: field, Reason: reason, Message: text.Shorten(fmt.Sprintf(format, args...), maxMessageBytes)}
}
