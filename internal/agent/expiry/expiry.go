// Package expiry removes ended roles and bindings while this agent stands by, or is still starting.
//
// That is the leader's job. But after a leader has crashed, nobody leads until its Lease has run out, and an end must
// not wait for that. A standby has no manifests, so it goes by the end that is written on each object. It needs no
// Lease, since it only takes access away, and only from the very version of an object that states a past end.
package expiry

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetward/fleetward/internal/shared/grants"
	"github.com/fleetward/fleetward/internal/shared/priority"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/internal/shared/watchcache"
)

const (
	// leaderHeadStart lets a living leader act first, since it may know of an extension.
	leaderHeadStart = time.Second

	workers      = 4
	requestLimit = 5 * time.Second
	firstRetry   = 100 * time.Millisecond
	longestRetry = 5 * time.Second
	pageSize     = 500
	// maxRemembered bounds how many removals are remembered.
	maxRemembered = 10000
)

// resourceOfKind has the kinds that can have an end.
var resourceOfKind = map[string]string{
	protocol.KindRole:               "roles",
	protocol.KindRoleBinding:        "rolebindings",
	protocol.KindClusterRole:        "clusterroles",
	protocol.KindClusterRoleBinding: "clusterrolebindings",
}

// Options are what Run needs.
type Options struct {
	// Cluster must work without the Lease.
	Cluster metadata.Interface
	// Enforces reports whether this agent leads and its applier has started, which then sees to the ends.
	Enforces func() bool
	Clock    clock.PassiveClock
}

// object is the little that is kept of a role or binding.
type object struct {
	*metav1.ObjectMeta
	// end is zero if the object has none, or is not the agent's.
	end           time.Time
	hasFinalizers bool
}

// removal identifies one end of one object, even if the object is created again.
type removal struct {
	key protocol.Key
	end time.Time
}

type remover struct {
	Options
	// caches has, for each kind, the objects that have an end.
	caches map[string]*watchcache.Cache[*object]
	alarms priority.Alarms[protocol.Key]
	queue  workqueue.TypedRateLimitingInterface[protocol.Key]
	// done has the removals that were made. An object that comes back with the same end was written by a leader whose
	// clock is behind this one, and removing it again and again would help nobody.
	done *lru.Cache
}

// Run removes what ends until ctx ends.
func Run(ctx context.Context, options Options) {
	r := &remover{
		Options: options,
		caches:  map[string]*watchcache.Cache[*object]{},
		queue:   workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[protocol.Key](firstRetry, longestRetry)),
		done:    lru.New(maxRemembered),
	}
	for kind := range resourceOfKind {
		r.caches[kind] = r.newCache(kind)
	}
	var group sync.WaitGroup
	for _, cache := range r.caches {
		group.Go(func() { cache.Run(ctx) })
	}
	for range workers {
		group.Go(func() { r.work(ctx) })
	}
	r.alarms.Run(ctx, r.Clock, func(key protocol.Key, _ int) { r.queue.AddAfter(key, leaderHeadStart) })
	r.queue.ShutDown()
	group.Wait()
}

func (r *remover) clientOf(kind string) metadata.Getter {
	return r.Cluster.Resource(rbacv1.SchemeGroupVersion.WithResource(resourceOfKind[kind]))
}

func keyOf(kind string, named metav1.Object) protocol.Key {
	return protocol.Key{Group: rbacv1.GroupName, Kind: kind, Namespace: named.GetNamespace(), Name: named.GetName()}
}

func (r *remover) newCache(kind string) *watchcache.Cache[*object] {
	return watchcache.New(r.clientOf(kind), watchcache.Config[*object]{
		Name:          resourceOfKind[kind] + " that have an end",
		LabelSelector: protocol.ManagedLabel + "=true",
		PageSize:      pageSize,
		Convert:       func(item runtime.Object) (*object, error) { return convert(kind, item) },
		Keep:          func(found *object) bool { return !found.end.IsZero() },
		OnChange:      func(changed *object) { r.setAlarm(keyOf(kind, changed)) },
	})
}

func convert(kind string, item runtime.Object) (*object, error) {
	live, err := watchcache.Whole[metav1.Object](item)
	if err != nil {
		return nil, err
	}
	identity, err := watchcache.Identity(item)
	return &object{ObjectMeta: identity, end: endOf(kind, live), hasFinalizers: len(live.GetFinalizers()) > 0}, err
}

func endOf(kind string, live metav1.Object) time.Time {
	written, hasEnd := live.GetAnnotations()[protocol.ExpiresAtAnnotation]
	// The hub hands over only what has no end, so it has taken off the end of an object that the klusterlet owns.
	isHandedOver := slices.ContainsFunc(live.GetOwnerReferences(), protocol.IsKlusterlet)
	if !hasEnd || isHandedOver || protocol.MarkedOwner(live, keyOf(kind, live)) == "" {
		return time.Time{}
	}
	// The agent writes no end that cannot be read, so that is drift for the leader to repair.
	end, _ := validity.Parse(written)
	return end
}

// find returns an object that has an end, or nil.
func (r *remover) find(key protocol.Key) *object {
	found, _ := r.caches[key.Kind].Get(key.Namespace, key.Name)
	return found
}

func (r *remover) setAlarm(key protocol.Key) {
	var end time.Time
	found := r.find(key)
	if found != nil {
		end = found.end
	}
	r.alarms.Set(key, end, priority.Revocation)
}

func (r *remover) work(ctx context.Context) {
	for {
		key, isShutDown := r.queue.Get()
		if isShutDown {
			return
		}
		err := r.removeIfEnded(ctx, key)
		if err != nil && ctx.Err() == nil {
			logr.FromContextOrDiscard(ctx).Info("Cannot remove access that has ended", "object", key.String(), "cause", err.Error())
			r.queue.AddRateLimited(key)
		} else {
			r.queue.Forget(key)
		}
		r.queue.Done(key)
	}
}

func (r *remover) removeIfEnded(ctx context.Context, key protocol.Key) error {
	found := r.find(key)
	if found == nil {
		return nil
	}
	_, isDone := r.done.Get(removal{key, found.end})
	if isDone {
		return nil
	}
	if r.Enforces() || r.Clock.Now().Before(found.end) {
		r.setAlarm(key)
		return nil
	}
	err := r.remove(ctx, key, found)
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	r.done.Add(removal{key, found.end}, nil)
	logr.FromContextOrDiscard(ctx).Info("Revoking access outside its period", "object", key.String(), "standby", true)
	return nil
}

// remove deletes one version of an object. If that is refused, or a finalizer would keep the object granting, it
// empties it and leaves the rest to the next leader.
func (r *remover) remove(ctx context.Context, key protocol.Key, found *object) error {
	ctx, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	objects := r.clientOf(key.Kind).Namespace(key.Namespace)
	if !found.hasFinalizers {
		version := &metav1.Preconditions{UID: &found.UID, ResourceVersion: &found.ResourceVersion}
		err := objects.Delete(ctx, key.Name, metav1.DeleteOptions{Preconditions: version})
		if err == nil || apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
			return err
		}
	}
	emptied := map[string]any{
		"metadata":                  map[string]any{"uid": found.UID, "resourceVersion": found.ResourceVersion},
		grants.Field(key):           nil,
		grants.AggregationRuleField: nil,
	}
	options := metav1.PatchOptions{FieldManager: protocol.FieldManager}
	_, err := objects.Patch(ctx, key.Name, types.MergePatchType, []byte(text.JSON(emptied)), options)
	return err
}
