package accessrequest

import (
	"errors"
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/pkg/placement"
)

func TestTheClockStartsAtTheLastApproval(t *testing.T) {
	w := newWorld(t)
	w.spec.Approvals = new(int32(2))
	w.Expect(w.advance()).To(Equal("Pending False AwaitingApproval: it has 0 of 2 approvals, and times out at 2027-01-06T12:00:00Z"))
	w.approve("lee")
	w.approve("lee")
	w.approve("kim")
	w.decide("max", fleetwardv1alpha1.ActionApprove, "another grant")
	w.Expect(w.advance()).To(ContainSubstring("it has 1 of 2 approvals"))

	w.now = noon.Add(3 * time.Hour)
	w.approve("max")
	w.Expect(w.advance()).To(HavePrefix("Active"))
	w.now = noon.Add(4 * time.Hour)
	w.Expect(w.advance()).To(HavePrefix("Active"))
	w.Expect(w.status().ApprovedBy).To(Equal([]string{"lee", "max"}))
	w.Expect(permissionFor(w.request.value).Spec.ExpiresAt.Time).To(Equal(noon.Add(5 * time.Hour)))
	w.Expect(w.steps).To(Equal([]string{"Normal Requested", "Normal Offered", "Normal Approved", "Normal Approved", "Normal Granted"}))
}

func TestReadinessAndTheFinalPhaseRestOnTheClusters(t *testing.T) {
	w := newWorld(t)
	w.grant()
	w.report(metav1.ConditionFalse, "AddonNotEnabled", "west1 has no agent")
	w.Expect(w.advance()).To(Equal("Active False AddonNotEnabled: west1 has no agent"))
	w.report(metav1.ConditionTrue, "Applied", "")
	w.Expect(w.advance()).To(Equal("Active True Applied: in force on 2 clusters until 2027-01-05T14:00:00Z"))
	w.permission.Status.Summary = &fleetwardv1alpha1.ClusterSummary{Total: 1, Ready: 1}
	w.Expect(w.advance()).To(ContainSubstring("the 1 of its 2 clusters that the Placements still select"))

	w.now = noon.Add(2 * time.Hour)
	w.Expect(w.advance()).To(HavePrefix("Ending False Progressing: its time ended"))
	w.report(metav1.ConditionUnknown, "AgentSilent", "west1 is silent")
	w.Expect(w.advance()).To(And(HavePrefix("Ending Unknown AgentSilent"), HaveSuffix("west1 is silent")))
	w.report(metav1.ConditionFalse, "Expired", "")
	w.Expect(w.advance()).To(HavePrefix("Expired False Expired"))
	w.Expect(w.steps[len(w.steps)-2:]).To(Equal([]string{"Normal Expired", "Normal Finished"}))
}

func TestAGrantEndsEarlyEvenWithoutTheAdmissionPolicy(t *testing.T) {
	for want, cause := range map[string]func(*world){
		`Released False Released: released by "kim"`: func(w *world) { w.decide("kim", fleetwardv1alpha1.ActionRelease, "") },
		`Denied False Denied: denied by "max"`:       func(w *world) { w.decide("max", fleetwardv1alpha1.ActionDeny, "") },
		"Revoked: the request was deleted":           func(w *world) { w.request.SetDeletionTimestamp(&metav1.Time{Time: noon}) },
		"Revoked: the policy was deleted":            func(w *world) { w.policy.SetDeletionTimestamp(&metav1.Time{Time: noon}) },
		"Revoked: its FleetPermission was deleted":   func(w *world) { w.permission.DeletionTimestamp = &metav1.Time{Time: noon} },
		"Revoked: somebody edited":                   func(w *world) { w.permission.Spec.ExpiresAt = nil },
		"Refused False Unverified":                   func(w *world) { w.request.value.Spec.User = "eve" },
		"Refused False Unreadable":                   func(w *world) { w.request.unreadable = errors.New("bad time") },
		"no longer names the requester":              func(w *world) { w.spec.Requesters.Users = nil },
		"no longer offers the role":                  func(w *world) { w.spec.ClusterRole = "cluster-admin" },
		"asks for more approvals":                    func(w *world) { w.spec.Approvals = new(int32(2)) },
		"any of its namespaces":                      func(w *world) { w.spec.Namespaces = []string{"other"} },
		"any of its clusters":                        func(w *world) { w.spec.PlacementRefs = nil },
	} {
		t.Run(want, func(t *testing.T) {
			w := newWorld(t)
			w.grant()
			w.report(metav1.ConditionTrue, "Applied", "")
			w.admission = admissionState{doubt: "missing", isBroken: true}
			w.now = noon.Add(time.Minute)
			w.Expect(w.advance()).To(HavePrefix("Active True"))

			cause(w)
			w.Expect(w.advance()).To(HavePrefix("Ending False"))
			w.Expect(w.permission.Spec.ExpiresAt.Time).To(Equal(w.now))
			w.report(metav1.ConditionFalse, "Expired", "")
			w.Expect(w.advance()).To(ContainSubstring(want))
			w.Expect(w.status().FinishedAt.Time).To(Equal(w.now))
		})
	}
}

