package main

import (
	"encoding/json"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

const (
	gaugeInterval = 50 * time.Millisecond
	gaugeSize     = 1 << 16
)

// gaugeSpeed times a fixed piece of work, over and over, until the result is called. That returns the
// processor time which the piece took on average. A shared machine's speed drifts by half within
// minutes, so a short run and a long one cannot be compared without it.
func gaugeSpeed() (stop func() time.Duration) {
	stopped, result := make(chan struct{}), make(chan time.Duration)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		// Scanning JSON is much of what everything here does, and allocates nothing.
		piece, _ := json.Marshal(newPermission(realCluster, "gauge", 0)) // API types always encode
		var used, pieces time.Duration
		for {
			start := threadTime()
			for range gaugeSize / len(piece) {
				json.Valid(piece)
			}
			used, pieces = used+threadTime()-start, pieces+1
			select {
			case <-stopped:
				result <- used / pieces
				return
			case <-time.After(gaugeInterval):
			}
		}
	}()
	return func() time.Duration { close(stopped); return <-result }
}

func threadTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now) // this clock always exists
	return time.Duration(now.Nano())
}
