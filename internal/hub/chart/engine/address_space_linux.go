//go:build !race

package engine

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// addressSpaceSlack is for threads' stacks, and because Go reserves its heap in steps of 64 MiB.
const addressSpaceSlack = 128 << 20

// limitAddressSpace makes one huge allocation fail before it is used, which watchMemory would notice too late.
func limitAddressSpace(memoryBytes int64) error {
	// This is best effort. It makes the kernel end the child first if the node runs out of memory.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	sizes, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return err
	}
	var reservedPages int64
	if _, err := fmt.Sscan(string(sizes), &reservedPages); err != nil {
		return err
	}
	return setLimit(unix.RLIMIT_AS, uint64(reservedPages*int64(os.Getpagesize())+memoryBytes+addressSpaceSlack))
}
