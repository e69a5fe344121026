package process

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }

func startTime(pid int) (string, error) {
	raw, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return "", err
	}
	// Fields are counted from the end of the command name, which may hold spaces. See proc_pid_stat(5).
	const state, started = 0, 19
	stat := string(raw)
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) <= started || fields[state] == "Z" {
		return "", os.ErrProcessDone
	}
	return fields[started], nil
}
