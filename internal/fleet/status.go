package fleet

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/pkg/work"
)

// These reasons are never stored. Only a reader of the hub can give them.
const (
	ReasonNotObserved   = "NotObserved"
	ReasonSourceMissing = "SourceMissing"
)

// Readiness is a Ready condition.
type Readiness struct {
	Ready   metav1.ConditionStatus `json:"ready"`
	Reason  string                 `json:"reason,omitempty"`
	Message string                 `json:"message,omitempty"`
}

// severity orders lines for display, lowest first: failed, under way, unknown, and ready or at rest.
func (r Readiness) severity() int {
	switch {
	case r.Ready == metav1.ConditionTrue || r.AtRest():
		return 3
	case r.Ready == metav1.ConditionUnknown:
		return 2
	case isUnderWay(r.Reason):
		return 1
	}
	return 0
}

// Failing tells a failure from what is under way or not known.
func (r Readiness) Failing() bool { return r.severity() == 0 }

// SourceStatus is the state of one object that admins write, with its clusters and their manifests.
type SourceStatus struct {
	Ref
	Readiness
	// Faults are in the spec, and concern every cluster.
	Faults []v1beta2.InvalidEntry `json:"faults,omitempty"`
	// Warnings are those of the conditions Warning and Unsupported. They make nothing unready.
	Warnings []string        `json:"warnings,omitempty"`
	Clusters []ClusterStatus `json:"clusters,omitempty"`

	// listsAllUnready is set if the stored status lists every cluster that is not ready. Any other cluster is then
	// ready.
	listsAllUnready bool
	parts           []SourceStatus
}

// Compare puts failures first.
func (s SourceStatus) Compare(other SourceStatus) int {
	return cmp.Or(s.severity()-other.severity(), s.compare(other.Ref))
}

var missingSource = Readiness{metav1.ConditionFalse, ReasonSourceMissing,
	"it is not on the hub; what it granted stays until it is restored, or for the grace period"}

// ClusterStatus is a source's state on one cluster.
type ClusterStatus struct {
	Name string `json:"name"`
	Readiness
	// Hibernation is the cluster's last report on a Tenant that has a schedule.
	Hibernation *fleetwardv1alpha1.HibernationState `json:"hibernation,omitempty"`
	// Leftovers are a Tenant's namespaces there that are released or being deleted.
	Leftovers *v1beta2.LeftoverNamespaces `json:"leftovers,omitempty"`
	Manifests []ManifestStatus            `json:"manifests,omitempty"`
}

