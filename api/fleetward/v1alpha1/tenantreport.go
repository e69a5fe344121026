package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// TenantReport tells the hub what only a managed cluster knows about a tenant. It is named after
// the Tenant, and lives in the agent's namespace on the hub. The hub asks; the agent answers in status.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced
type TenantReport struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the hub's question.
	// +optional
	Spec TenantReportSpec `json:"spec"`

	// Status is the agent's answer.
	// +optional
	Status TenantReportStatus `json:"status,omitzero"`
}

// TenantReportList is a list of TenantReports.
//
// +kubebuilder:object:root=true
type TenantReportList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []TenantReport `json:"items"`
}

// TenantReportSpec is the hub's question.
type TenantReportSpec struct {
	// Groups are those whose members the hub needs to know.
	// +optional
	// +listType=atomic
	Groups []string `json:"groups,omitempty"`

	// LabelKeys are the keys that selectors read. They are reported even on a namespace that has too many labels.
	// +optional
	// +listType=atomic
	LabelKeys []string `json:"labelKeys,omitempty"`

	// Purge records that the hub has ordered namespaces deleted, so that it does so once.
	// +optional
	Purge *Purge `json:"purge,omitempty"`
}

// Purge is an order to delete namespaces.
type Purge struct {
	// Tenant is the UID of the Tenant whose deletion caused it.
	Tenant types.UID `json:"tenant"`

	// Namespaces maps each name to the UID of the one namespace that may be deleted under it.
	// +optional
	Namespaces map[string]types.UID `json:"namespaces,omitempty"`
}

// TenantReportStatus is the agent's answer.
type TenantReportStatus struct {
	// ObservedGeneration is the question that this answers; zero for none yet.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Namespaces are those that carry the tenant's label and are no other source's, by name.
	// +optional
	// +listType=atomic
	Namespaces []ReportedNamespace `json:"namespaces,omitempty"`

	// LabelKeys repeats those of the question that this answers.
	// +optional
	// +listType=atomic
	LabelKeys []string `json:"labelKeys,omitempty"`

	// PodSecurity is absent if the agent does not set pod security levels.
	// +optional
	PodSecurity *PodSecurityReport `json:"podSecurity,omitempty"`

	// Groups are the OpenShift Groups that were asked about and exist, by name.
	// +optional
	// +listType=atomic
	Groups []ReportedGroup `json:"groups,omitempty"`

	// NoGroups is true when groups were asked about, and the cluster does not serve OpenShift Groups.
	// +optional
	NoGroups bool `json:"noGroups,omitempty"`

	// GroupsError says why they cannot be read just now. Groups is then as it was last seen.
	// +optional
	GroupsError string `json:"groupsError,omitempty"`

	// Quota is the tenant's budget on the cluster, and its use in all namespaces together.
	// +optional
	Quota *QuotaUsage `json:"quota,omitempty"`

	// Hibernation is absent while the tenant has no schedule and nothing left to wake.
	// +optional
	Hibernation *HibernationReport `json:"hibernation,omitempty"`

	// WebhookError says why the cluster's API server cannot call the agent.
	// +optional
	WebhookError string `json:"webhookError,omitempty"`

	// Omitted names some of what there was no room for.
	// +optional
	Omitted string `json:"omitted,omitempty"`
}

// Origin is how a namespace came to be a tenant's.
type Origin string

// The origins. A namespace that has only been labelled has none yet.
const (
	OriginListed  Origin = "listed"
	OriginSandbox Origin = "sandbox"
	OriginJoined  Origin = "joined"
	// OriginReleased is for a namespace that has left the spec. Its label does not make it join.
	OriginReleased Origin = "released"
)

// ReportedNamespace is a namespace that carries a tenant's label.
type ReportedNamespace struct {
	// Name is the namespace's name.
	Name string `json:"name"`

	// UID tells it from a later namespace of that name.
	UID types.UID `json:"uid"`

	// Origin is listed, sandbox or joined while the tenant holds the namespace, and released after it left the spec.
	// +optional
	Origin Origin `json:"origin,omitempty"`

	// User is whose sandbox it is or was.
	// +optional
	User string `json:"user,omitempty"`

	// JoinedTo identifies the Tenant that the namespace had joined when that left the cluster.
	// +optional
	JoinedTo string `json:"joinedTo,omitempty"`

	// Labels are those that Fleetward did not set.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// TooManyLabels is true when Labels has, for its size, only the keys in the report's LabelKeys.
	// +optional
	TooManyLabels bool `json:"tooManyLabels,omitempty"`

	// NoLabels is true when there was no room even for those.
	// +optional
	NoLabels bool `json:"noLabels,omitempty"`

	// PodSecurityLevel is the level that its label enforces, whoever set that.
	// +optional
	PodSecurityLevel string `json:"podSecurityLevel,omitempty"`

	// Terminating is true once the namespace is being deleted.
	// +optional
	Terminating bool `json:"terminating,omitempty"`

	// DeletedAt is when that began.
	// +optional
	DeletedAt *metav1.Time `json:"deletedAt,omitempty"`

	// DeletionObstacle says what is keeping it. Only the first 20 such namespaces have one.
	// +optional
	DeletionObstacle string `json:"deletionObstacle,omitempty"`
}

// PodSecurityReport tells of the running pods that the level of their namespace would refuse.
type PodSecurityReport struct {
	// RefusedPods are the first ten of them, by namespace and name.
	// +optional
	// +listType=atomic
	RefusedPods []RefusedPod `json:"refusedPods,omitempty"`

	// RefusedCount counts all of them.
	// +optional
	RefusedCount int32 `json:"refusedCount,omitempty"`

	// Error says why pods cannot be checked just now.
	// +optional
	Error string `json:"error,omitempty"`
}

// RefusedPod is a running pod that could not be created again.
type RefusedPod struct {
	// Namespace is the pod's namespace.
	Namespace string `json:"namespace"`

	// Name is the pod's name.
	Name string `json:"name"`

	// Reason names the level, and what in the pod it forbids.
	Reason string `json:"reason"`
}

// ReportedGroup is an OpenShift Group.
type ReportedGroup struct {
	// Name is the group's name.
	Name string `json:"name"`

	// Users are its members.
	// +optional
	// +listType=atomic
	Users []string `json:"users,omitempty"`
}

// QuotaUsage is a tenant's budget on one cluster. Its amounts are text, so that it always decodes.
type QuotaUsage struct {
	// Hard is the limit on each resource.
	// +optional
	Hard map[string]string `json:"hard,omitempty"`

	// Used is the use of each resource.
	// +optional
	Used map[string]string `json:"used,omitempty"`
}
