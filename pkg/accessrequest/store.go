package accessrequest

import (
	"cmp"
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/internal/shared/watchcache"
)

// stored is an object as far as it could be decoded. An informer would stop for good at one that does not decode.
type stored[T client.Object] struct {
	metav1.Object
	value      T
	unreadable error
}

type (
	storedPolicy     = stored[*accessPolicy]
	storedRequest    = stored[*accessRequest]
	storedPermission = stored[*fleetPermission]
)

func keyOf(object metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

// store watches and writes one of Fleetward's kinds, which may be absent.
type store[T client.Object] struct {
	*watchcache.Cache[*stored[T]]
	client dynamic.NamespaceableResourceInterface
	empty  T
	// onChange is called for the hub's own writes too, since its controllers act on each other's.
	onChange func(*stored[T])
}

func newStore[T client.Object](objects dynamic.Interface, resource string, empty T, config watchcache.Config[*stored[T]]) *store[T] {
	s := &store[T]{client: objects.Resource(fleetwardv1alpha1.GroupVersion.WithResource(resource)), empty: empty, onChange: config.OnChange}
	config.Name, config.Optional, config.Convert = resource, true, s.decode
	s.Cache = watchcache.New(s.client, config)
	return s
}

// decode reads each part by itself, so that a bad value in one does not hide the others.
func (s *store[T]) decode(item runtime.Object) (*stored[T], error) {
	object, err := watchcache.Whole[*unstructured.Unstructured](item)
	if err != nil {
		return nil, err
	}
	value := s.empty.DeepCopyObject().(T)
	value.GetObjectKind().SetGroupVersionKind(object.GroupVersionKind())
	read := func(part string) error {
		return utiljson.Unmarshal([]byte(text.JSON(map[string]any{part: object.Object[part]})), value)
	}
	return &stored[T]{Object: value, value: value, unreadable: cmp.Or(read("spec"), read("status"))}, read("metadata")
}

// find returns an object, or nil.
func (s *store[T]) find(key types.NamespacedName) *stored[T] {
	object, _ := s.Get(key.Namespace, key.Name)
	return object
}

// listAfresh reads a namespace's objects, or with "" all of them, from the API server.
func (s *store[T]) listAfresh(ctx context.Context, namespace string) ([]*stored[T], error) {
	list, err := s.client.Namespace(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	objects := make([]*stored[T], len(list.Items))
	errs := make([]error, len(list.Items))
	for i := range list.Items {
		objects[i], errs[i] = s.decode(&list.Items[i])
	}
	return objects, errors.Join(errs...)
}

func (s *store[T]) create(ctx context.Context, object T, dryRun ...string) (*unstructured.Unstructured, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return nil, err
	}
	options := metav1.CreateOptions{FieldManager: protocol.FieldManager, DryRun: dryRun}
	return s.client.Namespace(object.GetNamespace()).Create(ctx, &unstructured.Unstructured{Object: fields}, options)
}

// edit sends what a function changes in an object, if anything, and returns the object as it then is.
// It fails if the object has changed since it was read.
func (s *store[T]) edit(ctx context.Context, object *stored[T], change func(T)) (*stored[T], error) {
	edited := object.value.DeepCopyObject().(T)
	change(edited)
	if equality.Semantic.DeepEqual(edited, object.value) {
		return object, nil
	}
	patch, err := client.MergeFromWithOptions(object.value, client.MergeFromWithOptimisticLock{}).Data(edited)
	if err != nil {
		return object, err
	}
	return s.patch(ctx, object, types.MergePatchType, patch)
}

// setStatus replaces the whole status, and fails if the object has changed since it was read.
func (s *store[T]) setStatus(ctx context.Context, object *stored[T], status any) (*stored[T], error) {
	patch := text.JSON([]map[string]any{
		{"op": "add", "path": "/metadata/resourceVersion", "value": object.GetResourceVersion()},
		{"op": "add", "path": "/status", "value": status},
	})
	return s.patch(ctx, object, types.JSONPatchType, []byte(patch), "status")
}

func (s *store[T]) patch(ctx context.Context, object *stored[T], kind types.PatchType, patch []byte, part ...string) (*stored[T], error) {
	options := metav1.PatchOptions{FieldManager: protocol.FieldManager}
	answer, err := s.client.Namespace(object.GetNamespace()).Patch(ctx, object.GetName(), kind, patch, options, part...)
	if err != nil {
		return object, err
	}
	return s.wrote(answer)
}

// wrote puts the answer to a write into the cache.
func (s *store[T]) wrote(answer *unstructured.Unstructured) (*stored[T], error) {
	written, err := s.decode(answer)
	if err != nil {
		return nil, err
	}
	isGone := written.GetDeletionTimestamp() != nil && len(written.GetFinalizers()) == 0
	if isGone {
		s.Removed(written)
	} else {
		s.Wrote(written)
	}
	s.onChange(written)
	return written, nil
}

func (s *store[T]) delete(ctx context.Context, object *stored[T]) error {
	options := metav1.NewPreconditionDeleteOptions(string(object.GetUID()))
	return s.client.Namespace(object.GetNamespace()).Delete(ctx, object.GetName(), *options)
}
