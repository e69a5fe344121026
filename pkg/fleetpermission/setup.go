package fleetpermission

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	runtimesource "sigs.k8s.io/controller-runtime/pkg/source"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/metrics"
	"github.com/fleetward/fleetward/internal/hub/queue"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/priority"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/watchcache"
	"github.com/fleetward/fleetward/pkg/clusterpermission"
	"github.com/fleetward/fleetward/pkg/placement"
	"github.com/fleetward/fleetward/pkg/work"
)

// These space out a parent's reconciles, whose cost grows with the number of its clusters.
const (
	leastStatusDelay      = 20 * time.Millisecond
	statusDelayPerCluster = time.Millisecond
)

// Options configure the controllers.
type Options struct {
	// GracePeriod is as in work.Options.
	GracePeriod time.Duration
	Events      record.EventRecorder
	Clock       clock.WithDelayedExecution
}

// shared is what both controllers use.
type shared struct {
	options Options
	parents *parentStore
	// client reads from the manager's cache, and live from the API server.
	client client.Client
	live   client.Reader
	// deliverer is only asked which clusters have works of a child.
	deliverer *work.Deliverer
	families  families

	parentQueue, childQueue *queue.Queue
	// alarms wake a parent at its start, near its end, and at its end.
	alarms priority.Alarms[types.NamespacedName]
}

// AddControllers adds the controllers of FleetPermissions to a manager.
func AddControllers(mgr manager.Manager, deliverer *work.Deliverer, placements *placement.Watch, options Options) error {
	objects, dynamicErr := dynamic.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	metadataClient, metadataErr := metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err := errors.Join(dynamicErr, metadataErr); err != nil {
		return err
	}
	s := &shared{
		options:     options,
		client:      client.WithFieldOwner(mgr.GetClient(), protocol.FieldManager),
		live:        mgr.GetAPIReader(),
		deliverer:   deliverer,
		families:    families{byChildName: map[string]*family{}},
		parentQueue: queue.New("fleetpermission", options.Clock),
		childQueue:  queue.New("fleetpermission-cluster", options.Clock),
	}
	s.parents = newParentStore(objects, watchcache.Config[*Parent]{OnChange: s.parentChanged, OnUpdate: s.parentEdited})
	placements.Subscribe(placement.Subscriber{
		OnChange: s.placementsChanged,
		OnState:  func(error) { s.placementsChanged(func(types.NamespacedName) bool { return true }) },
	})
	parents := &parentController{
		shared: s, placements: placements, metrics: metrics.NewSources(protocol.KindFleetPermission),
		startDeadline:    sync.OnceValue(func() time.Time { return time.Now().Add(watchcache.FirstListTimeout) }),
		recentFinalizers: source.RecentFinalizers{Clock: options.Clock},
	}
	clusters := runtimesource.Kind(mgr.GetCache(), &clusterv1.ManagedCluster{},
		handler.TypedEnqueueRequestsFromMapFunc(s.clusterChanged), source.ChangeIn(placement.FactsOf))
	children := runtimesource.Kind[client.Object](mgr.GetCache(), &rbacv1alpha1.ClusterPermission{},
		priority.Handler(&handler.EnqueueRequestForObject{}, priorityOfChild), predicate.NewPredicateFuncs(mayBeChild))

	return errors.Join(
		s.parentQueue.AddController(mgr, 4, parents, clusters),
		s.childQueue.AddController(mgr, 8, &childController{s}, clusterpermission.OnceServed(mgr, children)),
		mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			go s.alarms.Run(ctx, options.Clock, s.wakeParent)
			watchcache.RunAll(log.IntoContext(ctx, mgr.GetLogger()), metadataClient.Resource(watchcache.CRDs), s.parents)
			return nil
		})),
	)
}

func mayBeChild(permission client.Object) bool {
	return strings.HasPrefix(permission.GetName(), childPrefix)
}

// parentChanged is also called for the hub's own writes. If those woke the parent at once, each would lead straight to
// the next for as long as clusters have news.
func (s *shared) parentChanged(parent *Parent) {
	current, exists := s.parents.Get(parent.Namespace, parent.Name)
	f := s.families.named(ChildName(parent.key()))
	if exists && f != nil && f.follows(current) {
		s.wakeParentSoon(f)
		return
	}
	s.wakeParent(parent.key(), priorityOf(parent))
}

// parentEdited puts an edit that revokes ahead of other work.
func (s *shared) parentEdited(before, after *Parent) {
	if before.Generation != after.Generation {
		s.wakeParent(after.key(), priorityOfEdit(before, after))
	}
}

func (s *shared) placementsChanged(affects func(types.NamespacedName) bool) {
	for _, parent := range s.parents.All() {
		if slices.ContainsFunc(parent.Placements().Placements, affects) {
			s.wakeParent(parent.key(), priority.Change)
		}
	}
}

// clusterChanged wakes every parent, since any may select the cluster. It returns no requests of its own.
func (s *shared) clusterChanged(context.Context, *clusterv1.ManagedCluster) []reconcile.Request {
	for _, f := range s.families.all() {
		s.wakeParentSoon(f)
	}
	return nil
}

func (s *shared) wakeParent(key types.NamespacedName, level int) {
	priority.Add(s.parentQueue, level, reconcile.Request{NamespacedName: key})
}

// wakeParentSoon lets the news of many clusters go into one reconcile, and one write of the status.
func (s *shared) wakeParentSoon(f *family) {
	s.parentQueue.AddAfter(reconcile.Request{NamespacedName: f.key}, leastStatusDelay+time.Duration(f.size())*statusDelayPerCluster)
}

func (s *shared) wakeChild(cluster, name string, level int) {
	priority.Add(s.childQueue, level, reconcile.Request{NamespacedName: types.NamespacedName{Namespace: cluster, Name: name}})
}
