package integration

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	addonagent "open-cluster-management.io/addon-framework/pkg/agent"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	controllerconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/fleetward/fleetward/internal/agent"
	"github.com/fleetward/fleetward/internal/hub"
	"github.com/fleetward/fleetward/internal/hub/addon"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/test/sandbox"
)

const (
	gracePeriod  = time.Hour
	leaveTimeout = 5 * time.Minute
	// longHeartbeat keeps the agent from falling silent whenever a test advances the clock, since the
	// API server dates each renewal by the real one.
	longHeartbeat = 1000 * time.Hour
	// patience bounds each wait. It is far more than a busy machine needs.
	patience = time.Minute
	// aWhile is how long a test watches for something that must not happen.
	aWhile = 2 * time.Second
	// slowPollInterval is for what is costly to read, such as a large permission.
	pollInterval     = 50 * time.Millisecond
	slowPollInterval = 250 * time.Millisecond
)

// env is one test's Fleetward. Its Expect and Eventually are Gomega's.
type env struct {
	*WithT
	t     *testing.T
	clock testClock
	// name is unique to the test. Begin the names of tenants and namespaces with it.
	name string
	// heartbeat is read when the agent starts.
	heartbeat time.Duration
	// agentToken, if set when the agent starts, is its hub credential in place of a certificate.
	agentToken string
	// hub and agent can be stopped and started again.
	hub, agent *program
	log        logBuffer
}

var testCount atomic.Int32

func uniqueName() string { return fmt.Sprintf("t%03d", testCount.Add(1)) }

// start gives a test a running hub and agent, with the addon enabled.
func start(t *testing.T) *env {
	e := prepare(t)
	e.enableAddon()
	e.hub.start()
	e.awaitAgentAccess()
	e.agent.start()
	return e
}

// awaitAgentAccess waits until the hub has let the agent into its namespace. An agent that started
// sooner would be refused, and could then wait for seconds before it tried again.
func (e *env) awaitAgentAccess() {
	agent := e.as("agent", addonagent.DefaultGroups(clusterName, protocol.AddonName)...)
	e.Eventually(func() error { return agent.List(ctx, &workv1.ManifestWorkList{}, client.InNamespace(worksNamespace)) }).Should(Succeed())
}

// prepare gives a test a clean API server, with the addon disabled and neither program running.
func prepare(t *testing.T) *env {
	e := &env{WithT: NewWithT(t), t: t, clock: newClock(t), name: uniqueName(), heartbeat: longHeartbeat}
	e.SetDefaultEventuallyTimeout(patience)
	e.SetDefaultEventuallyPollingInterval(pollInterval)
	e.hub = &program{env: e, name: "hub", run: e.runHub}
	e.agent = &program{env: e, name: "agent", run: e.runAgent}
	t.Cleanup(func() {
		e.agent.stop()
		e.hub.stop()
		if t.Failed() {
			t.Log("The end of the programs' log:\n" + e.log.tail(40))
		}
	})
	e.reset()
	return e
}

// scenario runs a subtest that has a unique name of its own, and shares the running hub and agent with the others.
// That is quicker than starting them again. It must leave the programs running, and the IntegrationConfig alone.
func (e *env) scenario(name string, body func()) {
	e.step(name, func() {
		e.name = uniqueName()
		body()
	})
}

// program is the hub or the agent, running in this process.
type program struct {
	env  *env
	name string
	run  func(context.Context, *rest.Config) error
	end  func()
	// interceptor sees the program's requests; for the agent, those to its own cluster.
	interceptor atomic.Pointer[interceptor]
}

// interceptor answers a request in the API server's place, or passes it on to next.
type interceptor func(request *http.Request, next http.RoundTripper) (*http.Response, error)

func (p *program) start() {
	user := map[string]string{"hub": sandbox.HubUser, "agent": sandbox.AgentUser}[p.name]
	config, err := cluster.User(user, "system:serviceaccounts")
	p.env.Expect(err).NotTo(HaveOccurred())
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return intercepted{p, next} })

	log := funcr.New(p.env.log.add, funcr.Options{Verbosity: 1}).WithName(p.name)
	running, cancel := context.WithCancel(logr.NewContext(ctx, log))
	var group sync.WaitGroup
	group.Go(func() {
		if err := p.run(running, config); err != nil && running.Err() == nil {
			p.env.t.Errorf("the %s ended: %v", p.name, err)
		}
	})
	p.end = func() {
		cancel()
		group.Wait()
	}
}

