package clusterpermission

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/work"
)

const (
	gold   = "clusterNamespaceSelector: {matchLabels: {tier: gold}}"
	silver = "clusterNamespaceSelector: {matchLabels: {tier: silver}}"
)

func reported(input *Input) {
	input.Cluster.Answers = []fleetwardv1alpha1.SelectorAnswer{
		{Selector: "tier=gold", Namespaces: []string{"vault", "mint"}},
		{Selector: "tier=silver", Namespaces: []string{"till"}},
	}
}

func renderReported(t *testing.T, spec string) Rendered {
	input := parseInput(t, spec)
	reported(&input)
	return Render(input)
}

// unansweredAfter leaves an input with no report, and with the works of an earlier spec.
func unansweredAfter(t *testing.T, spec string) func(*Input) {
	return func(input *Input) {
		for _, object := range renderReported(t, spec).Objects {
			input.Cluster.Delivered = append(input.Cluster.Delivered, work.Delivered{Object: object})
		}
	}
}

func inGold(format string) []string {
	return []string{fmt.Sprintf(format, "mint"), fmt.Sprintf(format, "vault")}
}

func TestAClusterSelectorGoesWhereTheAgentReports(t *testing.T) {
	const field = "spec.roleBindings[0].clusterNamespaceSelector"
	binding := func(where string) string { return "roleBindings: [{" + where + ", $view, $ann}]" }
	invalid := []string{field + " InvalidEntry"}
	var many []string
	for i := range fleetwardv1alpha1.MaxSelectors + 1 {
		many = append(many, fmt.Sprintf("{clusterNamespaceSelector: {matchLabels: {team: t%d}}, $view, $ann}", i))
	}
	runRenderCases(t, map[string]renderCase{
		"a role and its binding": {
			spec: "roles: [{" + gold + ", rules: [$pods]}], roleBindings: [{" + gold + ", roleRef: {kind: Role}, $ann}]", adjust: reported,
			objects: append(inGold("Role %s/team [pods]"), inGold("RoleBinding %s/team Role/team [ann]")...),
		},
		"no answer":          {spec: binding(gold)},
		"an empty selector":  {spec: binding("clusterNamespaceSelector: {}"), adjust: reported, faults: invalid},
		"a malformed one":    {spec: binding("clusterNamespaceSelector: {matchExpressions: [{key: a, operator: In}]}"), faults: invalid},
		"beside a namespace": {spec: binding(gold + ", namespace: shop"), adjust: reported, faults: invalid},
		"beside the hub's":   {spec: binding(gold + ", $prod"), adjust: reported, faults: invalid},
		"too long": {
			spec:   binding("clusterNamespaceSelector: {matchExpressions: [{key: a, operator: In, values: [" + strings.Repeat("b,", 600) + "]}]}"),
			faults: []string{field + " LimitExceeded"},
		},
		"too many": {
			spec:   "roleBindings: [" + strings.Join(many, ", ") + "]",
			faults: []string{"spec.roleBindings[20].clusterNamespaceSelector LimitExceeded"},
		},
		"no agent": {
			spec:    "roleBindings: [{" + gold + ", $view, $ann}, {namespace: shop, $view, $bob}]",
			adjust:  func(input *Input) { reported(input); input.Cluster.NoAgent = true },
			objects: []string{"RoleBinding shop/team ClusterRole/view [bob]"}, faults: []string{field + " AddonNotEnabled"},
		},
	})
}

func TestWithoutAnAnswerNothingIsGainedAndOnlyTheSpecRevokes(t *testing.T) {
	const both = "subjects: [{kind: User, name: ann}, {kind: User, name: bob}]"
	bindings := func(entries ...string) string { return "roleBindings: [{" + strings.Join(entries, "}, {") + "}]" }
	role := func(resources string) string {
		return "roles: [{" + gold + `, rules: [{apiGroups: [""], resources: [` + resources + "], verbs: [get]}]}], " +
			bindings(gold+", roleRef: {kind: Role}, $ann")
	}
	annViews, bothView := bindings(gold+", $view, $ann"), bindings(gold+", $view, "+both)
	onlyAnn := inGold("RoleBinding %s/team ClusterRole/view [ann]")
	onlyPods := append(inGold("Role %s/team [pods]"), inGold("RoleBinding %s/team Role/team [ann]")...)
	runRenderCases(t, map[string]renderCase{
		"a subject comes":  {spec: bothView, adjust: unansweredAfter(t, annViews), objects: onlyAnn},
		"a subject goes":   {spec: annViews, adjust: unansweredAfter(t, bothView), objects: onlyAnn},
		"the role changes": {spec: bindings(gold + ", $edit, $ann"), adjust: unansweredAfter(t, annViews)},
		"an entry comes": {
			spec: bindings(gold+", $view, $ann", silver+", $view, $ann"), adjust: unansweredAfter(t, annViews), objects: onlyAnn,
		},
		"an entry goes": {
			spec: annViews, adjust: unansweredAfter(t, bindings(gold+", $view, $ann", silver+", $view, $bob")), objects: onlyAnn,
		},
		"a rule grows":   {spec: role("pods, secrets"), adjust: unansweredAfter(t, role("pods")), objects: onlyPods},
		"a rule shrinks": {spec: role("pods"), adjust: unansweredAfter(t, role("pods, secrets")), objects: onlyPods},
	})

	g := NewWithT(t)
	for _, spec := range []string{role("pods"), bindings(gold+", $view, $ann", "namespace: mint, $view, $bob", silver+", $edit, "+both)} {
		input := parseInput(t, spec)
		unansweredAfter(t, spec)(&input)
		g.Expect(Render(input).Objects).To(Equal(renderReported(t, spec).Objects), "a lost report must rewrite no work")
	}

	// The agent revokes by the new selector, so the hub need not cause a gap.
	input := parseInput(t, bindings(silver+", $view, $ann"))
	unansweredAfter(t, annViews)(&input)
	edited := Render(input)
	g.Expect(outline(t, edited)).To(Equal(onlyAnn))
	g.Expect(protocol.SelectionsOf(edited.Objects[0].Manifest)).To(Equal([]protocol.Selection{{Selector: "tier=silver"}}))
	g.Expect(edited.Selectors).To(Equal([]string{"tier=silver"}))
}

