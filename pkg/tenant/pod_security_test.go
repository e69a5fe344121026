package tenant

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/pkg/work"
)

func TestTheDefaultLevelYieldsToTheAdminAndToOpenShift(t *testing.T) {
	const privileged = "labels: {pod-security.kubernetes.io/enforce: privileged}"
	for name, c := range map[string]struct {
		spec, config string
		openShift    bool
		floor        string
	}{
		"by default":            {floor: "baseline"},
		"only an audit level":   {spec: "commonMetadata: {labels: {pod-security.kubernetes.io/audit: restricted}}", floor: "baseline"},
		"set for another place": {spec: "specificMetadata: [{namespaces: [other], " + privileged + "}]", floor: "baseline"},
		"set by the Tenant":     {spec: "commonMetadata: {" + privileged + "}"},
		"set for all tenants":   {config: "metadata: {namespaces: {" + privileged + "}}"},
		"on OpenShift":          {openShift: true},
	} {
		out := newBlueprint(atlas(t, dev+c.spec, c.config)).render(site{openShift: c.openShift})
		NewWithT(t).Expect(ofKind(out, "Namespace")[0].GetAnnotations()[protocol.PodSecurityFloorAnnotation]).To(Equal(c.floor), name)
	}
	mistyped := newBlueprint(atlas(t, dev+"commonMetadata: {labels: {pod-security.kubernetes.io/enforce: restriced}}", ""))
	NewWithT(t).Expect(mistyped.faults).To(ConsistOf(HaveField("Message", ContainSubstring("privileged, baseline, restricted"))))
}

func TestAClusterIsNotReadyUntilItReportsTheLevel(t *testing.T) {
	for reported, want := range map[string]metav1.ConditionStatus{
		"":                             metav1.ConditionFalse,
		"podSecurityLevel: privileged": metav1.ConditionFalse,
		"podSecurityLevel: baseline":   metav1.ConditionTrue,
		"labels: {pod-security.kubernetes.io/enforce: restricted}": metav1.ConditionTrue,
	} {
		out := newBlueprint(atlas(t, dev, "")).render(siteFrom(t, "namespaces: [{name: atlas-dev, uid: u, origin: listed, "+reported+"}]"))
		result := &work.Result{Objects: []work.ObjectStatus{{Key: protocol.NamespaceKey("atlas-dev"), State: work.Applied}}}
		NewWithT(t).Expect(outcomeOf("east", &out, result).status.Ready).To(Equal(want), reported)
	}
}

func TestAnAgentThatIgnoresTheFloorBindsNobodyInANewNamespace(t *testing.T) {
	waiting := func(out rendered) (namespaces []string) {
		for _, object := range out.objects {
			if needs := object.Needs; len(needs) > 0 && needs[len(needs)-1] == levelKey(object.Key().Namespace) {
				namespaces = append(namespaces, object.Key().Namespace)
			}
		}
		return namespaces
	}
	const rest = "viewers: {users: [ann]}, argocd: {}"
	g, out := NewWithT(t), settled(atlas(t, dev+rest, argo))
	b := newBlueprint(atlas(t, "namespaces: {withTenantPrefix: [dev, new]}, "+rest, argo))
	for range 2 {
		at := holding(out, false)
		at.report.ObservedGeneration = 1
		out = b.render(at)
		g.Expect(waiting(out)).To(ConsistOf("atlas-new"))
		g.Expect(fieldOf(ofKind(out, "AppProject")[0], "spec", "destinations")).To(HaveLen(1))
	}
	at := holding(out, false)
	at.report.ObservedGeneration, at.report.PodSecurity = 1, &fleetwardv1alpha1.PodSecurityReport{}
	g.Expect(waiting(b.render(at))).To(BeEmpty())
}

func TestAWarningNamesRefusedPodsWithinBounds(t *testing.T) {
	said := &fleetwardv1alpha1.PodSecurityReport{RefusedCount: 700}
	for _, name := range numbered("pod%d", 100) {
		said.RefusedPods = append(said.RefusedPods, fleetwardv1alpha1.RefusedPod{Namespace: "atlas-dev", Name: name, Reason: strings.Repeat("x", 5000)})
	}
	g, out := NewWithT(t), newBlueprint(atlas(t, dev, "")).render(site{report: fleetwardv1alpha1.TenantReportStatus{PodSecurity: said}})
	g.Expect(out.warnings).To(ConsistOf(And(ContainSubstring("atlas-dev/pod4 ("), HaveSuffix(", and 695 more"))))
	g.Expect(len(out.warnings[0])).To(BeNumerically("<", 1300))
}
