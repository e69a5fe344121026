// Package uninstall takes Fleetward off a hub without interrupting what ClusterPermissions grant. It is the command
// `hub uninstall`, which the chart runs as its pre-delete hook. Start with uninstaller.run, which lists the steps.
package uninstall

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/text"
)

const (
	pollInterval = time.Second
	// cleanupTimeout limits what still has to be done after a timeout or a signal.
	cleanupTimeout = 10 * time.Second
	// maxNamed bounds how many objects a message names.
	maxNamed = 10
)

// Options name the hub's Deployment, and say how long the whole uninstall may take.
type Options struct {
	Namespace  string
	Deployment string
	Timeout    time.Duration
	// Tenants means that the hub serves Tenants. Otherwise they belong to another program, and are left alone.
	Tenants bool
}

// Run disables the addon everywhere, waits for the hub to hand every permission back to the
// klusterlet, stops the hub and removes its finalizers. If it cannot finish, the error names
// what it waited for and the hub is left running. It is safe to run again.
func Run(ctx context.Context, cfg *rest.Config, opts Options) error {
	if opts.Namespace == "" || opts.Deployment == "" || opts.Timeout <= 0 {
		return errors.New("a namespace, a deployment and a timeout above zero are required")
	}
	scheme, err := newScheme()
	if err != nil {
		return err
	}
	// Turn off the rate limit. There is a request for every permission, and they are sent one at a time anyway.
	cfg = rest.CopyConfig(cfg)
	cfg.QPS = -1
	c, err := client.New(cfg, client.Options{Scheme: scheme})
	if err != nil {
		return fmt.Errorf("connecting to the hub: %w", err)
	}
	return (&uninstaller{client: c, opts: opts}).run(ctx)
}

func newScheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	return scheme, errors.Join(clientgoscheme.AddToScheme(scheme), addonv1alpha1.Install(scheme),
		workv1.Install(scheme), rbacv1alpha1.AddToScheme(scheme))
}

type uninstaller struct {
	client client.Client
	opts   Options
	// replicas is the hub's size before this run stopped it.
	replicas int32
	// settleBy is when awaitChanges stops waiting.
	settleBy time.Time
}

// A step is repeated until it succeeds with nothing pending.
type step struct {
	name string
	try  func(context.Context) (pending []string, err error)
}

func (u *uninstaller) run(ctx context.Context) error {
	began := time.Now()
	err := u.runSteps(ctx,
		step{"stopping installation by Placement", u.stopPlacements},
		step{"disabling the addon", u.disableAddons},
		step{"finishing changes under way", u.awaitChanges},
		step{"stopping the hub", u.stopHub},
		step{"withdrawing FleetPermissions' statuses", u.resetFleetPermissionStatuses},
		step{"withdrawing statuses", u.resetPermissionStatuses},
		step{"withdrawing tenants' statuses", u.resetTenantStatuses},
		step{"withdrawing requests' statuses", u.resetRequestStatuses},
		step{"removing finalizers", u.removeFinalizers},
		step{"deleting the children that have a period", u.deleteChildrenWithPeriods},
	)

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	if err != nil {
		err = errors.Join(err, u.restartHub(ctx))
	}
	u.reportUnconfirmed(ctx, began)
	return err
}

func (u *uninstaller) runSteps(ctx context.Context, steps ...step) error {
	ctx, cancel := context.WithTimeout(ctx, u.opts.Timeout)
	defer cancel()
	for _, s := range steps {
		if err := u.complete(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

// complete repeats a step until it is done. It retries errors too, because giving up on a temporary one would leave
// Fleetward half removed.
func (u *uninstaller) complete(ctx context.Context, s step) error {
	logger := log.FromContext(ctx).WithValues("step", s.name)
	obstacle := "no answer from the API server"
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		pending, err := s.try(ctx)
		if err == nil && len(pending) == 0 {
			return true, nil
		}
		// Keep the previous attempt's obstacle if the deadline cut this one short, because that one is more
		// informative.
		if now := describe(pending, err); now != obstacle && ctx.Err() == nil {
			obstacle = now
			logger.Info("Not done yet", "reason", obstacle)
		}
		return false, nil
	})
	if err != nil {
		return fmt.Errorf("gave up %s (%w): %s", s.name, err, obstacle)
	}
	logger.Info("Done")
	return nil
}

func describe(pending []string, err error) string {
	if err != nil {
		return err.Error()
	}
	return "waiting for " + text.List(pending, ", ", maxNamed)
}
