package integration

import (
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// admissionObjects returns the kind and name of the guard's policies, their bindings and its webhook configurations.
func (e *env) admissionObjects() (found []*unstructured.Unstructured) {
	e.t.Helper()
	for _, kind := range kindsOf(admissionPolicyKind.GroupVersion(),
		"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration") {
		names, err := namesOfKind(kind, "")()
		e.Expect(err).NotTo(HaveOccurred())
		for _, name := range names {
			if strings.HasPrefix(name, "fleetward") && name != requestAdmissionPolicy().Name {
				found = append(found, objectOfKind(kind, "", name))
			}
		}
	}
	return found
}

// startGuardedTenant waits for a tenant whose guard has a webhook of each kind, which takes a pod override.
func (e *env) startGuardedTenant() (tenant testTenant, owner caller) {
	e.t.Helper()
	e.configure(`admission: {enabledPlugins: [` + v1beta1.PluginRunOnceDuration + `]}`)
	tenant, owner = e.createTenant(``).expectReady(), e.caller(anOwner)
	owner.expectSelfService(tenant.name)
	e.Eventually(e.admissionObjects).Should(ContainElements(
		HaveField("GetKind()", "ValidatingWebhookConfiguration"), HaveField("GetKind()", "MutatingWebhookConfiguration")))
	return tenant, owner
}

func (c caller) expectNoRightsOnNamespaces(tenant testTenant) {
	c.env.t.Helper()
	c.env.Eventually(c.triesCreating).WithArguments(namespaceFor(tenant.name, "plain")).Should(beRefusedByRBAC())
	c.env.Eventually(c.triesDeleting).WithArguments(namespaceNamed(tenant.ns("dev"))).Should(beRefusedByRBAC())
}

func TestTheGuardIsRestoredWhenDeletedAndGuardsOnlyReleasedNamespacesAfterTheLastTenant(t *testing.T) {
	e := start(t)
	tenant, owner := e.startGuardedTenant()
	objects := e.admissionObjects()
	for _, object := range objects {
		e.delete(object.DeepCopy())
	}
	e.Eventually(e.admissionObjects).Should(ConsistOf(objects))
	owner.expectSelfService(tenant.name)

	tenant.delete()
	e.Eventually(e.admissionObjects).Should(HaveEach(HaveField("GetName()", HavePrefix(protocol.ObjectPolicyPrefix))))
	owner.expectNoRightsOnNamespaces(tenant)
	e.Eventually(func() error { return admin.Create(ctx, podIn(tenant.ns("dev"), "app", false), client.DryRunAll) }).Should(Succeed())
}

func TestOwnersHaveNoRightsOnNamespacesWhileTheGuardsPolicyCannotBeApplied(t *testing.T) {
	e := start(t)
	tenant, owner := e.startGuardedTenant()
	e.agent.stop()
	foreign := objectOfKind(admissionPolicyKind, "", protocol.NamespacePolicy)
	e.delete(foreign)
	e.apply(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %s}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: ["*"], resources: [namespaces], operations: [CREATE, UPDATE]}]}
  validations: [{expression: "true"}]
`, foreign.GetName())
	giveWay := sync.OnceFunc(func() { e.delete(foreign) })
	t.Cleanup(giveWay)
	e.agent.start()
	tenant.expectFault("ConflictWithLocalObject", clusterName, "ValidatingAdmissionPolicy")
	owner.expectNoRightsOnNamespaces(tenant)

	late := e.createTenantNamed("late-"+e.name, ``).expectFault("ConflictWithLocalObject", clusterName, "ValidatingAdmissionPolicy")
	e.Consistently(boundIn(late.ns("dev")), aWhile, pollInterval).Should(BeEmpty())
	e.Expect(owner.triesCreating(namespaceFor(late.name, "plain"))).To(beRefusedByRBAC())
	e.Expect(owner.triesDeleting(namespaceNamed(late.ns("dev")))).To(beRefusedByRBAC())

	giveWay()
	tenant.expectReady()
	owner.expectSelfService(tenant.name)
}
