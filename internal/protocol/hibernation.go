package protocol

import (
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// HibernationAnnotation holds a schedule.Plan, on a tenant's namespaces.
const HibernationAnnotation = "fleetward.io/hibernation"

// ExcludeAnnotation keeps a namespace or a workload awake when it is "true".
const ExcludeAnnotation = "hibernation.stakater.com/exclude"

// Marks on a workload that the agent has put to sleep. They are written together with the change.
// They are labels, since `kubectl rollout undo` replaces a Deployment's annotations with older ones.
const (
	// AsleepLabel holds AsleepMark.
	AsleepLabel = "fleetward.io/asleep"
	// SavedReplicasLabel is what the workload gets back on waking. For what is suspended or paused it
	// is 1, or 0 to stay so. It is "unset" if the workload did not have the field.
	SavedReplicasLabel = "fleetward.io/saved-replicas"
	// LastAppliedLabel is a digest of what `kubectl apply` had last applied when the workload fell asleep.
	LastAppliedLabel = "fleetward.io/last-applied"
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

// SleepField is the field by which a kind sleeps. Its values are read as counts, of which zero is asleep.
type SleepField struct {
	Path []string
	// running and stopped are the two values of a field that is a switch. Both are nil for a number.
	running, stopped any
}

// The fields by which most kinds sleep.
var (
	ReplicasField = SleepField{Path: []string{"spec", "replicas"}}
	// SuspendField is a CronJob's.
	SuspendField = SleepField{Path: []string{"spec", "suspend"}, running: false, stopped: true}
	// PausedField is that of KEDA's ScaledObject and ScaledJob.
	PausedField = SleepField{Path: []string{"metadata", "annotations", "autoscaling.keda.sh/paused"}, running: "false", stopped: "true"}
)

// IsNumber reports whether the field holds a number of replicas, and is not a switch.
func (f SleepField) IsNumber() bool { return f.stopped == nil }

// Managed returns the field as managedFields name it.
func (f SleepField) Managed() fieldpath.Path {
	path := make(fieldpath.Path, len(f.Path))
	for i := range f.Path {
		path[i].FieldName = &f.Path[i]
	}
	return path
}

// Count reads the field of an object. It is not valid if the object lacks the field, or has a value that no cluster would take.
func (f SleepField) Count(object map[string]any) (count int64, valid bool) {
	value, _, _ := unstructured.NestedFieldNoCopy(object, f.Path...)
	if f.IsNumber() {
		count, valid = value.(int64)
		return count, valid && count >= 0
	}
	word, isWord := value.(string)
	if _, takesWords := f.stopped.(string); isWord && takesWords {
		// KEDA takes any word for true that it cannot read as false.
		paused, err := strconv.ParseBool(word)
		value = strconv.FormatBool(paused || err != nil)
	}
	if value == f.running {
		return 1, true
	}
	return 0, value == f.stopped
}

// Value returns what the field holds for a count.
func (f SleepField) Value(count int64) any {
	switch {
	case f.IsNumber():
		return count
	case count == 0:
		return f.stopped
	}
	return f.running
}
