package render

import (
	"cmp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/shared/grants"
	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// allowance is the most access that the spec may be giving in one namespace, as far as the spec can be read. A role
// or binding that cannot be rendered again stays as it was delivered, narrowed to the allowance. That way, whatever
// prevents the render does not delay a revocation.
type allowance struct {
	*Compiled
	namespace string
	labels    knownLabels
	// admitted lists the members who may be bound in the namespace. To be in any one of the lists is enough.
	admitted []members
	// byTemplate caches what each Template grants in the namespace.
	byTemplate map[string]*templateGrants
	// steps is shared with the tenant's other namespaces, and expansions caches what it was spent on.
	steps      *stepBudget
	expansions map[*instance]expansion
	// at is the cluster, of which a chart needs the version and the works.
	at *ClusterInput
}

func (c *Compiled) allowanceIn(at *ClusterInput, namespace string, steps *stepBudget, known knownLabels, admitted ...members) *allowance {
	return &allowance{
		Compiled: c, namespace: namespace, labels: known, admitted: admitted, byTemplate: map[string]*templateGrants{},
		steps: steps, expansions: map[*instance]expansion{}, at: at,
	}
}

// narrow returns a delivered manifest without the access that is no longer allowed. It returns the same pointer if
// nothing is removed, and nil if the whole object should go.
func (a *allowance) narrow(manifest *unstructured.Unstructured) *unstructured.Unstructured {
	key := protocol.KeyOf(manifest)
	switch madeFor := madeForOf(manifest); {
	case isOfUnknownInstance(a.instances, madeFor):
		return manifest
	case (key.IsRBAC() || key.IsOpenShiftRBAC()) && isFromTemplate(madeFor):
		return a.grantsOf(templateIn(madeFor)).narrow(manifest)
	case key.IsBinding():
		return a.narrowMembers(manifest)
	case isCopiedSecret(manifest) && !a.mayKeepCopy(key.Name, madeFor):
		return nil
	}
	return manifest
}

// grantsOf returns what a Template grants in the namespace, through those of its instances that may select it.
func (a *allowance) grantsOf(template string) *templateGrants {
	given := a.byTemplate[template]
	if given != nil {
		return given
	}
	given = newTemplateGrants()
	for _, in := range a.instances {
		if templateIn(in.madeFor) == template && a.labels.keepsAccess(a.labels.match(in.selector)) {
			given.include(a.expand(in).instance, a.namespace)
		}
	}
	a.byTemplate[template] = given
	return given
}

// narrowMembers does the work of narrow for a binding of the tenant's members.
func (a *allowance) narrowMembers(binding *unstructured.Unstructured) *unstructured.Unstructured {
	role := protocol.BoundRole(binding).Name
	eligible := slices.DeleteFunc(slices.Clone(memberClasses), func(class *memberClass) bool {
		return !a.mayKeepRole(class, role)
	})
	bound := grants.Of(protocol.KeyOf(binding), binding)
	kept := slices.DeleteFunc(slices.Clone(bound), func(item any) bool {
		who := subjectIn(item)
		return !slices.ContainsFunc(eligible, func(class *memberClass) bool { return a.admits(class, who) })
	})
	switch len(kept) {
	case len(bound):
		return binding
	case 0:
		return nil
	}
	return withField(binding, kept, "subjects")
}

// admits reports whether a subject is a member of a class. It uses a binary search, since the lists can be long and
// there can be a thousand namespaces.
func (a *allowance) admits(class *memberClass, who rbacv1.Subject) bool {
	return slices.ContainsFunc(a.admitted, func(all members) bool {
		_, found := slices.BinarySearchFunc(all[class], who, func(x, y rbacv1.Subject) int {
			return cmp.Or(cmp.Compare(x.Kind, y.Kind), cmp.Compare(x.Name, y.Name))
		})
		return found
	})
}

// mayKeepRole reports whether a class of members may keep a ClusterRole in the namespace.
func (a *allowance) mayKeepRole(class *memberClass, role string) bool {
	known := a.accessConfig
	switch {
	case known == nil, a.namespace == "" && a.isClassesRole(role):
		return true
	case strings.HasPrefix(role, protocol.OwnerRolePrefix):
		// The roles with which owners manage namespaces do not depend on a selector.
		return known.mayHave(class, role)
	}
	customised := matchNo
	for i, custom := range known.Roles.Custom {
		listed := class.rolesIn(custom.MemberRoles)
		if listed == nil {
			continue
		}
		picked := a.labels.match(known.customSelectors[i])
		if a.labels.keepsAccess(picked) && slices.Contains(listed.ClusterRoles, role) {
			return true
		}
		customised = max(customised, picked)
	}
	return a.labels.keepsAccess(customised.opposite()) && slices.Contains(known.defaultRolesOf(class), role)
}

// subjectIn reads the kind and name of one of a binding's subjects.
func subjectIn(item any) rbacv1.Subject {
	fields, _ := item.(map[string]any)
	kind, _ := fields["kind"].(string)
	name, _ := fields["name"].(string)
	return subject(kind, name)
}

// withField returns a copy of a manifest in which the existing list at a path is replaced.
func withField(manifest *unstructured.Unstructured, list []any, path ...string) *unstructured.Unstructured {
	manifest = manifest.DeepCopy()
	_ = unstructured.SetNestedSlice(manifest.Object, list, path...) // The list was read from this path, so it exists.
	return manifest
}
