package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/test/sandbox"
)

const (
	// everywhere names the FleetPermission, its Placement and their namespace and set.
	everywhere = "everywhere"
	// clustersPerDecision is as OCM's scheduler has it.
	clustersPerDecision = 100
)

// spreadRun is what one FleetPermission on one size of simulated fleet gave.
type spreadRun struct {
	fleetRun
	parent         *fleetwardv1alpha1.FleetPermission
	grant, revoke  cost
	statusWrites   int
	looks, written int
}

func measureFleetPermission(ctx context.Context, b *bench) error {
	small, large := &spreadRun{fleetRun: fleetRun{clusters: b.clusters / 10}}, &spreadRun{fleetRun: fleetRun{clusters: b.clusters}}
	for _, run := range []*spreadRun{small, large} {
		err := b.onFleet(ctx, []string{}, func(ctx context.Context, r *rig) error {
			for _, step := range []func(context.Context, *rig) error{run.join, run.place, run.create, run.disturb, run.delete} {
				if err := step(ctx, r); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	b.linearTime(fmt.Sprintf("One FleetPermission on %d and %d clusters, created to Ready", small.clusters, large.clusters), "", small.grant, large.grant)
	b.linearTime("  the hub's processor time", hubProcess, small.grant, large.grant)
	b.linearMemory("  the hub's peak memory, above its idle one", small.peakMiB-small.idleMiB, large.peakMiB-large.idleMiB)
	b.note("  writes of its status", "%d, %d", small.statusWrites, large.statusWrites)
	b.judge("Its child on one cluster is edited by hand", fmt.Sprintf("%d reconciles of children, %d written", large.looks, large.written),
		"that cluster alone", large.looks < 20 && large.written == 1)
	b.linearTime("It is deleted, until it is gone", "", small.revoke, large.revoke)
	b.linearTime("  the hub's processor time", hubProcess, small.revoke, large.revoke)
	return nil
}

// place writes a Placement that selects every cluster, and its decisions.
func (run *spreadRun) place(ctx context.Context, r *rig) error {
	set := &clusterv1beta2.ManagedClusterSet{ObjectMeta: named("", everywhere)}
	set.Spec.ClusterSelector = clusterv1beta2.ManagedClusterSelector{SelectorType: clusterv1beta2.LabelSelector, LabelSelector: &metav1.LabelSelector{}}
	binding := &clusterv1beta2.ManagedClusterSetBinding{ObjectMeta: named(everywhere, everywhere)}
	binding.Spec.ClusterSet = everywhere
	placement := &clusterv1beta1.Placement{ObjectMeta: named(everywhere, everywhere)}
	placement.Annotations = map[string]string{clusterv1beta1.PlacementDisableAnnotation: "true"}
	errs := []error{createNamespace(ctx, r.hub, everywhere), r.hub.Create(ctx, set), r.hub.Create(ctx, binding), r.hub.Create(ctx, placement)}

	var all []clusterv1beta1.ClusterDecision
	for i := range run.clusters {
		all = append(all, clusterv1beta1.ClusterDecision{ClusterName: simulatedCluster(i)})
	}
	for some := range slices.Chunk(all, clustersPerDecision) {
		decision := &clusterv1beta1.PlacementDecision{ObjectMeta: named(everywhere, "from-"+some[0].ClusterName)}
		decision.Labels = map[string]string{clusterv1beta1.PlacementLabel: everywhere}
		errs = append(errs, r.hub.Create(ctx, decision))
		decision.Status.Decisions = some
		errs = append(errs, r.hub.Status().Update(ctx, decision))
	}
	return errors.Join(append(errs, r.awaitCalm(ctx))...)
}

func (run *spreadRun) awaitReady(ctx context.Context, r *rig) error {
	return poll(ctx, "the FleetPermission to be Ready", func(ctx context.Context) (bool, error) {
		err := r.hub.Get(ctx, client.ObjectKeyFromObject(run.parent), run.parent)
		status := run.parent.Status
		return err == nil && isReady(status.Conditions, run.parent.Generation) && int(status.Summary.Ready) == run.clusters, err
	})
}

func (run *spreadRun) create(ctx context.Context, r *rig) (err error) {
	run.parent = &fleetwardv1alpha1.FleetPermission{ObjectMeta: named(everywhere, everywhere)}
	run.parent.Spec.PlacementRefs = []fleetwardv1alpha1.LocalPlacementRef{{Name: everywhere}}
	run.parent.Spec.ClusterPermissionSpec = newPermission("", everywhere, 0).Spec
	since := time.Now()
	run.grant, err = r.measure(ctx, fmt.Sprintf("fleetpermission-%d", run.clusters), func() error {
		if err := r.hub.Create(ctx, run.parent); err != nil {
			return err
		}
		return run.awaitReady(ctx, r)
	})
	if err != nil {
		return err
	}
	writes, auditErr := requestsSince(r.Hub, since, isWrite, sandbox.HubUser)
	run.statusWrites = writes["patch fleetpermissions/status"]
	run.peakMiB, err = r.peakMiB(hubProcess)
	progress("%s; %s; the hub has %.0f MiB", rounded(run.grant.wall), run.grant.processors(), run.peakMiB)
	return errors.Join(auditErr, err)
}

// disturb counts what the repair of one child costs.
func (run *spreadRun) disturb(ctx context.Context, r *rig) error {
	const looks = `controller_runtime_reconcile_total{controller="fleetpermission-cluster"`
	child := &permission{ObjectMeta: named(simulatedCluster(0), "fleet."+everywhere+"."+everywhere)}
	if err := errors.Join(r.awaitCalm(ctx), r.hub.Get(ctx, client.ObjectKeyFromObject(child), child)); err != nil {
		return err
	}
	before, err := r.hubMetric(ctx, looks)
	since := time.Now()
	child.Spec.RoleBindings = child.Spec.RoleBindings[:1]
	if err := errors.Join(err, r.hub.Update(ctx, child)); err != nil {
		return err
	}
	err = poll(ctx, "the child's repair", func(ctx context.Context) (bool, error) {
		err := r.hub.Get(ctx, client.ObjectKeyFromObject(child), child)
		return len(child.Spec.RoleBindings) == len(roles) && isReady(child.Status.Conditions, child.Generation), err
	})
	err = errors.Join(err, run.awaitReady(ctx, r), r.awaitCalm(ctx))
	after, metricErr := r.hubMetric(ctx, looks)
	writes, auditErr := requestsSince(r.Hub, since, isWrite, sandbox.HubUser)
	run.looks, run.written = int(after-before), writes["patch clusterpermissions"]
	return errors.Join(err, metricErr, auditErr)
}

func (run *spreadRun) delete(ctx context.Context, r *rig) (err error) {
	run.revoke, err = r.measure(ctx, fmt.Sprintf("fleetpermission-deleted-%d", run.clusters), func() error {
		if err := r.hub.Delete(ctx, run.parent); err != nil {
			return err
		}
		return poll(ctx, "the FleetPermission to go", func(ctx context.Context) (bool, error) {
			err := r.hub.Get(ctx, client.ObjectKeyFromObject(run.parent), run.parent)
			return err != nil, client.IgnoreNotFound(err)
		})
	})
	return err
}
