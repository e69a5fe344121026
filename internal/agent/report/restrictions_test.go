package report

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
)

func TestTheReportOnNetworkPolicies(t *testing.T) {
	g := NewWithT(t)
	policies := map[string][]*networkPolicy{}
	add := func(namespace, name, spec string) *networkPolicy {
		policy := &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Generation: 1}}
		g.Expect(yaml.UnmarshalStrict([]byte("{"+spec+"}"), &policy.Spec)).To(Succeed())
		summary, err := summarizePolicy(policy)
		g.Expect(err).NotTo(HaveOccurred())
		policies[namespace] = append(policies[namespace], summary)
		return summary
	}
	const all, some = "policyTypes: [Ingress]", "podSelector: {matchLabels: {app: db}}, policyTypes: [Ingress]"
	add("closed", "deny", all)
	add("closed", "db", some)
	add("isolated", protocol.IsolationPolicy, all)
	add("isolated", "db", some)
	add("isolated", "open", some+", ingress: [{}]")
	add("isolated", "egress", "policyTypes: [Egress]")
	add("templated", "deny", all).tenant = "atlas"
	add("templated", "db", some)
	edited := add("edited", "deny", some)
	edited.tenant, edited.Generation = "atlas", 2

	const asMTOWritesIt = all + `, ingress: [{from: [
		{namespaceSelector: {matchExpressions: [{key: stakater.com/tenant, operator: DoesNotExist}]}},
		{namespaceSelector: {matchLabels: {stakater.com/tenant: atlas}}}]}]`
	add("of-mto", protocol.MTOIsolationPrefix+"atlas", asMTOWritesIt)
	add("tightened", protocol.MTOIsolationPrefix+"atlas", all)

	var namespaces []*corev1.Namespace
	for name := range policies {
		namespaces = append(namespaces, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	report := describeIsolation("atlas", namespaces, func(namespace string) []*networkPolicy { return policies[namespace] })
	g.Expect(report).To(Equal(&fleetwardv1alpha1.IsolationReport{
		Closed: []string{"closed", "tightened"}, Loosened: []string{"edited"}, Widened: []string{"isolated/db"}, WidenedCount: 1,
	}))
}
