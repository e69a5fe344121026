package fleet

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/pkg/accessrequest"
)

// This file shows a FleetPermission's children as its clusters, and a request's FleetPermission as the request.

// Parts returns the sources that the hub wrote for this one, and that its status stands for.
func (s SourceStatus) Parts() []SourceStatus { return s.parts }

// IsRecord reports whether the source is a request that has finished.
func (s SourceStatus) IsRecord() bool {
	return s.Kind == KindRequest && s.AtRest() && s.Reason != accessrequest.ReasonAwaitingApproval
}

// isRequestAtRest reports whether a reason is that of a request which waits for people, or has finished.
func isRequestAtRest(reason string) bool {
	phase := fleetwardv1alpha1.RequestPhase(reason)
	return reason == accessrequest.ReasonAwaitingApproval ||
		phase == fleetwardv1alpha1.RequestDenied || phase == fleetwardv1alpha1.RequestReleased || phase == fleetwardv1alpha1.RequestRefused
}

// withParents adds the FleetPermissions and the requests, and moves into them the sources that they have written.
func (s *Snapshot) withParents(sources []SourceStatus) []SourceStatus {
	children := map[Ref][]SourceStatus{}
	for _, ref := range s.refs(KindFleetPermission) {
		children[ref] = nil
	}
	sources = slices.DeleteFunc(sources, func(source SourceStatus) bool {
		parent, isChild := s.parentOf(source.Ref)
		if !isChild || !s.MayList(KindFleetPermission) {
			return false
		}
		children[parent] = append(children[parent], source)
		return true
	})
	parents := map[Ref]SourceStatus{}
	for ref := range children {
		parents[ref] = s.parentStatus(ref, children[ref])
	}
	isShown := func(source SourceStatus) bool {
		mayBeOnUnlistedCluster := source.Kind == KindFleetPermission && !source.listsAllUnready
		return s.onlyCluster == "" || len(source.Clusters) > 0 || mayBeOnUnlistedCluster
	}
	for _, ref := range s.refs(KindRequest) {
		request := s.requestStatus(ref, parents)
		if isShown(request) {
			sources = append(sources, request)
		}
	}
	for _, parent := range parents {
		if isShown(parent) {
			sources = append(sources, parent)
		}
	}
	return sources
}

// parentStatus adds what the children say to a FleetPermission's stored status. They can only make it worse.
func (s *Snapshot) parentStatus(ref Ref, children []SourceStatus) SourceStatus {
	parent := SourceStatus{Ref: ref, Readiness: missingSource, listsAllUnready: true}
	var stored fleetwardv1alpha1.FleetPermissionStatus
	if object := s.objects[ref]; object != nil {
		parent = s.storedStatus(object)
		if parent.Reason != ReasonNotObserved {
			stored = statusOf[fleetwardv1alpha1.FleetPermissionStatus](object)
		}
		parent.listsAllUnready = stored.Summary != nil && int(stored.Summary.Total-stored.Summary.Ready) == len(stored.Clusters)
	}
	unready, isDueToClusters := map[string]Readiness{}, false
	for _, cluster := range stored.Clusters {
		isDueToClusters = isDueToClusters || cluster.Reason == parent.Reason
		if s.onlyCluster == "" || cluster.Name == s.onlyCluster {
			unready[cluster.Name] = Readiness{cluster.Ready, cluster.Reason, cluster.Message}
		}
	}
	for _, child := range children {
		cluster := ClusterStatus{Name: child.Namespace, Readiness: child.Readiness}
		if len(child.Clusters) > 0 {
			cluster.Manifests = child.Clusters[0].Manifests
		}
		listed, isListed := unready[cluster.Name]
		switch {
		case isListed && listed.severity() <= cluster.severity():
			cluster.Readiness = listed
		case cluster.Ready == metav1.ConditionTrue && !parent.listsAllUnready:
			// The child may be ready with an earlier spec.
			cluster.Readiness = parent.Readiness
		}
		delete(unready, cluster.Name)
		parent.Clusters = append(parent.Clusters, cluster)
	}
	for name, readiness := range unready {
		parent.Clusters = append(parent.Clusters, ClusterStatus{Name: name, Readiness: readiness})
	}
	slices.SortFunc(parent.Clusters, func(a, b ClusterStatus) int { return cmp.Or(a.severity()-b.severity(), cmp.Compare(a.Name, b.Name)) })
	parent.parts = children
	if len(parent.Clusters) == 0 {
		return parent
	}
	worst := parent.Clusters[0].Readiness
	// When only one cluster is asked about, the failures of the others are left out.
	isNarrowed := s.onlyCluster != "" && isDueToClusters
	if isNarrowed || parent.isWell() && !worst.isWell() {
		parent.Readiness = worst
	}
	return parent
}

// isWell reports whether a source is ready, or is out of force as it should be.
func (r Readiness) isWell() bool { return r.Ready == metav1.ConditionTrue || r.AtRest() }

// requestStatus returns a request's status, and takes its FleetPermission out of the parents.
func (s *Snapshot) requestStatus(ref Ref, parents map[Ref]SourceStatus) SourceStatus {
	request := newRequest(s.objects[ref], s.now)
	source := SourceStatus{Ref: ref, Readiness: request.State}
	if request.IsFinished() {
		source.Readiness = Readiness{metav1.ConditionFalse, string(request.Phase), request.Summary()}
	}
	parentRef := Ref{KindFleetPermission, ref.Namespace, request.fleetPermission}
	parent, exists := parents[parentRef]
	// A record must not hide a FleetPermission that somebody has put back into force.
	if !exists || request.IsFinished() && !parent.AtRest() {
		return source
	}
	delete(parents, parentRef)
	source.parts, source.Clusters, source.Warnings = []SourceStatus{parent}, parent.Clusters, parent.Warnings
	isNarrowed := s.onlyCluster != "" && request.Phase == fleetwardv1alpha1.RequestActive && source.Reason != ReasonNotObserved
	if isNarrowed || source.isWell() && !parent.isWell() {
		source.Readiness = parent.Readiness
	}
	return source
}
