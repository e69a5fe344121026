//go:build darwin || (linux && race)

package engine

// limitAddressSpace leaves the limit to watchMemory. macOS does not enforce one on the address space, and the race
// detector reserves several times what a program uses.
func limitAddressSpace(int64) error { return nil }
