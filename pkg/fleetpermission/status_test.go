package fleetpermission

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/placement"
)

type (
	child        = rbacv1alpha1.ClusterPermission
	parentStatus = fleetwardv1alpha1.FleetPermissionStatus
)

func statusAt(now time.Time, parent *Parent, choice *placement.Choice, children ...*child) *parentStatus {
	input := StatusInput{Parent: parent, Choice: choice, Now: now}
	for _, child := range children {
		input.Clusters = append(input.Clusters, parent.StatusOn(child, parent.PhaseAt(now)))
	}
	return new(Status(input))
}

func says(status *parentStatus, conditionType string) string {
	condition := meta.FindStatusCondition(status.Conditions, conditionType)
	if condition == nil {
		return ""
	}
	return fmt.Sprintf("%s %s: %s", condition.Status, condition.Reason, condition.Message)
}

func TestReadyAddsUpTheChildren(t *testing.T) {
	for name, c := range map[string]struct {
		times    string
		children []string
		want     string
	}{
		"all in force":          {"", []string{"True Applied", "True Applied"}, "True Applied: in force on 2 clusters"},
		"no cluster":            {"", nil, "False NoClusters"},
		"one is silent":         {"", []string{"True Applied", "Unknown AgentSilent"}, "Unknown AgentSilent: c1: why"},
		"a failure comes first": {"", []string{"Unknown AgentSilent", "False Progressing", "False Forbidden"}, "False Forbidden: c2: why; c1: why; c0: why"},
		"before the start":      {startsAtOne, []string{"False NotYetValid"}, "False NotYetValid: the grant starts at 2027-01-05T13:00:00Z"},
		"the start has passed":  {"notBefore: '2027-01-05T11:00:00Z', ", []string{"False NotYetValid"}, "False Progressing"},
		"the end has passed":    {endedAtEleven, []string{"False Expired", "True Applied"}, "False ExpiryUnconfirmed: c1"},
		"one has not confirmed": {endedAtEleven, []string{"False Expired", "Unknown AgentSilent"}, "Unknown AgentSilent"},
		"all have confirmed":    {endedAtEleven, []string{"False Expired", "False Expired"}, "False Expired"},
		"it never had any":      {endedAtEleven, nil, "False Expired"},
	} {
		parent := parentWith(t, onProd+c.times+viewers)
		var children []*child
		for i, report := range c.children {
			ready, reason, _ := strings.Cut(report, " ")
			children = append(children, reporting(parent, fmt.Sprint("c", i), metav1.ConditionStatus(ready), reason, "why"))
		}
		NewWithT(t).Expect(says(statusAt(noon, parent, chosenBy("prod"), children...), "Ready")).To(HavePrefix(c.want), name)
	}
}

func TestAChildCountsOnlyForWhatItsStatusHasSeen(t *testing.T) {
	parent := parentWith(t, onProd+endsAtOne+viewers)
	for name, change := range map[string]func(*child){
		"an older spec":   func(c *child) { c.Generation++ },
		"another spec":    func(c *child) { c.Spec = rbacv1alpha1.ClusterPermissionSpec{} },
		"another end":     func(c *child) { c.Annotations[protocol.ExpiresAtAnnotation] = "2028-01-01T00:00:00Z" },
		"an older end":    func(c *child) { c.Status.Conditions[1].Message = "until 2028-01-01T00:00:00Z" },
		"no end":          func(c *child) { c.Status.Conditions = c.Status.Conditions[:1] },
		"before deletion": func(c *child) { c.DeletionTimestamp = &metav1.Time{Time: noon} },
	} {
		g, stale := NewWithT(t), reporting(parent, "east", "True", "Applied", "")
		g.Expect(parent.StatusOn(stale, validity.Valid).Ready).To(Equal(metav1.ConditionTrue))
		change(stale)
		g.Expect(parent.StatusOn(stale, validity.Valid).Ready).To(Equal(metav1.ConditionFalse), name)
	}
}

func TestABrokenPlacementMattersOnlyUntilTheEnd(t *testing.T) {
	g, parent := NewWithT(t), parentWith(t, onProd+endsAtOne+viewers)
	g.Expect(says(statusAt(noon, parent, broken(chosenBy("prod"))), "Ready")).To(HavePrefix("False PlacementNotFound"))
	g.Expect(says(statusAt(noon.Add(time.Hour), parent, broken(chosenBy("prod"))), "Ready")).To(HavePrefix("False Expired"))
}

