package tenant

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/fleetward/fleetward/pkg/work"
)

const (
	scheduledOne = "status: {numberOfSelectedClusters: 1, conditions: [{type: PlacementSatisfied, status: 'True'}]}"
	decidedEast  = "status: {decisions: [{clusterName: east}]}"
)

// placedHub is a hub with the cluster east in the set a, west in the set b, and a Tenant whose Placement is p.
type placedHub struct {
	tenantAnnotations, placementAnnotations string
	placement, decision                     string
	sets, bindings                          []string
}

func (h placedHub) objects(t *testing.T) []*unstructured.Unstructured {
	t.Helper()
	flows := []string{
		"kind: Tenant, metadata: {name: atlas, annotations: {" + h.tenantAnnotations + "}}, spec: {placementRefs: [{name: p}]}",
		"kind: Placement, metadata: {name: p, namespace: config, annotations: {" + h.placementAnnotations + "}}, " + h.placement,
		"kind: PlacementDecision, metadata: {name: d1, namespace: config, labels: {cluster.open-cluster-management.io/placement: p}}, " + h.decision,
	}
	for cluster, set := range map[string]string{"east": "a", "west": "b"} {
		flows = append(flows, fmt.Sprintf(`kind: ManagedCluster, metadata: {name: %s, labels: {cluster.open-cluster-management.io/clusterset: %s}},
			status: {conditions: [{type: ManagedClusterConditionAvailable, status: 'True'}]}`, cluster, set))
	}
	for _, name := range h.sets {
		flows = append(flows, "kind: ManagedClusterSet, metadata: {name: "+name+"}")
	}
	for _, name := range h.bindings {
		flows = append(flows, "kind: ManagedClusterSetBinding, metadata: {namespace: config, name: "+name+"}")
	}
	var objects []*unstructured.Unstructured
	for _, fields := range flows {
		objects = append(objects, &unstructured.Unstructured{Object: *flow[map[string]any](t, fields)})
	}
	return objects
}

// choose returns the choice, and what becomes of east and of west in the end if both have the tenant.
func (h placedHub) choose(t *testing.T) (*choice, string) {
	t.Helper()
	objects := h.objects(t)
	preview, err := NewPreview(objects, Options{ConfigNamespace: "config"})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	clusters := decodeAll[clusterv1.ManagedCluster](&objectDecoder{objects: objects}, "ManagedCluster")
	var fates []string
	for _, name := range []string{"east", "west"} {
		chosen, kept := preview.Selects("atlas", ClusterInfo{Cluster: clusters[requestFor(name).NamespacedName].value, Delivered: []work.Delivered{{}}})
		switch {
		case chosen:
			fates = append(fates, "selected")
		case kept:
			fates = append(fates, "retained")
		default:
			fates = append(fates, "deselected")
		}
	}
	return preview.choices["atlas"], strings.Join(fates, " ")
}

