package input

import (
	"fmt"
	"io/fs"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/yaml"

	"github.com/fleetward/fleetward/manifests/crds"
)

// kind is one served version of a kind that becomes a Document.
type kind struct {
	schema.GroupVersionKind
	namespaced   bool
	storage      bool
	validateName apivalidation.ValidateNameFunc
	rules        func() *rules
}

// rules is a kind's compiled schema.
type rules struct {
	structure *structural.Structural
	openAPI   *spec.Schema
	cel       *cel.Validator
}

// writtenByPeople lists the resources that are checked. It leaves out records and reports, which only controllers
// write.
var writtenByPeople = []string{
	"clusterpermissions", "tenants", "quotas", "templates", "clustertemplateinstances", "integrationconfigs",
	"fleetpermissions", "accesspolicies", "accessrequests",
}

var namespaceKind = &kind{
	GroupVersionKind: schema.GroupVersionKind{Version: "v1", Kind: "Namespace"},
	storage:          true,
	validateName:     apivalidation.ValidateNamespaceName,
	rules: sync.OnceValue(func() *rules {
		anything := apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}
		return compile(&apiextensionsv1.JSONSchemaProps{
			Type:       "object",
			Properties: map[string]apiextensionsv1.JSONSchemaProps{"spec": anything, "status": anything},
		})
	}),
}

// kinds returns every version of every known kind. A schema is compiled only when an object needs it.
var kinds = sync.OnceValue(func() []*kind {
	var files []string
	for _, plural := range writtenByPeople {
		// A kind may be in several groups.
		names, err := fs.Glob(crds.FS(), "*_"+plural+".yaml")
		must(err)
		files = append(files, names...)
	}
	var all []*kind
	for _, file := range files {
		data, err := fs.ReadFile(crds.FS(), file)
		must(err)
		var crd apiextensionsv1.CustomResourceDefinition
		must(yaml.Unmarshal(data, &crd))
		for _, version := range crd.Spec.Versions {
			if !version.Served {
				continue
			}
			all = append(all, &kind{
				GroupVersionKind: schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind},
				namespaced:       crd.Spec.Scope == apiextensionsv1.NamespaceScoped,
				storage:          version.Storage,
				validateName:     apivalidation.NameIsDNSSubdomain,
				rules:            sync.OnceValue(func() *rules { return compile(version.Schema.OpenAPIV3Schema) }),
			})
		}
	}
	return append(all, namespaceKind)
})

func (k *kind) apiVersion() string { return k.GroupVersion().String() }

func servedKind(object map[string]any) *kind {
	for _, k := range kinds() {
		if object["kind"] == k.Kind && object["apiVersion"] == k.apiVersion() {
			return k
		}
	}
	return nil
}

func compile(source *apiextensionsv1.JSONSchemaProps) *rules {
	var props apiextensions.JSONSchemaProps
	must(apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(source, &props, nil))
	structure, err := structural.NewStructural(&props)
	must(err)
	must(defaulting.PruneDefaults(structure))
	_, openAPI, err := validation.NewSchemaValidator(&props)
	must(err)
	return &rules{structure: structure, openAPI: openAPI, cel: cel.NewValidator(structure, true, celconfig.PerCallLimit)}
}

// must panics on an error in the embedded CRDs, which no input can cause.
func must(err error) {
	if err != nil {
		panic(fmt.Errorf("embedded CRD: %w", err))
	}
}