// stop returns once the program has ended. It does nothing to one that is not running.
func (p *program) stop() {
	if p.end != nil {
		p.end()
		p.end = nil
	}
}

func (p *program) restart() {
	p.stop()
	p.start()
}

// intercept replaces the program's interceptor, also across restarts. Nil removes it.
func (p *program) intercept(with interceptor) { p.interceptor.Store(&with) }

type intercepted struct {
	program *program
	next    http.RoundTripper
}

func (i intercepted) RoundTrip(request *http.Request) (*http.Response, error) {
	if with := i.program.interceptor.Load(); with != nil && *with != nil {
		return (*with)(request, i.next)
	}
	return i.next.RoundTrip(request)
}

func (e *env) runHub(ctx context.Context, config *rest.Config) error {
	mgr, err := hub.NewManager(config, manager.Options{
		Logger:     logr.FromContextOrDiscard(ctx),
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Controller: controllerconfig.Controller{SkipNameValidation: new(true)},
	})
	if err != nil {
		return err
	}
	options := hub.Options{
		Namespace: hubNamespace, Tenants: true, ConfigNamespace: configNamespace, LeaveTimeout: leaveTimeout,
		Agent: addon.Options{GracePeriod: gracePeriod, ShowbackInterval: 10 * time.Minute},

		Requests: requestTimes,
	}
	if err := hub.AddControllers(ctx, mgr, options, e.clock); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// runAgent keeps its identity across restarts, as a container does in its pod.
func (e *env) runAgent(ctx context.Context, config *rest.Config) error {
	return e.runAgentAs(ctx, config, "first", "127.0.0.1:0")
}

func (e *env) runAgentAs(ctx context.Context, config *rest.Config, identity, webhookAddress string) error {
	dir, err := os.MkdirTemp("", "fleetward-agent-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	kubeconfig := filepath.Join(dir, "kubeconfig")
	if err := writeHubKubeconfig(kubeconfig, e.agentToken); err != nil {
		return err
	}
	return agent.Run(ctx, config, agent.Options{
		ClusterName: clusterName, Namespace: agentNamespace, HubKubeconfig: kubeconfig,
		GracePeriod: gracePeriod, Heartbeat: e.heartbeat, ShowbackInterval: 10 * time.Minute, Clock: e.clock,
		MetricsAddress: "0", ProbeAddress: "0", PprofAddress: "0", WebhookAddress: webhookAddress, Identity: identity,
	})
}

// writeHubKubeconfig gives the agent the identity that OCM would, by way of the link that cluster.CutAgentLink cuts.
func writeHubKubeconfig(path, token string) error {
	identity, err := cluster.User("agent", addonagent.DefaultGroups(clusterName, protocol.AddonName)...)
	if err != nil {
		return err
	}
	credential := &clientcmdapi.AuthInfo{ClientCertificateData: identity.CertData, ClientKeyData: identity.KeyData}
	if token != "" {
		credential = &clientcmdapi.AuthInfo{Token: token}
	}
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"hub": {Server: cluster.AgentLinkURL(), CertificateAuthorityData: identity.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"hub": credential},
		Contexts:       map[string]*clientcmdapi.Context{"hub": {Cluster: "hub", AuthInfo: "hub"}},
		CurrentContext: "hub",
	}, path)
}

// logBuffer holds what both programs have logged.
type logBuffer struct {
	mu    sync.Mutex
	lines []string
}

func (b *logBuffer) add(name, line string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lines = append(b.lines, fmt.Sprintf("%s %s %.400s", time.Now().Format("15:04:05.000"), name, line))
}

func (b *logBuffer) tail(count int) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.Join(b.lines[max(0, len(b.lines)-count):], "\n")
}

func (b *logBuffer) String() string { return b.tail(1 << 30) }
