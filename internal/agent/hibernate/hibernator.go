// Package hibernate puts tenants' workloads to sleep, and wakes them. All that it goes by is on the
// managed cluster: the plan on each namespace, and the saved count on each workload.
package hibernate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"

	"github.com/fleetward/fleetward/internal/mirror"
	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/internal/urgency"
)

const (
	// A pass that is not quick gives up its slot, so that hanging requests, as to a dead webhook, hold up no other namespace.
	quickPasses     = 4
	quickPassLength = 500 * time.Millisecond
	longestRetry    = 30 * time.Second
)

// Hibernator keeps each namespace asleep or awake, as its plan says.
type Hibernator struct {
	namespaces *mirror.Mirror[*corev1.Namespace]
	// kinds are watched from the first sign of hibernation on the cluster.
	kinds      []*kind
	watchKinds func()
	watching   atomic.Bool
	// lookouts watch sleepers alone until then. A plan may have gone while no agent ran, and a backup may bring sleepers at any time.
	lookouts []*kind
	queue    workqueue.TypedRateLimitingInterface[string]
	clock    clock.Clock
	onChange func(tenant string)

	mu sync.Mutex
	// states holds the namespaces that have a plan, or something left to wake.
	states map[string]state
}

// New returns a Hibernator that is not yet running. It calls onChange, which must not block, when
// the answer of Report may have changed.
func New(client kubernetes.Interface, clock clock.WithDelayedExecution, onChange func(tenant string)) *Hibernator {
	h := &Hibernator{
		queue: urgency.NewQueue("", workqueue.NewTypedItemExponentialFailureRateLimiter[string](50*time.Millisecond, longestRetry), clock),
		clock: clock, onChange: onChange, states: map[string]state{},
	}
	h.namespaces = mirror.New(client.CoreV1().Namespaces(), mirror.Config[*corev1.Namespace]{
		Name:          "tenants' namespaces, for hibernation",
		LabelSelector: protocol.TenantLabel,
		Convert:       mirror.Whole[*corev1.Namespace],
		GroupBy:       tenantOf,
		OnChange:      func(namespace *corev1.Namespace) { h.queue.Add(namespace.Name) },
		OnState:       h.wakeAll,
	})
	h.kinds = newKinds(client, mirror.Config[*workload]{OnState: h.wakeAll, OnChange: func(w *workload) {
		if _, tracked := h.stateOf(w.Namespace); tracked || w.mark != "" {
			h.queue.Add(w.Namespace)
		}
	}})
	h.lookouts = newKinds(client, mirror.Config[*workload]{LabelSelector: protocol.AsleepLabel, OnChange: func(w *workload) {
		if w.mark != "" {
			h.watchKinds()
		}
	}})
	return h
}

// tenantOf returns the tenant that holds a namespace, or that a released one follows, or "". One whose label has changed is on its way out.
func tenantOf(namespace *corev1.Namespace) string {
	if tenant := protocol.TenantOf(protocol.MarkedOwner(namespace, protocol.NamespaceKey(namespace.Name))); tenant == namespace.Labels[protocol.TenantLabel] {
		return tenant
	}
	return protocol.FollowedTenant(namespace)
}

// planOf returns a namespace's plan, or "". The namespace is nil if it is no tenant's.
func planOf(namespace *corev1.Namespace) string {
	if namespace == nil || tenantOf(namespace) == "" {
		return ""
	}
	return namespace.Annotations[protocol.HibernationAnnotation]
}

// Run works until ctx ends.
func (h *Hibernator) Run(ctx context.Context) {
	var group sync.WaitGroup
	defer group.Wait()
	lookingOut, stopLookingOut := context.WithCancel(ctx)
	defer stopLookingOut()
	h.watchKinds = sync.OnceFunc(func() {
		h.watching.Store(true)
		stopLookingOut()
		for _, k := range h.kinds {
			group.Go(func() { k.Run(ctx) })
		}
	})
	for _, k := range h.lookouts {
		group.Go(func() { k.Run(lookingOut) })
	}
	group.Go(func() { h.namespaces.Run(ctx) })
	context.AfterFunc(ctx, h.queue.ShutDown)
	slots := make(chan struct{}, quickPasses)
	for {
		slots <- struct{}{}
		namespace, stopped := h.queue.Get()
		if stopped || ctx.Err() != nil {
			return
		}
		group.Go(func() {
			free := sync.OnceFunc(func() { <-slots })
			defer free()
			defer time.AfterFunc(quickPassLength, free).Stop()
			h.process(ctx, namespace)
		})
	}
}

func (h *Hibernator) wakeAll(error) {
	for _, namespace := range h.namespaces.All() {
		h.queue.Add(namespace.Name)
	}
	for _, k := range h.kinds {
		for _, w := range k.All() {
			if w.mark != "" {
				h.queue.Add(w.Namespace)
			}
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for namespace := range h.states {
		h.queue.Add(namespace)
	}
}

// blind says why a decision could be wrong just now. Each watch has everything looked at again when it is back.
func (h *Hibernator) blind() error {
	err := h.namespaces.Err()
	for _, k := range h.kinds {
		if h.watching.Load() {
			err = cmp.Or(err, k.Err())
		}
	}
	return err
}

// Current returns nil while the Hibernator sees what it acts on.
func (h *Hibernator) Current() error {
	if err := h.blind(); err != nil {
		return fmt.Errorf("watching for hibernation: %w", err)
	}
	return nil
}

// Awake returns nil once nothing in a namespace sleeps, or is about to. Its plan must have been removed.
func (h *Hibernator) Awake(name string) error {
	for _, k := range h.lookouts {
		if err := k.Err(); err != nil && !h.watching.Load() {
			return fmt.Errorf("looking for sleeping workloads: %w", err)
		}
	}
	if err := h.Current(); err != nil {
		return err
	}
	namespace, _ := h.namespaces.Get("", name)
	last, busy := h.stateOf(name)
	if len(last.failures) > 0 {
		return errors.New(last.failures[0])
	}
	if busy || planOf(namespace) != "" || h.sleepersIn(name) > 0 {
		return errors.New("its workloads are being woken")
	}
	return nil
}

// sleeps reports whether a workload is ours to wake. In a tenant's namespace that includes one which
// a backup restored, with a mark that is sealed for elsewhere, but not a copy of its neighbour.
func (h *Hibernator) sleeps(k *kind, w *workload) bool {
	if w.asleep || w.mark == "" {
		return w.asleep
	}
	namespace, found := h.namespaces.Get("", w.Namespace)
	if !found || tenantOf(namespace) == "" {
		return false
	}
	return !slices.ContainsFunc(k.Group(w.Namespace), func(neighbour *workload) bool { return protocol.AsleepMark(neighbour.key) == w.mark })
}

func (h *Hibernator) sleepersIn(namespace string) (count int) {
	for _, k := range h.kinds {
		for _, w := range k.Group(namespace) {
			if h.sleeps(k, w) && w.DeletionTimestamp == nil {
				count++
			}
		}
	}
	return count
}

func (h *Hibernator) stateOf(namespace string) (state, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	s, found := h.states[namespace]
	return s, found
}
