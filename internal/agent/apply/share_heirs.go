package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/shared/grants"
	"github.com/fleetward/fleetward/internal/shared/priority"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/validity"
)

// A holder passes a binding to an heir, by giving it the heir's marks, in three cases:
//
//   - It no longer asks for the binding, and the heir does.
//   - It asks for other subjects or another role, and the heir still wants the binding as it was.
//   - The heir's grant ends later. The end on the object is then the last one, so that an agent which has neither a hub
//     nor records removes the binding neither early nor late.

var errHeirChanged = errors.New("the other permission has changed")

// successions counts, for each source, the bindings that are being passed to it.
type successions struct {
	mu       sync.Mutex
	underWay map[string]int
}

func (u *successions) add(heir string, change int) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.underWay == nil {
		u.underWay = map[string]int{}
	}
	u.underWay[heir] += change
	if u.underWay[heir] == 0 {
		delete(u.underWay, heir)
	}
}

func (u *successions) concern(source string) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.underWay[source] > 0
}

func endOf(live *unstructured.Unstructured) time.Time {
	period, _ := validity.OfManifest(live)
	return period.ExpiresAt
}

// findHeirs sets aside the bindings that other permissions are to have, and returns the withdrawn objects that are left.
func (s *sourceSync) findHeirs(ctx context.Context, withdrawn []protocol.Key) []protocol.Key {
	if !isPermission(s.source) {
		return withdrawn
	}
	s.heirs = map[protocol.Key]rival{}
	for key := range s.cache.holders {
		if s.desired[key] == nil {
			s.stopSharing(key)
		}
	}
	for _, m := range s.ordered {
		if m.key.IsBinding() && m.refusal == nil {
			s.findHeirOfWanted(ctx, m)
		}
	}
	for _, key := range withdrawn {
		if key.IsBinding() {
			s.findHeirOfWithdrawn(ctx, key)
		}
	}
	return slices.DeleteFunc(withdrawn, s.hasHeir)
}

func (s *sourceSync) hasHeir(key protocol.Key) bool { return s.heirs[key].manifest != nil }

func (s *sourceSync) findHeirOfWanted(ctx context.Context, m *manifest) {
	live := s.watchedRBAC(m.key)
	if !s.mayPassOn(m.key, live) {
		return
	}
	marked := protocol.MarkedOwner(live, m.key)
	if marked == s.source && m.wasAppliedTo(live) && m.expiresAt.IsZero() {
		return
	}
	rivals := s.rivalsFor(ctx, m.key)
	if slices.ContainsFunc(rivals, func(r rival) bool { return r.source == marked && r.wantsAsItIs(live) }) {
		// It has been passed on already, and only the record is behind.
		s.inventory[m.key].uid = ""
		return
	}
	isEdited := live.GetAnnotations()[hashAnnotation] != "" && !m.wasAppliedTo(live)
	s.chooseHeir(ctx, live, slices.DeleteFunc(rivals, func(r rival) bool {
		if grants.Identical(m.key, m.object, r.object) {
			return !r.wantsAsItIs(live) || !outlasts(r.expiresAt, m.expiresAt)
		}
		return !isEdited || !r.wantsAsItIs(live) && !r.wasAppliedTo(live)
	}))
	// A manifest that is set aside is reconciled once its binding has been passed on.
	m.visited = s.hasHeir(m.key)
}

func (s *sourceSync) findHeirOfWithdrawn(ctx context.Context, key protocol.Key) {
	rivals := s.rivalsFor(ctx, key)
	if len(rivals) == 0 {
		return
	}
	live, err := s.handle(rivals[0].resource, key).find(s.revocationCtx)
	if err != nil || !s.mayPassOn(key, live) {
		return
	}
	entry := s.inventory[key]
	work := s.work(entry.workUID)
	goesToKlusterlet := entry.orphan || work != nil && orphans(work, rivals[0].resource.Resource, key)
	s.chooseHeir(ctx, live, slices.DeleteFunc(rivals, func(r rival) bool {
		if goesToKlusterlet {
			// The klusterlet keeps it for this source, so no heir may narrow it or end it.
			return !r.wantsAsItIs(live) || !r.expiresAt.IsZero() || r.selections != nil
		}
		kept, _ := grants.Narrowed(key, r.object, live)
		return len(kept) == 0
	}))
}

// mayPassOn reports whether a binding, which may be nil, is the source's and is not being deleted.
func (s *sourceSync) mayPassOn(key protocol.Key, live *unstructured.Unstructured) bool {
	return live != nil && live.GetDeletionTimestamp() == nil && s.owns(key, live)
}

