package integration

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

// Here the whole hub and the agent run, so that a request's status is the cluster's own word.
func TestARequestGivesAccessAndTakesItAway(t *testing.T) {
	e := start(t).withPolicy()
	billing, payments := e.name+"-billing", e.name+"-payments"
	for _, namespace := range []string{billing, payments} {
		e.Expect(admin.Create(ctx, namespaceNamed(namespace))).To(Succeed())
	}

	e.step("a release is final only once the cluster has confirmed it", func() {
		request, _ := e.granted()
		e.expectRequest(request, "Active True Applied")
		e.expectRole("kim", "admin", billing, payments)
		e.agent.stop()
		e.kim.decides(request, release)
		e.expectRequest(request, "Ending False ExpiryUnconfirmed")
		e.agent.start()
		e.expectRequest(request, "Released False Released")
		e.Expect(boundIn(payments)()).To(BeEmpty())
	})

	e.step("a FleetPermission that is forced away leaves nothing behind", func() {
		request, permission := e.granted()
		e.expectRequest(request, "Active True Applied")
		e.hub.stop()
		e.agent.stop()
		e.patch(permission, `{"metadata": {"finalizers": null}}`)
		e.delete(permission)
		e.hub.start()
		e.expectRequest(request, "Ending False Deleting")
		e.agent.start()
		e.expectRequest(request, "Released False Revoked")
		e.Expect(boundIn(payments)()).To(BeEmpty())
	})

	e.step("a narrower policy takes one namespace, and the end the other", func() {
		request, _ := e.granted()
		e.expectRole("kim", "admin", billing)
		e.editPolicy(`"namespaces": ["` + payments + `"]`)
		e.expectRole("kim", noRole, billing)
		e.expectRequest(request, "Active True Applied")
		e.expectRole("kim", "admin", payments)
		stepUntil(e.env, 20*time.Minute, stateOf(request), HavePrefix("Expired False Expired"))
		e.Expect(boundIn(payments)()).To(BeEmpty())
	})

	e.step("the status names a cluster that has no agent", func() {
		e.delete(addonObject())
		stepUntil(e.env, time.Minute, exists(addonObject()), BeFalse())
		request, _ := e.granted()
		e.expectRequest(request, "Active False AddonNotEnabled: "+clusterName)
		e.kim.decides(request, release)
		e.expectRequest(request, "Released False Released")
	})
}
