package apply

import (
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	k8slabels "k8s.io/apimachinery/pkg/labels"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// A tenant's namespace is patched rather than applied. An apply would own, and so restore or
// remove, the label by which an admin makes a namespace join and leave.

// writeNamespace acts on one view of a tenant's namespace; nil means that there is none.
func (s *sourceSync) writeNamespace(ctx context.Context, h handle, m *manifest, live *unstructured.Unstructured) (*fault, error) {
	entry := s.inventory[m.key]
	if live == nil && m.joinedUID == "" {
		return s.createNamespace(ctx, h, m)
	}
	if f := s.namespaceRefusal(m, live); f != nil {
		entry.uid = ""
		if live != nil {
			s.await(m.resource, live)
		}
		return f, nil
	}
	if m.joinedUID != "" && !s.owns(m.key, live) {
		f, err := s.blockFormerJoiner(ctx, h, live)
		if f == nil && err == nil {
			f, err = s.blockIfBoundEarlier(ctx, live)
		}
		if f != nil || err != nil {
			return f, err
		}
	}
	// An earlier agent did not write this annotation, and adding it is no repair.
	isComplete := live.GetAnnotations()[protocol.TrustedLabelsAnnotation] != ""
	drifted := entry.uid != "" && isComplete && live.GetAnnotations()[hashAnnotation] == m.hash()
	if entry.uid != live.GetUID() {
		entry.swept = false
		s.cache.limitsSwept.Delete(live.GetUID())
	}
	entry.uid, m.live = live.GetUID(), live

	labels, annotations := namespaceChanges(m.object, live)
	if len(labels)+len(annotations) == 0 {
		return nil, nil
	}
	if f := s.throttle(m, drifted); f != nil {
		return f, nil
	}
	patched, err := h.patch(ctx, live, nil, map[string]any{"labels": labels, "annotations": annotations})
	if err != nil {
		return nil, err
	}
	m.live = patched
	if drifted {
		s.reportRepair(m, patched, "changed")
	}
	return nil, nil
}

// createNamespace adds to the manifest what later syncs would otherwise have to patch in.
func (s *sourceSync) createNamespace(ctx context.Context, h handle, m *manifest) (*fault, error) {
	declared := m.object
	// A namespace that turns out to exist is patched by the manifest as it was.
	defer func() { m.object = declared }()
	m.object = declared.DeepCopy()
	if floor := declared.GetAnnotations()[protocol.PodSecurityFloorAnnotation]; floor != "" {
		m.object.SetLabels(k8slabels.Merge(declared.GetLabels(), k8slabels.Set{protocol.PodSecurityLabel: floor}))
	}
	protocol.SetAnnotation(m.object, kindsAnnotation, kindsOf(s.desiredKeysIn(m.key.Name)))
	return s.create(ctx, h, m, s.inventory[m.key].uid != "")
}

// namespaceRefusal says why a live namespace is not the tenant's to use as the manifest describes.
func (s *sourceSync) namespaceRefusal(m *manifest, live *unstructured.Unstructured) *fault {
	if live == nil {
		return faultf(protocol.ReasonNamespaceLeft, "it has been deleted")
	}
	label, annotations := live.GetLabels()[protocol.TenantLabel], live.GetAnnotations()
	joined, user := m.joinedUID != "", annotations[protocol.UserAnnotation]
	hasLeft := live.GetUID() != m.joinedUID || label != s.tenant || annotations[protocol.ReleasedAnnotation] == s.tenant
	switch owner := protocol.MarkedOwner(live, m.key); {
	case joined && hasLeft:
		return faultf(protocol.ReasonNamespaceLeft, "it no longer belongs to the tenant by its label")
	case owner != "" && owner != s.source:
		return conflict(m.key, live)
	case !s.owns(m.key, live) && label == "":
		return faultf(protocol.ReasonConflictWithLocalObject,
			"it exists without the label %s=%s; it is left untouched until an admin labels it", protocol.TenantLabel, s.tenant)
	case !s.owns(m.key, live) && label != s.tenant:
		return faultf(protocol.ReasonConflictWithSource, "it is labelled for %s/%s", protocol.KindTenant, label)
	case !joined && user != m.object.GetAnnotations()[protocol.UserAnnotation]:
		return faultf(protocol.ReasonConflictWithLocalObject,
			"its annotation %s is %q: a sandbox stays with its user", protocol.UserAnnotation, user)
	}
	return nil
}

// namespaceChanges returns the merge patches that set what a manifest has, and remove what the
// last one had and this one does not.
func namespaceChanges(want, live *unstructured.Unstructured) (labels, annotations map[string]any) {
	current := live.GetAnnotations()
	ownLabels := protocol.SplitList(current[protocol.OwnLabelsAnnotation])
	wantedLabels := want.GetLabels()
	floor, lastFloor := want.GetAnnotations()[protocol.PodSecurityFloorAnnotation], current[protocol.PodSecurityFloorAnnotation]
	level := live.GetLabels()[protocol.PodSecurityLabel]
	levelIsOurs := slices.Contains(ownLabels, protocol.PodSecurityLabel) || lastFloor != "" && level == lastFloor
	if levelIsOurs {
		ownLabels = append(ownLabels, protocol.PodSecurityLabel)
	}
	if floor != "" && (levelIsOurs || !isStricter(level, floor)) {
		wantedLabels = k8slabels.Merge(wantedLabels, k8slabels.Set{protocol.PodSecurityLabel: floor})
	}
	ownAnnotations := protocol.SplitList(current[protocol.OwnAnnotationsAnnotation])
	ownAnnotations = slices.AppendSeq(ownAnnotations, maps.Keys(protocol.RestrictionsOn(live)))
	return keyChanges(wantedLabels, live.GetLabels(), ownLabels),
		keyChanges(want.GetAnnotations(), current, append(ownAnnotations,
			protocol.HibernationAnnotation, protocol.MeteredAnnotation, protocol.PricedDevicesAnnotation,
			protocol.PodSecurityFloorAnnotation, protocol.JoinedToAnnotation, protocol.FollowsAnnotation,
			protocol.ReleasedAnnotation, protocol.ReleasedFromAnnotation, protocol.UserAnnotation,
			protocol.AwaitsAnnotation, protocol.OwnLabelsAnnotation, protocol.OwnAnnotationsAnnotation))
}

// keyChanges returns the merge patch that sets the wanted labels or annotations, and removes the others that are ours.
func keyChanges(want, live map[string]string, ours []string) map[string]any {
	patch := map[string]any{}
	for _, key := range ours {
		if _, found := live[key]; found && key != protocol.TenantLabel {
			patch[key] = nil
		}
	}
	for key, value := range want {
		if have, found := live[key]; found && have == value {
			delete(patch, key)
		} else {
			patch[key] = value
		}
	}
	return patch
}

// writePlanAndRestrictions gives a tenant's namespace its hibernation plan and its restrictions when the rest of its
// manifest cannot be written. Otherwise it could not be woken, and its members would keep what a restriction has taken.
func (s *sourceSync) writePlanAndRestrictions(ctx context.Context, m *manifest) {
	if m.policy.write != asTenantNamespace {
		return
	}
	h := s.handle(namespaceResource, m.key)
	live, err := h.cached(), error(nil)
	if live == nil && s.inventory[m.key].uid != "" {
		live, err = h.get(ctx)
	}
	if live != nil && s.owns(m.key, live) && live.GetLabels()[protocol.TenantLabel] == s.tenant {
		changes := planAndRestrictionChanges(m.object, live)
		if len(changes) > 0 {
			_, err = h.patch(ctx, live, nil, map[string]any{"annotations": changes})
		}
	}
	if err != nil {
		s.fail(err)
	}
}

func planAndRestrictionChanges(want, live *unstructured.Unstructured) map[string]any {
	wanted := protocol.RestrictionsOn(want)
	if plan := want.GetAnnotations()[protocol.HibernationAnnotation]; plan != "" {
		wanted[protocol.HibernationAnnotation] = plan
	}
	ours := slices.AppendSeq([]string{protocol.HibernationAnnotation}, maps.Keys(protocol.RestrictionsOn(live)))
	return keyChanges(wanted, live.GetAnnotations(), ours)
}

// isStricter compares two pod security levels. An unknown one is the weakest.
func isStricter(level, other string) bool {
	levels := []string{"privileged", "baseline", "restricted"}
	return slices.Index(levels, level) > slices.Index(levels, other)
}

// recheckNamespace asks the API server, before anybody is bound in a namespace, whether it is
// still the tenant's. The watch may be behind.
func (s *sourceSync) recheckNamespace(ctx context.Context, name string) *fault {
	if f, known := s.rechecked[name]; known || name == "" {
		return f
	}
	var f *fault
	live, err := s.watches.metadata.Resource(namespaceResource.GroupVersionResource).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		f = faultOf(err, namespaceResource)
	} else if live.UID != s.inventory[protocol.NamespaceKey(name)].uid || live.Labels[protocol.TenantLabel] != s.tenant {
		f = &fault{protocol.ReasonInProgress, "its namespace has just changed", true}
	}
	s.rechecked[name] = f
	return f
}
