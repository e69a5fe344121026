package render

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/internal/hub/lint"
	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// scriptFields contain text for other programs, which have variables of their own in the form ${NAME}.
var scriptFields = []string{"annotations", "args", "command", "data", "env", "stringData"}

// OwnDiagnostics returns what the Template's own status says. A manifest that clusters refuse is a fault there, but
// only a warning for its Tenants: their namespaces must go on getting its other manifests, which may protect them.
func (t *Template) OwnDiagnostics() Diagnostics {
	own := t.withRefusalsAsFaults(ReasonInvalidTemplate)
	// Tenants share the Template's own warnings, so more are added to a copy.
	own.Warnings, own.warningReasons = slices.Clone(own.Warnings), maps.Clone(own.warningReasons)
	t.tryProgram(&own)
	return own
}

// findMistakes looks for what has no effect, is likely a mistake, or is refused by every cluster.
func (t *Template) findMistakes() {
	// With a fault, too little is known of the manifests and parameters.
	if len(t.Faults) > 0 {
		return
	}
	var found lint.Findings
	if len(t.manifests)+len(t.mappings) == 0 && t.program == nil && t.chart == nil {
		found.NoEffect("resources.manifests", "it is empty, so the Template makes nothing")
	}
	used := sets.New[string]()
	for _, m := range t.mappings {
		used.Insert(m.parameters()...)
	}
	for i, manifest := range t.manifests {
		field := lint.Item("resources.manifests", i)
		found.Manifest(field, manifest)
		t.mistakesInReferences(&found, field, manifest, used)
	}
	t.mistakesInProgram(&found, used)
	t.mistakesInChart(&found, used)
	for i, parameter := range t.parameters {
		field := lint.Item("parameters", i)
		switch {
		case !used.Has(parameter.Name):
			found.NoEffect(field+".name", "no manifest uses ${%s}", parameter.Name)
		case parameter.Value == "":
			// There is no default to check.
		case parameter.Required:
			found.NoEffect(field+".value", "it is never used, since the parameter is required")
		case !t.validations[parameter.Name].MatchString(string(parameter.Value)):
			found.LikelyMistake(field+".value",
				"it does not match the parameter's validation, so an instance that gives no value is invalid")
		}
	}
	t.addFindings(found)
}

// mistakesInReferences warns of the parameters that a manifest uses and the Template does not declare. It also adds
// every parameter that the manifest uses to the set used.
func (t *Template) mistakesInReferences(found *lint.Findings, field string, manifest *unstructured.Unstructured,
	used sets.Set[string],
) {
	outsideScripts := sets.New[string]()
	// A custom kind may contain a script anywhere but in its metadata.
	isCustom := protocol.IsCustomGroup(manifest.GroupVersionKind().Group)
	for key, value := range manifest.Object {
		visitReferences(value, key, isCustom && key != "metadata", func(name string, inScript bool) {
			used.Insert(name)
			if !inScript {
				outsideScripts.Insert(name)
			}
		})
	}
	for _, name := range sets.List(outsideScripts) {
		if hasBuiltInValue(name) || t.validations[name] != nil {
			continue
		}
		meant := lint.Closest(name, []string{tenantParameter, namespaceParameter})
		found.LikelyMistake(field,
			"${%s} is not among the parameters, so it stays as it is written unless an instance gives it%s", name,
			lint.DidYouMean(meant))
	}
}

// visitReferences calls visit for each use of a parameter in the value of a field.
func visitReferences(value any, field string, inScript bool, visit func(name string, inScript bool)) {
	inScript = inScript || slices.Contains(scriptFields, field)
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			if slices.Contains(textMaps, field) {
				visitReferences(key, "", inScript, visit)
			}
			visitReferences(item, key, inScript, visit)
		}
	case []any:
		for _, item := range value {
			visitReferences(item, "", inScript, visit)
		}
	case string:
		for _, written := range parameterReference.FindAllString(value, -1) {
			visit(strings.Trim(written, "${}"), inScript)
		}
	}
}
