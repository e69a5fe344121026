package fleet

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
)

// With returns the snapshot as it would be once some documents were applied. Of the unchecked objects, which are of
// other kinds, it notes those that may change who is on which cluster. With prune, the permissions, policies, Tenants and
// ClusterTemplateInstances that are not among the documents are deleted.
func (s *Snapshot) With(applied []*Document, unchecked []*unstructured.Unstructured, prune bool) (*Snapshot, error) {
	after, err := s.withFiles(maxEffortToKeep, applied, unchecked, prune)
	if err != nil {
		return nil, err
	}
	if err := after.checkRoomToKeep(copiesToCompare); err != nil {
		return nil, err
	}
	return after, nil
}

// withFiles is With for a caller that has its own limit on the effort.
func (s *Snapshot) withFiles(limit effort, applied []*Document, unchecked []*unstructured.Unstructured, prune bool) (*Snapshot, error) {
	after := *s
	after.spentOnFiles.spendOnDocuments(applied)
	if err := after.spentOnFiles.check(giveFewerFiles); err != nil {
		return nil, err
	}
	after.objects = maps.Clone(s.objects)
	if prune {
		maps.DeleteFunc(after.objects, func(ref Ref, _ *unstructured.Unstructured) bool { return isSource(ref.Kind) })
		for _, ref := range s.refs(KindInstance) {
			after.objects[ref] = beingDeleted(s.objects[ref])
		}
	}
	namespaces := map[string]corev1.Namespace{}
	for _, namespace := range s.namespaces {
		namespaces[namespace.Name] = namespace
	}
	for _, document := range applied {
		var err error
		object := document.Object
		if name := object.GetName(); object.GetKind() == "Namespace" {
			namespaces[name], err = applyNamespace(namespaces[name], withNulls(object, document.Cleared))
		} else {
			after.objects[refOf(object)], err = after.apply(s.objects[refOf(object)], withoutHubNotes(object), document.Cleared)
		}
		if err != nil {
			return nil, fmt.Errorf("applying %s: %w", refOf(object), err)
		}
	}
	after.finishApplying(s, applied, prune)
	after.namespaces = slices.Collect(maps.Values(namespaces))
	added, err := after.effortBeyond(s, limit)
	if err != nil {
		return nil, err
	}
	after.addedByFiles = added
	return &after, after.notePlacements(unchecked)
}

// beingDeleted returns an object as it is after kubectl delete. One that was simply left out would count as
// missing, which takes nothing away.
func beingDeleted(object *unstructured.Unstructured) *unstructured.Unstructured {
	object = object.DeepCopy()
	object.SetDeletionTimestamp(new(metav1.Unix(1, 0)))
	return object
}

// withoutHubNotes drops the annotations that a hub put on an exported object, since they may be another hub's.
func withoutHubNotes(object *unstructured.Unstructured) *unstructured.Unstructured {
	// Only the metadata changes, so the rest is shared with the file's object.
	object = &unstructured.Unstructured{Object: maps.Clone(object.Object)}
	object.Object["metadata"] = runtime.DeepCopyJSONValue(object.Object["metadata"])
	annotations := object.GetAnnotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool { return isHubAnnotation(key) })
	object.SetAnnotations(annotations)
	return object
}

// withNulls returns an object as kubectl sends it.
func withNulls(object *unstructured.Unstructured, cleared [][]string) *unstructured.Unstructured {
	object = object.DeepCopy()
	for _, path := range cleared {
		_ = unstructured.SetNestedField(object.Object, nil, path...) // The path came from this object.
	}
	return object
}

// merge does what kubectl apply does. Of the fields that a file leaves out, it removes only those that the last apply
// had.
func merge(stored, file *unstructured.Unstructured, lastApplied []byte) (*unstructured.Unstructured, error) {
	current, currentErr := json.Marshal(stored.Object)
	wanted, wantedErr := json.Marshal(file.Object)
	if err := errors.Join(currentErr, wantedErr); err != nil {
		return nil, err
	}
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(lastApplied, wanted, current)
	if err != nil {
		return nil, err
	}
	// This uses version 4 of the library, because version 5 takes quadratic time in the number of a map's keys.
	patched, err := jsonpatch.MergePatch(current, patch)
	if err != nil {
		return nil, err
	}
	merged := &unstructured.Unstructured{}
	return merged, merged.UnmarshalJSON(patched)
}

func lastAppliedTo(stored *unstructured.Unstructured) []byte {
	return []byte(stored.GetAnnotations()[corev1.LastAppliedConfigAnnotation])
}

// apply returns a stored object after a file is applied to it. If kubectl has never applied the object, some other
// tool is assumed to manage it, and to remove the fields that the file leaves out.
func (s *Snapshot) apply(stored, file *unstructured.Unstructured, cleared [][]string) (*unstructured.Unstructured, error) {
	if stored == nil {
		return file, nil
	}
	merged, err := merge(stored, withNulls(file, cleared), lastAppliedTo(stored))
	if err != nil {
		return nil, err
	}
	// The hub's own annotations survive. kubectl always sends an annotation of its own, and so never removes the
	// whole map.
	for key, value := range stored.GetAnnotations() {
		if isHubAnnotation(key) {
			merged.SetAnnotations(labels.Merge(merged.GetAnnotations(), labels.Set{key: value}))
		}
	}
	if len(lastAppliedTo(stored)) > 0 {
		s.unremoved = append(s.unremoved, unremovedAccess(merged, file)...)
		return merged, checkSpellings(merged, file)
	}
	replaced := file.DeepCopy()
	replaced.Object["metadata"], replaced.Object["status"] = merged.Object["metadata"], merged.Object["status"]
	if left := fieldsBeyond(merged.Object, replaced.Object, ""); len(left) > 0 {
		s.assumed = append(s.assumed, fmt.Sprintf("%s was not made by kubectl apply; what its file leaves out is taken to be removed, "+
			"but kubectl apply would leave %s, unless the file sets that to null",
			refOf(file), strings.Join(left, ", ")))
	}
	return replaced, nil
}

// fieldsBeyond returns the paths that one object has and another lacks.
func fieldsBeyond(object, other map[string]any, prefix string) (paths []string) {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		inner, isMap := object[key].(map[string]any)
		otherInner, _ := other[key].(map[string]any)
		isEmptyMap := isMap && len(inner) == 0
		switch {
		case other[key] == nil && object[key] != nil && !isEmptyMap:
			paths = append(paths, prefix+key)
		case isMap:
			paths = append(paths, fieldsBeyond(inner, otherInner, prefix+key+".")...)
		}
	}
	return paths
}

// applyNamespace applies a file to a Namespace, and keeps the labels that others have set. For a new Namespace,
// stored is empty.
func applyNamespace(stored corev1.Namespace, file *unstructured.Unstructured) (corev1.Namespace, error) {
	current := &unstructured.Unstructured{}
	current.SetGroupVersionKind(file.GroupVersionKind())
	current.SetLabels(stored.Labels)
	var result corev1.Namespace
	merged, err := merge(current, file, []byte(stored.Annotations[corev1.LastAppliedConfigAnnotation]))
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(merged.Object, &result)
	}
	return result, err
}
