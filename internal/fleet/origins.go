package fleet

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/pkg/accessrequest"
	"github.com/fleetward/fleetward/pkg/fleetpermission"
)

// An AccessRequest writes a FleetPermission, the parent, and that writes a ClusterPermission, a child, for each
// cluster. This file traces a child back to the object that somebody wrote, which is its origin.

// withoutKind says what is missing for a caller who may not list a kind. Rights that predate these kinds keep working.
var withoutKind = map[string]string{
	KindFleetPermission: "they are known only by the ClusterPermissions that the hub has written for them",
	KindPolicy:          "who may ask for access, and how that limits grants, is left out",
	KindRequest:         "they are known only by their grants",
}

// MayList is false for a kind that the hub has refused to list.
func (s *Snapshot) MayList(kind string) bool { return !s.forbidden.Has(kind) }

// Omissions says what the snapshot lacks because the caller may not list it.
func (s *Snapshot) Omissions() []string {
	var omissions []string
	for _, kind := range sets.List(s.forbidden) {
		omissions = append(omissions, fmt.Sprintf("you may not list %s, so %s", Resources[kind].GroupResource(), withoutKind[kind]))
	}
	return omissions
}

// indexParents must run after each change of the snapshot's objects.
func (s *Snapshot) indexParents() {
	s.parentsByChildName = map[string]Ref{}
	for _, ref := range s.refs(KindFleetPermission) {
		s.parentsByChildName[fleetpermission.ChildName(types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name})] = ref
	}
}

// parentOf returns the FleetPermission whose child a source is. Either of the two may be missing.
func (s *Snapshot) parentOf(source Ref) (parent Ref, isChild bool) {
	if source.Kind != KindPermission {
		return Ref{}, false
	}
	object := s.objects[source]
	if object == nil {
		parent, isChild = s.parentsByChildName[source.Name]
		return parent, isChild
	}
	name, isChild := fleetpermission.ParentOf(object)
	return Ref{KindFleetPermission, name.Namespace, name.Name}, isChild
}

// requestOf returns the AccessRequest whose grant a FleetPermission carries. The request may be missing.
func (s *Snapshot) requestOf(parent Ref) (request Ref, isGrant bool) {
	object := s.objects[parent]
	if object == nil || parent.Kind != KindFleetPermission {
		return Ref{}, false
	}
	name, isGrant := accessrequest.RequestOf(object)
	return Ref{KindRequest, parent.Namespace, name}, isGrant
}

// originOf returns the object that somebody wrote, and from which the hub made a source. That is mostly the source itself.
func (s *Snapshot) originOf(source Ref) Ref {
	if parent, isChild := s.parentOf(source); isChild {
		source = parent
	}
	if request, isGrant := s.requestOf(source); isGrant {
		return request
	}
	return source
}

// originNamed is originOf for the name by which a cluster knows a source.
func (s *Snapshot) originNamed(cluster, source string) string {
	name, isPermission := strings.CutPrefix(source, KindPermission+"/")
	if !isPermission {
		return source
	}
	return s.originOf(Ref{KindPermission, cluster, name}).source()
}
