// Package soak edits permissions and tenants at random while it breaks the fleet at random, and holds
// the clusters to a model of the specs. A seed fixes the actions and their order, but not their timing.
package soak

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/fleetward/fleetward/test/sandbox"
)

var (
	seedFlag = flag.String("seed", "1", `the first seed: a number, or "random"`)
	seeds    = flag.Uint64("seeds", 1, "how many consecutive seeds to play, each on a fleet of its own")
	rounds   = flag.Int("rounds", shortRun, "how many rounds to play of each seed")
)

// No check depends on these timers. They are short so that a round need not wait long for them.
var chartValues = map[string]string{"gracePeriod": "10s", "agent.heartbeat": "2s", "hub.leaseDuration": "5s"}

// A short run must have seen each of these, whatever its seed.
const (
	childrenKept    = "children kept under a broken Placement"
	childrenDropped = "children taken away by a Placement"
	parentsExpired  = "writes of a FleetPermission that has expired"
)

func TestSoak(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a fleet")
	}
	first, err := strconv.ParseUint(*seedFlag, 10, 64)
	if *seedFlag == "random" {
		first, err = rand.Uint64N(1_000_000), nil
	}
	if err != nil {
		t.Fatalf(`-seed is %q; want a number or "random"`, *seedFlag)
	}
	if *seeds < 1 || *rounds < 1 {
		t.Fatalf("-seeds is %d and -rounds is %d; want at least 1 of each", *seeds, *rounds)
	}
	for i := range *seeds {
		t.Run(fmt.Sprint("seed ", first+i), func(t *testing.T) {
			t.Parallel()
			playSeed(t, first+i)
		})
	}
}

func playSeed(t *testing.T, seed uint64) {
	ctx, fail := context.WithCancelCause(t.Context())
	defer fail(nil)
	r := start(ctx, t, fail)
	plans := newPlanner(seed)
	for round := 1; round <= *rounds; round++ {
		began, steps := time.Now(), plans.round()
		if err := r.play(ctx, round, steps); err != nil {
			t.Fatalf("%s\n\nRound %d failed: %v\n\nRepeat it with: make soak SEED=%d ROUNDS=%d\nAmong the logs, history.log has each step and write.",
				strings.Join(r.actions, "\n"), round, err, seed, round)
		}
		t.Logf("Round %d: %d steps in %.0fs", round, len(steps), time.Since(began).Seconds())
	}
	t.Logf("What happened, and how often:\n%s", r.watcher.summary())
	for _, what := range []string{childrenKept, childrenDropped, parentsExpired} {
		if *rounds >= shortRun && r.watcher.count(what) == 0 {
			t.Errorf("The run had no %s", what)
		}
	}
}

// start brings up a fleet that is being watched, and has other people's objects in it.
func start(ctx context.Context, t *testing.T, fail context.CancelCauseFunc) *runner {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	fleet, err := sandbox.StartForTest(t, sandbox.Options{Clusters: clusters, ChartValues: chartValues})
	must(err)
	history, err := os.Create(filepath.Join(fleet.LogDir(), "history.log"))
	must(err)
	t.Cleanup(func() { must(history.Close()) })

	r, err := newRunner(fleet, newWatcher(history), fail)
	must(err)
	t.Cleanup(r.background.Wait)
	r.background.Go(func() { fail(r.watcher.Follow(ctx, fleet, r.watcher.see)) })
	must(r.createClusterSets(ctx))
	for _, cluster := range clusters {
		must(r.clients[cluster].Create(ctx, labelledNamespace(annex, purgingTenants[0])))
		must(r.clients[cluster].Create(ctx, labelledNamespace(crowded, crowdedTenant)))
		for _, object := range foreignObjects() {
			must(r.clients[cluster].Create(ctx, object))
		}
	}
	must(r.catchUp(ctx))
	r.watcher.begin()
	return r
}
