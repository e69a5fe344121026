package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// waiting is the error of a removal that has to wait for something which the agent watches.
type waiting string

func (w waiting) Error() string { return string(w) }

// dueIn returns those of the withdrawn objects that are pruned in a phase, and are still in the inventory.
func (s *sourceSync) dueIn(phase prunePhase, withdrawn []protocol.Key) (due []protocol.Key) {
	for _, key := range withdrawn {
		if entry := s.inventory[key]; entry != nil && entry.removal.phase == phase {
			due = append(due, key)
		}
	}
	return due
}

func (s *sourceSync) pruneAll(ctx context.Context, keys []protocol.Key) {
	for _, key := range keys {
		s.prune(ctx, key)
	}
}

// prune takes one withdrawn object off the cluster and out of the inventory, or notes why it cannot.
func (s *sourceSync) prune(ctx context.Context, key protocol.Key) {
	if s.interrupted(ctx) || s.inventory[key].removal.skipped {
		return
	}
	if s.inventory[key].removal.outlastsRoles && s.hasWithdrawnRole() {
		s.pendingDeletion[key] = "it stays for as long as the roles that it guards"
		return
	}
	if key.IsRBAC() {
		ctx = s.revocationCtx
	}
	r, f := s.resolve(key.GroupKind().WithVersion(""))
	var remaining *unstructured.Unstructured
	var err error
	if f == nil {
		remaining, err = s.deleteOrOrphan(ctx, r, key)
	}
	switch wait, waits := errors.AsType[waiting](err); {
	case waits:
		s.pendingDeletion[key] = wait.Error()
	case err != nil:
		live := s.handle(r, key).cachedOr(remaining)
		s.pendingDeletion[key], s.retry = cmp.Or(stillGranted(key, &unstructured.Unstructured{}, live, err), faultOf(err, r).message), true
	case f != nil && f.reason == protocol.ReasonKindNotFound && s.stillDefined(ctx, key):
		s.pendingDeletion[key] = "its CRD serves no version, so it cannot be deleted"
	case f != nil && f.reason != protocol.ReasonKindNotFound:
		s.pendingDeletion[key], s.retry = f.message, true
	case remaining != nil:
		s.pendingDeletion[key] = terminating(remaining).message
		s.await(r, remaining)
	default:
		// The object is gone or is no longer ours. A deleted CRD takes its objects with it.
		delete(s.inventory, key)
		delete(s.cache.settled, key)
		delete(s.cache.repairs, key)
		delete(s.cache.copies, key)
		s.sightings.forget(key)
	}
}

func (s *sourceSync) hasWithdrawnRole() bool {
	for key := range s.inventory {
		if key.IsRole() && s.desired[key] == nil {
			return true
		}
	}
	return false
}

// stillDefined reports whether a kind that is not served may have a CRD, and so stored objects.
func (s *sourceSync) stillDefined(ctx context.Context, key protocol.Key) bool {
	crds := s.subscription.presence(crdResource)
	for _, listed := range crds.Group(key.Group) {
		crd, err := s.watches.dynamic.Resource(crdResource.GroupVersionResource).Get(ctx, listed.Name, metav1.GetOptions{})
		if err != nil {
			s.retry = true
			return true
		}
		if kind, _, _ := unstructured.NestedString(crd.Object, "status", "acceptedNames", "kind"); kind == key.Kind {
			return true
		}
	}
	return crds.Err() != nil
}

// deleteOrOrphan acts on a withdrawn object if it is still ours. It returns the object if that is still being deleted.
func (s *sourceSync) deleteOrOrphan(
	ctx context.Context, r resource, key protocol.Key,
) (remaining *unstructured.Unstructured, err error) {
	h, entry := s.handle(r, key), s.inventory[key]
	live, err := h.find(ctx)
	if entry.uid == "" && !key.IsRBAC() && apierrors.IsForbidden(err) {
		return nil, nil // an agent that may not read it cannot have created it
	}
	if err != nil || live == nil || !s.owns(key, live) {
		return nil, err
	}
	if entry.removal.awaitsReplacement {
		why, onItsWay := s.awaitedReplacement(key)
		if onItsWay {
			s.aboutToGo.Insert(key)
		}
		if why != "" {
			return nil, waiting(why)
		}
	}
	if entry.removal.byPrunePolicy {
		return s.pruneTenantObject(ctx, h, live)
	}
	// An object whose manifest has become a probe is orphaned. The exception is a role that the hub has stopped
	// defining and now only checks for, which must not go on granting.
	isNowProbed := s.probes.Has(key) && (!key.IsRBAC() || strings.HasPrefix(s.source, handWritten))
	work := s.work(entry.workUID)
	orphanedByWork := work != nil && orphans(work, r.Resource, key)
	if entry.orphan || isNowProbed || orphanedByWork {
		if err := h.unmark(ctx, live, nil); err != nil {
			return nil, fmt.Errorf("releasing it: %w", err)
		}
		return nil, nil
	}
	s.logRemoval(key)
	return h.remove(ctx, live)
}
