package charts

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/internal/hub/chart"
	"github.com/fleetward/fleetward/internal/hub/chart/engine"
	"github.com/fleetward/fleetward/internal/hub/chart/repository"
	"github.com/fleetward/fleetward/internal/shared/nudge"
	"github.com/fleetward/fleetward/internal/shared/watchcache"
)

const (
	// patience is how long a chart's releases are pending while its repository is silent. An edit of their values may be
	// a revocation, which waits for no longer.
	patience     = 5 * time.Second
	firstRetry   = time.Second
	longestRetry = time.Minute
	// settlingTime is how long after its start a hub may not have been asked yet for all the charts that are in use.
	settlingTime = 10 * time.Minute
)

var errSilent = errors.New("the repository has yet to answer")

// worker fetches one chart, and renders its releases one after the other. Each chart has its own, so a slow repository
// holds up no other chart, and a slow chart takes at most one of the child processes.
type worker struct {
	*Controller
	source chart.Source
	stop   context.CancelFunc
	// queued is nudged when the queue grows.
	queued chan struct{}

	archive []byte
	entries map[string]*entry
	// queue has the entries that are yet to be rendered. The last goes first, so that an edit does not wait for all that a
	// restarted hub has to render again.
	queue []*entry
	// obstacle stands in for the result of those entries. Its zero value is pending.
	obstacle packedResult
}

// startWorker adds a chart. The caller holds the lock.
func (c *Controller) startWorker(source chart.Source) *worker {
	log := logr.FromContextOrDiscard(c.lifetime).WithValues("chart", source.Name, "version", source.Version, "repository", source.URL)
	ctx, stop := context.WithCancel(logr.NewContext(c.lifetime, log))
	w := &worker{Controller: c, source: source, stop: stop, queued: make(chan struct{}, 1), entries: map[string]*entry{}}
	c.workers[source] = w
	if c.firstAsked.IsZero() {
		c.firstAsked = c.Clock.Now()
	}
	go func() {
		w.fetchUntilDone(ctx)
		w.renderQueue(ctx)
	}()
	return w
}

// add makes an entry for a release, and queues it. The caller holds the lock.
func (w *worker) add(release *chart.Release, digest string) {
	e := &entry{worker: w, digest: digest, release: release, users: sets.New[User](), size: sizeOf(release)}
	w.entries[digest] = e
	w.room -= e.size
	w.queue = append(slices.DeleteFunc(w.queue, w.isDropped), e)
	nudge.Send(w.queued)
}

func (w *worker) isDropped(e *entry) bool { return e.users.Len() == 0 }

// fetchUntilDone returns once the worker has the archive, or ctx has ended.
func (w *worker) fetchUntilDone(ctx context.Context) {
	ctx, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	secretChanged := make(chan struct{}, 1)
	impatience := w.Clock.AfterFunc(patience, w.noteSilence)
	defer impatience.Stop()
	for delay := firstRetry; ; delay = min(2*delay, longestRetry) {
		err := w.fetchOnce(ctx)
		if err == nil || ctx.Err() != nil {
			return
		}
		w.mu.Lock()
		isNews := w.setObstacle(notFetched(err))
		w.mu.Unlock()
		if isNews {
			logr.FromContextOrDiscard(ctx).Error(err, "Cannot fetch a chart; retrying")
		}
		if delay == firstRetry && w.source.HasCredentials() {
			w.watchSecrets(ctx, secretChanged)
		}
		w.wait(ctx, delay, secretChanged)
	}
}

func (w *worker) noteSilence() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.archive == nil && w.obstacle.state == chart.Pending {
		w.setObstacle(notFetched(errSilent))
	}
}

// fetchOnce takes the archive from the shelf, or else from the repository.
func (w *worker) fetchOnce(ctx context.Context) error {
	archive, err := w.Shelf.load(ctx, w.source)
	if archive == nil && err == nil {
		archive, err = w.fetchToShelf(ctx)
	}
	if err != nil {
		return err
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		// The chart has been dropped, and must take no room.
		return ctx.Err()
	case len(archive) > w.room:
		return errNoRoom
	}
	w.archive, w.room = archive, w.room-len(archive)
	w.setObstacle(chart.Result{})
	return nil
}

