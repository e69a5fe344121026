package tenant

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/sets"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/pkg/placement"
)

func TestOnlyClustersThatWereGivenATenantAreRecordedAsEntrusted(t *testing.T) {
	isRetained := placement.Selection{State: retained}
	state := &tenantState{clusters: map[string]*clusterState{
		"claiming": {selection: isRetained, carryOver: carryOver{expected: true}},
		"answered": {selection: isRetained, carryOver: carryOver{lastAnswer: &fleetwardv1alpha1.TenantReportStatus{}}},
		"recorded": {selection: isRetained},
		"leaving":  {selection: placement.Selection{State: deselected}},
	}}
	before := sets.New("recorded", "leaving", "without-target")
	settled := newChoice(true)
	settled.Clusters.Insert("chosen")

	g := NewWithT(t)
	g.Expect(sets.List(state.entrusted(before, settled))).To(ConsistOf("answered", "recorded", "chosen"))
	g.Expect(sets.List(state.entrusted(before, unknownChoice()))).To(ConsistOf("answered", "recorded", "without-target"))
}
