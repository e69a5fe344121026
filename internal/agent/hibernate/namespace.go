package hibernate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/internal/schedule"
)

const (
	// maxSleeps is how often one workload is scaled down in one sleep, before it is left to whatever scales it up.
	maxSleeps = 4
	// clockCheck bounds the error of a timer, on a machine whose clock is set or that is suspended.
	clockCheck   = time.Minute
	requestLimit = 30 * time.Second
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
	sleeps              map[protocol.Key]int
	contested, failures []string
	// raced is set when a workload changed under us.
	raced bool
}

func (h *Hibernator) process(ctx context.Context, name string) {
	defer h.queue.Done(name)
	namespace, _ := h.namespaces.Get("", name)
	before, tracked := h.stateOf(name)
	next := state{tenant: before.tenant, plan: planOf(namespace), settled: true, sleeps: map[protocol.Key]int{}}
	if next.plan != "" {
		next.tenant = tenantOf(namespace)
		h.watchKinds()
	}
	if h.blind() != nil || next.plan == "" && !tracked && h.sleepersIn(name) == 0 {
		return
	}
	if !tracked {
		h.store(name, state{tenant: next.tenant}) // before any write, so that nobody lets the namespace go meanwhile
	}

	if next.plan != "" {
		if calendar, err := schedule.Read(next.plan); err != nil {
			next.failures = []string{fmt.Sprintf("namespace %s: annotation %s: %v", name, protocol.HibernationAnnotation, err)}
		} else {
			next.asleep, next.nextChange = calendar.At(time.Now())
		}
	}
	if next.asleep && before.asleep {
		maps.Copy(next.sleeps, before.sleeps)
	}
	sleep := next.asleep && !protocol.IsExcluded(namespace) && namespace.DeletionTimestamp == nil
	for _, k := range h.kinds {
		workloads := k.Group(name)
		slices.SortFunc(workloads, func(a, b *workload) int { return cmp.Compare(a.Name, b.Name) })
		for _, w := range workloads {
			next.tend(ctx, k, w, sleep && !w.excluded)
		}
	}
	h.finish(name, next)
}

// tend brings one workload into the wanted state.
func (s *state) tend(ctx context.Context, k *kind, w *workload, sleep bool) {
	var patch []byte
	switch {
	case w.DeletionTimestamp != nil:
		return
	case !sleep && w.asleep:
		patch = w.wakePatch()
	case !sleep:
		delete(s.sleeps, w.key)
		return
	case w.replicas == 0:
		if w.asleep {
			s.sleeping++
		}
		return
	case s.sleeps[w.key] >= maxSleeps:
		s.contested = append(s.contested, w.key.String())
		return
	default:
		patch = w.sleepPatch()
	}
	ctx, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	switch err := k.write(ctx, w, patch); {
	case apierrors.IsConflict(err):
		s.raced = true
	case apierrors.IsNotFound(err):
	case err != nil:
		s.failures = append(s.failures, fmt.Sprintf("%s: %v", w.key, err))
	default:
		logr.FromContextOrDiscard(ctx).V(1).Info("Hibernation", "workload", w.key.String(), "asleep", sleep)
		if sleep {
			s.sleeping++
			s.sleeps[w.key]++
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
			wait = min(wait, time.Until(s.nextChange))
		}
		h.queue.AddAfter(name, wait)
	}
	h.store(name, s)
	if s.tenant != "" {
		h.onChange(s.tenant)
	}
}

func (h *Hibernator) store(name string, s state) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.states[name] = s; s.settled && s.plan == "" && !s.raced && len(s.failures) == 0 {
		delete(h.states, name)
	}
}
