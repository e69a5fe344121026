package agent

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/go-logr/logr"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	policyclient "k8s.io/client-go/kubernetes/typed/policy/v1"
	"k8s.io/client-go/rest"
	workclient "open-cluster-management.io/api/client/work/clientset/versioned/typed/work/v1"

	"github.com/fleetward/fleetward/internal/agent/apply"
	"github.com/fleetward/fleetward/internal/agent/hibernate"
	"github.com/fleetward/fleetward/internal/agent/quota"
	"github.com/fleetward/fleetward/internal/agent/report"
	"github.com/fleetward/fleetward/internal/agent/showback"
	"github.com/fleetward/fleetward/internal/shared/events"
	"github.com/fleetward/fleetward/internal/shared/ownkinds"
	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// term is what an agent runs while it leads. Each term starts afresh, as a restarted agent does, since another agent
// may have led in between.
type term struct {
	*agent
	// ended returns an error once the parts are told to stop. The Lease is kept until they have, which can take seconds.
	ended func() error
	// cluster hides the agent's own config, so that nothing in a term can send a request once the Lease is lost.
	cluster    *rest.Config
	quotas     *quota.Keeper
	hibernator *hibernate.Hibernator
	meter      *showback.Meter
	// The applier and the reporter are nil until the first connection to the hub, and are replaced with each new one.
	applier  atomic.Pointer[apply.Controller]
	reporter atomic.Pointer[report.Reporter]
}

// lead runs one term, until ctx ends.
func (a *agent) lead(ctx context.Context) error {
	ctx, end := context.WithCancel(ctx)
	defer end()
	t, err := a.newTerm(ctx)
	if err != nil {
		return err
	}
	policy, err := policyclient.NewForConfig(t.cluster)
	if err != nil {
		return err
	}
	log := logr.FromContextOrDiscard(ctx)
	log.Info("Leading", "identity", a.Identity)
	defer log.Info("No longer leading")
	a.term.Store(t)
	defer a.term.Store(nil)
	defer measure(t)()

	// These parts do not depend on the hub, so they outlast each connection to it.
	var group sync.WaitGroup
	group.Go(func() { t.quotas.Run(ctx) })
	group.Go(func() { t.hibernator.Run(ctx) })
	group.Go(func() { t.meter.Run(ctx) })
	group.Go(func() { tendDisruptionBudget(ctx, policy.PodDisruptionBudgets(t.Namespace), t.Namespace) })
	err = t.serve(ctx)
	end()
	group.Wait()
	return err
}

func (a *agent) newTerm(ctx context.Context) (*term, error) {
	t := &term{agent: a, ended: ctx.Err, cluster: a.election.Fence(a.cluster)}
	core, err := corev1client.NewForConfig(t.cluster)
	if err != nil {
		return nil, err
	}
	t.quotas = quota.New(core, quota.Options{Leads: t.leads, OnUsage: t.usageChanged, OnReachability: t.webhookReachabilityChanged})
	t.meter, err = showback.New(t.cluster, showback.Options{
		ClusterName: t.ClusterName, Namespace: t.Namespace, Interval: t.ShowbackInterval, Clock: t.Clock,
	})
	if err != nil {
		return nil, err
	}
	t.hibernator, err = t.newHibernator(ctx)
	return t, err
}

func (t *term) newHibernator(ctx context.Context) (*hibernate.Hibernator, error) {
	clients, err := hibernate.NewClients(t.cluster)
	if err != nil {
		return nil, err
	}
	recorder, err := events.NewRecorder(ctx, t.cluster, t.scheme, protocol.AgentName)
	if err != nil {
		return nil, err
	}
	return hibernate.New(clients, recorder, t.Clock, func(tenant string) {
		if reporter := t.reporter.Load(); reporter != nil {
			reporter.Changed(tenant)
		}
	}), nil
}

// isEnforcing reports whether drift would be repaired. That does not depend on the hub, because an agent that is cut
// off goes on enforcing what it has applied.
func (t *term) isEnforcing() bool {
	applier := t.applier.Load()
	return t.leads() && applier != nil && applier.Enforcing() == nil
}

// webhookFault says why the webhooks are not known to work, or "".
func (t *term) webhookFault() string {
	if err := t.servesWebhooks(nil); err != nil {
		return err.Error()
	}
	why, known := t.quotas.Unreachable()
	if !known {
		return "their reach has yet to be checked"
	}
	return why
}

// webhookReachabilityChanged has every tenant reported on again. The webhooks matter also to a tenant that has no
// quota on the cluster.
func (t *term) webhookReachabilityChanged() {
	if reporter := t.reporter.Load(); reporter != nil {
		reporter.AllChanged()
	}
}

