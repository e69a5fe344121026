package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// OwnershipRecord lists objects that the Fleetward agent manages for a source, on the managed cluster. A source owns
// all the objects that its records list. Only the agent writes records.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:printcolumn:name="Source",type=string,JSONPath=`.spec.source`
// +kubebuilder:printcolumn:name="Work",type=string,JSONPath=`.spec.work`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type OwnershipRecord struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the record's content.
	Spec OwnershipRecordSpec `json:"spec"`
}

// OwnershipRecordList is a list of OwnershipRecords.
//
// +kubebuilder:object:root=true
type OwnershipRecordList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []OwnershipRecord `json:"items"`
}

// OwnershipRecordSpec lists those of a source's objects that one ManifestWork delivered.
type OwnershipRecordSpec struct {
	// Source is the owner of the objects, such as ClusterPermission/support-team.
	Source string `json:"source"`

	// Work is the name of the ManifestWork that delivered them.
	Work string `json:"work"`

	// Objects lists each object from before it is created until it is gone.
	// +optional
	// +listType=atomic
	Objects []OwnedObject `json:"objects,omitempty"`

	// WorkUID is the work's UID. It distinguishes an edit of the work from a new work of the same name, as after a
	// restore of the hub.
	// +optional
	WorkUID types.UID `json:"workUID,omitempty"`

	// WorkGeneration is the generation of the work that lastSeen was taken from.
	// +optional
	WorkGeneration int64 `json:"workGeneration,omitempty"`

	// LastSeen is the work's spec as gzipped JSON, without Secrets. An agent that starts while
	// the hub is out of reach enforces it.
	// +optional
	LastSeen []byte `json:"lastSeen,omitempty"`

	// EndedThrough is the latest end of a grant in the work that the agent has seen pass. A grant that ends no later
	// stays ended, also if the cluster's clock is set back.
	// +optional
	EndedThrough *metav1.Time `json:"endedThrough,omitempty"`
}

// OwnedObject identifies one object.
type OwnedObject struct {
	// Group is the object's API group.
	// +optional
	Group string `json:"group,omitempty"`

	// Kind is the object's kind.
	Kind string `json:"kind"`

	// Namespace is the object's namespace. It is empty for a cluster-scoped object.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// Name is the object's name.
	Name string `json:"name"`

	// UID is the object's UID. It is empty until the object is known to exist.
	// +optional
	UID types.UID `json:"uid,omitempty"`

	// Orphan is true if the object is to be left in place when it is withdrawn.
	// +optional
	Orphan bool `json:"orphan,omitempty"`

	// MadeFor is the component of a Tenant that the object comes from, such as quota.
	// +optional
	MadeFor string `json:"madeFor,omitempty"`

	// Swept is true for a tenant's namespace in which the agent has looked for objects that no record lists.
	// +optional
	Swept bool `json:"swept,omitempty"`

	// ExpiresAt is when the source's grant through this object ends.
	// +optional
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`
}
