package engine

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"time"

	"github.com/fleetward/fleetward/internal/hub/chart"
	"github.com/fleetward/fleetward/internal/shared/text"
)

const (
	memoryCheckInterval = 5 * time.Millisecond
	maxProblemBytes     = 1000
)

// RunIfChild renders one chart and exits, if Render has started this process. Otherwise it does nothing.
func RunIfChild() {
	if len(os.Args) != 2 || os.Args[1] != childFlag {
		return
	}
	if err := runChild(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func runChild() error {
	// Helm logs a chart's values, and would crowd out the runtime's last words.
	slog.SetDefault(slog.New(slog.DiscardHandler))
	var asked request
	if err := json.NewDecoder(os.Stdin).Decode(&asked); err != nil {
		return err
	}
	watchMemory(asked.Limits.MemoryBytes)
	if err := confine(asked.Limits); err != nil {
		return err
	}
	output, err := render(asked.Archive, &asked.Release)
	result := chart.Result{State: chart.Rendered, Output: output}
	if err != nil {
		result = refused("%s", text.Shorten(err.Error(), maxProblemBytes))
	}
	return json.NewEncoder(os.Stdout).Encode(result)
}

// watchMemory ends the process when it passes a limit, and has the garbage collector try to stay below that.
func watchMemory(limit int64) {
	debug.SetMemoryLimit(limit * 3 / 4)
	debug.SetMaxStack(int(limit / 4))
	// The first timer makes the runtime open its poller, which it could not do once the process is confined.
	ticker := time.NewTicker(memoryCheckInterval)
	<-ticker.C
	go func() {
		for range ticker.C {
			if memoryInUse() > limit {
				os.Exit(exitOutOfMemory)
			}
		}
	}()
}
