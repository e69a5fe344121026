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
	// added are the refs that the spec did not have when the clusters' origins were last worked out.
	added []string
	// named is nil unless spec.clusters is set.
	named sets.Set[string]
}

// newSelector takes nil for a parent that is gone for good. The last refs are those that the clusters' origins go by.
func newSelector(parent *Parent, choice *placement.Choice, lastRefs []string) selector {
	s := selector{choice: choice, refs: sets.New[string]()}
	if parent == nil || parent.isDeleting() || len(parent.Faults) > 0 {
		return s
	}
	s.refs.Insert(parent.refs()...)
	s.added = s.refs.Difference(sets.New(lastRefs...)).UnsortedList()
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

// successorsOf returns the Placements that may still want a cluster: those of its origin that the spec has kept, and
// any that the spec has just added. A new Placement may be misspelt or yet to be scheduled, so it takes a cluster away
// only by package placement's rules.
func (s selector) successorsOf(from origin) []string {
	if from == leaving {
		return nil
	}
	kept := slices.DeleteFunc(from.placements(), func(ref string) bool { return !s.refs.Has(ref) })
	return append(kept, s.added...)
}

// isGivenUp reports whether a cluster is not selected, and the spec has dropped every Placement that may want it.
func (s selector) isGivenUp(name string, from origin) bool {
	return !s.choice.Clusters.Has(name) && from != unknownOrigin && len(s.successorsOf(from)) == 0
}

// selected returns the clusters that are to have a child.
func (s selector) selected(clusters placement.Clusters) []string {
	return slices.DeleteFunc(s.choice.Clusters.UnsortedList(), func(name string) bool { return s.rulesOut(name, clusters[name]) })
}

// membership says whether one cluster is to have a child of a parent, and why.
type membership struct {
	placement.Selection
	origin origin
	// missingSince is zero while the ManagedCluster exists.
	missingSince time.Time
	// hasLeft means that the ManagedCluster is being deleted, or has been missing for the whole grace period.
	hasLeft bool
}

// next returns a cluster's next membership, and how soon time alone would change it, or zero.
func (s selector) next(
	last membership, name string, cluster *clusterv1.ManagedCluster, gracePeriod time.Duration, now time.Time,
) (next membership, changesIn time.Duration) {
	next = membership{origin: last.origin, hasLeft: cluster != nil && cluster.DeletionTimestamp != nil}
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
	switch {
	case next.State == placement.Selected:
		next.origin = s.originOf(name, cluster, last.origin)
	case next.State == placement.Deselected:
		next.origin = leaving
	case last.origin != unknownOrigin:
		next.origin = originOf(s.successorsOf(last.origin))
	}
	return next, changesIn
}

// originOf returns the origin of a selected cluster.
func (s selector) originOf(name string, cluster *clusterv1.ManagedCluster, last origin) origin {
	var placements []string
	for _, selecting := range s.choice.SelectedBy[name] {
		placements = append(placements, selecting.Name)
	}
	// A cluster that is getting its first child has nothing that another Placement could keep for it.
	if last != unknownOrigin && s.choice.MayOverlook(name, cluster) {
		placements = append(placements, s.successorsOf(last)...)
	}
	return originOf(placements)
}

// Children returns the children that the parent has once every delay has passed, in the order of their clusters.
// The choice is the answer to Placements. The function reports whether a cluster has a child now.
func (p *Parent) Children(
	choice *placement.Choice, clusters placement.Clusters, hasChild func(cluster string) bool, now time.Time,
) []*rbacv1alpha1.ClusterPermission {
	s, recorded, hasEnded := newSelector(p, choice, recordedRefs(p)), recordOf(p), p.PhaseAt(now) == validity.Ended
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
