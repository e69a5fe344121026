package fleetpermission

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/pkg/placement"
)

func broken(choice *placement.Choice) *placement.Choice {
	choice.Faults = []source.Fault{{Field: "spec.placementRefs[0]", Reason: placement.ReasonNotFound, Message: "there is no Placement"}}
	return choice
}

func TestOnlyTheSpecTakesAClusterAwayAtOnce(t *testing.T) {
	up, down, detaching := managedCluster("east", "True"), managedCluster("east", "Unknown"), managedCluster("east", "True")
	detaching.DeletionTimestamp = &metav1.Time{Time: noon}
	const onOther = "placementRefs: [{name: other}]"
	for name, c := range map[string]struct {
		spec    string
		from    origin
		choice  *placement.Choice
		cluster *clusterv1.ManagedCluster
		want    placement.State
	}{
		"selected":                     {onProd, "prod", chosenBy("prod", "east"), down, placement.Selected},
		"just dropped by a Placement":  {onProd, "prod", chosenBy("prod"), up, placement.Retained},
		"unreachable":                  {onProd, "prod", chosenBy("prod"), down, placement.Retained},
		"under a broken Placement":     {onProd, "prod", broken(chosenBy("prod")), up, placement.Retained},
		"missing":                      {onProd, "prod", chosenBy("prod"), nil, placement.Retained},
		"one of its two refs is gone":  {onOther, "other,prod", broken(chosenBy("other")), down, placement.Retained},
		"its origin is not known":      {onOther, unknownOrigin, broken(chosenBy("other")), down, placement.Retained},
		"another ref selects it":       {onOther, "prod", chosenBy("other", "east"), up, placement.Selected},
		"its ref is gone":              {onOther, "prod", broken(chosenBy("other")), down, placement.Deselected},
		"every ref is gone":            {"placementRefs: []", unknownOrigin, chosenBy("prod"), down, placement.Deselected},
		"its name is gone":             {onProd + "clusters: [west]", "prod", broken(chosenBy("prod", "east")), down, placement.Deselected},
		"every name is gone":           {onProd + "clusters: []", "prod", chosenBy("prod", "east"), up, placement.Deselected},
		"an earlier hub was taking it": {onProd, leaving, broken(chosenBy("prod")), down, placement.Deselected},
		"it is being deleted":          {onProd, "prod", chosenBy("prod", "east"), detaching, placement.Deselected},
		"the end cannot be read":       {onProd + "expiresAt: '0000-01-01T00:00:00Z'", "prod", chosenBy("prod", "east"), up, placement.Deselected},
	} {
		parent := parentWith(t, c.spec)
		next, _ := newSelector(parent, c.choice, parent.refs()).next(membership{origin: c.from}, "east", c.cluster, time.Hour, noon)
		NewWithT(t).Expect(next.State).To(Equal(c.want), name)
	}
}

func TestAMissingClusterIsGivenUpAfterTheGracePeriod(t *testing.T) {
	g, s := NewWithT(t), newSelector(parentWith(t, onProd), chosenBy("prod"), nil)
	next, left := s.next(membership{origin: "prod"}, "east", nil, time.Hour, noon)
	g.Expect(left).To(Equal(time.Hour))
	next, _ = s.next(next, "east", nil, time.Hour, noon.Add(left))
	g.Expect(next.State).To(Equal(placement.Deselected))
	g.Expect(next.hasLeft).To(BeTrue())
}

