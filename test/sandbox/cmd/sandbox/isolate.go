package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"github.com/fleetward/fleetward/test/sandbox/internal/netns"
	"github.com/fleetward/fleetward/test/sandbox/internal/process"
	"github.com/fleetward/fleetward/test/sandbox/internal/tools"
)

func isolate(ctx context.Context, args []string) error {
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	if len(args) == 0 {
		return errors.New(usage)
	}
	// The command is often `go test`, which could not fetch a module from in there.
	if _, err := process.Run(ctx, nil, "go", "mod", "download"); err != nil {
		return err
	}
	cmd, err := isolated(ctx, args)
	if err != nil {
		return err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	err = process.Foreground(ctx, cmd)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return childError{exit}
	}
	return err
}

// isolated returns a command that runs args with no network but its own loopback. Nothing can be
// downloaded in there, so the tools are installed first.
func isolated(ctx context.Context, args []string) (*exec.Cmd, error) {
	if _, err := tools.Find(ctx, os.Stderr, tools.All...); err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, append([]string{"enter"}, args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{}
	return cmd, netns.Unshare(cmd.SysProcAttr)
}

func enter(_ context.Context, args []string) error {
	if len(args) == 0 {
		return errors.New(usage)
	}
	if err := netns.RequireLoopbackOnly(); err != nil {
		return fmt.Errorf("enter is for isolate to call: %w", err)
	}
	if err := netns.RaiseLoopback(); err != nil {
		return err
	}
	path, err := exec.LookPath(args[0])
	if err != nil {
		return err
	}
	return syscall.Exec(path, args, os.Environ())
}
