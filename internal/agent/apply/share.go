package apply

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/shared/grants"
	"github.com/fleetward/fleetward/internal/shared/priority"
	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// Several permissions may ask for the identical binding. It still has one owner, its holder, which alone writes it.
// The others only check that it is as they want it. share_heirs.go has how a holder passes it on.

// shareState is what a sync has found out about bindings that other permissions ask for too.
type shareState struct {
	// askedBy is nil until rivalsFor needs it.
	askedBy map[protocol.Key][]indexedWork
	// heirs has the bindings that are to be passed on, which the sync must neither prune nor narrow.
	heirs map[protocol.Key]rival
	// inheriting is set if a binding was on its way to this source as the sync began. Its marks may not show that
	// yet, so the sync must confirm no removal.
	inheriting bool
}

// share checks a manifest against a binding that another permission holds. It reports whether the two ask for the same.
// If so, the fault is nil once the binding is in force.
func (s *sourceSync) share(ctx context.Context, m *manifest, live *unstructured.Unstructured) (f *fault, isShared bool) {
	holder := protocol.MarkedOwner(live, m.key)
	if !m.key.IsBinding() || !isPermission(s.source) || !isPermission(holder) {
		return nil, false
	}
	isInForce := live.GetDeletionTimestamp() == nil && grants.Identical(m.key, m.object, live)
	holderAgrees := func(r rival) bool { return r.source == holder && grants.Identical(m.key, m.object, r.object) }
	if !isInForce && !slices.ContainsFunc(s.rivalsFor(ctx, m.key), holderAgrees) {
		s.stopSharing(m.key)
		return nil, false
	}
	s.inventory[m.key].uid = ""
	s.cache.holders[m.key] = holder
	s.await(m.resource, live)
	if !isInForce {
		return faultf(protocol.ReasonInProgress, "it is shared with %s, which has yet to bring it in line", holder), true
	}
	m.live, m.shared = live, true
	if outlasts(m.expiresAt, endOf(live)) {
		s.watches.wake(holder, priority.Change)
	}
	return nil, true
}

// stopSharing tells a binding's holder, if this source shared it, that it may have lost its heir.
func (s *sourceSync) stopSharing(key protocol.Key) {
	if holder := s.cache.holders[key]; holder != "" {
		delete(s.cache.holders, key)
		s.watches.wake(holder, priority.Revocation)
	}
}

// outlasts reports whether one end is later than another. A zero time is no end.
func outlasts(end, other time.Time) bool {
	return !other.IsZero() && (end.IsZero() || end.After(other))
}
