// Package background keeps a slow request from holding up the reconcile that sends it.
package background

import (
	"context"
	"errors"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/fleetward/fleetward/internal/retry"
)

// patience is how long a reconcile waits for a request that is only bookkeeping. It is real
// time in tests too, because it measures the API server and not the product's own timers.
const patience = 250 * time.Millisecond

// ErrUnanswered means that a request goes on in the background. Its sender is woken when it ends.
var ErrUnanswered = errors.New("the hub's API server has yet to answer")

// Requests lets a reconcile return while one of its requests hangs. A queue never runs two
// reconciles of one object at once, so the object's next revocation would otherwise wait too.
type Requests struct{ running sync.Map }

// Run sends a request, unless the last one of that name is still under way. If the answer comes too
// late to be returned, it calls wake. The request must not touch anything that its sender goes on using.
func (b *Requests) Run(ctx context.Context, name string, wake func(), request func(context.Context) error) error {
	_, underWay := b.running.LoadOrStore(name, true)
	if underWay {
		return ErrUnanswered
	}
	answer := make(chan error)
	gaveUp := make(chan struct{})
	go func() {
		err := request(ctx)
		b.running.Delete(name)
		select {
		case answer <- err:
		case <-gaveUp:
			if err != nil && !retry.IsRace(err) && ctx.Err() == nil {
				log.FromContext(ctx).Error(err, "A slow request has failed; will try again", "request", name)
			}
			wake()
		}
	}()
	select {
	case err := <-answer:
		return err
	case <-time.After(patience):
		close(gaveUp)
		return ErrUnanswered
	}
}

// UnlessUnanswered drops ErrUnanswered, which needs no retry and is no failure.
func UnlessUnanswered(err error) error {
	if errors.Is(err, ErrUnanswered) {
		return nil
	}
	return err
}

// IsRefusal reports whether an error is worth a place in a status, because it may not pass by itself.
func IsRefusal(err error) bool { return UnlessUnanswered(err) != nil && !retry.IsRace(err) }
