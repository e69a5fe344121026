package e2e

import (
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/fleetward/fleetward/test/sandbox"
)

var _ = Describe("A backlog of new permissions", func() {
	const backlog = 60

	// The program is stopped while the backlog builds up, so that the order does not depend on speed.
	DescribeTable("is passed by a revocation that came after it", func(program string) {
		needsSandbox()
		namespace := cluster1.newNamespace()
		victim := cluster1.permit(unique("zz-last-by-name"), spec{RoleBindings: manyBindings(namespace, 1)}).expectReady()
		workload, server, user, resource := fleet.HubWorkload(), fleet.Hub, sandbox.HubUser, "manifestworks"
		if program == "agent" {
			workload, server, user, resource = cluster1.sandbox.Agent(), cluster1.sandbox, sandbox.AgentUser, "rolebindings"
		}
		resume := stop(workload)
		var waiting []permission
		for range backlog {
			waiting = append(waiting, cluster1.grant(bind(namespace, "view", "ana")))
		}
		DeferCleanup(resume)
		Expect(hub.Delete(ctx, victim.ClusterPermission)).To(Succeed())
		if program == "agent" {
			for _, p := range waiting {
				Eventually(p.agentWorks).ShouldNot(BeEmpty())
			}
			Eventually(victim.agentWorks).Should(HaveExactElements(HaveField("DeletionTimestamp", Not(BeNil()))))
		}

		since := time.Now()
		resume()
		Eventually(func() []rbacv1.RoleBinding { return cluster1.bindingsIn(namespace) }, patience, unhurried).Should(HaveLen(backlog))
		Eventually(hub.has(victim.ClusterPermission)).Should(BeFalse())
		requests, err := server.Requests(user)
		Expect(err).NotTo(HaveOccurred())
		writes := slices.DeleteFunc(requests, func(r sandbox.Request) bool {
			return r.Time.Before(since) || r.Resource != resource || !slices.Contains([]string{"create", "patch", "delete"}, r.Verb)
		})
		Expect(slices.IndexFunc(writes, func(r sandbox.Request) bool { return r.Verb == "delete" })).To(And(BeNumerically(">=", 0), BeNumerically("<", backlog*2/3)))
		for _, p := range waiting {
			Expect(hub.Delete(ctx, p.ClusterPermission)).To(Succeed()) // together, which is quicker than their own clean-ups
		}
	}, Entry("on the hub", "hub"), Entry("on the agent", "agent"))
})
