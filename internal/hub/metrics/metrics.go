// Package metrics defines the hub's Prometheus metrics. The controllers of permissions, tenants and
// ClusterTemplateInstances report to a Sources each, and tenants.go collects cost and quota use at every scrape.
//
// Only the metrics of Tenants and of break-glass have labels whose values users choose.
package metrics

import (
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/validity"
)

var (
	registry = promauto.With(metrics.Registry)

	sources = registry.NewGaugeVec(prometheus.GaugeOpts{
		Name: "fleetward_sources",
		Help: "Sources by the status of their Ready condition.",
	}, []string{"kind", "ready"})

	failedManifests = registry.NewGaugeVec(prometheus.GaugeOpts{
		Name: "fleetward_failed_manifests",
		Help: "Manifests that could not be applied, by reason.",
	}, []string{"kind", "reason"})

	deliveryDuration = registry.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "fleetward_delivery_duration_seconds",
		Help:    "Time from the hub seeing a new generation of a source to that generation being Ready.",
		Buckets: []float64{0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300},
	}, []string{"kind"})

	// SilentAgents counts the clusters whose agent should be reporting and is not.
	SilentAgents = registry.NewGauge(prometheus.GaugeOpts{
		Name: "fleetward_silent_agents",
		Help: "Clusters with the addon enabled whose agent has stopped reporting.",
	})

	// AgentRollout counts the clusters at each point of the agents' upgrade.
	AgentRollout = registry.NewGaugeVec(prometheus.GaugeOpts{
		Name: "fleetward_agent_rollout_clusters",
		Help: "Clusters by the reason of their addon's AgentUpToDate condition.",
	}, []string{"reason"})
)

// Sources tracks the state of all sources of one kind.
type Sources struct {
	kind string

	mu     sync.Mutex
	states map[types.NamespacedName]*state
}

type state struct {
	ready      metav1.ConditionStatus
	failures   map[string]int
	endsSoon   bool
	generation int64
	// pendingSince is zero once the generation has been Ready.
	pendingSince time.Time
}

// NewSources returns a tracker. It reports nothing until it is told of a source.
func NewSources(kind string) *Sources {
	return &Sources{kind: kind, states: map[types.NamespacedName]*state{}}
}

// Seen starts timing the delivery of a generation, unless the source's status already shows it.
func (s *Sources) Seen(name types.NamespacedName, generation, observedGeneration int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.states[name] == nil {
		s.states[name] = &state{}
	}
	if current := s.states[name]; generation != current.generation && generation != observedGeneration {
		current.generation, current.pendingSince = generation, time.Now()
	}
}

// Report records a source's readiness, and the reason of each of its failed manifests. Call Seen first.
func (s *Sources) Report(name types.NamespacedName, ready metav1.ConditionStatus, reasons []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	current := s.states[name]
	s.count(current, -1)
	current.ready, current.failures = ready, nil
	for _, reason := range reasons {
		if !slices.Contains(protocol.Reasons, reason) {
			reason = "Other" // A cluster can report any text, and each would be a new series.
		}
		if current.failures == nil {
			current.failures = map[string]int{}
		}
		current.failures[reason]++
	}
	s.count(current, 1)
	if validity.IsAtRest(string(ready)) {
		// The wait for a grant's start is no part of its delivery.
		current.pendingSince = time.Time{}
	}
	if ready == metav1.ConditionTrue && !current.pendingSince.IsZero() {
		deliveryDuration.WithLabelValues(s.kind).Observe(time.Since(current.pendingSince).Seconds())
		current.pendingSince = time.Time{}
	}
}

// Forget drops a source that is gone.
func (s *Sources) Forget(name types.NamespacedName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if current := s.states[name]; current != nil {
		s.count(current, -1)
		delete(s.states, name)
	}
}

// count adds a source to the gauges if sign is 1, and takes it out if sign is -1.
func (s *Sources) count(current *state, sign int) {
	if current.ready == "" {
		return
	}
	sources.WithLabelValues(s.kind, string(current.ready)).Add(float64(sign))
	if current.endsSoon {
		endingSoon.WithLabelValues(s.kind).Add(float64(sign))
	}
	for reason, count := range current.failures {
		failedManifests.WithLabelValues(s.kind, reason).Add(float64(sign * count))
	}
}
