package tenant

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/internal/retry"
	"github.com/fleetward/fleetward/pkg/work"
)

// warmUpCheck is how soon a guard that waits for the tenants' first reconciles looks again.
const warmUpCheck = 100 * time.Millisecond

// verdict is how a cluster's guard stands. It never changes once made.
type verdict struct {
	// failure is the guard's own outcome, if it is failing.
	failure *outcome
	// covered holds the digest of each tenant's stake as it was last in force. So one tenant's edit
	// does not make the others unready.
	covered map[string]string
}

// guards holds what the hub knows of each cluster's guard.
type guards struct {
	verdicts sync.Map
	// vacated holds the clusters that a tenant was seen to leave.
	vacated sync.Map
	// warm is set once every tenant has said which clusters it is on.
	warm atomic.Bool
}

func (g *guards) verdictOn(cluster string) *verdict {
	found, _ := g.verdicts.Load(cluster)
	v, _ := found.(*verdict)
	return v
}

// reconcileGuard takes a request whose name is the cluster.
func (c *controllers) reconcileGuard(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	if err := c.tenants.ready(ctx); err != nil {
		return reconcile.Result{}, err
	}
	if !c.guards.warm.Load() && slices.ContainsFunc(c.tenants.All(), func(tenant *storedTenant) bool { return !c.ledgers.tried(tenant.Name) }) {
		return reconcile.Result{RequeueAfter: warmUpCheck}, nil
	}
	c.guards.warm.Store(true)

	cluster := request.Name
	tenants := c.ledgers.present(cluster)
	if len(tenants) == 0 {
		c.guards.verdicts.Delete(cluster)
		_, vacated := c.guards.vacated.Load(cluster)
		return retry.Result(c.deliverer.DeliverMissing(ctx, cluster, protocol.KindGuard, protocol.GuardName, vacated))
	}
	result, err := c.deliverGuard(ctx, cluster, tenants)
	before := c.guards.verdictOn(cluster)
	if after := verdictOf(cluster, tenants, before, result, err); !reflect.DeepEqual(before, after) {
		c.guards.verdicts.Store(cluster, after)
		for _, b := range tenants {
			if name := b.tenant.Name; before == nil || !reflect.DeepEqual(before.failure, after.failure) || before.covered[name] != after.covered[name] {
				c.foldSoon(name)
			}
		}
	}
	if result == nil {
		return retry.Result(0, err)
	}
	return retry.Result(result.RequeueAfter, err)
}

func (c *controllers) deliverGuard(ctx context.Context, cluster string, tenants []*blueprint) (*work.Result, error) {
	addon, err := c.addonOf(ctx, cluster)
	if err != nil {
		return nil, err
	}
	g := &guard{policy: sharedPolicy(tenants), tenants: tenants, agentNamespace: addon.Status.Namespace}
	if isHub(c.findCluster(ctx, cluster)) {
		g.hubNamespace = c.options.HubNamespace
	}
	request := work.Request{Cluster: cluster, Kind: protocol.KindGuard, Name: protocol.GuardName, Terms: &work.Terms{}}
	if g.policy != nil {
		request.Objects = g.objects()
	}
	tooLarge := slices.ContainsFunc(request.Objects, func(object work.Object) bool { return encodedSize(object.Manifest) > maxObjectBytes })
	if g.policy == nil || tooLarge {
		request.Objects, request.Narrow = nil, func(*unstructured.Unstructured) *unstructured.Unstructured { return nil }
	}
	result, err := c.deliverer.Deliver(ctx, request)
	if result != nil && tooLarge {
		result.Failures = append(result.Failures, work.Problem{Reason: ReasonTooLarge,
			Message: "the namespace policy has no room for all the names that this cluster's tenants list, and stays as it was"})
	}
	return result, err
}

func verdictOf(cluster string, tenants []*blueprint, before *verdict, result *work.Result, err error) *verdict {
	after, o := &verdict{covered: map[string]string{}}, outcome{}
	if result == nil {
		o = hubFailure(cluster, err)
	} else {
		o = outcomeOf(cluster, &rendered{}, result)
	}
	switch {
	case o.failing:
		after.failure = &o
	case o.status.Ready == metav1.ConditionTrue:
		for _, b := range tenants {
			after.covered[b.tenant.Name] = b.stake.digest
		}
	case before != nil:
		maps.Copy(after.covered, before.covered)
	}
	return after
}

// withGuard returns a cluster's outcome for a tenant, with the state of the guard there.
func (o outcome) withGuard(v *verdict, b *blueprint) outcome {
	switch {
	case o.failing:
	case v.failure != nil:
		guard := v.failure.status
		o.failing, o.reasons = true, v.failure.reasons
		o.status.Ready, o.status.Reason, o.status.Message = metav1.ConditionFalse, guard.Reason, "the tenants' guard: "+guard.Message
		o.status.Objects, o.status.Failed, o.status.Failures = o.status.Objects+guard.Failed, guard.Failed, guard.Failures
	case o.status.Ready == metav1.ConditionTrue && v.covered[b.tenant.Name] != b.stake.digest:
		o.status.Ready, o.status.Reason, o.status.Message = metav1.ConditionFalse, work.ReasonProgressing, "the agent has yet to confirm the tenants' guard"
	}
	return o
}

// guarded adds the guards' state to a tenant's outcomes, and reports whether all of it is known.
func (c *controllers) guarded(outcomes []outcome, b *blueprint) bool {
	for i := 0; i < len(outcomes) && !b.deleting(); i++ {
		v := c.guards.verdictOn(outcomes[i].status.Name)
		if v == nil {
			c.guardQueue.Add(named("", outcomes[i].status.Name))
			return false
		}
		outcomes[i] = outcomes[i].withGuard(v, b)
	}
	return true
}
