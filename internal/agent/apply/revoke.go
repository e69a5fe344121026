package apply

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/shared/grants"
	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// revoke takes access away from subjects. Renamed bindings go last, because their successors must be written first.
func (s *sourceSync) revoke(ctx context.Context, withdrawn []protocol.Key) {
	renamed := s.revokeWithdrawn(ctx, withdrawn)
	s.narrowEdited(ctx)
	s.reconcileEditedRoles(ctx)
	s.exchangeRenamed(ctx, withdrawn, renamed)
}

// revokeWithdrawn prunes the withdrawn objects that give subjects access. A binding whose subjects move to new
// bindings, as in a rename or a demotion, is only narrowed for now. It is returned with those new bindings.
func (s *sourceSync) revokeWithdrawn(ctx context.Context, withdrawn []protocol.Key) (renamed map[protocol.Key][]*manifest) {
	if len(withdrawn) == 0 {
		return nil
	}
	renamed = map[protocol.Key][]*manifest{}
	next := s.successors()
	for _, key := range withdrawn {
		switch s.inventory[key].removal.phase {
		case atOnce:
			s.prune(ctx, key)
		case afterRoles:
			s.revokeProject(ctx, key)
		case withBindings:
			r, _ := s.resolve(key.GroupKind().WithVersion(""))
			h := s.handle(r, key)
			manifests := next.of(key, h.cached())
			if len(manifests) == 0 {
				s.prune(ctx, key)
				continue
			}
			renamed[key] = manifests
			s.narrowRenamed(ctx, h, manifests)
		default:
			// It is pruned in a later phase.
		}
	}
	return renamed
}

// narrowEdited takes out the subjects that edited manifests no longer list. A subject on its way out must not
// wait for a slow grant, or meet a role that the same edit widens.
func (s *sourceSync) narrowEdited(ctx context.Context) {
	for _, m := range s.ordered {
		listsSubjects := m.policy.narrow == bySubjects || m.policy.narrow == byProjectRoles
		if listsSubjects && s.edited(m) && !s.hasHeir(m.key) && !s.interrupted(ctx) {
			s.narrow(s.revocationCtx, m, false)
		}
	}
}

func (s *sourceSync) reconcileEditedRoles(ctx context.Context) {
	for _, m := range s.ordered {
		if m.key.IsRole() && s.edited(m) {
			s.reconcile(ctx, m)
		}
	}
}

// exchangeRenamed writes the successors of each renamed binding, and then prunes it.
func (s *sourceSync) exchangeRenamed(ctx context.Context, withdrawn []protocol.Key, renamed map[protocol.Key][]*manifest) {
	for _, key := range withdrawn {
		if len(renamed[key]) == 0 {
			continue
		}
		// Some of its subjects may move to a binding that exists already.
		s.reconcileExisting(ctx, s.desiredIn(key.Namespace), protocol.Key.IsBinding)
		for _, m := range renamed[key] {
			s.reconcile(ctx, m)
		}
		s.prune(ctx, key)
	}
}

// narrowRenamed takes out of a withdrawn binding the subjects that move to no other.
func (s *sourceSync) narrowRenamed(ctx context.Context, h handle, successors []*manifest) {
	live := h.cached()
	if live == nil || !s.owns(h.key, live) || s.inventory[h.key].orphan || s.inventory[h.key].removal.skipped || s.interrupted(ctx) {
		return
	}
	var subjects []any
	for _, m := range s.desiredIn(h.key.Namespace) {
		sameRole := m.key.IsBinding() && !grants.Rebinds(m.key, m.object, live)
		if sameRole || slices.Contains(successors, m) {
			subjects = append(subjects, grants.Of(m.key, m.object)...)
		}
	}
	want := &unstructured.Unstructured{Object: map[string]any{
		"metadata": live.Object["metadata"], "roleRef": live.Object["roleRef"], "subjects": subjects,
	}}
	if kept, fewer := grants.Narrowed(h.key, want, live); fewer {
		// The binding is pruned later in this sync, which reports a refusal.
		_, _ = h.setGrants(s.revocationCtx, live, kept)
	}
}

// narrow takes from an object of ours the access that its manifest no longer grants, and adds nothing. An object that
// is unsafe is removed whole. If somebody keeps access, m.unrevoked says who.
func (s *sourceSync) narrow(ctx context.Context, m *manifest, isUnsafe bool) {
	entry := s.inventory[m.key]
	if m.policy.narrow == givesNoAccess || m.createOnly() || entry == nil {
		return
	}
	r, f := s.resolve(m.key.GroupKind().WithVersion(""))
	if f != nil {
		return
	}
	m.unrevoked = ""
	h := s.handle(r, m.key)
	live := h.cached()
	var err error
	if live == nil && entry.uid != "" {
		live, err = h.get(ctx)
	}
	switch {
	case live == nil || !s.owns(m.key, live):
		// There is nothing of ours to narrow.
	case m.policy.narrow == byProjectRoles:
		err = narrowProject(ctx, h, m, live)
	case isUnsafe || grants.Rebinds(m.key, m.object, live):
		err = s.removeGrants(ctx, h, m, live)
	default:
		err = s.narrowGrants(ctx, h, m, live)
	}
	if err != nil {
		s.fail(err)
		m.unrevoked = stillGranted(m.key, m.object, h.cachedOr(live), err)
		if live == nil || apierrors.IsConflict(err) {
			m.unrevoked = "it has to be read again, and may still give access that was withdrawn"
		}
	}
}

// narrowGrants edits an RBAC object. If the cluster refuses every edit, it deletes the object, which
// the next sync creates afresh.
func (s *sourceSync) narrowGrants(ctx context.Context, h handle, m *manifest, live *unstructured.Unstructured) error {
	kept, fewer := grants.Narrowed(m.key, m.object, live)
	if !fewer {
		return nil
	}
	_, err := h.setGrants(ctx, live, kept)
	updateFailed := m.fault != nil
	if !updateFailed || !isRefusal(err) || grants.Excess(m.key, m.object, live) == "" {
		return err
	}
	s.retry = true
	return s.removeGrants(ctx, h, m, live)
}

func (s *sourceSync) removeGrants(ctx context.Context, h handle, m *manifest, live *unstructured.Unstructured) error {
	remaining, err := h.remove(ctx, live)
	if remaining == nil {
		s.inventory[m.key].uid, m.live = "", nil
	}
	return err
}

// stillGranted says who keeps which role because of an error, or returns "" if nobody does.
func stillGranted(key protocol.Key, want, live *unstructured.Unstructured, err error) string {
	if live == nil || apierrors.IsConflict(err) {
		return ""
	}
	excess := grants.Excess(key, want, live)
	if excess == "" {
		return ""
	}
	return fmt.Sprintf("%s: %v", excess, err)
}

// successors indexes the bindings yet to be created by the subjects that they will serve.
type successors map[string][]*manifest

func (s *sourceSync) successors() successors {
	index := successors{}
	for key, m := range s.desired {
		if key.IsBinding() && s.inventory[key].uid == "" {
			for _, subject := range grants.IDs(key, m.object) {
				index[key.Namespace+"/"+subject] = append(index[key.Namespace+"/"+subject], m)
			}
		}
	}
	return index
}

// of returns the new bindings that take over from a withdrawn one.
func (s successors) of(key protocol.Key, live *unstructured.Unstructured) []*manifest {
	if live == nil {
		return nil
	}
	var found []*manifest
	for _, subject := range grants.IDs(key, live) {
		for _, m := range s[key.Namespace+"/"+subject] {
			if !slices.Contains(found, m) {
				found = append(found, m)
			}
		}
	}
	return found
}
