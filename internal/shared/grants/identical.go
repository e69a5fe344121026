package grants

import (
	"crypto/sha256"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
)

// Digest stands for what a binding gives: its role and its set of subjects.
type Digest [sha256.Size]byte

// DigestOf returns a binding's digest. It returns false for an object that cannot be shared: any other kind, or a
// binding with no subjects, which is how one looks while it is being removed.
func DigestOf(key protocol.Key, object *unstructured.Unstructured) (Digest, bool) {
	if object == nil || !key.IsBinding() || len(Of(key, object)) == 0 {
		return Digest{}, false
	}
	subjects := IDs(key, object)
	slices.Sort(subjects)
	role := protocol.BoundRole(object)
	return sha256.Sum256([]byte(text.JSON([]any{role.Kind, role.Name, slices.Compact(subjects)}))), true
}

// Identical reports whether two bindings of one name give the same role to the same set of subjects. Permissions that
// ask for identical bindings share one. Either object may be nil.
func Identical(key protocol.Key, a, b *unstructured.Unstructured) bool {
	first, canBeShared := DigestOf(key, a)
	second, _ := DigestOf(key, b)
	return canBeShared && first == second
}
