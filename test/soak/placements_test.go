package soak

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	tenantv1beta2 "github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/test/replay"
)

// Each Placement has a namespace of its own, so that one can lose a binding while the other keeps it.
var (
	fixedPlacement  = tenantv1beta2.PlacementRef{Namespace: "fixed", Name: "fixed"}
	movingPlacement = tenantv1beta2.PlacementRef{Namespace: "moving", Name: "moving"}
)

// selection is what a Placement is meant to select, and why it cannot say so, if it cannot.
type selection struct {
	Clusters []string
	Breakage breakage
}

type breakage string

const (
	// lostStatus is a Placement and its decision as a restore brings them back.
	lostStatus breakage = "it has no status"
	// lostBinding is a Placement whose namespace is no longer bound to the set of switchingCluster.
	lostBinding breakage = "it has lost a set binding"
)

// selects tells whether a tenant's spec asks for a cluster, with or without the addon.
func (o outlook) selects(tenant *tenantv1beta2.Tenant, cluster string) certainty {
	if tenant.Spec.PlacementRefs == nil {
		return yes
	}
	selected := no
	for _, ref := range tenant.Spec.PlacementRefs {
		if o.isBroken(ref) {
			selected = max(selected, perhaps)
			continue
		}
		selected = max(selected, hasCluster(o.versionsOf(placementKey(ref)), cluster))
	}
	return selected
}

func hasCluster(placements []client.Object, cluster string) certainty {
	return across(notesOf[selection](placements), func(s selection) bool { return slices.Contains(s.Clusters, cluster) })
}

func (o outlook) isBroken(ref tenantv1beta2.PlacementRef) bool {
	return slices.ContainsFunc(notesOf[selection](o.versionsOf(placementKey(ref))), func(s selection) bool { return s.Breakage != "" })
}

// isOn tells whether a tenant should be on a cluster.
func (o outlook) isOn(tenant *tenantv1beta2.Tenant, cluster string) certainty {
	on := min(o.selects(tenant, cluster), o.hasAddon(cluster))
	if on == perhaps && o.keeps(tenant, cluster) {
		return yes
	}
	return on
}

// keeps reports whether a tenant was on a cluster, and nothing has happened since but that its Placement broke.
func (w *watcher) keeps(tenant *tenantv1beta2.Tenant, cluster string) bool {
	refs := tenant.Spec.PlacementRefs
	sameRefs := w.recent.everyVersionOf(tenant.Name, func(version *tenantv1beta2.Tenant) bool { return slices.Equal(version.Spec.PlacementRefs, refs) })
	stillMeant := slices.Contains(refs, movingPlacement) && hasCluster(w.recent.versionsOf(placementKey(movingPlacement)), cluster) == yes
	wasOn := w.recent.expected[tenantOn{tenant.Name, cluster}] != nil
	return wasOn && sameRefs && stillMeant && outlook{watcher: w}.hasAddon(cluster) == yes
}

func placementKey(ref tenantv1beta2.PlacementRef) replay.Key {
	return replay.Key{Kind: "Placement", Namespace: ref.Namespace, Name: ref.Name}
}

// reselect repairs movingPlacement if it is broken, and otherwise changes what it selects.
func (p *planner) reselect() {
	if p.moving.Breakage == "" {
		p.moving.Clusters = pick(p, clusters, clusters, clusters[:1], clusters[1:], nil)
	}
	p.moving.Breakage = ""
	p.putPlacement(movingPlacement, p.moving)
}

// breakPlacement lasts until the next reselect, often for several rounds, so that the hub has time to be misled.
func (p *planner) breakPlacement() {
	if p.moving.Breakage != "" {
		p.reselect()
	}
	p.moving.Breakage = pick(p, lostStatus, lostBinding)
	p.putPlacement(movingPlacement, p.moving)
}

func (p *planner) putPlacement(ref tenantv1beta2.PlacementRef, want selection) {
	key := placementKey(ref).String()
	p.add(step{what: fmt.Sprintf("put %s %+v", key, want), lane: key, do: func(ctx context.Context, r *runner) error {
		return r.putPlacement(ctx, ref, want)
	}})
}

