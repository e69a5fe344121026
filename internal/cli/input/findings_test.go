package input

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fleetward/fleetward/internal/fleet"
)

type wanted struct {
	severity       fleet.Severity
	line           int
	field, message string
}

func fault(line int, field, message string) []wanted {
	return []wanted{{fleet.Fault, line, field, message}}
}

func tenantWith(old, replacement string) string { return strings.Replace(tenant, old, replacement, 1) }

func aliasBomb() string {
	text := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	return text
}

const (
	binding = permission + "  roleBindings:\n  - namespace: shop\n    roleRef: {kind: ClusterRole, name: view}\n"
	config  = "apiVersion: tenantoperator.stakater.com/v1beta1\nkind: IntegrationConfig\nmetadata: {name: c}\nspec:\n"
)

var mistakes = []struct {
	name, text string
	refused    bool
	want       []wanted
}{
	{"tab", tenant + "\towners: {}\n", false, fault(7, "", "a tab is used for indentation")},
	{"tab under a key", tenantType + "metadata:\n\tname: a\n", false, fault(4, "", "a tab is used for indentation")},
	{"no-break space", tenant + "\u00a0\u00a0owners: {}\n  editors: {}\n", false, fault(7, "", "use plain spaces")},
	{"no-break space after a key", tenantWith("kind: ", "kind:\u00a0"), false, fault(2, "", "use plain spaces")},
	{"Markdown fence", "```yaml\n" + tenant, false, fault(1, "", "Markdown fence")},
	{"comment above JSON", "// about\n{\n\"a\": 1}", false, fault(1, "", "// or /* comments")},
	{"CR alone", strings.ReplaceAll(tenant+"---\n"+tenant, "\n", "\r"), false, fault(1, "", "CR alone")},
	{"empty file", "", false, []wanted{{fleet.Note, 1, "", "no objects"}}},
	{"full-width kind", tenantWith("Tenant", "Ｔｅｎａｎｔ"), false, fault(2, "kind", `did you mean "Tenant"?`)},
	{"indentation", tenant + "  owners:\n    users: []\n   groups: []\n", false, fault(9, "", "check the indentation")},
	{"open quote", tenant + "  a: \"b\n  c: d\n", false, fault(7, "", "quote that opens here")},
	{"open bracket", tenant + "  a: [b\n  c: d\n", false, fault(7, "", "bracket that opens here")},
	{"bare star", tenant + "  a: [*]\n", false, fault(7, "", "quote a value that starts with *")},
	{"unknown anchor", tenant + "  a: *b\n", false, fault(7, "", "an anchor must come before")},
	{"control character", tenant + "  a: \x1b\n", false, fault(7, "", "control characters")},
	{"template", tenantWith("small", "{{ .Values.quota }}"), false, fault(6, "", "render it first")},
	{"infinity", tenantWith("small", ".inf"), false, fault(6, "", "quote it")},
	{"text after the end", tenant + "...\n" + tenant, false, fault(8, "", "kubectl would ignore")},
	{"text after a separator", "--- a\n" + tenant, false, fault(1, "", "only a comment")},
	{"syntax hides nothing", "a: b: c\n---\n" + tenantWith("small", "1"), true,
		[]wanted{{fleet.Fault, 1, "", "invalid YAML"}, {fleet.Fault, 8, "spec.quota", "quote it"}}},
	{"JSON syntax hides nothing", "{\"a\": 1\n \"b\": 2}\n" + strings.Replace(cleanJSON, `"small"`, "\n1", 1), true,
		[]wanted{{fleet.Fault, 2, "", "invalid JSON"}, {fleet.Fault, 3, "spec.quota", "must be a string"}}},
	{"cut JSON", "{\"a\":\n[", false, fault(2, "", "the file ends before")},
	{"Latin-1", tenant + "  owners:\n    users: [zo\xeb]\n", false, []wanted{{fleet.Warning, 8, "spec.owners.users[0]", "not UTF-8"}}},

	{"duplicate key", tenant + "  quota: large\n", false, fault(7, "spec.quota", "on lines 6 and 7")},
	{"duplicate JSON key", strings.Replace(cleanJSON, `"quota"`, "\"quota\":\"a\",\n\"quota\"", 1), false,
		fault(2, "spec.quota", "on lines 1 and 2")},
	{"missing separator", tenant + tenant, false, fault(8, "kind", "is a --- missing")},
	{"missing separator before another kind", tenant + "apiVersion: v1\nkind: Secret\n", false,
		[]wanted{{fleet.Note, 1, "", "skipped"}, {fleet.Fault, 8, "kind", "is a --- missing"}}},
	{"late merge key", tenant + "  <<: {quota: large}\n", false, []wanted{{fleet.Warning, 6, "spec.quota", "move << above"}}},

	{"kind's case", tenantWith("Tenant", "tenant"), false, fault(2, "kind", `letter case matters, did you mean "Tenant"?`)},
	{"kind misspelt", tenantWith("Tenant", "Tennant"), false, fault(2, "kind", `did you mean "Tenant"?`)},
	{"Kind", tenantWith("kind", "Kind"), false, fault(2, "Kind", `did you mean "kind"?`)},
	{"apiversion", tenantWith("apiVersion", "apiversion"), false, fault(1, "apiversion", `did you mean "apiVersion"?`)},
	{"unserved version", tenantWith("v1beta2", "v1beta4"), false, fault(1, "apiVersion", `"v1beta4" of Tenant is not served`)},
	{"withdrawn version", tenantWith("v1beta2", "v1beta1"), false, fault(1, "apiVersion", "kubectl fleetward convert rewrites it")},
	{"a withdrawn version's list", tenant + "  namespaces: [dev]\n", true, fault(7, "spec.namespaces", "move it to spec.namespaces.withTenantPrefix")},
	{"misspelt group", tenantWith("stakater", "stakatar"), false, fault(1, "apiVersion", `"tenantoperator.stakater.com/v1beta2"?`)},
	{"wrong domain", tenantWith(".com", ".io"), false, fault(1, "apiVersion", "did you mean")},
	{"no group", tenantWith("tenantoperator.stakater.com/", ""), false, fault(1, "apiVersion", "did you mean")},
	{"no apiVersion", "kind: Tenant\n", false, fault(1, "apiVersion", "apiVersion is missing")},
	{"no kind", tenantWith("kind: Tenant\n", ""), false, fault(1, "kind", `"kind: Tenant"`)},
	{"Items", strings.Replace(asList(tenant), "items", "Items", 1), false, fault(3, "Items", `did you mean "items"?`)},
	{"items without a kind", "items:\n" + asItem(tenant), false, fault(1, "kind", "kind: List")},
	{"bare list", "[" + cleanJSON + "]", false, fault(1, "", "items of a List")},

	{"another kind", "apiVersion: v1\nkind: ResourceQuota\nmetadata: {name: a}\n", false,
		[]wanted{{fleet.Note, 1, "", "ResourceQuota of v1"}}},
	{"another group's Tenant", tenantWith("tenantoperator.stakater.com", "capsule.clastix.io"), false,
		[]wanted{{fleet.Note, 1, "", "skipped"}}},
	{"another group's Template", "apiVersion: template.openshift.io/v1\nkind: Template\n", false, []wanted{{fleet.Note, 1, "", "skipped"}}},
	{"another kind of our group", tenantWith("Tenant", "TemplateInstance"), false,
		fault(2, "kind", "does not serve TemplateInstance of tenantoperator.stakater.com/v1beta2: kubectl fleetward convert folds it into its Tenant's spec.templateInstances")},
	{"a kind of a child operator", "apiVersion: hibernation.stakater.com/v1beta1\nkind: ClusterResourceSupervisor\n", false,
		fault(2, "kind", "convert folds it into its Tenant's spec.hibernation")},
	{"another API's Template", "apiVersion: templates.v2.stakater.com/v2alpha1\nkind: Template\n", false,
		fault(2, "kind", "Template of templates.v2.stakater.com/v2alpha1: kubectl fleetward convert rewrites it")},
	{"a kind with no replacement", "apiVersion: telemetry.tenantoperator.stakater.com/v1alpha1\nkind: Grafana\n", false,
		fault(2, "kind", "the hub does not serve Grafana")},
	{"another product of the same maker", "apiVersion: forecastle.stakater.com/v1alpha1\nkind: ForecastleApp\n", false,
		[]wanted{{fleet.Note, 1, "", "skipped"}}},
	{"Helm values", "replicas: 2\nimage: {tag: a}\n", false, []wanted{{fleet.Note, 1, "", "not a Kubernetes object"}}},

	{"field's case", tenantWith("quota", "Quota"), true, fault(6, "spec.Quota", `letter case matters, did you mean "quota"?`)},
	{"field misspelt", tenant + "  onwers: {}\n", true, fault(7, "spec.onwers", `did you mean "owners"?`)},
	{"field too far left", tenant + "owners: {}\n", true, fault(7, "owners", "did you mean spec.owners?")},
	{"field too far right", tenant + "  owners:\n    editors: {}\n", true, fault(8, "spec.owners.editors", "did you mean spec.editors?")},
	{"field unknown", tenant + "  owners: {robots: []}\n", true, fault(7, "spec.owners.robots", "the fields here are groups, users")},
	{"Metadata", tenantWith("metadata", "Metadata"), true, fault(3, "Metadata", `did you mean "metadata"?`)},
	{"metadata misspelt", tenantWith("name", "naem"), true, fault(4, "metadata.naem", `did you mean "name"?`)},
	{"Namespace's labels misplaced", namespace + "labels: {}\n", true, fault(5, "labels", "did you mean metadata.labels?")},
	{"misspelling that breaks a rule", binding + "    subjcts: []\n", true,
		fault(9, "spec.roleBindings[0].subjcts", `did you mean "subjects"?`)},

	{"boolean", tenant + "  owners:\n    users:\n    - a\n    - no\n", true,
		fault(10, "spec.owners.users[1]", "no is read as the boolean false: quote it")},
	{"octal", tenantWith("small", "0755"), true, fault(6, "spec.quota", "0755 is read as the number 493: quote it")},
	{"number as name", tenantWith("atlas", "2026"), true, fault(4, "metadata.name", "quote it")},
	{"labels", tenantWith("spec:", "  labels:\n    a.io/b: yes\n    c: d e\nspec:"), true,
		[]wanted{{fleet.Fault, 6, "metadata.labels.a.io/b", "quote it"}, {fleet.Fault, 7, "metadata.labels.c", "a valid label"}}},
	{"string for a list", tenant + "  owners: {users: dana}\n", true, fault(7, "spec.owners.users", "must be a list")},
	{"fault in an anchor", tenant + "  owners: &a\n    users: [1]\n  editors: *a\n", true,
		[]wanted{{fleet.Fault, 8, "spec.editors.users[0]", "quote it"}, {fleet.Fault, 8, "spec.owners.users[0]", "quote it"}}},
	{"bad name", tenantWith("atlas", "Atlas"), true, fault(4, "metadata.name", "lowercase RFC 1123")},
	{"generateName", tenantWith("name", "generateName"), true, fault(3, "metadata.name", "cannot use generateName")},
	{"bad timestamp", tenantWith("spec:", "  creationTimestamp: today\nspec:"), true, fault(5, "metadata.creationTimestamp", "today")},
	{"required", tenantHead + "spec: {}\n", true, fault(5, "spec.quota", "is required")},
	{"enum", tenant + "  templateInstances:\n  - spec: {template: a}\n    selector:\n      matchExpressions: [{key: " +
		"a, operator: in}]\n", true,
		fault(10, "spec.templateInstances[0].selector.matchExpressions[0].operator", `did you mean "In"?`)},
	{"rule", binding, true, fault(6, "spec.roleBindings", "Either subject or subjects")},
	{"rule beside a type fault", binding + "  - {namespace: 1, roleRef: {kind: Role, name: a}}\n", true,
		[]wanted{{fleet.Fault, 6, "spec.roleBindings", "Either subject"}, {fleet.Fault, 9, "spec.roleBindings[1].namespace", "quote it"}}},
	{"rule that cannot be evaluated", config + "  accessControl: {privileged: {namespaces: ['(']}}\n", true,
		fault(5, "spec.accessControl.privileged.namespaces[0]", "regular expression")},
	{"rule that cannot be evaluated, beside another fault",
		strings.Replace(config, "name: c", "name: C", 1) + "  accessControl: {privileged: {namespaces: ['(']}}\n", true,
		[]wanted{{fleet.Fault, 3, "metadata.name", "RFC 1123"},
			{fleet.Fault, 5, "spec.accessControl.privileged.namespaces[0]", "regular expression"}}},
	{"fault in a List", asList(tenantWith("small", "[]")), true, fault(9, "spec.quota", "not a list")},

	{"deep YAML", "a: " + strings.Repeat("[", 200) + strings.Repeat("]", 200), false, fault(1, "", "limit of 100 levels")},
	{"deeper YAML", "a: " + strings.Repeat("[", 11000), false, fault(1, "", "limit of 100 levels")},
	{"deep JSON", strings.Repeat(`{"a":`, 200) + "1" + strings.Repeat("}", 200), false, fault(1, "", "limit of 100 levels")},
	{"many aliases", aliasBomb(), false, fault(6, "", "limit of 1000000 values")},
	{"large aliases", "a: &a " + strings.Repeat("x", 8*kib) + "\nb: [" + strings.Repeat("*a,", 5000) + "]", false, fault(2, "", "32 MiB")},
	{"alias cycle", "a: &a [*a]\n", false, fault(1, "", "inside its own anchor")},
}

func TestMistakes(t *testing.T) {
	for _, m := range mistakes {
		t.Run(m.name, func(t *testing.T) {
			documents, findings := read(t, m.text)
			if len(findings) != len(m.want) {
				t.Fatalf("got %+v, want %+v", findings, m.want)
			}
			for i, want := range m.want {
				got := findings[i]
				if got.Severity != want.severity || got.Line != want.line || got.Field != want.field ||
					!strings.Contains(got.Message, want.message) {
					t.Errorf("got %+v, want %+v", got, want)
				}
			}
			if refused := len(documents) > 0 && documents[0].Refused; refused != m.refused {
				t.Errorf("Refused is %v", refused)
			}
		})
	}
}
