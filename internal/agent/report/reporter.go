// Package report fills in the status of the hub's TenantReports with what only the managed cluster knows: a tenant's
// namespaces, the members of OpenShift Groups, refused pods, classes, NetworkPolicies, quota usage and hibernation.
//
// Start reading at Reporter.report. The other files each supply one section of the status, except
// namespaces.go, which answers NamespaceReports.
package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	networkingv1client "k8s.io/client-go/kubernetes/typed/networking/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/ownkinds"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/internal/shared/watchcache"
)

const (
	workers = 4
	// groupsStartLimit is how long a report may wait for the first list of groups.
	groupsStartLimit = 3 * time.Second
	requestLimit     = 30 * time.Second
	// podReportDelay batches the changes of many pods into one report.
	podReportDelay = 2 * time.Second
)

// Reporter keeps the status of each TenantReport current.
type Reporter struct {
	hub       client.Client
	namespace string
	queue     workqueue.TypedRateLimitingInterface[string]

	reports    *watchcache.Cache[*fleetwardv1alpha1.TenantReport]
	namespaces *watchcache.Cache[*corev1.Namespace]
	// groups is not watched until a report asks about a group. watchGroups starts that watch.
	groups      *watchcache.Cache[*unstructured.Unstructured]
	watchGroups func()
	pods        *podChecker
	remaining   *remainingPods
	usage       usagePacer
	sources     Sources

	restrictions restrictionWatches

	// writeErrors maps a tenant to the error with which its last report failed.
	writeErrors sync.Map
}

// Sources are the other parts of the agent that a report draws on.
type Sources struct {
	Usage UsageFunc
	// Unreachable says why the API server cannot call the agent's webhooks.
	Unreachable func() (why string, known bool)
	// Hibernation returns a tenant's state, if it is known just now.
	Hibernation func(tenant string) (state *fleetwardv1alpha1.HibernationReport, known bool)
}

// New returns a Reporter for the agent's namespace on the hub. It is not yet running.
func New(cluster, hub *rest.Config, namespace string, sources Sources) (*Reporter, error) {
	hubClient, hubErr := ownkinds.NewClient(hub)
	dynamicClient, dynamicErr := dynamic.NewForConfig(cluster)
	// The pod checker reads every pod of the cluster, and protobuf is the cheapest encoding.
	compact := rest.CopyConfig(cluster)
	compact.ContentType = runtime.ContentTypeProtobuf
	coreClient, coreErr := corev1client.NewForConfig(compact)
	networkClient, networkErr := networkingv1client.NewForConfig(compact)
	metadataClient, metadataErr := metadata.NewForConfig(cluster)
	if err := errors.Join(hubErr, dynamicErr, coreErr, networkErr, metadataErr); err != nil {
		return nil, err
	}
	r, err := newReporter(hubClient, coreClient, dynamicClient.Resource(groupResource), namespace, sources)
	if err != nil {
		return nil, err
	}
	r.prepareRestrictions(metadataClient, networkClient.NetworkPolicies(corev1.NamespaceAll))
	return r, nil
}

func newReporter(
	hubClient client.WithWatch, coreClient corev1client.CoreV1Interface, groups dynamic.ResourceInterface,
	namespace string, sources Sources,
) (*Reporter, error) {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[string](20*time.Millisecond, 10*time.Second)
	r := &Reporter{
		hub: hubClient, namespace: namespace, usage: usagePacer{current: sources.Usage}, sources: sources,
		queue: workqueue.NewTypedRateLimitingQueue(backoff),
	}
	r.remaining = newRemainingPods(coreClient, r.Changed)
	var err error
	r.pods, err = newPodChecker(coreClient, r.enforcedLevels, func(tenant string) { r.queue.AddAfter(tenant, podReportDelay) })
	if err != nil {
		return nil, err
	}
	reports := watchcache.Typed[fleetwardv1alpha1.TenantReportList, *fleetwardv1alpha1.TenantReportList]{
		Client: hubClient, Namespace: namespace,
	}
	r.reports = watchcache.New(reports, watchcache.Config[*fleetwardv1alpha1.TenantReport]{
		Name:     "tenantreports on the hub",
		Convert:  watchcache.Whole[*fleetwardv1alpha1.TenantReport],
		OnChange: func(report *fleetwardv1alpha1.TenantReport) { r.queue.Add(report.Name) },
		OnState:  r.enqueueAll,
	})
	tenantOf := func(namespace *corev1.Namespace) string { return namespace.Labels[protocol.TenantLabel] }
	r.namespaces = watchcache.New(coreClient.Namespaces(), watchcache.Config[*corev1.Namespace]{
		Name:          "tenants' namespaces",
		LabelSelector: protocol.TenantLabel,
		Convert:       watchcache.Whole[*corev1.Namespace],
		GroupBy:       tenantOf,
		OnChange: func(namespace *corev1.Namespace) {
			r.queue.Add(tenantOf(namespace))
			r.pods.namespacesChanged()
		},
		OnState: r.enqueueAll,
	})
	r.groups = watchcache.New(groups, watchcache.Config[*unstructured.Unstructured]{
		Name:     groupResource.GroupResource().String(),
		Optional: true,
		Convert:  watchcache.Whole[*unstructured.Unstructured],
		OnChange: r.groupChanged,
		OnState:  r.enqueueAll,
	})
	return r, nil
}

