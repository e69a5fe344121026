package clusterpermission

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	pathvalidation "k8s.io/apimachinery/pkg/api/validation/path"
	"k8s.io/apimachinery/pkg/util/validation/field"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/work"
)

// maxGivenName is far above real use, and keeps a name from filling a status.
const maxGivenName = 1024

// bindingEntry is a binding entry of either kind, in one shape.
type bindingEntry struct {
	rbacv1alpha1.RoleBinding
	path        *field.Path
	clusterWide bool
}

// bindingEntries returns a spec's bindings. The singular clusterRoleBinding counts only if the list is empty.
func bindingEntries(spec *rbacv1alpha1.ClusterPermissionSpec) []bindingEntry {
	var entries []bindingEntry
	addClusterWide := func(path *field.Path, binding *rbacv1alpha1.ClusterRoleBinding) {
		entry := bindingEntry{path: path, clusterWide: true, RoleBinding: rbacv1alpha1.RoleBinding{
			Name: binding.Name, Subject: binding.Subject, Subjects: binding.Subjects,
			RoleRef: rbacv1alpha1.RoleRef{Kind: protocol.KindClusterRole},
		}}
		if binding.RoleRef != nil {
			entry.RoleRef = *binding.RoleRef
		}
		entries = append(entries, entry)
	}
	for i := range spec.ClusterRoleBindings {
		addClusterWide(specPath.Child("clusterRoleBindings").Index(i), &spec.ClusterRoleBindings[i])
	}
	if len(entries) == 0 && spec.ClusterRoleBinding != nil {
		addClusterWide(specPath.Child("clusterRoleBinding"), spec.ClusterRoleBinding)
	}
	for i, binding := range spec.RoleBindings {
		entries = append(entries, bindingEntry{RoleBinding: binding, path: specPath.Child("roleBindings").Index(i)})
	}
	return entries
}

// grant is a checked entry. One that is not valid still counts for naming, so that a slip in it
// does not rename its neighbours.
type grant struct {
	bindingEntry
	role     role
	subjects []rbacv1.Subject
	valid    bool
	// selector is that of the entry's scope.
	selector string
}

// role is a binding's role. A Role is in the binding's own namespace.
type role struct{ kind, name string }

func (r *renderer) renderBindings() {
	spec := &r.Permission.Spec
	if spec.ClusterRoleBinding != nil && len(spec.ClusterRoleBindings) > 0 {
		r.noEffect(specPath.Child("clusterRoleBinding"), "it is ignored, because clusterRoleBindings has entries")
	}
	scopes := map[string][]*grant{}
	for _, entry := range bindingEntries(spec) {
		where, placed := clusterWide, true
		if !entry.clusterWide {
			where, placed = r.scopeOf(entry.path, entry.Namespace, entry.NamespaceSelector, entry.ClusterNamespaceSelector)
		}
		g := &grant{bindingEntry: entry, role: role{entry.RoleRef.Kind, cmp.Or(entry.RoleRef.Name, r.name)}, selector: where.selector}
		refersToRole := r.validRoleRef(entry)
		named := entry.Name == "" || r.validName(entry.path.Child("name"), entry.Name)
		g.subjects, g.valid = r.subjectsOf(entry)
		g.valid = g.valid && refersToRole
		// Such an entry is left out, or it would conflict with a valid entry of the same name and refuse that too.
		namedWithInvalidRole := entry.Name != "" && !refersToRole
		if !placed || !named || namedWithInvalidRole || !r.fitsLimits(entry.path, entry.RoleBinding, where) {
			continue
		}
		for _, namespace := range where.namespaces {
			allowed := r.grantIn(where, namespace, g)
			if allowed != nil {
				scopes[namespace] = append(scopes[namespace], allowed)
			}
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(scopes)) {
		byName := nameBindings(r.name, scopes[namespace])
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			r.renderBinding(namespace, name, byName[name])
		}
	}
}

