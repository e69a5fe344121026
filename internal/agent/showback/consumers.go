package showback

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/mirror"
)

// This file watches pods and claims, and tells the ledger what each metered namespace holds.

// watch is a mirror, and what it last said of itself.
type watch[T metav1.Object] struct {
	*mirror.Mirror[T]
	watchState
}

type watchState struct {
	// tried is true once the first attempt to watch has ended.
	tried, alive bool
}

// consumerWatches run while some namespace is metered.
type consumerWatches struct {
	pods, volumes *watch[*consumer]
	// devices may be absent or forbidden. All else is still metered then.
	devices *watch[*consumer]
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
	type config = mirror.Config[*consumer]
	watches := &consumerWatches{
		pods:    newWatch(m, m.core.Pods(""), config{Name: "pods", Convert: podConsumerOf}),
		volumes: newWatch(m, m.core.PersistentVolumeClaims(""), config{Name: "persistentvolumeclaims", Convert: consumerOf(claimRate)}),
		devices: newWatch(m, resourceClaims{m.dynamic}, config{Name: "resourceclaims", Convert: deviceConsumerOf, Optional: true}),
	}
	m.setConsumers(watches)
	watching, stop := context.WithCancel(ctx)
	var group sync.WaitGroup
	for _, w := range []*watch[*consumer]{watches.pods, watches.volumes, watches.devices} {
		group.Go(func() { w.Run(watching) })
	}
	m.await(ctx, false)
	m.setConsumers(nil)
	stop()
	group.Wait()
}

func newWatch[L runtime.Object](m *Meter, client mirror.Client[L], config mirror.Config[*consumer]) *watch[*consumer] {
	w := &watch[*consumer]{}
	config.GroupBy = func(c *consumer) string { return c.Namespace }
	config.Ignore = func(before, after *consumer) bool {
		return isSame(before.rate, after.rate) && before.coveredClaim == after.coveredClaim
	}
	config.OnChange = func(c *consumer) {
		// A list is taken in all at once, when its watch comes up.
		if !isZero(c.rate) && w.Err() == nil {
			m.consumerChanged(c)
		}
	}
	config.OnState = func(err error) { m.stateChanged(&w.watchState, err) }
	w.Mirror = mirror.New(client, config)
	return w
}

func (m *Meter) setConsumers(watches *consumerWatches) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.consumers = watches
	m.judgeSight()
}

func (m *Meter) consumerChanged(c *consumer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	// Only a change of the namespace itself begins its metering.
	if m.consumers == nil || m.ledger.spaces[c.Namespace] == nil {
		return
	}
	m.recount(c.Namespace)
	// The cluster may have been upgraded since it last said that it has no ResourceClaims.
	if c.rate.Devices[fleetwardv1alpha1.UsageUnreadClaim] > 0 {
		m.consumers.devices.Wake()
	}
}

func (m *Meter) stateChanged(state *watchState, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	*state = watchState{tried: true, alive: err == nil}
	if m.namespaces.alive && !m.listed {
		m.listed = true
		m.markNewcomers()
	}
	for _, p := range m.namespaces.All() {
		if m.ledger.spaces[p.Name] != nil {
			m.recount(p.Name)
		}
	}
	m.judgeSight()
}

func (m *Meter) recount(namespace string) {
	p, found := m.namespaces.Get("", namespace)
	if !found || !m.isCharged(p) {
		m.ledger.set(m.now(), namespace, "", usage{})
		return
	}
	m.ledger.set(m.now(), namespace, p.tenant, m.consumers.rateOf(namespace))
}

func (w *consumerWatches) rateOf(namespace string) usage {
	var rate usage
	if w == nil {
		return rate
	}
	covered := sets.New[string]()
	for _, pod := range w.pods.Group(namespace) {
		add(&rate, pod.rate, 1)
		covered.Insert(pod.coveredClaim)
	}
	for _, volume := range w.volumes.Group(namespace) {
		add(&rate, volume.rate, 1)
	}
	if !w.devices.alive {
		return rate
	}
	delete(rate.Devices, fleetwardv1alpha1.UsageUnreadClaim)
	for _, claim := range w.devices.Group(namespace) {
		if !covered.Has(claim.Name) {
			add(&rate, claim.rate, 1)
		}
	}
	return rate
}

// judgeSight tells the ledger whether every watch that it needs is alive.
func (m *Meter) judgeSight() {
	w := m.consumers
	seesConsumers := w != nil && w.pods.alive && w.volumes.alive && w.devices.tried
	blind := !m.namespaces.alive || len(m.ledger.spaces) > 0 && !seesConsumers
	m.ledger.setBlind(m.now(), blind)
}
