package engine

import (
	"math"
	"os"
	"runtime/metrics"
	"strconv"
	"strings"
)

const (
	// MaxChildren is how many children a program may run at the same time.
	MaxChildren = 2
	// leastRoom is enough for a small chart.
	leastRoom = 32 << 20
)

// containerLimitFiles have the container's memory limit, with version 2 and version 1 of Linux's control groups.
var containerLimitFiles = []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}

// roomForChild returns how much memory a child may take without endangering its parent. When a container passes its
// limit, Kubernetes ends all of its processes, and a chart must not be able to stop the hub.
func roomForChild() int64 {
	for _, file := range containerLimitFiles {
		content, _ := os.ReadFile(file) // Outside a container there is no such file, and no limit.
		limit, err := strconv.ParseInt(strings.TrimSpace(string(content)), 10, 64)
		if err == nil {
			return shareOf(limit, memoryInUse())
		}
	}
	return math.MaxInt64
}

// shareOf divides what is free among the children, and leaves one more share for the parent to grow into.
func shareOf(limit, used int64) int64 { return max((limit-used)/(MaxChildren+1), leastRoom) }

// memoryInUse returns what this process has taken from the system and not given back.
func memoryInUse() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}
