// The bench measures Fleetward on real API servers, and prints each figure beside its floor and its
// target. docs/internals/performance.md describes the method. It needs Linux, and a machine that does nothing else.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"time"
)

// settings are the flags.
type settings struct {
	only     string
	profiles string
	// The sizes are those of the targets by default.
	permissions, clusters, tenants int
	rest                           time.Duration
}

// scenario is some measurements on fleets of their own.
type scenario struct {
	name string
	run  func(context.Context, *bench) error
}

var scenarios = []scenario{
	{"latency", measureLatency}, {"burst", measureBurst}, {"admission", measureAdmission}, {"fleet", measureFleet}, {"tenants", measureTenants},
	{"everywhere", measureFleetPermission},
}

// bench is one run.
type bench struct {
	settings
	report
}

func main() {
	b := &bench{}
	flag.StringVar(&b.only, "only", "", "run the scenarios that match this regular expression: latency, burst, admission, fleet, tenants, everywhere")
	flag.StringVar(&b.profiles, "profiles", "", "write CPU and heap profiles of hub and agent to this directory, which slows them")
	flag.IntVar(&b.permissions, "permissions", 1000, "permissions in the burst")
	flag.IntVar(&b.clusters, "clusters", 1000, "clusters in the large fleet; the small one has a tenth")
	flag.IntVar(&b.tenants, "tenants", 200, "tenants on one cluster; they are compared with a tenth")
	flag.DurationVar(&b.rest, "rest", time.Minute, "how long to count requests at rest")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := b.run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(ctx context.Context) error {
	only, err := regexp.Compile(b.only)
	if err != nil {
		return fmt.Errorf("-only: %w", err)
	}
	if min(b.permissions, b.clusters, b.tenants) < 10 {
		return errors.New("-permissions, -clusters and -tenants must be at least 10")
	}
	var errs []error
	for _, s := range scenarios {
		if only.MatchString(s.name) && ctx.Err() == nil {
			progress("Scenario %s", s.name)
			if err := s.run(ctx, b); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", s.name, err))
			}
		}
	}
	if len(b.rows)+len(errs) == 0 {
		return fmt.Errorf("no scenario matches %q", b.only)
	}
	fmt.Printf("\n%d cores, %s/%s, %s\n\n", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version())
	return errors.Join(append(errs, b.print(os.Stdout))...)
}

var began = time.Now()

func progress(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "==> [%4.0fs] %s\n", time.Since(began).Seconds(), fmt.Sprintf(format, args...))
}
