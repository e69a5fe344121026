package placement

import (
	"cmp"
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/fleetward/fleetward/internal/shared/watchcache"
)

// Watch is the hub's one copy of the Placements, their decisions, and the ManagedClusterSets and their bindings.
// The ManagedClusters are in the manager's cache, so each controller watches those for a change of FactsOf.
type Watch struct {
	placements  *watchcache.Cache[*clusterv1beta1.Placement]
	decisions   *watchcache.Cache[*clusterv1beta1.PlacementDecision]
	bindings    *watchcache.Cache[*clusterv1beta2.ManagedClusterSetBinding]
	sets        *watchcache.Cache[*clusterv1beta2.ManagedClusterSet]
	subscribers []Subscriber
}

// Subscriber is told when a choice may have changed.
type Subscriber struct {
	// OnChange gets a function that says which Placements the change affects.
	OnChange func(affects func(placement types.NamespacedName) bool)
	// OnState is called when a watch comes up or fails, which may affect every Placement.
	OnState func(error)
}

// NewWatch returns a watch that runs with the manager. The kinds need not be installed.
func NewWatch(mgr manager.Manager) (*Watch, error) {
	objects, dynamicErr := dynamic.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	metadataClient, metadataErr := metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err := errors.Join(dynamicErr, metadataErr); err != nil {
		return nil, err
	}
	w := &Watch{}
	w.openCaches(objects)
	return w, mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		crds := metadataClient.Resource(watchcache.CRDs)
		watchcache.RunAll(log.IntoContext(ctx, mgr.GetLogger()), crds, w.placements, w.decisions, w.bindings, w.sets)
		return nil
	}))
}

// Subscribe must be called before the manager starts.
func (w *Watch) Subscribe(subscriber Subscriber) { w.subscribers = append(w.subscribers, subscriber) }

// Choose is Finder.Choose on the watched objects. It waits for their first lists until the deadline, after which a kind
// that has not been listed is a fault of the choice.
func (w *Watch) Choose(ctx context.Context, request Request, clusters Clusters, deadline time.Time) *Choice {
	err := cmp.Or(
		w.placements.Listed(ctx, time.Until(deadline)),
		w.decisions.Listed(ctx, time.Until(deadline)),
		w.bindings.Listed(ctx, time.Until(deadline)),
		w.sets.Listed(ctx, time.Until(deadline)),
	)
	if err != nil && len(request.Placements) > 0 {
		chosen := NewChoice()
		fault := faultf(refsField, ReasonBroken, "Placements and their ManagedClusterSets cannot be read: %v", err)
		chosen.Faults = append(chosen.Faults, fault)
		return chosen
	}
	finder := &Finder{
		placement: func(name types.NamespacedName) *clusterv1beta1.Placement {
			placement, _ := w.placements.Get(name.Namespace, name.Name)
			return placement
		},
		decisions: func(placement types.NamespacedName) []*clusterv1beta1.PlacementDecision {
			return w.decisions.Group(placement.String())
		},
		bindings: w.bindings.Group,
		set: func(name string) *clusterv1beta2.ManagedClusterSet {
			set, _ := w.sets.Get("", name)
			return set
		},
		clusters: clusters,
	}
	return finder.Choose(request)
}

func (w *Watch) openCaches(objects dynamic.Interface) {
	placementAPI := schema.GroupVersion(clusterv1beta1.GroupVersion)
	setAPI := schema.GroupVersion(clusterv1beta2.GroupVersion)

	w.placements = open(w, objects, placementAPI.WithResource("placements"), nil,
		func(changed *clusterv1beta1.Placement, placement types.NamespacedName) bool {
			return placement == types.NamespacedName{Namespace: changed.Namespace, Name: changed.Name}
		})
	w.decisions = open(w, objects, placementAPI.WithResource("placementdecisions"),
		func(decision *clusterv1beta1.PlacementDecision) string { return placementOf(decision).String() },
		func(changed *clusterv1beta1.PlacementDecision, placement types.NamespacedName) bool {
			return placement == placementOf(changed)
		})
	w.bindings = open(w, objects, setAPI.WithResource("managedclustersetbindings"),
		(*clusterv1beta2.ManagedClusterSetBinding).GetNamespace,
		func(changed *clusterv1beta2.ManagedClusterSetBinding, placement types.NamespacedName) bool {
			return placement.Namespace == changed.Namespace
		})
	w.sets = open(w, objects, setAPI.WithResource("managedclustersets"), nil,
		func(*clusterv1beta2.ManagedClusterSet, types.NamespacedName) bool { return true })
}

// open returns the cache of one kind, which tells the subscribers of its changes. The argument groupBy may be nil.
func open[T any, P pointerTo[T]](
	w *Watch, objects dynamic.Interface, resource schema.GroupVersionResource,
	groupBy func(P) string, affects func(changed P, placement types.NamespacedName) bool,
) *watchcache.Cache[P] {
	return watchcache.New(objects.Resource(resource), watchcache.Config[P]{
		Name: resource.GroupResource().String(), Optional: true, GroupBy: groupBy,
		Convert: func(item runtime.Object) (P, error) {
			object, err := watchcache.Whole[*unstructured.Unstructured](item)
			if err != nil {
				return nil, err
			}
			return decode[T](object), nil
		},
		OnChange: func(changed P) {
			for _, subscriber := range w.subscribers {
				subscriber.OnChange(func(placement types.NamespacedName) bool { return affects(changed, placement) })
			}
		},
		OnState: func(err error) {
			for _, subscriber := range w.subscribers {
				subscriber.OnState(err)
			}
		},
	})
}
