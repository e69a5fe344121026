package apply

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"

	"github.com/fleetward/fleetward/internal/urgency"
)

const (
	// More passes at once would only make every request slower. Revocations have slots of their
	// own, so that they never wait for a long pass.
	slots, expressSlots = 8, 4
	// A pass gives up its slot when one step takes this long, so that one source's hanging
	// requests, as to a dead webhook, hold up no other source.
	stepLimit = 500 * time.Millisecond
	// turnLimit does the same for a pass that is merely long.
	turnLimit = 10 * time.Second
	// courtesy is how long in all a pass pauses for others' revocations, which so meet an idle API server.
	courtesy     = 500 * time.Millisecond
	longestRetry = 20 * time.Second
)

// dispatcher decides which source has a pass next.
type dispatcher struct {
	priorityqueue.PriorityQueue[string]
	backoff  workqueue.TypedRateLimiter[string]
	failures urgency.Failures
	// revoking is closed when the latest revocation's pass ends.
	revoking atomic.Pointer[chan struct{}]

	mu sync.Mutex
	// urgent holds the sources that are queued as revocations, and running those that have a pass.
	urgent, running sets.Set[string]
	// stirred says that an urgent source may have become free to run.
	stirred chan struct{}
}

// turn is one source's pass, as the dispatcher sees it.
type turn struct {
	source string
	rank   int
	// stepped tells the dispatcher that the pass is getting on.
	stepped func()
}

func newDispatcher(clock clock.WithDelayedExecution) *dispatcher {
	d := &dispatcher{
		backoff: workqueue.NewTypedItemExponentialFailureRateLimiter[string](50*time.Millisecond, longestRetry),
		urgent:  sets.New[string](), running: sets.New[string](), stirred: make(chan struct{}, 1),
	}
	d.PriorityQueue = urgency.NewQueue("", d.backoff, clock)
	return d
}

func (d *dispatcher) add(source string, rank int) {
	d.update(func() {
		if urgency.Add(d.PriorityQueue, rank, source); rank == urgency.Revocation {
			d.urgent.Insert(source)
		}
	})
}

func (d *dispatcher) update(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
	select {
	case d.stirred <- struct{}{}:
	default:
	}
}

func (d *dispatcher) hurried() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return !d.running.IsSuperset(d.urgent)
}

// retry lets a source keep its rank, unless it has been failing for long.
func (d *dispatcher) retry(failed turn) {
	if d.failures.Chronic(failed.source) || failed.rank == urgency.Routine {
		d.AddRateLimited(failed.source)
		return
	}
	time.AfterFunc(d.backoff.When(failed.source), func() { d.add(failed.source, failed.rank) })
}

// forgive forgets a source's failures.
func (d *dispatcher) forgive(source string) {
	d.Forget(source)
	d.failures.End(source)
}

// run makes passes until ctx ends, and waits for the last.
func (d *dispatcher) run(ctx context.Context, pass func(turn)) {
	context.AfterFunc(ctx, d.ShutDown)
	var group sync.WaitGroup
	defer group.Wait()
	ordinary, express := make(chan struct{}, slots), make(chan struct{}, expressSlots)
	for {
		lane := d.awaitSlot(ordinary, express)
		source, rank, stopped := d.GetWithPriority()
		if stopped || ctx.Err() != nil {
			return
		}
		d.update(func() {
			if d.running.Insert(source); rank == urgency.Revocation {
				d.urgent.Delete(source)
			}
		})
		group.Go(func() { d.take(turn{source: source, rank: rank}, lane, lane == ordinary, pass) })
	}
}

// take makes one pass, which holds a slot of a lane. Only one that may stay keeps that beyond a first step's time.
func (d *dispatcher) take(current turn, lane chan struct{}, mayStay bool, pass func(turn)) {
	free := sync.OnceFunc(func() { <-lane })
	defer free()
	defer d.update(func() { d.Done(current.source); d.running.Delete(current.source) })
	began, stalled, patience := time.Now(), time.AfterFunc(stepLimit, free), courtesy
	defer stalled.Stop()
	if current.rank == urgency.Revocation {
		ended := make(chan struct{})
		defer close(ended)
		d.revoking.Store(&ended)
		patience = 0
	}
	current.stepped = func() {
		if mayStay && time.Since(began) < turnLimit {
			stalled.Stop()
			patience -= d.giveWay(patience)
			stalled.Reset(stepLimit)
		}
	}
	pass(current)
}

// giveWay waits, up to a limit, for a revocation that is under way. It returns how long that was.
func (d *dispatcher) giveWay(limit time.Duration) time.Duration {
	ended, start := d.revoking.Load(), time.Now()
	if ended == nil || limit <= 0 {
		return 0
	}
	select {
	case <-*ended:
		d.revoking.CompareAndSwap(ended, nil)
	case <-time.After(limit):
	}
	return time.Since(start)
}

// awaitSlot takes an express slot only while a revocation waits.
func (d *dispatcher) awaitSlot(ordinary, express chan struct{}) chan struct{} {
	for {
		var offered chan struct{}
		if len(ordinary) == cap(ordinary) && d.hurried() {
			offered = express
		}
		select {
		case ordinary <- struct{}{}:
			return ordinary
		case offered <- struct{}{}:
			return express
		case <-d.stirred:
		}
	}
}
