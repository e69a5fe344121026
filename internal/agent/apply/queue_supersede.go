package apply

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

// A newer work may contain a revocation, and a source has one sync at a time. So a newer work stops the running sync
// at its next step, and cancels whatever that is waiting for. Only a request that itself takes access away is spared:
// behind a slow webhook, frequent edits could otherwise keep it from ever landing.

// requestGrace lets an ordinary request end before it is cancelled, since the outcome of a cancelled write is unknown.
const requestGrace = 500 * time.Millisecond

// editTracker tells running syncs that their works have changed.
type editTracker struct {
	mu sync.Mutex
	// changed lists the sources whose works have changed since their last sync began.
	changed sets.Set[string]
	// supersedable has, for each running sync, the function that cancels the requests that a newer work must not wait for.
	supersedable map[string]context.CancelFunc
}

func newEditTracker() *editTracker {
	return &editTracker{changed: sets.New[string](), supersedable: map[string]context.CancelFunc{}}
}

// untilSuperseded returns a context that ends soon after one of a source's works has changed. A sync
// calls it before it reads the works.
func (e *editTracker) untilSuperseded(ctx context.Context, source string) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.changed.Delete(source)
	e.supersedable[source] = cancel
	return ctx, func() {
		cancel()
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.supersedable, source)
	}
}

// supersede tells a source's running sync, if there is one, that its works are out of date.
func (e *editTracker) supersede(source string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	cancel := e.supersedable[source]
	if cancel != nil && !e.changed.Has(source) {
		time.AfterFunc(requestGrace, cancel)
	}
	e.changed.Insert(source)
}

func (e *editTracker) superseded(source string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.changed.Has(source)
}

// interrupted reports whether the sync must stop early, because a newer work has arrived, a grant has reached its start
// or end, or its time is up. Each step calls it first, so it also tells the dispatcher of the sync's progress.
func (s *sourceSync) interrupted(ctx context.Context) bool {
	s.reportProgress()
	s.abandoned = s.abandoned || ctx.Err() != nil || s.edits.superseded(s.source) || s.periodHasChanged()
	return s.abandoned
}
