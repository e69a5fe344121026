package clusterpermission

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/auth/rbac/validation"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/work"
)

// While a selector has no answer, its entries keep what the works already give, as far as the spec still asks for that.
// So nothing is granted, nothing is taken away for want of a report, and whatever leaves the spec is revoked.
//
// An entry also keeps what was given under a selector that has left the spec. Its manifests then carry the new selector,
// by which the agent revokes at once where that does not match. So an edit of a selector causes no gap where both match.

// heldGrants has, by selector and namespace, what the works give. The selector is "" for all that have left the spec.
type heldGrants map[string]map[string]sets.Set[heldGrant]

// heldGrant is a subject that is bound to a role, or a rule of the permission's own Role. A rule has noRole.
// Without an item, it says only that the binding or the Role is there.
type heldGrant struct {
	role role
	item string
}

var noRole role

func (r *renderer) heldGrants() heldGrants {
	if r.selection.held == nil {
		r.selection.held = heldGrantsIn(r.Cluster.Delivered, &r.Permission.Spec)
	}
	return r.selection.held
}

func heldGrantsIn(delivered []work.Delivered, spec *rbacv1alpha1.ClusterPermissionSpec) heldGrants {
	inSpec := sets.New[string]()
	for _, entry := range selectingEntries(spec) {
		selector, _ := canonical(entry.selector) // one that is not valid holds nothing
		inSpec.Insert(selector)
	}
	held := heldGrants{}
	for _, object := range delivered {
		selections, _ := protocol.SelectionsOf(object.Manifest) // the agent grants nothing by one that cannot be read
		bound, given := grantsIn(object.Object)
		for _, selection := range selections {
			selector := selection.Selector
			if selector == "" {
				continue
			}
			if !inSpec.Has(selector) {
				selector = ""
			}
			place := held.at(selector, object.Key().Namespace)
			place.Insert(heldGrant{role: bound})
			for _, position := range selection.Covered(len(given)) {
				place.Insert(given[position])
			}
		}
	}
	return held
}

func grantsIn(object work.Object) (bound role, given []heldGrant) {
	var content struct {
		RoleRef  rbacv1.RoleRef      `json:"roleRef"`
		Subjects []rbacv1.Subject    `json:"subjects"`
		Rules    []rbacv1.PolicyRule `json:"rules"`
	}
	if runtime.DefaultUnstructuredConverter.FromUnstructured(object.Manifest.Object, &content) != nil {
		return noRole, nil
	}
	bound = role{content.RoleRef.Kind, content.RoleRef.Name}
	for _, subject := range content.Subjects {
		given = append(given, heldGrant{bound, text.JSON(subject)})
	}
	for _, rule := range content.Rules {
		given = append(given, heldGrant{item: text.JSON(rule)})
	}
	return bound, given
}

func (h heldGrants) at(selector, namespace string) sets.Set[heldGrant] {
	if h[selector] == nil {
		h[selector] = map[string]sets.Set[heldGrant]{}
	}
	if h[selector][namespace] == nil {
		h[selector][namespace] = sets.New[heldGrant]()
	}
	return h[selector][namespace]
}

func (h heldGrants) namespacesOf(selector string) []string {
	return sets.List(sets.KeySet(h[selector]).Union(sets.KeySet(h[""])))
}

// in returns what an entry with the given selector may keep in a namespace.
func (h heldGrants) in(selector, namespace string) sets.Set[heldGrant] {
	return h[selector][namespace].Union(h[""][namespace])
}

// grantIn returns a binding entry with the subjects that it may have in one of its namespaces, or nil if it does not go there.
func (r *renderer) grantIn(where scope, namespace string, g *grant) *grant {
	if !where.isHeld {
		return g
	}
	held := r.heldGrants().in(where.selector, namespace)
	narrowed := *g
	narrowed.subjects = slices.DeleteFunc(slices.Clone(g.subjects), func(subject rbacv1.Subject) bool {
		return !held.Has(heldGrant{g.role, text.JSON(subject)})
	})
	wasThere := r.heldGrants()[where.selector][namespace].Has(heldGrant{role: g.role})
	if len(narrowed.subjects) == 0 && !wasThere {
		return nil
	}
	return &narrowed
}

// rulesIn returns the rules that a role entry may have in one of its namespaces, and whether it goes there.
// Of an edited rule, the narrower form stays if one form includes the other.
func (r *renderer) rulesIn(where scope, namespace string, wanted []rbacv1.PolicyRule) ([]rbacv1.PolicyRule, bool) {
	if !where.isHeld {
		return wanted, true
	}
	held := r.heldGrants().in(where.selector, namespace)
	var given []rbacv1.PolicyRule
	for _, item := range slices.SortedFunc(maps.Keys(held), func(a, b heldGrant) int { return cmp.Compare(a.item, b.item) }) {
		var rule rbacv1.PolicyRule
		if item.role == noRole && json.Unmarshal([]byte(item.item), &rule) == nil {
			given = append(given, rule)
		}
	}
	kept := slices.DeleteFunc(slices.Clone(wanted), func(rule rbacv1.PolicyRule) bool {
		return !held.Has(heldGrant{item: text.JSON(rule)}) && !includes(given, rule)
	})
	for _, rule := range given {
		if !includes(kept, rule) && includes(wanted, rule) {
			kept = append(kept, rule)
		}
	}
	return kept, held.Has(heldGrant{role: noRole})
}

// maxComparedRights bounds includes, which looks at each combination of a rule's verbs, resources and names.
const maxComparedRights = 1000

// includes reports whether some rules allow all that another does. It is false for a rule that is too large to tell.
func includes(rules []rbacv1.PolicyRule, rule rbacv1.PolicyRule) bool {
	rights := float64(len(rule.Verbs)*len(rule.APIGroups)) * float64(len(rule.Resources)*max(len(rule.ResourceNames), 1))
	if rights > maxComparedRights {
		return false
	}
	isCovered, _ := validation.Covers(rules, []rbacv1.PolicyRule{rule})
	return isCovered
}
