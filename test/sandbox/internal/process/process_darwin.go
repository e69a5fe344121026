package process

import (
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// macOS has no parent-death signal. KillOrphans makes up for it.
func dieWithParent(*syscall.SysProcAttr) {}

func startTime(pid int) (string, error) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return "", err
	}
	return strconv.FormatInt(info.Proc.P_starttime.Nano(), 10), nil
}
