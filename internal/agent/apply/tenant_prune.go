package apply

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// pruneTenantObject deletes, or leaves behind, a withdrawn object that is no role or binding.
func (s *sourceSync) pruneTenantObject(
	ctx context.Context, h handle, live *unstructured.Unstructured,
) (remaining *unstructured.Unstructured, err error) {
	entry := s.inventory[h.key]
	prunePolicy := s.prunePolicyFor(entry)
	switch {
	case h.key.IsNamespace():
		return s.pruneNamespace(ctx, h, live, prunePolicy)
	case entry.component == protocol.MadeForProject:
		return s.pruneProject(ctx, h, live, prunePolicy)
	case s.copyGoes(h.key, prunePolicy):
		return s.removeCopy(ctx, h, live)
	case h.key.IsOpenShiftRBAC():
		// It is deleted, since access is never left behind.
	case h.key.GroupKind() == claimKind, !slices.Contains(prunePolicy.Namespaces, h.key.Namespace), s.probes.Has(h.key):
		return nil, s.leaveBehind(ctx, h, live)
	case s.isMadeByCluster(h.key):
		return nil, takeOutOurFields(ctx, h, live)
	}
	s.log.V(1).Info("Deleting", "object", h.key.String())
	return h.remove(ctx, live)
}

// leaveBehind marks an object so that a tenant can later take it back, or find that it is no longer wanted.
func (s *sourceSync) leaveBehind(ctx context.Context, h handle, live *unstructured.Unstructured) error {
	annotations := map[string]any{
		protocol.KeptAnnotation:    protocol.KeptMark(h.key),
		protocol.KeptByAnnotation:  s.tenant,
		protocol.MadeInAnnotation:  h.key.Namespace,
		protocol.MadeForAnnotation: orNull(s.inventory[h.key].component),
	}
	// The digest keeps the exemption valid, so that the object's edits stay when the tenant returns.
	if isExemptedByAdmin(live) {
		annotations[hashAnnotation] = live.GetAnnotations()[hashAnnotation]
	}
	return h.unmark(ctx, live, annotations)
}

// undeliveredReplacement says why a withdrawn protection has to stay although no manifest at hand may replace it,
// or returns "". Its replacement may be in a work that has yet to arrive, or that the hub cannot render.
func (s *sourceSync) undeliveredReplacement(key protocol.Key) string {
	if !key.IsProtection() {
		return ""
	}
	if !s.complete() {
		return "it stays until the source's other works arrive"
	}
	for _, component := range s.prunePolicyFor(s.inventory[key]).Keep {
		if isLimit(key) == (component == protocol.MadeForQuota) {
			return "it stays while a Quota or Template that may replace it cannot be used"
		}
	}
	return ""
}
