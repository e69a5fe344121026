// Package engine renders a chart with Helm's own engine. Helm has no limit on time or memory, so that happens in a child
// process, which is this same program.
//
// Render (parent.go) starts the child. RunIfChild (child.go) confines it, and then calls render (render.go). Every
// program that calls Render, a test included, must first call RunIfChild.
package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/fleetward/fleetward/internal/hub/chart"
)

const (
	// childFlag is the child's only argument. A program that does not call RunIfChild fails on it.
	childFlag = "--render-chart"
	// exitOutOfMemory is the exit code of a child that has noticed that it is over its limit.
	exitOutOfMemory = 3
	// stuckAfter ends a child that gets too little of the processor to reach its limit.
	stuckAfter = 3 * time.Minute

	maxUnpackedBytes = 20 << 20
	maxOutputBytes   = 4 << 20
	maxObjects       = 1000
)

// Limits are those of one child.
type Limits struct {
	// ProcessorTime counts in whole seconds. Unlike the time on a clock, it does not depend on how busy the machine is.
	ProcessorTime time.Duration
	MemoryBytes   int64
}

// DefaultLimits are the same for the hub and the plugin.
var DefaultLimits = Limits{ProcessorTime: 20 * time.Second, MemoryBytes: 256 << 20}

// request is what the child reads from its standard input.
type request struct {
	Archive []byte
	Release chart.Release
	Limits  Limits
}

// Render renders a release from its chart's archive. The result is never pending.
func Render(ctx context.Context, archive []byte, release *chart.Release, limits Limits) chart.Result {
	ctx, cancel := context.WithTimeout(ctx, stuckAfter)
	defer cancel()
	allowed := limits
	allowed.MemoryBytes = min(limits.MemoryBytes, roomForChild())
	sent := request{Archive: archive, Release: *release, Limits: allowed}
	sent.Release.Source = chart.Source{}
	input, inputErr := json.Marshal(sent)
	program, programErr := ownProgram()
	if err := errors.Join(inputErr, programErr); err != nil {
		return unavailable("its process cannot be started: %v", err)
	}

	var output bytes.Buffer
	var complaints beginning
	child := exec.CommandContext(ctx, program, childFlag)
	// The child inherits no variable, since one may have a proxy's password. The C library's allocator, if it is linked,
	// would reserve much of the child's address space for each thread. The race detector, if it is, would idle at exit.
	child.Env = []string{"GOMAXPROCS=2", "TZ=UTC", "MALLOC_ARENA_MAX=1", "GORACE=atexit_sleep_ms=0"}
	child.Stdin, child.Stdout, child.Stderr = bytes.NewReader(input), &output, &complaints
	err := child.Run()

	var result chart.Result
	state := child.ProcessState
	switch {
	case state == nil:
		return unavailable("its process cannot be started: %v", err)
	case err == nil && json.Unmarshal(output.Bytes(), &result) == nil:
		return result
	case ranOutOfMemory(state, string(complaints)) && allowed != limits:
		return unavailable("the container's memory limit leaves too little room to render it; raise that limit")
	case ranOutOfMemory(state, string(complaints)):
		return refused("it needs more than %d MiB of memory", limits.MemoryBytes>>20)
	case state.UserTime()+state.SystemTime() >= limits.ProcessorTime*3/4:
		// The kernel enforces the limit by a rougher count than the one that it reports.
		result = refused("it needs more than %s of processor time", limits.ProcessorTime)
		result.TimedOut = true
		return result
	}
	return unavailable("its process has failed: %v", state)
}

func refused(format string, args ...any) chart.Result {
	return chart.Result{State: chart.Refused, Problem: fmt.Sprintf(format, args...)}
}

func unavailable(format string, args ...any) chart.Result {
	return chart.Result{State: chart.Unavailable, Problem: fmt.Sprintf(format, args...)}
}

// ownProgram returns a path to the running program. On Linux it is valid even after the file has been replaced.
func ownProgram() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil
	}
	return os.Executable()
}

// ranOutOfMemory also knows the words with which Go's runtime gives up.
func ranOutOfMemory(state *os.ProcessState, complaints string) bool {
	for _, words := range []string{"out of memory", "cannot allocate memory", "stack overflow"} {
		if strings.Contains(complaints, words) {
			return true
		}
	}
	return state.ExitCode() == exitOutOfMemory
}

// beginning keeps the first few kilobytes that are written to it.
type beginning []byte

func (b *beginning) Write(more []byte) (int, error) {
	const room = 4 << 10
	*b = append(*b, more[:min(len(more), room-len(*b))]...)
	return len(more), nil
}
