package integration

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
)

const (
	ownersOnlyView = `accessControl: {rbac: {tenantRoles: {default: {owner: {clusterRoles: [view]}}}}}`
	configCRDName  = "integrationconfigs.tenantoperator.stakater.com"
)

// loseConfig removes the IntegrationConfig past its finalizer.
func (e *env) loseConfig() {
	e.t.Helper()
	e.Expect(removeAll(v1beta1.GroupVersion.WithKind("IntegrationConfig"))).To(Succeed())
}

func readsOf(resource string) func(*http.Request) bool {
	return func(request *http.Request) bool {
		return request.Method == http.MethodGet && strings.Contains(request.URL.Path+"/", "/"+resource+"/")
	}
}

func TestANewTenantWaitsForAConfigurationThatIsKnownToBeMissing(t *testing.T) {
	// earlier leaves a Tenant that has been rendered with a configuration, which is then lost.
	earlier := func(e *env, config string) {
		e.applyConfig(config)
		e.hub.start()
		e.applyTenantNamed(e.name+"earlier", "placementRefs: []")
		e.Eventually(fetch(tenantNamed(e.name + "earlier"))).Should(HaveField("Annotations", HaveKey("fleetward.io/config")))
		e.hub.stop()
		e.loseConfig()
	}
	for name, c := range map[string]struct {
		lose  func(*env)
		cause string
	}{
		"another Tenant has saved it": {cause: "tenant-operator-config is missing", lose: func(e *env) { earlier(e, ownersOnlyView) }},
		"it was too large to be saved": {cause: "tenant-operator-config is missing", lose: func(e *env) {
			earlier(e, fmt.Sprintf("metadata: {namespaces: {annotations: {note: %s}}}, %s", strings.Repeat("x", 140<<10), ownersOnlyView))
		}},
		"its CRD is gone": {cause: "its CRD is missing", lose: func(e *env) {
			e.delete(definitionNamed(configCRDName))
			e.Eventually(exists(definitionNamed(configCRDName))).Should(BeFalse())
		}},
		"it cannot be read": {cause: "refused by the test", lose: func(e *env) { e.hub.intercept(refusing(readsOf("integrationconfigs"))) }},
	} {
		t.Run(name, func(t *testing.T) {
			e := prepare(t)
			dev := e.name + "-dev"
			e.enableAddon()
			c.lose(e)
			e.hub.start()
			e.agent.start()
			e.applyTenant(`owners: {users: [dana]}, namespaces: {withTenantPrefix: [dev]}`)
			e.expectStatus(tenantNamed(e.name), "False ConfigNotFound", c.cause, "waits for it")
			e.Expect(exists(namespaceNamed(dev))()).To(BeFalse())

			// The hub must not find the kind empty before the configuration is back.
			e.hub.stop()
			e.hub.intercept(nil)
			e.reinstall()
			e.Eventually(func() error { return admin.List(ctx, &v1beta1.IntegrationConfigList{}) }).Should(Succeed())
			e.applyConfig(ownersOnlyView)
			e.hub.start()
			e.expectReady(tenantNamed(e.name))
			e.Eventually(e.can("dana", "get", "pods", dev)).Should(BeTrue())
			e.Expect(e.can("dana", "create", "pods", dev)()).To(BeFalse())
		})
	}
}

func TestRemovalsLandWhileAConfigurationThatWasNotSavedIsMissing(t *testing.T) {
	e := start(t)
	dev, old := e.name+"-dev", e.name+"-old"
	e.applyConfig(fmt.Sprintf("metadata: {sandboxes: {annotations: {note: %s}}}, %s", strings.Repeat("x", 140<<10), ownersOnlyView))
	e.applyTenant(`owners: {users: [dana, kim]}, namespaces: {withTenantPrefix: [dev, old]}`)
	e.expectReady(tenantNamed(e.name))
	e.Eventually(fetch(tenantNamed(e.name))).Should(HaveField("Annotations", HaveKey("fleetward.io/config")))
	e.hub.stop()
	e.loseConfig()
	e.hub.start()

	e.applyTenant(`owners: {users: [dana, eve]}, namespaces: {withTenantPrefix: [dev]}`)
	e.Eventually(boundIn(dev)).Should(ConsistOf("dana"))
	e.Eventually(boundIn(old)).Should(BeEmpty())
	e.expectStatus(tenantNamed(e.name), "False ConfigNotFound")
	e.Expect(e.can("dana", "get", "pods", dev)()).To(BeTrue())
	e.Expect(e.can("dana", "create", "pods", dev)()).To(BeFalse())
}

func TestTheDefaultsReturnWhenTheConfigurationIsEmptiedAndDeleted(t *testing.T) {
	e := start(t)
	e.applyConfig(ownersOnlyView)
	e.applyTenant(`owners: {users: [dana]}, namespaces: {withTenantPrefix: [dev]}`)
	e.expectReady(tenantNamed(e.name))
	config := &v1beta1.IntegrationConfig{ObjectMeta: named(configNamespace, v1beta1.IntegrationConfigName)}
	e.Eventually(fetch(config)).Should(HaveField("Finalizers", Not(BeEmpty())))
	e.patch(config, `{"spec": {"accessControl": null}}`)
	e.delete(config)
	e.Eventually(exists(config)).Should(BeFalse())

	e.applyTenantNamed(e.name+"later", `owners: {users: [lee]}, namespaces: {withTenantPrefix: [dev]}`)
	e.expectReady(tenantNamed(e.name + "later"))
	e.Eventually(e.can("lee", "create", "pods", e.name+"later-dev")).Should(BeTrue())
}
