package integration

import (
	"net/http"
	"sync"
	"testing"

	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
)

func TestANewerGuardWorkLeavesNoGapInOwnersRights(t *testing.T) {
	e := start(t)
	const spec = `owners: {users: [kim]}, namespaces: {withTenantPrefix: [%s]}`
	e.applyTenant(spec, "dev")
	e.expectReady(tenantNamed(e.name))
	role := get(e, &rbacv1.ClusterRole{ObjectMeta: named("", "fleetward:owner:create-namespaces")})

	// Each listed name changes the guard's policy. The second edit arrives while the first is being applied.
	begun, resume := make(chan struct{}), make(chan struct{})
	begin := sync.OnceFunc(func() { close(begun) })
	e.agent.intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		if writesTo("validatingadmissionpolicies")(request) {
			begin()
			select {
			case <-resume:
			case <-request.Context().Done():
			}
		}
		return next.RoundTrip(request)
	})
	e.applyTenant(spec, "dev, test")
	e.Eventually(begun).Should(BeClosed())
	e.applyTenant(spec, "dev, test, prod")
	e.Eventually(boundIn(e.name + "-prod")).Should(ContainElement("kim"))
	close(resume)

	e.expectReady(tenantNamed(e.name))
	e.Expect(get(e, role).UID).To(Equal(role.UID))
}
