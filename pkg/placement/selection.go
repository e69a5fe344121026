package placement

import (
	"time"

	clusterv1 "open-cluster-management.io/api/cluster/v1"
)

const (
	// settleDelay is how long a cluster must be absent from complete decisions before it is deselected.
	// OCM rewrites the decisions one by one, and in between they can look complete by chance.
	settleDelay = 5 * time.Second
	// returnDelay gives OCM time to select a cluster again after it has been unavailable.
	returnDelay = 2 * time.Minute
)

// State says whether a cluster is to have an object.
type State int

const (
	// Selected is for a cluster that is in the choice.
	Selected State = iota
	// Retained is for a cluster that is no longer selected, and keeps what it has until that is known to be intended.
	Retained
	// Deselected is for a cluster that is to lose what it has.
	Deselected
)

// Selection follows one cluster from selected, through retained, to deselected. The zero value is ready for use.
type Selection struct {
	State State
	// absentSince is when the cluster was first seen to be schedulable and yet absent from a settled choice.
	absentSince time.Time
}

// Next returns the selection that follows from a choice, and how soon time alone would change it, or zero.
// The cluster is nil if it does not exist. One that has been down is retained for two minutes once it is back, or for
// the hub's grace period if that is shorter.
func (s Selection) Next(
	chosen *Choice, name string, cluster *clusterv1.ManagedCluster, gracePeriod time.Duration, now time.Time,
) (Selection, time.Duration) {
	switch {
	case chosen.Clusters.Has(name):
		return Selection{State: Selected}, 0
	case s.State == Deselected:
		return Selection{State: Deselected}, 0
	case chosen.MayOverlook(name, cluster):
		return Selection{State: Retained}, 0
	}

	if s.absentSince.IsZero() {
		s.absentSince = now
	}
	returned, _ := schedulableSince(cluster)
	left := max(s.absentSince.Add(settleDelay).Sub(now), returned.Add(min(returnDelay, gracePeriod)).Sub(now))
	if left > 0 {
		return Selection{State: Retained, absentSince: s.absentSince}, left
	}
	return Selection{State: Deselected}, 0
}

// Outcome returns the state that a cluster ends in if nothing changes. The cluster must not be nil.
func (c *Choice) Outcome(cluster *clusterv1.ManagedCluster) State {
	// These times are so far apart that every delay has passed.
	longAgo, farAhead := time.Unix(1, 0), time.Unix(1<<33, 0)
	next, _ := Selection{absentSince: longAgo}.Next(c, cluster.Name, cluster, 0, farAhead)
	return next.State
}
