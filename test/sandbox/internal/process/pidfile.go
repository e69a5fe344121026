package process

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/fleetward/fleetward/test/sandbox/internal/await"
)

// WritePID records a process with its start time, which tells it from a later one with its pid.
func WritePID(path string, pid int) error {
	started, err := startTime(pid)
	if err != nil {
		return err
	}
	return os.WriteFile(path, fmt.Appendf(nil, "%d\n%s\n", pid, started), 0o600)
}

// Running returns the pid in a pid file, if the very process that it records is still alive.
func Running(path string) (pid int, ok bool) {
	content, err := os.ReadFile(path)
	if err != nil {
		return 0, false
	}
	var recorded string
	if _, err := fmt.Sscan(string(content), &pid, &recorded); err != nil || pid <= 1 {
		return 0, false
	}
	started, err := startTime(pid)
	return pid, err == nil && started == recorded
}

// End signals the process that a pid file records, waits until it is gone and removes the file.
func End(ctx context.Context, path string, signal syscall.Signal) error {
	if pid, ok := Running(path); ok {
		if err := syscall.Kill(pid, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
			return fmt.Errorf("signalling process %d: %w", pid, err)
		}
		err := await.For(ctx, fmt.Sprintf("process %d to end", pid), func(context.Context) error {
			if _, ok := Running(path); ok {
				return errors.New("it is still running")
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// KillOrphans kills what a dead fleet left running in dir. Only Linux does that by itself.
func KillOrphans(ctx context.Context, dir string) error {
	entries, err := os.ReadDir(filepath.Join(dir, "pids"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		err = errors.Join(err, End(ctx, filepath.Join(dir, "pids", entry.Name()), syscall.SIGKILL))
	}
	return err
}
