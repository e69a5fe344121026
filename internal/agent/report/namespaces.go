package report

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/agent/selecting"
	"github.com/fleetward/fleetward/internal/shared/ownkinds"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/watchcache"
)

// namespaceReportDelay batches the changes of many namespaces into one report. The applier revokes without waiting for it.
const namespaceReportDelay = 500 * time.Millisecond

type namespaceReport = fleetwardv1alpha1.NamespaceReport

// NamespaceReporter keeps the status of each NamespaceReport current. It has no watch on the cluster of its own.
type NamespaceReporter struct {
	hub                          client.Client
	hubNamespace, agentNamespace string
	queue                        workqueue.TypedRateLimitingInterface[string]
	reports                      *watchcache.Cache[*namespaceReport]
	namespaces                   NamespacesFunc
	// errors maps the name of each report that is out of date to the cause.
	errors sync.Map
}

// NamespacesFunc returns the cluster's namespaces, or why they may be out of date.
type NamespacesFunc func() ([]*metav1.ObjectMeta, error)

// NewNamespaceReporter returns a NamespaceReporter that is not yet running. It takes the agent's namespace on the hub,
// and the one on its own cluster.
func NewNamespaceReporter(hub *rest.Config, hubNamespace, agentNamespace string) (*NamespaceReporter, error) {
	hubClient, err := ownkinds.NewClient(hub)
	if err != nil {
		return nil, err
	}
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[string](20*time.Millisecond, 10*time.Second)
	r := &NamespaceReporter{
		hub: hubClient, hubNamespace: hubNamespace, agentNamespace: agentNamespace,
		queue: workqueue.NewTypedRateLimitingQueue(backoff),
	}
	reports := watchcache.Typed[fleetwardv1alpha1.NamespaceReportList, *fleetwardv1alpha1.NamespaceReportList]{
		Client: hubClient, Namespace: hubNamespace,
	}
	r.reports = watchcache.New(reports, watchcache.Config[*namespaceReport]{
		Name:     "namespacereports on the hub",
		Convert:  watchcache.Whole[*namespaceReport],
		OnChange: func(report *namespaceReport) { r.queue.Add(report.Name) },
		OnState:  func(error) { r.NamespacesChanged() },
	})
	return r, nil
}

// NamespacesChanged queues a new answer to every report.
func (r *NamespaceReporter) NamespacesChanged() {
	for _, report := range r.reports.All() {
		r.queue.AddAfter(report.Name, namespaceReportDelay)
	}
}

// Current returns nil while the reports on the hub are up to date.
func (r *NamespaceReporter) Current() error {
	err := client.IgnoreNotFound(r.reports.Err())
	r.errors.Range(func(name, cause any) bool {
		err = cmp.Or(err, fmt.Errorf("reporting the namespaces of ClusterPermission %s: %w", name, cause.(error)))
		return false
	})
	// The hub takes an agent that renews its Lease, and has never answered, to be too old for that.
	for _, report := range r.reports.All() {
		if err == nil && report.Status.ObservedUID != report.UID {
			err = fmt.Errorf("the namespaces of ClusterPermission %s have yet to be reported", report.Name)
		}
	}
	return err
}

// Run keeps the reports current until ctx ends.
func (r *NamespaceReporter) Run(ctx context.Context, namespaces NamespacesFunc) {
	r.namespaces = namespaces
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() { r.reports.Run(ctx) })
	context.AfterFunc(ctx, r.queue.ShutDown)
	for range workers {
		group.Go(func() {
			for r.processNext(ctx) {
				continue
			}
		})
	}
}

func (r *NamespaceReporter) processNext(ctx context.Context) bool {
	name, stopped := r.queue.Get()
	if stopped {
		return false
	}
	defer r.queue.Done(name)
	err := client.IgnoreNotFound(r.answer(ctx, name))
	switch {
	case err == nil:
		r.errors.Delete(name)
		r.queue.Forget(name)
		return true
	case !apierrors.IsConflict(err) && ctx.Err() == nil:
		r.errors.Store(name, err)
		logr.FromContextOrDiscard(ctx).V(1).Info("Cannot report namespaces; will try again", "permission", name, "cause", err.Error())
	}
	r.queue.AddRateLimited(name)
	return true
}

// answer writes a report's status, if that has changed. While the namespaces are not known, the last answer stands.
func (r *NamespaceReporter) answer(ctx context.Context, name string) error {
	report, isAsked := r.reports.Get(r.hubNamespace, name)
	if !isAsked {
		return nil
	}
	namespaces, err := r.namespaces()
	if err != nil {
		return fmt.Errorf("watching namespaces: %v", err) //nolint:errorlint // A NotFound here is not about the report.
	}
	status := fleetwardv1alpha1.NamespaceReportStatus{
		ObservedGeneration: report.Generation, ObservedUID: report.UID,
		Answers: selecting.Answer(report.Spec.Selectors, namespaces, r.agentNamespace),
	}
	if equality.Semantic.DeepEqual(status, report.Status) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	updated := &namespaceReport{ObjectMeta: *report.ObjectMeta.DeepCopy(), Status: status}
	err = r.hub.Status().Update(ctx, updated, client.FieldOwner(protocol.FieldManager))
	if err != nil {
		return err
	}
	updated.ManagedFields = nil
	r.reports.Wrote(updated)
	return nil
}
