package tenant

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"

	"github.com/fleetward/fleetward/internal/mirror"
	"github.com/fleetward/fleetward/internal/protocol"
)

// An informer stops for good at one object that does not decode, and a hub would not start without
// each CRD. Neither may hold up a revocation, so these kinds are mirrored and decoded one by one.

// stored is an object as far as it could be decoded.
type stored[T any] struct {
	metav1.ObjectMeta
	value      *T
	unreadable error
}

// version changes whenever the object's content does.
func (s *stored[T]) version() string {
	if s == nil {
		return ""
	}
	return fmt.Sprintf("%s/%d", s.UID, s.Generation)
}

func decode[T any](item runtime.Object) (*stored[T], error) {
	object, err := mirror.Whole[*unstructured.Unstructured](item)
	if err != nil {
		return nil, err
	}
	s := &stored[T]{value: new(T)}
	// Only we write a status, and one that does not fit is simply replaced.
	_ = utiljson.Unmarshal([]byte(encode(map[string]any{"status": object.Object["status"]})), s.value)
	delete(object.Object, "status")
	// A field of the wrong type is skipped, and the others are still read.
	s.unreadable = utiljson.Unmarshal([]byte(encode(object.Object)), s.value)
	return s, utiljson.Unmarshal([]byte(encode(object.Object["metadata"])), &s.ObjectMeta)
}

// watched is a mirror whose kind may be absent.
type watched[T metav1.Object] struct {
	*mirror.Mirror[T]
	known atomic.Bool
}

// ready fails until the hub has said which objects there are, or that there can be none.
func (w *watched[T]) ready(ctx context.Context) error {
	if !w.known.Load() {
		if err := w.Started(ctx, 10*time.Second); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		w.known.Store(true)
	}
	return nil
}

// store reads and writes one kind.
type store[T any] struct {
	watched[*stored[T]]
	client dynamic.NamespaceableResourceInterface
}

func newStore[T any](client dynamic.Interface, resource schema.GroupVersionResource, config mirror.Config[*stored[T]]) *store[T] {
	config.Name, config.Optional, config.Convert = resource.GroupResource().String(), true, decode[T]
	s := &store[T]{client: client.Resource(resource)}
	s.Mirror = mirror.New(s.client, config)
	return s
}

// find returns an object, or nil.
func (s *store[T]) find(namespace, name string) *stored[T] {
	object, _ := s.Get(namespace, name)
	return object
}

// editMetadata changes an object's finalizers and annotations, and returns it as it then is.
func (s *store[T]) editMetadata(ctx context.Context, object *stored[T], change func(*metav1.PartialObjectMetadata)) (*stored[T], error) {
	edited := &metav1.PartialObjectMetadata{ObjectMeta: *object.DeepCopy()}
	if change(edited); equality.Semantic.DeepEqual(edited.ObjectMeta, object.ObjectMeta) {
		return object, nil
	}
	return s.set(ctx, object, map[string]any{"/metadata/finalizers": edited.Finalizers, "/metadata/annotations": edited.Annotations})
}

func (s *store[T]) setStatus(ctx context.Context, object *stored[T], status any) error {
	_, err := s.set(ctx, object, map[string]any{"/status": status}, "status")
	return err
}

// set replaces fields of exactly the given state of an object. The spec is never sent, so it need not be valid.
func (s *store[T]) set(ctx context.Context, object *stored[T], fields map[string]any, subresource ...string) (*stored[T], error) {
	fields["/metadata/resourceVersion"] = object.ResourceVersion
	var operations []map[string]any
	for _, path := range sortedKeys(fields) {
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
