package fleetpermission

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/placement"
)

// A parent follows its Placements by package placement's rules, under which an outage takes nothing away. This file adds
// what the parent's own spec says. That is intent, and so waits for no Placement and no cluster.

// selector decides which clusters are to have a child.
type selector struct {
	choice *placement.Choice
	// refs is empty for a parent that is to have no children at all.
	refs sets.Set[string]
	// named is nil unless spec.clusters is set.
	named sets.Set[string]
}

// newSelector takes nil for a parent that is gone for good.
func newSelector(parent *Parent, choice *placement.Choice) selector {
	s := selector{choice: choice, refs: sets.New[string]()}
	if parent == nil || parent.isDeleting() || len(parent.Faults) > 0 {
		return s
	}
	for _, ref := range parent.Spec.PlacementRefs {
		s.refs.Insert(ref.Name)
	}
	if parent.Spec.Clusters != nil {
		s.named = sets.New(parent.Spec.Clusters...)
	}
	return s
}

// rulesOut reports whether the spec, or the cluster's deletion, leaves a cluster out whatever the Placements say.
// The cluster is nil if it does not exist.
func (s selector) rulesOut(name string, cluster *clusterv1.ManagedCluster) bool {
	isDetaching := cluster != nil && cluster.DeletionTimestamp != nil
	return len(s.refs) == 0 || s.named != nil && !s.named.Has(name) || isDetaching
}

// isGivenUp reports whether a cluster is not selected, and the spec has dropped every Placement that gave it its child.
func (s selector) isGivenUp(name string, from origin) bool {
	return !s.choice.Clusters.Has(name) && from != unknownOrigin && !s.refs.HasAny(from.placements()...)
}

// selected returns the clusters that are to have a child.
func (s selector) selected(clusters placement.Clusters) []string {
	return slices.DeleteFunc(s.choice.Clusters.UnsortedList(), func(name string) bool { return s.rulesOut(name, clusters[name]) })
}

// standing follows one cluster of a parent.
type standing struct {
	placement.Selection
	origin origin
	// missingSince is zero while the ManagedCluster exists.
	missingSince time.Time
	// hasLeft means that the ManagedCluster is being deleted, or has been missing for the whole grace period.
	hasLeft bool
}

// next returns a cluster's next standing, and how soon time alone would change it, or zero.
func (s selector) next(
	last standing, name string, cluster *clusterv1.ManagedCluster, gracePeriod time.Duration, now time.Time,
) (next standing, changesIn time.Duration) {
	next = standing{origin: last.origin, hasLeft: cluster != nil && cluster.DeletionTimestamp != nil}
	next.Selection, changesIn = last.Next(s.choice, name, cluster, gracePeriod, now)
	if cluster == nil {
		// It may be on its way back from a backup.
		next.missingSince = validity.Earlier(last.missingSince, now)
		changesIn = max(next.missingSince.Add(gracePeriod).Sub(now), 0)
		next.hasLeft = changesIn == 0
	}
	if next.hasLeft || s.rulesOut(name, cluster) || s.isGivenUp(name, last.origin) {
		next.Selection = placement.Selection{State: placement.Deselected}
	}
	switch next.State {
	case placement.Selected:
		next.origin = s.originOf(name, last.origin)
	case placement.Deselected:
		next.origin = leaving
	}
	return next, changesIn
}

// originOf returns the origin of a selected cluster.
func (s selector) originOf(name string, last origin) origin {
	var placements []string
	for _, selecting := range s.choice.SelectedBy[name] {
		placements = append(placements, selecting.Name)
	}
	// A Placement that cannot say what it wants may still want the cluster.
	if !s.choice.Settled() {
		stillNamed := slices.DeleteFunc(last.placements(), func(ref string) bool { return !s.refs.Has(ref) })
		placements = append(placements, stillNamed...)
	}
	return originOf(placements)
}

// Children returns the children that the parent has once every delay has passed, in the order of their clusters.
// The choice is the answer to Placements. The function reports whether a cluster has a child now.
func (p *Parent) Children(
	choice *placement.Choice, clusters placement.Clusters, hasChild func(cluster string) bool, now time.Time,
) []*rbacv1alpha1.ClusterPermission {
	s, recorded, hasEnded := newSelector(p, choice), recordOf(p), p.PhaseAt(now) == validity.Ended
	var children []*rbacv1alpha1.ClusterPermission
	for _, name := range slices.Sorted(maps.Keys(clusters)) {
		if s.rulesOut(name, clusters[name]) || s.isGivenUp(name, recorded[name]) {
			continue
		}
		state := choice.Outcome(clusters[name])
		getsOne := state == placement.Selected && !hasEnded
		if getsOne || state != placement.Deselected && hasChild(name) {
			children = append(children, p.Child(name))
		}
	}
	return children
}