// usageChanged has a tenant's quota usage reported. If there is no reporter yet, nothing is lost: a new one reports
// on every tenant.
func (t *term) usageChanged(tenant string) {
	if reporter := t.reporter.Load(); reporter != nil {
		reporter.UsageChanged(tenant)
	}
}

// serve connects to the hub, and connects again each time that the agent asks for it.
func (t *term) serve(ctx context.Context) error {
	log := logr.FromContextOrDiscard(ctx)
	// A request from before this term is met by its first connection.
	select {
	case <-t.reconnect:
	default:
	}
	if err := t.installRecordCRD(ctx); err != nil {
		log.Error(err, "Cannot check for the OwnershipRecord CRD; nothing is created without it")
	}
	for ctx.Err() == nil {
		connection, end := context.WithCancel(ctx)
		var group sync.WaitGroup
		err := t.connect(connection, &group, t.hub.Load().config)
		if err == nil {
			select {
			case <-ctx.Done():
			case cause := <-t.reconnect:
				log.Info(cause + "; reconnecting")
			}
		}
		end()
		group.Wait()
		if err != nil {
			return err
		}
	}
	return nil
}

// connect starts the parts that talk to the hub. They run in group until ctx ends.
func (t *term) connect(ctx context.Context, group *sync.WaitGroup, hub *rest.Config) error {
	hub = t.election.Fence(hub)
	if hub.BearerToken != "" {
		hub.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return spareFallback{spare: &t.spare, hub: hub.Host, next: next}
		})
	}
	hub.Wrap(recordHubContact)
	if err := t.meter.Connect(hub); err != nil {
		return err
	}
	namespace := protocol.AgentNamespace(t.ClusterName)
	works, err := workclient.NewForConfig(hub)
	if err != nil {
		return fmt.Errorf("connecting to the hub: %w", err)
	}
	options := apply.Options{
		Cluster:      t.cluster,
		Works:        works.ManifestWorks(namespace),
		GracePeriod:  t.GracePeriod,
		DriftRepairs: driftRepairs,
		Webhook:      t.webhookConfig,
		Clock:        t.Clock,
	}

	options.Records, err = ownkinds.NewClient(t.cluster)
	if err != nil {
		return err
	}
	core, err := corev1client.NewForConfig(t.cluster)
	if err != nil {
		return err
	}
	options.Notes, options.InstallRecordCRD = core.ConfigMaps(t.Namespace), t.installRecordCRD
	options.ClusterEvents, err = events.NewRecorder(ctx, t.cluster, t.scheme, protocol.AgentName)
	if err != nil {
		return err
	}
	options.HubEvents, err = events.NewRecorder(ctx, hub, t.scheme, protocol.AgentName)
	if err != nil {
		return err
	}
	reporter, err := report.New(t.cluster, hub, namespace, report.Sources{
		Usage: t.quotas.Usage, Unreachable: t.quotas.Unreachable, Hibernation: t.hibernator.Report,
	})
	if err != nil {
		return err
	}
	options.Awake, options.SleepField, options.SleepPatch = t.hibernator.Awake, t.hibernator.SleepField, hibernate.ProjectPatch
	options.OnAPIsChanged = func() {
		reporter.APIsChanged()
		t.hibernator.APIsChanged()
	}
	namespaceReporter, err := report.NewNamespaceReporter(hub, namespace, t.Namespace)
	if err != nil {
		return err
	}
	options.Namespace, options.OnNamespacesChanged = t.Namespace, namespaceReporter.NamespacesChanged
	applier, err := apply.New(options)
	if err != nil {
		return err
	}
	current := func() error {
		return cmp.Or(applier.Current(), reporter.Current(), namespaceReporter.Current(), t.quotas.Current(), t.hibernator.Current())
	}
	beat := &heartbeat{interval: t.Heartbeat, healthy: current, inventory: applier.LeaseSummary, webhookFault: t.webhookFault}
	beat.local = lease{config: t.cluster, namespace: t.Namespace, owner: t.serviceAccount.leaseOwner(ctx)}
	beat.hub = lease{config: hub, namespace: namespace}
	if err := beat.start(ctx, group); err != nil {
		return err
	}
	t.applier.Store(applier)
	t.reporter.Store(reporter)
	group.Go(func() { applier.Run(ctx) })
	group.Go(func() { reporter.Run(ctx) })
	group.Go(func() { namespaceReporter.Run(ctx, applier.Namespaces) })
	return nil
}
