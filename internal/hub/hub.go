// Package hub wires up the process that runs on the hub cluster. cmd/hub calls Run, and tests that run the controllers
// in their own process call NewManager and AddControllers. Start with AddControllers.
package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"runtime/debug"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	templatesv1alpha1 "github.com/fleetward/fleetward/api/templates/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/hub/addon"
	"github.com/fleetward/fleetward/internal/hub/rollout"
	"github.com/fleetward/fleetward/internal/shared/events"
	"github.com/fleetward/fleetward/pkg/accessrequest"
	"github.com/fleetward/fleetward/pkg/clusterpermission"
	"github.com/fleetward/fleetward/pkg/fleetpermission"
	"github.com/fleetward/fleetward/pkg/placement"
	"github.com/fleetward/fleetward/pkg/tenant"
	"github.com/fleetward/fleetward/pkg/work"
)

// gcPercent makes the garbage collector run more often. The hub uses little processor time, and much memory for its
// caches.
const gcPercent = 30

// cacheSyncTimeout is long enough for the first lists of a large fleet. A hub that gave up sooner would only restart
// and begin them again.
const cacheSyncTimeout = 15 * time.Minute

// Options are the hub's flags.
type Options struct {
	MetricsAddress, ProbeAddress, PprofAddress string
	// Namespace is the one that the hub runs in: the pod's, or else the kubeconfig's.
	Namespace               string
	LeaderElect             bool
	LeaderElectionNamespace string
	LeaseDuration           time.Duration
	LeaveTimeout            time.Duration
	// Tenants turns on the controllers of Tenants.
	Tenants         bool
	ConfigNamespace string
	Requests        accessrequest.Times
	// Agent has the agents' settings. The hub uses its GracePeriod too.
	Agent   addon.Options
	Rollout rollout.Options
}

// Run runs the hub until ctx ends.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	mgr, err := setUp(ctx, config, options)
	if meta.IsNoMatchError(err) {
		return fmt.Errorf("%w; the cluster must be an Open Cluster Management hub with Fleetward's CRDs", err)
	}
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// leaseNamespace returns the namespace of the leader's Lease. A hub that is started outside a pod uses the installed
// hub's namespace if that exists, so that the two never act at the same time.
func leaseNamespace(ctx context.Context, config *rest.Config, own string) string {
	const installed = "fleetward"
	core, err := corev1client.NewForConfig(config)
	if err != nil || os.Getenv("POD_NAMESPACE") != "" {
		return own
	}
	if _, err := core.Namespaces().Get(ctx, installed, metav1.GetOptions{}); err != nil {
		return own
	}
	return installed
}

func setUp(ctx context.Context, config *rest.Config, options Options) (manager.Manager, error) {
	mgr, err := NewManager(config, manager.Options{
		Metrics:                       metricsserver.Options{BindAddress: options.MetricsAddress},
		HealthProbeBindAddress:        options.ProbeAddress,
		PprofBindAddress:              options.PprofAddress,
		LeaderElection:                options.LeaderElect,
		LeaderElectionID:              "fleetward-hub",
		LeaderElectionNamespace:       cmp.Or(options.LeaderElectionNamespace, leaseNamespace(ctx, config, options.Namespace)),
		LeaderElectionReleaseOnCancel: true,
		LeaseDuration:                 &options.LeaseDuration,
		RenewDeadline:                 ptr.To(options.LeaseDuration * 2 / 3),
		RetryPeriod:                   ptr.To(options.LeaseDuration * 2 / 15),
	})
	if err != nil {
		return nil, err
	}
	if err := AddControllers(ctx, mgr, options, clock.RealClock{}); err != nil {
		return nil, err
	}
	return mgr, errors.Join(
		addon.AddToManager(ctx, mgr, options.Agent, options.Rollout),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("cache", func(request *http.Request) error {
			ctx, cancel := context.WithTimeout(request.Context(), 500*time.Millisecond)
			defer cancel()
			if !mgr.GetCache().WaitForCacheSync(ctx) {
				return errors.New("still reading the hub")
			}
			return nil
		}),
	)
}

// NewManager returns a manager with the scheme and the cache that the hub's controllers need.
func NewManager(config *rest.Config, options manager.Options) (manager.Manager, error) {
	options.Scheme = runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, workv1.Install, clusterv1.Install, addonv1alpha1.Install,
		rbacv1alpha1.AddToScheme, v1beta2.AddToScheme, templatesv1alpha1.AddToScheme)
	if err := kinds.AddToScheme(options.Scheme); err != nil {
		return nil, err
	}
	options.Cache = cacheOptions()
	options.Controller.CacheSyncTimeout = cacheSyncTimeout
	return manager.New(config, options)
}

// AddControllers adds the controllers of permissions, tenants and their delivery to a manager from NewManager.
func AddControllers(ctx context.Context, mgr manager.Manager, options Options, clock clock.WithDelayedExecution) error {
	recorder, err := events.NewRecorder(ctx, mgr.GetConfig(), mgr.GetScheme(), "fleetward-hub")
	if err != nil {
		return err
	}
	deliverer, err := work.NewDeliverer(ctx, mgr, work.Options{
		Namespace:   options.Namespace,
		GracePeriod: options.Agent.GracePeriod, LeaveTimeout: options.LeaveTimeout, Events: recorder, Clock: clock,
	})
	if err != nil {
		return err
	}
	placements, err := placement.NewWatch(mgr)
	if err != nil {
		return err
	}
	err = accessrequest.AddControllers(mgr, placements, accessrequest.Options{
		Times: options.Requests, Namespace: options.Namespace, Events: recorder, Clock: clock,
	})
	if err != nil {
		return err
	}
	if options.Tenants {
		err = tenant.AddControllers(ctx, mgr, deliverer, placements, tenant.Options{
			ConfigNamespace: options.ConfigNamespace, HubNamespace: options.Namespace, GracePeriod: options.Agent.GracePeriod,
			ShowbackInterval: options.Agent.ShowbackInterval, Events: recorder, Clock: clock,
		})
	}
	return errors.Join(
		err,
		clusterpermission.AddController(ctx, mgr, deliverer, recorder, clock),
		fleetpermission.AddControllers(mgr, deliverer, placements, fleetpermission.Options{
			GracePeriod: options.Agent.GracePeriod, Events: recorder, Clock: clock,
		}),
	)
}
