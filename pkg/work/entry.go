package work

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/validity"
)

// mode is what an applier is to do with a manifest. It is stored as OCM's update strategy, so the works themselves
// say how far a handover has come.
type mode workv1.UpdateStrategyType

const (
	// modeApply is the usual mode, and has no strategy in the work.
	modeApply mode = ""
	// modeUpdate means the same to the klusterlet, and marks an object that it may not own yet.
	// Entering or leaving this mode makes a new generation of the work, and so a fresh apply.
	modeUpdate = mode(workv1.UpdateStrategyTypeUpdate)
	// modeReadOnly only asks whether the object exists.
	modeReadOnly = mode(workv1.UpdateStrategyTypeReadOnly)
	// modeCreateOnly makes the klusterlet adopt an object without changing it, so that dropping the manifest then deletes it.
	// Together with orphan, it makes the klusterlet give the object up without changing it.
	modeCreateOnly = mode(workv1.UpdateStrategyTypeCreateOnly)
)

// entry is one manifest of a work, with its options.
type entry struct {
	key Key
	// raw is the object as JSON. It is sealed if the object has an end or a selector, and object never is.
	raw    []byte
	object *unstructured.Unstructured
	mode   mode
	// orphan has the applier leave the object in place when the manifest or the work goes.
	orphan bool
	// asks is set on a probe that also asks whose the object is.
	asks bool
}

func plainEntry(object Object) entry {
	if object.ReadOnly {
		return newEntry(object.Manifest, modeReadOnly)
	}
	return newEntry(object.Manifest, modeApply)
}

// placeholderEntry returns the manifest that keeps a work from being empty, which OCM would refuse.
func placeholderEntry() entry { return rbacStub(protocol.Placeholder, modeReadOnly) }

func newEntry(object *unstructured.Unstructured, m mode) entry {
	raw, _ := json.Marshal(validity.Sealed(object).Object) // Unstructured content always encodes.
	return entry{key: protocol.KeyOf(object), raw: raw, object: object, mode: m}
}

// stub returns an entry that names an object and grants nothing.
func stub(key Key, apiVersion string, m mode) entry {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion(apiVersion)
	object.SetKind(key.Kind)
	object.SetNamespace(key.Namespace)
	object.SetName(key.Name)
	if key.IsBinding() {
		object.Object["roleRef"] = map[string]any{
			"apiGroup": rbacv1.GroupName, "kind": protocol.KindClusterRole, "name": protocol.Placeholder.Name,
		}
	}
	return newEntry(object, m)
}

func (e entry) asStub(m mode) entry { return stub(e.key, e.object.GetAPIVersion(), m) }

func rbacStub(key Key, m mode) entry { return stub(key, rbacv1.SchemeGroupVersion.String(), m) }

// writes reports whether the applier makes the object look like the manifest.
func (e entry) writes() bool { return e.mode == modeApply || e.mode == modeUpdate }

func (e entry) equal(other entry) bool {
	return e.mode == other.mode && e.orphan == other.orphan && e.asks == other.asks && e.sameContent(other)
}

func (e entry) sameContent(other entry) bool {
	if bytes.Equal(e.raw, other.raw) {
		return true
	}
	if e.object == nil || other.object == nil {
		return false
	}
	return equality.Semantic.DeepEqual(asStored(e.object), asStored(other.object))
}

// asStored returns a manifest's content as the hub's API server keeps it in a work, which is without
// the empty fields of its metadata. A work would otherwise never be found to be up to date.
func asStored(object *unstructured.Unstructured) map[string]any {
	metadata, _ := object.Object["metadata"].(map[string]any)
	metadata = maps.Clone(metadata)
	maps.DeleteFunc(metadata, func(_ string, value any) bool {
		switch value := value.(type) {
		case map[string]any:
			return len(value) == 0
		case []any:
			return len(value) == 0
		}
		return value == nil || value == ""
	})
	content := maps.Clone(object.Object)
	content["metadata"] = metadata
	return content
}

// identifier names an object as a work's options do. It guesses the plural, which is right for the RBAC kinds that get options.
func identifier(key Key) workv1.ResourceIdentifier {
	plural, _ := meta.UnsafeGuessKindToResource(key.GroupKind().WithVersion(""))
	return workv1.ResourceIdentifier{Group: key.Group, Resource: plural.Resource, Namespace: key.Namespace, Name: key.Name}
}

func sortedEntries(entries map[Key]entry) []entry {
	return slices.SortedFunc(maps.Values(entries), func(a, b entry) int { return a.key.Compare(b.key) })
}

func optionsOf(entries []entry) ([]workv1.ManifestConfigOption, *workv1.DeleteOption) {
	var configs []workv1.ManifestConfigOption
	var rules []workv1.OrphaningRule
	for _, e := range entries {
		if e.mode != modeApply {
			config := workv1.ManifestConfigOption{
				ResourceIdentifier: identifier(e.key),
				UpdateStrategy:     &workv1.UpdateStrategy{Type: workv1.UpdateStrategyType(e.mode)},
			}
			if e.asks {
				config.FeedbackRules = probeRules()
			}
			configs = append(configs, config)
		}
		if e.orphan {
			rules = append(rules, workv1.OrphaningRule(identifier(e.key)))
		}
	}
	if len(rules) == 0 {
		return configs, nil
	}
	return configs, &workv1.DeleteOption{
		PropagationPolicy: workv1.DeletePropagationPolicyTypeSelectivelyOrphan,
		SelectivelyOrphan: &workv1.SelectivelyOrphan{OrphaningRules: rules},
	}
}

func specOf(entries map[Key]entry) workv1.ManifestWorkSpec {
	var spec workv1.ManifestWorkSpec
	sorted := sortedEntries(entries)
	for _, e := range sorted {
		spec.Workload.Manifests = append(spec.Workload.Manifests, workv1.Manifest{RawExtension: runtime.RawExtension{Raw: e.raw}})
	}
	spec.ManifestConfigs, spec.DeleteOption = optionsOf(sorted)
	return spec
}
