package apply

import (
	"encoding/json"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
)

// This file is about objects that may be MTO's, with no evidence either way. They are never changed. But during a
// take-over, Ready says that a removed member has lost access, and such a binding may be how they keep it.

// noteUnjudged notes such an object, as a fault if it may hold a former member and otherwise as a warning.
func (s *sourceSync) noteUnjudged(object mtoObject) {
	var strangers []string
	if s.mto.isOn() && s.mayHaveHadMTO() && s.mto.resemblesMTOsBinding(object.evidence) {
		strangers = s.strangersIn(object.evidence)
	}
	if len(strangers) == 0 {
		s.mto.unclear = append(s.mto.unclear, object.key.String())
		return
	}
	s.mto.remains(object.key, fmt.Sprintf("it may be that operator's, and gives %[1]s access that the spec does not; "+
		"label it %[2]s=%[3]s to have it replaced, or %[2]s=%[4]s to keep it",
		text.List(strangers, ", ", namedInSummary), protocol.MTOTenantLabel, s.tenant, protocol.NotMTOs))
}

// mayHaveHadMTO is false only on a hub, whose Tenants show where they come from. Any other cluster loses the signs of
// MTO when that is uninstalled, and keeps the bindings that had no owner.
func (s *sourceSync) mayHaveHadMTO() bool {
	return !s.isOnHub() || s.mto.search.Until != 0 || s.isMTOInstalled()
}

// resemblesMTOsBinding reports whether an object is a binding that nothing else owns and, in a namespace, whether its
// role is one that members get.
func (m *mtoState) resemblesMTOsBinding(e evidence) bool {
	if !e.key.IsBinding() || e.hasOtherOwner || e.role.Kind != protocol.KindClusterRole {
		return false
	}
	for class := range mtoClasses {
		if m.classHas(class, e.role.Name) {
			return true
		}
	}
	return e.key.Namespace == "" || slices.Contains(builtInRoles, e.role.Name)
}

// strangersIn names the users and groups to whom a binding gives what the spec does not.
func (s *sourceSync) strangersIn(binding evidence) (names []string) {
	var kindsAndNames []string
	_ = json.Unmarshal([]byte(binding.holders), &kindsAndNames) // readSubjects has encoded it.
	mayHold := s.holdersOf(binding.role, binding.key.Namespace)
	for subject := range slices.Chunk(kindsAndNames, 2) {
		kind, name := subject[0], subject[1]
		// A generated Group loses former members itself, so an admin may go on binding it.
		isGenerated := kind == rbacv1.GroupKind && s.isGenerated(parseGroup(name))
		if !isGenerated && !s.mto.isInClass(protocol.MTOPrivileged, kind, name) && !mayHold(kind, name) {
			names = append(names, name)
		}
	}
	return names
}
