package clusterpermission

import (
	"cmp"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/work"
)

// Several entries of a spec can lead to one object, which then has the subjects or rules of them all.

// contribution is what one entry adds to an object: its subjects, or its rules.
type contribution[T any] struct {
	path  *field.Path
	items []T
	// selector is set if the entry adds them only while that clusterNamespaceSelector picks the namespace.
	selector string
}

// add renders the object that some entries make together, unless its name forbids it. If it is
// too large, the largest entries are refused until the rest fit.
func add[T any](r *renderer, key work.Key, contributions []contribution[T], build func([]T) any, needs ...work.Key) bool {
	if reserved(key, r.OpenShift) {
		advice := "give the binding another name"
		if key.IsRole() {
			advice = "it takes the permission's name, so rename the permission"
		}
		r.fault(contributions[0].path, ReasonReservedName, "the name of %s belongs to the cluster; %s", key, advice)
		return false
	}
	for len(contributions) > 0 {
		merged := union(contributions)
		manifest := manifestOf(key, build(merged))
		selections := selectionsFor(contributions, merged)
		if selections != "" {
			protocol.SetAnnotation(manifest, protocol.SelectedByAnnotation, selections)
		}
		size := text.JSONSize(manifest.Object)
		if size <= work.MaxObjectBytes {
			r.objects[key] = work.Object{Manifest: manifest, Needs: needs}
			return true
		}
		contributions = largestFirst(contributions)
		for excess := size - work.MaxObjectBytes; excess > 0 && len(contributions) > 0; contributions = contributions[1:] {
			r.fault(contributions[0].path, ReasonLimitExceeded,
				"with this entry %s would take %d bytes, and the limit is %d", key, size, work.MaxObjectBytes)
			excess -= text.JSONSize(contributions[0].items)
		}
	}
	return false
}

func largestFirst[T any](contributions []contribution[T]) []contribution[T] {
	encoded := make(map[*field.Path]string, len(contributions))
	for _, s := range contributions {
		encoded[s.path] = text.JSON(s.items)
	}
	return slices.SortedStableFunc(slices.Values(contributions), func(a, b contribution[T]) int {
		return cmp.Or(len(encoded[b.path])-len(encoded[a.path]), cmp.Compare(encoded[a.path], encoded[b.path]))
	})
}

// manifestOf returns the manifest of a pointer to a typed role or binding, under the given name.
func manifestOf(key work.Key, content any) *unstructured.Unstructured {
	manifest := work.ManifestOf(rbacv1.SchemeGroupVersion.WithKind(key.Kind), content)
	maps.DeleteFunc(manifest.Object, func(name string, value any) bool { return value == nil || name == "metadata" })
	manifest.SetNamespace(key.Namespace)
	manifest.SetName(key.Name)
	return manifest
}

// union merges contributions in an order that does not depend on that of the spec's entries. A single one stays as it is.
func union[T any](contributions []contribution[T]) []T {
	if len(contributions) == 1 {
		return contributions[0].items
	}
	lists := make(map[string][]T, len(contributions))
	for _, s := range contributions {
		lists[text.JSON(s.items)] = s.items
	}
	var merged []T
	seen := sets.New[string]()
	for _, list := range slices.Sorted(maps.Keys(lists)) {
		for _, item := range lists[list] {
			if id := text.JSON(item); !seen.Has(id) {
				seen.Insert(id)
				merged = append(merged, item)
			}
		}
	}
	return merged
}
