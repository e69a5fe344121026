package uninstall

import (
	"context"
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/fleetward/fleetward/pkg/work"
)

// reportUnconfirmed repeats what the hub gave up on, so that whoever uninstalls gets to see it.
func (u *uninstaller) reportUnconfirmed(ctx context.Context, since time.Time) {
	logger := log.FromContext(ctx)
	var events corev1.EventList
	if err := u.client.List(ctx, &events, client.MatchingFields{"type": corev1.EventTypeWarning, "reason": work.ReasonUnconfirmed}); err != nil {
		logger.Error(err, "Cannot tell whether every cluster confirmed: look for Events with reason "+work.ReasonUnconfirmed)
		return
	}
	// Event times may be whole seconds.
	since = since.Truncate(time.Second)
	for i := range events.Items {
		if event := &events.Items[i]; !lastSeen(event).Before(since) {
			about := event.InvolvedObject
			logger.Info(work.ReasonUnconfirmed, "kind", about.Kind, "object", path.Join(about.Namespace, about.Name), "message", event.Message)
		}
	}
}

// lastSeen covers both event APIs, which fill in different fields.
func lastSeen(event *corev1.Event) time.Time {
	times := []time.Time{event.LastTimestamp.Time, event.EventTime.Time}
	if event.Series != nil {
		times = append(times, event.Series.LastObservedTime.Time)
	}
	return slices.MaxFunc(times, time.Time.Compare)
}
