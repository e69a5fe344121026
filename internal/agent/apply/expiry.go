package apply

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/fleetward/fleetward/internal/shared/priority"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/validity"
)

// A role or binding may be limited to a period, which the agent enforces by its own clock. Outside that period its
// manifest counts as withdrawn, so the object goes the way of every revocation. An object whose manifest is not at hand
// goes at the end that its record or its own annotation has. expiry_alarms.go has the source synced in time.

// periodState is what a sync has found out about periods.
type periodState struct {
	// lapsed lists the objects whose manifests are outside their period.
	lapsed sets.Set[protocol.Key]
	// unselected lists those whose selectors do not pick their namespace. They go the same way, so lapsed has them too.
	unselected sets.Set[protocol.Key]
	// endedWorks are the works that have a manifest whose end has passed.
	endedWorks []*workv1.ManifestWork
	// nextChange is the next start or end among the source's objects, or zero.
	nextChange time.Time
}

// recallEnds reads from the records which ends have been seen to pass.
func (s *sourceSync) recallEnds() {
	for _, stored := range s.records.Group(s.source) {
		s.notePassed(timeOf(stored.Spec.EndedThrough))
	}
}

func (s *sourceSync) notePassed(end time.Time) {
	if end.After(s.cache.endedThrough) {
		s.cache.endedThrough = end
	}
}

// phaseOf returns where the source is in a period, and notes when that changes. An end that has passed once stays
// passed, so that a clock which is set back restores no access.
func (s *sourceSync) phaseOf(period validity.Period) validity.Phase {
	if period == (validity.Period{}) {
		return validity.Valid
	}
	now := s.options.Clock.Now()
	hasEndedBefore := period.Expires() && !period.ExpiresAt.After(s.cache.endedThrough)
	if hasEndedBefore || period.At(now) == validity.Ended {
		s.notePassed(period.ExpiresAt)
		return validity.Ended
	}
	s.nextChange = validity.Earlier(s.nextChange, period.NextChange(now))
	return period.At(now)
}

// periodHasChanged reports whether a start or an end has come since the sync looked at the clock.
func (s *sourceSync) periodHasChanged() bool {
	return !s.nextChange.IsZero() && !s.options.Clock.Now().Before(s.nextChange)
}

// setAsideIfLapsed reports whether a manifest is outside its period. If so, it is settled with a fault that says so.
func (s *sourceSync) setAsideIfLapsed(m *manifest) bool {
	period, mistakes := validity.OfManifest(m.object)
	if s.mayBeRevoked(m) {
		// The object was written after the record that this manifest comes from, perhaps with an earlier end.
		period.ExpiresAt = validity.Earlier(period.ExpiresAt, s.markedEnd(m.key, s.watchedRBAC(m.key)))
	}
	m.expiresAt = period.ExpiresAt
	switch phase := s.phaseOf(period); {
	case len(mistakes) > 0:
		m.fault = faultf(protocol.ReasonInvalid, "%s: %s", mistakes[0].Field, mistakes[0].Message)
	case phase == validity.NotYetValid:
		m.fault = faultf(validity.ReasonNotYetValid, "by the cluster's clock, its start at %s is yet to come", validity.Format(period.NotBefore))
	case phase == validity.Ended:
		m.fault = faultf(validity.ReasonEnded, "by the cluster's clock, its end at %s has passed", validity.Format(period.ExpiresAt))
		if !slices.Contains(s.endedWorks, m.work) {
			s.endedWorks = append(s.endedWorks, m.work)
		}
	default:
		return false
	}
	m.visited = true
	s.lapsed.Insert(m.key)
	return true
}

// markLapsed finds the objects of the inventory that are outside their period. They wait for no missing work.
func (s *sourceSync) markLapsed(ctx context.Context) {
	for key, entry := range s.inventory {
		if s.desired[key] != nil || !key.IsRBAC() {
			continue
		}
		entry.lapsed = s.lapsed.Has(key) || s.phaseOf(validity.Period{ExpiresAt: s.knownEnd(ctx, key, entry)}) == validity.Ended
		entry.orphan = entry.orphan && !entry.lapsed
	}
}

// knownEnd returns the end of an object that has no manifest, or zero. Whoever may edit the object can change its
// annotation, so that puts the recorded end off only if the record is known to be out of date.
func (s *sourceSync) knownEnd(ctx context.Context, key protocol.Key, entry *inventoryEntry) time.Time {
	live := s.watchedRBAC(key)
	if live != nil && slices.ContainsFunc(live.GetOwnerReferences(), protocol.IsKlusterlet) {
		// The hub hands over only what has no end, so it has taken this one off.
		return time.Time{}
	}
	marked := s.markedEnd(key, live)
	if !entry.expiresAt.IsZero() && marked.After(entry.expiresAt) {
		outdated, err := s.outdated.sources(ctx)
		if err == nil && outdated.Has(s.source) {
			return marked
		}
	}
	return validity.Earlier(entry.expiresAt, marked)
}

// watchedRBAC returns a role or binding as the watch last showed it, or nil.
func (s *sourceSync) watchedRBAC(key protocol.Key) *unstructured.Unstructured {
	r, isRBAC := rbacResourceOf(key.GroupKind().WithVersion(""))
	if !isRBAC {
		return nil
	}
	live, _ := s.subscription.owned(r).Get(key.Namespace, key.Name)
	return live
}

// markedEnd returns the end that a live object of the source's states, or zero. The object may be nil.
func (s *sourceSync) markedEnd(key protocol.Key, live *unstructured.Unstructured) time.Time {
	if live == nil || protocol.MarkedOwner(live, key) != s.source {
		return time.Time{}
	}
	period, _ := validity.OfManifest(live)
	return period.ExpiresAt
}

// setAlarm has the source synced at its next start or end.
func (s *sourceSync) setAlarm() { s.alarms.Set(s.source, s.nextChange, priority.Revocation) }

// recordEnds keeps a record for each work that has ended, even one with no objects, so that a restart forgets no end.
func (s *sourceSync) recordEnds(wanted map[string]*record) {
	for _, work := range s.endedWorks {
		s.recordFor(wanted, work.Name, work.UID).Spec.EndedThrough = timeField(s.cache.endedThrough)
	}
}

// logRemoval logs the deletion of a withdrawn object. One that the hub did not ask for is in no log but the agent's.
func (s *sourceSync) logRemoval(key protocol.Key) {
	if s.unselected.Has(key) {
		s.log.Info("Revoking access in a namespace that is no longer selected", "object", key.String())
		return
	}
	if s.inventory[key].lapsed {
		s.log.Info("Revoking access outside its period", "object", key.String())
		return
	}
	s.log.V(1).Info("Deleting", "object", key.String())
}

func timeOf(field *metav1.Time) time.Time {
	if field == nil {
		return time.Time{}
	}
	return field.UTC()
}

func timeField(moment time.Time) *metav1.Time {
	if moment.IsZero() {
		return nil
	}
	return &metav1.Time{Time: moment}
}
