package tenant

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/internal/retry"
	"github.com/fleetward/fleetward/pkg/work"
)

// warmUpCheck is how soon a guard that waits for the tenants' first reconciles looks again.
const warmUpCheck = 100 * time.Millisecond

// coversAnnotation, on one of the guard's objects, lists the digests of the stakes that it was made for.
const coversAnnotation = "fleetward.io/covers"

// verdict is how a cluster's guard stands. It never changes once made.
type verdict struct {
	// failure is the guard's own outcome, if it is failing.
	failure *outcome
	// covered holds the digests of the stakes that were last in force. So one tenant's edit does not
	// make the others unready.
	covered sets.Set[string]
}

// guards holds what the hub knows of each cluster's guard.
type guards struct {
	verdicts sync.Map
	// vacated holds the clusters that a tenant was seen to leave.
	vacated sync.Map
	// warm is set once every tenant has said which clusters it is on.
	warm atomic.Bool

	mu sync.Mutex
	// missing holds, by cluster, the tenants that have works there and no Tenant, as during a restore.
	missing map[string]sets.Set[string]
}

func (g *guards) setMissing(cluster, tenant string, missing bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case !missing:
		if g.missing[cluster].Delete(tenant).Len() == 0 {
			delete(g.missing, cluster)
		}
	case g.missing[cluster] == nil:
		g.missing[cluster] = sets.New(tenant)
	default:
		g.missing[cluster].Insert(tenant)
	}
}

// unwanted reports whether a cluster's last tenant is known to have left.
func (g *guards) unwanted(cluster string) bool {
	_, vacated := g.vacated.Load(cluster)
	g.mu.Lock()
	defer g.mu.Unlock()
	return vacated && g.missing[cluster] == nil
}

func (g *guards) verdictOn(cluster string) *verdict {
	found, _ := g.verdicts.Load(cluster)
	v, _ := found.(*verdict)
	return v
}

// guardWatches returns what the guard's controller watches beside its own works.
func (c *controllers) guardWatches(manager.Manager) []source.Source { return nil }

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
		return retry.Result(c.deliverer.DeliverMissing(ctx, cluster, protocol.KindGuard, protocol.GuardName, c.guards.unwanted(cluster)))
	}
	before := c.guards.verdictOn(cluster)
	covered := c.lastCovered(ctx, cluster, before)
	result, err := c.deliverGuard(ctx, cluster, tenants)
	if after := verdictOf(cluster, tenants, covered, result, err); !reflect.DeepEqual(before, after) {
		c.guards.verdicts.Store(cluster, after)
		for _, b := range tenants {
			if digest := b.stake.digest; before == nil || !reflect.DeepEqual(before.failure, after.failure) || before.covered.Has(digest) != after.covered.Has(digest) {
				c.foldSoon(b.tenant.Name)
			}
		}
	}
	if result == nil {
		return retry.Result(0, err)
	}
	return retry.Result(result.RequeueAfter, err)
}

// lastCovered goes by the guard's works when the hub has just started.
func (c *controllers) lastCovered(ctx context.Context, cluster string, before *verdict) sets.Set[string] {
	if before != nil {
		return before.covered
	}
	delivered, _ := c.deliverer.Delivered(ctx, cluster, protocol.KindGuard, protocol.GuardName) // without them, nothing counts as covered
	covered := sets.New[string]()
	for _, object := range delivered {
		if !object.InForce {
			return nil
		}
		covered.Insert(protocol.SplitList(object.Manifest.GetAnnotations()[coversAnnotation])...)
	}
	return covered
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
	fits := func() bool {
		request.Objects = g.objects()
		return !slices.ContainsFunc(request.Objects, func(object work.Object) bool { return encodedSize(object.Manifest) > maxObjectBytes })
	}
	// Listed names give way first, so that they never keep a privilege from being taken back.
	tooLarge := g.policy != nil && !fits()
	if g.withoutListed = tooLarge; g.policy == nil || tooLarge && !fits() {
		request.Objects, request.Narrow = nil, func(*unstructured.Unstructured) *unstructured.Unstructured { return nil }
	}
	result, err := c.deliverer.Deliver(ctx, request)
	if result != nil && tooLarge {
		result.Failures = append(result.Failures, work.Problem{Reason: ReasonTooLarge,
			Message: "the namespace policy has no room for all the names that this cluster's tenants list, and the IntegrationConfig's patterns"})
	}
	return result, err
}

func digestsOf(tenants []*blueprint) []string {
	digests := make([]string, len(tenants))
	for i, b := range tenants {
		digests[i] = b.stake.digest
	}
	return digests
}

func verdictOf(cluster string, tenants []*blueprint, covered sets.Set[string], result *work.Result, err error) *verdict {
	after, o := &verdict{}, outcome{}
	if result == nil {
		o = hubFailure(cluster, err)
	} else {
		o = outcomeOf(cluster, &rendered{}, result)
	}
	switch {
	case o.failing:
		after.failure = &o
	case o.status.Ready == metav1.ConditionTrue:
		after.covered = sets.New(digestsOf(tenants)...)
	default:
		// A stake that the works no longer have is on its way out, even should an edit bring it back.
		after.covered = covered.Intersection(sets.New(digestsOf(tenants)...))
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
	case o.status.Ready == metav1.ConditionTrue && !v.covered.Has(b.stake.digest):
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
