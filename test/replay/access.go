package replay

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ClusterWide is the namespace of a Grant that holds everywhere.
const ClusterWide = ""

// Action is something that a role can allow.
type Action struct{ Verb, Group, Resource string }

// Access is compared on these actions, which tell apart all the roles that the tests use.
var (
	GetPods          = Action{"get", "", "pods"}
	CreatePods       = Action{"create", "", "pods"}
	CreateBindings   = Action{"create", rbacv1.GroupName, "rolebindings"}
	CreateNamespaces = Action{"create", "", "namespaces"}
	DeleteNamespaces = Action{"delete", "", "namespaces"}
	GetWidgets       = Action{"get", "example.com", "widgets"}
	ListWidgets      = Action{"list", "example.com", "widgets"}
	DeleteWidgets    = Action{"delete", "example.com", "widgets"}

	Actions = []Action{GetPods, CreatePods, CreateBindings, CreateNamespaces, DeleteNamespaces, GetWidgets, ListWidgets, DeleteWidgets}
)

// BuiltInRoles says which of the Actions Kubernetes' own ClusterRoles allow.
var BuiltInRoles = map[string][]Action{
	"view":  {GetPods},
	"edit":  {GetPods, CreatePods},
	"admin": {GetPods, CreatePods, CreateBindings},
}

// Grant is one thing that a user may do.
type Grant struct {
	User, Namespace string
	Action
}

func (g Grant) String() string {
	return fmt.Sprintf("%s %s %s in %s", g.User, g.Verb, g.Resource, cmp.Or(g.Namespace, "all namespaces"))
}

// Grants returns a Grant for each action.
func Grants(user, namespace string, actions ...Action) []Grant {
	grants := make([]Grant, len(actions))
	for i, action := range actions {
		grants[i] = Grant{user, namespace, action}
	}
	return grants
}

// Users returns a subject for each name.
func Users(names ...string) []rbacv1.Subject {
	var subjects []rbacv1.Subject
	for _, name := range names {
		subjects = append(subjects, rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: name})
	}
	return subjects
}

// RulesFor returns rules that allow just these actions.
func RulesFor(actions ...Action) []rbacv1.PolicyRule {
	var rules []rbacv1.PolicyRule
	for _, a := range actions {
		rules = append(rules, rbacv1.PolicyRule{Verbs: []string{a.Verb}, APIGroups: []string{a.Group}, Resources: []string{a.Resource}})
	}
	return rules
}

// AllowedBy returns those of the Actions that the rules allow.
func AllowedBy(rules []rbacv1.PolicyRule) []Action {
	covers := func(list []string, item string) bool {
		return slices.Contains(list, item) || slices.Contains(list, "*")
	}
	return slices.DeleteFunc(slices.Clone(Actions), func(a Action) bool {
		return !slices.ContainsFunc(rules, func(rule rbacv1.PolicyRule) bool {
			return len(rule.ResourceNames) == 0 && covers(rule.Verbs, a.Verb) && covers(rule.APIGroups, a.Group) && covers(rule.Resources, a.Resource)
		})
	})
}

// RBACOf returns the parts of a role or binding. All are empty for anything else.
func RBACOf(object client.Object) (ref rbacv1.RoleRef, subjects []rbacv1.Subject, rules []rbacv1.PolicyRule) {
	switch o := object.(type) {
	case *rbacv1.RoleBinding:
		ref, subjects = o.RoleRef, o.Subjects
	case *rbacv1.ClusterRoleBinding:
		ref, subjects = o.RoleRef, o.Subjects
	case *rbacv1.Role:
		rules = o.Rules
	case *rbacv1.ClusterRole:
		rules = o.Rules
	}
	return ref, subjects, rules
}

// IsPerson reports whether a user is not one of Kubernetes' own.
func IsPerson(user string) bool { return !strings.HasPrefix(user, "system:") }

// Access works out, as the authorizer would, what a cluster's RBAC objects allow the users that count.
func (s State) Access(counts func(user string) bool) sets.Set[Grant] {
	found := sets.New[Grant]()
	for key, object := range s {
		ref, subjects, _ := RBACOf(object)
		for _, subject := range subjects {
			if subject.Kind != rbacv1.UserKind || !counts(subject.Name) {
				continue
			}
			role := Key{ref.Kind, ClusterWide, ref.Name}
			if ref.Kind == "Role" {
				role.Namespace = key.Namespace
			}
			_, _, rules := RBACOf(s[role])
			found.Insert(Grants(subject.Name, key.Namespace, AllowedBy(rules)...)...)
		}
	}
	return found
}

// CompareAccess fails unless have holds all of least, and nothing outside of most.
func CompareAccess(have, least, most sets.Set[Grant]) error {
	if have.IsSuperset(least) && most.IsSuperset(have) {
		return nil
	}
	return fmt.Errorf("access in excess: %v, access missing: %v", Sorted(have.Difference(most)), Sorted(least.Difference(have)))
}

// Sorted lists grants in a fixed order.
func Sorted(grants sets.Set[Grant]) []Grant {
	return slices.SortedFunc(slices.Values(grants.UnsortedList()), func(a, b Grant) int { return strings.Compare(a.String(), b.String()) })
}
