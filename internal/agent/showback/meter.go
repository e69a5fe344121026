// Package showback meters what tenants' namespaces request, and sends daily totals to the hub.
package showback

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/fleetward/fleetward/internal/mirror"
	"github.com/fleetward/fleetward/internal/protocol"
)

const (
	requestLimit = 30 * time.Second
	loadRetry    = 5 * time.Second
	partingLimit = 3 * time.Second
)

// Options configure a Meter.
type Options struct {
	ClusterName string
	// Namespace holds the checkpoints.
	Namespace string
	// Interval is the time between checkpoints, and between uploads.
	Interval time.Duration
}

// Meter meters one cluster.
type Meter struct {
	Options
	core  corev1client.CoreV1Interface
	clock clock.Clock
	send  atomic.Pointer[sender]
	// saved holds the checkpoint of each day. Only Run's own goroutine uses it.
	saved map[int64]*checkpoint

	namespaces *watch[*payer]
	// recheck says that the watches on consumers may have to start or stop.
	recheck chan struct{}

	mu     sync.Mutex
	ledger *ledger
	// consumers is empty while no namespace is metered.
	consumers []*watch[*consumer]
}

// watch is a mirror, and whether it was alive when it last said.
type watch[T metav1.Object] struct {
	*mirror.Mirror[T]
	alive bool
}

// payer is all that is kept of a namespace.
type payer struct {
	metav1.ObjectMeta
	tenant string
}

// New returns a Meter that is not yet running.
func New(cluster *rest.Config, options Options) (*Meter, error) {
	cluster = rest.CopyConfig(cluster)
	cluster.ContentType = runtime.ContentTypeProtobuf
	core, err := corev1client.NewForConfig(cluster)
	if err != nil {
		return nil, err
	}
	return newMeter(core, clock.RealClock{}, options), nil
}

func newMeter(core corev1client.CoreV1Interface, clock clock.Clock, options Options) *Meter {
	m := &Meter{Options: options, core: core, clock: clock, saved: map[int64]*checkpoint{}, recheck: make(chan struct{}, 1), namespaces: &watch[*payer]{}}
	m.ledger = newLedger(options.ClusterName, m.now())
	m.namespaces.Mirror = mirror.New(core.Namespaces(), mirror.Config[*payer]{
		Name: "metered namespaces", LabelSelector: protocol.TenantLabel,
		Convert: func(item runtime.Object) (*payer, error) {
			identity, err := mirror.Identity(item)
			if err != nil {
				return nil, err
			}
			return &payer{*identity, payerOf(item.(metav1.Object))}, nil
		},
		Ignore:   func(before, after *payer) bool { return before.tenant == after.tenant },
		OnChange: func(p *payer) { m.changed(p.Name) },
		OnState:  func(err error) { m.stateChanged(&m.namespaces.alive, err) },
	})
	return m
}

func (m *Meter) now() int64 { return m.clock.Now().Unix() }

// Run meters until ctx ends.
func (m *Meter) Run(ctx context.Context) {
	log := logr.FromContextOrDiscard(ctx)
	for err := m.load(ctx); err != nil; err = m.load(ctx) {
		if ctx.Err() == nil {
			log.Error(err, "Cannot read the usage checkpoints; nothing is metered meanwhile")
		}
		if !m.wait(ctx, loadRetry) {
			return
		}
	}
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() { m.namespaces.Run(ctx) })
	group.Go(func() {
		for m.await(ctx, true) {
			m.watchConsumers(ctx)
		}
	})
	for m.wait(ctx, m.Interval) {
		if err := m.flush(ctx); err != nil && ctx.Err() == nil {
			log.Error(err, "Cannot store usage; will try again")
		}
	}
	parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), partingLimit)
	defer cancel()
	if err := m.save(parting); err != nil {
		log.Info("Stopping without a last usage checkpoint", "cause", err.Error())
	}
}

func (m *Meter) wait(ctx context.Context, period time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-m.clock.After(period):
		return true
	}
}

// flush sends no request unless there is something to meter or to deliver.
func (m *Meter) flush(ctx context.Context) error {
	today := dayOf(m.now()) // before save, which then completes every earlier day
	if err := m.save(ctx); err != nil {
		return err
	}
	return errors.Join(m.upload(ctx), m.forget(ctx, today))
}

// await returns true once some namespace is metered, or none is, and false if ctx ends first.
func (m *Meter) await(ctx context.Context, metered bool) bool {
	for ctx.Err() == nil {
		m.mu.Lock()
		reached := len(m.ledger.spaces) > 0 == metered
		m.mu.Unlock()
		if reached {
			return true
		}
		select {
		case <-ctx.Done():
		case <-m.recheck:
		}
	}
	return false
}

// watchConsumers watches pods and claims for as long as some namespace is metered.
func (m *Meter) watchConsumers(ctx context.Context) {
	pods := newWatch(m, "pods", m.core.Pods(""), consumerOf[*corev1.Pod](podRate))
	claims := newWatch(m, "persistentvolumeclaims", m.core.PersistentVolumeClaims(""), consumerOf[*corev1.PersistentVolumeClaim](claimRate))
	m.setConsumers(pods, claims)
	watching, stop := context.WithCancel(ctx)
	var group sync.WaitGroup
	group.Go(func() { pods.Run(watching) })
	group.Go(func() { claims.Run(watching) })
	m.await(ctx, false)
	m.setConsumers()
	stop()
	group.Wait()
}

func newWatch[L runtime.Object](m *Meter, name string, client mirror.Client[L], convert func(runtime.Object) (*consumer, error)) *watch[*consumer] {
	w := &watch[*consumer]{}
	w.Mirror = mirror.New(client, mirror.Config[*consumer]{
		Name: name, Convert: convert,
		GroupBy: func(c *consumer) string { return c.Namespace },
		Ignore:  func(before, after *consumer) bool { return before.rate == after.rate },
		OnChange: func(c *consumer) {
			// A list is taken in all at once, when its watch comes up.
			if c.rate != (usage{}) && w.Err() == nil {
				m.changed(c.Namespace)
			}
		},
		OnState: func(err error) { m.stateChanged(&w.alive, err) },
	})
	return w
}

func (m *Meter) setConsumers(watches ...*watch[*consumer]) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.consumers = watches
	m.judgeSight()
}

func (m *Meter) changed(namespace string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.recount(namespace)
	m.judgeSight()
	select {
	case m.recheck <- struct{}{}:
	default:
	}
}

func (m *Meter) stateChanged(alive *bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	*alive = err == nil
	for _, p := range m.namespaces.All() {
		if m.ledger.spaces[p.Name] != nil {
			m.recount(p.Name)
		}
	}
	m.judgeSight()
}

func (m *Meter) recount(namespace string) {
	var tenant string
	var rate usage
	if p, found := m.namespaces.Get("", namespace); found && p.tenant != "" {
		tenant = p.tenant
		for _, w := range m.consumers {
			for _, c := range w.Group(namespace) {
				rate = plus(rate, c.rate, 1)
			}
		}
	}
	m.ledger.set(m.now(), namespace, tenant, rate)
}

// judgeSight tells the ledger whether every watch that it needs is alive.
func (m *Meter) judgeSight() {
	seesConsumers := len(m.consumers) > 0
	for _, w := range m.consumers {
		seesConsumers = seesConsumers && w.alive
	}
	m.ledger.setBlind(m.now(), !m.namespaces.alive || len(m.ledger.spaces) > 0 && !seesConsumers)
}
