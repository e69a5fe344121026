package convert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	strictjson "sigs.k8s.io/json"

	"github.com/fleetward/fleetward/internal/fleet"
	"github.com/fleetward/fleetward/internal/shared/text"
)

// object is one object of the files, on its way to the hub.
type object struct {
	// source is the object as it was written. Findings are about that one.
	source *fleet.Document
	// fields is the copy that is edited.
	fields
	role role
	// namespace is empty for a kind that has none.
	namespace string
	leftOut   bool
}

func newObject(source *fleet.Document, defaultNamespace string) *object {
	gvk := source.Object.GroupVersionKind()
	o := &object{source: source, fields: runtime.DeepCopyJSON(source.Object.Object), role: roleOf(gvk)}
	if isNamespaced(gvk) {
		o.namespace = cmp.Or(source.Object.GetNamespace(), defaultNamespace)
	}
	return o
}

func (o *object) name() string { return o.source.Object.GetName() }

func (o *object) place() string { return fmt.Sprintf("%s:%d", o.source.File, o.source.Line) }

// written returns the object as it was, with its status.
func (o *object) written() fields { return o.source.Object.Object }

// isExport reports whether the object was saved from a cluster.
func (o *object) isExport() bool { return o.source.Object.GetUID() != "" }

// ownerOfKind returns the name of the object's owner of one of MTO's kinds, or "".
func (o *object) ownerOfKind(kind string) string {
	for _, owner := range o.source.Object.GetOwnerReferences() {
		group, _, _ := strings.Cut(owner.APIVersion, "/")
		if owner.Kind == kind && IsOperatorGroup(group) {
			return owner.Name
		}
	}
	return ""
}

// fields is an object, or a part of one. No method overwrites a value of the wrong type, so a check still finds it.
type fields map[string]any

func (f fields) get(path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(f, path...) // A parent of the wrong type has no such field.
	return value
}

func (f fields) text(path ...string) string {
	value, _ := f.get(path...).(string)
	return value
}

func (f fields) list(path ...string) []any {
	value, _ := f.get(path...).([]any)
	return value
}

func (f fields) part(path ...string) fields {
	value, _ := f.get(path...).(map[string]any)
	return value
}

// set stores anything that has a JSON form, makes the maps above it, and reports whether there was a place for it.
func (f fields) set(value any, path ...string) bool {
	parent := f
	for _, key := range path[:len(path)-1] {
		if parent[key] == nil {
			parent[key] = map[string]any{}
		}
		parent = parent.part(key)
		if parent == nil {
			return false
		}
	}
	parent[path[len(path)-1]] = plain(value)
	return true
}

// add appends to a list.
func (f fields) add(item any, path ...string) {
	list, isList := f.get(path...).([]any)
	if isList {
		f.part(path[:len(path)-1]...)[path[len(path)-1]] = append(list, plain(item))
	} else if f.get(path...) == nil {
		f.set([]any{item}, path...)
	}
}

// remove deletes a field, and each map above it that this leaves empty, short of the top one.
func (f fields) remove(path ...string) {
	for depth := len(path) - 1; depth >= 0; depth-- {
		parent := f.part(path[:depth]...)
		_, isThere := parent[path[depth]]
		delete(parent, path[depth])
		if !isThere || len(parent) > 0 || depth <= 1 {
			return
		}
	}
}

// move renames a field, unless the new name is taken. Both paths have dots between their keys.
func (f fields) move(from, to string) {
	old, next := strings.Split(from, "."), strings.Split(to, ".")
	value := f.get(old...)
	if value == nil || (f.get(next...) == nil && f.set(value, next...)) {
		f.remove(old...)
	}
}

// plain returns a value as maps, lists and scalars.
func plain(value any) any {
	var decoded any
	_ = utiljson.Unmarshal([]byte(text.JSON(value)), &decoded) // It was just encoded.
	return decoded
}

func isEmpty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	return value == nil || value == ""
}

func same(a, b any) bool { return text.JSON(a) == text.JSON(b) }

// peek decodes as much of a value as fits a type. It is for objects that go on to the hub, whose check names the rest.
func peek[T any](value any) T {
	var typed T
	_ = utiljson.Unmarshal([]byte(text.JSON(value)), &typed)
	return typed
}

// decodeSpec decodes the spec of an object that does not go on to the hub, so that nothing else would check it. It
// leaves out an object that has a field which it does not know, since that field may have narrowed the rest.
func decodeSpec[T any](c *conversion, o *object) (spec T, ok bool) {
	var whole struct {
		APIVersion string          `json:"apiVersion"`
		Kind       string          `json:"kind"`
		Metadata   json.RawMessage `json:"metadata"`
		Spec       T               `json:"spec"`
	}
	unknown, err := strictjson.UnmarshalStrict([]byte(text.JSON(o.fields)), &whole)
	if err != nil {
		c.loseWhole(o, "spec", "a value has the wrong type: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	for _, cause := range unknown {
		path := "spec"
		if located, hasPath := errors.AsType[strictjson.FieldError](cause); hasPath {
			path = located.FieldPath()
		}
		c.loseWhole(o, path, "this field is unknown")
	}
	return whole.Spec, !o.leftOut
}
