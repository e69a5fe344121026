package urgency

import (
	"sync"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// NewQueue returns a priority queue whose timers run on a clock, and that is safe to shut down while it is busy.
func NewQueue[T comparable](name string, limiter workqueue.TypedRateLimiter[T], clock clock.WithDelayedExecution) priorityqueue.PriorityQueue[T] {
	ranked := priorityqueue.New(name, func(options *priorityqueue.Opts[T]) { options.RateLimiter = limiter })
	return &stoppable[T]{PriorityQueue: &timed[T]{PriorityQueue: ranked, clock: clock, timers: map[T]timer{}}}
}

// ControllerQueue is NewQueue for a controller's options.
func ControllerQueue(clock clock.WithDelayedExecution) func(string, workqueue.TypedRateLimiter[reconcile.Request]) queue {
	return func(name string, limiter workqueue.TypedRateLimiter[reconcile.Request]) queue {
		return NewQueue(name, limiter, clock)
	}
}

// stoppable shuts its queue down only once no worker waits there. One that is shut down as it hands
// out an item blocks every later Done.
type stoppable[T comparable] struct {
	priorityqueue.PriorityQueue[T]

	mu      sync.Mutex
	waiting int
	stopped bool
}

func (s *stoppable[T]) Get() (item T, stopped bool) {
	item, _, stopped = s.GetWithPriority()
	return item, stopped
}

func (s *stoppable[T]) GetWithPriority() (item T, rank int, stopped bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		return item, Routine, true
	}
	s.waiting++
	s.mu.Unlock()
	item, rank, _ = s.PriorityQueue.GetWithPriority()
	s.mu.Lock()
	if s.waiting--; s.stopped {
		s.Done(item)
		s.sendAway()
	}
	return item, rank, s.stopped
}

func (s *stoppable[T]) ShutDown() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.stopped {
		s.stopped = true
		s.sendAway()
	}
}

func (s *stoppable[T]) ShutDownWithDrain() { s.ShutDown() }

// sendAway wakes the next waiting worker with a stand-in, or after the last shuts the queue down.
func (s *stoppable[T]) sendAway() {
	if s.waiting == 0 {
		s.PriorityQueue.ShutDown()
		return
	}
	var standIn T
	s.Add(standIn)
}
