package integration

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
)

func TestTheConfigurationWidensNoRoleWhenInvalidOrDeletedAndGoesWithTheLastTenant(t *testing.T) {
	e := start(t)
	const blueTeam = `commonMetadata: {labels: {team: blue}}`
	ownersOnlyViewIn := func(team string) string {
		return `accessControl: {rbac: {tenantRoles: {custom: [
			{labelSelector: {matchLabels: {team: ` + team + `}}, owner: {clusterRoles: [view]}}]}}}`
	}
	e.configure(ownersOnlyViewIn("blue"))
	tenant := e.createTenant(blueTeam).expectReady()
	dev := tenant.ns("dev")

	e.applyConfig(ownersOnlyViewIn("not a label value"))
	e.Eventually(dependencySays(theConfig(), "Ready")).Should(HavePrefix("False"))
	tenant.expectFault("InvalidConfig")
	// Once this removal has landed, so has all that the invalid selector caused.
	tenant.edit(`editors: null`)
	e.expectRole(anEditor, noRole, dev)
	e.expectRole(anOwner, "view", dev)
	e.applyConfig(ownersOnlyViewIn("blue"))
	tenant.expectReady()

	e.Eventually(fetch(theConfig())).Should(HaveField("Finalizers", Not(BeEmpty())))
	e.delete(theConfig())
	later := e.createTenantNamed("later-"+e.name, blueTeam).expectReady()
	e.expectRole(anOwner, "view", dev, later.ns("dev"))

	tenant.delete()
	e.Expect(exists(theConfig())()).To(BeTrue())
	later.delete()
	e.Eventually(exists(theConfig())).Should(BeFalse())
}

func TestTheConfigurationCountsUnderOneNameInOneNamespaceOnly(t *testing.T) {
	e := start(t)
	for namespace, name := range map[string]string{configNamespace: "other", "default": v1beta1.IntegrationConfigName} {
		e.apply(`
apiVersion: tenantoperator.stakater.com/v1beta1
kind: IntegrationConfig
metadata: {namespace: %s, name: %s}
spec: {accessControl: {rbac: {tenantRoles: {default: {viewer: {clusterRoles: [admin]}}}}}}
`, namespace, name)
		stray := &v1beta1.IntegrationConfig{ObjectMeta: named(namespace, name)}
		e.Eventually(dependencySays(stray, "Ready")).Should(saying("False", v1beta1.IntegrationConfigName, configNamespace))
	}
	e.expectRole(aViewer, "view", e.createTenant(``).expectReady().ns("dev"))
}

func TestTheConfigurationAndATemplateNameWhatTheyDoNotActOn(t *testing.T) {
	e := start(t)
	naming := func(words ...string) OmegaMatcher { return WithTransform(strings.ToLower, saying("true", words...)) }
	e.configure(`integrations: {vault: {enabled: true}, keycloak: {realm: teams}}, components: {console: true}`)
	e.Eventually(dependencySays(theConfig(), "Unsupported")).Should(And(naming("vault", "keycloak"), MatchRegexp("console|components")))
	e.patch(theConfig(), `{"spec": {"integrations": null, "components": null}}`)
	e.Eventually(dependencySays(theConfig(), "Ready")).Should(HavePrefix("True"))
	e.Expect(get(e, theConfig()).Status.Conditions).NotTo(ContainElement(HaveField("Type", "Unsupported")))
}

func TestTheConfigurationIsServedAsV1alpha1InThatVersionsSpelling(t *testing.T) {
	e := start(t)
	argo := e.installArgoCD()
	e.apply(`
apiVersion: tenantoperator.stakater.com/v1alpha1
kind: IntegrationConfig
metadata: {name: tenant-operator-config, namespace: multi-tenant-operator}
spec:
  tenantRoles: {default: {owner: {clusterRoles: [edit]}}}
  openshift:
    project: {labels: {example.com/monitored: true}}
    sandbox: {annotations: {example.com/scratch: true}}
    privilegedNamespaces: [-reserved$, ""]
  argocd: {namespace: %s}
`, argo)
	e.Eventually(dependencySays(theConfig(), "Ready")).Should(HavePrefix("True"))
	tenant := e.createTenant(`namespaces: {withTenantPrefix: [dev, reserved]}, editors: {}, sandbox: true, ` + withProject)
	tenant.expectFault("PrivilegedNamespace", tenant.ns("reserved"))

	dev, sandbox := tenant.ns("dev"), tenant.sandboxOf(anOwner)
	e.expectRole(anOwner, "edit", dev, sandbox)
	e.Expect(tenant.namespaces()).To(ConsistOf(dev, sandbox))
	e.Expect(get(e, namespaceNamed(dev))).To(haveLabel("example.com/monitored", "true"))
	e.Expect(get(e, namespaceNamed(sandbox))).To(haveAnnotation("example.com/scratch", "true"))
	e.Eventually(tenant.projectIn(argo)).Should(haveDestinations(dev))
}
