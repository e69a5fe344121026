package apply

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"

	"github.com/fleetward/fleetward/internal/urgency"
)

const (
	// More passes at once would only make every request slower. What is urgent has slots of its
	// own, so that it never waits for a long pass.
	slots, expressSlots = 8, 4
	// A pass gives up its slot when one step takes this long, so that one source's hanging
	// requests, as to a dead webhook, hold up no other source.
	stepLimit = 500 * time.Millisecond
	// turnLimit does the same for a pass that is merely long.
	turnLimit    = 10 * time.Second
	longestRetry = 20 * time.Second
)

// dispatcher decides which source has a pass next.
type dispatcher struct {
	priorityqueue.PriorityQueue[string]
	// urgent says that the queue may hold a source that is more than routine.
	urgent chan struct{}
}

// turn is one source's pass, as the dispatcher sees it.
type turn struct {
	source string
	rank   int
	// stepped tells the dispatcher that the pass is getting on.
	stepped func()
}

func newDispatcher() *dispatcher {
	return &dispatcher{urgent: make(chan struct{}, 1), PriorityQueue: priorityqueue.New("", func(options *priorityqueue.Opts[string]) {
		options.RateLimiter = workqueue.NewTypedItemExponentialFailureRateLimiter[string](50*time.Millisecond, longestRetry)
	})}
}

func (d *dispatcher) add(source string, rank int) {
	if urgency.Add(d.PriorityQueue, rank, source); rank > urgency.Routine {
		d.hurry()
	}
}

func (d *dispatcher) hurry() {
	select {
	case d.urgent <- struct{}{}:
	default:
	}
}

// retry keeps a source ahead of routine work, but not of a revocation that has yet to fail.
func (d *dispatcher) retry(failed turn) {
	d.AddWithOpts(priorityqueue.AddOpts{RateLimited: true, Priority: new(min(failed.rank, urgency.Change))}, failed.source)
}

// run makes passes until ctx ends, and waits for the last.
func (d *dispatcher) run(ctx context.Context, pass func(turn)) {
	// A queue that is shut down as it hands out a source blocks every later Done, so the last wait ends with a stand-in.
	defer d.ShutDown()
	context.AfterFunc(ctx, func() { d.Add(theAgent) })
	var group sync.WaitGroup
	defer group.Wait()
	ordinary, express := make(chan struct{}, slots), make(chan struct{}, expressSlots)
	for hurried := false; ; {
		lane := d.awaitSlot(ordinary, express, hurried)
		source, rank, _ := d.GetWithPriority()
		if ctx.Err() != nil {
			return
		}
		hurried = rank > urgency.Routine // and so may be the next
		group.Go(func() { d.take(turn{source: source, rank: rank}, lane, lane == ordinary, pass) })
	}
}

// take makes one pass, which holds a slot of a lane. Only one that may stay keeps that beyond a first step's time.
func (d *dispatcher) take(current turn, lane chan struct{}, mayStay bool, pass func(turn)) {
	var freed atomic.Bool
	free := func() (held bool) {
		if held = !freed.Swap(true); held {
			<-lane
		}
		return held
	}
	began, stalled := time.Now(), time.AfterFunc(stepLimit, func() { free() })
	current.stepped = func() {
		if mayStay && time.Since(began) < turnLimit {
			stalled.Reset(stepLimit)
		}
	}
	pass(current)
	stalled.Stop()
	if d.Done(current.source); !free() {
		d.hurry() // the source may have become urgent meanwhile, and has no slot to pass on
	}
}

// awaitSlot takes an express slot only if something is urgent, and there is no other.
func (d *dispatcher) awaitSlot(ordinary, express chan struct{}, hurried bool) chan struct{} {
	select {
	case ordinary <- struct{}{}:
		return ordinary
	default:
	}
	if !hurried {
		select {
		case ordinary <- struct{}{}:
			return ordinary
		case <-d.urgent:
		}
	}
	select {
	case ordinary <- struct{}{}:
		return ordinary
	case express <- struct{}{}:
		return express
	}
}
