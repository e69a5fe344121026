package apply

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/fleetward/fleetward/internal/shared/pause"
	"github.com/fleetward/fleetward/internal/shared/priority"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/validity"
)

// hubHeadStart is how long a starting agent lets an end wait for the hub, which may have an extension for it.
const hubHeadStart = time.Second

// setFirstAlarms reads the ends from the records and the objects, so that none waits for its source's turn in the queue.
func (c *Controller) setFirstAlarms(ctx context.Context) {
	ends := map[string]time.Time{}
	for _, stored := range c.records.All() {
		for _, object := range stored.Spec.Objects {
			ends[stored.Spec.Source] = validity.Earlier(ends[stored.Spec.Source], timeOf(object.ExpiresAt))
		}
	}
	permanent := c.watches.subscription(ctx, agentSubscriber)
	for _, r := range rbacResources {
		for _, live := range permanent.owned(r).All() {
			if period, _ := validity.OfManifest(live); period.Expires() {
				source := protocol.MarkedOwner(live, r.keyOf(live))
				ends[source] = validity.Earlier(ends[source], period.ExpiresAt)
			}
		}
	}
	delete(ends, agentSubscriber)
	for source, end := range ends {
		c.alarms.Set(source, end, priority.Revocation)
	}
}

// expireWhile enforces ends for as long as a starting agent waits for the hub, and syncs nothing.
func (c *Controller) expireWhile(waiting context.Context) {
	if !pause.For(waiting, hubHeadStart) {
		return
	}
	var group sync.WaitGroup
	defer group.Wait()
	c.alarms.Run(waiting, c.options.Clock, func(source string, level int) {
		// The sync that follows the wait finishes whatever fails here.
		c.queue.add(source, level)
		group.Go(func() {
			c.expireOnly(waiting, waiting, queueItem{source: source, level: level, reportProgress: func() {}})
		})
	})
}

// ring syncs a source whose alarm is due. A sync that is under way has to make room, as it does for a newer work.
func (c *Controller) ring(source string, level int) {
	c.edits.supersede(source)
	c.queue.add(source, level)
}

// expireOnly removes the objects whose end has passed, and does nothing else. It is for when no work may be enforced.
// It reports whether it has to be tried again.
func (c *Controller) expireOnly(ctx, revocationCtx context.Context, current queueItem) (retry bool) {
	s := c.emptySync(ctx, revocationCtx, current)
	s.recallEnds()
	s.loadInventory(ctx)
	s.markLapsed(ctx)
	var ended []protocol.Key
	for key, entry := range s.inventory {
		if entry.lapsed {
			ended = append(ended, key)
		}
	}
	slices.SortFunc(ended, func(a, b protocol.Key) int { return b.Compare(a) })
	s.pruneAll(ctx, ended)
	s.setAlarm()
	return s.retry || s.abandoned
}
