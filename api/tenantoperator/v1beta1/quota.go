package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Quota limits each Tenant that names it.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,path=quotas,categories=fleetward
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
type Quota struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec has the limits.
	// +optional
	Spec QuotaSpec `json:"spec,omitempty"`

	// Status says whether they are valid.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	// +kubebuilder:pruning:PreserveUnknownFields
	Status QuotaStatus `json:"status,omitempty"`
}

// QuotaStatus is what the hub says of a Quota.
type QuotaStatus struct {
	Status `json:",inline"`

	// Ready is true while the condition Ready is True. It is for scripts that were written for Multi Tenant Operator.
	// +optional
	Ready *bool `json:"ready,omitempty"`
}

// QuotaList is a list of Quotas.
//
// +kubebuilder:object:root=true
type QuotaList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Quota `json:"items"`
}

// QuotaSpec has a tenant's limits.
type QuotaSpec struct {
	// ResourceQuota is one budget for all of the tenant's namespaces on a cluster.
	// +optional
	ResourceQuota ResourceQuotaSpec `json:"resourcequota,omitzero"`

	// LimitRange is the spec of the LimitRange in each of the tenant's namespaces.
	// +optional
	LimitRange LimitRangeSpec `json:"limitrange,omitzero"`
}

// Quantities maps resources to amounts such as 10, 0.5 or 8Gi. They stay text until they are used,
// so that a bad one cannot keep the object from being read.
type Quantities map[corev1.ResourceName]Scalar

// ResourceQuotaSpec has the fields of Kubernetes' type of that name.
type ResourceQuotaSpec struct {
	// Hard is the limit on each resource, such as pods or requests.cpu.
	// +optional
	Hard Quantities `json:"hard,omitempty"`

	// Scopes restrict the budget to the objects that match all of them, as in a ResourceQuota.
	// +optional
	Scopes []corev1.ResourceQuotaScope `json:"scopes,omitempty"`

	// ScopeSelector restricts the budget to the objects that it selects, as in a ResourceQuota.
	// +optional
	ScopeSelector *corev1.ScopeSelector `json:"scopeSelector,omitempty"`
}

// LimitRangeSpec has the fields of Kubernetes' type of that name.
type LimitRangeSpec struct {
	// Limits are the bounds and defaults for each type of object.
	// +optional
	Limits []LimitRangeItem `json:"limits,omitempty"`
}

// LimitRangeItem has the fields of Kubernetes' type of that name.
type LimitRangeItem struct {
	// Type is Container, Pod or PersistentVolumeClaim.
	Type corev1.LimitType `json:"type"`

	// Max is the most of each resource that one object of the type may ask for.
	// +optional
	Max Quantities `json:"max,omitempty"`

	// Min is the least of each resource that one object of the type may ask for.
	// +optional
	Min Quantities `json:"min,omitempty"`

	// Default is the limit of a container that sets none.
	// +optional
	Default Quantities `json:"default,omitempty"`

	// DefaultRequest is the request of a container that sets none.
	// +optional
	DefaultRequest Quantities `json:"defaultRequest,omitempty"`

	// MaxLimitRequestRatio is the highest ratio of limit to request for each resource.
	// +optional
	MaxLimitRequestRatio Quantities `json:"maxLimitRequestRatio,omitempty"`
}
