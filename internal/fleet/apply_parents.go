package fleet

import (
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/pkg/accessrequest"
	"github.com/fleetward/fleetward/pkg/fleetpermission"
	"github.com/fleetward/fleetward/pkg/tenant"
)

// This file has what FleetPermissions, policies and requests add to applying some files.

func isHubAnnotation(key string) bool {
	return tenant.IsHubAnnotation(key) || fleetpermission.IsHubAnnotation(key)
}

// finishApplying runs on a snapshot that has just got the documents, and takes the snapshot from before that.
func (s *Snapshot) finishApplying(before *Snapshot, applied []*Document, prune bool) {
	inFiles, changedKinds := sets.New[Ref](), sets.New[string]()
	for _, document := range applied {
		inFiles.Insert(refOf(document.Object))
		changedKinds.Insert(document.Object.GetKind())
	}
	if prune {
		s.pruneParents(before, inFiles)
		changedKinds.Insert(KindFleetPermission, KindPolicy)
	}
	s.indexParents()
	s.assumed = append(s.assumed, s.Omissions()...)
	for kind := range changedKinds.Intersection(s.forbidden) {
		s.unforeseen = append(s.unforeseen, fmt.Sprintf("the hub's %s cannot be listed, so what the files change in them is not known",
			Resources[kind].Resource))
	}
	for ref := range inFiles {
		stored := before.objects[ref]
		isUnchanged := stored != nil && reflect.DeepEqual(stored.Object["spec"], s.objects[ref].Object["spec"])
		parent, isChild := s.parentOf(ref)
		switch {
		case isUnchanged:
			// Applying it does nothing.
		case isChild && s.objects[parent] != nil:
			s.assumed = append(s.assumed, fmt.Sprintf("%s: %s", ref, editsAreUndone(parent)))
		case ref.Kind == KindRequest:
			s.unforeseen = append(s.unforeseen, fmt.Sprintf("%s: %s", ref, s.effectOfRequest(ref)))
		}
	}
}

func editsAreUndone(parent Ref) string {
	return fmt.Sprintf("the hub writes it for %s, and undoes any edit", parent)
}

// pruneParents deletes the FleetPermissions and policies that are not in the files. Nobody keeps in files what the hub
// writes, so children and requests' grants stay, unless they go with their parent or their policy.
func (s *Snapshot) pruneParents(before *Snapshot, inFiles sets.Set[Ref]) {
	for ref, object := range before.objects {
		isWrittenByHub := before.originOf(ref) != ref
		switch {
		case inFiles.Has(ref):
			// It has been applied.
		case isWrittenByHub:
			s.objects[ref] = object
		case ref.Kind == KindFleetPermission || ref.Kind == KindPolicy:
			s.objects[ref] = beingDeleted(object)
		}
	}
}

// effectOfRequest says what a new or edited request may lead to. That depends on who applies it, and on approvers.
func (s *Snapshot) effectOfRequest(ref Ref) string {
	request, _ := decodeParts[fleetwardv1alpha1.AccessRequest](s.objects[ref]) // The files have passed the CRD's rules.
	spec := request.Spec
	policy := s.policy(Ref{KindPolicy, ref.Namespace, spec.Policy})
	faults := accessrequest.CheckRequest(request, policy)
	switch {
	case len(faults) > 0:
		return "the hub will refuse it: " + faults[0].Field + ": " + faults[0].Message
	case len(spec.Decisions) > 0:
		return "its decisions count only if their own users add them"
	case policy == nil:
		return fmt.Sprintf("it grants nothing while there is no AccessPolicy %q", spec.Policy)
	}
	offer := offerOf(policy, slices.Sorted(slices.Values(spec.Clusters)))
	where := "the policy's clusters"
	if len(spec.Clusters) > 0 {
		where = offer.where()
	}
	return fmt.Sprintf("if the hub takes it, User/%s gains %s on %s for %s, %s",
		spec.User, offer.role(), where, FormatDuration(spec.Duration.Duration), offer.condition())
}
