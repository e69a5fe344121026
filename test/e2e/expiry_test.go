package e2e

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
)

var _ = Describe("A grant that expires", func() {
	It("is removed by an agent that restarts with the hub away, and stays as a record", func() {
		needsSandbox()
		namespace := cluster1.newNamespace()
		p := cluster1.grant(bindAs("team", namespace, "view", "ana")).expectReady()
		end := time.Now().Add(20 * time.Second).UTC().Format(time.RFC3339)
		edit(hub, p.current(), func(stored *rbacv1alpha1.ClusterPermission) {
			protocol.SetAnnotation(stored, protocol.ExpiresAtAnnotation, end)
		})
		// On a machine that stalls, the end may come before the outage.
		Eventually(func() any { return cluster1.bindingsIn(namespace) }).
			Should(Or(ConsistOf(HaveField("Annotations", HaveKeyWithValue(protocol.ExpiresAtAnnotation, end))), BeEmpty()))

		resumeHub := stop(fleet.HubWorkload())
		cluster1.sandbox.CutAgentLink()
		DeferCleanup(cluster1.sandbox.RestoreAgentLink)
		kill(cluster1.sandbox.Agent())()
		Eventually(func() any { return cluster1.bindingsIn(namespace) }).Should(BeEmpty())
		Expect(time.Now().UTC().Format(time.RFC3339) >= end).To(BeTrue(), "the grant was removed before its end")

		cluster1.sandbox.RestoreAgentLink()
		resumeHub()
		p.expect("False", "nothing of it is left")
		Expect(p.agentWorks()).To(BeEmpty())
		Expect(hub.kubectl("", "get", "clusterpermission", p.Name, "-n", p.Namespace)).To(MatchRegexp(`False +0/0 +Expired +` + end))
	})
})
