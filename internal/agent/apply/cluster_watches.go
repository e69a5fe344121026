package apply

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	rbacv1client "k8s.io/client-go/kubernetes/typed/rbac/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/fleetward/fleetward/internal/shared/priority"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/watchcache"
)

// watchStartLimit bounds how long a sync waits for a new watch before it reads directly.
const watchStartLimit = 10 * time.Second

// copyablePageSize is for lists that may include members' copies, of a mebibyte each.
const copyablePageSize = 50

type (
	// ownedCache has the objects of one kind that carry our label, grouped by source.
	ownedCache = watchcache.Cache[*unstructured.Unstructured]
	// presenceCache tells when any object of one kind comes, changes or goes.
	presenceCache = watchcache.Cache[*metav1.ObjectMeta]
)

// A source subscribes to topics. A topic is a protocol.Key, which fires when that object changes, or one of these.
type (
	ownedTopic    resource
	presenceTopic resource
	// apisTopic fires when a CRD or APIService changes.
	apisTopic struct{}
)

// alwaysPresent lists the kinds whose presence caches always run.
var alwaysPresent = []resource{namespaceResource, crdResource, apiServiceResource}

// agentSubscriber stands for the agent itself, which subscribes to the watches that always run.
const agentSubscriber = ""

// watches runs the managed cluster's watches for as long as a source needs them, and wakes the
// sources that an event concerns.
type watches struct {
	ctx           context.Context
	dynamic       dynamic.Interface
	metadata      metadata.Interface
	rbac          rbacv1client.RbacV1Interface
	kinds         *kinds
	wake          func(source string, level int)
	onAPIsChanged func()
	onOwnedChange func(key protocol.Key, live *unstructured.Unstructured, watchIsAlive bool)
	// onNamespacesChanged is called for each change in namespaces, which is their presence cache once that runs.
	onNamespacesChanged func()
	namespaces          atomic.Pointer[presenceCache]
	unjoined            unjoinedNamespaces

	mu          sync.Mutex
	subscribers map[any]sets.Set[string]
	topics      map[string]sets.Set[any]
	running     map[any]runningCache
}

// anyCache is what a watchcache.Cache offers whatever it stores.
type anyCache interface {
	Run(context.Context)
	Started(ctx context.Context, limit time.Duration) error
	Err() error
	Wake()
}

type runningCache struct {
	cache anyCache
	stop  context.CancelFunc
}

func newWatches(cluster *rest.Config, wake func(source string, level int)) (*watches, error) {
	httpClient, err := rest.HTTPClientFor(cluster)
	if err != nil {
		return nil, err
	}
	w := &watches{kinds: &kinds{config: cluster, client: httpClient}, wake: wake}
	w.dynamic, err = dynamic.NewForConfigAndClient(cluster, httpClient)
	if err != nil {
		return nil, err
	}
	w.metadata, err = metadata.NewForConfigAndClient(cluster, httpClient)
	if err != nil {
		return nil, err
	}
	w.rbac, err = rbacv1client.NewForConfigAndClient(cluster, httpClient)
	if err != nil {
		return nil, err
	}
	return w, nil
}

// start begins the watches that always run.
func (w *watches) start(ctx context.Context) {
	w.ctx = ctx
	w.subscribers, w.topics, w.running = map[any]sets.Set[string]{}, map[string]sets.Set[any]{}, map[any]runningCache{}
	permanent := w.subscription(ctx, agentSubscriber)
	for _, r := range rbacResources {
		permanent.owned(r)
	}
	for _, r := range alwaysPresent {
		permanent.presence(r)
	}
	permanent.followTenantKinds()
}

// healthy returns why drift in RBAC objects would go unseen, or nil.
func (w *watches) healthy() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, r := range rbacResources {
		if err := w.running[ownedTopic(r)].cache.Err(); err != nil {
			return fmt.Errorf("watching %s: %w", r.Resource, err)
		}
	}
	return nil
}

func (w *watches) publish(topic any) {
	w.mu.Lock()
	sources := w.subscribers[topic].UnsortedList()
	w.mu.Unlock()
	for _, source := range sources {
		if source != agentSubscriber {
			w.wake(source, priority.Routine)
		}
	}
}

