package agent

import (
	"context"
	"math"
	"os"
	"sync"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationapply "k8s.io/client-go/applyconfigurations/coordination/v1"
	metaapply "k8s.io/client-go/applyconfigurations/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/fleetward/fleetward/internal/protocol"
)

const (
	// missedBeats is how many intervals a Lease stays valid for.
	missedBeats = 3
	// healthCheckInterval paces a check that makes no request.
	healthCheckInterval = 200 * time.Millisecond
	failedBeatRetry     = 2 * time.Second
)

// heartbeat renews a Lease for as long as the agent's reports can be believed.
type heartbeat struct {
	config    *rest.Config
	namespace string
	interval  time.Duration
	healthy   func() error
	// owner, if set, takes the Lease with it.
	owner *metaapply.OwnerReferenceApplyConfiguration
}

func (h *heartbeat) start(ctx context.Context, group *sync.WaitGroup) error {
	client, err := coordinationclient.NewForConfig(h.config)
	if err != nil {
		return err
	}
	holder, err := os.Hostname()
	if err != nil {
		return err
	}
	group.Go(func() { h.run(ctx, client.Leases(h.namespace), holder) })
	return nil
}

func (h *heartbeat) run(ctx context.Context, leases coordinationclient.LeaseInterface, holder string) {
	failing := false
	for pause := time.Duration(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		if h.healthy() != nil {
			pause = healthCheckInterval
			continue
		}
		err := h.renew(ctx, leases, holder)
		if pause = h.interval; err != nil {
			pause = min(h.interval, failedBeatRetry)
		}
		if err != nil && !failing && ctx.Err() == nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Cannot renew the Lease", "server", h.config.Host, "namespace", h.namespace)
		}
		failing = err != nil
	}
}

func (h *heartbeat) renew(ctx context.Context, leases coordinationclient.LeaseInterface, holder string) error {
	ctx, cancel := context.WithTimeout(ctx, missedBeats*h.interval)
	defer cancel()
	lease := coordinationapply.Lease(protocol.AddonName, h.namespace).
		WithSpec(coordinationapply.LeaseSpec().
			WithHolderIdentity(holder).
			WithLeaseDurationSeconds(int32(math.Ceil(missedBeats * h.interval.Seconds()))).
			WithRenewTime(metav1.NowMicro()))
	if h.owner != nil {
		lease.WithOwnerReferences(h.owner)
	}
	_, err := leases.Apply(ctx, lease, metav1.ApplyOptions{FieldManager: protocol.FieldManager, Force: true})
	return err
}

// addonAccount returns the agent's ServiceAccount as an owner, or nil for an agent started by hand.
// A Lease that outlived the addon would make the next one look Available before its agent runs.
func addonAccount(ctx context.Context, config *rest.Config, namespace string) *metaapply.OwnerReferenceApplyConfiguration {
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil
	}
	account, err := core.ServiceAccounts(namespace).Get(ctx, protocol.AddonName+"-agent", metav1.GetOptions{})
	if err != nil {
		return nil
	}
	return metaapply.OwnerReference().WithAPIVersion("v1").WithKind("ServiceAccount").WithName(account.Name).WithUID(account.UID)
}
