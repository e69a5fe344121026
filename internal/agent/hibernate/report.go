package hibernate

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/text"
)

const (
	namedInReport   = 5
	maxMessageBytes = 1000
)

// Report returns a tenant's state, or nil if it has no plan and nothing left to wake. It is not known
// while a change is under way; onChange follows when that is over.
func (h *Hibernator) Report(tenant string) (report *fleetwardv1alpha1.HibernationReport, known bool) {
	if h.blind() != nil {
		return nil, false
	}
	namespaces := h.namespaces.Group(tenant)
	slices.SortFunc(namespaces, func(a, b *corev1.Namespace) int { return cmp.Compare(a.Name, b.Name) })
	var plans, contested, failures []string
	report = &fleetwardv1alpha1.HibernationReport{}
	for _, namespace := range namespaces {
		s, tracked := h.stateOf(namespace.Name)
		if !tracked && planOf(namespace) == "" {
			continue
		}
		if !s.settled || s.raced || s.plan != planOf(namespace) || !s.nextChange.IsZero() && !time.Now().Before(s.nextChange) {
			return nil, false
		}
		plans, contested, failures = append(plans, s.plan), append(contested, s.contested...), append(failures, s.failures...)
		report.Sleeping += s.sleeping
		if report.State, report.NextChange = fleetwardv1alpha1.Awake, nil; s.asleep {
			report.State = fleetwardv1alpha1.Asleep
		}
		if !s.nextChange.IsZero() {
			report.NextChange = new(metav1.NewTime(s.nextChange))
		}
	}
	if len(plans) == 0 {
		return nil, true
	}
	report.Plan = text.Hash(slices.Compact(plans)...)
	report.Contested = text.Shorten(text.List(contested, ", ", namedInReport), maxMessageBytes)
	report.Failed = text.Shorten(text.List(failures, "; ", namedInReport), maxMessageBytes)
	return report, true
}
