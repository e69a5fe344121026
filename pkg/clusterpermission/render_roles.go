package clusterpermission

import (
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/fleetward/fleetward/internal/hub/lint"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/work"
)

// roleEntry is an entry of the spec, with the roles that it defines.
type roleEntry struct {
	path  *field.Path
	roles []work.Key
}

func (r *renderer) renderRoles() {
	if role := r.Permission.Spec.ClusterRole; role != nil {
		path, key := specPath.Child("clusterRole"), protocol.RBACKey(protocol.KindClusterRole, "", r.name)
		r.ownRoles[key] = r.validRules(path, role.Rules, false) && r.fitsLimits(path, role, clusterWide) &&
			add(r, key, []contribution[rbacv1.PolicyRule]{{path: path, items: role.Rules}}, buildRole)
		r.roleEntries = append(r.roleEntries, roleEntry{path, []work.Key{key}})
	}

	rules := map[string][]contribution[rbacv1.PolicyRule]{}
	for i, role := range r.Permission.Spec.Roles {
		path := specPath.Child("roles").Index(i)
		where, placed := r.scopeOf(path, role.Namespace, role.NamespaceSelector, role.ClusterNamespaceSelector)
		valid := r.validRules(path, role.Rules, true)
		if !placed || !r.fitsLimits(path, role, where) {
			r.unplacedRole = true
			continue
		}
		entry := roleEntry{path: path}
		// Until its selector is answered, nobody knows where else the role will be.
		r.unplacedRole = r.unplacedRole || where.isHeld
		for _, namespace := range where.namespaces {
			allowed, goesThere := r.rulesIn(where, namespace, role.Rules)
			if !goesThere {
				continue
			}
			key := protocol.RBACKey(protocol.KindRole, namespace, r.name)
			entry.roles = append(entry.roles, key)
			r.ownRoles[key] = false
			if valid {
				rules[namespace] = append(rules[namespace], contribution[rbacv1.PolicyRule]{path, allowed, where.selector})
			}
		}
		r.roleEntries = append(r.roleEntries, entry)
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
	var found lint.Findings
	found.Rules(path.Child("rules").String(), rules, namespaced)
	if len(rules) == 0 {
		found.NoEffect(path.Child("rules").String(), "it is empty, so the role allows nothing")
	}
	r.addFindings(found)
	return !slices.ContainsFunc(found, isRefusal)
}

// warnOfUnboundRoles names each entry whose role no binding of the permission refers to.
func (r *renderer) warnOfUnboundRoles() {
	// A binding that is at fault, or whose selector has no answer, may be the one that was meant for the role.
	if len(r.result.Faults)+len(r.result.Unanswered) > 0 {
		return
	}
	for _, entry := range r.roleEntries {
		isBound := slices.ContainsFunc(entry.roles, func(role work.Key) bool { return r.result.References[role] != "" })
		if len(entry.roles) > 0 && !isBound {
			r.result.Warnings.LikelyMistake(entry.path.String(),
				"no binding of the permission refers to %s, so the permission gives it to nobody", entry.roles[0])
		}
	}
}
