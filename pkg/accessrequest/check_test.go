package accessrequest

import (
	"testing"

	. "github.com/onsi/gomega"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
)

func TestAPolicysStatusHasItsFaultsAndWarnings(t *testing.T) {
	type spec = fleetwardv1alpha1.AccessPolicySpec
	for want, edit := range map[string]func(*spec){
		"Stalled: spec.namespaces[1]":                       func(s *spec) { s.Namespaces[1] = "Billing" },
		"Stalled: spec.clusterRole":                         func(s *spec) { s.ClusterRole = "a/b" },
		"Stalled: spec.approvers.users[0]":                  func(s *spec) { s.Approvers.Users[0] = "" },
		"Warning: spec.clusterRole: Kubernetes has no role": func(s *spec) { s.ClusterRole = "admn" },
		"Warning: spec.approvers: it names 2":               func(s *spec) { s.Approvals = new(int32(3)) },
		"Warning: spec.approvers: it names 0":               func(s *spec) { s.Approvers.Users = nil },
		`Warning: spec.approvers: no request of "kim"`:      func(s *spec) { s.Approvers.Users = []string{"kim"} },
		"Warning: spec.requesters: it names nobody":         func(s *spec) { s.Requesters = fleetwardv1alpha1.HubUsers{} },
		"Warning: spec.placementRefs":                       func(s *spec) { s.PlacementRefs = nil },
		"Warning: spec.approvers.groups[0]: system:authen":  func(s *spec) { s.Approvers.Groups = []string{"system:authenticated"} },
		"Warning: spec.requesters.groups[0]: system:authe":  func(s *spec) { s.Requesters.Groups[0], s.Approvals = "system:authenticated", new(int32(0)) },
	} {
		w := newWorld(t)
		w.Expect(w.policy.value.Status.Conditions).To(HaveLen(2))
		edit(w.spec)
		w.policyEdited()
		extra := w.policy.value.Status.Conditions[2:]
		w.Expect(extra).To(HaveLen(1), want)
		w.Expect(extra[0].Type + ": " + extra[0].Message).To(HavePrefix(want))
	}
}

func TestAGroupMayHaveEnoughApprovers(t *testing.T) {
	w := newWorld(t)
	w.spec.Approvers, w.spec.Approvals = fleetwardv1alpha1.HubUsers{Groups: []string{"leads"}}, new(int32(3))
	faults, warnings := CheckPolicy(w.policy.value)
	w.Expect(faults).To(BeEmpty())
	w.Expect(warnings).To(BeEmpty())
}

func TestAnEndOnAPolicyIsAFault(t *testing.T) {
	w := newWorld(t)
	w.policy.value.Annotations = map[string]string{"fleetward.io/expires-at": "2026-01-01T00:00:00Z"}
	faults, _ := CheckPolicy(w.policy.value)
	w.Expect(faults).To(ConsistOf(HaveField("Field", "metadata")))
}
