package apply

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// withdrawn returns the objects of the inventory that must go, with bindings first. An object whose work is merely
// missing stays until the source's works are all there, or the grace period has passed.
func (s *sourceSync) withdrawn(ctx context.Context) []protocol.Key {
	var withdrawn, unclear []protocol.Key
	complete := s.complete()
	for key, entry := range s.inventory {
		switch {
		case s.desired[key] != nil:
			// It is still wanted.
		case s.offline && !key.IsRBAC():
			// The records do not remember Secrets, so without the hub a missing manifest proves nothing.
		case complete || entry.stray || entry.lapsed || s.work(entry.workUID) != nil:
			withdrawn = append(withdrawn, key)
		default:
			unclear = append(unclear, key)
		}
	}
	if s.graceOver(ctx, len(unclear) > 0) {
		withdrawn = append(withdrawn, unclear...)
	} else {
		for _, key := range unclear {
			s.pendingDeletion[key] = "it waits for the source's other works to arrive"
		}
	}
	slices.SortFunc(withdrawn, func(a, b protocol.Key) int { return b.Compare(a) })
	return withdrawn
}

// complete reports whether the works at hand are all that the source has.
func (s *sourceSync) complete() bool {
	if s.offline || len(s.works) == 0 {
		return false
	}
	present := map[string]bool{}
	for _, work := range s.works {
		present[work.Name] = true
	}
	for _, work := range s.works {
		for _, shard := range protocol.SplitList(work.Annotations[protocol.ShardsAnnotation]) {
			if work.DeletionTimestamp == nil && !present[shard] {
				return false
			}
		}
	}
	return true
}

// graceOver reports whether the objects of a missing work have waited long enough. The period runs only while the hub
// is in reach.
func (s *sourceSync) graceOver(ctx context.Context, waiting bool) bool {
	if !waiting || s.offline || s.hubWorks.Err() != nil {
		s.cache.missingSince = time.Time{}
		return false
	}
	if s.cache.missingSince.IsZero() {
		s.cache.missingSince = s.options.Clock.Now()
		s.log.Info("A work is missing from the hub; its objects stay for the grace period", "gracePeriod", s.options.GracePeriod.String())
	}
	if left := s.options.GracePeriod - s.options.Clock.Since(s.cache.missingSince); left > 0 {
		s.wakeAfter(left)
		return false
	}
	// A watch can die unnoticed, so the hub is asked directly before access is taken away.
	listed, err := s.options.Works.List(ctx, metav1.ListOptions{})
	if err != nil {
		s.fail(err)
		return false
	}
	for i := range listed.Items {
		if work := &listed.Items[i]; sourceOf(work) == s.source && s.work(work.UID) == nil {
			s.retry = true
			return false
		}
	}
	return true
}