func TestAFleetPermissionThatHasGoneEndsItsRequest(t *testing.T) {
	w := newWorld(t)
	w.grant()
	w.permission, w.unconfirmed = nil, []string{"west1"}
	w.Expect(w.advance()).To(And(HavePrefix("Ending False Deleting"), HaveSuffix("west1")))
	w.unconfirmed = nil
	w.Expect(w.advance()).To(Equal("Released False Revoked: its FleetPermission was deleted"))

	w = newWorld(t)
	w.grant()
	w.permission, w.permissionWasSeen, w.status().FleetPermission = nil, true, ""
	w.Expect(w.advance()).To(HavePrefix("Released False Revoked"), "also before the status had named it")
}

func TestApprovalsCountForOneVersionOfBothPolicies(t *testing.T) {
	for name, change := range map[string]func(*world){
		"an edit of the policy":       (*world).policyEdited,
		"another policy of that name": func(w *world) { w.policy.SetUID("another") },
		"a break in admission":        func(w *world) { w.admission.proof = "second" },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.spec.Approvals = new(int32(2))
			w.advance()
			w.approve("lee")
			w.advance()
			w.approve("max")
			change(w)
			w.Expect(w.advance()).To(ContainSubstring("it has 0 of 2 approvals"))
			w.approve("lee")
			w.approve("max")
			w.Expect(w.advance()).To(HavePrefix("Active"))
		})
	}
}

func TestAnApprovalCannotBeWrittenInAdvance(t *testing.T) {
	rehearsal, w := newWorld(t), newWorld(t)
	rehearsal.advance()
	w.decide("lee", fleetwardv1alpha1.ActionApprove, rehearsal.status().Grant.ID)
	w.advance()
	w.Expect(w.advance()).To(ContainSubstring("it has 0 of 1 approval"))
}

func TestAnOfferFollowsThePlacementsUntilAnApproval(t *testing.T) {
	w := newWorld(t)
	w.spec.Approvals = new(int32(2))
	w.advance()
	w.selected["east"] = []string{"east1", "east2"}
	w.advance()
	w.approve("lee")
	w.selected["east"] = []string{"east1", "east2", "east3"}
	w.advance()
	w.approve("max")
	w.Expect(w.advance()).To(HavePrefix("Active"))
	w.Expect(permissionFor(w.request.value).Spec.Clusters).To(Equal([]string{"east1", "east2", "west1"}))
}

