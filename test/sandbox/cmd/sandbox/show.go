package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fleetward/fleetward/test/sandbox"
	"github.com/fleetward/fleetward/test/sandbox/internal/process"
	"github.com/fleetward/fleetward/test/sandbox/internal/tools"
)

// act is a part of the demo.
type act struct {
	title string
	steps []step
}

// step is a kubectl command, and what its output must contain. No argument may hold a space.
type step struct {
	cluster, command string
	expect           []string
	exitCode         int
}

// saysNo expects the exit code with which can-i and status answer no.
func (s step) saysNo() step {
	s.exitCode = 1
	return s
}

// play prints each command of an act with its output, and stops at the first that disappoints.
func (a act) play(ctx context.Context, fleet *sandbox.Fleet) error {
	fmt.Printf("\n==> %s\n", a.title)
	for _, step := range a.steps {
		if err := step.run(ctx, fleet); err != nil {
			return err
		}
	}
	return nil
}

func (s step) run(ctx context.Context, fleet *sandbox.Fleet) error {
	cluster := fleet.Hub
	if s.cluster != sandbox.HubName {
		cluster = fleet.Cluster(s.cluster)
	}
	args := strings.Fields(s.command)
	fmt.Printf("%s$ kubectl %s\n", s.cluster, quote(args))

	// kubectl keeps a cache under HOME, which should go with the fleet.
	env := []string{"KUBECONFIG=" + cluster.Kubeconfig, "HOME=" + filepath.Dir(cluster.Kubeconfig)}
	env = append(env, "PATH="+filepath.Dir(fleet.Tool(sandbox.Plugin)))
	output, err := process.Run(ctx, env, fleet.Tool(tools.Kubectl), args...)
	exitCode := 0
	if exit, exited := errors.AsType[*exec.ExitError](err); exited {
		exitCode = exit.ExitCode()
	} else if err != nil {
		return err
	}
	if exitCode != s.exitCode {
		return fmt.Errorf("expected exit code %d, and got %d: %s", s.exitCode, exitCode, output)
	}
	fmt.Println(output)
	for _, text := range s.expect {
		if !strings.Contains(output, text) {
			return fmt.Errorf("expected %q in that output", text)
		}
	}
	return nil
}

// quote writes arguments as one would type them into a shell.
func quote(args []string) string {
	typed := slices.Clone(args)
	for i, arg := range typed {
		if strings.ContainsAny(arg, `{"`) {
			typed[i] = "'" + arg + "'"
		}
	}
	return strings.Join(typed, " ")
}