// putPlacement writes the note first, so that the watcher never knows less than the hub.
func (r *runner) putPlacement(ctx context.Context, ref tenantv1beta2.PlacementRef, want selection) error {
	placement := &clusterv1beta1.Placement{ObjectMeta: named(ref.Namespace, ref.Name)}
	inSets := metav1.LabelSelectorRequirement{Key: clusterv1beta2.ClusterSetLabel, Operator: metav1.LabelSelectorOpIn, Values: append([]string{"none"}, want.Clusters...)}
	placement.Spec.Predicates = []clusterv1beta1.ClusterPredicate{{RequiredClusterSelector: clusterv1beta1.ClusterSelector{
		LabelSelector: metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{inSets}},
	}}}
	setNote(placement, want)
	decision := &clusterv1beta1.PlacementDecision{ObjectMeta: named(ref.Namespace, ref.Name+"-decision-1")}
	decision.Labels = map[string]string{clusterv1beta1.PlacementLabel: ref.Name, clusterv1beta1.DecisionGroupIndexLabel: "0"}
	binding := setBinding(ref.Namespace, switchingCluster)

	if err := r.put(ctx, placement); err != nil {
		return err
	}
	switch want.Breakage {
	case lostStatus:
		return errors.Join(r.remove(ctx, placement), r.remove(ctx, decision), r.put(ctx, placement), r.put(ctx, decision))
	case lostBinding:
		remaining := slices.DeleteFunc(slices.Clone(want.Clusters), func(cluster string) bool { return cluster == switchingCluster })
		return errors.Join(r.remove(ctx, binding), r.decide(ctx, placement, decision, remaining))
	}
	// The binding comes back last. With it there, decisions that still lack the cluster would be meant.
	return errors.Join(r.decide(ctx, placement, decision, want.Clusters), r.put(ctx, binding))
}

// decide writes what OCM's scheduler would, in its order, unless that runs itself.
func (r *runner) decide(ctx context.Context, placement *clusterv1beta1.Placement, decision *clusterv1beta1.PlacementDecision, selected []string) error {
	if r.fleet.RealOCM() {
		return nil
	}
	if err := r.put(ctx, decision); err != nil {
		return err
	}
	err := r.editStatus(ctx, decision, func() {
		decision.Status.Decisions = []clusterv1beta1.ClusterDecision{}
		for _, cluster := range selected {
			decision.Status.Decisions = append(decision.Status.Decisions, clusterv1beta1.ClusterDecision{ClusterName: cluster})
		}
	})
	if err != nil {
		return err
	}
	satisfied := metav1.Condition{Type: clusterv1beta1.PlacementConditionSatisfied, Status: metav1.ConditionTrue, Reason: "AllDecisionsScheduled"}
	if len(selected) == 0 {
		satisfied.Status, satisfied.Reason = metav1.ConditionFalse, "NoManagedClusterMatched"
	}
	return r.editStatus(ctx, placement, func() {
		status, count := &placement.Status, int32(len(selected))
		status.NumberOfSelectedClusters = count
		status.DecisionGroups = []clusterv1beta1.DecisionGroupStatus{{Decisions: []string{decision.Name}, ClustersCount: count}}
		meta.SetStatusCondition(&status.Conditions, satisfied)
	})
}

func (r *runner) editStatus(ctx context.Context, object client.Object, edit func()) error {
	return persist(ctx, func() error {
		if err := r.hub().Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
			return err
		}
		edit()
		return r.hub().Status().Update(ctx, object)
	})
}

func setBinding(namespace, set string) *clusterv1beta2.ManagedClusterSetBinding {
	return &clusterv1beta2.ManagedClusterSetBinding{ObjectMeta: named(namespace, set), Spec: clusterv1beta2.ManagedClusterSetBindingSpec{ClusterSet: set}}
}

// createClusterSets puts each cluster into a set of its own name, and binds those where the Placements are.
func (r *runner) createClusterSets(ctx context.Context) error {
	var objects []client.Object
	for _, cluster := range clusters {
		label := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"labels":{%q:%q}}}`, clusterv1beta2.ClusterSetLabel, cluster))
		if err := r.hub().Patch(ctx, &clusterv1.ManagedCluster{ObjectMeta: named("", cluster)}, label); err != nil {
			return err
		}
		byLabel := clusterv1beta2.ManagedClusterSelector{SelectorType: clusterv1beta2.ExclusiveClusterSetLabel}
		objects = append(objects, &clusterv1beta2.ManagedClusterSet{ObjectMeta: named("", cluster), Spec: clusterv1beta2.ManagedClusterSetSpec{ClusterSelector: byLabel}})
	}
	for _, namespace := range []string{fixedPlacement.Namespace, movingPlacement.Namespace} {
		objects = append(objects, &corev1.Namespace{ObjectMeta: named("", namespace)})
		objects = append(objects, setBinding(namespace, steadyCluster), setBinding(namespace, switchingCluster))
	}
	for _, object := range objects {
		if err := r.hub().Create(ctx, object); err != nil {
			return err
		}
	}
	return nil
}
