package tenant

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/pkg/placement"
	"github.com/fleetward/fleetward/pkg/work"
)

func TestSelection(t *testing.T) {
	start := time.Unix(1e9, 0)
	cluster := func(available metav1.ConditionStatus, since int) *clusterv1.ManagedCluster {
		return &clusterv1.ManagedCluster{Status: clusterv1.ManagedClusterStatus{Conditions: []metav1.Condition{{
			Type: clusterv1.ManagedClusterConditionAvailable, Status: available, LastTransitionTime: metav1.NewTime(start.Add(time.Duration(since) * time.Second)),
		}}}}
	}
	up, down, back, tainted, hub := cluster("True", -999), cluster("Unknown", 0), cluster("True", 600), cluster("True", -999), cluster("True", -999)
	tainted.Spec.Taints, hub.Labels = []clusterv1.Taint{{Key: clusterv1.ManagedClusterTaintUnreachable}}, map[string]string{"local-cluster": "true"}
	byPlacement := func(chosen placement.Choice) *choice { return &choice{Choice: chosen, byPlacement: true} }
	in, out := byPlacement(placement.Choice{Clusters: sets.New("east")}), byPlacement(placement.Choice{})
	rewriting, broken := byPlacement(placement.Choice{Waits: []work.Problem{{}}}), byPlacement(placement.Choice{Faults: []source.Fault{{}}})
	type step struct {
		second  int
		choice  *choice
		cluster *clusterv1.ManagedCluster
		want    placement.State
		left    time.Duration
	}
	for name, steps := range map[string][]step{
		"deselected":  {{0, out, up, retained, 5}, {4, out, up, retained, 1}, {5, out, up, deselected, 0}, {6, broken, down, deselected, 0}, {7, in, down, selected, 0}},
		"rewrite":     {{0, out, up, retained, 5}, {4, rewriting, up, retained, 0}, {6, out, up, retained, 5}, {7, in, up, selected, 0}, {20, out, up, retained, 5}},
		"broken":      {{0, broken, up, retained, 0}, {999, broken, up, retained, 0}, {1000, out, up, retained, 5}},
		"unreachable": {{0, out, down, retained, 0}, {99, out, tainted, retained, 0}, {199, out, nil, retained, 0}},
		"return":      {{0, out, down, retained, 0}, {600, out, back, retained, 120}, {719, out, back, retained, 1}, {720, out, back, deselected, 0}},
		"unreadable":  {{0, unknownChoice(), hub, retained, 0}, {999, unknownChoice(), hub, retained, 0}},
		"by default":  {{0, &choice{}, up, retained, 0}, {99, &choice{}, up, retained, 0}, {100, &choice{}, hub, deselected, 0}},
	} {
		var now placement.Selection
		for _, s := range steps {
			var left time.Duration
			now, left = s.choice.next(now, "east", s.cluster, time.Hour, start.Add(time.Duration(s.second)*time.Second))
			if now.State != s.want || left != s.left*time.Second {
				t.Errorf("%s, at %d s: got %d with %s left, want %d with %d s", name, s.second, now.State, left, s.want, s.left)
			}
		}
	}
}
