package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetward/fleetward/internal/shared/grants"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
)

// handle makes the requests for one object. Every write names the UID or version that it expects to find, so that none
// can land on somebody else's object that has taken the name.
type handle struct {
	key    protocol.Key
	client dynamic.ResourceInterface
	// owned is nil for an object that the watch of our own objects does not cover.
	owned *ownedCache
}

func (s *sourceSync) handle(r resource, key protocol.Key) handle {
	if s.isCopy(key) {
		return s.copyHandle(r, key)
	}
	s.subscription.follow(key)
	return handle{key, s.watches.dynamic.Resource(r.GroupVersionResource).Namespace(key.Namespace), s.subscription.owned(r)}
}

// cached returns the object if it carries our label and the watch is alive, else nil.
func (h handle) cached() *unstructured.Unstructured {
	if h.owned == nil || h.owned.Err() != nil {
		return nil
	}
	live, _ := h.owned.Get(h.key.Namespace, h.key.Name)
	return live
}

// cachedOr returns the latest known state of an object that was last read as live.
func (h handle) cachedOr(live *unstructured.Unstructured) *unstructured.Unstructured {
	return cmp.Or(h.cached(), live)
}

// get reads from the API server, and returns nil if the object does not exist.
func (h handle) get(ctx context.Context) (*unstructured.Unstructured, error) {
	live, err := h.client.Get(ctx, h.key.Name, metav1.GetOptions{})
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return live, nil
}

func (h handle) find(ctx context.Context) (*unstructured.Unstructured, error) {
	if live := h.cached(); live != nil {
		return live, nil
	}
	return h.get(ctx)
}

// applyIfAbsent applies an object only if there is none, and otherwise fails with a Conflict: the API
// server ignores a resource version when it creates, and no stored object has this one. A plain
// create would record its fields under an operation that later applies cannot prune.
func (h handle) applyIfAbsent(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	object = object.DeepCopy()
	object.SetResourceVersion("1")
	created, _, err := h.serverSideApply(ctx, object)
	return created, err
}

// applyToExisting applies an object over the live one. It returns the result, and who manages which of its fields.
func (h handle) applyToExisting(
	ctx context.Context, object, live *unstructured.Unstructured,
) (*unstructured.Unstructured, []metav1.ManagedFieldsEntry, error) {
	object = object.DeepCopy()
	object.SetUID(live.GetUID())
	return h.serverSideApply(ctx, object)
}

func (h handle) serverSideApply(
	ctx context.Context, object *unstructured.Unstructured,
) (*unstructured.Unstructured, []metav1.ManagedFieldsEntry, error) {
	body, err := json.Marshal(object.Object)
	if err != nil {
		return nil, nil, err
	}
	options := metav1.PatchOptions{FieldManager: protocol.FieldManager, Force: new(true)}
	applied, err := h.client.Patch(ctx, h.key.Name, types.ApplyPatchType, text.JSONForYAML(body), options)
	if err != nil {
		return nil, nil, err
	}
	managers := applied.GetManagedFields()
	applied, err = h.wrote(applied, nil)
	return applied, managers, err
}

// tryCreate returns what the API server would store if an object were created under a name. It stores nothing.
func (h handle) tryCreate(ctx context.Context, object *unstructured.Unstructured, name string) (*unstructured.Unstructured, error) {
	object = object.DeepCopy()
	object.SetName(name)
	options := metav1.CreateOptions{
		FieldManager:    protocol.FieldManager,
		DryRun:          []string{metav1.DryRunAll},
		FieldValidation: metav1.FieldValidationStrict,
	}
	return h.client.Create(ctx, object, options)
}

// tryUpdate returns what the API server would store if a live object were changed. It stores nothing.
func (h handle) tryUpdate(ctx context.Context, live, changed *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	body, err := client.MergeFrom(live).Data(changed)
	if err != nil {
		return nil, err
	}
	options := metav1.PatchOptions{FieldManager: protocol.FieldManager, DryRun: []string{metav1.DryRunAll}}
	return h.client.Patch(ctx, h.key.Name, types.MergePatchType, body, options)
}

// annotateAnyVersion changes annotations that only we write, so that no other edit of the object can get in the way.
func (h handle) annotateAnyVersion(
	ctx context.Context, live *unstructured.Unstructured, annotations map[string]any,
) (*unstructured.Unstructured, error) {
	return h.merge(ctx, map[string]any{"metadata": map[string]any{"uid": live.GetUID(), "annotations": annotations}})
}

// annotate changes one annotation and nothing else. An empty value removes it.
func (h handle) annotate(
	ctx context.Context, live *unstructured.Unstructured, name, value string,
) (*unstructured.Unstructured, error) {
	if live.GetAnnotations()[name] == value {
		return live, nil
	}
	return h.patch(ctx, live, nil, map[string]any{"annotations": map[string]any{name: orNull(value)}})
}

// orNull returns a value for a merge patch, in which an empty one removes its key.
func orNull(value string) any {
	if value == "" {
		return nil
	}
	return value
}

