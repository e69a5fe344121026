// Package soak edits permissions and tenants at random while it breaks the fleet at random, and holds
// the clusters to a model of the specs. A seed fixes the actions and their order, but not their timing.
package soak

import (
	"context"
	"errors"
	"flag"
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
	seedFlag = flag.String("seed", "1", `a number, or "random"`)
	rounds   = flag.Int("rounds", shortRun, "how many rounds to play")
)

// No check depends on these timers. They are short so that a round need not wait long for them.
var chartValues = map[string]string{"gracePeriod": "10s", "agent.heartbeat": "2s", "hub.leaseDuration": "5s"}

func TestSoak(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a fleet")
	}
	seed, err := strconv.ParseUint(*seedFlag, 10, 64)
	if *seedFlag == "random" {
		seed, err = rand.Uint64N(1_000_000), nil
	}
	if err != nil {
		t.Fatalf(`-seed is %q; want a number or "random"`, *seedFlag)
	}
	t.Logf("Seed %d", seed)

	ctx, fail := context.WithCancelCause(t.Context())
	defer fail(nil)
	r := start(ctx, t, fail)
	plans := newPlanner(seed)
	for round := 1; round <= *rounds; round++ {
		began, steps := time.Now(), plans.round()
		if err := r.play(ctx, round, steps); err != nil {
			t.Fatalf("%s\n\nRound %d failed: %v\n\nRepeat it with: make soak SEED=%d ROUNDS=%d", strings.Join(r.actions, "\n"), round, err, seed, round)
		}
		t.Logf("Round %d: %d steps in %.0fs; %d reports of Ready checked so far", round, len(steps), time.Since(began).Seconds(), r.watcher.claimsChecked())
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
	dir, err := os.MkdirTemp("", "fleetward-soak-")
	must(err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("The fleet's logs are in %s, where history.log has each step and write", filepath.Join(dir, "logs"))
			return
		}
		must(os.RemoveAll(dir))
	})
	fleet, err := sandbox.Start(ctx, sandbox.Options{Dir: dir, Clusters: clusters, ChartValues: chartValues})
	must(err)
	t.Cleanup(func() { must(errors.Join(fleet.Stop(), fleet.Crashes())) })
	history, err := os.Create(filepath.Join(dir, "logs", "history.log"))
	must(err)
	t.Cleanup(func() { must(history.Close()) })

	r, err := newRunner(fleet, newWatcher(history, fail), fail)
	must(err)
	t.Cleanup(r.background.Wait)
	r.background.Go(func() { fail(fleet.Follow(ctx, r.watcher.see)) })
	for _, cluster := range clusters {
		for _, object := range foreignObjects() {
			must(r.clients[cluster].Create(ctx, object))
		}
	}
	must(r.catchUp(ctx))
	r.watcher.begin()
	return r
}
