package work

import (
	"context"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

const testEnd = "2027-01-05T18:00:00Z"

func (w *world) setEnd() {
	w.request.Expires = true
	for i, object := range w.request.objects {
		w.request.objects[i].Manifest = object.Manifest.DeepCopy()
		protocol.SetAnnotation(w.request.objects[i].Manifest, protocol.ExpiresAtAnnotation, testEnd)
	}
}

// expectNoEndWithKlusterlet is a check for settle.
func (w *world) expectNoEndWithKlusterlet() {
	for _, work := range w.worksIn(testCluster) {
		for _, manifest := range work.Spec.Workload.Manifests {
			NewWithT(w.t).Expect(string(manifest.Raw)).NotTo(ContainSubstring(testEnd))
		}
	}
}

func TestAGrantWithAnEndLeavesAClusterThatHasNoAgent(t *testing.T) {
	for name, c := range map[string]struct {
		addon existence
		then  func(*world)
	}{
		"the klusterlet applies it":    {missing, func(*world) {}},
		"the addon is disabled":        {present, func(w *world) { w.settle(func() {}); w.clusterState.addon = deleting }},
		"the hub gives up on an agent": {present, func(w *world) { w.settle(func() {}); w.agentDown = true; w.giveUp() }},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			w := newWorld(t, c.addon, binding("team", "admin", "ana"))
			w.settle(func() {})
			g.Expect(w.inForce()).To(Equal(w.wanted()))
			w.setEnd()
			c.then(w)
			w.settleSlowly(w.expectNoEndWithKlusterlet)
			g.Expect(w.inForce()).To(BeEmpty())
			g.Expect(w.works).To(BeEmpty())
			g.Expect(w.result.Failures).To(ConsistOf(And(
				HaveField("Reason", ReasonAddonNotEnabled), HaveField("Message", HavePrefix("only the agent can enforce an end")))))
		})
	}
}

func TestAGrantThatGetsAnEndInAHandoverLeavesTheKlusterletFirst(t *testing.T) {
	for _, agentDown := range []bool{true, false} {
		g := NewWithT(t)
		w := newWorld(t, missing, binding("team", "admin", "ana"))
		w.settle(func() {})
		w.clusterState.addon, w.clusterState.namespace, w.agentDown = present, namespaceReady, agentDown
		w.hub(-1)
		w.agent()
		w.setEnd()
		w.settleSlowly(w.expectNoEndWithKlusterlet)
		g.Expect(w.worksIn(testCluster)).To(BeEmpty())
		if agentDown {
			g.Expect(w.inForce()).To(BeEmpty())
			w.agentDown = false
			w.settle(func() {})
		}
		g.Expect(w.inForce()).To(Equal(w.wanted()))
		g.Expect(w.ready()).To(BeTrue())
	}
}

func TestAnOlderAgentFindsNobodyInAGrantWithAnEnd(t *testing.T) {
	g := NewWithT(t)
	w := newWorld(t, present, binding("team", "admin", "ana"))
	w.setEnd()
	w.settle(func() {})
	work := w.worksIn(agentNamespace)[0]
	asRead := &unstructured.Unstructured{}
	g.Expect(asRead.UnmarshalJSON(work.Spec.Workload.Manifests[0].Raw)).To(Succeed())
	g.Expect(subjectNames(asRead)).To(BeEmpty())
	g.Expect(protocol.TakeNeeds(asRead)).To(ConsistOf(protocol.ExpiryEnforcer))
	g.Expect(strings.Join(w.log, "")).To(ContainSubstring("User ana"), "the hub itself sees through the seal")

	work.Status.ResourceStatus.Manifests[0].Conditions = []metav1.Condition{{
		Type: workv1.ManifestApplied, Status: metav1.ConditionFalse, Reason: protocol.ReasonWaitingForDependency,
		Message: "it waits for " + protocol.ExpiryEnforcer.String() + ", which the hub has not delivered",
	}}
	w.hub(-1)
	_, problem := w.result.Readiness()
	g.Expect(problem).To(And(HaveField("Reason", protocol.ReasonUnsupported), HaveField("Message", ContainSubstring("too old"))))
}

// refusingNewcomer is a hub whose admission refuses every work that names a certain user.
type refusingNewcomer struct{ *world }

func (r refusingNewcomer) save(ctx context.Context, work *workv1.ManifestWork) error {
	if strings.Contains(string(work.Spec.Workload.Manifests[0].Raw), "newcomer") {
		return apierrors.NewBadRequest("refused")
	}
	return r.world.save(ctx, work)
}

func TestAnEarlierEndLandsAlthoughTheRestOfAnEditIsRefused(t *testing.T) {
	w := newWorld(t, present, binding("team", "admin", "ana"))
	w.settle(func() {})
	w.request.objects = []Object{binding("team", "admin", "ana", "newcomer")}
	w.setEnd()
	w.hubThrough(refusingNewcomer{w}, -1)
	delivered := w.worksIn(agentNamespace)[0].Spec.Workload.Manifests[0].Raw
	NewWithT(t).Expect(string(delivered)).To(And(ContainSubstring(testEnd), ContainSubstring("ana"), Not(ContainSubstring("newcomer"))))
}
