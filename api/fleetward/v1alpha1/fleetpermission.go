package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
)

// FleetPermission declares roles and bindings for every cluster that its Placements select. The hub writes one
// ClusterPermission for each of those clusters.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,categories=fleetward
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Clusters",type=string,JSONPath=`.status.summary.progress`,description="Clusters that are ready, of all"
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Expires",type=string,JSONPath=`.spec.expiresAt`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
type FleetPermission struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what to grant, where and for how long.
	Spec FleetPermissionSpec `json:"spec"`

	// Status says whether that is in force on every cluster.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status FleetPermissionStatus `json:"status,omitempty"`
}

// FleetPermissionList is a list of FleetPermissions.
//
// +kubebuilder:object:root=true
type FleetPermissionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []FleetPermission `json:"items"`
}

// FleetPermissionSpec is a ClusterPermission's spec, with the clusters and the time that it applies to.
type FleetPermissionSpec struct {
	// PlacementRefs put the permission on each cluster that any of these Placements selects. An empty list selects no
	// cluster.
	// +kubebuilder:validation:MaxItems=100
	PlacementRefs []LocalPlacementRef `json:"placementRefs"`

	// Clusters narrows what the Placements select to the clusters of these names. An empty list leaves none.
	// +optional
	// +kubebuilder:validation:MaxItems=5000
	Clusters []string `json:"clusters,omitzero"`

	// NotBefore is when the grant starts. Without it, the grant starts at once.
	// +optional
	NotBefore *metav1.Time `json:"notBefore,omitempty"`

	// ExpiresAt is when the grant ends. Without it, the grant lasts until it is deleted.
	// +optional
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`

	// Reason tells a reader why the grant exists.
	// +optional
	// +kubebuilder:validation:MaxLength=1000
	Reason string `json:"reason,omitempty"`

	rbacv1alpha1.ClusterPermissionSpec `json:",inline"`
}

// LocalPlacementRef names an OCM Placement in the namespace of the object that refers to it.
type LocalPlacementRef struct {
	// Name is the Placement's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}

// FleetPermissionStatus adds up the statuses of a FleetPermission's ClusterPermissions.
type FleetPermissionStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes. It is -1 before the first status.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions has Ready. Stalled, Warning and WithinPeriod are present while they apply.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Summary counts all clusters, including those that the list has no room for.
	// +optional
	Summary *ClusterSummary `json:"summary,omitempty"`

	// Clusters lists the clusters that are not ready, failing ones first, up to 100.
	// +optional
	// +listType=atomic
	Clusters []UnreadyCluster `json:"clusters,omitempty"`
}

// ClusterSummary counts the clusters that have a permission, or are to get it or to lose it.
type ClusterSummary struct {
	// Total is the number of clusters.
	Total int32 `json:"total"`

	// Ready is the number of clusters that have confirmed the current spec.
	Ready int32 `json:"ready"`

	// Failed is the number of clusters on which something has failed.
	Failed int32 `json:"failed"`

	// Unknown is the number of clusters that are not reporting. The rest are on their way.
	Unknown int32 `json:"unknown"`

	// Progress is ready/total, for display.
	Progress string `json:"progress"`
}

// UnreadyCluster says why a permission is not known to be in force on one cluster.
type UnreadyCluster struct {
	// Name is the ManagedCluster's name.
	Name string `json:"name"`

	// Ready is False, or Unknown for a cluster that is not reporting.
	Ready metav1.ConditionStatus `json:"ready"`

	// Reason says why the cluster is not ready.
	Reason string `json:"reason"`

	// Message gives the details, and names the objects that have failed.
	Message string `json:"message"`
}
