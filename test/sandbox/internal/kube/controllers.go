package kube

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Controllers is a set of controllers that runs inside this process and can be stopped and started.
type Controllers struct {
	Config *rest.Config
	// Namespace, if set, is the only one that they watch.
	Namespace string
	Log       logr.Logger
	Setup     []func(manager.Manager) error

	mu   sync.Mutex
	stop func() error
}

// Start starts the controllers unless they are running. They outlive ctx.
func (c *Controllers) Start(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stop != nil {
		return nil
	}

	base := logr.NewContext(context.WithoutCancel(ctx), c.Log)
	options := manager.Options{
		Scheme:      Scheme,
		Logger:      c.Log,
		BaseContext: func() context.Context { return base },
		Metrics:     metricsserver.Options{BindAddress: "0"},
		Controller:  config.Controller{SkipNameValidation: new(true)},
	}
	if c.Namespace != "" {
		options.Cache.DefaultNamespaces = map[string]cache.Config{c.Namespace: {}}
	}
	mgr, err := manager.New(quiet(c.Config), options)
	if err != nil {
		return err
	}
	for _, setup := range c.Setup {
		if err := setup(mgr); err != nil {
			return err
		}
	}

	running, cancel := context.WithCancel(base)
	result := make(chan error, 1)
	go func() { result <- mgr.Start(running) }()
	stop := func() error {
		cancel()
		return <-result
	}
	select {
	case <-mgr.Elected():
		c.stop = stop
		return nil
	case err := <-result:
		cancel()
		return errors.Join(errors.New("controllers ended while starting"), err)
	}
}

// Stop returns once no reconcile is in flight.
func (c *Controllers) Stop() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stop == nil {
		return nil
	}
	stop := c.stop
	c.stop = nil
	return stop()
}

// Workers are the options of a controller with n workers whose retries never keep a test waiting long.
func Workers(n int) controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: n,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](20*time.Millisecond, 3*time.Second),
	}
}

// UpdateStatus lets edit change the status of object, and writes it if it did change.
func UpdateStatus(ctx context.Context, c client.Client, object client.Object, edit func()) error {
	before := object.DeepCopyObject()
	edit()
	if equality.Semantic.DeepEqual(before, object) {
		return nil
	}
	return c.Status().Update(ctx, object)
}
