package integration

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestTheAgentKeepsTheAccessOfAMissingWorkForTheGracePeriod(t *testing.T) {
	e := start(t)
	namespace := e.name + "-dev"
	e.applyTenant(`editors: {users: [kim]}, namespaces: {withTenantPrefix: [dev]}`)
	e.expectReady(tenantNamed(e.name))

	e.hub.stop()
	e.agent.stop()
	e.Expect(removeAll(workKind, client.InNamespace(worksNamespace))).To(Succeed())
	e.agent.start()
	e.Eventually(e.log.String).Should(MatchRegexp("A work is missing.*Tenant/" + e.name))
	e.Expect(boundIn(namespace)()).To(ConsistOf("kim"))

	e.Eventually(func() ([]string, error) {
		e.clock.Step(10 * time.Minute)
		return boundIn(namespace)()
	}).Should(BeEmpty())
	e.Expect(exists(namespaceNamed(namespace))()).To(BeTrue())
}
