// Package charts gets the results that a tenant's render asks for. The hub has a Controller, which works in the
// background and never makes a render wait. The plugin has Direct (direct.go), which does the same work on the spot.
//
// Start with Use.Lookup. It notes a release, and the chart's worker (worker.go) fetches the chart once and then renders
// each of its releases once. Whatever no user has asked for in its last reconcile is dropped from memory. The Shelf
// (shelf.go) keeps the archives across restarts.
package charts

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"

	"github.com/fleetward/fleetward/internal/hub/chart"
	"github.com/fleetward/fleetward/internal/hub/chart/engine"
	"github.com/fleetward/fleetward/internal/hub/chart/repository"
	"github.com/fleetward/fleetward/internal/shared/text"
)

const (
	// maxCharts limits the versions of charts that are in use.
	maxCharts = 200
	// maxKeptBytes limits their archives and their compressed results together.
	maxKeptBytes = 128 << 20
	// entryBytes is about what a release takes beside its values or its output.
	entryBytes = 1 << 10
)

var (
	errTooManyCharts = fmt.Errorf("%d other versions of charts are in use, which is the limit", maxCharts)
	errNoRoom        = fmt.Errorf("the charts in use and their results take %d MiB, which is the limit", maxKeptBytes>>20)

	noRoom = notRendered(chart.Result{State: chart.Unavailable, Problem: errNoRoom.Error()})
)

// User is what asks for results: a tenant's delivery to a cluster, or the status of a Template if Cluster is "".
type User struct{ Cluster, Name string }

// Options configure a Controller.
type Options struct {
	Secrets Secrets
	Shelf   *Shelf
	Clock   clock.WithDelayedExecution
	// Wake is called when a result that a user has asked for changes. It must not block.
	Wake func(User)
}

// Controller fetches and renders the charts that are in use. Once they are all rendered it sends nothing.
type Controller struct {
	Options
	// lifetime ends the workers.
	lifetime context.Context
	// children has an item for each child process that runs. Workers get their turns in the order in which they ask.
	children chan struct{}
	// Tests replace these two.
	fetch  func(context.Context, chart.Source, repository.Credentials) ([]byte, error)
	render func(context.Context, []byte, *chart.Release, engine.Limits) chart.Result

	// mu guards the fields below, and those of every worker and entry.
	mu      sync.Mutex
	workers map[chart.Source]*worker
	// firstAsked is when the first chart was asked for. That is after this hub has begun to lead.
	firstAsked time.Time
	// used has the entries that each user has asked for.
	used map[User]sets.Set[*entry]
	// turnedAway has the users that have asked for a chart while one of the limits was reached.
	turnedAway sets.Set[User]
	// room is what is left of maxKeptBytes.
	room int
}

// entry is one release.
type entry struct {
	worker *worker
	digest string
	users  sets.Set[User]
	// release is nil once result is final.
	release *chart.Release
	result  packedResult
	// size is the room that the entry takes.
	size int
}

// sizeOf returns the room that an entry takes until it is rendered.
func sizeOf(release *chart.Release) int { return entryBytes + text.JSONSize(release) }

// NewController returns a controller that works until ctx ends. It does nothing until it is asked for a result.
func NewController(ctx context.Context, options Options) *Controller {
	return &Controller{
		Options: options, lifetime: ctx, children: make(chan struct{}, engine.MaxChildren),
		fetch: repository.Fetch, render: engine.Render,
		workers: map[chart.Source]*worker{}, used: map[User]sets.Set[*entry]{}, turnedAway: sets.New[User](), room: maxKeptBytes,
	}
}

// Use is one reconcile of a user.
type Use struct {
	controller *Controller
	user       User
	asked      sets.Set[*entry]
}

// Begin begins a reconcile. A user has one at a time.
func (c *Controller) Begin(user User) *Use {
	return &Use{controller: c, user: user, asked: sets.New[*entry]()}
}

// Lookup is a chart.Lookup. If the result is not final, the user is woken when it changes.
func (u *Use) Lookup(release *chart.Release) chart.Result {
	return u.find(release, release.Digest()).unpack()
}

func (u *Use) find(release *chart.Release, digest string) packedResult {
	c := u.controller
	c.mu.Lock()
	defer c.mu.Unlock()
	w := c.workers[release.Source]
	isNew := w == nil || w.entries[digest] == nil
	switch {
	case w == nil && len(c.workers) >= maxCharts:
		c.turnedAway.Insert(u.user)
		return pack(notFetched(errTooManyCharts))
	case isNew && sizeOf(release) > c.room:
		c.turnedAway.Insert(u.user)
		return pack(noRoom)
	case w == nil:
		w = c.startWorker(release.Source)
	}
	if isNew {
		w.add(release, digest)
	}
	e := w.entries[digest]
	if c.used[u.user] == nil {
		c.used[u.user] = sets.New[*entry]()
	}
	c.used[u.user].Insert(e)
	e.users.Insert(u.user)
	u.asked.Insert(e)
	if e.result.state == chart.Pending {
		return w.obstacle
	}
	return e.result
}

// End lets go of all that the user has asked for earlier, and not in this reconcile.
func (u *Use) End() {
	c := u.controller
	c.mu.Lock()
	defer c.mu.Unlock()
	for e := range c.used[u.user].Difference(u.asked) {
		e.users.Delete(u.user)
		if e.users.Len() == 0 {
			c.drop(e)
		}
	}
	c.used[u.user] = u.asked
	if u.asked.Len() == 0 {
		delete(c.used, u.user)
	}
}

// drop forgets an entry, and with a chart's last entry the chart. The caller holds the lock.
func (c *Controller) drop(e *entry) {
	w := e.worker
	delete(w.entries, e.digest)
	c.free(e.size)
	if len(w.entries) == 0 {
		w.stop()
		delete(c.workers, w.source)
		c.free(len(w.archive))
	}
}

// free gives room back, and lets those try again who were turned away. The caller holds the lock.
func (c *Controller) free(bytes int) {
	c.room += bytes
	c.wake(c.turnedAway)
	c.turnedAway.Clear()
}

// keysInUse returns the shelfKey of each chart that has a worker.
func (c *Controller) keysInUse() sets.Set[string] {
	c.mu.Lock()
	defer c.mu.Unlock()
	keys := sets.New[string]()
	for source := range c.workers {
		keys.Insert(shelfKey(source))
	}
	return keys
}

func (c *Controller) wake(users sets.Set[User]) {
	for user := range users {
		c.Wake(user)
	}
}
