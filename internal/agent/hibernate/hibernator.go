// Package hibernate puts tenants' workloads to sleep, and wakes them. All that it goes by is on the
// managed cluster: the plan on each namespace, and the saved count on each workload.
package hibernate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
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
	// podDelay gathers the changes of a sleeping namespace's pods and claims into one report.
	podDelay = 2 * time.Second
)

// Clients reach the managed cluster.
type Clients struct {
	Kubernetes kubernetes.Interface
	Dynamic    dynamic.Interface
	CRDs       apiextensionsclient.CustomResourceDefinitionInterface
}

// NewClients returns the clients for a cluster.
func NewClients(cluster *rest.Config) (Clients, error) {
	builtIn, builtInErr := kubernetes.NewForConfig(cluster)
	custom, customErr := dynamic.NewForConfig(cluster)
	extensions, extensionsErr := apiextensionsclient.NewForConfig(cluster)
	if err := errors.Join(builtInErr, customErr, extensionsErr); err != nil {
		return Clients{}, err
	}
	return Clients{Kubernetes: builtIn, Dynamic: custom, CRDs: extensions.CustomResourceDefinitions()}, nil
}

// Hibernator keeps each namespace asleep or awake, as its plan says.
type Hibernator struct {
	namespaces *mirror.Mirror[*corev1.Namespace]
	catalog    *catalog
	pods       *mirror.Mirror[*pod]
	claims     *mirror.Mirror[*volumeClaim]
	// watchWhole starts the watches of all workloads, pods and claims. It is called at each sign of hibernation.
	watchWhole func()
	queue      workqueue.TypedRateLimitingInterface[string]
	clock      clock.Clock
	events     record.EventRecorder
	onChange   func(tenant string)

	mu sync.Mutex
	// states holds the namespaces that have a plan, or something left to wake.
	states map[string]state
}

// New returns a Hibernator that is not yet running. It calls onChange, which must not block, when
// the answer of Report may have changed.
func New(clients Clients, events record.EventRecorder, clock clock.WithDelayedExecution, onChange func(tenant string)) *Hibernator {
	h := &Hibernator{
		queue: urgency.NewQueue("", workqueue.NewTypedItemExponentialFailureRateLimiter[string](50*time.Millisecond, longestRetry), clock),
		clock: clock, events: events, onChange: onChange, states: map[string]state{},
	}
	h.namespaces = mirror.New(clients.Kubernetes.CoreV1().Namespaces(), mirror.Config[*corev1.Namespace]{
		Name:          "tenants' namespaces, for hibernation",
		LabelSelector: protocol.TenantLabel,
		Convert:       mirror.Whole[*corev1.Namespace],
		GroupBy:       tenantOf,
		OnChange:      func(namespace *corev1.Namespace) { h.queue.Add(namespace.Name) },
		OnState:       h.lookAtAll,
	})
	h.catalog = newCatalog(clients, h.workloadChanged, h.lookAtAll)
	h.pods = watchPods(clients.Kubernetes, h.dependentChanged, h.lookAtAll)
	h.claims = watchClaims(clients.Kubernetes, h.dependentChanged, h.lookAtAll)
	return h
}

// tenantOf returns the tenant that holds a namespace, or that a released one follows, or "". One whose label has changed is on its way out.
func tenantOf(namespace *corev1.Namespace) string {
	holder := protocol.TenantOf(protocol.MarkedOwner(namespace, protocol.NamespaceKey(namespace.Name)))
	if holder == namespace.Labels[protocol.TenantLabel] {
		return holder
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
	h.watchWhole = sync.OnceFunc(func() {
		h.catalog.watchWhole(ctx)
		group.Go(func() { h.pods.Run(ctx) })
		group.Go(func() { h.claims.Run(ctx) })
	})
	group.Go(func() { h.catalog.run(ctx) })
	group.Go(func() { h.namespaces.Run(ctx) })
	group.Go(func() { h.lookForTraces(ctx) })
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

// APIsChanged has the Hibernator look again for kinds that can sleep.
func (h *Hibernator) APIsChanged() { h.catalog.refresh() }

// SleepField returns the field by which a kind sleeps, if it does.
func (h *Hibernator) SleepField(kind schema.GroupKind) (protocol.SleepField, bool) {
	return h.catalog.fieldOf(kind)
}

func (h *Hibernator) workloadChanged(w *workload) {
	if w.mark != "" {
		h.watchWhole()
	}
	if _, tracked := h.stateOf(w.Namespace); tracked || w.touched() {
		h.queue.Add(w.Namespace)
	}
}

func (h *Hibernator) dependentChanged(namespace string) {
	if s, _ := h.stateOf(namespace); s.stopping {
		h.queue.AddAfter(namespace, podDelay)
	}
}

// lookAtAll queues each namespace that a watch's outage may have kept waiting.
func (h *Hibernator) lookAtAll(error) {
	for _, namespace := range h.namespaces.All() {
		h.queue.Add(namespace.Name)
	}
	for _, k := range h.catalog.all() {
		for _, w := range k.All() {
			if w.touched() {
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

// watchErr returns why a watch that every pass needs is down.
func (h *Hibernator) watchErr() error {
	if !h.catalog.isWhole() {
		return h.namespaces.Err()
	}
	return cmp.Or(h.namespaces.Err(), h.catalog.builtInErr(), h.claims.Err())
}

// blind says why a decision could be wrong just now. Each watch has everything looked at again when it is back.
func (h *Hibernator) blind() error {
	if err := h.watchErr(); err != nil || !h.catalog.isWhole() {
		return err
	}
	// Pods are only named, so once their watch has been tried, its failure keeps nothing from sleeping or waking.
	if err := h.pods.Err(); errors.Is(err, mirror.ErrStarting) {
		return err
	}
	return h.catalog.starting()
}

// Current returns nil while the Hibernator sees what it acts on.
func (h *Hibernator) Current() error {
	if err := h.watchErr(); err != nil {
		return fmt.Errorf("watching for hibernation: %w", err)
	}
	return nil
}

// Awake returns nil once nothing in a namespace sleeps, or is about to. Its plan must have been removed.
func (h *Hibernator) Awake(name string) error {
	if err := cmp.Or(h.catalog.starting(), h.catalog.builtInErr()); err != nil {
		return fmt.Errorf("looking for sleeping workloads: %w", err)
	}
	if err := h.Current(); err != nil {
		return err
	}
	namespace, _ := h.namespaces.Get("", name)
	// The workloads are read first. A pass is noted before its first write, so one of the two shows it.
	hasSleepers := h.inventoryOf(name).hasSleepers()
	last, busy := h.stateOf(name)
	if len(last.failures) > 0 {
		return errors.New(last.failures[0])
	}
	if busy || hasSleepers || planOf(namespace) != "" {
		return errors.New("its workloads are being woken")
	}
	return nil
}

func (h *Hibernator) stateOf(namespace string) (state, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	s, found := h.states[namespace]
	return s, found
}
