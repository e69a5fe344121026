package tenant

import (
	"context"
	"errors"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/fleetward/fleetward/internal/retry"
)

// bookkeepingPatience is how long a reconcile waits for a request that is only bookkeeping. It is real
// time in tests too, because it measures the API server and not the product's own timers.
const bookkeepingPatience = 250 * time.Millisecond

// errUnanswered means that a request goes on in the background. Its sender is woken when it ends.
var errUnanswered = errors.New("the hub's API server has yet to answer")

// background lets a reconcile return while one of its requests hangs. A queue never runs two
// reconciles of one object at once, so the object's next revocation would otherwise wait too.
type background struct{ running sync.Map }

// run sends a request, unless the last one of that name is still under way. If the answer comes too
// late to be returned, it calls wake. The request must not touch anything that its sender goes on using.
func (b *background) run(ctx context.Context, name string, wake func(), request func(context.Context) error) error {
	_, underWay := b.running.LoadOrStore(name, true)
	if underWay {
		return errUnanswered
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
	case <-time.After(bookkeepingPatience):
		close(gaveUp)
		return errUnanswered
	}
}

// unlessUnanswered drops errUnanswered, which needs no retry and is no failure.
func unlessUnanswered(err error) error {
	if errors.Is(err, errUnanswered) {
		return nil
	}
	return err
}

// isRefusal reports whether an error is worth a place in a status, because it may not pass by itself.
func isRefusal(err error) bool { return unlessUnanswered(err) != nil && !retry.IsRace(err) }
