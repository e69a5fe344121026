package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	events "k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	workclient "open-cluster-management.io/api/client/work/clientset/versioned/typed/work/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetward/fleetward/internal/shared/priority"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/watchcache"
)

const (
	// hubWaitLimit is how long a starting agent waits for the hub before it enforces its records, which may contain a
	// grant that has been revoked since.
	hubWaitLimit = 5 * time.Second
	// syncLimit keeps a request that is never answered from blocking a source for good.
	syncLimit = 10 * time.Minute
)

// Options are a Controller's connections and settings.
type Options struct {
	Cluster *rest.Config
	// Namespace is the agent's own, on the managed cluster.
	Namespace string
	// Records reads and writes OwnershipRecords on the managed cluster.
	Records client.WithWatch
	// InstallRecordCRD creates the CRD of OwnershipRecords if it is missing.
	InstallRecordCRD func(context.Context) error
	// Notes are the ConfigMaps of the agent's own namespace, in which it notes the records that are out of date.
	Notes corev1client.ConfigMapInterface
	// Works is the agent's namespace on the hub.
	Works workclient.ManifestWorkInterface
	// GracePeriod is how long the objects of a missing work stay.
	GracePeriod              time.Duration
	ClusterEvents, HubEvents events.EventRecorder
	// DriftRepairs is counted by kind.
	DriftRepairs *prometheus.CounterVec
	// Webhook says how the API server reaches a path of the agent's.
	Webhook func(path string) (registrationv1.WebhookClientConfig, error)
	// Awake returns nil once nothing in a namespace sleeps.
	Awake func(namespace string) error
	// SleepField returns the field by which a kind sleeps, if it does.
	SleepField func(schema.GroupKind) (protocol.SleepField, bool)
	// SleepPatch returns the merge patch that keeps an AppProject from waking those of the given namespaces that
	// sleep, or nil if the project needs none. Unless recheckIn is zero, the answer may differ after that long.
	SleepPatch func(
		project *unstructured.Unstructured, namespaces []*unstructured.Unstructured, now time.Time,
	) (patch map[string]any, recheckIn time.Duration)
	// OnNamespacesChanged is called when the result of Controller.Namespaces may have changed.
	OnNamespacesChanged func()
	// OnAPIsChanged is called when the cluster may have begun to serve a kind.
	OnAPIsChanged func()
	Clock         clock.WithDelayedExecution
}

// Controller applies works. It syncs several sources at once, but never runs two syncs of the same source.
type Controller struct {
	*environment
	queue   *dispatcher
	hubSeen atomic.Bool
	running atomic.Bool
	// hubArrived ends a starting agent's wait for the hub.
	hubArrived func()

	mu     sync.Mutex
	caches map[string]*sourceCache
	// backlog lists the sources whose status on the hub may be out of date. It is nil until the hub is first in reach.
	backlog sets.Set[string]
}

// environment is what the syncs of all sources share. Each part is safe for concurrent use.
type environment struct {
	options  Options
	watches  *watches
	hubWorks *watchcache.Cache[*workv1.ManifestWork]
	records  *watchcache.Cache[*record]
	// started is compared with the API server's timestamps, so it is by the real clock.
	started time.Time

	edits     *editTracker
	sightings *sightings
	outdated  *outdatedRecords
	// These three serve the bindings that permissions share.
	bindings    bindingIndex
	recalled    recalledWorks
	successions successions
	// alarms has, for each source, the next start or end of a grant.
	alarms priority.Alarms[string]
	// guarded is set while the tenants' guard is in force.
	guarded atomic.Bool
	// restrictions names what the guard's policies have been seen to enforce. It is nil before the guard's first sync.
	restrictions atomic.Pointer[sets.Set[string]]
}

