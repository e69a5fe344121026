package tenant

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/internal/shared/watchcache"
)

// The manager's cache does not suit these kinds. An informer stops for good at one object that does not decode, and the
// hub would not start without each CRD. Neither may delay a revocation, so a store decodes its objects one by one.

// stored is an object as far as it could be decoded.
type stored[T any] struct {
	metav1.ObjectMeta
	value *T
	// unreadable is set if some of the fields could not be decoded.
	unreadable error
	// raw is the object as JSON. It is kept only if the object is unreadable.
	raw map[string]any
}

func (s *stored[T]) key() types.NamespacedName {
	return types.NamespacedName{Namespace: s.Namespace, Name: s.Name}
}

// version changes whenever the object's spec does. It may be called on nil.
func (s *stored[T]) version() string {
	if s == nil {
		return ""
	}
	return fmt.Sprintf("%s/%d", s.UID, s.Generation)
}

// metadataAfter returns the object's metadata after a change, or nil if that changes nothing.
func (s *stored[T]) metadataAfter(change func(*metav1.PartialObjectMetadata)) *metav1.PartialObjectMetadata {
	edited := &metav1.PartialObjectMetadata{ObjectMeta: *s.DeepCopy()}
	change(edited)
	if equality.Semantic.DeepEqual(edited.ObjectMeta, s.ObjectMeta) {
		return nil
	}
	return edited
}

// unreadableFields returns the paths, below the spec, of the values that cannot be decoded. The decoder's error names
// only the first, so each is tried alone. A map's fields are tried one by one, one level down.
func (s *stored[T]) unreadableFields() []string {
	var fields []string
	spec, _ := s.raw["spec"].(map[string]any)
	decodes := func(field string, value any) bool {
		alone := text.JSON(map[string]any{"spec": map[string]any{field: value}})
		return utiljson.Unmarshal([]byte(alone), new(T)) == nil
	}
	for field, value := range spec {
		inner, isMap := value.(map[string]any)
		if isMap && decodes(field, map[string]any{}) {
			for name, innerValue := range inner {
				if !decodes(field, map[string]any{name: innerValue}) {
					fields = append(fields, field+"."+name)
				}
			}
		} else if !decodes(field, value) {
			fields = append(fields, field)
		}
	}
	return fields
}

// normalizer is a kind that has several spellings, of which the rest of the hub reads only one.
type normalizer interface{ Normalize() }

func decode[T any](item runtime.Object) (*stored[T], error) {
	object, err := watchcache.Whole[*unstructured.Unstructured](item)
	if err != nil {
		return nil, err
	}
	s := &stored[T]{value: new(T)}
	// Only the hub writes a status, and one that does not fit is simply replaced.
	_ = utiljson.Unmarshal([]byte(text.JSON(map[string]any{"status": object.Object["status"]})), s.value)
	delete(object.Object, "status")
	// A field of the wrong type is skipped, and the others are still read.
	s.unreadable = utiljson.Unmarshal([]byte(text.JSON(object.Object)), s.value)
	if s.unreadable != nil {
		s.raw = object.Object
	}
	if spelled, hasSpellings := any(s.value).(normalizer); hasSpellings {
		spelled.Normalize()
	}
	return s, utiljson.Unmarshal([]byte(text.JSON(object.Object["metadata"])), &s.ObjectMeta)
}

// store watches and writes one kind, which may be absent.
type store[T any] struct {
	*watchcache.Cache[*stored[T]]
	client dynamic.NamespaceableResourceInterface
}

func newStore[T any](client dynamic.Interface, resource schema.GroupVersionResource, config watchcache.Config[*stored[T]]) *store[T] {
	config.Name, config.Optional, config.Convert = resource.GroupResource().String(), true, decode[T]
	s := &store[T]{client: client.Resource(resource)}
	s.Cache = watchcache.New(s.client, config)
	return s
}

// find returns an object, or nil.
func (s *store[T]) find(namespace, name string) *stored[T] {
	object, _ := s.Get(namespace, name)
	return object
}

// findOrUnreadable returns a cluster-scoped object, or nil. If its kind has not been listed after the given wait, it
// returns a stand-in that is unreadable for that reason.
func (s *store[T]) findOrUnreadable(ctx context.Context, wait time.Duration, name string) *stored[T] {
	if err := s.Listed(ctx, wait); err != nil {
		return unlisted[T](err)
	}
	return s.find("", name)
}

// unlisted stands in for an object whose kind could not be listed.
func unlisted[T any](err error) *stored[T] {
	return &stored[T]{value: new(T), unreadable: fmt.Errorf("its kind cannot be listed: %w", err)}
}

// editMetadata changes an object's finalizers, labels and annotations, and returns it as it then is.
func (s *store[T]) editMetadata(ctx context.Context, object *stored[T], change func(*metav1.PartialObjectMetadata)) (*stored[T], error) {
	edited := object.metadataAfter(change)
	if edited == nil {
		return object, nil
	}
	return s.set(ctx, object, map[string]any{
		"/metadata/finalizers":  edited.Finalizers,
		"/metadata/labels":      edited.Labels,
		"/metadata/annotations": edited.Annotations,
	})
}

func (s *store[T]) setStatus(ctx context.Context, object *stored[T], status any) error {
	_, err := s.set(ctx, object, map[string]any{"/status": status}, "status")
	return err
}

// set replaces fields of an object, and fails if that has changed since it was read.
// It never sends the spec, so the spec need not be valid.
func (s *store[T]) set(ctx context.Context, object *stored[T], fields map[string]any, subresource ...string) (*stored[T], error) {
	fields["/metadata/resourceVersion"] = object.ResourceVersion
	var operations []map[string]any
	for _, path := range slices.Sorted(maps.Keys(fields)) {
		operations = append(operations, map[string]any{"op": "add", "path": path, "value": fields[path]})
	}
	patch, err := json.Marshal(operations)
	if err != nil {
		return object, err
	}
	answer, err := s.client.Namespace(object.Namespace).Patch(ctx, object.Name, types.JSONPatchType, patch,
		metav1.PatchOptions{FieldManager: protocol.FieldManager}, subresource...)
	if err != nil {
		return object, err
	}
	written, err := decode[T](answer)
	if err != nil {
		return object, err
	}
	// The answer to the removal of a last finalizer is an object that no longer exists.
	if written.DeletionTimestamp == nil || len(written.Finalizers) > 0 {
		s.Wrote(written)
	}
	return written, nil
}
