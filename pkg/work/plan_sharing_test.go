package work

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	workv1 "open-cluster-management.io/api/work/v1"
)

// Two permissions' handovers do not end at the same moment. These tests plan for one while the other has ended its own.

var team = binding("team", "view", "ana")

// worksOfOther returns the works with which another permission has settled on the binding.
func worksOfOther(t *testing.T, addon existence) []*workv1.ManifestWork {
	other := newWorld(t, addon, team)
	other.request.Name, other.request.Owner = "other", nil
	other.settle(func() {})
	return slices.Concat(other.worksIn(agentNamespace), other.worksIn(testCluster))
}

func (w *world) planBeside(klusterletWorks, agentWorks []*workv1.ManifestWork) *plan {
	return newPlan(planInput{
		request: w.request, clusterState: w.clusterState, now: w.now, earlier: w.earlier(),
		agentWorks: w.worksIn(agentNamespace), klusterletWorks: w.worksIn(testCluster),
		otherWriters:  func(Key) []*workv1.ManifestWork { return slices.Clone(klusterletWorks) },
		allAgentWorks: func() []*workv1.ManifestWork { return agentWorks },
	})
}

func TestTheAgentOrphansABindingThatTheKlusterletHasForAnotherPermission(t *testing.T) {
	for _, objects := range [][]Object{nil, {binding("team", "admin", "ana")}} {
		g, w := NewWithT(t), newWorld(t, present, team)
		w.settle(func() {})
		w.clusterState.addon, w.request.objects = deleting, objects
		next := w.planBeside(worksOfOther(t, missing), nil).agent.shards[0].next[team.Key()]
		g.Expect(next.mode).To(Equal(modeReadOnly))
		g.Expect(next.orphan).To(BeTrue())

		alone := w.planBeside(nil, nil).agent.shards[0].next[team.Key()]
		g.Expect(alone.orphan).To(BeFalse())
	}
}

func TestTheKlusterletOrphansABindingThatTheAgentHasForAnotherPermission(t *testing.T) {
	for _, objects := range [][]Object{nil, {binding("team", "view", "ben")}} {
		g, w := NewWithT(t), newWorld(t, missing, team)
		w.settle(func() {})
		w.clusterState.addon, w.clusterState.namespace, w.request.objects = present, namespaceReady, objects
		next := w.planBeside(nil, worksOfOther(t, present)).klusterlet.shards[0].next[team.Key()]
		g.Expect(next.mode).To(Equal(modeCreateOnly))
		g.Expect(next.orphan).To(BeTrue())
	}
}
