package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/test/replay"
	"github.com/fleetward/fleetward/test/sandbox"
)

const addonKind = "ManagedClusterAddOn"

// inBackup reports whether a hub's object is one that the restore loses and brings back.
func inBackup(key replay.Key) bool {
	kinds := []string{"ClusterPermission", "FleetPermission", "Tenant", "Quota", "Template", instanceKind, "TenantReport", addonKind}
	return slices.Contains(kinds, key.Kind) ||
		key.Kind == "ManifestWork" && strings.HasPrefix(key.Namespace, protocol.AddonName+"-")
}

func (r *runner) hubContents(ctx context.Context) ([]client.Object, error) {
	if err := r.catchUp(ctx); err != nil {
		return nil, err
	}
	r.watcher.Lock()
	defer r.watcher.Unlock()
	return slices.DeleteFunc(replay.All[client.Object](r.watcher.States[sandbox.HubName]), func(o client.Object) bool { return !inBackup(replay.KeyOf(o)) }), nil
}

// backUp must follow a wait for all edits, or the backup would not be the model.
func (p *planner) backUp() {
	p.backedUp = p.model.clone()
	p.addonSwitched = false
	p.add(step{what: "back up the hub", do: func(ctx context.Context, r *runner) (err error) {
		r.backup, err = r.hubContents(ctx)
		return err
	}})
}

func (p *planner) restoreFreshBackup() {
	p.returnToAgents()
	p.liftAll()
	p.backUp()
	p.restore()
}

func (p *planner) restoreOldBackup() {
	p.returnToAgents()
	p.disturb(4)
	p.liftAll()
	p.restore()
}

// restore loses the hub's objects, and brings back the last backup in thirds, with the programs returning in between or after.
func (p *planner) restore() {
	// None of them may see the loss as a deletion.
	p.killHub()
	for _, cluster := range clusters {
		pick(p, p.killAgentOn, p.cutLinkOf)(cluster)
	}
	// If the machine stalled for a grace period with an addon missing, the klusterlet would rightly take over.
	// The short run must not depend on that.
	order, withoutWorks, withAddons := p.Uint64(), p.oneIn(3), p.rounds > shortRun && p.oneIn(2)
	spared := func(object client.Object) bool { return !withAddons && replay.KeyOf(object).Kind == addonKind }
	if withAddons {
		p.add(step{what: "stop the klusterlets", do: onKlusterlets(sandbox.Workload.Stop)})
	}
	p.awaitSteps()
	p.add(step{what: fmt.Sprintf("lose the hub's objects (works and reports for good: %t)", withoutWorks), do: func(ctx context.Context, r *runner) error {
		r.unrestored = slices.DeleteFunc(slices.Clone(r.backup), func(o client.Object) bool {
			// Backup tools leave out what is being deleted.
			return o.GetDeletionTimestamp() != nil || spared(o) || withoutWorks && strings.HasPrefix(o.GetNamespace(), protocol.AddonName+"-")
		})
		rand.New(rand.NewPCG(order, 0)).Shuffle(len(r.unrestored), func(i, j int) { r.unrestored[i], r.unrestored[j] = r.unrestored[j], r.unrestored[i] })
		r.watcher.interruptTies()
		r.watcher.losing.Store(true)
		defer r.watcher.losing.Store(false)
		return persist(ctx, func() error { return r.loseHub(ctx, spared) })
	}})
	p.model, p.restoring, p.restored = p.backedUp.clone(), true, true

	for parts := 3; parts > 0; parts-- {
		for at := len(p.outages) - 1; at >= 0; at-- {
			if !p.oneIn(2) {
				continue
			}
			isHub := p.outages[at].lane == hubLane
			p.lift(at)
			if isHub {
				p.add(step{what: "wait for a leader", do: func(ctx context.Context, r *runner) error { return r.fleet.AwaitHubLeader(ctx) }})
			}
		}
		p.add(step{what: "restore a third of the backup", do: func(ctx context.Context, r *runner) error { return r.bringBack(ctx, len(r.unrestored)/parts) }})
		p.disturb(p.IntN(3))
	}
	p.restoring = false
	if withAddons {
		p.add(step{what: "start the klusterlets", do: onKlusterlets(sandbox.Workload.Start)})
	}
}

// onKlusterlets keeps them from a hub that has no addons, where they would take the agents' credentials away.
func onKlusterlets(act func(sandbox.Workload, context.Context) error) func(context.Context, *runner) error {
	return func(ctx context.Context, r *runner) error {
		for _, cluster := range clusters {
			if err := act(r.fleet.Cluster(cluster).Klusterlet(), ctx); err != nil {
				return err
			}
		}
		return nil
	}
}

// loseHub makes objects vanish with no deletionTimestamp. It returns nil once it finds none.
func (r *runner) loseHub(ctx context.Context, spared func(client.Object) bool) error {
	objects, err := r.hubContents(ctx)
	objects = slices.DeleteFunc(objects, spared)
	if err != nil || len(objects) == 0 {
		return err
	}
	for _, object := range objects {
		object = object.DeepCopyObject().(client.Object)
		propagation := metav1.DeletePropagationBackground
		if replay.KeyOf(object).Kind == addonKind {
			if object.GetDeletionTimestamp() != nil {
				continue
			}
			propagation = metav1.DeletePropagationOrphan // or the agent's Deployment would go with it
		}
		err := r.hub().Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))
		if err == nil {
			err = r.hub().Delete(ctx, object, client.PropagationPolicy(propagation))
		}
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return fmt.Errorf("the hub still had %d objects", len(objects))
}

// bringBack creates objects with new UIDs and no status. Like backup tools, it skips a name that is taken.
func (r *runner) bringBack(ctx context.Context, count int) error {
	for _, saved := range r.unrestored[:count] {
		err := persist(ctx, func() error {
			object := saved.DeepCopyObject().(client.Object)
			object.SetUID("")
			object.SetResourceVersion("")
			object.SetOwnerReferences(nil)
			return client.IgnoreAlreadyExists(r.hub().Create(ctx, object))
		})
		if err != nil {
			return err
		}
	}
	r.unrestored = r.unrestored[count:]
	return nil
}
