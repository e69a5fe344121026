package apply

import (
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/fleetward/fleetward/internal/protocol"
)

// The klusterlet names an AppliedManifestWork "<hash of the hub's URL>-<work>".
var appliedWorkName = regexp.MustCompile(`^[0-9a-f]+-(.+)$`)

// owns reports whether a live object is the source's. Either the record or the marks suffice,
// since a crash can leave the first short and anybody can strip the second.
func (p *pass) owns(key protocol.Key, live *unstructured.Unstructured) bool {
	held := p.holdings[key]
	return held != nil && held.uid == live.GetUID() || p.restored[key] == live.GetUID() || protocol.MarkedOwner(live, key) == p.source
}

// handedOver reports whether the hub has told us to take an object from the klusterlet.
func (p *pass) handedOver(key protocol.Key, live *unstructured.Unstructured) bool {
	return protocol.MarkedOwner(live, key) == "" && slices.ContainsFunc(live.GetOwnerReferences(), p.isPredecessor)
}

func (p *pass) isPredecessor(owner metav1.OwnerReference) bool {
	match := appliedWorkName.FindStringSubmatch(owner.Name)
	return isKlusterlet(owner) && match != nil && p.takeOver.Has(match[1])
}

func isKlusterlet(owner metav1.OwnerReference) bool {
	return owner.Kind == "AppliedManifestWork" && owner.APIVersion == workv1.GroupVersion.String()
}

func conflict(key protocol.Key, live *unstructured.Unstructured) *fault {
	if owner := protocol.MarkedOwner(live, key); owner != "" {
		return faultf(protocol.ReasonConflictWithSource, "the name is held by %s", owner)
	}
	return faultf(protocol.ReasonConflictWithLocalObject, "an object of this name exists and Fleetward did not create it; it is left untouched")
}
