package apply

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// An AppProject or a Template's object has the same name under MTO and here, so it is adopted in place. It loses its
// owner references to MTO's objects, or Kubernetes would delete it with them.

// isMTOs reports whether MTO has made, for this tenant, an object that has the name of one of its manifests.
func (s *sourceSync) isMTOs(key protocol.Key, live *unstructured.Unstructured) bool {
	if s.tenant == "" || protocol.MarkedOwner(live, key) != "" {
		return false
	}
	e := evidenceOf(key, live)
	// Before MTO isolated tenants itself, its manual had a Template make a policy of this name.
	isIsolationTemplate := key.GroupKind() == networkPolicyResource.groupKind() && key.Name == protocol.MTOIsolationPrefix+s.tenant
	return s.makerOf(e) >= mtoForTenant || isIsolationTemplate && e.tenant == ""
}

// withoutMTOsOwners returns the metadata of a merge patch that removes MTO's owner references, and whether there are any.
func (s *sourceSync) withoutMTOsOwners(live *unstructured.Unstructured) (metadata map[string]any, hasAny bool) {
	var e evidence
	e.readMetadata(live)
	if !s.weigh(e).hasMTOsOwner {
		return map[string]any{}, false
	}
	return map[string]any{"ownerReferences": slices.DeleteFunc(live.GetOwnerReferences(), isMTOsOwner)}, true
}

// adoptFromMTO makes an object of MTO's the tenant's, if the take-over is on. It returns the object as it then is.
func (s *sourceSync) adoptFromMTO(
	ctx context.Context, h handle, m *manifest, live *unstructured.Unstructured,
) (*unstructured.Unstructured, error) {
	if !s.mto.isOn() {
		return live, nil
	}
	metadata, hasMTOsOwner := s.withoutMTOsOwners(live)
	if s.owns(m.key, live) || s.isMadeByCluster(m.key) {
		// An MTO that is still running may put its reference back, which is drift like any other.
		if !hasMTOsOwner || s.throttle(m, true) != nil {
			return live, nil
		}
		untied, err := h.patch(ctx, live, nil, metadata)
		if err == nil {
			s.reportRepair(m, untied, "tied to Multi Tenant Operator")
		}
		return untied, err
	}
	if !s.isMTOs(m.key, live) || s.missingDestination(m, live) != "" {
		return live, nil
	}

	wanted, annotations := m.object.GetAnnotations(), map[string]any{}
	for _, name := range []string{
		protocol.OwnerAnnotation, protocol.MadeForAnnotation, protocol.MadeInAnnotation, protocol.RevisionAnnotation,
	} {
		annotations[name] = orNull(wanted[name])
	}
	// MTO lets anybody exempt an object from sync. These marks make it wait for an admin, with its edits intact.
	if hasExemptionLabel(live) && !m.key.GivesAccess() {
		annotations[protocol.MadeInAnnotation], annotations[hashAnnotation] = nil, m.hash()
	}
	metadata["annotations"] = annotations
	metadata["labels"] = map[string]any{protocol.ManagedLabel: "true", protocol.MTOTenantLabel: nil}
	adopted, err := h.patch(ctx, live, nil, metadata)
	if err != nil {
		return nil, err
	}
	s.log.Info("Adopted an object of Multi Tenant Operator", "object", m.key.String())
	// Whatever differs from the manifest now is no drift.
	s.inventory[m.key].uid = ""
	return adopted, nil
}

// missingDestination names a namespace of the tenant that MTO's AppProject lets Argo CD into, and that the manifest
// does not yet. Sandboxes do not count, since a private one never becomes a destination.
func (s *sourceSync) missingDestination(m *manifest, live *unstructured.Unstructured) string {
	if m.component != protocol.MadeForProject {
		return ""
	}
	destinationsOf := func(project *unstructured.Unstructured) (names []string) {
		for _, destination := range mapsIn(valueAt(project.Object, field("spec", "destinations"))) {
			name, _ := destination["namespace"].(string)
			names = append(names, name)
		}
		return names
	}
	wanted := destinationsOf(m.object)
	for _, name := range destinationsOf(live) {
		namespace := s.desired[protocol.NamespaceKey(name)]
		if namespace == nil || slices.Contains(wanted, name) {
			continue
		}
		isOthers := namespace.fault != nil && protocol.IsConflict(namespace.fault.reason)
		if !isOthers && namespace.object.GetAnnotations()[protocol.UserAnnotation] == "" {
			return name
		}
	}
	return ""
}

// conflictWithMTO says more than conflict does about an object that MTO has made, or may have. It may return nil.
func (s *sourceSync) conflictWithMTO(m *manifest, live *unstructured.Unstructured) *fault {
	isMTOs := s.isMTOs(m.key, live)
	isUndecided := protocol.MarkedOwner(live, m.key) == "" && live.GetLabels()[protocol.MTOTenantLabel] == ""
	switch {
	case isMTOs && s.mto.isOn():
		return faultf(protocol.ReasonWaitingForDependency,
			"it is Multi Tenant Operator's, and is adopted once Argo CD can be let into the namespace %s", s.missingDestination(m, live))
	case isMTOs:
		return faultf(protocol.ReasonConflictWithLocalObject, "it is Multi Tenant Operator's, and is left untouched; %s", howToTakeOver)
	case isUndecided && s.mto.isOn():
		return faultf(protocol.ReasonConflictWithLocalObject,
			"%s; if Multi Tenant Operator made it, label it %s=%s", conflict(m.key, live).message, protocol.MTOTenantLabel, s.tenant)
	}
	return nil
}

// untieNamespaces keeps the tenant's namespaces from being deleted together with MTO's Tenant.
func (s *sourceSync) untieNamespaces(ctx context.Context) {
	for _, m := range s.desiredIn("") {
		if !m.key.IsNamespace() || m.live == nil || s.interrupted(ctx) {
			continue
		}
		metadata, hasMTOsOwner := s.withoutMTOsOwners(m.live)
		switch {
		case !hasMTOsOwner || m.live.GetLabels()[protocol.MTOTenantLabel] == protocol.NotMTOs:
			// Nothing of MTO's can take it along.
		case !s.mto.isOn():
			s.mto.tied = append(s.mto.tied, m.key.Name)
		default:
			s.noteStuck(m.key, s.changeMTOs(mtoChange{m.key, "remove its owner reference"}, func() error {
				h := s.handle(namespaceResource, m.key)
				_, err := h.patch(ctx, h.cachedOr(m.live), nil, metadata)
				return err
			}))
		}
	}
}

// untieGroup keeps a Group from being deleted together with MTO's Tenant. It returns why it has not, or "".
func (s *sourceSync) untieGroup(ctx context.Context, group mtoObject) string {
	if !s.weigh(group.evidence).hasMTOsOwner {
		return ""
	}
	h, live, why := s.readMTOs(ctx, group)
	if live == nil {
		return why
	}
	metadata, hasMTOsOwner := s.withoutMTOsOwners(live)
	if !hasMTOsOwner {
		return ""
	}
	metadata["labels"] = s.mtoLabel()
	return s.changeMTOs(mtoChange{group.key, "remove its owner reference"}, func() error {
		_, err := h.patch(ctx, live, nil, metadata)
		return err
	})
}

// mtoLabel keeps an object known as MTO's after an edit that may take the other evidence away.
func (s *sourceSync) mtoLabel() map[string]any {
	return map[string]any{protocol.MTOTenantLabel: s.tenant}
}
