package protocol

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// HibernationAnnotation holds a schedule.Plan, on a tenant's namespaces.
const HibernationAnnotation = "fleetward.io/hibernation"

// ExcludeAnnotation keeps a namespace or a workload awake when it is "true".
const ExcludeAnnotation = "hibernation.stakater.com/exclude"

// Marks on a workload that the agent has put to sleep. They are written together with the change.
// Both are labels, since `kubectl rollout undo` replaces a Deployment's annotations with older ones.
const (
	// AsleepLabel holds AsleepMark.
	AsleepLabel = "fleetward.io/asleep"
	// SavedReplicasLabel is what the workload gets back on waking. For a CronJob it is 1, or 0 for suspended.
	SavedReplicasLabel = "fleetward.io/saved-replicas"
)

// AsleepMark returns an object's value of AsleepLabel, which a copy under another name lacks.
func AsleepMark(key Key) string { return seal(key, AsleepLabel) }

// IsAsleep reports whether the agent has put a workload to sleep, and has yet to wake it.
func IsAsleep(object metav1.Object, key Key) bool {
	return object.GetLabels()[AsleepLabel] == AsleepMark(key)
}

// IsExcluded reports whether a namespace or a workload is to stay awake.
func IsExcluded(object metav1.Object) bool {
	return object.GetAnnotations()[ExcludeAnnotation] == "true"
}
