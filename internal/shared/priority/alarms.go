package priority

import (
	"context"
	"sync"
	"time"

	"k8s.io/utils/clock"
)

// AlarmInterval is how often the clock is read, and so how late an alarm may ring.
const AlarmInterval = 250 * time.Millisecond

// Alarms queues items when the clock shows a given time. A timer would not do: it measures a delay, which stands still
// while the machine is suspended, and takes no notice of a clock that is set. The zero value is ready to use.
type Alarms[T comparable] struct {
	mu  sync.Mutex
	set map[T]alarm
	// earliest is no later than any alarm. It saves looking at them all on each tick.
	earliest time.Time
}

type alarm struct {
	due      time.Time
	priority int
}

// Set replaces an item's alarm. The zero time removes it.
func (a *Alarms[T]) Set(item T, due time.Time, priority int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if due.IsZero() {
		delete(a.set, item)
		return
	}
	if a.set == nil {
		a.set = map[T]alarm{}
	}
	// Round drops a monotonic reading, by which Go would compare the times in place of the clock's.
	a.set[item] = alarm{due.Round(0), priority}
	a.noteDue(due.Round(0))
}

func (a *Alarms[T]) noteDue(due time.Time) {
	if a.earliest.IsZero() || due.Before(a.earliest) {
		a.earliest = due
	}
}

// Run calls ring once for each alarm that is due, until ctx ends.
func (a *Alarms[T]) Run(ctx context.Context, clock clock.PassiveClock, ring func(item T, priority int)) {
	ticker := time.NewTicker(AlarmInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			for item, priority := range a.takeDue(clock.Now()) {
				ring(item, priority)
			}
		}
	}
}

// takeDue removes the alarms that are due, and returns their priorities.
func (a *Alarms[T]) takeDue(now time.Time) map[T]int {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.earliest.IsZero() || now.Before(a.earliest) {
		return nil
	}
	due := map[T]int{}
	a.earliest = time.Time{}
	for item, alarm := range a.set {
		if now.Before(alarm.due) {
			a.noteDue(alarm.due)
			continue
		}
		due[item] = alarm.priority
		delete(a.set, item)
	}
	return due
}
