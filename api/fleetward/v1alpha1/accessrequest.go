package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Annotations on the FleetPermission that carries a request's grant. They are the record for an audit, together with
// its spec, and outlast the request.
const (
	// RequestAnnotation names the AccessRequest.
	RequestAnnotation = "fleetward.io/access-request"
	// PolicyAnnotation names the AccessPolicy. The policy's Roles and RoleBindings have it too.
	PolicyAnnotation = "fleetward.io/access-policy"
	// RequestedByAnnotation names the requester.
	RequestedByAnnotation = "fleetward.io/requested-by"
	// ApprovedByAnnotation is a JSON list of the approvers, which is empty for break-glass.
	ApprovedByAnnotation = "fleetward.io/approved-by"
	// StartedAtAnnotation is the time of the approval, as in RFC 3339.
	StartedAtAnnotation = "fleetward.io/started-at"
	// EndedAnnotation says why a grant was ended early.
	EndedAnnotation = "fleetward.io/ended"
)

// AccessRequest asks for the role of an AccessPolicy for a time. It lives in that policy's namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,categories=fleetward
// +kubebuilder:printcolumn:name="User",type=string,JSONPath=`.spec.user`
// +kubebuilder:printcolumn:name="Policy",type=string,JSONPath=`.spec.policy`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Expires",type=string,JSONPath=`.status.expiresAt`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
type AccessRequest struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec has the request, which cannot be changed, and the decisions on it.
	Spec AccessRequestSpec `json:"spec"`

	// Status says what the request grants, and whether that is in force.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status AccessRequestStatus `json:"status,omitempty"`
}

// AccessRequestList is a list of AccessRequests.
//
// +kubebuilder:object:root=true
type AccessRequestList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []AccessRequest `json:"items"`
}

// AccessRequestSpec says who asks for what, and who has decided what.
type AccessRequestSpec struct {
	// Policy names the AccessPolicy.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Policy string `json:"policy"`

	// User gets the role. It must be the name under which the hub knows whoever creates the request.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	User string `json:"user"`

	// Duration is how long the grant lasts from its approval, such as 2h.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be a second or longer, such as 30m or 2h"
	Duration metav1.Duration `json:"duration"`

	// Reason tells the approvers why the role is needed.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1000
	Reason string `json:"reason"`

	// Clusters narrows the policy's clusters to those of these names. Without it, the request is for all of them.
	// +optional
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MaxLength=253
	Clusters []string `json:"clusters,omitempty"`

	// Decisions are added one at a time, each by the user whom it names. None can be changed or removed.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=50
	Decisions []Decision `json:"decisions,omitempty"`
}

// Action is what somebody decides about a request.
//
// +kubebuilder:validation:Enum=Approve;Deny;Release
type Action string

// An approver may take any of these actions, and the requester only the last.
const (
	ActionApprove Action = "Approve"
	ActionDeny    Action = "Deny"
	ActionRelease Action = "Release"
)

// Decision is one user's word on a request.
type Decision struct {
	// User is the name under which the hub knows whoever adds the decision.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	User string `json:"user"`

	// Action is Approve, Deny or Release. A denial or a release ends the request, also after it was granted.
	Action Action `json:"action"`

	// Grant is the status.grant.id that an approver saw. An approval counts for that grant only.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Grant string `json:"grant,omitempty"`

	// Reason tells the others why.
	// +optional
	// +kubebuilder:validation:MaxLength=1000
	Reason string `json:"reason,omitempty"`
}

// RequestPhase is where a request is in its life.
type RequestPhase string

// A request starts as Pending. The last four phases are final.
const (
	// RequestPending waits for approvals.
	RequestPending RequestPhase = "Pending"
	// RequestActive is approved, and its time is running.
	RequestActive RequestPhase = "Active"
	// RequestEnding is over, and some cluster has yet to confirm that the access is gone.
	RequestEnding RequestPhase = "Ending"
	// RequestExpired has had its time, or has waited too long for approval.
	RequestExpired RequestPhase = "Expired"
	// RequestDenied was ended by an approver's denial.
	RequestDenied RequestPhase = "Denied"
	// RequestReleased was ended early.
	RequestReleased RequestPhase = "Released"
	// RequestRefused asks for something that its policy does not allow.
	RequestRefused RequestPhase = "Refused"
)

// AccessRequestStatus is written by the hub alone.
type AccessRequestStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes. It is -1 before the first status.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions has Ready, which is True while the grant is in force on all its clusters.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Phase is Pending, Active or Ending, and in the end Expired, Denied, Released or Refused.
	// +optional
	Phase RequestPhase `json:"phase,omitempty"`

	// Outcome says how the request ends. It is set from the phase Ending on.
	// +optional
	Outcome *RequestOutcome `json:"outcome,omitempty"`

	// Verified is a digest of the spec, less the decisions. The hub sets it once it knows that the user made the request.
	// +optional
	Verified string `json:"verified,omitempty"`

	// AskedAs records whether the policy named the user, or else which groups it named. The request ends when the
	// policy drops one of those names.
	// +optional
	AskedAs string `json:"askedAs,omitempty"`

	// Grant is what approving the request grants.
	// +optional
	Grant *RequestedGrant `json:"grant,omitempty"`

	// ApprovedBy names the approvers whose approvals count.
	// +optional
	// +listType=atomic
	ApprovedBy []string `json:"approvedBy,omitempty"`

	// StartedAt is when the hub saw the last approval that was needed.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`

	// ExpiresAt is when the grant ends. An early end moves it forward.
	// +optional
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`

	// FinishedAt is when the request reached its final phase.
	// +optional
	FinishedAt *metav1.Time `json:"finishedAt,omitempty"`

	// FleetPermission names the FleetPermission, in the same namespace, that carries the grant.
	// +optional
	FleetPermission string `json:"fleetPermission,omitempty"`
}

// RequestOutcome is the end of a request.
type RequestOutcome struct {
	// Phase is the final phase, which the request reaches once every cluster has confirmed that the access is gone.
	Phase RequestPhase `json:"phase"`

	// Reason is the kind of cause.
	Reason string `json:"reason"`

	// Message says who or what ended the request.
	Message string `json:"message"`
}

// RequestedGrant is what one version of a policy gives to a request. It never widens after an approval.
type RequestedGrant struct {
	// ID is a digest of the request and of the other fields, as they were first offered. An approval repeats it.
	ID string `json:"id"`

	// PolicyUID is the UID of the AccessPolicy.
	PolicyUID types.UID `json:"policyUID"`

	// PolicyGeneration is the generation of the AccessPolicy.
	PolicyGeneration int64 `json:"policyGeneration"`

	// Admission identifies the unbroken time for which the hub has known its admission policy to be in force.
	// +optional
	Admission string `json:"admission,omitempty"`

	// ClusterRole is the role.
	ClusterRole string `json:"clusterRole"`

	// Namespaces are where the role is granted, unless clusterWide is true.
	// +optional
	// +listType=atomic
	Namespaces []string `json:"namespaces,omitempty"`

	// ClusterWide grants the role in all namespaces, and on what is in none.
	// +optional
	ClusterWide bool `json:"clusterWide,omitempty"`

	// PlacementRefs are the policy's. A cluster has the grant only while one of these selects it.
	// +optional
	// +listType=atomic
	PlacementRefs []LocalPlacementRef `json:"placementRefs,omitempty"`

	// Clusters are the clusters, sorted. One that the policy's Placements select after an approval is not added.
	// +listType=atomic
	Clusters []string `json:"clusters"`

	// Approvals is the number of approvals that are needed.
	Approvals int32 `json:"approvals"`
}
