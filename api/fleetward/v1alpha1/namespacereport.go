package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Limits of a NamespaceReport.
const (
	// MaxSelectors is how many selectors one report may ask about.
	MaxSelectors = 20
	// MaxSelectedNamespaces is how many namespaces one report may list. Each selector has an even part of that.
	MaxSelectedNamespaces = 5000
	// MaxJoinedPerTenant is how many of the namespaces that joined one tenant a selector may pick.
	MaxJoinedPerTenant = 500
	// MaxSampled is how many names a NamespaceSample has.
	MaxSampled = 5
)

// NamespaceReport tells the hub which of a managed cluster's namespaces a ClusterPermission's selectors pick. It is
// named after the permission, and lives in the agent's namespace on the hub. The hub asks; the agent answers in status.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced
type NamespaceReport struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what the hub wants to know.
	// +optional
	Spec NamespaceReportSpec `json:"spec"`

	// Status is the agent's answer.
	// +optional
	Status NamespaceReportStatus `json:"status,omitzero"`
}

// Answers returns the agent's answers, or nil unless they are to this report's present question.
func (r *NamespaceReport) Answers() []SelectorAnswer {
	if r == nil || r.Status.ObservedGeneration != r.Generation || r.Status.ObservedUID != r.UID {
		return nil
	}
	return r.Status.Answers
}

// NamespaceReportList is a list of NamespaceReports.
//
// +kubebuilder:object:root=true
type NamespaceReportList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NamespaceReport `json:"items"`
}

// NamespaceReportSpec says what the hub wants to know.
type NamespaceReportSpec struct {
	// Selectors are label selectors, written as for kubectl's flag --selector.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	Selectors []string `json:"selectors,omitempty"`
}

// NamespaceReportStatus is the agent's answer.
type NamespaceReportStatus struct {
	// ObservedGeneration is the generation of the spec that the agent has answered. It is zero before the first answer.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// ObservedUID is the UID of the report that the agent has answered, so that an answer from a backup does not count.
	// +optional
	ObservedUID types.UID `json:"observedUID,omitempty"`

	// Answers has an entry for each selector.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	Answers []SelectorAnswer `json:"answers,omitempty"`
}

// SelectorAnswer says which namespaces one selector picks.
type SelectorAnswer struct {
	// Selector repeats an entry of spec.selectors.
	Selector string `json:"selector"`

	// Namespaces are those that the selector picks, in the order in which they get room.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=5000
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespaces []string `json:"namespaces,omitempty"`

	// Omitted are the namespaces that the selector would pick, if there were room.
	// +optional
	Omitted NamespaceSample `json:"omitted,omitzero"`

	// OfTenants are the tenants' namespaces that match only by labels which an owner could have set or removed.
	// +optional
	OfTenants NamespaceSample `json:"ofTenants,omitzero"`

	// Unreviewed are the former tenants' namespaces, and the OpenShift Projects, that match only by such labels.
	// +optional
	Unreviewed NamespaceSample `json:"unreviewed,omitzero"`

	// System are the namespaces that match, and that no selector picks since the cluster or Fleetward runs in them.
	// +optional
	System NamespaceSample `json:"system,omitzero"`
}

// NamespaceSample counts some namespaces, and names a few.
type NamespaceSample struct {
	// Count is the number of all such namespaces.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	Count int32 `json:"count,omitempty"`

	// Names has the first five.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=5
	// +kubebuilder:validation:items:MaxLength=63
	Names []string `json:"names,omitempty"`
}
