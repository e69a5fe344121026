package integration

import (
	"testing"
	"time"

	"k8s.io/utils/clock"
	clocktesting "k8s.io/utils/clock/testing"
)

// testClock keeps pace with real time, so that short retries need no help, and jumps ahead on Step.
type testClock struct{ *clocktesting.FakeClock }

func newClock(t *testing.T) testClock {
	last := time.Now()
	c := testClock{clocktesting.NewFakeClock(last)}
	ticker := time.NewTicker(10 * time.Millisecond)
	ended := make(chan struct{})
	t.Cleanup(func() { close(ended) })
	go func() {
		defer ticker.Stop()
		for {
			select {
			case <-ended:
				return
			case now := <-ticker.C:
				c.Step(now.Sub(last))
				last = now
			}
		}
	}()
	return c
}

// AfterFunc calls back in a goroutine, as the real clock does. The fake one would hold its lock meanwhile.
func (c testClock) AfterFunc(delay time.Duration, callback func()) clock.Timer {
	return c.FakeClock.AfterFunc(delay, func() { go callback() })
}
