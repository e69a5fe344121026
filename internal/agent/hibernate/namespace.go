package hibernate

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/internal/schedule"
)

const (
	// clockCheck bounds the error of a timer, on a machine whose clock is set or that is suspended.
	clockCheck = time.Minute
	// passLimit is for all of a namespace's writes. It outlasts the timeout of a webhook that may be ignored.
	passLimit = time.Minute
)

// state is how a namespace stood when it was last looked at. It never changes once stored.
type state struct {
	tenant, plan string
	// settled is false until the first look has ended.
	settled bool
	// asleep is what the plan says. stopping is set if that goes for this namespace's workloads.
	asleep, stopping bool
	nextChange       time.Time
	sleeping         int32
	// lastSleep is when a workload was last scaled down.
	lastSleep time.Time
	memories  map[types.UID]memory
	// setbacks counts, for each workload, the writes that have failed in a row.
	setbacks map[types.UID]int
	awake    awakeNames
	failures []string
	// busySince is when the work that is under way began, if there is any.
	busySince time.Time
	// raced is set when a workload kept changing under us.
	raced bool
	// untidy is set when a workload runs again, but its count could not be handed back.
	untidy bool
}

func (h *Hibernator) process(ctx context.Context, name string) {
	defer h.queue.Done(name)
	namespace, _ := h.namespaces.Get("", name)
	before, tracked := h.stateOf(name)
	next := state{
		tenant: before.tenant, plan: planOf(namespace), settled: true, lastSleep: before.lastSleep,
		memories: map[types.UID]memory{}, setbacks: map[types.UID]int{},
	}
	if next.plan != "" {
		next.tenant = tenantOf(namespace)
		h.watchWhole()
	}
	if !h.catalog.isWhole() || h.blind() != nil {
		return
	}
	contents := h.inventoryOf(name)
	if next.plan == "" && !tracked && !contents.needsWork() {
		return
	}
	if !tracked {
		before.tenant = next.tenant
	}
	if before.busySince.IsZero() {
		before.busySince = h.clock.Now()
	}
	h.store(name, before) // before any write, so that nobody lets the namespace go meanwhile
	// Nothing else has the tenant reported on while a write hangs.
	defer time.AfterFunc(overdueAfter, func() { h.changed(next.tenant) }).Stop()

	if next.plan != "" {
		if calendar, err := schedule.Read(next.plan); err != nil {
			next.failures = []string{fmt.Sprintf("namespace %s: annotation %s: %v", name, protocol.HibernationAnnotation, err)}
		} else {
			next.asleep, next.nextChange = calendar.At(h.clock.Now())
		}
	}
	next.stopping = next.asleep && !protocol.IsExcluded(namespace) && namespace.DeletionTimestamp == nil
	if next.stopping && !before.stopping && contents.denied.Len() > 0 {
		// The agent may have been given rights by a binding, which it does not watch.
		h.catalog.refresh()
	}

	ctx, cancel := context.WithTimeout(ctx, passLimit)
	defer cancel()
	p := &pass{inventory: contents, before: before, next: next, now: h.clock.Now(), events: h.events}
	p.run(ctx)
	if next.stopping {
		p.next.awake = p.whatRuns(h.pods.Group(name))
	} else if next.asleep && protocol.IsExcluded(namespace) {
		p.next.awake.excluded = []string{protocol.NamespaceKey(name).String()}
	}
	if p.next.raced {
		p.next.busySince = before.busySince
	}
	h.finish(name, p.next)
}

func (h *Hibernator) finish(name string, s state) {
	if s.raced || s.untidy || len(s.failures) > 0 {
		h.queue.AddRateLimited(name)
	} else {
		h.queue.Forget(name)
	}
	if s.plan != "" {
		wait := clockCheck
		if !s.nextChange.IsZero() {
			wait = min(wait, s.nextChange.Sub(h.clock.Now()))
		}
		h.queue.AddAfter(name, wait)
	}
	h.store(name, s)
	h.changed(s.tenant)
}

func (h *Hibernator) changed(tenant string) {
	if tenant != "" {
		h.onChange(tenant)
	}
}

func (h *Hibernator) store(name string, s state) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.states[name] = s
	if s.settled && s.plan == "" && !s.raced && len(s.failures) == 0 {
		delete(h.states, name)
	}
}
