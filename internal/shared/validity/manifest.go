package validity

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fleetward/fleetward/internal/shared/grants"
	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// OfManifest is like Of for a role or binding, and looks for no misspelt keys. Any other object has no period.
func OfManifest(manifest *unstructured.Unstructured) (Period, []Mistake) {
	isLimited := has(manifest, protocol.ExpiresAtAnnotation) || has(manifest, protocol.NotBeforeAnnotation)
	if !isLimited || !protocol.KeyOf(manifest).IsRBAC() {
		return Period{}, nil
	}
	return read(manifest.GetAnnotations(), nil)
}

// has spares the copy that GetAnnotations makes, since it runs for every manifest and few have a period.
func has(manifest *unstructured.Unstructured, annotation string) bool {
	_, found, _ := unstructured.NestedFieldNoCopy(manifest.Object, "metadata", "annotations", annotation)
	return found
}

// needsEnforcing reports whether a manifest has an end or a selector, of which an older agent knows nothing.
func needsEnforcing(manifest *unstructured.Unstructured) bool {
	return has(manifest, protocol.ExpiresAtAnnotation) || has(manifest, protocol.SelectedByAnnotation)
}

// Sealed returns a manifest in the form that a work carries: see protocol.SealedField. It does not change its argument.
func Sealed(manifest *unstructured.Unstructured) *unstructured.Unstructured {
	if !needsEnforcing(manifest) || !protocol.KeyOf(manifest).IsRBAC() {
		return manifest
	}
	sealed := &unstructured.Unstructured{Object: maps.Clone(manifest.Object)}
	sealed.Object["metadata"] = runtime.DeepCopyJSONValue(manifest.Object["metadata"])
	needs, err := protocol.TakeNeeds(sealed)
	if err != nil {
		return manifest // Every agent refuses a manifest whose needs it cannot read.
	}
	protocol.SetNeeds(sealed, append(needs, protocol.ExpiryEnforcer))
	field := grants.Field(protocol.KeyOf(manifest))
	sealed.Object[protocol.SealedField] = map[string]any{}
	if granted, found := sealed.Object[field]; found {
		sealed.Object[protocol.SealedField] = map[string]any{field: granted}
		delete(sealed.Object, field)
	}
	return sealed
}

// Unseal undoes Sealed in place. A sealed manifest that has lost its end stays sealed, and so grants nothing.
func Unseal(manifest *unstructured.Unstructured) {
	content, isSealed := manifest.Object[protocol.SealedField].(map[string]any)
	if !isSealed || !needsEnforcing(manifest) {
		return
	}
	needs, err := protocol.TakeNeeds(manifest)
	if err != nil {
		needs = []protocol.Key{protocol.ExpiryEnforcer}
	} else {
		needs = slices.DeleteFunc(needs, func(need protocol.Key) bool { return need == protocol.ExpiryEnforcer })
	}
	if len(needs) > 0 {
		protocol.SetNeeds(manifest, needs)
	}
	delete(manifest.Object, protocol.SealedField)
	field := grants.Field(protocol.KeyOf(manifest))
	if granted, found := content[field]; found {
		manifest.Object[field] = granted
	}
}
