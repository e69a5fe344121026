package source

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/record"

	"github.com/fleetward/fleetward/internal/shared/validity"
)

// AnnouncedByAnnotation is on a ClusterPermission whose end another object announces, once for all its clusters. The
// permission then raises no Event before its end, and does not count as ending soon in the metrics.
const AnnouncedByAnnotation = "fleetward.io/announced-by"

// AnnounceEnd raises the Event that comes before a grant's end. Call it once, when Period.EndsSoon turns true.
func AnnounceEnd(recorder record.EventRecorder, object runtime.Object, period validity.Period) {
	recorder.Event(object, corev1.EventTypeNormal, validity.ReasonEndsSoon, "the grant ends at "+validity.Format(period.ExpiresAt))
}