func TestWhenAPlacementCanDeselectACluster(t *testing.T) {
	const byHand = "cluster.open-cluster-management.io/experimental-scheduling-disable: 'true'"
	const satisfied = "conditions: [{type: PlacementSatisfied, status: 'True'}]"
	unsatisfied := func(reason, message string) string {
		return "status: {numberOfSelectedClusters: 1, conditions: [{type: PlacementSatisfied, status: 'False', reason: " + reason + ", message: " + message + "}]}"
	}
	for name, c := range map[string]struct{ annotations, placement, decision, reason, fates string }{
		"sound":                  {"", scheduledOne, decidedEast, "", "selected deselected"},
		"too few clusters":       {"", unsatisfied("NotAllDecisionsScheduled", "2 cluster decisions unscheduled"), decidedEast, "", "selected deselected"},
		"scheduled to nothing":   {"", "status: {conditions: [{type: PlacementSatisfied, status: 'False', reason: NoManagedClusterMatched}]}", "", "", "deselected deselected"},
		"no status at all":       {"", "", "", "Progressing", "retained retained"},
		"counts differ":          {"", "status: {numberOfSelectedClusters: 2, " + satisfied + "}", decidedEast, "Progressing", "selected retained"},
		"a decision is absent":   {"", "status: {numberOfSelectedClusters: 1, decisionGroups: [{decisions: [d1, d2]}], " + satisfied + "}", decidedEast, "Progressing", "selected retained"},
		"no bindings":            {"", unsatisfied("NoManagedClusterSetBindings", "x"), decidedEast, "PlacementBroken", "selected retained"},
		"no intersection":        {"", unsatisfied("NoIntersection", "x"), decidedEast, "PlacementBroken", "selected retained"},
		"the scheduler failed":   {"", unsatisfied("NotAllDecisionsScheduled", "a plugin failed"), decidedEast, "PlacementBroken", "selected retained"},
		"misconfigured":          {"", "status: {conditions: [{type: PlacementMisconfigured, status: 'True'}]}", decidedEast, "PlacementBroken", "selected retained"},
		"by hand":                {byHand, "", decidedEast, "", "selected deselected"},
		"by hand, to nothing":    {byHand, "", "status: {decisions: []}", "", "deselected deselected"},
		"by hand, and no status": {byHand, "", "", "Progressing", "retained retained"},
	} {
		g, both := NewWithT(t), []string{"a", "b"}
		chosen, fates := placedHub{placementAnnotations: c.annotations, placement: c.placement, decision: c.decision, sets: both, bindings: both}.choose(t)
		reasons := reasonsOf(*chosen.diagnostics())
		for _, wait := range chosen.Waits {
			reasons = append(reasons, wait.Reason)
		}
		g.Expect(strings.Join(reasons, ",")).To(Equal(c.reason), name)
		g.Expect(fates).To(Equal(c.fates), name)
		if c.reason == "PlacementBroken" {
			g.Expect(chosen.Certain).To(BeEmpty(), name)
		}
	}
}

func TestAPlacementGoesByItsBoundSets(t *testing.T) {
	const hadBoth = `fleetward.io/cluster-sets: '{"config": {"a": {}, "b": {}}}'`
	onlyA, both := []string{"a"}, []string{"a", "b"}
	for name, c := range map[string]struct {
		recorded, spec string
		sets, bindings []string
		fates          string
	}{
		"a named set is not bound":             {"", "clusterSets: [a, b]", both, onlyA, "selected retained"},
		"a named set is missing":               {"", "clusterSets: [a, b]", onlyA, both, "selected retained"},
		"a set that was bound is not":          {hadBoth, "", both, onlyA, "selected retained"},
		"a set that was bound is missing":      {hadBoth, "", onlyA, onlyA, "selected retained"},
		"a set was never bound":                {"", "", both, onlyA, "selected deselected"},
		"the Placement has given the set up":   {hadBoth, "clusterSets: [a]", both, onlyA, "selected deselected"},
		"a lost set has neither cluster":       {"", "clusterSets: [a, b, c]", both, both, "selected deselected"},
		"the decision is outside of the sets":  {"", "", both, []string{"b"}, "deselected deselected"},
		"the decision is outside of its own":   {"", "clusterSets: [b]", both, both, "deselected deselected"},
		"the decision is older than the loss":  {hadBoth, "", both, []string{"b"}, "retained deselected"},
		"nothing is bound":                     {"", "", both, nil, "retained retained"},
		"the record of the sets is unreadable": {"fleetward.io/cluster-sets: '['", "", both, both, "selected deselected"},
	} {
		hub := placedHub{tenantAnnotations: c.recorded, placement: "spec: {" + c.spec + "}, " + scheduledOne, decision: decidedEast, sets: c.sets, bindings: c.bindings}
		_, fates := hub.choose(t)
		NewWithT(t).Expect(fates).To(Equal(c.fates), name)
	}
}

func TestALostSetIsAFaultOnlyWhereTheTenantIs(t *testing.T) {
	g := NewWithT(t)
	chosen, _ := placedHub{placement: "spec: {clusterSets: [a, b]}, " + scheduledOne, decision: decidedEast, sets: []string{"a", "b"}, bindings: []string{"a"}}.choose(t)
	g.Expect(sets.List(chosen.Clusters)).To(ConsistOf("east"))

	input := statusInputOf(t, withFailures("east", 0, ""))
	input.choice = chosen
	g.Expect(input.faults()).To(BeEmpty())
	input.results = append(input.results, withFailures("west", 0, ""))
	g.Expect(input.faults()).To(ConsistOf(HaveField("Message", ContainSubstring("ManagedClusterSet b is missing or not bound"))))
}
