package replay

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetward/fleetward/test/sandbox"
)

// Follower keeps a copy of a running fleet up to date.
type Follower struct {
	// Mutex guards States, and is held while a write is checked.
	sync.Mutex
	States Fleet

	revision atomic.Int64
}

// Follow applies every write since the fleet started, and passes those of the followed kinds to check.
// It returns the first error of check, or else goes on until ctx ends.
func (f *Follower) Follow(ctx context.Context, fleet *sandbox.Fleet, check func(*Write) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	fail(fleet.Follow(ctx, func(change sandbox.Change) {
		if err := f.see(change, check); err != nil {
			fail(fmt.Errorf("at revision %d: %w", change.Revision, err))
		}
	}))
	return context.Cause(ctx)
}

func (f *Follower) see(change sandbox.Change, check func(*Write) error) error {
	f.Lock()
	defer f.Unlock()
	defer f.revision.Store(change.Revision)
	if f.States == nil {
		f.States = Fleet{}
	}
	write, err := f.States.apply(change)
	if write == nil {
		return err
	}
	return check(write)
}

// Mark makes a write through any cluster's client. It returns a function that fails until the
// follower has seen that write, and so every earlier one.
func (f *Follower) Mark(ctx context.Context, c client.Client) (caughtUp func() error, err error) {
	marker := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, GenerateName: "marker-"}}
	if err := c.Create(ctx, marker); err != nil {
		return nil, err
	}
	revision, err := strconv.ParseInt(marker.ResourceVersion, 10, 64)
	if err != nil {
		return nil, err
	}
	return func() error {
		if seen := f.revision.Load(); seen < revision {
			return fmt.Errorf("the follower is at revision %d of %d", seen, revision)
		}
		return nil
	}, nil
}
