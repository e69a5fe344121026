package accessrequest

import (
	"context"
	"errors"
	"sync"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/metrics"
	"github.com/fleetward/fleetward/internal/hub/queue"
	"github.com/fleetward/fleetward/internal/shared/watchcache"
	"github.com/fleetward/fleetward/pkg/placement"
)

// workers is how many policies, requests or grants are handled at once.
const workers = 4

// Times are the hub's flags about requests.
type Times struct {
	// PendingTimeout is how long after its creation a request times out, unless it has been granted.
	PendingTimeout time.Duration
	// Retention is how long a finished request and its FleetPermission are kept.
	Retention time.Duration
}

// Options configure the controllers.
type Options struct {
	Times
	// Namespace is the hub's own.
	Namespace string
	Events    record.EventRecorder
	Clock     clock.WithDelayedExecution
}

// hub is what the controllers share: their view of the hub cluster, and each other's queues.
type hub struct {
	options Options
	api     kubernetes.Interface
	// client reads from the manager's cache, and live from the API server.
	client     client.Client
	live       client.Reader
	placements *placement.Watch
	// listDeadline ends the wait for the first lists, which begins when this replica first needs one.
	listDeadline func() time.Time

	policies    *store[*accessPolicy]
	requests    *store[*accessRequest]
	permissions *store[*fleetPermission]
	roles       *watchcache.Cache[*rbacv1.Role]
	bindings    *watchcache.Cache[*rbacv1.RoleBinding]
	// unnamedPermissions has the keys of the FleetPermissions that have existed, until their request's status names them.
	// So one that is deleted before that is not made again.
	unnamedPermissions sync.Map

	admissionQueue, policyQueue, requestQueue, grantQueue *queue.Queue
}

// AddControllers adds the controllers of AccessPolicies and AccessRequests to a manager. The kinds need not be installed.
func AddControllers(mgr manager.Manager, placements *placement.Watch, options Options) error {
	api, apiErr := kubernetes.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	objects, dynamicErr := dynamic.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	metadataClient, metadataErr := metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	h := &hub{
		options: options, api: api, client: mgr.GetClient(), live: mgr.GetAPIReader(), placements: placements,
		listDeadline:   sync.OnceValue(func() time.Time { return time.Now().Add(watchcache.FirstListTimeout) }),
		admissionQueue: queue.New("accessadmission", options.Clock),
		policyQueue:    queue.New("accesspolicy", options.Clock),
		requestQueue:   queue.New("accessrequest", options.Clock),
		grantQueue:     queue.New("accessgrant", options.Clock),
	}
	admission, admissionErr := newAdmissionController(h)
	err := errors.Join(apiErr, dynamicErr, metadataErr, admissionErr)
	if err != nil {
		return err
	}
	caches := h.openCaches(objects)
	watch := manager.RunnableFunc(func(ctx context.Context) error {
		watchcache.RunAll(log.IntoContext(ctx, mgr.GetLogger()), metadataClient.Resource(watchcache.CRDs), caches...)
		return nil
	})
	policies := &policyController{hub: h, admission: admission, metrics: metrics.NewSources("AccessPolicy")}
	return errors.Join(
		mgr.Add(watch),
		h.admissionQueue.AddController(mgr, 1, admission),
		h.policyQueue.AddController(mgr, workers, policies, h.watchClusters(mgr)),
		h.requestQueue.AddController(mgr, workers, &requestController{hub: h, admission: admission}, h.watchChildren(mgr)),
		h.grantQueue.AddController(mgr, workers, grantController{h}),
	)
}

func (h *hub) remainingWait() time.Duration { return time.Until(h.listDeadline()) }

// chooserIn returns a chooser that reads the hub only when it is called, as most passes need no choice.
func (h *hub) chooserIn(ctx context.Context, namespace string) chooser {
	return func(refs []fleetwardv1alpha1.LocalPlacementRef) *placement.Choice {
		request := placement.Request{Owner: &metav1.ObjectMeta{}, Noun: "grant"}
		for _, ref := range refs {
			request.Placements = append(request.Placements, types.NamespacedName{Namespace: namespace, Name: ref.Name})
		}
		clusters, err := placement.ListClusters(ctx, h.client)
		if err != nil {
			chosen := placement.NewChoice()
			chosen.Waits = append(chosen.Waits, *problemf(placement.ReasonBroken, "ManagedClusters cannot be read: %v", err))
			return chosen
		}
		return h.placements.Choose(ctx, request, clusters, h.listDeadline())
	}
}