// Run keeps the reports current until ctx ends.
func (r *Reporter) Run(ctx context.Context) {
	defer r.restrictions.running.Wait()
	var group sync.WaitGroup
	defer group.Wait()
	r.watchGroups = sync.OnceFunc(func() {
		group.Go(func() { r.groups.Run(ctx) })
		// If the first list hangs, wait for it once, and not in every report. groupMembers reports the failure.
		_ = r.groups.Started(ctx, groupsStartLimit)
	})
	group.Go(func() { r.reports.Run(ctx) })
	group.Go(func() { r.namespaces.Run(ctx) })
	group.Go(func() { r.pods.run(ctx) })
	group.Go(func() { r.remaining.run(ctx) })
	context.AfterFunc(ctx, r.queue.ShutDown)
	for range workers {
		group.Go(func() {
			for {
				tenant, stopped := r.queue.Get()
				if stopped {
					return
				}
				r.process(ctx, tenant)
			}
		})
	}
}

// Changed queues a new report on a tenant.
func (r *Reporter) Changed(tenant string) { r.queue.Add(tenant) }

// AllChanged queues a new report on every tenant.
func (r *Reporter) AllChanged() { r.enqueueAll(nil) }

// APIsChanged makes the Reporter look again for a kind that the cluster did not serve.
func (r *Reporter) APIsChanged() { r.groups.Wake() }

// Current returns nil while the reports on the hub are up to date.
func (r *Reporter) Current() error {
	err := cmp.Or(client.IgnoreNotFound(r.reports.Err()), r.namespaces.Err())
	r.writeErrors.Range(func(tenant, cause any) bool {
		err = fmt.Errorf("reporting on tenant %s: %w", tenant, cause.(error))
		return false
	})
	return err
}

func (r *Reporter) enqueueAll(error) {
	for _, report := range r.reports.All() {
		r.queue.Add(report.Name)
	}
}

func (r *Reporter) process(ctx context.Context, tenant string) {
	defer r.queue.Done(tenant)
	err := client.IgnoreNotFound(r.report(ctx, tenant))
	switch {
	case err == nil:
		r.writeErrors.Delete(tenant)
		r.queue.Forget(tenant)
		return
	case !apierrors.IsConflict(err) && ctx.Err() == nil:
		r.writeErrors.Store(tenant, err)
		logr.FromContextOrDiscard(ctx).Error(err, "Cannot report to the hub; will try again", "tenant", tenant)
	}
	r.queue.AddRateLimited(tenant)
}

// report writes the status of a tenant's TenantReport, if the hub has one and the status has changed.
func (r *Reporter) report(ctx context.Context, tenant string) error {
	report, asked := r.reports.Get(r.namespace, tenant)
	if !asked {
		r.usage.sentAt.Delete(tenant)
		r.remaining.forget(tenant)
	}
	// While a watch is down, report nothing. Each queues every tenant when it recovers.
	watching := r.reports.Err() == nil && r.namespaces.Err() == nil
	if !asked || !watching {
		return nil
	}
	status := r.currentStatus(ctx, report)
	if equality.Semantic.DeepEqual(status, report.Status) {
		return nil
	}
	return r.writeStatus(ctx, report, status)
}

// currentStatus gathers a report's new status. A section that is not known just now keeps its last value.
func (r *Reporter) currentStatus(ctx context.Context, report *fleetwardv1alpha1.TenantReport) fleetwardv1alpha1.TenantReportStatus {
	tenant := report.Name
	groups, groupsErr := r.groupMembers(report)
	namespaces := r.namespaces.Group(tenant)
	status := buildStatus(tenant, namespaces, report.Spec.LabelKeys, groups)
	r.remaining.fillObstacles(tenant, status.Namespaces, report.Status.Namespaces)
	status.PodSecurity = r.pods.report(tenant, namespaces, report.Status.PodSecurity)
	status.Restrictions = r.reportRestrictions(ctx, report, namespaces)
	status.ObservedGeneration, status.NoGroups = report.Generation, apierrors.IsNotFound(groupsErr)
	if groupsErr != nil && !status.NoGroups {
		status.GroupsError = text.Shorten(groupsErr.Error(), 500)
	}
	status.WebhookError, status.Hibernation = report.Status.WebhookError, report.Status.Hibernation
	if why, known := r.sources.Unreachable(); known {
		status.WebhookError = why
	}
	if state, known := r.sources.Hibernation(tenant); known {
		status.Hibernation = state
	} else {
		r.queue.AddAfter(tenant, time.Second)
	}
	var wait time.Duration
	status.Quota, wait = r.usage.next(tenant, report.Status.Quota, time.Now())
	if wait > 0 {
		r.queue.AddAfter(tenant, wait)
	}
	return status
}

func (r *Reporter) writeStatus(
	ctx context.Context, report *fleetwardv1alpha1.TenantReport, status fleetwardv1alpha1.TenantReportStatus,
) error {
	ctx, cancel := context.WithTimeout(ctx, requestLimit)
	defer cancel()
	updated := &fleetwardv1alpha1.TenantReport{ObjectMeta: *report.ObjectMeta.DeepCopy(), Status: *status.DeepCopy()}
	if err := r.hub.Status().Update(ctx, updated, client.FieldOwner(protocol.FieldManager)); err != nil {
		return err
	}
	if !equality.Semantic.DeepEqual(status.Quota, report.Status.Quota) {
		r.usage.sentAt.Store(report.Name, time.Now())
	}
	updated.ManagedFields = nil
	r.reports.Wrote(updated)
	return nil
}
