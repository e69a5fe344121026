package apply

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/internal/protocol"
)

const aggregationRuleField = "aggregationRule"

// grantField names the list through which an RBAC object gives access.
func grantField(key protocol.Key) string {
	if key.IsBinding() {
		return "subjects"
	}
	return "rules"
}

func aggregates(role *unstructured.Unstructured) bool {
	return role.Object[aggregationRuleField] != nil
}

// ownWholeFields declares a missing list as empty, or entries that others add would stay.
func ownWholeFields(key protocol.Key, object *unstructured.Unstructured) {
	switch field := grantField(key); {
	case !key.IsRBAC():
	case aggregates(object):
		delete(object.Object, field) // Kubernetes fills in the rules
	case object.Object[field] == nil:
		object.Object[field] = []any{}
	}
}

func grantsOf(key protocol.Key, object *unstructured.Unstructured) []any {
	grants, _ := object.Object[grantField(key)].([]any)
	return grants
}

// grantIDs gives each subject or rule a form in which equal ones compare equal.
func grantIDs(key protocol.Key, object *unstructured.Unstructured) []string {
	grants := grantsOf(key, object)
	ids := make([]string, len(grants))
	for i, grant := range grants {
		fields, _ := grant.(map[string]any)
		if key.IsBinding() {
			ids[i] = subjectID(fields)
		} else {
			ids[i] = ruleID(fields)
		}
	}
	return ids
}

func subjectID(subject map[string]any) string {
	field := func(name string) string { value, _ := subject[name].(string); return value }
	group := field("apiGroup")
	if field("kind") != rbacv1.ServiceAccountKind {
		group = cmp.Or(group, rbacv1.GroupName)
	}
	return group + "\x00" + field("kind") + "\x00" + field("namespace") + "\x00" + field("name")
}

func ruleID(rule map[string]any) string {
	stated := map[string]any{}
	for name, value := range rule {
		if list, isList := value.([]any); value != nil && (!isList || len(list) > 0) {
			stated[name] = value
		}
	}
	encoded, _ := json.Marshal(stated) // it was decoded from JSON
	return string(encoded)
}

// rbacMatches reports whether a live role or binding is as its manifest says.
func rbacMatches(key protocol.Key, want, live *unstructured.Unstructured) bool {
	if !hasAll(live.GetLabels(), want.GetLabels()) || !hasAll(live.GetAnnotations(), want.GetAnnotations()) {
		return false
	}
	if aggregates(want) || aggregates(live) {
		return reflect.DeepEqual(want.Object[aggregationRuleField], live.Object[aggregationRuleField])
	}
	return !rebinds(key, want, live) && slices.Equal(grantIDs(key, want), grantIDs(key, live))
}

// rebinds reports whether a binding is to refer to another role, which takes a new object.
func rebinds(key protocol.Key, want, live *unstructured.Unstructured) bool {
	return key.IsBinding() && protocol.BoundRole(want) != protocol.BoundRole(live)
}

func hasAll(have, want map[string]string) bool {
	for name, value := range want {
		if got, found := have[name]; !found || got != value {
			return false
		}
	}
	return true
}

// narrowed returns the live grants that the manifest still wants, and whether that is fewer.
func narrowed(key protocol.Key, want, live *unstructured.Unstructured) ([]any, bool) {
	if aggregates(want) {
		return nil, false
	}
	wanted := sets.New[string]()
	if !rebinds(key, want, live) {
		wanted.Insert(grantIDs(key, want)...)
	}
	grants, kept := grantsOf(key, live), []any{}
	for i, id := range grantIDs(key, live) {
		if wanted.Has(id) {
			kept = append(kept, grants[i])
		}
	}
	return kept, len(kept) < len(grants)
}