// patch merges fields and metadata into exactly the given state of the object.
func (h handle) patch(
	ctx context.Context, live *unstructured.Unstructured, fields, metadata map[string]any,
) (*unstructured.Unstructured, error) {
	if fields == nil {
		fields = map[string]any{}
	}
	if metadata == nil {
		metadata = map[string]any{}
	}
	metadata["uid"], metadata["resourceVersion"] = live.GetUID(), live.GetResourceVersion()
	fields["metadata"] = metadata
	return h.merge(ctx, fields)
}

func (h handle) merge(ctx context.Context, fields map[string]any) (*unstructured.Unstructured, error) {
	body, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	return h.wrote(h.client.Patch(ctx, h.key.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: protocol.FieldManager}))
}

func (h handle) wrote(live *unstructured.Unstructured, err error) (*unstructured.Unstructured, error) {
	if err != nil {
		return nil, err
	}
	live.SetManagedFields(nil)
	if h.owned != nil && live.GetLabels()[protocol.ManagedLabel] == "true" {
		h.owned.Wrote(live)
	} else {
		h.uncache(live)
	}
	return live, nil
}

// uncache drops an object that has gone, or has lost our label, from the watch's cache.
func (h handle) uncache(live *unstructured.Unstructured) {
	if h.owned != nil {
		h.owned.Removed(live)
	}
}

// remove deletes an object, and returns it if it is still there afterwards. An RBAC object that
// stays goes on granting, so it is emptied.
func (h handle) remove(ctx context.Context, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if h.key.IsRBAC() && len(live.GetFinalizers()) == 0 {
		// If this exact version has no finalizer, a successful deletion means that the object is gone. That saves a
		// read.
		if h.delete(ctx, live, ptr.To(live.GetResourceVersion())) == nil {
			h.uncache(live)
			return nil, nil
		}
	}
	var deleteErr error
	if live.GetDeletionTimestamp() == nil {
		deleteErr = h.delete(ctx, live, nil)
	}
	remaining, err := h.get(ctx)
	switch {
	case err != nil:
		return live, err
	case remaining == nil || remaining.GetUID() != live.GetUID():
		h.uncache(live)
		return nil, nil
	case h.key.IsRBAC() && (len(grants.Of(h.key, remaining)) > 0 || grants.Aggregates(remaining)):
		if _, err := h.setGrants(ctx, remaining, []any{}); err != nil && deleteErr == nil && !apierrors.IsNotFound(err) {
			return remaining, err
		}
	}
	return remaining, deleteErr
}

func (h handle) delete(ctx context.Context, live *unstructured.Unstructured, version *string) error {
	return h.client.Delete(ctx, h.key.Name, metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: ptr.To(live.GetUID()), ResourceVersion: version},
		PropagationPolicy: ptr.To(metav1.DeletePropagationBackground),
	})
}

// narrowedHash is the digest of no manifest.
const narrowedHash = "narrowed"

// narrowedMark returns metadata for a patch that takes access away. The next apply then counts as an edit, not as a repair.
func narrowedMark() map[string]any {
	return map[string]any{"annotations": map[string]any{hashAnnotation: narrowedHash}}
}

// setGrants cuts down an RBAC object's subjects or rules.
func (h handle) setGrants(ctx context.Context, live *unstructured.Unstructured, kept []any) (*unstructured.Unstructured, error) {
	fields := map[string]any{grants.Field(h.key): kept}
	if grants.Aggregates(live) {
		fields[grants.AggregationRuleField] = nil
	}
	return h.patch(ctx, live, fields, narrowedMark())
}

// unmark takes our marks off an object that is to stay, and changes the given annotations.
func (h handle) unmark(ctx context.Context, live *unstructured.Unstructured, changes map[string]any) error {
	annotations := map[string]any{protocol.OwnerAnnotation: nil, hashAnnotation: nil}
	maps.Copy(annotations, changes)
	fields := map[string]any{}
	// Once the quota is no longer ours, it has no share, and nobody would end a recount that is under way.
	if isQuota(live) {
		annotations[protocol.ShareAnnotation] = nil
		fields["spec"] = map[string]any{"hard": map[string]any{protocol.RecountKey: nil}}
	}
	_, err := h.patch(ctx, live, fields, map[string]any{"labels": map[string]any{protocol.ManagedLabel: nil}, "annotations": annotations})
	return client.IgnoreNotFound(err)
}

// restoreMarks puts our marks back without touching anything else.
func (h handle) restoreMarks(ctx context.Context, object, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	wanted := object.GetAnnotations()
	annotations := map[string]any{protocol.KeptAnnotation: nil, protocol.KeptByAnnotation: nil}
	for _, name := range []string{protocol.OwnerAnnotation, protocol.MadeInAnnotation, protocol.MadeForAnnotation} {
		annotations[name] = orNull(wanted[name])
	}
	if revision := wanted[protocol.RevisionAnnotation]; revision != "" && live.GetAnnotations()[protocol.RevisionAnnotation] == "" {
		annotations[protocol.RevisionAnnotation] = revision
	}
	return h.patch(ctx, live, nil, map[string]any{"labels": map[string]any{protocol.ManagedLabel: "true"}, "annotations": annotations})
}