func TestBreakGlassIsGrantedOnlyIfAllIsInOrder(t *testing.T) {
	broken := func([]fleetwardv1alpha1.LocalPlacementRef) *placement.Choice {
		return &placement.Choice{Faults: []source.Fault{{Reason: placement.ReasonNotFound}}}
	}
	for want, arrange := range map[string]func(*world){
		"Active":                                func(*world) {},
		"Pending False PolicyNotFound":          func(w *world) { w.policy = nil },
		"Pending False PolicyNotReady: the":     func(w *world) { w.policy.unreadable = errors.New("bad duration") },
		"Pending False PolicyNotReady":          func(w *world) { w.spec.Namespaces[0] = "Bad"; w.policyEdited() },
		"Pending False Progressing":             func(w *world) { w.policy.value.Generation++ },
		"Pending False AdmissionUnproven":       func(w *world) { w.admission = admissionState{doubt: "unreadable"} },
		"Pending False NoClusters":              func(w *world) { w.selected = nil },
		"Pending False PlacementNotFound":       func(w *world) { w.choose, w.request.value.Spec.Clusters = broken, []string{"east1"} },
		"Refused False Unverified":              func(w *world) { w.admission = admissionState{doubt: "missing", isBroken: true} },
		"Refused False NotAllowed: spec.dur":    func(w *world) { w.spec.MaxDuration.Duration = time.Hour },
		"Refused False NotAllowed: spec.clu":    func(w *world) { w.request.value.Spec.Clusters = []string{"east1", "north1"} },
		"Refused False NotAllowed: spec.user":   func(w *world) { w.request.value.Spec.User = "system:serviceaccount:ci:robot" },
		"Refused False NotAllowed: spec.reason": func(w *world) { w.request.value.Spec.Reason = " " },
		"Refused False LimitExceeded: the user": func(w *world) { w.othersOfUser.open = maxOpen },
		"Refused False LimitExceeded: the hub":  func(w *world) { w.othersOfUser.records = maxRecords },
		"Expired False TimedOut":                func(w *world) { w.now = noon.Add(24 * time.Hour) },
	} {
		t.Run(want, func(t *testing.T) {
			w := newWorld(t)
			w.spec.Approvals = new(int32(0))
			arrange(w)
			w.Expect(w.advance()).To(HavePrefix(want))
			if want == "Active" {
				w.Expect(w.steps).To(Equal([]string{"Normal Requested", "Warning BreakGlass"}))
			} else {
				w.Expect(w.status().StartedAt).To(BeNil())
			}
		})
	}
}

func TestAMemberOfAGroupLosesTheirRequestWithAnyOfThePolicysGroups(t *testing.T) {
	for _, isGranted := range []bool{false, true} {
		w := newWorld(t)
		w.request.value.Spec.User = "member"
		w.advance()
		if isGranted {
			w.grant()
		}
		w.spec.Requesters = fleetwardv1alpha1.HubUsers{Groups: []string{"oncall", "sre", "new"}}
		w.Expect(w.advance()).NotTo(ContainSubstring("dropped a group"))
		w.spec.Requesters.Groups = []string{"sre"}
		w.Expect(w.advance()).To(ContainSubstring("dropped a group"))
	}
}

func TestOnlyRequestsThatCameToNothingGoEarly(t *testing.T) {
	g := NewWithT(t)
	var requests []*storedRequest
	add := func(name string, status requestStatus, decisions ...fleetwardv1alpha1.Decision) {
		request := &accessRequest{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: status}
		request.Spec.User, request.Spec.Decisions = "kim", decisions
		requests = append(requests, &storedRequest{Object: request, value: request})
	}
	longAgo := wholeSecond(noon.Add(-time.Hour))
	add("pending", requestStatus{Verified: "yes"})
	add("ending", requestStatus{Verified: "yes", Outcome: &outcome{}, StartedAt: longAgo})
	add("expired", requestStatus{Verified: "yes", Outcome: &outcome{}, StartedAt: longAgo, FinishedAt: longAgo})
	add("denied", requestStatus{Verified: "yes", Outcome: &outcome{}, FinishedAt: longAgo}, fleetwardv1alpha1.Decision{User: "lee"})
	for i := range maxUnused + 2 {
		add(fmt.Sprint(i), requestStatus{Outcome: &outcome{}, FinishedAt: wholeSecond(noon.Add(time.Duration(i) * time.Second))})
	}
	g.Expect(surplus(requests)).To(ConsistOf(HaveField("GetName()", "0"), HaveField("GetName()", "1")))
	g.Expect(tallyOf(requests)).To(Equal(tally{open: 1, records: 4}))
}
