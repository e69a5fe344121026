package metrics

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

func freshSources() *Sources {
	sources.Reset()
	failedManifests.Reset()
	deliveryDuration.Reset()
	return NewSources("Kind")
}

// wantSeries compares every series that is not zero; a histogram counts as its number of samples.
func wantSeries(t *testing.T, want map[string]float64) {
	t.Helper()
	families, err := metrics.Registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]float64{}
	for _, family := range families {
		for _, series := range family.GetMetric() {
			name := family.GetName()
			for _, label := range series.GetLabel() {
				name += " " + label.GetValue()
			}
			if value := series.GetGauge().GetValue() + float64(series.GetHistogram().GetSampleCount()); value != 0 {
				got[name] = value
			}
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("series (-want +got):\n%s", diff)
	}
}

func TestLabelsAreBounded(t *testing.T) {
	s := freshSources()
	for i := range 50 {
		name := types.NamespacedName{Namespace: fmt.Sprint("cluster", i), Name: fmt.Sprint("source", i)}
		s.Seen(name, 1, 0)
		s.Report(name, metav1.ConditionFalse, []string{"Forbidden", "Forbidden", fmt.Sprint("MadeUp", i)})
	}
	wantSeries(t, map[string]float64{
		"fleetward_sources Kind False": 50, "fleetward_failed_manifests Kind Forbidden": 100, "fleetward_failed_manifests Kind Other": 50,
	})
}

func TestGaugesFollowASource(t *testing.T) {
	s, name := freshSources(), types.NamespacedName{Name: "team"}
	s.Seen(name, 1, 0)
	s.Report(name, metav1.ConditionFalse, []string{"Invalid"})
	s.Report(name, metav1.ConditionUnknown, nil)
	s.Report(name, metav1.ConditionUnknown, nil)
	wantSeries(t, map[string]float64{"fleetward_sources Kind Unknown": 1})
	s.Forget(name)
	s.Forget(name)
	wantSeries(t, map[string]float64{})
}

func TestEachNewGenerationIsTimedOnce(t *testing.T) {
	s, name := freshSources(), types.NamespacedName{Name: "team"}
	// Generation 3 was delivered before this hub started.
	for _, seen := range [][2]int64{{3, 3}, {4, 3}, {4, 3}, {4, 4}, {5, 4}} {
		s.Seen(name, seen[0], seen[1])
		s.Report(name, metav1.ConditionTrue, nil)
	}
	wantSeries(t, map[string]float64{"fleetward_sources Kind True": 1, "fleetward_delivery_duration_seconds Kind": 2})
}

func TestAGrantOutsideItsPeriodIsNoFailure(t *testing.T) {
	s, name := freshSources(), types.NamespacedName{Name: "team"}
	report := func(status metav1.ConditionStatus, reason string, endsSoon bool) {
		s.Report(name, Readiness(&metav1.Condition{Status: status, Reason: reason}), nil)
		s.ReportEndsSoon(name, endsSoon)
	}
	s.Seen(name, 1, 0)
	report(metav1.ConditionFalse, "NotYetValid", false)
	wantSeries(t, map[string]float64{"fleetward_sources Kind NotYetValid": 1})
	report(metav1.ConditionTrue, "Applied", true)
	wantSeries(t, map[string]float64{"fleetward_sources Kind True": 1, "fleetward_sources_ending_soon Kind": 1})
	report(metav1.ConditionFalse, "ExpiryUnconfirmed", false)
	wantSeries(t, map[string]float64{"fleetward_sources Kind False": 1})
	report(metav1.ConditionFalse, "Expired", false)
	wantSeries(t, map[string]float64{"fleetward_sources Kind Expired": 1})
}
