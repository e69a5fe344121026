package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The verbs on an AccessPolicy that the hub gives to its requesters and to its approvers.
const (
	VerbRequest = "request"
	VerbApprove = "approve"
)

// ConditionAcceptsRequests is True on an AccessPolicy while the hub knows that only those whom it names can ask and
// approve. Unlike Ready, it does not depend on the Placements.
const ConditionAcceptsRequests = "AcceptsRequests"

// AccessPolicy says who may ask for a role for a time, on which clusters, and who must agree.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,categories=fleetward
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Role",type=string,JSONPath=`.spec.clusterRole`
// +kubebuilder:printcolumn:name="Approvals",type=integer,JSONPath=`.spec.approvals`
// +kubebuilder:printcolumn:name="Max",type=string,JSONPath=`.spec.maxDuration`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type AccessPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what may be asked for, and by whom.
	Spec AccessPolicySpec `json:"spec"`

	// Status says whether requests can be made and granted.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status AccessPolicyStatus `json:"status,omitempty"`
}

// AccessPolicyList is a list of AccessPolicies.
//
// +kubebuilder:object:root=true
type AccessPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []AccessPolicy `json:"items"`
}

// AccessPolicySpec is the role that a policy offers, and the people who ask for it and approve.
//
// +kubebuilder:validation:XValidation:rule="(has(self.namespaces) && size(self.namespaces) > 0) != (has(self.clusterWide) && self.clusterWide)",message="set either namespaces or clusterWide: true"
type AccessPolicySpec struct {
	// PlacementRefs select the clusters that a request may ask for.
	// +kubebuilder:validation:MaxItems=100
	PlacementRefs []LocalPlacementRef `json:"placementRefs"`

	// ClusterRole is the role that a request is granted.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	ClusterRole string `json:"clusterRole"`

	// Namespaces are where the role is granted, on each cluster. Set either this or clusterWide.
	// +optional
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MaxLength=63
	Namespaces []string `json:"namespaces,omitempty"`

	// ClusterWide grants the role in all namespaces, and on what is in none.
	// +optional
	ClusterWide bool `json:"clusterWide,omitempty"`

	// Requesters may ask for the role.
	Requesters HubUsers `json:"requesters"`

	// Approvers may approve and deny other people's requests.
	// +optional
	Approvers HubUsers `json:"approvers,omitzero"`

	// Approvals is the number of approvers who must agree. Zero is break-glass: a request is granted at once, and raises
	// an alert.
	// +optional
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10
	Approvals *int32 `json:"approvals,omitempty"`

	// MaxDuration is the longest time that a request may ask for, such as 4h.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be a second or longer, such as 30m or 4h"
	MaxDuration metav1.Duration `json:"maxDuration"`
}

// HubUsers are users and groups, under the names that they have on the hub.
type HubUsers struct {
	// Users are user names.
	// +optional
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:items:MaxLength=512
	Users []string `json:"users,omitempty"`

	// Groups are group names.
	// +optional
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:items:MaxLength=512
	Groups []string `json:"groups,omitempty"`
}

// AccessPolicyStatus says whether a policy is in force.
type AccessPolicyStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes. It is -1 before the first status.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions has Ready and AcceptsRequests. Stalled and Warning are present while they apply.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
