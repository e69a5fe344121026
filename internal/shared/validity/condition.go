package validity

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetward/fleetward/internal/shared/conditions"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
)

// An edit of an annotation changes no generation, so observedGeneration cannot tell whether a status is about the
// present times. The message of one condition repeats them instead. ACM's CRD stores a condition, and no new field.

// ConditionType is on an object that is limited in time. It goes by the hub's clock, and says nothing of the cluster.
const ConditionType = "WithinPeriod"

// Reasons of the Ready condition.
const (
	// ReasonNotYetValid is also the reason of ConditionType before the start.
	ReasonNotYetValid = "NotYetValid"
	// ReasonExpiryUnconfirmed means that the end has passed, and that the cluster has yet to confirm the removal.
	ReasonExpiryUnconfirmed = "ExpiryUnconfirmed"
	// ReasonExpired means that the cluster has confirmed it.
	ReasonExpired = "Expired"
)

// The other reasons of ConditionType.
const (
	ReasonValid = "Valid"
	// ReasonEndsSoon is also the reason of the Event that comes before the end.
	ReasonEndsSoon      = "EndsSoon"
	ReasonEnded         = "Ended"
	ReasonInvalidPeriod = "InvalidPeriod"
)

// IsAtRest reports whether a reason of Ready means that a grant is out of force as it should be, and is no failure.
func IsAtRest(reason string) bool { return reason == ReasonNotYetValid || reason == ReasonExpired }

// Describes reports whether conditions were written for the times that an object's annotations have now. Check it, and
// the generation, before believing a ClusterPermission's Ready.
func Describes(status []metav1.Condition, object metav1.Object) bool {
	stored := meta.FindStatusCondition(status, ConditionType)
	if stored == nil {
		return messageOf(object) == ""
	}
	return stored.Message == messageOf(object)
}

// messageOf repeats an object's times as they are written, so that Argo CD's health check can compare them too.
// It is empty for an object that is not limited in time.
func messageOf(object metav1.Object) string {
	const mistakesNamed = 5
	var parts []string
	_, mistakes := Of(object)
	for _, mistake := range mistakes {
		parts = append(parts, mistake.Field+": "+mistake.Message)
	}
	if len(parts) > 0 {
		return text.List(parts, "; ", mistakesNamed)
	}
	if start := object.GetAnnotations()[protocol.NotBeforeAnnotation]; start != "" {
		parts = append(parts, "from "+start)
	}
	if end := object.GetAnnotations()[protocol.ExpiresAtAnnotation]; end != "" {
		parts = append(parts, "until "+end)
	}
	return strings.Join(parts, " ")
}

// Condition returns an object's condition at a moment, or nil if the object is not limited in time. An end that the
// stored conditions have seen pass stays passed, also if the clock is set back.
func Condition(stored []metav1.Condition, object metav1.Object, now time.Time) *metav1.Condition {
	message := messageOf(object)
	if message == "" {
		return nil
	}
	period, mistakes := Of(object)
	before := meta.FindStatusCondition(stored, ConditionType)
	hasEndedBefore := before != nil && before.Reason == ReasonEnded && before.Message == message
	status, reason := metav1.ConditionFalse, ""
	switch {
	case len(mistakes) > 0:
		reason = ReasonInvalidPeriod
	case hasEndedBefore || period.At(now) == Ended:
		reason = ReasonEnded
	case period.At(now) == NotYetValid:
		reason = ReasonNotYetValid
	case period.EndsSoon(object.GetCreationTimestamp().Time, now):
		status, reason = metav1.ConditionTrue, ReasonEndsSoon
	default:
		status, reason = metav1.ConditionTrue, ReasonValid
	}
	return new(conditions.New(ConditionType, status, reason, message))
}

// EndsSoon reports whether some conditions say that a grant is near its end.
func EndsSoon(status []metav1.Condition) bool {
	within := meta.FindStatusCondition(status, ConditionType)
	return within != nil && within.Reason == ReasonEndsSoon
}
