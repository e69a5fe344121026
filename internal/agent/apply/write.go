package apply

import (
	"cmp"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// reconcile brings one object in line with its manifest, after the objects that it needs. It acts once in a sync.
// If the object cannot be written, the access that the manifest no longer grants is still taken away.
func (s *sourceSync) reconcile(ctx context.Context, m *manifest) {
	if m.visited || s.interrupted(ctx) {
		return
	}
	m.visited = true
	if m.key == protocol.Placeholder {
		return
	}
	if m.readOnly() && m.refusal == nil {
		m.fault = s.runProbe(ctx, m)
		return
	}
	m.fault = s.yieldToKlusterlet(ctx, m)
	if m.fault != nil {
		return
	}
	if m.policy.checksDestinations {
		s.dropLostDestinations(ctx, m)
	}

	var isUnsafe bool
	m.fault = m.refusal
	if m.fault == nil {
		m.fault, isUnsafe = s.reconcileNeeds(ctx, m)
	}
	// An interrupted sync has skipped what the manifest needs, so it does not know whether that is in place.
	if s.interrupted(ctx) {
		return
	}
	if m.fault == nil {
		m.fault = s.writeAndVerify(ctx, m)
	}

	isUnwritten := m.fault != nil && m.fault.reason != protocol.ReasonContested
	if isUnwritten && s.desired[m.key] == m {
		s.narrow(s.revocationCtx, m, isUnsafe)
		s.writePlanAndRestrictions(ctx, m)
	}
}

// writeAndVerify writes a manifest's object, and checks that the write has had its effect.
func (s *sourceSync) writeAndVerify(ctx context.Context, m *manifest) *fault {
	if m.policy.write == asCopy {
		return s.reconcileCopy(ctx, m)
	}
	if m.policy.runsOnce {
		s.sightings.expectRun(m.key)
	}
	if f := s.writeWithRetry(ctx, m); f != nil {
		return f
	}
	if f := m.storedOtherGrants(); f != nil {
		return f
	}
	switch {
	case m.policy.runsOnce && m.live != nil:
		return s.noteRun(ctx, m)
	case m.policy.verifiesEnforcement:
		return s.verifyEnforced(ctx, m)
	}
	return nil
}

// needsOf returns what must be in place before a manifest is written: its namespace, if its policy says so; a
// binding's namespace and role, if they are the source's; and what the manifest declares.
func (s *sourceSync) needsOf(m *manifest) []protocol.Key {
	var own []protocol.Key
	namespace := protocol.NamespaceKey(m.key.Namespace)
	bindsInOwnNamespace := m.key.IsBinding() && s.desired[namespace] != nil
	if m.policy.needsOwnNamespace || bindsInOwnNamespace {
		own = append(own, namespace)
	}
	if m.key.IsBinding() && s.desired[protocol.BoundRole(m.object)] != nil {
		own = append(own, protocol.BoundRole(m.object))
	}
	return append(own, m.needs...)
}

// reconcileNeeds reconciles what a manifest needs, and returns a fault if any of it is not in place. The flag isUnsafe
// says that the object must not stay meanwhile: a binding, for one, whose namespace or role is somebody else's.
func (s *sourceSync) reconcileNeeds(ctx context.Context, m *manifest) (unmet *fault, isUnsafe bool) {
	for _, key := range s.needsOf(m) {
		need := s.desired[key]
		if need == nil {
			unmet = faultf(protocol.ReasonWaitingForDependency, "it waits for %s, %s", key, protocol.NotDelivered)
			continue
		}
		s.reconcile(ctx, need)
		switch {
		case need.fault != nil && need.fault.reason == protocol.ReasonInProgress:
			unmet = cmp.Or(unmet, need.fault)
		case need.fault != nil:
			unmet = faultf(protocol.ReasonWaitingForDependency, "it waits for %s: %s", key, need.fault.message)
			if protocol.IsConflict(need.fault.reason) {
				return unmet, m.key.IsBinding() || m.policy.unsafeWithoutNeeds
			}
		case need.live == nil:
			unmet = faultf(protocol.ReasonWaitingForDependency, "it waits for %s, which in turn waits for it", key)
		case quotaPending(need.live):
			unmet = cmp.Or(unmet, faultf(protocol.ReasonInProgress, "it waits for %s to be enforced", key))
		}
	}
	hasFailed := unmet != nil && unmet.reason != protocol.ReasonInProgress
	return unmet, hasFailed && m.policy.unsafeWithoutNeeds
}

// runProbe reads the object of a read-only manifest.
func (s *sourceSync) runProbe(ctx context.Context, m *manifest) *fault {
	answer, watchErr := s.subscription.existenceOf(m.resource, m.key)
	if f := s.watchFault(watchErr, m.resource); f != nil {
		return f
	}
	var err error
	if answer != knownAbsent {
		h := handle{key: m.key, client: s.watches.dynamic.Resource(m.resource.GroupVersionResource).Namespace(m.key.Namespace)}
		m.live, err = h.get(ctx)
	}
	switch {
	case err != nil:
		return faultOf(err, m.resource)
	case m.live == nil:
		return faultf(protocol.ReasonNotFound, "it does not exist")
	}
	return nil
}

// watchFault explains a watch that will not recover by itself.
func (s *sourceSync) watchFault(err error, r resource) *fault {
	switch {
	case apierrors.IsNotFound(err):
		return s.kindMissing(r.GroupVersion().WithKind(r.kind))
	case apierrors.IsForbidden(err):
		return faultOf(err, r)
	}
	return nil
}
