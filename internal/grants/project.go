package grants

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/protocol"
)

// NarrowedProject returns the roles of a live AppProject less the groups that its manifest no longer
// has in them, and whether that is fewer.
func NarrowedProject(want, live *unstructured.Unstructured) ([]any, bool) {
	wanted := map[any][]any{}
	for _, role := range ProjectRoles(want) {
		name, _ := role["name"].(string)
		wanted[name], _ = role["groups"].([]any)
	}
	narrowed, fewer := []any{}, false
	for _, role := range ProjectRoles(live) {
		name, _ := role["name"].(string)
		groups, _ := role["groups"].([]any)
		kept := slices.DeleteFunc(slices.Clone(groups), func(group any) bool {
			text, isText := group.(string)
			return !isText || !slices.Contains(wanted[name], any(text))
		})
		if len(kept) < len(groups) {
			role["groups"], fewer = kept, true
		}
		narrowed = append(narrowed, role)
	}
	return narrowed, fewer
}

// ProjectRoles returns a copy of an AppProject's roles.
func ProjectRoles(project *unstructured.Unstructured) []map[string]any {
	listed, _, _ := unstructured.NestedSlice(project.Object, "spec", "roles")
	var roles []map[string]any
	for _, item := range listed {
		if role, isMap := item.(map[string]any); isMap {
			roles = append(roles, role)
		}
	}
	return roles
}

// Within returns a copy of a role, binding or AppProject less what want does not grant, or nil if
// that is nothing.
func Within(key protocol.Key, want, object *unstructured.Unstructured) *unstructured.Unstructured {
	var kept []any
	var fewer bool
	path := []string{Field(key)}
	switch {
	case key.IsRBAC():
		kept, fewer = Narrowed(key, want, object)
	case key.IsProject():
		kept, fewer = NarrowedProject(want, object)
		path = []string{"spec", "roles"}
	}
	if !fewer {
		return nil
	}
	narrow := object.DeepCopy()
	_ = unstructured.SetNestedSlice(narrow.Object, kept, path...) // the list was read from this path
	return narrow
}
