//go:build linux || darwin

package engine

import (
	"errors"

	"golang.org/x/sys/unix"
)

// confine has the kernel hold this process to its limits, for good.
func confine(limits Limits) error {
	return errors.Join(
		limitAddressSpace(limits.MemoryBytes),
		setLimit(unix.RLIMIT_CPU, uint64(limits.ProcessorTime.Seconds())),
		setLimit(unix.RLIMIT_CORE, 0),
		// With no new descriptor, the process can open neither a connection nor a file, such as the pod's token.
		setLimit(unix.RLIMIT_NOFILE, 0),
	)
}

// setLimit never raises a limit, since that would be refused.
func setLimit(resource int, value uint64) error {
	var current unix.Rlimit
	if err := unix.Getrlimit(resource, &current); err != nil {
		return err
	}
	value = min(value, current.Max)
	return unix.Setrlimit(resource, &unix.Rlimit{Cur: value, Max: value})
}
