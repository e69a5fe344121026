package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// The sandbox's names for the programs under measurement.
const (
	hubProcess   = "hub-fleetward-hub-0"
	agentProcess = realCluster + "-fleetward-agent-0"
)

// procFile reads a file of a process under /proc.
func (r *rig) procFile(process, name string) (string, error) {
	pid := "self"
	if process != "bench" {
		recorded, err := os.ReadFile(filepath.Join(r.dir, "pids", process+".pid"))
		if err != nil {
			return "", err
		}
		pid, _, _ = strings.Cut(string(recorded), "\n")
	}
	content, err := os.ReadFile(filepath.Join("/proc", pid, name))
	return string(content), err
}

var peakMemory = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakMiB is the most that a process has had resident, its program's own pages included.
func (r *rig) peakMiB(process string) (float64, error) {
	status, err := r.procFile(process, "status")
	match := peakMemory.FindStringSubmatch(status)
	if match == nil {
		return 0, errors.Join(err, fmt.Errorf("%s has no VmHWM", process))
	}
	kib, err := strconv.ParseFloat(match[1], 64)
	return kib / 1024, err
}

// cpuTimes returns the processor time that each process has used.
func (r *rig) cpuTimes() (map[string]time.Duration, error) {
	const tick = 10 * time.Millisecond
	files, err := os.ReadDir(filepath.Join(r.dir, "pids"))
	if err != nil {
		return nil, err
	}
	names, times := []string{"bench"}, map[string]time.Duration{}
	for _, file := range files {
		names = append(names, strings.TrimSuffix(file.Name(), ".pid"))
	}
	for _, name := range names {
		stat, err := r.procFile(name, "stat")
		if err != nil {
			return nil, err
		}
		// After the program's name, the twelfth and thirteenth fields are its ticks in user and kernel mode.
		for _, field := range strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])[11:13] {
			ticks, err := strconv.Atoi(field)
			if err != nil {
				return nil, err
			}
			times[name] += time.Duration(ticks) * tick
		}
	}
	return times, nil
}

// cost is what some work took.
type cost struct {
	wall time.Duration
	cpu  map[string]time.Duration
	// gauge is how long a fixed piece of work took meanwhile.
	gauge time.Duration
}

// processors says who used the processor time.
func (c cost) processors() string {
	groups := map[string]time.Duration{}
	for name, used := range c.cpu {
		switch name {
		case hubProcess:
			groups["hub"] += used
		case agentProcess:
			groups["agent"] += used
		case "bench":
			groups["clients"] += used
		default:
			groups["Kubernetes"] += used
		}
	}
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		parts = append(parts, fmt.Sprintf("%s %.1f s", name, groups[name].Seconds()))
	}
	return strings.Join(parts, ", ")
}

// measure times some work, once the machine has calmed down from what came before.
func (r *rig) measure(ctx context.Context, name string, work func() error) (cost, error) {
	if err := r.awaitCalm(ctx); err != nil {
		return cost{}, err
	}
	before, err := r.cpuTimes()
	if err != nil {
		return cost{}, err
	}
	var profiles errgroup.Group
	profiles.Go(func() error { return r.profile(ctx, name, "profile?seconds=10", "cpu") })
	start, gauged := time.Now(), gaugeSpeed()
	err = work()
	taken := cost{wall: time.Since(start), gauge: gauged()}
	var cpuErr error
	taken.cpu, cpuErr = r.cpuTimes()
	for process := range taken.cpu {
		taken.cpu[process] -= before[process]
	}
	return taken, errors.Join(err, cpuErr, profiles.Wait(), r.profile(ctx, name, "heap", "heap"))
}

// awaitCalm waits for a second in which the fleet uses less than half a core.
func (r *rig) awaitCalm(ctx context.Context) error {
	var last time.Duration
	var lastAt time.Time
	return poll(ctx, "the fleet to calm down", func(context.Context) (bool, error) {
		if time.Since(lastAt) < time.Second {
			return false, nil
		}
		times, err := r.cpuTimes()
		var used time.Duration
		for _, each := range times {
			used += each
		}
		calm := !lastAt.IsZero() && used-last < time.Since(lastAt)/2
		last, lastAt = used, time.Now()
		return calm, err
	})
}

var pprofFlag = regexp.MustCompile(`--pprof-bind-address=([0-9.:]+)`)

// profile saves one of Go's profiles of the hub and the agent, of those that are running, if that was asked for.
func (r *rig) profile(ctx context.Context, name, query, suffix string) error {
	var group errgroup.Group
	for program, process := range map[string]string{"hub": hubProcess, "agent": agentProcess} {
		commandLine, _ := r.procFile(process, "cmdline")
		if match := pprofFlag.FindStringSubmatch(commandLine); match != nil {
			group.Go(func() error {
				return download(ctx, "http://"+match[1]+"/debug/pprof/"+query, filepath.Join(r.profiles, name+"-"+program+"."+suffix))
			})
		}
	}
	return group.Wait()
}

func download(ctx context.Context, url, path string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, content, 0o600))
}
