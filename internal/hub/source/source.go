// Package source has what the controllers of ClusterPermissions and of Tenants both do: they keep a finalizer on their
// source, turn faults into problems, and announce each new problem in an Event.
package source

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/fleetward/fleetward/pkg/work"
)

// These reasons of the Ready condition mean the same for every kind of source.
const (
	ReasonApplied  = "Applied"
	ReasonDeleting = "Deleting"
	ReasonHubError = "HubError"
)

// Fault is a part of a spec that is invalid. Each API's InvalidEntry converts to it.
type Fault struct {
	Field, Reason, Message string
}

// Problem returns the fault with its field named in the message.
func (f Fault) Problem() work.Problem {
	return work.Problem{Reason: f.Reason, Message: f.Field + ": " + f.Message}
}

// Problems returns the Problem of each fault.
func Problems(faults []Fault) []work.Problem {
	problems := make([]work.Problem, len(faults))
	for i, fault := range faults {
		problems[i] = fault.Problem()
	}
	return problems
}

// HubError returns the problem of a hub that cannot get on with a source. Only its log would otherwise say why nothing happens.
func HubError(cause error) work.Problem {
	return work.Summarize([]work.Problem{{Reason: ReasonHubError, Message: cause.Error()}})
}

// Announce raises a Warning Event for each problem.
func Announce(recorder record.EventRecorder, object runtime.Object, problems []work.Problem) {
	for _, problem := range problems {
		recorder.Event(object, corev1.EventTypeWarning, problem.Reason, problem.Message)
	}
}

// AnnounceUnconfirmed raises an Event if a delivery has stopped waiting for a cluster.
func AnnounceUnconfirmed(recorder record.EventRecorder, object runtime.Object, result *work.Result) {
	if result.Unconfirmed != "" {
		recorder.Event(object, corev1.EventTypeWarning, work.ReasonUnconfirmed, result.Unconfirmed)
	}
}

// ChangeIn lets an update of an object through only if it changes the value that a render reads of it.
func ChangeIn[T client.Object, V comparable](read func(T) V) predicate.TypedPredicate[T] {
	return predicate.TypedFuncs[T]{UpdateFunc: func(update event.TypedUpdateEvent[T]) bool {
		return read(update.ObjectOld) != read(update.ObjectNew)
	}}
}
