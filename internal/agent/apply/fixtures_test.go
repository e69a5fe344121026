package apply

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// fromFlow reads an object's fields, in YAML's flow style.
func fromFlow[T any](t *testing.T, fields string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte("{"+strings.ReplaceAll(fields, "\t", " ")+"}"), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func objectFrom(t *testing.T, fields string) *unstructured.Unstructured {
	t.Helper()
	return &unstructured.Unstructured{Object: fromFlow[map[string]any](t, fields)}
}
