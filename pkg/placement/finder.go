package placement

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"

	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/work"
)

// Finder finds the objects that a choice reads. The hub fills it from its caches and the plugin from its copy of a
// hub, so that both choose alike. What does not exist is nil.
type Finder struct {
	placement func(name types.NamespacedName) *clusterv1beta1.Placement
	decisions func(placement types.NamespacedName) []*clusterv1beta1.PlacementDecision
	bindings  func(namespace string) []*clusterv1beta2.ManagedClusterSetBinding
	set       func(name string) *clusterv1beta2.ManagedClusterSet
	clusters  Clusters
}

// Request says which Placements an object names.
type Request struct {
	// Owner is the object. Only its SetsAnnotation is read.
	Owner metav1.Object
	// Noun is what messages call the object, such as "tenant".
	Noun string
	// Placements are in the order of its spec.placementRefs.
	Placements []types.NamespacedName
}

func placementOf(decision metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: decision.GetNamespace(), Name: decision.GetLabels()[clusterv1beta1.PlacementLabel]}
}

// Choose returns the clusters that any of the Placements selects. With no Placement, that is none.
func (f *Finder) Choose(request Request) *Choice {
	chosen := NewChoice()
	chosen.everBound = setsByNamespace{}
	recorded := recordedSets(request.Owner)
	for i, name := range request.Placements {
		field := fmt.Sprintf("%s[%d]", refsField, i)
		bound := f.boundIn(name.Namespace)
		everBound := clusterSets{}
		maps.Copy(everBound, recorded[name.Namespace])
		maps.Copy(everBound, bound)
		chosen.everBound[name.Namespace] = everBound

		placement := f.placement(name)
		if placement == nil {
			chosen.Faults = append(chosen.Faults, faultf(field, ReasonNotFound, "there is no Placement %s", name))
			continue
		}
		p := namedPlacement{Placement: placement, field: field, noun: request.Noun, name: name, decisions: f.decisions(name)}
		p.usable, p.lost = f.setsOf(placement, bound, everBound)
		chosen.addPlacement(&p, f.clusters)
	}
	return chosen
}

// namedPlacement is one of a request's Placements, with its decisions and sets.
type namedPlacement struct {
	*clusterv1beta1.Placement
	field     string
	noun      string
	name      types.NamespacedName
	decisions []*clusterv1beta1.PlacementDecision
	// usable are the sets that it may choose from, and lost those that it would if they were bound.
	usable, lost clusterSets
}

// addPlacement adds the clusters of one Placement, and a fault or a wait if the absence of the others may be unintended.
func (c *Choice) addPlacement(p *namedPlacement, clusters Clusters) {
	decided := p.decided()
	usableSetOf := p.usable.membership()
	whyBroken := p.whyBroken()
	var outside []string
	for name := range decided {
		// Whoever may write a decision can name any cluster in it. Only the binding of its set shows an admin's consent.
		if clusters[name] == nil || usableSetOf(clusters[name]) == "" {
			outside = append(outside, name)
			continue
		}
		c.Clusters.Insert(name)
		c.SelectedBy[name] = append(c.SelectedBy[name], p.name)
		if whyBroken == "" {
			c.Certain.Insert(name)
		}
	}
	if len(outside) > 0 {
		slices.Sort(outside)
		warning := fmt.Sprintf(refsField+": the decisions of Placement %s count for nothing on these clusters, "+
			"which are in none of its bound ManagedClusterSets: %s",
			p.name, text.List(outside, ", ", 5))
		c.Warnings = append(c.Warnings, text.Shorten(warning, maxMessageBytes))
	}
	if whyBroken != "" {
		c.Faults = append(c.Faults, faultf(p.field, ReasonBroken, "Placement %s: %s", p.name, whyBroken))
		return
	}
	whyIncomplete := p.whyIncomplete(decided)
	if whyIncomplete != "" {
		message := fmt.Sprintf("Placement %s: %s", p.name, whyIncomplete)
		c.Waits = append(c.Waits, work.Problem{Reason: work.ReasonProgressing, Message: message})
	}

	lostSetOf := p.lost.membership()
	for name, cluster := range clusters {
		lostSet := lostSetOf(cluster)
		if lostSet != "" && usableSetOf(cluster) == "" {
			c.Unbound[name] = p.lostSetFault(lostSet)
		}
	}
}