// stateChanged wakes a cache's subscribers when its state changes. It does not for an outage, in which they could
// only fail too.
func (w *watches) stateChanged(topic any) func(error) {
	return func(err error) {
		if err == nil || apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
			w.publish(topic)
		}
	}
}

func (w *watches) apisChanged() {
	w.kinds.forget()
	w.onAPIsChanged()
	w.mu.Lock()
	for _, running := range w.running {
		running.cache.Wake()
	}
	w.mu.Unlock()
	w.publish(apisTopic{})
}

func (w *watches) newOwnedCache(r resource) *ownedCache {
	isRBAC := r.Group == rbacv1.GroupName
	owner := r.possibleOwner
	var pageSize int64
	if r.namespaced && !isRBAC {
		pageSize = copyablePageSize
	}
	var owned *ownedCache
	owned = watchcache.New(w.dynamic.Resource(r.GroupVersionResource), watchcache.Config[*unstructured.Unstructured]{
		// Members can copy our label onto any number of objects, which must cost the agent no memory. Nor must the
		// content of copies, which have a watch of their own.
		Keep: func(object *unstructured.Unstructured) bool {
			return isRBAC || owner(object) != "" && !protocol.IsCopy(object.GetAnnotations()[protocol.MadeForAnnotation])
		},
		PageSize:      pageSize,
		Name:          r.GroupResource().String(),
		Optional:      !isRBAC,
		LabelSelector: protocol.ManagedLabel + "=true",
		Convert:       watchcache.Whole[*unstructured.Unstructured],
		GroupBy:       owner,
		Ignore:        onlyCounted,
		OnState:       w.stateChanged(ownedTopic(r)),
		OnChange: func(object *unstructured.Unstructured) {
			w.onOwnedChange(r.keyOf(object), object, owned.Err() == nil)
			w.publish(r.keyOf(object))
			if source := owner(object); source != "" {
				w.wake(source, priority.Routine)
			}
		},
		OnUpdate: func(before, after *unstructured.Unstructured) {
			// Somebody else may have given access.
			if source := owner(before); source != "" && r.keyOf(after).IsRBAC() {
				w.wake(source, priority.Change)
			}
		},
	})
	return owned
}

func (w *watches) newPresenceCache(r resource) *presenceCache {
	if r == namespaceResource {
		return w.newNamespaceCache()
	}
	var groupBy func(*metav1.ObjectMeta) string
	if r == crdResource {
		groupBy = func(crd *metav1.ObjectMeta) string { _, group, _ := strings.Cut(crd.Name, "."); return group }
	}
	return watchcache.New(w.metadata.Resource(r.GroupVersionResource), watchcache.Config[*metav1.ObjectMeta]{
		Name:     r.GroupResource().String(),
		Optional: r != crdResource,
		Convert:  watchcache.Identity,
		GroupBy:  groupBy,
		OnState:  w.stateChanged(presenceTopic(r)),
		OnChange: func(object *metav1.ObjectMeta) {
			if r == crdResource || r == apiServiceResource {
				w.apisChanged()
			}
			w.publish(r.keyOf(object))
		},
	})
}

// newNamespaceCache returns the presence cache of namespaces, which also serves selectors.
func (w *watches) newNamespaceCache() *presenceCache {
	var namespaces *presenceCache
	namespaces = watchcache.New(w.metadata.Resource(namespaceResource.GroupVersionResource), watchcache.Config[*metav1.ObjectMeta]{
		Name:    namespaceResource.GroupResource().String(),
		Convert: w.namespacePresence,
		GroupBy: namespaceGroup,
		OnState: func(err error) {
			w.stateChanged(presenceTopic(namespaceResource))(err)
			w.onNamespacesChanged()
		},
		OnChange: func(namespace *metav1.ObjectMeta) {
			if _, exists := namespaces.Get("", namespace.Name); !exists {
				w.unjoined.forget(namespace)
			}
			if unlabelledGroup(namespace) != "" {
				w.wake(unlabelledSource, priority.Routine)
			}
			w.publish(namespaceResource.keyOf(namespace))
			w.onNamespacesChanged()
		},
	})
	w.namespaces.Store(namespaces)
	return namespaces
}
