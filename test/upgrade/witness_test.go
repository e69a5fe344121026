package upgrade

import (
	"fmt"
	"log"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/test/replay"
	"github.com/fleetward/fleetward/test/sandbox"
)

// witness checks every write to the fleet, from the moment at which the upgrade begins.
type witness struct {
	replay.Follower
	history *log.Logger

	// before is the fleet as the release made it. It is nil until then.
	before replay.Fleet
	// least and most bound the access on each cluster. They differ only while an edit is on its way.
	least, most map[string]sets.Set[replay.Grant]
	// revoked are the objects that go with the leaver.
	revoked sets.Set[replay.Key]
	// mayWake is set once the test has asked the tenant to wake.
	mayWake bool
}

// watchForHarm takes the fleet as it is now for what the upgrade has to keep.
func (f *fixture) watchForHarm() {
	f.catchUp()
	f.witness.edit(func(w *witness) {
		w.before = w.States.Clone()
		w.least = map[string]sets.Set[replay.Grant]{}
		w.most = map[string]sets.Set[replay.Grant]{}
		for _, cluster := range clusters {
			w.most[cluster] = w.States[cluster].Access(replay.IsPerson)
			w.least[cluster] = w.most[cluster].Clone()
		}
	})
}

func (w *witness) edit(change func(*witness)) {
	w.Lock()
	defer w.Unlock()
	change(w)
}

func (w *witness) check(write *replay.Write) error {
	w.history.Print(write)
	if w.before == nil {
		return nil
	}
	// Nothing can be recreated without being deleted first.
	madeByRelease := w.before[write.Cluster][write.Key] != nil
	if write.Deletes() && madeByRelease && !w.revoked.Has(write.Key) {
		return fmt.Errorf("%s on %s was deleted", write.Key, write.Cluster)
	}
	if write.Cluster == sandbox.HubName {
		return checkUsageGrows(write)
	}
	if write.Key.IsRBAC() {
		have := w.States[write.Cluster].Access(replay.IsPerson)
		if err := replay.CompareAccess(have, w.least[write.Cluster], w.most[write.Cluster]); err != nil {
			return fmt.Errorf("after a write to %s, %s has %w", write.Key, write.Cluster, err)
		}
	}
	_, isTenants := awakeReplicas[write.Key.String()]
	if isTenants && !w.mayWake && replicasOf(write.After) > 0 {
		return fmt.Errorf("%s woke before it was asked to", write.Key)
	}
	return nil
}

func checkUsageGrows(write *replay.Write) error {
	before, wasRecord := write.Before.(*fleetwardv1alpha1.UsageRecord)
	after, isRecord := write.After.(*fleetwardv1alpha1.UsageRecord)
	if !wasRecord || !isRecord {
		return nil
	}
	had, has := usageIn(before), usageIn(after)
	for _, namespace := range slices.Sorted(maps.Keys(had.coreSeconds)) {
		if has.coreSeconds[namespace] < had.coreSeconds[namespace] {
			return fmt.Errorf("in %s, the usage of %s fell from %v to %v", write.Key, namespace, had.coreSeconds[namespace], has.coreSeconds[namespace])
		}
	}
	return nil
}
