package integration

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fleetward/fleetward/pkg/tenant/render"
)

// instancesCounted returns the value of fleetward_sources for the ClusterTemplateInstances with a status of Ready.
func instancesCounted(ready string) func() (float64, error) {
	return gauge("fleetward_sources", render.KindClusterInstance, ready)
}

func TestAClusterTemplateInstanceHasEventsAndMetrics(t *testing.T) {
	e := start(t)
	// The hubs of earlier tests have left their counts in the process.
	before, err := instancesCounted("False")()
	e.Expect(err).NotTo(HaveOccurred())
	instance := e.applyInstance(e.name, e.name)
	e.Eventually(eventsOf(e.name)).Should(ConsistOf(HavePrefix("TemplateNotFound: spec.template: ")))
	e.Eventually(instancesCounted("False")).Should(Equal(before + 1))
	e.delete(instance)
	e.Eventually(instancesCounted("False")).Should(Equal(before))
}

func TestAMissingTenantHoldsUpOnlyTheInstancesThatItHas(t *testing.T) {
	e := start(t)
	e.applyTemplate(e.name, closedPolicy("closed"), `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding,
		metadata: {name: audit}, roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: User, name: auditor}]}`)
	tenant := e.createTenant("").expectReady()
	dev := tenant.ns("dev")
	has, lacks := e.applyInstance(e.name, e.name), instanceNamed("elsewhere-"+e.name)
	e.apply(`{apiVersion: templates.stakater.com/v1alpha1, kind: ClusterTemplateInstance, metadata: {name: elsewhere-$name},
		spec: {template: $name, selector: {matchLabels: {stakater.com/kind: prod}}}}`)
	e.expectInstance(has, "True")
	e.expectInstance(lacks, "True")
	e.Eventually(fetch(tenantNamed(e.name))).
		Should(HaveField("Annotations", HaveKeyWithValue(render.InstancesAnnotation, ContainSubstring(lacks.Name))))
	tenant.expectReady()
	saved := get(e, tenantNamed(e.name))

	e.hub.stop()
	e.loseObjects(tenantNamed(e.name))
	e.delete(has)
	e.delete(lacks)
	e.hub.start()
	e.Eventually(exists(lacks)).Should(BeFalse())
	e.expectRole("auditor", noRole, dev)
	e.expectInstance(has, "False Deleting", "the tenants "+e.name+" are on clusters and not on the hub")
	e.expectRole(anEditor, "edit", dev)
	e.Expect(exists(networkPolicyAt(dev, "closed"))()).To(BeTrue())

	// The Tenant's record has both instances, and it takes neither for lost.
	e.restoreObjects(saved)
	e.Eventually(exists(has)).Should(BeFalse())
	e.Expect(exists(networkPolicyAt(dev, "closed"))()).To(BeFalse())
	tenant.expectReady()
}
