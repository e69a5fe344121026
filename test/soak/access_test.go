package soak

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const clusterWide = ""

type action struct{ verb, group, resource string }

// Access is compared on these actions, which tell apart all roles that are in play.
var (
	getPods          = action{"get", "", "pods"}
	createPods       = action{"create", "", "pods"}
	createBindings   = action{"create", rbacv1.GroupName, "rolebindings"}
	createNamespaces = action{"create", "", "namespaces"}
	deleteNamespaces = action{"delete", "", "namespaces"}
	getWidgets       = action{"get", "example.com", "widgets"}
	listWidgets      = action{"list", "example.com", "widgets"}
	deleteWidgets    = action{"delete", "example.com", "widgets"}

	allActions   = []action{getPods, createPods, createBindings, createNamespaces, deleteNamespaces, getWidgets, listWidgets, deleteWidgets}
	builtInRoles = map[string][]action{"view": {getPods}, "edit": {getPods, createPods}, "admin": {getPods, createPods, createBindings}}
)

type grant struct {
	user, namespace string
	action
}

func (g grant) String() string {
	return fmt.Sprintf("%s %s %s in %s", g.user, g.verb, g.resource, cmp.Or(g.namespace, "all namespaces"))
}

func users(names ...string) []rbacv1.Subject {
	var subjects []rbacv1.Subject
	for _, name := range names {
		subjects = append(subjects, rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: name})
	}
	return subjects
}

func clusterRoleRef(name string) rbacv1.RoleRef {
	return rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name}
}

func rulesFor(actions ...action) []rbacv1.PolicyRule {
	var rules []rbacv1.PolicyRule
	for _, a := range actions {
		rules = append(rules, rbacv1.PolicyRule{Verbs: []string{a.verb}, APIGroups: []string{a.group}, Resources: []string{a.resource}})
	}
	return rules
}

func allowedBy(rules []rbacv1.PolicyRule) []action {
	covers := func(list []string, item string) bool {
		return slices.Contains(list, item) || slices.Contains(list, "*")
	}
	return slices.DeleteFunc(slices.Clone(allActions), func(a action) bool {
		return !slices.ContainsFunc(rules, func(rule rbacv1.PolicyRule) bool {
			return len(rule.ResourceNames) == 0 && covers(rule.Verbs, a.verb) && covers(rule.APIGroups, a.group) && covers(rule.Resources, a.resource)
		})
	})
}

// rbacOf returns the parts of a role or binding. All are empty for anything else.
func rbacOf(object client.Object) (ref rbacv1.RoleRef, subjects []rbacv1.Subject, rules []rbacv1.PolicyRule) {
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

// access works out, as the authorizer would, what a cluster's RBAC objects allow the users that count.
func (s state) access(counts func(user string) bool) sets.Set[grant] {
	found := effect{access: sets.New[grant]()}
	for key, object := range s {
		ref, subjects, _ := rbacOf(object)
		for _, subject := range subjects {
			if subject.Kind != rbacv1.UserKind || !counts(subject.Name) {
				continue
			}
			role := objectKey{ref.Kind, clusterWide, ref.Name}
			if ref.Kind == "Role" {
				role.namespace = key.namespace
			}
			_, _, rules := rbacOf(s[role])
			found.allow(subject.Name, key.namespace, allowedBy(rules)...)
		}
	}
	return found.access
}

func compareAccess(have, want sets.Set[grant]) error {
	if have.Equal(want) {
		return nil
	}
	list := func(grants sets.Set[grant]) string {
		var lines []string
		for g := range grants {
			lines = append(lines, g.String())
		}
		slices.Sort(lines)
		return strings.Join(lines, "; ")
	}
	return fmt.Errorf("access in excess: [%s], access missing: [%s]", list(have.Difference(want)), list(want.Difference(have)))
}
