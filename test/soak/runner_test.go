package soak

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetward/fleetward/test/replay"
	"github.com/fleetward/fleetward/test/sandbox"
)

const (
	patience = 3 * time.Minute
	// lull is how long a round lingers on a step that is held up, or on a fleet that is quiet. It only
	// shapes how steps overlap: no check relies on it.
	lull = 150 * time.Millisecond
)

// runner plays steps on a fleet.
type runner struct {
	fleet *sandbox.Fleet
	// configs and clients are an administrator's, for each cluster.
	configs map[string]*rest.Config
	clients map[string]client.Client
	watcher *watcher
	fail    context.CancelCauseFunc

	background sync.WaitGroup
	// lanes has, for each, a channel that its last step closes.
	lanes map[string]chan struct{}
	// actions are the steps of the present round so far.
	actions []string

	backup, unrestored []client.Object
}

func newRunner(fleet *sandbox.Fleet, w *watcher, fail context.CancelCauseFunc) (*runner, error) {
	r := &runner{
		fleet: fleet, watcher: w, fail: fail,
		configs: map[string]*rest.Config{}, clients: map[string]client.Client{}, lanes: map[string]chan struct{}{},
	}
	for _, name := range append([]string{sandbox.HubName}, clusters...) {
		config := rest.CopyConfig(r.cluster(name).Config)
		config.Timeout, config.WarningHandlerWithContext = time.Minute, rest.NoWarnings{}
		admin, err := client.New(config, client.Options{Scheme: replay.Scheme})
		if err != nil {
			return nil, err
		}
		r.configs[name], r.clients[name] = config, admin
	}
	return r, nil
}

func (r *runner) cluster(name string) *sandbox.Cluster {
	return cmp.Or(r.fleet.Cluster(name), r.fleet.Hub)
}

func (r *runner) hub() client.Client { return r.clients[sandbox.HubName] }

// play returns the first failure of a step or of an invariant.
func (r *runner) play(ctx context.Context, round int, steps []step) error {
	r.actions = nil
	for i, s := range steps {
		if ctx.Err() != nil {
			break
		}
		r.actions = append(r.actions, fmt.Sprintf("%d.%d %s", round, i+1, s.what))
		r.watcher.logf("step %s", r.actions[len(r.actions)-1])
		r.take(ctx, s)
		r.watcher.letRun(s.writes)
	}
	return context.Cause(ctx)
}

func (r *runner) take(ctx context.Context, s step) {
	do := func() {
		if err := s.do(ctx, r); err != nil {
			r.fail(fmt.Errorf("%.80s: %w", s.what, err))
		}
	}
	if s.lane == "" {
		do()
		return
	}
	previous, done := r.lanes[s.lane], make(chan struct{})
	r.lanes[s.lane] = done
	r.background.Go(func() {
		defer close(done)
		if previous != nil {
			<-previous
		}
		do()
	})
	// The step may be waiting for a fault that a later step lifts.
	select {
	case <-done:
	case <-time.After(lull):
	}
}

// drain waits for the steps in all lanes.
func (r *runner) drain(ctx context.Context) error {
	for _, done := range r.lanes {
		<-done
	}
	return context.Cause(ctx)
}

// catchUp waits until the watcher has seen every write made so far.
func (r *runner) catchUp(ctx context.Context) error {
	var caughtUp func() error
	err := persist(ctx, func() (err error) {
		caughtUp, err = r.watcher.Mark(ctx, r.hub())
		return err
	})
	if err != nil {
		return err
	}
	return persist(ctx, caughtUp)
}

// persist tries until it succeeds, and otherwise returns the last error.
func persist(ctx context.Context, try func() error) (err error) {
	_ = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		err = try()
		return err == nil, nil
	})
	return cmp.Or(context.Cause(ctx), err)
}
