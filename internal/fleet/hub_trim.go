package fleet

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// This file cuts the hub's objects down to what a status needs, so that its memory does not grow with the size of Templates.

// keptAnnotations have a permission's start and end, and tell whose child it is.
var keptAnnotations = []string{
	protocol.NotBeforeAnnotation, protocol.ExpiresAtAnnotation, protocol.FleetPermissionAnnotation, protocol.MadeInAnnotation,
}

// dropSpec keeps a source's metadata and status. It drops the annotations' values, since kubectl keeps a copy of the
// spec there. The keys stay, since they may be misspellings of those of the start and the end.
func dropSpec(source *unstructured.Unstructured) {
	keepFields(source.Object, "status")
	annotations := source.GetAnnotations()
	for key := range annotations {
		if !slices.Contains(keptAnnotations, key) {
			annotations[key] = ""
		}
	}
	source.SetAnnotations(annotations)
}

// dropManifestContent keeps only the metadata of a work's manifests. Bindings stay whole, since their roles tell
// which of two bindings of one name is in force.
func dropManifestContent(work *unstructured.Unstructured) {
	value, _, _ := unstructured.NestedFieldNoCopy(work.Object, "spec", "workload", "manifests") // A work may have none.
	manifests, _ := value.([]any)
	for _, item := range manifests {
		manifest, isObject := item.(map[string]any)
		if isObject && !protocol.KeyOf(&unstructured.Unstructured{Object: manifest}).IsBinding() {
			keepFields(manifest)
		}
	}
}

// keepFields drops all but an object's type, its metadata, and some other fields at its top.
func keepFields(object map[string]any, others ...string) {
	maps.DeleteFunc(object, func(field string, _ any) bool {
		return field != "apiVersion" && field != "kind" && field != "metadata" && !slices.Contains(others, field)
	})
}
