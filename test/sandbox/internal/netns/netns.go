// Package netns confines a process to a network namespace that has only loopback.
package netns

import (
	"fmt"
	"net"
	"runtime"
)

// RequireLoopbackOnly fails if anything beyond this machine could reach a listener of this process.
func RequireLoopbackOnly() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, device := range interfaces {
		// Some kernels put idle tunnel devices, such as tunl0, into every namespace.
		if device.Flags&net.FlagLoopback == 0 && device.Flags&net.FlagUp != 0 {
			return fmt.Errorf("this process has network interface %s", device.Name)
		}
	}
	if runtime.GOOS != "linux" {
		return fmt.Errorf("%s has no network namespaces", runtime.GOOS)
	}
	return nil
}
