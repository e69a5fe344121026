// Package agent wires up the process that runs on each managed cluster. A cluster has two, of which one leads.
//
// Start reading at Run. It starts what every agent does: serve the webhooks (admission.go), follow the hub credential,
// remove grants that have ended, and stand for election. The winner runs a term (term.go). That starts the parts that
// need only the managed cluster: the shared quota, hibernation and the usage meter. Then connect starts the parts that
// talk to the hub: the applier, the reporter and the heartbeat. Those are started again whenever the hub credential changes.
package agent

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/agent/election"
	"github.com/fleetward/fleetward/internal/agent/expiry"
	"github.com/fleetward/fleetward/internal/agent/webhook"
	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// Options are the agent's flags.
type Options struct {
	ClusterName                   string
	Namespace                     string
	HubKubeconfig, HubProxyCAFile string
	GracePeriod, Heartbeat        time.Duration
	ShowbackInterval              time.Duration
	MetricsAddress, ProbeAddress  string
	WebhookAddress, PprofAddress  string
	// Identity names this agent in the election, and must differ between agents that run at once.
	Identity string
	// PodIP is where other agents reach this one, if WebhookAddress names no host.
	PodIP string
	// Clock times the grace period, hibernation and usage.
	Clock clock.WithDelayedExecution
}

// agent is the state of one agent process, whether it leads or not.
type agent struct {
	Options
	cluster        *rest.Config
	core           corev1client.CoreV1Interface
	scheme         *runtime.Scheme
	serviceAccount *serviceAccount
	election       *election.Election
	// webhooks is nil if the agent serves none.
	webhooks *webhook.Server
	hub      atomic.Pointer[hubCredential]
	spare    spareToken
	// term is nil while the agent stands by.
	term atomic.Pointer[term]
	// reconnect has the leader connect to the hub again, and says why.
	reconnect chan string
}

// Run runs the agent for the given cluster until ctx ends. It then gives up the lead at once, and returns when it has
// stopped serving webhooks.
func Run(ctx context.Context, cluster *rest.Config, options Options) error {
	// The probes and pod overrides are still served after ctx has ended, while the pod leaves the Service.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopServing()
	a, err := newAgent(serving, cluster, options)
	if err != nil {
		return err
	}
	mgr, err := manager.New(cluster, manager.Options{
		Scheme:                 a.scheme,
		Metrics:                metricsserver.Options{BindAddress: options.MetricsAddress},
		HealthProbeBindAddress: options.ProbeAddress,
		PprofBindAddress:       options.PprofAddress,
	})
	if err != nil {
		return err
	}
	err = errors.Join(
		mgr.AddHealthzCheck("responsive", a.responsive),
		mgr.AddReadyzCheck("responsive", a.responsive),
		mgr.AddReadyzCheck("webhooks", a.servesWebhooks),
	)
	if err != nil {
		return err
	}
	metadataClient, err := metadata.NewForConfig(cluster)
	if err != nil {
		return err
	}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return mgr.Start(serving) })
	group.Go(func() error {
		defer stopServing()
		return a.serveWebhooks(ctx)
	})
	group.Go(func() error { return a.followCredential(ctx) })
	group.Go(func() error {
		expiry.Run(ctx, expiry.Options{Cluster: metadataClient, Enforces: a.enforces, Clock: a.Clock})
		return nil
	})
	group.Go(func() error {
		replaceCutOffLeader(ctx, a.election, sinceHubContact, a.askHub)
		return nil
	})
	group.Go(func() error {
		a.serviceAccount.remember(ctx)
		awaitEarlierAgents(ctx, a.core.Pods(a.Namespace))
		return a.election.Run(ctx, a.lead)
	})
	return group.Wait()
}

// newAgent returns an agent that is not yet running. The watches of its pod overrides end with ctx.
func newAgent(ctx context.Context, cluster *rest.Config, options Options) (*agent, error) {
	a := &agent{Options: options, cluster: cluster, scheme: runtime.NewScheme(), reconnect: make(chan string, 1)}
	if err := errors.Join(workv1.Install(a.scheme), fleetwardv1alpha1.AddToScheme(a.scheme)); err != nil {
		return nil, err
	}
	hub, err := loadHubCredential(options.HubKubeconfig, options.HubProxyCAFile)
	if err != nil {
		return nil, err
	}
	a.hub.Store(&hub)
	a.core, err = corev1client.NewForConfig(cluster)
	if err != nil {
		return nil, err
	}
	coordination, err := coordinationclient.NewForConfig(cluster)
	if err != nil {
		return nil, err
	}
	a.serviceAccount = &serviceAccount{client: a.core.ServiceAccounts(a.Namespace)}
	address, err := a.listen(ctx)
	if err != nil {
		return nil, err
	}
	a.election = election.New(election.Options{
		Leases: coordination.Leases(a.Namespace), Identity: a.Identity, Address: address, Owners: a.serviceAccount.owners,
	})
	return a, nil
}

// leads is true only while the Lease was renewed so recently that no other agent can have taken it.
func (a *agent) leads() bool { return a.election.Leads() }

// enforces reports whether this agent leads, and has a running applier.
func (a *agent) enforces() bool {
	t := a.term.Load()
	return t != nil && t.isEnforcing()
}

// responsive is a check that can only fail by not returning. It takes the locks that bookings and revocations need, so
// that an agent that is stuck on one is restarted, and does not keep the Lease for ever. Whether the leader's parts
// are well is for the heartbeat to say, since a restart would not mend an outage.
func (a *agent) responsive(*http.Request) error {
	t := a.term.Load()
	if t == nil {
		return nil
	}
	_ = t.quotas.Current()
	_, _ = t.quotas.Usage("")
	if applier := t.applier.Load(); applier != nil {
		_ = applier.Current()
	}
	return nil
}

// askToReconnect never blocks. If a request is already pending, a second adds nothing.
func (a *agent) askToReconnect(cause string) {
	select {
	case a.reconnect <- cause:
	default:
	}
}

// followCredential keeps the hub credential and the spare token current until ctx ends. A standby does so too: once the
// addon is being deleted, it is too late to ask for a spare token.
func (a *agent) followCredential(ctx context.Context) error {
	for {
		hub := a.hub.Load()
		inUse, end := context.WithCancel(ctx)
		var group sync.WaitGroup
		if hub.config.BearerToken != "" {
			core, err := corev1client.NewForConfig(hub.config)
			if err != nil {
				end()
				return fmt.Errorf("connecting to the hub: %w", err)
			}
			serviceAccounts := core.ServiceAccounts(protocol.AgentNamespace(a.ClusterName))
			group.Go(func() { a.spare.keepFresh(inUse, hub.config.Host, serviceAccounts, a.Clock) })
		}
		next := hub.awaitChange(ctx)
		end()
		group.Wait()
		if next.digest == hub.digest {
			return nil
		}
		a.hub.Store(&next)
		a.askToReconnect("The hub credential changed")
	}
}
