package tenant

import (
	"context"
	"errors"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/fleetward/fleetward/internal/hub/chart"
	"github.com/fleetward/fleetward/internal/hub/chart/charts"
	"github.com/fleetward/fleetward/internal/hub/history"
	"github.com/fleetward/fleetward/internal/hub/metrics"
	"github.com/fleetward/fleetward/internal/shared/ownkinds"
	"github.com/fleetward/fleetward/internal/shared/priority"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/placement"
	"github.com/fleetward/fleetward/pkg/tenant/render"
	"github.com/fleetward/fleetward/pkg/work"
)

// Options configure the Tenant controllers.
type Options struct {
	// ConfigNamespace has the IntegrationConfig, and the Placements that are named without a namespace.
	ConfigNamespace string
	// HubNamespace is where the hub runs. No tenant may have that namespace on the hub's own cluster.
	HubNamespace string
	// GracePeriod is as in work.Options.
	GracePeriod time.Duration
	// ShowbackInterval is the time between an agent's uploads of usage.
	ShowbackInterval time.Duration
	// Events must know the kinds Tenant and ClusterTemplateInstance.
	Events record.EventRecorder
	Clock  clock.WithDelayedExecution
	// PreviewCharts is where a Preview gets the output of charts. It may be nil.
	PreviewCharts chart.Lookup
}

// usageDelay is how long a change of usage waits, so that many clusters' uploads go into one write of the status.
func (o *Options) usageDelay() time.Duration { return o.ShowbackInterval / 4 }

// AddControllers adds the controllers of Tenants, of what they depend on, and of their usage to a manager.
func AddControllers(
	ctx context.Context, mgr manager.Manager, deliverer *work.Deliverer, placements *placement.Watch, options Options,
) error {
	dynamicClient, dynamicErr := dynamic.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	metadataClient, metadataErr := metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	ownClient, ownErr := ownkinds.NewClient(mgr.GetConfig())
	uncached, uncachedErr := client.New(mgr.GetConfig(), client.Options{HTTPClient: mgr.GetHTTPClient(), Mapper: mgr.GetRESTMapper()})
	indexErr := mgr.GetFieldIndexer().IndexField(ctx, &clusterv1.ManagedCluster{}, byHubLabel, hubLabelOf)
	if err := errors.Join(dynamicErr, metadataErr, ownErr, uncachedErr, indexErr); err != nil {
		return err
	}

	in := newInputs(mgr.GetClient(), metadataClient, options.ConfigNamespace)
	in.placements = placements
	state := newDeliveryState(options.Clock)
	wake := newWaker(in, state, options.Clock)
	in.charts = charts.NewController(log.IntoContext(ctx, mgr.GetLogger().WithName("chart")), charts.Options{
		Secrets: charts.Secrets{Client: dynamicClient, HubNamespace: options.HubNamespace}, Clock: options.Clock, Wake: wake.chartUser,
		Shelf: &charts.Shelf{Client: uncached, HubNamespace: options.HubNamespace},
	})
	usage := history.New(ownClient, history.Options{
		Inputs:     in,
		BatchDelay: options.usageDelay(),
		OnUsageChange: func(tenant string) {
			if in.tenant(tenant) != nil {
				wake.tenantAfter(tenant, options.usageDelay())
			}
		},
		OnCostsChange: func() { wake.allTenants(priority.Routine) },
		Clock:         options.Clock,
	})
	watches := &watcher{inputs: in, wake: wake, history: usage}
	watches.openStores(dynamicClient, ownClient)

	tenants := &tenantController{
		inputs: in, state: state, wake: wake, deliverer: deliverer,
		history: usage, metrics: metrics.NewSources(protocol.KindTenant), options: options,
		onOwnEdit: watches.tenantChanged,
	}
	deliveries := &deliveryController{
		inputs: in, state: state, wake: wake, deliverer: deliverer,
		reportWriter: client.WithFieldOwner(ownClient, protocol.FieldManager),
		hubNamespace: options.HubNamespace, events: options.Events, clock: options.Clock,
	}
	guards := &guardController{
		inputs: in, state: state, wake: wake, deliverer: deliverer,
		hubNamespace: options.HubNamespace, events: options.Events,
	}
	instances := &instanceController{
		inputs: in, state: state, wake: wake, deliverer: deliverer,
		metrics: metrics.NewSources(render.KindClusterInstance), events: options.Events, clock: options.Clock,
	}
	return errors.Join(
		wake.tenantQueue.AddController(mgr, 4, tenants, watches.clusterWatches(mgr)...),
		wake.deliveryQueue.AddController(mgr, 8, deliveries, deliveries.watches()...),
		wake.guardQueue.AddController(mgr, 4, guards, guards.watches(mgr)...),
		wake.quotaQueue.AddController(mgr, 1, newQuotaController(in, options.Clock)),
		wake.templateQueue.AddController(mgr, 1, newTemplateController(in, in.templates.older, wake, options.Clock)),
		wake.newerTemplateQueue.AddController(mgr, 1, newTemplateController(in, in.templates.newer, wake, options.Clock)),
		wake.instanceQueue.AddController(mgr, 1, instances),
		wake.configQueue.AddController(mgr, 1, newConfigController(in, options.Clock)),
		usage.AddControllers(mgr),
		mgr.Add(&metricsCollector{inputs: in, history: usage}),
		mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			watches.run(log.IntoContext(ctx, mgr.GetLogger()))
			return nil
		})),
	)
}
