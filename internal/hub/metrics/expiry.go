package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetward/fleetward/internal/shared/validity"
)

var endingSoon = registry.NewGaugeVec(prometheus.GaugeOpts{
	Name: "fleetward_sources_ending_soon",
	Help: "Sources whose grant is near its end.",
}, []string{"kind"})

// Readiness returns what to pass to Sources.Report for a Ready condition. A grant that is yet to start, or has expired,
// is counted under that reason in place of False, so that no alert takes it for a failure.
func Readiness(ready *metav1.Condition) metav1.ConditionStatus {
	if validity.IsAtRest(ready.Reason) {
		return metav1.ConditionStatus(ready.Reason)
	}
	return ready.Status
}

// ReportEndsSoon records whether a source's grant is near its end. Call Seen first.
func (s *Sources) ReportEndsSoon(name types.NamespacedName, endsSoon bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	current := s.states[name]
	if current.endsSoon != endsSoon {
		s.count(current, -1)
		current.endsSoon = endsSoon
		s.count(current, 1)
	}
}
