package work

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// ReasonUnconfirmed is the reason of the Event raised when the hub stops waiting for a cluster.
const ReasonUnconfirmed = "Unconfirmed"

// Deliver takes one step toward the cluster having exactly the given objects of a source.
// The source's controller is woken for the next step by what Subscribe returned.
//
// The Result is nil only if nothing could be read. An error beside a Result asks for a retry.
func (d *Deliverer) Deliver(ctx context.Context, source Source, objects []Object) (*Result, error) {
	return d.deliverExisting(ctx, request{Source: source, action: actionDeliver, objects: objects})
}

// Narrow is like Deliver, for an AgentOnly source that cannot be rendered just now.
// Its works stay as they are, except for the manifests that narrow replaces. So a revocation still lands.
func (d *Deliverer) Narrow(ctx context.Context, source Source, narrow NarrowFunc) (*Result, error) {
	return d.deliverExisting(ctx, request{Source: source, action: actionNarrow, narrow: narrow})
}

// Keep is like Narrow, and changes no manifest.
func (d *Deliverer) Keep(ctx context.Context, source Source) (*Result, error) {
	return d.Narrow(ctx, source, func(*unstructured.Unstructured) *unstructured.Unstructured { return nil })
}

// Withdraw is like Deliver, and takes everything of a source off the cluster. Result.Gone says when that is confirmed.
//
// The caller passes the last Result.Announced. Without it, a source that has no works left could not tell whether
// they were lost or have done their job, and would ask the agent to confirm again and again.
func (d *Deliverer) Withdraw(ctx context.Context, source Source, announced bool) (*Result, error) {
	return d.deliverExisting(ctx, request{Source: source, action: actionWithdraw, announced: announced})
}

// deliverExisting delivers a source that exists on the hub.
func (d *Deliverer) deliverExisting(ctx context.Context, r request) (*Result, error) {
	deliveredBefore := d.trackerOf(r.Cluster).noteSourceExists(r.identity())
	if deliveredBefore {
		// This process has watched the works since then, and so has seen any that were lost.
		r.Expected = false
	}
	return d.deliver(ctx, r)
}

func (d *Deliverer) deliver(ctx context.Context, r request) (*Result, error) {
	id, tracker := r.identity(), d.trackerOf(r.Cluster)
	tracker.delivering.RLock()
	defer tracker.delivering.RUnlock()

	// Step 1: read.
	cluster, err := d.refreshCluster(ctx, r.Cluster)
	if err != nil {
		return nil, err
	}
	input := planInput{request: r, clusterState: cluster.clusterState, stranded: cluster.wouldStrand(id), now: d.options.Clock.Now()}
	input.agentWorks, input.klusterletWorks, err = tracker.worksOf(ctx, id, cluster.clusterState)
	if err != nil {
		return nil, err
	}
	// If the pending removals cannot be read, new removals still go ahead. Only their confirmation has to wait.
	var pendingErr error
	input.earlier, pendingErr = d.pending.get(ctx, id)
	awaitsPredecessor := input.earlier.isOfPredecessor(r)
	if awaitsPredecessor {
		input.request = withdrawal(id, input.earlier.prunePolicy)
	}
	applier := routeFor(cluster.clusterState, len(input.agentWorks) > 0 || r.LastApplier == Agent).applier
	if applier == Klusterlet || len(input.klusterletWorks) > 0 {
		tracker.naming.Lock()
		defer tracker.naming.Unlock()
		// The source is marked before it looks at the others' works, so that it misses no change after the look.
		tracker.setInConflict(id, true)
		input.otherWriters, err = tracker.works.otherWriters(ctx, id)
		if err != nil {
			return nil, err
		}
		if applier == Agent || len(input.agentWorks) > 0 {
			input.allAgentWorks = sync.OnceValue(func() []*workv1.ManifestWork {
				// A removal does not wait for this. At worst, a shared binding is deleted and made again.
				works, _ := tracker.works.list(ctx, protocol.AgentNamespace(r.Cluster), "")
				return works
			})
		}
	}

	// Step 2: plan.
	p := newPlan(input)
	tracker.setInConflict(id, p.inConflict)

	// Step 3: write.
	writeErr := p.carryOut(ctx, tracker.works, func(next pending) error {
		if pendingErr != nil {
			return pendingErr
		}
		tracker.noteDelivered(id)
		return d.pending.save(ctx, id, next)
	})
	p.logChanges(log.FromContext(ctx))

	// Step 4: work out the result.
	result := p.result()
	if awaitsPredecessor {
		result = waitingForPredecessor(r, result)
	}
	mayBeOnCluster := len(input.klusterletWorks)+len(input.agentWorks) > 0 || result.Applier == Agent || !p.pending.empty()
	if cluster.cluster == missing && mayBeOnCluster {
		// With the ManagedCluster gone, only a timer can bring us back when its grace period ends.
		result.RequeueAfter = cluster.changesIn
	}
	if result.Unconfirmed != "" {
		d.reportUnconfirmed(ctx, cluster, result.Unconfirmed)
	}
	return &result, writeErr
}

func (d *Deliverer) reportUnconfirmed(ctx context.Context, cluster clusterSnapshot, message string) {
	log.FromContext(ctx).Info(message)
	if cluster.managedCluster != nil {
		d.options.Events.Event(cluster.managedCluster, corev1.EventTypeWarning, ReasonUnconfirmed, message)
	}
}
