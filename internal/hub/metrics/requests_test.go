package metrics

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

func TestRequestsAreCountedOnceAndTheLatestBreakGlassStands(t *testing.T) {
	freshSources()
	t.Cleanup(requestsByPhase.Reset)
	t.Cleanup(breakGlassTime.Reset)
	r := &Requests{phases: map[types.NamespacedName]string{}, lastBroken: map[types.NamespacedName]time.Time{}}
	first, second := types.NamespacedName{Namespace: "access", Name: "first"}, types.NamespacedName{Name: "second"}
	r.Report(first, "Pending")
	r.Report(second, "Pending")
	r.Report(first, "Active")
	r.Forget(second)
	r.BrokeGlass(first, time.Unix(200, 0))
	r.BrokeGlass(first, time.Unix(100, 0))
	wantSeries(t, map[string]float64{"fleetward_access_requests Active": 1, "fleetward_break_glass_timestamp_seconds access/first": 200})
}
