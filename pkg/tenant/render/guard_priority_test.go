package render

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
)

func TestSystemPriorityClassesMustBeListed(t *testing.T) {
	policy := guardOf(atlas(t, "", "accessControl: {privileged: {users: [ada]}}")).podRules()
	// compile leaves match conditions out, so they become part of each rule.
	for i := range policy.Validations {
		for _, condition := range policy.MatchConditions {
			policy.Validations[i].Expression += " || !(" + condition.Expression + ")"
		}
	}
	const node, cluster = "priorityClassName: system-node-critical", "priorityClassName: system-cluster-critical"
	const agents = "priorityClassName: fleetward-agent"
	r := restrictedByPolicy(t, policy, "", "")
	for _, spared := range []string{"system:kube-controller-manager", "system:serviceaccount:kube-system:replicaset-controller", "ada"} {
		r.user = spared
		r.expectOfWorkloads(node, "", BeEmpty())
		r.expectOfWorkloads(agents, "", ContainSubstring("for Fleetward's agents only"))
	}
	r.user = "member"
	r.expectOfWorkloads(node, "", ContainSubstring(`tenant atlas may not use the priority class "system-node-critical"; it may use Kub`))
	r.expectOfWorkloads(cluster, node, ContainSubstring(`"system-cluster-critical"`))
	r.expectOfWorkloads("priorityClassName: high", node, BeEmpty())
	r.expectOfWorkloads("", node, BeEmpty())
	r.under("podPriorityClasses: {}", "").expectOfWorkloads(node, "", ContainSubstring("only if"))

	listing := r.under(`podPriorityClasses: {allowed: ["", fleetward-agent, system-node-critical]}`, "")
	listing.expectOfWorkloads(node, "", BeEmpty())
	listing.expectOfWorkloads(cluster, "", ContainSubstring("only if"))
	listing.expectOfWorkloads(agents, "", ContainSubstring("for Fleetward's agents only"))

	reported := []map[string][]string{{"priorityclasses": {"low", "system-node-critical"}}}
	available := Compile(atlas(t, "podPriorityClasses: {}", "")).AvailableClasses(reported)
	NewWithT(t).Expect(available.PodPriorityClasses.Available).To(ConsistOf(v1beta2.AvailableClass{Name: "low"}))
}