func TestAManifestSaysWhichSubjectsEachSelectorBrings(t *testing.T) {
	g := NewWithT(t)
	rendered := renderReported(t, "roleBindings: [{"+gold+", $view, $ann}, {namespace: mint, $view, $bob}, {namespace: vault, $view, $ann}]")
	mint, vault := rendered.Objects[0].Manifest, rendered.Objects[1].Manifest
	g.Expect(protocol.SelectionsOf(mint)).To(Equal([]protocol.Selection{{Grants: []int{1}}, {Selector: "tier=gold", Grants: []int{0}}}))
	g.Expect(protocol.SelectionsOf(vault)).To(BeNil())
	g.Expect(validity.Sealed(mint).Object).NotTo(HaveKey("subjects"), "an older agent would not check the selector")
}

func TestTenantsNamespacesPushNoEntryPastALimit(t *testing.T) {
	g := NewWithT(t)
	input := parseInput(t, "roleBindings: ["+strings.Repeat("{"+gold+", $view, $ann}, ", 1000)+"{namespace: shop, $view, $bob}]")
	answer := fleetwardv1alpha1.SelectorAnswer{Selector: "tier=gold", Namespaces: []string{"z-admins"}}
	for i := range 24 {
		answer.Namespaces = append(answer.Namespaces, fmt.Sprintf("owners-%02d", i))
	}
	input.Cluster.Answers = []fleetwardv1alpha1.SelectorAnswer{answer}
	rendered := Render(input)
	g.Expect(outline(t, rendered)).To(And(HaveLen(21),
		ContainElements("RoleBinding shop/team ClusterRole/view [bob]", "RoleBinding z-admins/team ClusterRole/view [ann]")))
	g.Expect(rendered.Faults[0]).To(And(HaveField("Reason", ReasonLimitExceeded), HaveField("Message", ContainSubstring("owners-19"))))
}

func TestAWarningNamesWhatMatchesAndGetsNothing(t *testing.T) {
	input := parseInput(t, "roleBindings: [{"+gold+", $view, $ann}, {"+silver+", $view, $ann}]")
	sample := func(count int32, name string) fleetwardv1alpha1.NamespaceSample {
		return fleetwardv1alpha1.NamespaceSample{Count: count, Names: []string{name}}
	}
	input.Cluster.Answers = []fleetwardv1alpha1.SelectorAnswer{
		{Selector: "tier=gold", OfTenants: sample(3, "shop"), Unreviewed: sample(1, "old"), System: sample(1, "kube-system")},
		{Selector: "tier=silver"},
	}
	NewWithT(t).Expect(warningOf(Render(input).Warnings).Message).To(MatchRegexp(
		`shop and 2 more; set that label in the Tenant.*old; review .*trusted-labels=all.*kube-system; name each.*matches no namespace`))
}

func TestUnderAReplacedCRDADroppedSelectorIsExplained(t *testing.T) {
	input := parseInput(t, "roleBindings: [{$view, $ann}]")
	input.CRDIsReplaced = true
	NewWithT(t).Expect(Render(input)).To(And(HaveField("Objects", BeEmpty()),
		HaveField("Faults", ConsistOf(HaveField("Message", ContainSubstring("drops clusterNamespaceSelector"))))))
}

func TestAnUnansweredSelectorIsNeverReady(t *testing.T) {
	g := NewWithT(t)
	asked := time.Unix(1e9, 0)
	report := &namespaceReport{ObjectMeta: metav1.ObjectMeta{UID: "new", Generation: 1, CreationTimestamp: metav1.NewTime(asked)}}
	reasonAfter := func(wait time.Duration, result work.Result) string {
		noteUnanswered(&result, []string{"spec.roles[0]"}, report, asked.Add(wait))
		_, problem := result.Readiness()
		return problem.Reason
	}
	g.Expect(reasonAfter(time.Second, work.Result{})).To(Equal(work.ReasonProgressing))
	g.Expect(reasonAfter(answerLimit, work.Result{})).To(Equal(protocol.ReasonUnsupported))
	g.Expect(reasonAfter(answerLimit, work.Result{Stale: &work.Problem{Reason: work.ReasonAgentSilent}})).To(Equal(work.ReasonAgentSilent))

	report.Status = fleetwardv1alpha1.NamespaceReportStatus{
		ObservedGeneration: 1, ObservedUID: "from a backup", Answers: []fleetwardv1alpha1.SelectorAnswer{{Selector: "a=b"}},
	}
	g.Expect(report.Answers()).To(BeEmpty())
	report.Status.ObservedUID = report.UID
	g.Expect(report.Answers()).To(HaveLen(1))
	report.Generation++
	g.Expect(report.Answers()).To(BeEmpty())
}
