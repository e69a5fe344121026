package apply

import (
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// The klusterlet names an AppliedManifestWork "<hash of the hub's URL>-<work>".
var appliedWorkName = regexp.MustCompile(`^[0-9a-f]+-(.+)$`)

// owns reports whether a live object is the source's. Either the record or the marks suffice, since a crash can leave
// an object unrecorded, and anybody can strip the marks.
func (s *sourceSync) owns(key protocol.Key, live *unstructured.Unstructured) bool {
	entry := s.inventory[key]
	isRecorded := entry != nil && entry.uid == live.GetUID()
	return isRecorded || s.restored[key] == live.GetUID() || protocol.MarkedOwner(live, key) == s.source
}

// handedOver reports whether the hub has told us to take an object from the klusterlet.
func (s *sourceSync) handedOver(key protocol.Key, live *unstructured.Unstructured) bool {
	return protocol.MarkedOwner(live, key) == "" && slices.ContainsFunc(live.GetOwnerReferences(), s.isPredecessor)
}

func (s *sourceSync) isPredecessor(owner metav1.OwnerReference) bool {
	match := appliedWorkName.FindStringSubmatch(owner.Name)
	return protocol.IsKlusterlet(owner) && match != nil && s.takeOver.Has(match[1])
}

// conflict returns the fault of a manifest whose name somebody else's object has.
func conflict(key protocol.Key, live *unstructured.Unstructured) *fault {
	if owner := protocol.MarkedOwner(live, key); owner != "" {
		return faultf(protocol.ReasonConflictWithSource, "the name is held by %s", owner)
	}
	return faultf(protocol.ReasonConflictWithLocalObject,
		"an object of this name exists and Fleetward did not create it; it is left untouched")
}
