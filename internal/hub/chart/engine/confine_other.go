//go:build !linux && !darwin

package engine

import (
	"errors"
	"runtime"
)

// confine refuses to go on where the limits cannot be enforced.
func confine(Limits) error { return errors.New("charts cannot be rendered on " + runtime.GOOS) }
