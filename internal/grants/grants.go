// Package grants compares what RBAC objects give: a binding's subjects, or a role's rules.
package grants

import (
	"cmp"
	"encoding/json"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/internal/protocol"
)

// AggregationRuleField is the field of a ClusterRole that makes Kubernetes fill in its rules.
const AggregationRuleField = "aggregationRule"

// Field names the list through which an RBAC object gives access.
func Field(key protocol.Key) string {
	if key.IsBinding() {
		return "subjects"
	}
	return "rules"
}

// Aggregates reports whether a role takes its rules from others.
func Aggregates(role *unstructured.Unstructured) bool {
	return role.Object[AggregationRuleField] != nil
}

// Of returns an object's subjects or rules.
func Of(key protocol.Key, object *unstructured.Unstructured) []any {
	grants, _ := object.Object[Field(key)].([]any)
	return grants
}

// IDs gives each subject or rule a form in which equal ones compare equal.
func IDs(key protocol.Key, object *unstructured.Unstructured) []string {
	grants := Of(key, object)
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

// Rebinds reports whether a binding is to refer to another role, which takes a new object.
func Rebinds(key protocol.Key, want, live *unstructured.Unstructured) bool {
	return key.IsBinding() && protocol.BoundRole(want) != protocol.BoundRole(live)
}

// Narrowed returns the live grants that the manifest still wants, and whether that is fewer.
func Narrowed(key protocol.Key, want, live *unstructured.Unstructured) ([]any, bool) {
	if Aggregates(want) {
		return nil, false
	}
	wanted := sets.New[string]()
	if !Rebinds(key, want, live) {
		wanted.Insert(IDs(key, want)...)
	}
	grants, kept := Of(key, live), []any{}
	for i, id := range IDs(key, live) {
		if wanted.Has(id) {
			kept = append(kept, grants[i])
		}
	}
	return kept, len(kept) < len(grants)
}
