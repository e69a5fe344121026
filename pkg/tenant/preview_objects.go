package tenant

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// objectDecoder decodes the objects that are given to a Preview as the hub's stores would, and keeps the first error.
type objectDecoder struct {
	objects []*unstructured.Unstructured
	err     error
}

// decodeAll returns the objects of one kind that can be decoded.
func decodeAll[T any](d *objectDecoder, kind string) map[types.NamespacedName]*stored[T] {
	decoded := map[types.NamespacedName]*stored[T]{}
	for _, object := range d.objects {
		if KindOf(object) != kind {
			continue
		}
		s, err := decode[T](object.DeepCopy())
		if err != nil {
			d.err = cmp.Or(d.err, fmt.Errorf("reading %s %s: %w", kind, object.GetName(), err))
			continue
		}
		decoded[s.key()] = s
	}
	return decoded
}