// fetchToShelf reads the credentials afresh, so it never uses those from before a rotation.
func (w *worker) fetchToShelf(ctx context.Context) ([]byte, error) {
	var credentials repository.Credentials
	var err error
	if w.source.HasCredentials() {
		credentials, err = w.Secrets.Read(ctx, w.source)
	}
	forbidden, isForbidden := errors.AsType[forbiddenError](err)
	if isForbidden {
		return nil, forbidden.withRemedy(w.Secrets.HubNamespace)
	}
	if err != nil {
		return nil, err
	}
	archive, err := w.fetch(ctx, w.source, credentials)
	if err != nil {
		return nil, err
	}

	w.mu.Lock()
	fits, isSettled := len(archive) <= w.room, w.Clock.Since(w.firstAsked) >= settlingTime
	w.mu.Unlock()
	if !fits {
		return nil, errNoRoom
	}
	if isSettled {
		err = w.Shelf.tidy(ctx, w.keysInUse)
	}
	if err != nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Cannot delete the copies of unused charts; the next fetch tries again")
	}
	return w.Shelf.keep(ctx, w.source, archive)
}

// watchSecrets nudges a channel when one of the source's Secrets changes or becomes readable, until ctx ends.
func (w *worker) watchSecrets(ctx context.Context, changed chan<- struct{}) {
	for name := range sets.New(w.Secrets.nameOf(w.source.Username), w.Secrets.nameOf(w.source.Password)) {
		go watchcache.New(w.Secrets.in(name.Namespace), watchcache.Config[*metav1.ObjectMeta]{
			Name: "secrets", Convert: watchcache.Identity,
			// With this selector, the right to that one Secret is enough.
			FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, name.Name).String(),
			OnChange:      func(*metav1.ObjectMeta) { nudge.Send(changed) },
			OnState:       func(error) { nudge.Send(changed) },
		}).Run(ctx)
	}
}

func (w *worker) wait(ctx context.Context, delay time.Duration, orUntil <-chan struct{}) {
	timer := w.Clock.NewTimer(delay)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C():
	case <-orUntil:
	}
}

// setObstacle reports whether the obstacle has changed, and then wakes those who wait. The caller holds the lock.
func (w *worker) setObstacle(result chart.Result) bool {
	if w.obstacle.state == result.State && w.obstacle.problem == result.Problem {
		return false
	}
	w.obstacle = pack(result)
	for _, e := range w.entries {
		if e.result.state == chart.Pending {
			w.wake(e.users)
		}
	}
	return true
}

// renderQueue renders releases as they are queued, until ctx ends.
func (w *worker) renderQueue(ctx context.Context) {
	delay := firstRetry
	for ctx.Err() == nil {
		e, release := w.next()
		if e == nil {
			select {
			case <-ctx.Done():
			case <-w.queued:
			}
			continue
		}
		if w.store(e, w.renderInTurn(ctx, release)) {
			delay = firstRetry
			continue
		}
		w.wait(ctx, delay, w.queued)
		delay = min(2*delay, longestRetry)
	}
}

// next takes an entry from the queue. It returns nil if there is none.
func (w *worker) next() (*entry, *chart.Release) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.queue = slices.DeleteFunc(w.queue, w.isDropped)
	if len(w.queue) == 0 {
		w.setObstacle(chart.Result{})
		return nil, nil
	}
	e := w.queue[len(w.queue)-1]
	w.queue = slices.Delete(w.queue, len(w.queue)-1, len(w.queue))
	return e, e.release
}

func (w *worker) renderInTurn(ctx context.Context, release *chart.Release) chart.Result {
	select {
	case <-ctx.Done():
		return chart.Result{}
	case w.children <- struct{}{}:
	}
	defer func() { <-w.children }()
	return notRendered(w.render(ctx, w.archive, release, engine.DefaultLimits))
}

// store keeps an entry's result, and reports whether that is final. If it is not, the entry is queued behind the others.
func (w *worker) store(e *entry, result chart.Result) bool {
	packed := pack(result)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.isDropped(e) {
		return true
	}
	size := entryBytes + packed.size()
	if size > w.room+e.size {
		packed = pack(noRoom)
	}
	isNews := e.result.state != packed.state || e.result.problem != packed.problem
	e.result = packed
	if isNews {
		w.wake(e.users)
	}
	// The releases in the queue may all be as slow, so a revocation that waits for one of them must wait no longer.
	if result.TimedOut {
		w.setObstacle(chart.Result{State: chart.Unavailable, Problem: "waits for other renders of it, which pass their limit of time"})
	}
	if packed.state == chart.Rendered || packed.state == chart.Refused {
		w.free(e.size - size)
		e.release, e.size = nil, size
		return true
	}
	w.queue = slices.Insert(w.queue, 0, e)
	return false
}
