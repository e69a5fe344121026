package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SleepState is whether a tenant sleeps.
//
// +kubebuilder:validation:Enum=Awake;Asleep
type SleepState string

// The states of a tenant that has a schedule.
const (
	Awake  SleepState = "Awake"
	Asleep SleepState = "Asleep"
)

// HibernationState is a tenant's hibernation on one cluster.
type HibernationState struct {
	// State is Awake or Asleep.
	State SleepState `json:"state"`

	// NextChange is when the state changes, if it ever does.
	// +optional
	NextChange *metav1.Time `json:"nextChange,omitempty"`

	// Sleeping is the number of workloads that are scaled down or suspended.
	// +optional
	Sleeping int32 `json:"sleeping,omitempty"`
}

// HibernationReport is what an agent says of a tenant's hibernation.
type HibernationReport struct {
	HibernationState `json:",inline"`

	// Plan is a digest of the schedule that the state follows from.
	Plan string `json:"plan"`

	// Contested names workloads that are left running, since something keeps scaling them up.
	// +optional
	Contested string `json:"contested,omitempty"`

	// Spared names StatefulSets that are left running, since scaling them down would delete their claims.
	// +optional
	Spared string `json:"spared,omitempty"`

	// Failed names workloads that could not be changed, with the causes, and changes that are overdue.
	// +optional
	Failed string `json:"failed,omitempty"`
}
