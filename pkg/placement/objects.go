package placement

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"

	"github.com/fleetward/fleetward/internal/shared/text"
)

// NewFinder indexes the Placements, PlacementDecisions, ManagedClusters, ManagedClusterSets and
// ManagedClusterSetBindings among some objects. It skips other kinds.
func NewFinder(objects []*unstructured.Unstructured) *Finder {
	placements := map[types.NamespacedName]*clusterv1beta1.Placement{}
	decisions := map[types.NamespacedName][]*clusterv1beta1.PlacementDecision{}
	bindings := map[string][]*clusterv1beta2.ManagedClusterSetBinding{}
	sets := map[string]*clusterv1beta2.ManagedClusterSet{}
	clusters := Clusters{}
	for _, object := range objects {
		namespace, name := object.GetNamespace(), object.GetName()
		switch object.GetKind() {
		case "Placement":
			placements[types.NamespacedName{Namespace: namespace, Name: name}] = decode[clusterv1beta1.Placement](object)
		case "PlacementDecision":
			owner := placementOf(object)
			decisions[owner] = append(decisions[owner], decode[clusterv1beta1.PlacementDecision](object))
		case "ManagedClusterSetBinding":
			bindings[namespace] = append(bindings[namespace], decode[clusterv1beta2.ManagedClusterSetBinding](object))
		case "ManagedClusterSet":
			sets[name] = decode[clusterv1beta2.ManagedClusterSet](object)
		case "ManagedCluster":
			clusters[name] = decode[clusterv1.ManagedCluster](object)
		}
	}
	return &Finder{
		placement: func(name types.NamespacedName) *clusterv1beta1.Placement { return placements[name] },
		decisions: func(placement types.NamespacedName) []*clusterv1beta1.PlacementDecision { return decisions[placement] },
		bindings:  func(namespace string) []*clusterv1beta2.ManagedClusterSetBinding { return bindings[namespace] },
		set:       func(name string) *clusterv1beta2.ManagedClusterSet { return sets[name] },
		clusters:  clusters,
	}
}

// Clusters returns the ManagedClusters that the finder chooses from. The caller must not change them.
func (f *Finder) Clusters() Clusters { return f.clusters }

// pointerTo is a pointer to the Go type of a kind.
type pointerTo[T any] interface {
	*T
	metav1.Object
}

// decode reads as much of an object as it can, part by part. Anybody's Placement may have a value that the CRD takes and
// Go does not, and that must hide neither the rest of it nor the other objects.
func decode[T any](object *unstructured.Unstructured) *T {
	value := new(T)
	for _, part := range []string{"metadata", "spec", "status"} {
		_ = utiljson.Unmarshal([]byte(text.JSON(map[string]any{part: object.Object[part]})), value)
	}
	return value
}
