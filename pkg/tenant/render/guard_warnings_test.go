package render

import (
	"testing"

	. "github.com/onsi/gomega"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

func TestAMemberIsWarnedOfAPolicyThatReplacesTheIsolationPolicy(t *testing.T) {
	g := NewWithT(t)
	rules := compile(t, guardOf(atlas(t, "", isolating)).isolationWarning())
	policy := func(spec string) runtime.Object {
		return flow[networkingv1.NetworkPolicy](t, "metadata: {name: own}, spec: {"+spec+"}")
	}
	warning := func(object, old runtime.Object) string {
		return rules.refusal(atlasOwner, networkingv1.SchemeGroupVersion.WithResource("networkpolicies"), object, old)
	}
	all, some := policy("policyTypes: [Ingress]"), policy("podSelector: {matchLabels: {app: db}}, policyTypes: [Ingress]")
	g.Expect(warning(all, nil)).To(HaveSuffix("namespaces labelled stakater.com/tenant=atlas"))
	g.Expect(warning(all, some)).To(ContainSubstring(protocol.IsolationPolicy + " is left out"))
	g.Expect(warning(all, all)).To(BeEmpty())
	g.Expect(warning(some, nil)).To(BeEmpty())
	g.Expect(warning(policy("policyTypes: [Egress]"), nil)).To(BeEmpty())
}

func TestAnOwnerIsToldWhatBecomesOfANamespacePastTheMaximum(t *testing.T) {
	g := NewWithT(t)
	rules := compile(t, guardOf(atlas(t, "", "")).maxWarning(map[string][]string{"atlas": {"4"}}))
	g.Expect(rules.creating(atlasOwner, atlasNamespace("shop"))).To(HavePrefix("tenant atlas may have 4 namespaces on this cluster; one past"))
	g.Expect(rules.creating(caller{name: "stranger"}, atlasNamespace("shop"))).To(BeEmpty())
	ofAnother := atlasNamespace("shop")
	ofAnother.Labels[protocol.TenantLabel] = "borealis"
	g.Expect(rules.creating(atlasOwner, ofAnother)).To(BeEmpty())
}

func TestTheGuardsWarningsRefuseNothing(t *testing.T) {
	g, objects := NewWithT(t), guardOf(atlas(t, "namespacePolicy: {max: 4}", isolating)).objects()
	actions := map[string]any{}
	for _, object := range objects {
		if object.Key().Kind == policyBindingKind {
			actions[object.Key().Name] = fieldOf(object.Manifest, "spec", "validationActions")
		}
	}
	g.Expect(actions).To(HaveKeyWithValue(isolationWarningPolicy, ConsistOf("Warn")))
	g.Expect(actions).To(HaveKeyWithValue(maxWarningPolicy, ConsistOf("Warn")))
	g.Expect(guardOf(atlas(t, "", "")).warningObjects()).To(BeEmpty())
}
