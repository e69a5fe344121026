package clusterpermission

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/labels"
)

func TestAnInvalidEntryGrantsNothingAndSparesTheRest(t *testing.T) {
	cases := map[string]renderCase{}
	for _, c := range []struct{ list, entry, fault string }{
		{"roleBindings", `$view, $ann`, "namespace InvalidEntry"},
		{"roleBindings", `namespace: Shop, $view, $ann`, "namespace InvalidEntry"},
		{"roleBindings", `namespace: shop, $prod, $view, $ann`, "namespaceSelector InvalidEntry"},
		{"roleBindings", `namespaceSelector: {matchLabels: {"a b": c}}, $view, $ann`, "namespaceSelector InvalidEntry"},
		{"roleBindings", `namespaceSelector: {matchExpressions: [{key: env, operator: Near}]}, $view, $ann`, "namespaceSelector InvalidEntry"},
		{"roleBindings", `name: a/b, namespace: shop, $view, $ann`, "name InvalidEntry"},
		{"roleBindings", `name: "..", namespace: shop, $view, $ann`, "name InvalidEntry"},
		{"roleBindings", `namespace: shop, $view, $ann, name: ` + strings.Repeat("x", 1025), "name LimitExceeded"},
		{"roleBindings", `namespace: shop, roleRef: {kind: clusterrole, name: view}, $ann`, "roleRef.kind InvalidEntry"},
		{"roleBindings", `namespace: shop, roleRef: {apiGroup: apps, kind: Role, name: x}, $ann`, "roleRef.apiGroup InvalidEntry"},
		{"roleBindings", `namespace: shop, roleRef: {kind: Role, name: "50%"}, $ann`, "roleRef.name InvalidEntry"},
		{"roleBindings", `namespace: shop, roleRef: {kind: Role}, $ann`, "roleRef RoleNotDefined"},
		{"roleBindings", `namespace: shop, $view, subject: {kind: User}`, "subject.name InvalidEntry"},
		{"roleBindings", `namespace: shop, $view, subjects: [{kind: User, name: ann}, {kind: Team, name: x}]`, "subjects[1].kind InvalidEntry"},
		{"roleBindings", `namespace: shop, $view, subject: {apiGroup: apps, kind: Group, name: x}`, "subject.apiGroup InvalidEntry"},
		{"roleBindings", `namespace: shop, $view, subject: {apiGroup: apps, kind: ServiceAccount, name: x}`, "subject.apiGroup InvalidEntry"},
		{"roleBindings", `namespace: shop, $view, subject: {kind: ServiceAccount, name: Not_One}`, "subject.name InvalidEntry"},
		{"roleBindings", `namespace: shop, $view, subject: {kind: ManagedServiceAccount, name: robot}`, "subject.apiGroup InvalidEntry"},
		{"clusterRoleBindings", `roleRef: {kind: Role, name: x}, $ann`, "roleRef.kind InvalidEntry"},
		{"clusterRoleBindings", `$ann`, "roleRef RoleNotDefined"},
		{"clusterRoleBindings", `$view, subject: {kind: ServiceAccount, name: ci}`, "subject.namespace InvalidEntry"},
	} {
		sound, object := `name: sound, $view, $bob`, "ClusterRoleBinding sound"
		if c.list == "roleBindings" {
			sound, object = sound+", namespace: shop", "RoleBinding shop/sound"
		}
		cases[fmt.Sprintf("%s %.90s", c.list, c.entry)] = renderCase{
			spec:    fmt.Sprintf("%s: [{%s}, {%s}]", c.list, sound, c.entry),
			objects: []string{object + " ClusterRole/view [bob]"},
			faults:  []string{"spec." + c.list + "[1]." + c.fault},
		}
	}
	cases["merged with a sound entry"] = renderCase{
		spec:    `clusterRoleBindings: [{$view, $bob}, {$view, subjects: [{kind: User, name: ann}, {kind: User}]}]`,
		objects: []string{"ClusterRoleBinding team ClusterRole/view [bob]"},
		faults:  []string{"spec.clusterRoleBindings[1].subjects[1].name InvalidEntry"},
	}
	runRenderCases(t, cases)
}