func TestAnEditOfTheRefsRevokesAtOnceOnlyIfNoOtherPlacementMayWantTheCluster(t *testing.T) {
	up, down := managedCluster("east", "True"), managedCluster("east", "Unknown")
	byA := func() *placement.Choice { return chosenBy("a", "east") }
	unbound := byA()
	unbound.Unbound["east"] = source.Fault{}
	// Each edit is followed by the choice for it. The last leaves the cluster to b alone, which does not select it.
	type edit struct {
		refs   string
		choice *placement.Choice
	}
	const a, b, both = "{name: a}", "{name: b}", "{name: a}, {name: b}"
	for name, c := range map[string]struct {
		cluster *clusterv1.ManagedCluster
		from    origin
		edits   []edit
		want    placement.State
	}{
		"swapped for a misspelt one":       {up, "a", []edit{{a, byA()}, {b, broken(chosenBy("b"))}, {b, broken(chosenBy("b"))}}, placement.Retained},
		"swapped while it is down":         {down, "a", []edit{{a, byA()}, {b, chosenBy("b")}, {b, chosenBy("b")}}, placement.Retained},
		"swapped for one that omits it":    {up, "a", []edit{{a, byA()}, {b, chosenBy("b")}, {b, chosenBy("b")}}, placement.Deselected},
		"swapped in two edits":             {up, "a", []edit{{a, byA()}, {both, broken(byA())}, {b, broken(chosenBy("b"))}}, placement.Retained},
		"swapped while it was leaving":     {up, leaving, []edit{{a, chosenBy("a")}, {b, broken(chosenBy("b"))}}, placement.Deselected},
		"the other has said no":            {up, "a,b", []edit{{both, byA()}, {b, broken(chosenBy("b"))}}, placement.Deselected},
		"the other never selected it":      {up, "a", []edit{{both, broken(byA())}, {b, broken(chosenBy("b"))}}, placement.Deselected},
		"the other has broken":             {up, "a,b", []edit{{both, broken(byA())}, {b, broken(chosenBy("b"))}}, placement.Retained},
		"the other has dropped it as down": {down, "a,b", []edit{{both, byA()}, {b, chosenBy("b")}}, placement.Retained},
		"the other has lost its set":       {up, "a,b", []edit{{both, unbound}, {b, broken(chosenBy("b"))}}, placement.Retained},
	} {
		member, lastRefs := membership{origin: c.from}, parentWith(t, "placementRefs: ["+c.edits[0].refs+"]").refs()
		for i, edit := range c.edits {
			parent, now := parentWith(t, "placementRefs: ["+edit.refs+"]"), noon.Add(time.Duration(i)*time.Hour)
			member, _ = newSelector(parent, edit.choice, lastRefs).next(member, "east", c.cluster, time.Hour, now)
			lastRefs = parent.refs()
		}
		NewWithT(t).Expect(member.State).To(Equal(c.want), name)
	}
}

func TestThePluginForeseesWhatAnEditOfTheRefsKeeps(t *testing.T) {
	childrenAfter := func(lastRefs string) []*child {
		record := `annotations: {fleetward.io/children: '{"old": ["east"]}', fleetward.io/placements: '` + lastRefs + `'}`
		clusters := placement.Clusters{"east": managedCluster("east", "True")}
		return parentWith(t, onProd, record).Children(broken(chosenBy("prod")), clusters, func(string) bool { return true }, noon)
	}
	NewWithT(t).Expect(childrenAfter("old")).To(HaveLen(1))
	NewWithT(t).Expect(childrenAfter("old,prod")).To(BeEmpty())
}

func TestChildren(t *testing.T) {
	clusters := placement.Clusters{}
	for name, available := range map[string]metav1.ConditionStatus{"new": "True", "old": "True", "dropped": "True", "down": "Unknown", "other": "Unknown"} {
		clusters[name] = managedCluster(name, available)
	}
	hasChild := func(cluster string) bool { return cluster != "new" && cluster != "other" }
	clustersOf := func(parent *Parent) (names []string) {
		for _, child := range parent.Children(chosenBy("prod", "new", "old"), clusters, hasChild, noon) {
			names = append(names, child.Namespace)
		}
		return names
	}
	g := NewWithT(t)
	g.Expect(clustersOf(parentWith(t, onProd))).To(Equal([]string{"down", "new", "old"}))
	g.Expect(clustersOf(parentWith(t, onProd+endedAtEleven))).To(Equal([]string{"down", "old"}))
	g.Expect(clustersOf(parentWith(t, onProd+"clusters: [new, other]"))).To(Equal([]string{"new"}))
	g.Expect(clustersOf(parentWith(t, onProd, "annotations: {fleetward.io/expires-at: '2027-01-05T13:00:00Z'}"))).To(BeEmpty())
}
