package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
)

// Template is a set of objects that Tenants can put into their namespaces. Its fields are at the top, and not in a spec.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=fleetward
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
type Template struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Parameters are values that each instance can set. Manifests refer to one as ${NAME} or "${{NAME}}".
	// +optional
	Parameters []Parameter `json:"parameters,omitempty"`

	// Resources are the objects that the Template makes.
	// +optional
	Resources Resources `json:"resources,omitzero"`

	// Spec has no fields. Templates that are exported from Multi Tenant Operator have an empty one.
	// +optional
	Spec *EmptySpec `json:"spec,omitempty"`

	// Status says whether the template is valid.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status v1beta1.Status `json:"status,omitempty"`
}

// TemplateList is a list of Templates.
//
// +kubebuilder:object:root=true
type TemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Template `json:"items"`
}

// EmptySpec is a Template's spec.
type EmptySpec struct{}

// Parameter is a value that each use of a Template may choose.
type Parameter struct {
	// Name is the name by which manifests refer to the parameter.
	Name string `json:"name"`

	// Value is the parameter's default.
	// +optional
	Value v1beta1.Scalar `json:"value,omitempty"`

	// Required makes each instance supply a value.
	// +optional
	Required bool `json:"required,omitempty"`

	// Validation is a Go regular expression that the value must match. Anchor it with ^ and $.
	// +optional
	Validation string `json:"validation,omitempty"`
}

// Resources are a Template's objects.
type Resources struct {
	// Manifests are namespaced objects. Each is made in every namespace that an instance selects.
	// +optional
	Manifests []runtime.RawExtension `json:"manifests,omitempty"`

	// GoTemplate is a Go template that prints more such objects, as YAML documents. It can call Sprig's functions, and
	// reads a parameter as .NAME.
	// +optional
	GoTemplate string `json:"gotemplate,omitempty"`

	// Helm is a chart. The hub renders it for each namespace, and its objects are added to the others.
	// +optional
	Helm *Helm `json:"helm,omitempty"`

	// ResourceMappings names Secrets and ConfigMaps of the managed cluster. Each is copied into every namespace that an
	// instance selects, and never reaches the hub.
	// +optional
	ResourceMappings *ResourceMappings `json:"resourceMappings,omitempty"`
}