// New returns a Controller that is not yet running.
func New(options Options) (*Controller, error) {
	c := &Controller{
		environment: &environment{
			options:   options,
			started:   time.Now(),
			edits:     newEditTracker(),
			sightings: newSightings(),
			outdated:  &outdatedRecords{notes: options.Notes},
		},
		queue:  newDispatcher(options.Clock),
		caches: map[string]*sourceCache{},
	}
	var err error
	c.watches, err = newWatches(options.Cluster, c.queue.add)
	if err != nil {
		return nil, err
	}
	c.watches.onOwnedChange = c.sightings.note
	c.watches.onNamespacesChanged = options.OnNamespacesChanged
	c.watches.onAPIsChanged = func() {
		c.records.Wake()
		options.OnAPIsChanged()
	}
	c.hubWorks = watchcache.New(options.Works, watchcache.Config[*workv1.ManifestWork]{
		Name:     "manifestworks on the hub",
		Convert:  watchcache.Whole[*workv1.ManifestWork],
		GroupBy:  sourceOf,
		OnChange: c.workChanged,
		OnUpdate: c.workEdited,
		OnState:  c.hubStateChanged,
	})
	recordSource := func(stored *record) string { return stored.Spec.Source }
	c.records = watchcache.New(recordClient{Client: options.Records}, watchcache.Config[*record]{
		Name:     "ownershiprecords",
		Optional: true,
		Convert:  watchcache.Whole[*record],
		GroupBy:  recordSource,
		OnChange: func(stored *record) { c.queue.Add(recordSource(stored)) },
		OnState: func(err error) {
			if err == nil || apierrors.IsNotFound(err) {
				c.wakeAll()
			}
		},
	})
	return c, nil
}

// Run applies works until ctx ends.
func (c *Controller) Run(ctx context.Context) {
	var group sync.WaitGroup
	defer group.Wait()

	// The records are enforced only if the hub does not answer in time.
	hubArrival, stopWaiting := context.WithTimeout(ctx, hubWaitLimit)
	defer stopWaiting()
	c.hubArrived = stopWaiting
	group.Go(func() { c.hubWorks.Run(ctx) })
	group.Go(func() { c.records.Run(ctx) })
	c.watches.start(ctx)
	_ = c.records.Started(ctx, watchStartLimit) // a sync that cannot read its records reports that
	c.setFirstAlarms(ctx)
	c.expireWhile(hubArrival)
	group.Go(func() { c.alarms.Run(ctx, c.options.Clock, c.ring) })

	c.running.Store(true)
	c.queue.run(ctx, func(next queueItem) { c.process(ctx, next) })
}

// Enforcing returns nil while drift on the cluster would be seen, with or without a hub.
func (c *Controller) Enforcing() error {
	if !c.running.Load() {
		return errors.New("still starting")
	}
	return c.watches.healthy()
}

// Current returns nil while the statuses on the hub can be believed.
func (c *Controller) Current() error {
	if err := cmp.Or(c.Enforcing(), c.hubWorks.Err()); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.backlog == nil || c.backlog.Len() > 0 {
		return fmt.Errorf("catching up on %d sources", c.backlog.Len())
	}
	return nil
}

func (c *Controller) workChanged(work *workv1.ManifestWork) {
	source := sourceOf(work)
	c.edits.supersede(source)
	c.queue.add(source, priorityOf(work))
}

func (c *Controller) hubStateChanged(err error) {
	if err != nil {
		return
	}
	c.mu.Lock()
	c.backlog = sets.New(c.hubWorks.Groups()...)
	c.mu.Unlock()
	c.sightings.dropFirstSights()
	c.hubSeen.Store(true)
	c.wakeAll()
	c.hubArrived()
}

func (c *Controller) wakeAll() {
	c.mu.Lock()
	remembered := sets.KeySet(c.caches).UnsortedList()
	c.mu.Unlock()
	for _, source := range slices.Concat(c.hubWorks.Groups(), c.records.Groups(), remembered) {
		c.queue.Add(source)
	}
}

