package placement

import (
	"encoding/json"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	clustersdk "open-cluster-management.io/sdk-go/pkg/apis/cluster/v1beta2"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
)

const (
	// SetsAnnotation records the ManagedClusterSets that have been bound in the namespaces of an
	// object's Placements. Without it, a set that has lost its binding would look like one that never had one.
	SetsAnnotation = "fleetward.io/cluster-sets"
	// maxClusterSetsBytes has room for some 300 sets. Past it, the annotation keeps its last value.
	maxClusterSetsBytes = 32 << 10
)

// clusterSets has the selectors of some ManagedClusterSets, by the name of the set.
type clusterSets map[string]clusterv1beta2.ManagedClusterSelector

// setsByNamespace is the content of SetsAnnotation.
type setsByNamespace map[string]clusterSets

// recordedSets reads SetsAnnotation. One that cannot be read records nothing, and is replaced.
func recordedSets(owner metav1.Object) setsByNamespace {
	var recorded setsByNamespace
	err := json.Unmarshal([]byte(owner.GetAnnotations()[SetsAnnotation]), &recorded)
	if err != nil {
		return nil
	}
	return recorded
}

// annotation returns the value of SetsAnnotation, which is "" if there is nothing to record.
func (s setsByNamespace) annotation() string {
	filled := maps.Clone(s)
	maps.DeleteFunc(filled, func(_ string, sets clusterSets) bool { return len(sets) == 0 })
	if len(filled) == 0 {
		return ""
	}
	return text.JSON(filled)
}

// RecordSets updates SetsAnnotation on the object that the choice was made for, unless the sets could not be read.
func (c *Choice) RecordSets(owner metav1.Object) {
	record := c.everBound.annotation()
	if c.everBound != nil && len(record) <= maxClusterSetsBytes {
		protocol.SetAnnotation(owner, SetsAnnotation, record)
	}
}

// boundIn returns the sets that exist and are bound in a namespace. Like OCM, it goes by the name of each binding.
func (f *Finder) boundIn(namespace string) clusterSets {
	bound := clusterSets{}
	for _, binding := range f.bindings(namespace) {
		set := f.set(binding.Name)
		if set != nil && set.DeletionTimestamp == nil && binding.DeletionTimestamp == nil {
			bound[set.Name] = set.Spec.ClusterSelector
		}
	}
	return bound
}

// setsOf splits the sets that a Placement draws on into those that are bound and those that are lost.
// A Placement that names no sets draws on all that have ever been bound in its namespace.
func (f *Finder) setsOf(placement *clusterv1beta1.Placement, bound, everBound clusterSets) (usable, lost clusterSets) {
	wanted := placement.Spec.ClusterSets
	if len(wanted) == 0 {
		wanted = slices.Sorted(maps.Keys(everBound))
	}
	usable, lost = clusterSets{}, clusterSets{}
	for _, name := range wanted {
		selector, isBound := bound[name]
		set := f.set(name)
		switch {
		case isBound:
			usable[name] = selector
		case set != nil:
			lost[name] = set.Spec.ClusterSelector
		default:
			lost[name] = everBound[name] // An empty selector is OCM's default, which goes by the set's name.
		}
	}
	return usable, lost
}

// membership returns a function that names the first of the sets to contain a cluster, or "" if none does.
func (s clusterSets) membership() func(*clusterv1.ManagedCluster) string {
	var names []string
	var selectors []labels.Selector
	for _, name := range slices.Sorted(maps.Keys(s)) {
		set := &clusterv1beta2.ManagedClusterSet{ObjectMeta: metav1.ObjectMeta{Name: name}}
		set.Spec.ClusterSelector = s[name]
		selector, err := clustersdk.BuildClusterSelector(set)
		if err != nil {
			continue // OCM schedules nothing from such a set either.
		}
		names = append(names, name)
		selectors = append(selectors, selector)
	}
	return func(cluster *clusterv1.ManagedCluster) string {
		first := slices.IndexFunc(selectors, func(selector labels.Selector) bool { return selector.Matches(labels.Set(cluster.Labels)) })
		if first < 0 {
			return ""
		}
		return names[first]
	}
}
