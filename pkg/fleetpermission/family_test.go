package fleetpermission

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/placement"
)

// confirmedFamily has the clusters east and west, which have both confirmed an intent.
func confirmedFamily(in *intent) *family {
	f := &family{members: map[string]*member{}}
	f.add("east", "west")
	changed, _ := f.retarget(in, withEast(placement.Selected))
	for cluster, target := range changed {
		f.setResult(cluster, result{target: target, status: ClusterStatus{Name: cluster, Ready: metav1.ConditionTrue}}, childMemory{isOurs: true})
	}
	return f
}

func withEast(state placement.State) func(string, membership) membership {
	return func(cluster string, last membership) membership {
		if cluster == "east" {
			last.State = state
		}
		return last
	}
}

func TestOneClustersNewsWakesNoOtherChild(t *testing.T) {
	g := NewWithT(t)
	f := confirmedFamily(&intent{parent: parentWith(t, onProd), phase: validity.Valid})
	changed, _ := f.retarget(&intent{parent: parentWith(t, onProd), phase: validity.Valid}, withEast(placement.Deselected))
	g.Expect(changed).To(And(HaveLen(1), HaveKey("east")))
	g.Expect(f.collect().clusters).To(ConsistOf(HaveField("Ready", metav1.ConditionTrue), HaveField("Reason", "Progressing")))
}

func TestOnlyAChangeThatMattersToTheChildrenWakesAParentAtOnce(t *testing.T) {
	g, f := NewWithT(t), confirmedFamily(&intent{parent: parentWith(t, onProd), phase: validity.Valid})
	g.Expect(f.follows(parentWith(t, onProd, "annotations: {fleetward.io/children: '{}'}"))).To(BeTrue())
	g.Expect(f.follows(parentWith(t, onProd, "finalizers: ["+protocol.Finalizer+"]"))).To(BeFalse())
	g.Expect(f.follows(parentWith(t, onProd, "annotations: {fleetward.io/expires-at: soon}"))).To(BeFalse())
	edited := parentWith(t, onProd)
	edited.Generation++
	g.Expect(f.follows(edited)).To(BeFalse())
}

func TestClearingAwayAnExpiredChildLeavesItsEndConfirmed(t *testing.T) {
	g, in := NewWithT(t), &intent{parent: parentWith(t, onProd+endedAtEleven), phase: validity.Ended}
	f := confirmedFamily(in)
	changed, _ := f.retarget(in, withEast(placement.Deselected))
	g.Expect(f.collect().clusters).To(HaveEach(HaveField("Ready", metav1.ConditionTrue)))
	f.setResult("east", result{target: changed["east"], status: revoking("east")}, childMemory{isOurs: true})
	g.Expect(f.collect().clusters).To(HaveEach(HaveField("Ready", metav1.ConditionTrue)))
	f.setResult("east", result{target: changed["east"], isEmpty: true}, childMemory{})
	g.Expect(f.collect().clusters).To(ConsistOf(HaveField("Name", "west")))
}