// A role of the same name may exist on the cluster, and be somebody else's.
func TestNobodyIsBoundToARefusedRole(t *testing.T) {
	cases := map[string]renderCase{
		"a clusterRole rule for both resources and URLs": {
			spec:   `clusterRole: {rules: [{nonResourceURLs: [/x], resources: [pods], verbs: [get]}]}, clusterRoleBinding: {$ann}`,
			faults: []string{"spec.clusterRole.rules[0].nonResourceURLs InvalidEntry", "spec.clusterRoleBinding.roleRef RoleNotDefined"},
		},
		"but a sound entry for the same namespace still makes the role": {
			spec: `roles: [{namespace: shop, rules: [$pods]}, {namespace: shop, rules: [$jobs, {apiGroups: [""], resources: [secrets]}]}],
				roleBindings: [{namespace: shop, roleRef: {kind: Role}, $ann}]`,
			objects: []string{"Role shop/team [pods]", "RoleBinding shop/team Role/team [ann]"},
			faults:  []string{"spec.roles[1].rules[1].verbs InvalidEntry"},
		},
	}
	for field, entry := range map[string]string{
		"namespace":                `rules: [$pods]`,
		"rules[1].verbs":           `namespace: shop, rules: [$pods, {apiGroups: [""], resources: [pods]}]`,
		"rules[0].apiGroups":       `namespace: shop, rules: [{resources: [pods], verbs: [get]}]`,
		"rules[0].resources":       `namespace: shop, rules: [{apiGroups: [""], verbs: [get]}]`,
		"rules[0].nonResourceURLs": `namespace: shop, rules: [{nonResourceURLs: [/x], verbs: [get]}]`,
	} {
		cases[field] = renderCase{
			spec:    `roles: [{` + entry + `}], roleBindings: [{namespace: shop, roleRef: {kind: Role, name: team}, $ann}, {name: x, namespace: shop, $view, $bob}]`,
			objects: []string{"RoleBinding shop/x ClusterRole/view [bob]"},
			faults:  []string{"spec.roles[0]." + field + " InvalidEntry", "spec.roleBindings[0].roleRef RoleNotDefined"},
		}
	}
	runRenderCases(t, cases)
}

func TestLimits(t *testing.T) {
	withNamespaces := func(count int) func(*Input) {
		return func(input *Input) {
			for i := range count {
				input.Namespaces[fmt.Sprint("many-", i)] = labels.Set{"env": "prod"}
			}
		}
	}
	userOf := func(bytes int) string { return "subject: {kind: User, name: " + strings.Repeat("u", bytes) + "}" }
	cases := map[string]renderCase{
		"too many objects":            {spec: `$prod, $ann`, adjust: withNamespaces(20_000)},
		"too many bytes":              {spec: `$prod, ` + userOf(20<<10), adjust: withNamespaces(1000)},
		"an object that fits no work": {spec: `namespace: shop, ` + userOf(500<<10)},
	}
	for name, c := range cases {
		c.spec = `roleBindings: [{$view, ` + c.spec + `}, {namespace: lab, $view, $bob}]`
		c.objects, c.faults = []string{"RoleBinding lab/team ClusterRole/view [bob]"}, []string{"spec.roleBindings[0] LimitExceeded"}
		cases[name] = c
	}
	runRenderCases(t, cases)
}

// A message that varied would rewrite the status, and so start the next reconcile, without end.
func TestFaultsReadTheSameEveryTime(t *testing.T) {
	input := parseInput(t, `roles: [{$prod, rules: [{}]}], roleBindings: [
		{namespaceSelector: {matchLabels: {"a b": c, "d e": f, "g h": i, j: "k l"}}, $view, $ann},
		{name: x, $prod, $view, $ann}, {name: x, $prod, $edit, $ann}, {$prod, roleRef: {kind: Role}, $ann}]`)
	first := Render(input)
	if len(first.Faults) < 5 {
		t.Fatalf("want a fault in every entry, got %v", faultsIn(first))
	}
	for range 50 {
		if diff := cmp.Diff(first, Render(input)); diff != "" {
			t.Fatalf("(-first +later):\n%s", diff)
		}
	}
}
