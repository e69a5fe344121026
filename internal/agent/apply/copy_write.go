package apply

import (
	"context"
	"maps"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// A copy is a Secret or ConfigMap in a tenant's namespace that has the content of an original in another. The content
// goes nowhere else: between syncs only versions are kept, and no digest of it is ever made.

// contentFields are the fields of a Secret or ConfigMap that have its keys.
var contentFields = []string{"data", "binaryData"}

// copyVersions identifies a manifest, an original and a copy that were found to agree.
type copyVersions struct{ manifest, original, copied string }

func versionOf(object metav1.Object) string {
	return string(object.GetUID()) + "/" + object.GetResourceVersion()
}

// isCopy reports whether the source has an object, or had it, as a copy.
func (s *sourceSync) isCopy(key protocol.Key) bool {
	entry := s.inventory[key]
	return entry != nil && protocol.IsCopy(entry.component)
}

// originalKey returns the key of what a copy's manifest asks to copy.
func (m *manifest) originalKey() protocol.Key {
	original := m.key
	original.Namespace = m.object.GetAnnotations()[protocol.CopyOfAnnotation]
	return original
}

// reconcileCopy brings a copy in line with its original. It sends no request while neither has changed.
func (s *sourceSync) reconcileCopy(ctx context.Context, m *manifest) *fault {
	s.subscription.follow(m.key)
	s.subscription.follow(m.originalKey())
	namesakes, f := s.namesakes(m.resource, m.key.Name)
	if f != nil {
		return f
	}
	seenOriginal, hasOriginal := namesakes.Get(m.originalKey().Namespace, m.key.Name)
	seenCopy, hasCopy := namesakes.Get(m.key.Namespace, m.key.Name)
	isWatched := namesakes.Err() == nil
	if isWatched && !hasOriginal {
		return missingOriginal(m.originalKey())
	}
	if isWatched && hasCopy && s.cache.copies[m.key] == (copyVersions{m.hash(), versionOf(seenOriginal), versionOf(seenCopy)}) {
		s.noteCopy(m, seenOriginal, seenCopy)
		return nil
	}

	original, f := s.readOriginal(ctx, m)
	if f != nil {
		return f
	}
	err := s.noteSecretAhead(ctx, m)
	if err != nil {
		return faultOf(err, namespaceResource)
	}
	// The content is in the manifest only while it is written, so that a thousand copies take no more memory than one.
	declared := m.object
	m.object = withContentOf(original, declared)
	f, err = s.writeCopy(ctx, m, original)
	written := m.live
	m.object, m.live = declared, nil
	switch {
	case err != nil:
		return faultOf(err, m.resource)
	case f != nil:
		return f
	case !sameContent(original, written):
		return faultf(protocol.ReasonContested, "the cluster stored other content than was sent, as a mutating admission webhook would")
	}
	s.noteCopy(m, original, written)
	return nil
}

// noteCopy notes that a copy agrees with its original. The status gets a live object that has only its identity.
func (s *sourceSync) noteCopy(m *manifest, original, copied metav1.Object) {
	m.live = m.object.DeepCopy()
	m.live.SetUID(copied.GetUID())
	m.live.SetDeletionTimestamp(copied.GetDeletionTimestamp())
	s.inventory[m.key].uid = copied.GetUID()
	s.cache.copies[m.key] = copyVersions{m.hash(), versionOf(original), versionOf(copied)}
}

// writeCopy creates, replaces or updates a copy, unless its name is somebody else's. It leaves the result in m.live.
func (s *sourceSync) writeCopy(ctx context.Context, m *manifest, original *unstructured.Unstructured) (*fault, error) {
	h := s.handle(m.resource, m.key)
	live, err := h.get(ctx)
	if err != nil {
		return nil, err
	}
	if live == nil && s.offline {
		// The manifest comes from a record, and may have been withdrawn since.
		return faultf(protocol.ReasonInProgress, "it waits for the hub"), nil
	}
	if live == nil {
		return s.create(ctx, h, m, s.inventory[m.key].uid != "")
	}
	live, err = s.takeBack(ctx, h, m, live)
	if err != nil {
		return nil, err
	}
	if !s.owns(m.key, live) {
		return s.leaveToOwner(m, live), nil
	}
	// A difference that comes from an edit of the original is no drift.
	drifted := s.noteOwned(m, live) && s.cache.copies[m.key].original == versionOf(original)
	mustBeReplaced := live.Object["type"] != original.Object["type"] || live.Object["immutable"] == true
	if !mustBeReplaced && sameContent(original, live) && hasMetadataOf(m.object, live) {
		return nil, nil
	}
	if f := s.throttle(m, drifted); f != nil {
		return f, nil
	}
	if mustBeReplaced {
		return s.replaceCopy(ctx, h, m, original, live, drifted)
	}
	// One patch sets and removes keys together, so that no pod sees a part of the change.
	metadata := map[string]any{"labels": m.object.GetLabels(), "annotations": m.object.GetAnnotations()}
	m.live, err = h.patch(ctx, live, contentPatch(original, live), metadata)
	if err == nil && drifted {
		s.reportRepair(m, m.live, "changed")
	}
	if isJudgedAndRefused(err) {
		return s.revokeOutdated(ctx, h, m, original, live, err), nil
	}
	return nil, err
}

// withContentOf returns a manifest's object with the type and keys of an original. The original's labels and
// annotations stay behind, since they instruct other controllers, and kubectl keeps earlier content in one.
func withContentOf(original, declared *unstructured.Unstructured) *unstructured.Unstructured {
	filled := declared.DeepCopy()
	for _, name := range append([]string{"type"}, contentFields...) {
		if value, found := original.Object[name]; found {
			filled.Object[name] = value
		}
	}
	return filled
}

func keysIn(object *unstructured.Unstructured, contentField string) map[string]any {
	keys, _ := object.Object[contentField].(map[string]any)
	return keys
}

func sameContent(original, copied *unstructured.Unstructured) bool {
	for _, name := range contentFields {
		if !maps.EqualFunc(keysIn(original, name), keysIn(copied, name), reflect.DeepEqual) {
			return false
		}
	}
	return true
}

// contentPatch returns the fields of a merge patch that gives a copy exactly the keys of its original.
func contentPatch(original, copied *unstructured.Unstructured) map[string]any {
	fields := map[string]any{}
	for _, name := range contentFields {
		keys := map[string]any{}
		for key := range keysIn(copied, name) {
			keys[key] = nil
		}
		maps.Copy(keys, keysIn(original, name))
		if len(keys) > 0 {
			fields[name] = keys
		}
	}
	return fields
}

// hasMetadataOf reports whether a live object has all the labels and annotations of a manifest's.
func hasMetadataOf(declared, live *unstructured.Unstructured) bool {
	includes := func(have, want map[string]string) bool {
		for key, value := range want {
			if have[key] != value {
				return false
			}
		}
		return true
	}
	return includes(live.GetLabels(), declared.GetLabels()) && includes(live.GetAnnotations(), declared.GetAnnotations())
}

// copyGoes reports whether a withdrawn copy is deleted although its namespace is no longer the tenant's. Left there, it
// would stop following its original, and be in the hands of the namespace's next tenant. It stays only if the hub has
// not asked for anything to go: when its work was lost, or when Fleetward itself leaves the cluster.
func (s *sourceSync) copyGoes(key protocol.Key, prunePolicy protocol.PrunePolicy) bool {
	entry := s.inventory[key]
	work := s.work(entry.workUID)
	// The other works speak for a copy that no record lists, and for any copy of a tenant that is leaving.
	othersSpeakForIt := entry.workUID == "" || prunePolicy.Leaving
	if work == nil && othersSpeakForIt && s.complete() {
		work = s.fallbackWork()
	}
	return s.isCopy(key) && work != nil && work.DeletionTimestamp == nil && !prunePolicy.WithAgent
}