func (p *namedPlacement) lostSetFault(set string) source.Fault {
	return faultf(p.field, ReasonBroken, "Placement %s: the ManagedClusterSet %s is missing or not bound in its namespace, "+
		"so the set's clusters keep the %s; "+
		"bind it again, or give them up by listing only the other sets in the Placement's spec.clusterSets", p.name, set, p.noun)
}

// decided returns the clusters that the decisions name.
func (p *namedPlacement) decided() sets.Set[string] {
	names := sets.New[string]()
	for _, decision := range p.decisions {
		for _, cluster := range decision.Status.Decisions {
			names.Insert(cluster.ClusterName)
		}
	}
	return names
}

// scheduledByOCM is false if somebody else writes the decisions. OCM then leaves the Placement's status alone.
func (p *namedPlacement) scheduledByOCM() bool {
	return p.Annotations[clusterv1beta1.PlacementDisableAnnotation] != "true"
}

// whyBroken says why a Placement cannot tell which clusters it wants, or "".
func (p *namedPlacement) whyBroken() string {
	schedulingFault := p.schedulingFault()
	switch {
	case p.DeletionTimestamp != nil:
		return "it is being deleted"
	case schedulingFault != "":
		return schedulingFault
	case len(p.usable) == 0:
		return "none of the ManagedClusterSets that it may use exists and is bound in its namespace"
	case len(p.decisions) == 0:
		return "it has no PlacementDecision"
	}
	return ""
}

// schedulingFault returns the fault, if any, for which OCM has written empty decisions.
func (p *namedPlacement) schedulingFault() string {
	if !p.scheduledByOCM() {
		return ""
	}
	misconfigured := meta.FindStatusCondition(p.Status.Conditions, clusterv1beta1.PlacementConditionMisconfigured)
	if misconfigured != nil && misconfigured.Status == metav1.ConditionTrue {
		return misconfigured.Reason + ": " + misconfigured.Message
	}
	satisfied := meta.FindStatusCondition(p.Status.Conditions, clusterv1beta1.PlacementConditionSatisfied)
	if satisfied == nil || satisfied.Status != metav1.ConditionFalse {
		return ""
	}
	unbound := satisfied.Reason == "NoManagedClusterSetBindings" || satisfied.Reason == "NoIntersection"
	// A scheduler's error shares its reason with having too few clusters to choose from.
	schedulerFailed := satisfied.Reason == "NotAllDecisionsScheduled" && !strings.HasSuffix(satisfied.Message, "decisions unscheduled")
	if unbound || schedulerFailed {
		return satisfied.Reason + ": " + satisfied.Message
	}
	return ""
}

// whyIncomplete says why the decisions may lack a cluster that is wanted, or "". A Placement and its
// decisions have no status when they are new, and again when they come back from a backup.
func (p *namedPlacement) whyIncomplete(decided sets.Set[string]) string {
	present := sets.New[string]()
	anyUnwritten := false
	for _, decision := range p.decisions {
		present.Insert(decision.Name)
		anyUnwritten = anyUnwritten || decision.Status.Decisions == nil
	}
	if !p.scheduledByOCM() {
		if anyUnwritten {
			return "one of its decisions has no status yet"
		}
		return ""
	}
	if meta.FindStatusCondition(p.Status.Conditions, clusterv1beta1.PlacementConditionSatisfied) == nil {
		return "OCM has yet to schedule it"
	}
	anyAbsent := slices.ContainsFunc(p.Status.DecisionGroups, func(group clusterv1beta1.DecisionGroupStatus) bool {
		return !present.HasAll(group.Decisions...)
	})
	if anyAbsent || decided.Len() != int(p.Status.NumberOfSelectedClusters) {
		return "its decisions are being rewritten"
	}
	return ""
}
