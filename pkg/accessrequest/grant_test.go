package accessrequest

import (
	"errors"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
)

func TestNarrowingAPolicyNarrowsItsGrantsForGood(t *testing.T) {
	w := newWorld(t)
	w.spec.Namespaces, w.spec.ClusterWide = nil, true
	w.grant()
	w.Expect(w.permission.Spec.ClusterRoleBindings).To(HaveLen(1))
	original := *w.spec.DeepCopy()

	w.spec.Namespaces, w.spec.ClusterWide = []string{"payments", "billing"}, false
	w.advance()
	w.spec.Namespaces = []string{"payments", "other"}
	w.spec.PlacementRefs = []fleetwardv1alpha1.LocalPlacementRef{{Name: "west"}, {Name: "north"}}
	w.spec.MaxDuration.Duration = time.Hour
	w.advance()
	*w.spec = original
	w.Expect(w.advance()).To(HavePrefix("Active"))

	spec := w.permission.Spec
	w.Expect(spec.ClusterRoleBindings).To(BeEmpty())
	w.Expect(spec.RoleBindings).To(ConsistOf(HaveField("Namespace", "payments")))
	w.Expect(spec.PlacementRefs).To(ConsistOf(HaveField("Name", "west")))
	w.Expect(describeAccess(w.request.value)).To(Equal(`"kim" gets the role "admin" in payments on west1 until 2027-01-05T13:00:00Z`))
	w.Expect(w.steps[len(w.steps)-3:]).To(Equal([]string{"Normal Granted", "Normal Narrowed", "Normal Narrowed"}))
}

func TestTheseChangesOfAPolicyLeaveAGrantAlone(t *testing.T) {
	for name, change := range map[string]func(*world){
		"widened": func(w *world) {
			w.spec.Namespaces, w.spec.ClusterWide = nil, true
			w.spec.PlacementRefs = append(w.spec.PlacementRefs, fleetwardv1alpha1.LocalPlacementRef{Name: "north"})
			w.spec.MaxDuration.Duration *= 2
		},
		"missing":             func(w *world) { w.policy = nil },
		"unreadable":          func(w *world) { *w.spec, w.policy.unreadable = fleetwardv1alpha1.AccessPolicySpec{}, errors.New("bad") },
		"restored":            func(w *world) { w.policy.SetUID("another") },
		"without its groups":  func(w *world) { w.spec.Requesters.Groups = nil },
		"with no cluster now": func(w *world) { w.selected = nil },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.grant()
			before := w.permission.DeepCopy()
			change(w)
			w.Expect(w.advance()).To(HavePrefix("Active"))
			w.Expect(w.permission).To(BeComparableTo(before))
		})
	}
}

func TestACopyOfAGrantIsNotOurs(t *testing.T) {
	w := newWorld(t)
	w.request.SetName(strings.Repeat("long.", 50) + "x")
	w.grant()
	w.Expect(len(w.permission.Name)).To(BeNumerically("<=", 63))
	w.Expect(carriesGrant(w.permission)).To(BeTrue())
	w.permission.Name = "request-copy"
	w.Expect(carriesGrant(w.permission)).To(BeFalse())
}
