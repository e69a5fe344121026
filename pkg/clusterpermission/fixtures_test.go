package clusterpermission

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/pkg/work"
)

// shorthand keeps the specs in tables to a line an entry.
var shorthand = strings.NewReplacer(
	"$ann", "subject: {kind: User, name: ann}",
	"$bob", "subject: {kind: User, name: bob}",
	"$view", "roleRef: {kind: ClusterRole, name: view}",
	"$edit", "roleRef: {kind: ClusterRole, name: edit}",
	"$account", "apiGroup: authentication.open-cluster-management.io, kind: ManagedServiceAccount",
	"$pods", `{apiGroups: [""], resources: [pods], verbs: [get]}`,
	"$jobs", "{apiGroups: [batch], resources: [jobs], verbs: [list]}",
	"$prod", "namespaceSelector: {matchLabels: {env: prod}}",
)

// inputFor puts a spec on a hub with three namespaces and one ManagedServiceAccount.
func inputFor(name string, spec rbacv1alpha1.ClusterPermissionSpec) Input {
	return Input{
		Permission:       &rbacv1alpha1.ClusterPermission{ObjectMeta: metav1.ObjectMeta{Namespace: "east", Name: name, Generation: 7}, Spec: spec},
		Namespaces:       map[string]labels.Set{"shop": {"env": "prod"}, "bank": {"env": "prod"}, "lab": {"env": "dev"}},
		Accounts:         sets.New("robot"),
		AccountNamespace: "accounts",
	}
}

// parseInput reads a spec's fields, in YAML's flow style.
func parseInput(t *testing.T, fields string) Input {
	t.Helper()
	var spec rbacv1alpha1.ClusterPermissionSpec
	if err := yaml.UnmarshalStrict([]byte("{"+strings.ReplaceAll(shorthand.Replace(fields), "\t", " ")+"}"), &spec); err != nil {
		t.Fatal(err)
	}
	return inputFor("team", spec)
}

// crowd is a permission with one binding in each of many namespaces.
func crowd(bindings int) Input {
	var spec rbacv1alpha1.ClusterPermissionSpec
	for i := range bindings {
		spec.RoleBindings = append(spec.RoleBindings, rbacv1alpha1.RoleBinding{
			Name: fmt.Sprintf("support-rota-%05d", i), Namespace: fmt.Sprintf("customer-%05d", i),
			RoleRef:  rbacv1alpha1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "view"},
			Subjects: []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: "User", Name: fmt.Sprintf("user-%05d@example.com", i)}},
		})
	}
	return inputFor("team", spec)
}

// anyRBAC has the fields of every RBAC kind.
type anyRBAC struct {
	RoleRef  rbacv1.RoleRef      `json:"roleRef"`
	Subjects []rbacv1.Subject    `json:"subjects"`
	Rules    []rbacv1.PolicyRule `json:"rules"`
}

func contentOf(t *testing.T, object work.Object) (content anyRBAC) {
	t.Helper()
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Manifest.Object, &content); err != nil {
		t.Fatal(err)
	}
	return content
}

// outline gives each object one line: its key, then its role and subjects or its resources.
func outline(t *testing.T, rendered Rendered) (lines []string) {
	t.Helper()
	for _, object := range rendered.Objects {
		content := contentOf(t, object)
		var items []string
		for _, subject := range content.Subjects {
			items = append(items, strings.TrimPrefix(subject.Namespace+"/"+subject.Name, "/"))
		}
		for _, rule := range content.Rules {
			items = append(items, slices.Concat(rule.Resources, rule.NonResourceURLs)...)
		}
		slices.Sort(items)
		switch {
		case object.ReadOnly:
			lines = append(lines, "check "+object.Key().String())
		case object.Key().IsBinding():
			lines = append(lines, fmt.Sprintf("%s %s/%s %v", object.Key(), content.RoleRef.Kind, content.RoleRef.Name, items))
		default:
			lines = append(lines, fmt.Sprintf("%s %v", object.Key(), items))
		}
	}
	return lines
}

func faultsIn(rendered Rendered) (lines []string) {
	for _, fault := range rendered.Faults {
		lines = append(lines, fault.Field+" "+fault.Reason)
	}
	return lines
}

func wantLines(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// renderCase is a spec, and all that comes of it.
type renderCase struct {
	// permission is the permission's name; "team" if empty.
	permission, spec          string
	adjust                    func(*Input)
	objects, faults, warnings []string
}

func runRenderCases(t *testing.T, cases map[string]renderCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			input := parseInput(t, c.spec)
			if c.permission != "" {
				input.Permission.Name = c.permission
			}
			if c.adjust != nil {
				c.adjust(&input)
			}
			rendered := Render(input)
			var warned []string
			for _, warning := range rendered.Warnings {
				warned = append(warned, warning.Field)
			}
			wantLines(t, "objects", outline(t, rendered), c.objects...)
			wantLines(t, "faults", faultsIn(rendered), c.faults...)
			wantLines(t, "fields warned of", warned, c.warnings...)
		})
	}
}
