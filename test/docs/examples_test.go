package docs

import (
	"errors"
	"io"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Every field that an admin can write must be in an example. A kind's versions and groups count together, since they
// share one schema.
func TestEveryFieldIsInAnExample(t *testing.T) {
	g := NewWithT(t)
	examples := map[string][]any{}
	for _, file := range filesUnder(g, "examples", ".yaml") {
		for _, object := range documentsIn[map[string]any](g, file) {
			kind, _ := object["kind"].(string)
			examples[kind] = append(examples[kind], object)
		}
	}
	kinds, missing := sets.New[string](), sets.New[string]()
	for _, file := range filesUnder(g, "manifests/crds", ".yaml") {
		definition := documentsIn[apiextensionsv1.CustomResourceDefinition](g, file)[0].Spec
		if !strings.HasSuffix(definition.Group, ".stakater.com") {
			continue
		}
		kind := definition.Names.Kind
		kinds.Insert(kind)
		for _, version := range definition.Versions {
			schema := version.Schema.OpenAPIV3Schema
			delete(schema.Properties, "metadata")
			delete(schema.Properties, "status")
			missing.Insert(fieldsNotIn(examples[kind], schema, kind)...)
		}
	}
	g.Expect(sets.List(kinds)).To(ContainElements("Tenant", "Quota", "IntegrationConfig", "Template", "ClusterTemplateInstance"))
	if missing.Len() > 0 {
		t.Errorf("no file under examples/ has these fields:\n%s", strings.Join(sets.List(missing), "\n"))
	}
}

func documentsIn[T any](g Gomega, file string) (documents []T) {
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(read(g, file)))
	for {
		var document T
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return documents
		}
		g.Expect(err).NotTo(HaveOccurred(), file)
		documents = append(documents, document)
	}
}

// fieldsNotIn returns the paths, below one path, that a schema has and none of the values does.
func fieldsNotIn(values []any, schema *apiextensionsv1.JSONSchemaProps, path string) (missing []string) {
	var items []any
	byName := map[string][]any{}
	for _, value := range values {
		list, _ := value.([]any)
		items = append(items, list...)
		fields, _ := value.(map[string]any)
		for name, field := range fields {
			byName[name] = append(byName[name], field)
			items = append(items, field)
		}
	}
	switch {
	case schema.Items != nil:
		return fieldsNotIn(items, schema.Items.Schema, path+"[]")
	case schema.AdditionalProperties != nil:
		return fieldsNotIn(items, schema.AdditionalProperties.Schema, path+".*")
	}
	for name, field := range schema.Properties {
		if len(byName[name]) == 0 {
			missing = append(missing, path+"."+name)
			continue
		}
		missing = append(missing, fieldsNotIn(byName[name], &field, path+"."+name)...)
	}
	return missing
}
