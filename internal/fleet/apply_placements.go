package fleet

import (
	"cmp"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// OCM's kinds that decide which clusters a tenant is on.
const (
	kindPlacement  = "Placement"
	kindSet        = "ManagedClusterSet"
	kindSetBinding = "ManagedClusterSetBinding"
)

// ChoosesClusters reports whether a change to an object of a kind may move a tenant.
func ChoosesClusters(kind string) bool {
	return kind == kindPlacement || kind == kindSet || kind == kindSetBinding
}

// DefaultNamespaceOf gives an object that chooses clusters the namespace that kubectl would apply it to.
func DefaultNamespaceOf(object *unstructured.Unstructured, namespace string) {
	if object.GetKind() == kindSet {
		object.SetNamespace("")
	} else {
		object.SetNamespace(cmp.Or(object.GetNamespace(), namespace))
	}
}

// notePlacements names the objects whose Placements, or the cluster sets behind those, the files would change.
func (s *Snapshot) notePlacements(unchecked []*unstructured.Unstructured) error {
	var changed []Ref
	for _, file := range unchecked {
		if !ChoosesClusters(file.GetKind()) {
			continue
		}
		ref := refOf(file)
		if stored := s.objects[ref]; stored != nil {
			merged, err := merge(stored, file, lastAppliedTo(stored))
			if err != nil {
				return fmt.Errorf("applying %s: %w", ref, err)
			}
			if reflect.DeepEqual(merged.Object["spec"], stored.Object["spec"]) {
				continue
			}
		}
		changed = append(changed, ref)
	}
	if len(changed) == 0 {
		return nil
	}
	p, err := s.plan()
	if err != nil {
		return err
	}
	byScope := map[types.NamespacedName]sets.Set[Ref]{}
	for _, ref := range changed {
		insertAt(byScope, ref.scope(), ref)
	}
	for user, placements := range p.placementsByUser() {
		scopes := sets.New[types.NamespacedName]()
		for _, placement := range placements {
			scopes.Insert(placement, types.NamespacedName{Namespace: placement.Namespace}, types.NamespacedName{})
		}
		var lines []string
		for scope := range scopes {
			for ref := range byScope[scope] {
				lines = append(lines, fmt.Sprintf("%s: %s changes, and only OCM knows which clusters it will select", user, ref))
			}
		}
		s.unforeseen = append(s.unforeseen, lines...)
		s.spentOnFiles.spendOnLines(lines)
		if err := s.spentOnFiles.check(giveFewerFiles); err != nil {
			return err
		}
	}
	return nil
}

// scope returns the Placements that a Placement, a cluster set or a set's binding may affect. An empty namespace or
// name means any.
func (r Ref) scope() types.NamespacedName {
	switch r.Kind {
	case kindSet:
		return types.NamespacedName{}
	case kindSetBinding:
		return types.NamespacedName{Namespace: r.Namespace}
	}
	return types.NamespacedName{Namespace: r.Namespace, Name: r.Name}
}