// process handles one item of the queue: it syncs the source, and reports to the hub.
func (c *Controller) process(ctx context.Context, current queueItem) {
	source := current.source
	// Somebody wrote a record with no source. A sync of that would end the agent's own watches.
	if source == agentSubscriber {
		return
	}
	revocationCtx, cancel := context.WithTimeout(ctx, syncLimit)
	defer cancel()
	if source == unlabelledSource {
		c.untieUnlabelled(revocationCtx, current)
		return
	}
	ctx, stop := c.edits.untilSuperseded(revocationCtx, source)
	defer stop()
	// A hub that refuses this agent may have given the objects to the klusterlet, and revoked some since.
	// So the works that we last saw must not be enforced.
	hubErr := c.hubWorks.Err()
	if apierrors.IsForbidden(hubErr) || apierrors.IsUnauthorized(hubErr) {
		c.syncSleepOnly(ctx, revocationCtx, current)
		if c.expireOnly(ctx, revocationCtx, current) {
			c.queue.retry(current)
		}
		return
	}

	s := c.newSync(ctx, revocationCtx, current)
	s.run(ctx)
	if s.abandoned {
		c.queue.add(source, current.level)
		return
	}
	s.noteGuard()
	if s.connected && !s.inheriting {
		s.report(ctx)
	}
	c.finish(s)
}

// emptySync returns a sync that has no works.
func (c *Controller) emptySync(ctx, revocationCtx context.Context, current queueItem) *sourceSync {
	source := current.source
	return &sourceSync{
		environment:   c.environment,
		queueItem:     current,
		log:           logr.FromContextOrDiscard(ctx).WithValues("source", source),
		cache:         c.cacheOf(source),
		subscription:  c.watches.subscription(ctx, source),
		revocationCtx: revocationCtx,
		cancelled:     ctx.Done(),
		offline:       !c.hubSeen.Load(),
		inventory:     map[protocol.Key]*inventoryEntry{},
		desiredState:  newDesiredState(),
		answers:       newAnswers(),
		tenantState:   newTenantState(source),
		periodState:   periodState{lapsed: sets.New[protocol.Key](), unselected: sets.New[protocol.Key]()},
		syncResult:    newSyncResult(),
	}
}

// newSync reads a source's works: from the hub, or from its records if the hub has never been in reach.
func (c *Controller) newSync(ctx, revocationCtx context.Context, current queueItem) *sourceSync {
	source := current.source
	s := c.emptySync(ctx, revocationCtx, current)
	s.connected = !s.offline && c.hubWorks.Err() == nil
	if !s.offline {
		s.works = c.hubWorks.Group(source)
	} else if s.recordsAreCurrent(ctx) {
		s.works = s.recallWorks()
	}
	s.inheriting = c.successions.concern(source)
	s.cache.delivered = s.cache.delivered || len(s.works)+len(c.records.Group(source)) > 0
	slices.SortFunc(s.works, func(a, b *workv1.ManifestWork) int { return cmp.Compare(a.Name, b.Name) })
	return s
}

func (c *Controller) cacheOf(source string) *sourceCache {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.caches[source] == nil {
		c.caches[source] = &sourceCache{
			verifications: map[protocol.Key]verification{},
			settled:       map[protocol.Key]string{},
			repairs:       map[protocol.Key]*rate.Limiter{},
			holders:       map[protocol.Key]string{},
			olderBindings: map[string]serviceAccountBinding{},
			copies:        map[protocol.Key]copyVersions{},
			limitsSwept:   sets.New[types.UID](),
		}
	}
	return c.caches[source]
}

// finish keeps what the source's next sync needs, or forgets a source of which nothing is left.
func (c *Controller) finish(s *sourceSync) {
	done := len(s.works) == 0 && len(s.inventory) == 0
	if done {
		s.subscription.topics.Clear()
	}
	s.subscription.commit()
	c.mu.Lock()
	if s.unreported {
		c.backlog.Insert(s.source)
	} else if s.connected && !s.inheriting {
		c.backlog.Delete(s.source)
	}
	if done {
		delete(c.caches, s.source)
	}
	c.mu.Unlock()
	c.requeue(s)
}

func (c *Controller) requeue(s *sourceSync) {
	if s.retry {
		c.queue.retry(s.queueItem)
	} else {
		c.queue.resetBackoff(s.source)
	}
	if s.wakeIn > 0 {
		c.queue.AddAfter(s.source, s.wakeIn)
	}
}