// ManifestStatus is one object's state.
type ManifestStatus struct {
	Ref
	State   State  `json:"state"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
}

// Status returns a tree for each object that admins write, and for each that is missing and still
// has works. Failures come first at every level.
func (s *Snapshot) Status() []SourceStatus {
	worksOf := map[Ref][]*work.SourceWorks{}
	for _, cluster := range s.clusterNames() {
		for _, works := range s.worksOn(cluster) {
			worksOf[sourceOf(works)] = append(worksOf[sourceOf(works)], works)
		}
	}
	sources := []SourceStatus{}
	for ref, object := range s.objects {
		_, written := Resources[ref.Kind]
		isAddedLater := ref.Kind == KindFleetPermission || ref.Kind == KindRequest
		if !written || isAddedLater {
			continue
		}
		source := s.withWorks(s.storedStatus(object), worksOf[ref])
		mayBeOnUnlistedCluster := source.Kind == KindTenant && !source.listsAllUnready
		if s.onlyCluster == "" || len(source.Clusters) > 0 || mayBeOnUnlistedCluster {
			sources = append(sources, source)
		}
	}
	for ref := range worksOf {
		if s.objects[ref] == nil && isSource(ref.Kind) {
			sources = append(sources, s.withWorks(SourceStatus{Ref: ref, Readiness: missingSource, listsAllUnready: true}, worksOf[ref]))
		}
	}
	sources = s.withParents(sources)
	slices.SortFunc(sources, SourceStatus.Compare)
	return sources
}

// withWorks adds what the source's works say. They list the objects that a status has no room for, and they stay
// current while a stopped hub's status does not.
func (s *Snapshot) withWorks(source SourceStatus, worksOf []*work.SourceWorks) SourceStatus {
	if s.onlyCluster != "" {
		source.Clusters = slices.DeleteFunc(source.Clusters, func(cluster ClusterStatus) bool { return cluster.Name != s.onlyCluster })
	}
	listed := map[string]int{}
	for i, cluster := range source.Clusters {
		listed[cluster.Name] = i
	}
	for _, works := range worksOf {
		at, found := listed[works.Cluster]
		if !found {
			at = len(source.Clusters)
			unlisted := ClusterStatus{Name: works.Cluster, Readiness: Readiness{Ready: metav1.ConditionTrue}}
			source.Clusters = append(source.Clusters, unlisted)
			if !source.listsAllUnready {
				source.Clusters[at].Readiness = source.Readiness
			}
		}
		source.Clusters[at].addWorks(works, s.stalenessOf(works))
	}
	for _, cluster := range source.Clusters {
		slices.SortStableFunc(cluster.Manifests, compareManifests)
	}
	slices.SortFunc(source.Clusters, func(a, b ClusterStatus) int {
		return cmp.Or(a.severity()-b.severity(), cmp.Compare(a.Name, b.Name))
	})
	if len(source.Clusters) == 0 {
		return source
	}
	worst := source.Clusters[0].Readiness
	// When only one cluster is asked about, the failures of the others are left out.
	isNarrowed := s.onlyCluster != "" && source.Kind == KindTenant && source.Reason != ReasonSourceMissing
	switch {
	case isNarrowed && len(source.Faults) > 0:
		source.Message = messageOf(source.Faults)
	case isNarrowed, source.Ready == metav1.ConditionTrue && worst.Ready != metav1.ConditionTrue:
		source.Readiness = worst
	}
	return source
}

func messageOf(faults []v1beta2.InvalidEntry) string {
	messages := make([]string, len(faults))
	for i, fault := range faults {
		messages[i] = fault.Field + ": " + fault.Message
	}
	return strings.Join(messages, "; ")
}

// Key identifies the manifest's object on its cluster.
func (m ManifestStatus) Key() work.Key {
	return work.Key{Kind: m.Kind, Namespace: m.Namespace, Name: m.Name}
}

// IsKnockOn reports whether the manifest has failed only because one that it needs has.
func (m ManifestStatus) IsKnockOn() bool {
	return work.ObjectStatus{Problem: work.Problem{Reason: m.Reason}}.IsKnockOn()
}

var statesBySeverity = []State{Failed, Revoking, Pending, Unknown, Applied}

// compareManifests orders manifests for display: the worst state first, and causes before their knock-on effects.
func compareManifests(a, b ManifestStatus) int {
	switch {
	case a.State != b.State:
		return slices.Index(statesBySeverity, a.State) - slices.Index(statesBySeverity, b.State)
	case a.IsKnockOn() == b.IsKnockOn():
		return a.Key().Compare(b.Key())
	case a.IsKnockOn():
		return 1
	}
	return -1
}

// addWorks adds the objects of a source's works. The works can make a ready cluster unready, but never the reverse.
func (c *ClusterStatus) addWorks(works *work.SourceWorks, stale *work.Problem) {
	listed := map[Ref]int{}
	for i, manifest := range c.Manifests {
		listed[manifest.Ref] = i
	}
	result := work.Result{Stale: stale}
	for _, object := range works.Objects() {
		v := stateOfObject(object, stale)
		manifest := ManifestStatus{Ref{object.Key.Kind, object.Key.Namespace, object.Key.Name}, v.state, object.Reason, v.cause}
		if object.Leaving {
			manifest.State, manifest.Reason, manifest.Message = Revoking, "", ""
		}
		result.Objects = append(result.Objects, object.ObjectStatus)
		if at, found := listed[manifest.Ref]; !found {
			listed[manifest.Ref] = len(c.Manifests)
			c.Manifests = append(c.Manifests, manifest)
		} else if manifest.State == Failed || c.Manifests[at].State == Revoking {
			c.Manifests[at] = manifest
		}
	}
	if cause := works.Unconfirmed(); cause != "" {
		result.Waits = append(result.Waits, work.Problem{Reason: work.ReasonProgressing, Message: cause})
	}
	if ready, problem := result.Readiness(); c.Ready == metav1.ConditionTrue && ready != metav1.ConditionTrue {
		c.Readiness = Readiness{ready, problem.Reason, problem.Message}
	}
}
