package clusterpermission

import (
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/fleetward/fleetward/internal/protocol"
)

func (r *renderer) renderRoles() {
	if role := r.Permission.Spec.ClusterRole; role != nil {
		path, key := specPath.Child("clusterRole"), protocol.RBACKey(protocol.KindClusterRole, "", r.name)
		r.ownRoles[key] = r.validRules(path, role.Rules, false) && r.afford(path, role, clusterWide) &&
			add(r, key, []share[rbacv1.PolicyRule]{{path, role.Rules}}, buildRole)
	}

	rules := map[string][]share[rbacv1.PolicyRule]{}
	for i, role := range r.Permission.Spec.Roles {
		path := specPath.Child("roles").Index(i)
		namespaces, placed := r.namespacesOf(path, role.Namespace, role.NamespaceSelector)
		valid := r.validRules(path, role.Rules, true)
		if !placed || !r.afford(path, role, namespaces) {
			r.strayRole = true
			continue
		}
		for _, namespace := range namespaces {
			r.ownRoles[protocol.RBACKey(protocol.KindRole, namespace, r.name)] = false
			if valid {
				rules[namespace] = append(rules[namespace], share[rbacv1.PolicyRule]{path, role.Rules})
			}
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(rules)) {
		key := protocol.RBACKey(protocol.KindRole, namespace, r.name)
		r.ownRoles[key] = add(r, key, rules[namespace], buildRole)
	}
}

// buildRole serves both kinds of role, which have one shape.
func buildRole(rules []rbacv1.PolicyRule) any { return &rbacv1.Role{Rules: rules} }

// validRules makes the API server's checks here, where a fault can be named by its place in the spec.
func (r *renderer) validRules(path *field.Path, rules []rbacv1.PolicyRule, namespaced bool) bool {
	valid := true
	for i, rule := range rules {
		require := func(holds bool, name, message string) {
			if !holds {
				valid = false
				r.fault(path.Child("rules").Index(i).Child(name), ReasonInvalidEntry, "%s", message)
			}
		}
		require(len(rule.Verbs) > 0, "verbs", "a rule needs at least one verb")
		if len(rule.NonResourceURLs) > 0 {
			require(!namespaced, "nonResourceURLs", "only a clusterRole can have nonResourceURLs")
			require(len(rule.APIGroups)+len(rule.Resources)+len(rule.ResourceNames) == 0, "nonResourceURLs",
				"a rule is for resources or for nonResourceURLs, not both")
			continue
		}
		require(len(rule.APIGroups) > 0, "apiGroups", `a rule needs at least one API group; the core group is ""`)
		require(len(rule.Resources) > 0, "resources", "a rule needs at least one resource")
	}
	return valid
}
