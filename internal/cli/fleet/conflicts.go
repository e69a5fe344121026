package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/cli/input"
	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/pkg/work"
)

func placeOf(document *input.Document) string {
	return fmt.Sprintf("%s:%d", document.File, document.Line)
}

// repeats reports whether an earlier document is the same object.
func (r *Review) repeats(ref Ref, document *input.Document) bool {
	first := r.documents[ref]
	switch {
	case first == nil:
		return false
	case reflect.DeepEqual(first.Object.Object, document.Object.Object):
		r.Findings = append(r.Findings, document.Finding(input.Warning, "metadata.name", "it repeats "+placeOf(first)))
	default:
		r.Findings = append(r.Findings, document.Finding(input.Fault, "metadata.name",
			"it is also at "+placeOf(first)+" with other content, and whichever is applied last wins; rename or remove one"))
	}
	return true
}

// findConflicts names the objects that two sources want on one cluster.
func (r *Review) findConflicts() {
	// A tenant's claims are under the cluster "".
	type claim struct {
		cluster string
		key     work.Key
	}
	claimants := map[claim][]Ref{}
	// Tenants go first, so that each permission need look only at its own cluster and at them.
	for _, ref := range slices.SortedFunc(maps.Keys(r.rendered), func(a, b Ref) int { return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), a.compare(b)) }) {
		lost := map[work.Key]bool{}
		for _, object := range r.rendered[ref] {
			key := object.Key()
			if object.ReadOnly || lost[protocol.NamespaceKey(key.Namespace)] {
				continue
			}
			rivals := claimants[claim{ref.Namespace, key}]
			if ref.Namespace != "" {
				rivals = slices.Concat(rivals, claimants[claim{"", key}])
			}
			claimants[claim{ref.Namespace, key}] = append(claimants[claim{ref.Namespace, key}], ref)
			if lost[key] = len(rivals) > 0; lost[key] {
				r.reportConflict(ref, rivals, key)
			}
		}
	}
}

func (r *Review) reportConflict(ref Ref, rivals []Ref, key work.Key) {
	severity, where, rival := input.Warning, "on a cluster that has both, ", rivals[0]
	if at := slices.IndexFunc(rivals, func(other Ref) bool { return r.shareClusters(ref, other) }); at >= 0 {
		severity, where, rival = input.Fault, "", rivals[at]
	}
	r.add(ref, severity, r.fieldOf(ref, key), "%s is also made by %s (%s), and %sonly the first to be applied gets it", key, rival, placeOf(r.documents[rival]), where)
}

// shareClusters is false when Placements may keep two sources apart.
func (r *Review) shareClusters(a, b Ref) bool {
	placements := func(ref Ref) []v1beta2.PlacementRef {
		if ref.Kind != KindTenant {
			return nil
		}
		refs := r.specOf(ref).PlacementRefs
		for i := range refs {
			refs[i].Namespace = cmp.Or(refs[i].Namespace, r.assumed.ConfigNamespace)
		}
		return refs
	}
	ofA, ofB := placements(a), placements(b)
	return ofA == nil && ofB == nil || slices.ContainsFunc(ofA, func(placement v1beta2.PlacementRef) bool { return slices.Contains(ofB, placement) })
}

// fieldOf returns the field that gives one of a source's objects its name.
func (r *Review) fieldOf(ref Ref, key work.Key) string {
	if ref.Kind == KindTenant && key.IsNamespace() {
		listed := r.specOf(ref).Namespaces
		if at := slices.Index(listed.WithoutTenantPrefix, key.Name); at >= 0 {
			return fmt.Sprintf("spec.namespaces.withoutTenantPrefix[%d]", at)
		}
		if at := slices.IndexFunc(listed.WithTenantPrefix, func(entry string) bool { return ref.Name+"-"+entry == key.Name }); at >= 0 {
			return fmt.Sprintf("spec.namespaces.withTenantPrefix[%d]", at)
		}
	}
	if permission, err := permissionOf(r.documents[ref].Object); ref.Kind == KindPermission && err == nil {
		for i, binding := range permission.Spec.RoleBindings {
			if key.Kind == protocol.KindRoleBinding && binding.Name == key.Name && cmp.Or(binding.Namespace, key.Namespace) == key.Namespace {
				return fmt.Sprintf("spec.roleBindings[%d].name", i)
			}
		}
		for i, binding := range permission.Spec.ClusterRoleBindings {
			if key.Kind == protocol.KindClusterRoleBinding && binding.Name == key.Name {
				return fmt.Sprintf("spec.clusterRoleBindings[%d].name", i)
			}
		}
		if binding := permission.Spec.ClusterRoleBinding; binding != nil && binding.Name == key.Name {
			return "spec.clusterRoleBinding.name"
		}
	}
	return "metadata.name"
}
