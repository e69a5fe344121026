package hibernate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/internal/schedule"
)

const (
	// maxSleeps is how often one workload is scaled down in one sleep, before it is left to whatever scales it up.
	maxSleeps = 4
	// clockCheck bounds the error of a timer, on a machine whose clock is set or that is suspended.
	clockCheck = time.Minute
	// passLimit is for all of a namespace's writes. It outlasts the timeout of a webhook that may be ignored.
	passLimit = time.Minute
)

// state is how a namespace stood when it was last looked at. It never changes once stored.
type state struct {
	tenant, plan string
	// settled is false until the first look has ended.
	settled    bool
	asleep     bool
	nextChange time.Time
	sleeping   int32
	// sleeps counts, for each workload, the times that it was scaled down in this sleep.
	sleeps map[types.UID]int
	// setbacks counts, for each workload, the writes that have failed in a row.
	setbacks                    map[types.UID]int
	contested, spared, failures []string
	// busySince is when the work that is under way began, if there is any.
	busySince time.Time
	// raced is set when a workload changed under us.
	raced bool
}

func (h *Hibernator) process(ctx context.Context, name string) {
	defer h.queue.Done(name)
	namespace, _ := h.namespaces.Get("", name)
	before, tracked := h.stateOf(name)
	next := state{tenant: before.tenant, plan: planOf(namespace), settled: true, sleeps: map[types.UID]int{}, setbacks: map[types.UID]int{}}
	if next.plan != "" {
		next.tenant = tenantOf(namespace)
		h.watchKinds()
	}
	if h.blind() != nil || next.plan == "" && !tracked && h.sleepersIn(name) == 0 {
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
	sleep := next.asleep && !protocol.IsExcluded(namespace) && namespace.DeletionTimestamp == nil
	ctx, cancel := context.WithTimeout(ctx, passLimit)
	defer cancel()
	for _, t := range h.tasksIn(name, before.setbacks) {
		if sleep && before.asleep && !t.excluded {
			next.sleeps[t.UID] = before.sleeps[t.UID]
		}
		next.tend(ctx, t, sleep && !t.excluded)
	}
	if next.raced {
		next.busySince = before.busySince
	}
	h.finish(name, next)
}

// task is a workload to look at.
type task struct {
	*workload
	kind     *kind
	setbacks int
}

// tasksIn puts the workloads that have failed last, or one that hangs would use up every pass.
func (h *Hibernator) tasksIn(namespace string, setbacks map[types.UID]int) (tasks []task) {
	for _, k := range h.kinds {
		for _, w := range k.Group(namespace) {
			judged := *w
			judged.asleep = h.sleeps(k, w)
			tasks = append(tasks, task{&judged, k, setbacks[w.UID]})
		}
	}
	slices.SortFunc(tasks, func(a, b task) int { return cmp.Or(cmp.Compare(a.setbacks, b.setbacks), a.key.Compare(b.key)) })
	return tasks
}

// tend brings one workload into the wanted state.
func (s *state) tend(ctx context.Context, t task, sleep bool) {
	w := t.workload
	if w.DeletionTimestamp != nil {
		return
	}
	if sleep && w.losesClaims {
		if sleep = false; w.replicas > 0 || w.asleep {
			s.spared = append(s.spared, w.key.String())
		}
	}
	var patch []byte
	switch {
	case !sleep && w.asleep:
		patch = w.wakePatch()
	case !sleep:
		return
	case w.replicas == 0:
		if w.asleep {
			s.sleeping++
		}
		return
	case s.sleeps[w.UID] >= maxSleeps:
		s.contested = append(s.contested, w.key.String())
		return
	default:
		patch = w.sleepPatch()
	}
	if ctx.Err() != nil {
		s.setbacks[w.UID] = t.setbacks
		s.failures = append(s.failures, fmt.Sprintf("%s: other workloads used up the time", w.key))
		return
	}
	switch err := t.kind.write(ctx, w, patch); {
	case apierrors.IsConflict(err):
		s.raced = true
	case apierrors.IsNotFound(err):
	case err != nil:
		s.setbacks[w.UID] = t.setbacks + 1
		s.failures = append(s.failures, fmt.Sprintf("%s: %v", w.key, err))
	default:
		logr.FromContextOrDiscard(ctx).V(1).Info("Hibernation", "workload", w.key.String(), "asleep", sleep)
		if sleep {
			s.sleeping++
			s.sleeps[w.UID]++
		}
	}
}

func (h *Hibernator) finish(name string, s state) {
	if s.raced || len(s.failures) > 0 {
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
	if h.states[name] = s; s.settled && s.plan == "" && !s.raced && len(s.failures) == 0 {
		delete(h.states, name)
	}
}