func (r rival) wantsAsItIs(live *unstructured.Unstructured) bool {
	return grants.Identical(r.key, r.object, live)
}

// chooseHeir prefers a candidate that wants the binding as it is, and then the one whose grant ends last.
func (s *sourceSync) chooseHeir(ctx context.Context, live *unstructured.Unstructured, candidates []rival) {
	if len(candidates) == 0 {
		return
	}
	heir := slices.MinFunc(candidates, func(a, b rival) int {
		return cmp.Or(
			trueFirst(a.wantsAsItIs(live), b.wantsAsItIs(live)),
			trueFirst(a.wasAppliedTo(live), b.wasAppliedTo(live)),
			trueFirst(outlasts(a.expiresAt, b.expiresAt), outlasts(b.expiresAt, a.expiresAt)),
			cmp.Compare(a.source, b.source),
		)
	})
	if heir.wantsAsItIs(live) {
		s.heirs[heir.key] = heir
		return
	}
	// This takes access away, so it does not wait. If it fails, the binding is revoked in the usual way.
	if !s.interrupted(ctx) && s.passTo(s.revocationCtx, heir, live) == nil {
		s.inventory[heir.key].uid = ""
	}
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// passToHeirs passes on the bindings that were set aside. That changes nobody's access, so revocations go first.
func (s *sourceSync) passToHeirs(ctx context.Context) {
	for _, key := range slices.SortedFunc(maps.Keys(s.heirs), protocol.Key.Compare) {
		if s.interrupted(ctx) {
			return
		}
		heir, m := s.heirs[key], s.desired[key]
		live, err := s.handle(heir.resource, key).find(ctx)
		if err == nil && s.mayPassOn(key, live) {
			err = s.passTo(ctx, heir, live)
		}
		switch {
		case errors.Is(err, errHeirChanged):
			s.abandoned = true
		case err != nil:
			s.keepForHeir(heir, err)
		case m == nil:
			delete(s.inventory, key)
			delete(s.cache.settled, key)
			delete(s.cache.repairs, key)
		default:
			s.inventory[key].uid, m.visited = "", false
		}
	}
	clear(s.heirs)
}

// passTo gives a binding its heir's marks and end. It takes out the subjects that the heir does not list, and adds none.
func (s *sourceSync) passTo(ctx context.Context, heir rival, live *unstructured.Unstructured) error {
	// Either the heir's next sync finds this under way, or the check below sees the works that such a sync has seen.
	// So an heir that is deleted at the same moment does not leave the binding behind.
	s.successions.add(heir.source, 1)
	defer func() {
		s.successions.add(heir.source, -1)
		s.watches.wake(heir.source, priority.Revocation)
	}()
	if !s.isCurrent(heir) {
		return errHeirChanged
	}
	object := heir.object.DeepCopy()
	if !heir.wantsAsItIs(live) {
		object.Object[grants.Field(heir.key)], _ = grants.Narrowed(heir.key, heir.object, live)
		protocol.SetAnnotation(object, hashAnnotation, narrowedHash)
	}
	object.SetResourceVersion(live.GetResourceVersion())
	_, _, err := s.handle(heir.resource, heir.key).applyToExisting(ctx, object, live)
	if err == nil {
		s.sightings.noteHeir(heir.key, live.GetAnnotations()[hashAnnotation], object.GetAnnotations()[hashAnnotation])
		s.log.Info("Passed a shared binding on", "object", heir.key.String(), "to", heir.source)
	}
	return err
}

// keepForHeir leaves as it is a binding that could not be passed on, since its heir gives the same access. The source
// is synced again should the heir's grant end or change first.
func (s *sourceSync) keepForHeir(heir rival, err error) {
	s.retry = true
	s.nextChange = validity.Earlier(s.nextChange, heir.expiresAt)
	s.setAlarm()
	message := fmt.Sprintf("it has yet to be passed to %s, which asks for it too: %v", heir.source, err)
	switch m := s.desired[heir.key]; {
	case m != nil && grants.Identical(m.key, m.object, heir.object):
		// This source can go on holding it until its own end.
		m.visited = false
	case m != nil && apierrors.IsConflict(err):
		m.fault = faultf(protocol.ReasonInProgress, "%s", message)
	case m != nil:
		m.fault = faultf(faultOf(err, m.resource).reason, "%s", message)
	case apierrors.IsConflict(err):
		s.pendingDeletion[heir.key] = message
		s.aboutToGo.Insert(heir.key)
	default:
		s.pendingDeletion[heir.key] = message
	}
}
