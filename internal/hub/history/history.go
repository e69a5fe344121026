// Package history keeps showback's history on the hub: the usage that agents upload, and each day's prices and Tenant labels.
//
// Start at History. It runs two controllers (controller_*.go), and answers what a tenant has cost this month (cost.go).
// Both controllers work through the keeper (keeper*.go), which caches and writes the history's kinds.
package history

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/fleetward/fleetward/internal/hub/queue"
	"github.com/fleetward/fleetward/internal/shared/watchcache"
	"github.com/fleetward/fleetward/pkg/showback"
)

// Inputs is what the history reads from the caches of the Tenant controllers.
type Inputs interface {
	// ConfigListed returns nil once it is known whether there is an IntegrationConfig.
	ConfigListed(context.Context) error
	// ShowbackSettings returns the IntegrationConfig's settings, and whether its watch is alive.
	// The settings have no prices and no retention period unless it can be read.
	ShowbackSettings() (settings showback.Settings, current bool)
	// Tenants returns the metadata of every Tenant.
	Tenants() []metav1.Object
}

// Options configure a History.
type Options struct {
	Inputs Inputs
	// BatchDelay is how long a change of usage waits for more, so that many clusters' uploads cause one reconcile.
	BatchDelay time.Duration
	// OnUsageChange is called for a tenant whose usage in the current month has changed.
	OnUsageChange func(tenant string)
	// OnCostsChange is called when the cost of any tenant may have changed, as with new prices or a new month.
	OnCostsChange func()
	Clock         clock.WithDelayedExecution
}

// History is the hub's record of usage and prices.
type History struct {
	options                    Options
	keeper                     *keeper
	usageQueue, retentionQueue *queue.Queue
}

// retentionRequest is the retention controller's only request, since each of its reconciles covers the whole history.
var retentionRequest = reconcile.Request{NamespacedName: types.NamespacedName{Name: "history"}}

// New returns a History. The caller adds its controllers to a manager, and runs its Caches.
func New(hub client.WithWatch, options Options) *History {
	h := &History{
		options:        options,
		usageQueue:     queue.New("usage", options.Clock),
		retentionQueue: queue.New("usage-retention", options.Clock),
	}
	h.keeper = newKeeper(hub, options.Clock, changeHandlers{
		Report: func(report types.NamespacedName) { h.usageQueue.Add(reconcile.Request{NamespacedName: report}) },
		Usage:  options.OnUsageChange,
		Record: func() { h.retentionQueue.AddAfter(retentionRequest, options.BatchDelay) },
		Prices: func() {
			h.retentionQueue.Add(retentionRequest)
			options.OnCostsChange()
		},
	})
	return h
}

// AddControllers adds the usage controller and the retention controller to a manager.
func (h *History) AddControllers(mgr manager.Manager) error {
	retention := &retentionController{
		keeper:        h.keeper,
		inputs:        h.options.Inputs,
		clusters:      mgr.GetClient(),
		clock:         h.options.Clock,
		onCostsChange: h.options.OnCostsChange,
		month:         h.keeper.Month(),
	}
	return errors.Join(
		h.usageQueue.AddController(mgr, 1, &usageController{keeper: h.keeper}),
		h.retentionQueue.AddController(mgr, 1, retention),
		mgr.Add(manager.RunnableFunc(func(context.Context) error {
			h.retentionQueue.Add(retentionRequest)
			return nil
		})),
	)
}

// Caches returns the caches of the history's kinds.
func (h *History) Caches() []watchcache.Runner {
	return []watchcache.Runner{h.keeper.Records, h.keeper.Reports, h.keeper.PriceTables, h.keeper.LabelRecords}
}

// ConfigChanged has the prices and the retention period read again.
func (h *History) ConfigChanged() { h.retentionQueue.Add(retentionRequest) }

// TenantChanged has a Tenant's labels recorded, unless they already are.
func (h *History) TenantChanged(tenant metav1.Object) {
	if !h.keeper.HasLabelsOf(tenant) {
		h.retentionQueue.Add(retentionRequest)
	}
}
