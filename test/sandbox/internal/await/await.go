// Package await polls for conditions and, on giving up, says why they did not hold.
package await

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	interval = 100 * time.Millisecond
	// patience is generous because a fleet often shares a small machine with a compiler.
	patience = 3 * time.Minute
)

type hopelessError struct{ error }

func (e hopelessError) Unwrap() error { return e.error }

// Hopeless marks an error that no amount of waiting will cure.
func Hopeless(err error) error { return hopelessError{err} }

// For calls check until it returns nil or a Hopeless error, or time runs out.
func For(ctx context.Context, what string, check func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, interval, patience, true, func(ctx context.Context) (bool, error) {
		err := check(ctx)
		if errors.As(err, new(hopelessError)) {
			return false, err
		}
		// A check that was cut short explains less than the one before it.
		if ctx.Err() == nil {
			last = err
		}
		return err == nil, nil
	})
	switch {
	case err == nil:
		return nil
	case last != nil && !errors.As(err, new(hopelessError)):
		return fmt.Errorf("waiting for %s: %w: %w", what, err, last)
	default:
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
}
