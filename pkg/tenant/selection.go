package tenant

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/pkg/work"
)

const (
	// settleDelay is how long a cluster must be out of complete decisions before it loses a tenant.
	// OCM rewrites them one by one, and their counts can match by chance.
	settleDelay = 5 * time.Second
	// returnDelay gives OCM time to select a cluster again that has come back within reach.
	returnDelay = 2 * time.Minute

	localClusterLabel = "local-cluster"
)

// standing is whether a tenant is to be on a cluster.
type standing int

const (
	selected standing = iota
	// held is for a cluster that is not selected, and keeps what it has until that is known to be meant.
	held
	deselected
)

// choice is the clusters that a tenant asks for.
type choice struct {
	clusters sets.Set[string]
	// byPlacement is false for the default choice.
	byPlacement bool
	// While there is a fault or a wait, a cluster's absence means nothing.
	notes
	waits []work.Problem
}

func (c *choice) settled() bool { return len(c.faults)+len(c.waits) == 0 }

// chosenByDefault reports whether a tenant without placementRefs is for a cluster. The addon is empty if there is none.
func chosenByDefault(cluster *clusterv1.ManagedCluster, addon *addonv1alpha1.ManagedClusterAddOn) bool {
	return !isHub(cluster) && cluster.DeletionTimestamp == nil && addon.Name != "" && addon.DeletionTimestamp == nil
}

func placementField(index int) string { return fmt.Sprintf("spec.placementRefs[%d]", index) }

func (o *Options) placementName(ref v1beta2.PlacementRef) types.NamespacedName {
	return types.NamespacedName{Namespace: cmp.Or(ref.Namespace, o.ConfigNamespace), Name: ref.Name}
}

func placementOf(decision metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: decision.GetNamespace(), Name: decision.GetLabels()[clusterv1beta1.PlacementLabel]}
}

// addPlacement adds the clusters of one Placement, which is nil if it does not exist.
func (c *choice) addPlacement(field, name string, placement *clusterv1beta1.Placement, decisions []*clusterv1beta1.PlacementDecision) {
	if placement == nil {
		c.fault(field, ReasonPlacementNotFound, "there is no Placement %s", name)
		return
	}
	chosen, objects := sets.New[string](), sets.New[string]()
	for _, decision := range decisions {
		objects.Insert(decision.Name)
		for _, cluster := range decision.Status.Decisions {
			chosen.Insert(cluster.ClusterName)
		}
	}
	c.clusters = c.clusters.Union(chosen)
	complete := chosen.Len() == int(placement.Status.NumberOfSelectedClusters) &&
		!slices.ContainsFunc(placement.Status.DecisionGroups, func(group clusterv1beta1.DecisionGroupStatus) bool { return !objects.HasAll(group.Decisions...) })
	switch why := whyBroken(placement); {
	case why != "":
		c.fault(field, ReasonPlacementBroken, "Placement %s: %s", name, why)
	case len(decisions) == 0:
		c.fault(field, ReasonPlacementBroken, "Placement %s has no PlacementDecision", name)
	case !complete:
		c.waits = append(c.waits, work.Problem{Reason: work.ReasonProgressing, Message: fmt.Sprintf("the decisions of Placement %s are being rewritten", name)})
	}
}

// whyBroken finds the faults for which OCM writes empty decisions.
func whyBroken(placement *clusterv1beta1.Placement) string {
	conditions := placement.Status.Conditions
	satisfied := meta.FindStatusCondition(conditions, clusterv1beta1.PlacementConditionSatisfied)
	switch misconfigured := meta.FindStatusCondition(conditions, clusterv1beta1.PlacementConditionMisconfigured); {
	case placement.DeletionTimestamp != nil:
		return "it is being deleted"
	case misconfigured != nil && misconfigured.Status == metav1.ConditionTrue:
		return misconfigured.Reason + ": " + misconfigured.Message
	case satisfied == nil || satisfied.Status != metav1.ConditionFalse:
		return ""
	case satisfied.Reason == "NoManagedClusterSetBindings", satisfied.Reason == "NoIntersection",
		// A scheduler's error shares its reason with having too few clusters to choose from.
		satisfied.Reason == "NotAllDecisionsScheduled" && !strings.HasSuffix(satisfied.Message, "decisions unscheduled"):
		return satisfied.Reason + ": " + satisfied.Message
	}
	return ""
}

func isHub(cluster *clusterv1.ManagedCluster) bool {
	return cluster != nil && cluster.Labels[localClusterLabel] == "true"
}

// reachableSince returns when a cluster last became fit to be selected, if it is.
func reachableSince(cluster *clusterv1.ManagedCluster) (time.Time, bool) {
	if cluster == nil {
		return time.Time{}, false
	}
	available := meta.FindStatusCondition(cluster.Status.Conditions, clusterv1.ManagedClusterConditionAvailable)
	if available == nil || available.Status != metav1.ConditionTrue || slices.ContainsFunc(cluster.Spec.Taints, func(taint clusterv1.Taint) bool {
		return taint.Key == clusterv1.ManagedClusterTaintUnreachable || taint.Key == clusterv1.ManagedClusterTaintUnavailable
	}) {
		return time.Time{}, false
	}
	return available.LastTransitionTime.Time, true
}

// tenure is a tenant's standing on one cluster.
type tenure struct {
	standing standing
	// absentSince is when the cluster was first seen, within reach, out of settled decisions.
	absentSince time.Time
}

// next returns the tenure that follows, and how soon time alone would change it. The cluster is nil if it does not exist.
func (t tenure) next(c *choice, name string, cluster *clusterv1.ManagedCluster, afterReturn time.Duration, now time.Time) (tenure, time.Duration) {
	returned, reachable := reachableSince(cluster)
	switch {
	case c.clusters.Has(name):
		return tenure{standing: selected}, 0
	case t.standing == deselected, !c.byPlacement && isHub(cluster):
		return tenure{standing: deselected}, 0
	// With the default choice it is the addon or the cluster that is going, which delivery sees to.
	case !c.byPlacement, !c.settled(), !reachable:
		return tenure{standing: held}, 0
	case t.absentSince.IsZero():
		t.absentSince = now
	}
	if left := max(t.absentSince.Add(settleDelay).Sub(now), returned.Add(afterReturn).Sub(now)); left > 0 {
		return tenure{standing: held, absentSince: t.absentSince}, left
	}
	return tenure{standing: deselected}, 0
}
