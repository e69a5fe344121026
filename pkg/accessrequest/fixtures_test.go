package accessrequest

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/pkg/placement"
)

var noon = time.Date(2027, 1, 5, 12, 0, 0, 0, time.UTC)

// world is one policy and one request. Its methods play the hub's controllers.
type world struct {
	*WithT
	facts
	spec *fleetwardv1alpha1.AccessPolicySpec
	// selected has the clusters of each Placement.
	selected map[string][]string
	// steps has the type and reason of each Event.
	steps []string
}

func newWorld(t *testing.T) *world {
	policy := &accessPolicy{
		ObjectMeta: metav1.ObjectMeta{Namespace: "access", Name: "oncall", UID: "policy"},
		Spec: fleetwardv1alpha1.AccessPolicySpec{
			PlacementRefs: []fleetwardv1alpha1.LocalPlacementRef{{Name: "east"}, {Name: "west"}},
			ClusterRole:   "admin",
			Namespaces:    []string{"payments", "billing"},
			Requesters:    fleetwardv1alpha1.HubUsers{Users: []string{"kim"}, Groups: []string{"oncall", "sre"}},
			Approvers:     fleetwardv1alpha1.HubUsers{Users: []string{"lee", "max"}},
			MaxDuration:   metav1.Duration{Duration: 4 * time.Hour},
		},
	}
	request := &accessRequest{
		ObjectMeta: metav1.ObjectMeta{Namespace: "access", Name: "incident", UID: "request", CreationTimestamp: metav1.NewTime(noon)},
		Spec: fleetwardv1alpha1.AccessRequestSpec{
			Policy: "oncall", User: "kim", Duration: metav1.Duration{Duration: 2 * time.Hour}, Reason: "INC-1234",
		},
	}
	w := &world{WithT: NewWithT(t), spec: &policy.Spec, selected: map[string][]string{"east": {"east1"}, "west": {"west1"}}}
	w.facts = facts{
		request: &storedRequest{Object: request, value: request}, policy: &storedPolicy{Object: policy, value: policy},
		admission: admissionState{version: "first", proof: "first"}, choose: w.chooseSelected, pendingTimeout: 24 * time.Hour, now: noon,
	}
	w.policyEdited()
	return w
}

func (w *world) chooseSelected(refs []fleetwardv1alpha1.LocalPlacementRef) *placement.Choice {
	chosen := placement.NewChoice()
	for _, ref := range refs {
		chosen.Clusters.Insert(w.selected[ref.Name]...)
	}
	chosen.Certain = chosen.Clusters
	return chosen
}

// policyEdited gives the policy a new generation, and puts that into force.
func (w *world) policyEdited() {
	w.policy.value.Generation++
	w.policy.value.Status = *policyStatus(w.policy, nil, w.choose(w.spec.PlacementRefs), w.now)
}

func (w *world) status() *requestStatus { return &w.request.value.Status }

// advance stores the next status, and returns "<phase> <ready> <reason>: <message>".
func (w *world) advance() string {
	if w.permission != nil {
		w.editPermission(func() { limitToPolicy(w.permission, w.policy, w.choose, w.now) })
	}
	next := advance(&w.facts)
	if next.Outcome != nil && w.permission != nil {
		w.editPermission(func() { end(w.permission, next.Outcome.Message, w.now) })
		next = advance(&w.facts)
	}
	before := *w.status()
	w.request.value.Status = *next
	for _, taken := range stepsOf(w.request.value, &before) {
		w.steps = append(w.steps, taken.eventType+" "+taken.reason)
	}
	ready := next.Conditions[0]
	return fmt.Sprintf("%s %s %s: %s", next.Phase, ready.Status, ready.Reason, ready.Message)
}

func (w *world) editPermission(edit func()) {
	before := digest(w.permission.Spec)
	edit()
	if digest(w.permission.Spec) != before {
		w.permission.Generation++
	}
}

func (w *world) decide(user string, action fleetwardv1alpha1.Action, grant string) {
	spec := &w.request.value.Spec
	spec.Decisions = append(spec.Decisions, fleetwardv1alpha1.Decision{User: user, Action: action, Grant: grant})
}

func (w *world) approve(user string) {
	w.decide(user, fleetwardv1alpha1.ActionApprove, w.status().Grant.ID)
}

// grant takes the request to where its FleetPermission exists.
func (w *world) grant() {
	w.advance()
	w.approve("lee")
	w.Expect(w.advance()).To(HavePrefix("Active False Progressing"))
	w.permission = permissionFor(w.request.value)
	w.advance()
}

// report plays the FleetPermission's controller.
func (w *world) report(status metav1.ConditionStatus, reason, message string) {
	w.permission.Status.Conditions = []metav1.Condition{
		{Type: "Ready", Status: status, Reason: reason, Message: message, ObservedGeneration: w.permission.Generation},
	}
}
