package render

import (
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/fleetward/fleetward/api/tenantoperator/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/gotemplate"
	"github.com/fleetward/fleetward/internal/hub/lint"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
)

const (
	tenantParameter    = "tenant"
	namespaceParameter = "namespace"
	// These two mean the same, unless a Template declares them or an instance gives them.
	upperTenantParameter    = "TENANT"
	upperNamespaceParameter = "NAMESPACE"
)

// Template is the parsed and checked form of the resource of that name.
type Template struct {
	parameters  []v1alpha1.Parameter
	validations map[string]*regexp.Regexp
	manifests   []*unstructured.Unstructured
	mappings    []mapping
	// manifestsUnknown is set if the manifests could not be read, which does not mean that there are none.
	manifestsUnknown bool
	// program is the parsed programSource. It is nil if there is no gotemplate, or if that does not parse.
	program       *gotemplate.Program
	programSource string
	// chart is nil if there is no helm.
	chart *chartSpec
	Diagnostics
}

func isBuiltInParameter(parameter string) bool {
	return parameter == tenantParameter || parameter == namespaceParameter
}

// hasBuiltInValue reports whether a parameter has a value without being declared.
func hasBuiltInValue(parameter string) bool {
	return isBuiltInParameter(parameter) || parameter == upperTenantParameter || parameter == upperNamespaceParameter
}

// CheckTemplate parses and checks a Template.
func CheckTemplate(source *v1alpha1.Template) *Template {
	t := &Template{parameters: source.Parameters, validations: map[string]*regexp.Regexp{}}
	t.checkMappings(source.Resources.ResourceMappings)
	for i, parameter := range source.Parameters {
		field := fmt.Sprintf("parameters[%d]", i)
		validation, err := regexp.Compile(parameter.Validation)
		switch written := "${" + parameter.Name + "}"; {
		case err != nil:
			t.Faultf(field+".validation", ReasonInvalidTemplate, "%v", err)
		case isBuiltInParameter(parameter.Name):
			t.Faultf(field+".name", ReasonInvalidTemplate, "%s is built in", parameter.Name)
		case parameterReference.FindString(written) != written:
			t.Faultf(field+".name", ReasonInvalidTemplate, "%q may hold only letters, digits and _ . -", parameter.Name)
		case t.validations[parameter.Name] != nil:
			t.Faultf(field+".name", ReasonInvalidTemplate, "%s is declared twice", parameter.Name)
		}
		t.validations[parameter.Name] = validation
	}
	for i, raw := range source.Resources.Manifests {
		manifest := &unstructured.Unstructured{}
		problem := "it is not an object"
		field := fmt.Sprintf("resources.manifests[%d]", i)
		if utiljson.Unmarshal(raw.Raw, &manifest.Object) == nil {
			t.tidyManifest(field, manifest)
			problem = manifestProblem(manifest)
		}
		if problem != "" {
			t.Faultf(field, ReasonInvalidTemplate, "%s", problem)
		} else {
			t.checkKind(field, manifest.GroupVersionKind())
		}
		t.manifests = append(t.manifests, manifest)
	}
	t.parseProgram(source.Resources.GoTemplate)
	t.checkChart(source.Name, source.Resources.Helm)
	t.findMistakes()
	return t
}

// UnreadableTemplate stands in for a Template that could not be decoded.
func UnreadableTemplate(err error) *Template {
	return &Template{Diagnostics: unreadable(err), manifestsUnknown: true}
}

// manifestProblem says why a manifest, filled in or not, cannot be a template's.
func manifestProblem(manifest *unstructured.Unstructured) string {
	version, err := schema.ParseGroupVersion(manifest.GetAPIVersion())
	switch kind := manifest.GetKind(); {
	case strings.HasSuffix(kind, "List") && manifest.IsList():
		return "it is a list; give each item as a manifest"
	case err != nil || version.Version == "" || kind == "" || manifest.GetName() == "":
		return "it needs an apiVersion, a kind and a metadata.name"
	case strings.Contains(manifest.GetAPIVersion()+kind, "$"):
		return "its apiVersion and kind cannot be parameters"
	case lint.IsClusterScoped(schema.GroupKind{Group: version.Group, Kind: kind}):
		// Only the cluster knows which custom kinds are cluster-scoped, so the agent refuses those.
		return fmt.Sprintf("a %s is cluster-scoped, and a template cannot make one", kind)
	case protocol.KeyOf(manifest).IsOpenShiftRBAC():
		return fmt.Sprintf(openShiftRBACProblem, kind)
	case manifest.GetName() == protocol.RootCertificates && protocol.SetsConfigMapData(manifest):
		return protocol.ClustersDataRefusal
	}
	for _, field := range []string{"labels", "annotations"} {
		value, _, _ := unstructured.NestedFieldNoCopy(manifest.Object, "metadata", field)
		entries, isMap := value.(map[string]any)
		if value != nil && !isMap {
			return "its metadata." + field + " is not a map"
		}
		for _, key := range sortedKeys(entries) {
			if isOurKey(key) {
				return key + " is Fleetward's to set"
			}
		}
	}
	return metadataProblem(manifest)
}

// quoteMetadata turns the values of labels and annotations into text, so that they may be unquoted, as in a Tenant.
func quoteMetadata(manifest *unstructured.Unstructured) {
	for _, field := range []string{"labels", "annotations"} {
		value, _, _ := unstructured.NestedFieldNoCopy(manifest.Object, "metadata", field)
		entries, _ := value.(map[string]any)
		for key, item := range entries {
			if _, isText := item.(string); !isText {
				entries[key] = text.JSON(item)
			}
		}
	}
}
