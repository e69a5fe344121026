package render

import (
	"cmp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/internal/shared/grants"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/work"
)

// templateGrants is the access that a Template grants in one namespace. Each manifest is read by itself, and by its
// fields rather than its kind. So a mistake elsewhere in the Template neither keeps access that it has dropped, nor
// takes away access that it still grants.
type templateGrants struct {
	// subjects has those who are bound to each role.
	subjects map[work.Key][]any
	// bindings has the names of the bindings.
	bindings sets.Set[string]
	// rules has the rules of each Role, by its name.
	rules map[string][]any
	// openShift has the manifests of OpenShift's own Role and RoleBinding.
	openShift []*unstructured.Unstructured
	// unknown has the madeFor of each instance whose Template is missing or unreadable.
	unknown sets.Set[string]
	charts  chartGrants
}

func newTemplateGrants() *templateGrants {
	return &templateGrants{
		subjects: map[work.Key][]any{}, bindings: sets.New[string](), rules: map[string][]any{}, unknown: sets.New[string](),
	}
}

func isFromTemplate(madeFor string) bool { return strings.HasPrefix(madeFor, protocol.MadeForTemplate) }

// templateIn returns the name of the Template that an object was made from.
func templateIn(madeFor string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(madeFor, protocol.MadeForTemplate), "/")
	return name
}

// include adds what one instance gives.
func (t *templateGrants) include(in *instance, namespace string) {
	if !in.knowsManifests() {
		t.unknown.Insert(in.madeFor)
		return
	}
	t.charts.include(in)
	for _, source := range in.template.manifests {
		isBinding := protocol.KeyOf(source).IsBinding() || source.Object["roleRef"] != nil
		isRole := protocol.KeyOf(source).IsRole() || source.Object["rules"] != nil
		if !isBinding && !isRole {
			continue
		}
		manifest, _ := in.fill(source, namespace)
		if cmp.Or(manifest.GetNamespace(), namespace) != namespace {
			continue
		}
		if protocol.KeyOf(manifest).IsOpenShiftRBAC() {
			manifest.SetNamespace(namespace)
			t.openShift = append(t.openShift, manifest)
		}
		name := manifest.GetName()
		if isBinding {
			role := roleOf(manifest)
			subjects, _ := manifest.Object["subjects"].([]any)
			t.subjects[role] = append(t.subjects[role], subjects...)
			t.bindings.Insert(name)
		} else {
			rules, _ := manifest.Object["rules"].([]any)
			t.rules[name] = append(t.rules[name], rules...)
		}
	}
}

// roleOf returns the role that a binding refers to. It leaves out the namespace,
// which a Template's manifest need not state.
func roleOf(binding *unstructured.Unstructured) work.Key {
	role := protocol.BoundRole(binding)
	role.Namespace = ""
	return role
}

// narrow does the work of allowance.narrow for a role or binding that was made from the Template.
func (t *templateGrants) narrow(manifest *unstructured.Unstructured) *unstructured.Unstructured {
	key := protocol.KeyOf(manifest)
	if t.unknown.Has(madeForOf(manifest)) || t.charts.keeps(manifest) {
		return manifest
	}
	if key.IsOpenShiftRBAC() {
		return narrowOpenShiftRBAC(manifest, t.openShift)
	}
	if key.IsRole() {
		rules, stated := t.rules[key.Name]
		if !stated {
			return nil
		}
		return withRulesWithin(manifest, rules)
	}
	allowed := &unstructured.Unstructured{Object: map[string]any{
		"roleRef": manifest.Object["roleRef"], "subjects": t.subjects[roleOf(manifest)],
	}}
	allowed.SetNamespace(key.Namespace)
	binding := cmp.Or(grants.Within(key, allowed, manifest), manifest)
	if len(grants.Of(key, binding)) == 0 && !t.bindings.Has(key.Name) {
		return nil
	}
	return binding
}

// withRulesWithin returns a Role with only the rights that the allowed rules give too. A rule that
// has lost one verb keeps its others.
func withRulesWithin(role *unstructured.Unstructured, allowed []any) *unstructured.Unstructured {
	key := protocol.KeyOf(role)
	identical := grants.Within(key, &unstructured.Unstructured{Object: map[string]any{"rules": allowed}}, role)
	if identical == nil {
		return role
	}
	granted, limits := typedRules(grants.Of(key, role)), typedRules(allowed)
	kept := []any{}
	for _, rule := range granted {
		for _, part := range partsWithin(rule, limits) {
			fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&part) // API types always convert.
			kept = append(kept, fields)
		}
	}
	if equality.Semantic.DeepEqual(kept, grants.Of(key, role)) {
		return role
	}
	narrowed := withField(role, kept, "rules")
	// One rule can split into many. If the result is too large, keep only the rules that are allowed as they are.
	if text.JSONSize(narrowed.Object) > maxObjectBytes {
		return identical
	}
	return narrowed
}

// typedRules decodes a list of rules. It leaves out an item that is no rule, since that grants nothing.
func typedRules(items []any) []rbacv1.PolicyRule {
	var rules []rbacv1.PolicyRule
	for _, item := range items {
		var rule rbacv1.PolicyRule
		fields, _ := item.(map[string]any)
		if runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &rule) == nil {
			rules = append(rules, rule)
		}
	}
	return rules
}

// partsWithin returns the parts of a rule that the limits give too.
func partsWithin(rule rbacv1.PolicyRule, limits []rbacv1.PolicyRule) []rbacv1.PolicyRule {
	var parts []rbacv1.PolicyRule
	for _, limit := range limits {
		part, exists := sharedRule(rule, limit)
		if !exists {
			continue
		}
		if equality.Semantic.DeepEqual(part, rule) {
			return []rbacv1.PolicyRule{rule}
		}
		parts = append(parts, part)
	}
	return parts
}

// sharedRule returns the rights that two rules of a Role both give, and whether there are any.
func sharedRule(a, b rbacv1.PolicyRule) (rbacv1.PolicyRule, bool) {
	hasWildcard := func(list []string) bool { return slices.Contains(list, "*") }
	isEmpty := func(list []string) bool { return len(list) == 0 }
	shared := rbacv1.PolicyRule{
		Verbs:         sharedItems(a.Verbs, b.Verbs, hasWildcard),
		APIGroups:     sharedItems(a.APIGroups, b.APIGroups, hasWildcard),
		Resources:     sharedItems(a.Resources, b.Resources, hasWildcard),
		ResourceNames: sharedItems(a.ResourceNames, b.ResourceNames, isEmpty),
	}
	// An empty list of names would stand for all names.
	namesDiffer := isEmpty(shared.ResourceNames) && !isEmpty(a.ResourceNames)
	return shared, !namesDiffer && !isEmpty(shared.Verbs) && !isEmpty(shared.APIGroups) && !isEmpty(shared.Resources)
}

// sharedItems returns what two lists of a rule have in common. A list may stand for everything.
func sharedItems(a, b []string, meansAll func([]string) bool) []string {
	switch {
	case meansAll(b):
		return a
	case meansAll(a):
		return b
	}
	return slices.DeleteFunc(slices.Clone(a), func(item string) bool { return !slices.Contains(b, item) })
}