func TestTheStatusOfALargeFleetIsBoundedAndRepeatsNothing(t *testing.T) {
	g, parent := NewWithT(t), parentWith(t, onProd+viewers)
	var children []*child
	for i := range 1000 {
		c, warnings := reporting(parent, fmt.Sprintf("c%03d", i), "False", "Progressing", "soon"), "spec.roles[0]: unused; remove it"
		if i >= 800 {
			c = reporting(parent, c.Namespace, "False", "Forbidden", "RoleBinding shop/view: refused")
			warnings = "spec.roleBindings[0].roleRef: no such role; " + warnings
		}
		c.Status.Conditions = append(c.Status.Conditions, metav1.Condition{Type: "Warning", Reason: "NoEffect", Message: warnings})
		children = append(children, c)
	}
	status := statusAt(noon, parent, chosenBy("prod"), children...)
	g.Expect(*status.Summary).To(Equal(fleetwardv1alpha1.ClusterSummary{Total: 1000, Failed: 200, Progress: "0/1000"}))
	g.Expect(status.Clusters).To(And(HaveLen(100), HaveEach(HaveField("Message", "RoleBinding shop/view: refused"))))
	g.Expect(says(status, "Ready")).To(Equal(
		"False Forbidden: c800, c801, c802, and 197 more: RoleBinding shop/view: refused; c000, c001, c002, and 797 more: soon"))
	g.Expect(says(status, "Warning")).To(Equal(
		"True NoEffect: c800, c801, c802, and 197 more: spec.roleBindings[0].roleRef: no such role; spec.roles[0]: unused; remove it"))
	g.Expect(newProblems(&parentStatus{}, status)).To(HaveExactElements(HaveField("Reason", "Forbidden"), HaveField("Reason", "NoEffect")))
	g.Expect(newProblems(status, status)).To(BeEmpty())
}

func TestANameThatNoPlacementSelectsIsReported(t *testing.T) {
	g, parent := NewWithT(t), parentWith(t, onProd+"clusters: [east, wets], "+viewers)
	status := statusAt(noon, parent, chosenBy("prod", "east", "west"), reporting(parent, "east", "True", "Applied", ""))
	g.Expect(says(status, "Warning")).To(HaveSuffix("spec.clusters: no Placement selects wets"))

	status = statusAt(noon, parent, chosenBy("prod", "west"))
	g.Expect(says(status, "Ready")).To(HavePrefix("False NoClusters: spec.clusters has none"))
	g.Expect(newProblems(&parentStatus{}, status)).To(ContainElement(HaveField("Reason", "NoClusters")))
}

func TestAFaultThatNeedsAnEditStalls(t *testing.T) {
	g := NewWithT(t)
	g.Expect(says(statusAt(noon, parentWith(t, onProd+"expiresAt: soon"), chosenBy("prod")), "Stalled")).To(HavePrefix("True InvalidEntry: spec.expiresAt"))

	parent := parentWith(t, onProd+viewers)
	invalid := reporting(parent, "east", "False", "InvalidEntry", "spec.roles[0]: wrong")
	invalid.Status.Conditions = append(invalid.Status.Conditions, metav1.Condition{Type: "Stalled", Status: "True"})
	g.Expect(says(statusAt(noon, parent, chosenBy("prod"), invalid), "Stalled")).To(Equal("True InvalidEntry: east: spec.roles[0]: wrong"))
}

func TestEachEndIsAnnouncedOnce(t *testing.T) {
	g, parent := NewWithT(t), parentWith(t, onProd+endsAtOne)
	early, late := statusAt(noon.Add(-time.Minute), parent, chosenBy("prod")), statusAt(noon, parent, chosenBy("prod"))
	moved := statusAt(noon, parentWith(t, onProd+"expiresAt: '2027-01-05T12:30:00Z'"), chosenBy("prod"))
	g.Expect(beginsToEndSoon(&parentStatus{}, early)).To(BeFalse())
	g.Expect(beginsToEndSoon(early, late)).To(BeTrue())
	g.Expect(beginsToEndSoon(late, late)).To(BeFalse())
	g.Expect(beginsToEndSoon(late, moved)).To(BeTrue())
}
