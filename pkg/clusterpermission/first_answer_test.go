package clusterpermission

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetward/fleetward/pkg/work"
)

const selecting = "roleBindings: [{" + gold + ", $view, $ann}]"

// An agent that cannot write its answer lets its Lease lapse, and so looks silent. It still applies works.
func TestTheWaitForAFirstAnswerAlwaysEnds(t *testing.T) {
	silent := &work.Problem{Reason: work.ReasonAgentSilent}
	report := &namespaceReport{ObjectMeta: metav1.ObjectMeta{UID: "new", CreationTimestamp: metav1.NewTime(noon)}}
	for name, c := range map[string]struct {
		spec       string
		generation int64
		stale      *work.Problem
		want       time.Duration
	}{
		"an agent that is alive":  {spec: selecting, generation: 1, want: answerLimit},
		"a restored permission":   {spec: selecting, generation: 1, stale: silent, want: restoreLimit},
		"an edited permission":    {spec: selecting, generation: 2, stale: silent, want: answerLimit},
		"a selector of the hub's": {spec: selecting + ", roles: [{$prod, rules: [$pods]}]", generation: 1, stale: silent, want: answerLimit},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			input := parseInput(t, c.spec)
			input.Permission.Generation = c.generation
			after := func(wait time.Duration) *work.Result {
				return resultWhileWaiting(input.Permission, Render(input), c.stale, report, noon.Add(wait))
			}
			g.Expect(after(0)).To(HaveField("RequeueAfter", c.want))
			g.Expect(after(c.want)).To(BeNil())
		})
	}
}

func TestARemovalThatHasBegunWaitsForNoAnswer(t *testing.T) {
	g := NewWithT(t)
	g.Expect(mayHaveLostWorks(work.Presence{Open: true})).To(BeTrue())
	g.Expect(mayHaveLostWorks(work.Presence{Open: true, Works: true, Leaving: true})).To(BeFalse())
}

func TestAFaultInThePeriodWaitsForNoAnswer(t *testing.T) {
	input := parseInput(t, selecting)
	input.Permission.Annotations = map[string]string{"fleetward.io/expires-at": "soon"}
	NewWithT(t).Expect(resultWhileWaiting(input.Permission, Render(input), nil, nil, noon)).To(BeNil())
}

func TestARenderThatALateAnswerHasOvertakenIsNotDelivered(t *testing.T) {
	input := parseInput(t, selecting)
	report := &namespaceReport{ObjectMeta: metav1.ObjectMeta{UID: "new", CreationTimestamp: metav1.NewTime(noon)}}
	report.Status.ObservedUID = report.UID
	NewWithT(t).Expect(resultWhileWaiting(input.Permission, Render(input), nil, report, noon.Add(restoreLimit))).NotTo(BeNil())
}