// renderBinding merges the entries that share a name in a scope.
func (r *renderer) renderBinding(namespace, name string, entries []*grant) {
	key, bound := protocol.RBACKey(protocol.KindRoleBinding, namespace, name), entries[0].role
	if namespace == "" {
		key.Kind = protocol.KindClusterRoleBinding
	}
	if at := slices.IndexFunc(entries, func(g *grant) bool { return g.role != bound }); at >= 0 {
		for _, g := range entries {
			other := entries[0]
			if g.role == bound {
				other = entries[at]
			}
			r.fault(g.path.Child("name"), ReasonInvalidEntry, "%s also names %s, with another role", other.path, key)
		}
		return
	}

	roleKey := protocol.RBACKey(bound.kind, "", bound.name)
	if bound.kind == protocol.KindRole {
		roleKey.Namespace = namespace
	}
	var contributions []contribution[rbacv1.Subject]
	for _, g := range entries {
		r.noteReference(roleKey, g.path)
		if g.valid && r.mayBind(g, roleKey) {
			contributions = append(contributions, contribution[rbacv1.Subject]{g.path, g.subjects, g.selector})
		}
	}
	if contributions == nil {
		return
	}
	var needs []work.Key
	if r.ownRoles[roleKey] {
		needs = append(needs, roleKey)
	}
	// Both kinds of binding have this shape.
	build := func(subjects []rbacv1.Subject) any {
		return &rbacv1.RoleBinding{RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: bound.kind, Name: bound.name}, Subjects: subjects}
	}
	if add(r, key, contributions, build, needs...) {
		r.probe(roleKey)
	}
}

// mayBind refuses a binding to the permission's own role when that role is not rendered. The cluster may have
// somebody else's role of that name, and the subjects would then get that.
func (r *renderer) mayBind(g *grant, roleKey work.Key) bool {
	rendered, defined := r.ownRoles[roleKey]
	if rendered {
		return true
	}
	path := g.path.Child("roleRef")
	mayMeanUnplacedRole := r.unplacedRole && g.role == role{protocol.KindRole, r.name}
	switch {
	case defined || mayMeanUnplacedRole:
		r.fault(path, ReasonRoleNotDefined, "the permission's own %s was refused, so nobody is bound to that name", roleKey)
		return false
	case g.RoleRef.Name == "":
		r.fault(path, ReasonRoleNotDefined, "it names no role, and the permission does not define %s", roleKey)
		return false
	}
	return true
}

func (r *renderer) validRoleRef(entry bindingEntry) bool {
	path, ref := entry.path.Child("roleRef"), entry.RoleRef
	switch {
	case ref.APIGroup != "" && ref.APIGroup != rbacv1.GroupName:
		r.fault(path.Child("apiGroup"), ReasonInvalidEntry, "%q is not %s", ref.APIGroup, rbacv1.GroupName)
	case entry.clusterWide && ref.Kind != protocol.KindClusterRole:
		r.fault(path.Child("kind"), ReasonInvalidEntry, "%q is not ClusterRole, the only kind that can be bound cluster-wide", ref.Kind)
	case ref.Kind != protocol.KindRole && ref.Kind != protocol.KindClusterRole:
		r.fault(path.Child("kind"), ReasonInvalidEntry, "%q is not Role or ClusterRole", ref.Kind)
	default:
		return ref.Name == "" || r.validName(path.Child("name"), ref.Name)
	}
	return false
}

func (r *renderer) validName(path *field.Path, name string) bool {
	if len(name) > maxGivenName {
		r.fault(path, ReasonLimitExceeded, "the name has %d bytes, and the limit is %d", len(name), maxGivenName)
		return false
	}
	faults := pathvalidation.IsValidPathSegmentName(name)
	if len(faults) > 0 {
		r.fault(path, ReasonInvalidEntry, "%q %s", name, strings.Join(faults, ", and "))
	}
	return len(faults) == 0
}
