package fleetpermission

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/watchcache"
)

var parentResource = fleetwardv1alpha1.GroupVersion.WithResource("fleetpermissions")

// parentStore watches and writes FleetPermissions. Unlike the manager's cache, it runs without their CRD, and past an
// object that does not decode.
type parentStore struct {
	*watchcache.Cache[*Parent]
	client dynamic.NamespaceableResourceInterface
}

func newParentStore(objects dynamic.Interface, config watchcache.Config[*Parent]) *parentStore {
	config.Name, config.Optional = parentResource.GroupResource().String(), true
	config.Convert = func(item runtime.Object) (*Parent, error) {
		object, err := watchcache.Whole[*unstructured.Unstructured](item)
		if err != nil {
			return nil, err
		}
		return Decode(object), nil
	}
	s := &parentStore{client: objects.Resource(parentResource)}
	s.Cache = watchcache.New(s.client, config)
	return s
}

// editedMetadata returns a parent's metadata after a change, or nil if that changes nothing.
func editedMetadata(parent *Parent, change func(client.Object)) *fleetwardv1alpha1.FleetPermission {
	edited := &fleetwardv1alpha1.FleetPermission{ObjectMeta: *parent.ObjectMeta.DeepCopy()}
	change(edited)
	if equality.Semantic.DeepEqual(edited.ObjectMeta, parent.ObjectMeta) {
		return nil
	}
	return edited
}

// setMetadata writes what editedMetadata has returned.
func (s *parentStore) setMetadata(ctx context.Context, parent *Parent, edited *fleetwardv1alpha1.FleetPermission) error {
	return s.patch(ctx, &fleetwardv1alpha1.FleetPermission{ObjectMeta: parent.ObjectMeta}, edited)
}

func (s *parentStore) setStatus(ctx context.Context, parent *Parent, status fleetwardv1alpha1.FleetPermissionStatus) error {
	before := &fleetwardv1alpha1.FleetPermission{ObjectMeta: parent.ObjectMeta, Status: parent.Status}
	return s.patch(ctx, before, &fleetwardv1alpha1.FleetPermission{ObjectMeta: parent.ObjectMeta, Status: status}, "status")
}

// patch sends a difference, and fails if the object has changed since it was read. It never sends the spec.
func (s *parentStore) patch(ctx context.Context, before, after *fleetwardv1alpha1.FleetPermission, subresource ...string) error {
	patch, err := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}).Data(after)
	if err != nil {
		return err
	}
	options := metav1.PatchOptions{FieldManager: protocol.FieldManager}
	answer, err := s.client.Namespace(before.Namespace).Patch(ctx, before.Name, types.MergePatchType, patch, options, subresource...)
	if err != nil {
		return err
	}
	answer.SetManagedFields(nil)
	// The answer to the removal of a last finalizer is an object that no longer exists.
	isGone := after.DeletionTimestamp != nil && len(after.Finalizers) == 0
	if !isGone {
		s.Wrote(Decode(answer))
	}
	return nil
}
