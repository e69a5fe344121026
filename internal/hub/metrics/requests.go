package metrics

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
)

var (
	requestsByPhase = registry.NewGaugeVec(prometheus.GaugeOpts{
		Name: "fleetward_access_requests",
		Help: "AccessRequests by their phase.",
	}, []string{"phase"})

	breakGlassTime = registry.NewGaugeVec(prometheus.GaugeOpts{
		Name: "fleetward_break_glass_timestamp_seconds",
		Help: "When an AccessPolicy last granted a request without approval.",
	}, []string{"policy"})

	// AccessRequests tracks the state of all AccessRequests.
	AccessRequests = &Requests{phases: map[types.NamespacedName]string{}, lastBroken: map[types.NamespacedName]time.Time{}}
)

// Requests is the type of AccessRequests.
type Requests struct {
	mu     sync.Mutex
	phases map[types.NamespacedName]string
	// lastBroken has the time of each policy's latest break-glass grant.
	lastBroken map[types.NamespacedName]time.Time
}

// Report records a request's phase.
func (r *Requests) Report(name types.NamespacedName, phase string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forget(name)
	r.phases[name] = phase
	requestsByPhase.WithLabelValues(phase).Inc()
}

// Forget drops a request that is gone.
func (r *Requests) Forget(name types.NamespacedName) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forget(name)
}

func (r *Requests) forget(name types.NamespacedName) {
	phase, found := r.phases[name]
	if found {
		requestsByPhase.WithLabelValues(phase).Dec()
		delete(r.phases, name)
	}
}

// BrokeGlass records a grant that had no approver. A hub that starts reports the stored ones again, in any order.
func (r *Requests) BrokeGlass(policy types.NamespacedName, started time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if started.After(r.lastBroken[policy]) {
		r.lastBroken[policy] = started
		breakGlassTime.WithLabelValues(policy.String()).Set(float64(started.Unix()))
	}
}
