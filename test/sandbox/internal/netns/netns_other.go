//go:build !linux

package netns

import (
	"errors"
	"syscall"
)

var errUnsupported = errors.New("network namespaces need Linux")

// Unshare fails on this system.
func Unshare(*syscall.SysProcAttr) error { return errUnsupported }

// RaiseLoopback fails on this system.
func RaiseLoopback() error { return errUnsupported }
