package soak

import (
	"fmt"
	"io"
	"log"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/test/replay"
	"github.com/fleetward/fleetward/test/sandbox"
)

// place is a namespace on a cluster.
type place struct{ cluster, namespace string }

// watcher checks each write against the whole fleet as it was at that moment.
type watcher struct {
	replay.Follower
	history *log.Logger
	wrote   chan struct{}
	// losing is set while the test itself removes the hub's finalizers.
	losing atomic.Bool
	// expired is set while the expiring grant has ended, and has been seen to be gone.
	expired atomic.Bool

	// The Follower's lock guards the rest.

	// original is the fleet before the first edit. It is nil until then.
	original replay.Fleet
	foreign  sets.Set[replay.Key]
	recent   recent
	ties     map[place]*tie
	// tamperedWith has the resource versions that the test has overwritten.
	tamperedWith map[string]map[replay.Key]string
	// untampered has, for each object that is yet to be repaired, what it was before.
	untampered replay.Fleet
	// tally counts what really happened, since many steps may be refused or find nothing to act on.
	tally map[string]int
}

func newWatcher(history io.Writer) *watcher {
	w := &watcher{
		history:      log.New(history, "", log.Lmicroseconds|log.LUTC),
		wrote:        make(chan struct{}),
		foreign:      sets.New[replay.Key](),
		ties:         map[place]*tie{},
		tamperedWith: map[string]map[replay.Key]string{},
		untampered:   replay.Fleet{},
		tally:        map[string]int{},
	}
	for _, object := range foreignObjects() {
		w.foreign.Insert(replay.KeyOf(object))
	}
	for _, cluster := range clusters {
		w.untampered[cluster] = replay.State{}
		w.tamperedWith[cluster] = map[replay.Key]string{}
		w.ties[place{cluster, annex}] = &tie{}
		w.ties[place{cluster, crowded}] = &tie{}
	}
	return w
}

func (w *watcher) logf(format string, args ...any) { w.history.Printf(format, args...) }

func (w *watcher) hub() replay.State { return w.States[sandbox.HubName] }

// begin starts the checks.
func (w *watcher) begin() {
	w.Lock()
	defer w.Unlock()
	w.original = w.States.Clone()
	w.recent = newRecent(w.hub())
}

func (w *watcher) summary() string {
	w.Lock()
	defer w.Unlock()
	var lines []string
	for _, what := range slices.Sorted(maps.Keys(w.tally)) {
		lines = append(lines, fmt.Sprintf("%6d %s", w.tally[what], what))
	}
	return strings.Join(lines, "\n")
}

func (w *watcher) count(what string) int {
	w.Lock()
	defer w.Unlock()
	return w.tally[what]
}

// letRun waits for so many writes, or for a lull.
func (w *watcher) letRun(writes int) {
	for range writes {
		select {
		case <-w.wrote:
		case <-time.After(lull):
			return
		}
	}
}

func (w *watcher) see(write *replay.Write) error {
	if w.original == nil {
		return nil
	}
	w.history.Print(write)
	select {
	case w.wrote <- struct{}{}:
	default:
	}
	w.recent.add(write)
	w.trackTies(write)
	w.trackPurges(write)
	err := w.checkWrite(write)
	if err != nil {
		w.logf("failure: %v", err)
	}
	return err
}
