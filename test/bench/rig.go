package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/test/sandbox"
)

const (
	// clients is how many requests the load has in flight.
	clients = 8
	// patience bounds every wait.
	patience = 20 * time.Minute
	// realCluster is the one that has an API server and an agent.
	realCluster = "cluster1"
)

// rig is a fleet under measurement.
type rig struct {
	*sandbox.Fleet
	*bench
	dir string
	// cluster is nil in a fleet of simulated clusters.
	hub, cluster client.WithWatch
}

// onFleet measures on a new fleet. Its logs are kept if that fails.
func (b *bench) onFleet(ctx context.Context, clusters []string, measure func(context.Context, *rig) error) (err error) {
	r := &rig{bench: b}
	r.dir, err = os.MkdirTemp("", "fleetward-bench-")
	if err != nil {
		return err
	}
	r.Fleet, err = sandbox.Start(ctx, sandbox.Options{
		Dir: r.dir, Clusters: clusters, Profile: b.profiles != "", ChartValues: map[string]string{"hub.replicas": "1", "agent.replicas": "1"},
		ServerEnv: []string{"GOMEMLIMIT=off", "GOGC=200", "GOMAXPROCS="},
	})
	if err == nil {
		measuring, stop := context.WithCancel(ctx)
		err = r.connect()
		if err == nil {
			err = measure(measuring, r)
		}
		stop()
		err = errors.Join(err, r.Stop())
	}
	if err != nil {
		return fmt.Errorf("%w (logs are in %s)", err, r.dir)
	}
	return os.RemoveAll(r.dir)
}

func (r *rig) connect() (err error) {
	r.hub, err = newClient(r.Hub.Config)
	if err == nil && r.Cluster(realCluster) != nil {
		r.cluster, err = newClient(r.Cluster(realCluster).Config)
	}
	return err
}

func newClient(config *rest.Config) (client.WithWatch, error) {
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, workv1.Install, clusterv1.Install, addonv1alpha1.Install,
		clusterv1beta1.Install, clusterv1beta2.Install,
		rbacv1alpha1.AddToScheme, fleetwardv1alpha1.AddToScheme, v1beta1.AddToScheme, v1beta2.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.WarningHandlerWithContext = rest.NoWarnings{}
	return client.NewWithWatch(config, client.Options{Scheme: scheme})
}

// inParallel makes count calls, with clients at a time.
func inParallel(ctx context.Context, count int, call func(context.Context, int) error) error {
	return atMost(ctx, clients, count, call)
}

func atMost(ctx context.Context, atOnce, count int, call func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i := 0; i < count && ctx.Err() == nil; i++ {
		group.Go(func() error { return call(ctx, i) })
	}
	return group.Wait()
}

func poll(ctx context.Context, what string, done wait.ConditionWithContextFunc) error {
	if err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, patience, true, done); err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return nil
}

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func createNamespace(ctx context.Context, c client.Client, name string) error {
	return client.IgnoreAlreadyExists(c.Create(ctx, &corev1.Namespace{ObjectMeta: named("", name)}))
}

// hubMetric sums the hub's series that begin with a prefix.
func (r *rig) hubMetric(ctx context.Context, prefix string) (sum float64, err error) {
	page, err := r.HubWorkload().Metrics(ctx)
	for line := range strings.Lines(page) {
		if fields := strings.Fields(line); strings.HasPrefix(line, prefix) {
			value, parseErr := strconv.ParseFloat(fields[len(fields)-1], 64)
			sum, err = sum+value, errors.Join(err, parseErr)
		}
	}
	return sum, err
}

// isWrite leaves out the renewal of Leases, and the dry run with which an agent checks its webhooks.
func isWrite(request sandbox.Request) bool {
	isRead := request.Verb == "get" || request.Verb == "list" || request.Verb == "watch"
	return !isRead && request.Resource != "leases" && request.Name != protocol.ReachCheckQuota
}

// requestsSince counts some users' requests to a cluster, by verb and resource.
func requestsSince(cluster *sandbox.Cluster, since time.Time, picks func(sandbox.Request) bool, users ...string) (map[string]int, error) {
	counts := map[string]int{}
	for _, user := range users {
		requests, err := cluster.Requests(user)
		if err != nil {
			return nil, err
		}
		for _, request := range requests {
			if !request.Time.Before(since) && picks(request) {
				counts[strings.TrimSuffix(request.Verb+" "+request.Resource+"/"+request.Subresource, "/")]++
			}
		}
	}
	return counts, nil
}

func total(counts map[string]int) (sum int) {
	for _, count := range counts {
		sum += count
	}
	return sum
}
