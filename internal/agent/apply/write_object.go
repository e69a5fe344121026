package apply

import (
	"cmp"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/shared/grants"
	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// writeWithRetry writes a manifest over the object as the watch shows it. If that fails, it reads the object
// from the API server and tries once more.
func (s *sourceSync) writeWithRetry(ctx context.Context, m *manifest) *fault {
	h := s.handle(m.resource, m.key)
	if f := s.watchFault(h.owned.Err(), m.resource); f != nil {
		return f
	}
	if s.mayBeRevoked(m) {
		return faultf(protocol.ReasonInProgress, "it waits for the hub")
	}
	cached := h.cached()
	if f := s.recheckSelection(ctx, m, cached); f != nil {
		return f
	}
	shouldExist := s.inventory[m.key].uid != "" || m.joinedUID != ""
	if cached != nil || !shouldExist {
		if f, err := s.writeByPolicy(ctx, h, m, cached); err == nil {
			return f
		}
	}
	// Either the watch is behind, or the object lacks our label.
	live, err := h.get(ctx)
	if err != nil {
		return faultOf(err, m.resource)
	}
	f, err := s.writeByPolicy(ctx, h, m, live)
	if err != nil {
		return faultOf(err, m.resource)
	}
	return f
}

// writeObject creates, replaces or updates an object, unless it is somebody else's.
func (s *sourceSync) writeObject(ctx context.Context, h handle, m *manifest, live *unstructured.Unstructured) (*fault, error) {
	if live == nil {
		existed := s.inventory[m.key].uid != "" || s.cache.holders[m.key] != ""
		return s.create(ctx, h, m, existed)
	}
	if !s.owns(m.key, live) && !s.handedOver(m.key, live) {
		if f, isShared := s.share(ctx, m, live); isShared {
			return f, nil
		}
		return s.leaveToOwner(m, live), nil
	}
	delete(s.cache.holders, m.key)
	drifted := s.noteOwned(m, live)
	if m.mustBeReplaced(live) {
		return s.replace(ctx, h, m, live, drifted)
	}
	if s.inSync(m, live) {
		return nil, nil
	}
	if f := s.throttle(m, drifted); f != nil {
		return f, nil
	}
	return nil, s.updateInPlace(ctx, h, m, live, drifted)
}

// leaveToOwner reports that somebody else's object has a manifest's name, and waits for that to change.
func (s *sourceSync) leaveToOwner(m *manifest, live *unstructured.Unstructured) *fault {
	s.inventory[m.key].uid = ""
	s.await(m.resource, live)
	return cmp.Or(s.conflictWithMTO(m, live), conflict(m.key, live))
}

// noteOwned notes that a live object is a manifest's. It reports whether a difference between the two
// would be drift, and not a new manifest.
func (s *sourceSync) noteOwned(m *manifest, live *unstructured.Unstructured) (drifted bool) {
	entry := s.inventory[m.key]
	appliedHash := live.GetAnnotations()[hashAnnotation]
	isSameManifest := appliedHash == "" || appliedHash == m.hash()
	drifted = entry.uid != "" && isSameManifest
	entry.uid, m.live = live.GetUID(), live
	return drifted
}

// mustBeReplaced reports whether a role or binding cannot be brought in line by an edit.
func (m *manifest) mustBeReplaced(live *unstructured.Unstructured) bool {
	isTerminating := m.key.IsRBAC() && live.GetDeletionTimestamp() != nil
	changesRole := !m.createOnly() && grants.Rebinds(m.key, m.object, live)
	return isTerminating || changesRole
}

// create records that the source is about to own an object, and then creates it.
func (s *sourceSync) create(ctx context.Context, h handle, m *manifest, drifted bool) (*fault, error) {
	if f := s.namespaceFault(ctx, m.key.Namespace); f != nil {
		s.inventory[m.key].uid = ""
		return f, nil
	}
	if err := s.recordAhead(ctx, m); err != nil {
		message := "its ownership cannot be recorded: " + err.Error()
		return &fault{protocol.ReasonApplyFailed, message, true}, nil //nolint:nilerr // The fault carries the error.
	}
	if f := s.throttle(m, drifted); f != nil {
		return f, nil
	}
	created, err := h.applyIfAbsent(ctx, m.object)
	if err != nil {
		return nil, err
	}
	// A namespace that we have just made contains nothing to sweep up.
	s.inventory[m.key].swept = m.policy.write == asTenantNamespace
	if drifted {
		s.reportRepair(m, created, "deleted")
	}
	s.noteWritten(m, created)
	return nil, nil
}

// replace deletes an object and creates it again. It is for what cannot be edited, such as a roleRef or a quota's
// scopes, and for a role or binding that is being deleted.
func (s *sourceSync) replace(
	ctx context.Context, h handle, m *manifest, live *unstructured.Unstructured, drifted bool,
) (*fault, error) {
	if live.GetDeletionTimestamp() != nil && !grants.Rebinds(m.key, m.object, live) {
		s.await(m.resource, live)
		return terminating(live), nil
	}
	remaining, err := h.remove(ctx, live)
	if err != nil {
		return nil, err
	}
	if remaining != nil {
		s.await(m.resource, remaining)
		return terminating(remaining), nil
	}
	s.inventory[m.key].uid, m.live = "", nil
	return s.create(ctx, h, m, drifted)
}

// namespaceFault says why nothing can be created in a namespace. It makes at most one request for each namespace in a
// sync.
func (s *sourceSync) namespaceFault(ctx context.Context, name string) *fault {
	if name == "" {
		return nil
	}
	if f, known := s.namespaces[name]; known {
		return f
	}
	s.subscription.follow(protocol.NamespaceKey(name))
	var f *fault
	namespace, found := s.subscription.presence(namespaceResource).Get("", name)
	if !found {
		_, err := s.watches.metadata.Resource(namespaceResource.GroupVersionResource).Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			f = faultf(protocol.ReasonNamespaceNotFound, "%v; it is applied once the namespace exists", err)
		}
	} else if namespace.DeletionTimestamp != nil {
		f = faultf(protocol.ReasonNamespaceTerminating, "namespace %q is being deleted", name)
	}
	s.namespaces[name] = f
	return f
}
