package integration

import (
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fleetward/fleetward/internal/shared/grants"
)

// These tests are about the access that Multi Tenant Operator (MTO) gave. tenant_mto_test.go says what stands in for it.

func TestADemotedMemberLosesMTOsRoleAtOnce(t *testing.T) {
	e := start(t)
	argo := e.installArgoCD()
	// Editors have admin in some namespaces, of which dev is none.
	e.configure(`takeOverMTO: true, integrations: {argocd: {namespace: argo-$name}}, accessControl: {privileged: {groups: [sre]},
		rbac: {tenantRoles: {custom: [{labelSelector: {matchLabels: {playground: "yes"}}, editor: {clusterRoles: [admin]}}]}}}`)
	tenant, ofTenant := e.stagedTenant("owners: {users: [" + anOwner + ", " + aNewcomer + "]}")
	dev := tenant.ns("dev")
	both := `{kind: User, name: ` + anOwner + `}, {kind: User, name: ` + aNewcomer + `}`
	owners := e.bindIn("owners", ofTenant, "admin", both)
	viewers := e.bindIn("viewers", ofTenant, "view", `{kind: User, name: `+aViewer+`}`)
	e.apply(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: $name-owner-binding, %s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:node-bootstrapper"}
subjects: [%s]
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {namespace: argo-$name, name: $name}
spec:
  roles:
  - {name: $name-owner, groups: [sre, former, %s, %s], policies: ["p, proj:$name:$name-owner, *, *, $name/*, allow"]}
  - {name: ci, groups: [robots]}
`, ofTenant, both, anOwner, aNewcomer)
	projectsRoles := func() []map[string]any { return grants.ProjectRoles(get(e, objectOfKind(projectKind, argo, e.name))) }
	hasClusterRole := e.can(aNewcomer, "list", "certificatesigningrequests.certificates.k8s.io", "")

	// With no Quota, and no role for the owners, nothing can replace MTO's bindings.
	e.agent.intercept(refusing(writesTo("clusterroles")))
	tenant.edit(`placementRefs: null, quota: absent`)
	e.Eventually(tenant.clusterStatus).Should(HaveField("Message", ContainSubstring("not yet taken over")))
	e.Expect(get(e, owners).Subjects).To(HaveLen(2))
	e.Expect(hasClusterRole()).To(BeTrue())

	tenant.edit(`owners: {users: [%s]}, editors: {users: [%s, %s]}, viewers: null`, anOwner, aNewcomer, aViewer)
	e.Eventually(fetch(owners)).Should(HaveField("Subjects", ConsistOf(HaveField("Name", anOwner))))
	e.Eventually(hasClusterRole).Should(BeFalse())
	e.Eventually(projectsRoles).Should(ConsistOf(
		HaveKeyWithValue("groups", ConsistOf("sre", anOwner)), HaveKeyWithValue("groups", ConsistOf("robots"))))
	e.Expect(get(e, viewers).Subjects).To(HaveLen(1), "a promotion takes nothing away")
	e.Expect(e.can(aNewcomer, "list", "pods", dev)()).To(BeFalse())
}

func TestATenantIsNotReadyBeforeTheAgentHasLookedForMTOsBindings(t *testing.T) {
	e := start(t)
	tenant, ofTenant := e.stagedTenant("")
	tenant.edit(`placementRefs: null`).expectReady()
	e.agent.stop()
	e.bindIn("editors", ofTenant, "edit", `{kind: User, name: `+anEditor+`}`)
	answer := make(chan struct{})
	e.agent.intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		isSearch := strings.HasPrefix(request.URL.Query().Get("labelSelector"), "!")
		if isSearch && strings.HasSuffix(request.URL.Path, "/rolebindings") {
			select {
			case <-answer:
			case <-request.Context().Done():
			}
		}
		return next.RoundTrip(request)
	})
	tenant.edit(`editors: null, viewers: null`)
	e.agent.start()
	e.expectRole(aViewer, noRole, tenant.ns("dev"))
	e.Eventually(tenant.condition).WithArguments("Ready").Should(saying("False Progressing", "looking for Multi Tenant Operator's"))
	close(answer)
	tenant.expectFault("MTOObjectsRemain", "/editors")
}

func TestOnAHubThatNeverHadMTOWhatATenantOwnsIsLeftAlone(t *testing.T) {
	e := start(t)
	e.configure(`takeOverMTO: true`)
	tenant := e.createTenant("").expectReady()
	dev, ofTenant := tenant.ns("dev"), e.ownerField(tenant.object())
	e.patchFields(namespaceNamed(dev), "metadata: {%s}", ofTenant)
	auditors := e.bindIn("auditors", ofTenant, "view", `{kind: User, name: auditor}`)
	e.Eventually(tenant.warning).Should(saying("True", "left alone", dev+"/auditors"))
	tenant.expectReady()
	e.Expect(get(e, auditors).Subjects).To(HaveLen(1))
	e.Expect(get(e, namespaceNamed(dev)).OwnerReferences).To(HaveLen(1))
}

func TestATenantIsNotReadyWhileAnUnjudgedBindingKeepsAFormerMember(t *testing.T) {
	e := start(t)
	e.configure(`takeOverMTO: true`)
	tenant, _ := e.stagedTenant("")
	dev := tenant.ns("dev")
	editors := e.bindIn("editors", "", "edit", `{kind: User, name: `+anEditor+`}`)
	e.bindIn("other-role", "", "system:basic-user", `{kind: User, name: auditor}`)
	tenant.edit(`placementRefs: null`).expectReady()

	tenant.edit(`editors: null`).expectFault("MTOObjectsRemain", dev+"/editors", "mto-tenant="+e.name, "mto-tenant=None")
	e.Expect(get(e, editors).Subjects).To(HaveLen(1))

	e.patchFields(editors, `metadata: {labels: {fleetward.io/mto-tenant: %s}}`, e.name)
	tenant.expectReady()
	e.expectRole(anEditor, noRole, dev)
}
