package integration

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// selecting returns one of a permission's roleBindings, for the namespaces whose label "pick" has the test's name.
func (e routeEnv) selecting(users ...string) string {
	return strings.Replace(e.entry("team", "view", users...), "namespace: "+e.name,
		"clusterNamespaceSelector: {matchLabels: {pick: "+e.name+"}}", 1)
}

func (e routeEnv) pick(namespace string) {
	e.patch(namespaceNamed(namespace), `{"metadata": {"labels": {"pick": "`+e.name+`"}}}`)
}

func (e routeEnv) unlabel(namespace, key string) {
	e.patch(namespaceNamed(namespace), `{"metadata": {"labels": {"`+key+`": null}}}`)
}

func (e routeEnv) createPicked(suffix string) string {
	name := e.name + "-" + suffix
	e.Expect(admin.Create(ctx, namespaceNamed(name))).To(Succeed())
	e.pick(name)
	return name
}

func (e routeEnv) namespaceReport() *fleetwardv1alpha1.NamespaceReport {
	return &fleetwardv1alpha1.NamespaceReport{ObjectMeta: named(worksNamespace, e.name)}
}

func (e routeEnv) permissionWarning() string {
	warning := meta.FindStatusCondition(get(e.env, permissionNamed(e.name)).Status.Conditions, "Warning")
	if warning == nil {
		return ""
	}
	return warning.Message
}

func TestABindingFollowsTheClustersLabels(t *testing.T) {
	e := throughAgent(t)
	permission := permissionNamed(e.name)
	e.permit(e.selecting("ana", "ben"))
	e.expectStatus(permission, "True Applied", "0 objects")
	e.pick(e.name)
	e.Eventually(boundIn(e.name)).Should(ConsistOf("ana", "ben"))
	e.expectStatus(permission, "True Applied", "1 object ")
	expectNoGap := e.watchAccess("ana", e.name)

	e.step("an edit of the selector causes no gap where both match", func() {
		dropped := e.createPicked("dropped")
		e.Eventually(boundIn(dropped)).ShouldNot(BeEmpty())
		e.permit(strings.Replace(e.selecting("ana", "ben"), "{pick: ", "{kubernetes.io/metadata.name: ", 1))
		e.Eventually(boundIn(dropped)).Should(BeEmpty())
		e.unlabel(dropped, "pick")
		e.permit(e.selecting("ana", "ben"))
		e.expectStatus(permission, "True Applied", "1 object ")
	})

	e.step("with no report, only a revocation lands", func() {
		e.hub.intercept(refusing(writesTo("namespacereports")))
		e.delete(e.namespaceReport())
		e.expectStatus(permission, "False HubError", "NamespaceReport")
		late := e.createPicked("late")
		e.permit(e.selecting("ana", "cid"))
		e.Eventually(boundIn(e.name)).Should(ConsistOf("ana"))
		e.Expect(boundIn(late)()).To(BeEmpty())

		e.hub.intercept(nil)
		e.hub.restart()
		e.expectStatus(permission, "True Applied", "2 objects")
		e.Expect(boundIn(late)()).To(ConsistOf("ana", "cid"))
	})

	e.step("a hub that has lost its works too takes nothing away", func() {
		e.agent.stop()
		e.hub.stop()
		e.loseWorks(worksNamespace)
		e.delete(e.namespaceReport())
		e.permit(e.selecting("ana"), e.entry("fixed", "view", "dan"))
		e.hub.start()
		e.expectStatus(permission, "False Progressing", "until the agent reports")
		e.Expect(e.worksIn(worksNamespace)).To(BeEmpty())
		e.agent.start()
		e.Eventually(boundIn(e.name)).Should(ConsistOf("ana", "dan"))
		e.permit(e.selecting("ana"))
		e.expectStatus(permission, "True Applied", "2 objects")
	})
	expectNoGap()

	e.unlabel(e.name, "pick")
	e.Eventually(boundIn(e.name)).Should(BeEmpty())
	e.expectStatus(permission, "True Applied", "1 object ")
	e.delete(permission)
	e.Eventually(exists(e.namespaceReport())).Should(BeFalse())
}

// A stopped agent whose Lease is still valid stands in for an older one, which does not know the report's kind.
func TestAnAgentThatNeverAnswersHoldsUpOnlyItsSelectors(t *testing.T) {
	e := throughAgent(t)
	e.apply(`{apiVersion: rbac.open-cluster-management.io/v1alpha1, kind: ClusterPermission, metadata: {name: $name-sign, namespace: %s},
  spec: {roleBindings: [%s]}}`, clusterName, e.entry("sign", "view", "sam"))
	e.expectReady(permissionNamed(e.name + "-sign"))
	e.agent.stop()
	e.permit(e.selecting("ana"), e.entry("fixed", "view", "ben"))
	stepUntil(e.env, 10*time.Second, readiness(permissionNamed(e.name)), saying("False Unsupported", "too old"))
	e.Expect(e.worksOfSource("ClusterPermission/" + e.name)).To(HaveLen(1))
}

func TestTheAgentChecksASelectorWithTheHubAway(t *testing.T) {
	e := throughAgent(t)
	remade, unlabelled, kept := e.createPicked("remade"), e.createPicked("unlabelled"), e.createPicked("kept")
	e.pick(e.name)
	e.permit(e.selecting("ana"), e.entry("team", "view", "ben"))
	e.expectStatus(permissionNamed(e.name), "True Applied", "4 objects")
	e.hub.stop()
	cluster.CutAgentLink()

	// Only the subject that the selector brought leaves a binding which two entries share.
	e.unlabel(e.name, "pick")
	e.Eventually(boundIn(e.name)).Should(ConsistOf("ben"))

	e.delete(namespaceNamed(remade))
	e.Eventually(func() error { return admin.Create(ctx, namespaceNamed(remade)) }).Should(Succeed())
	e.Consistently(boundIn(remade), aWhile, pollInterval).Should(BeEmpty())

	e.agent.stop()
	e.unlabel(unlabelled, "pick")
	e.agent.start()
	e.Eventually(boundIn(unlabelled)).Should(BeEmpty())
	e.Expect(boundIn(remade)()).To(BeEmpty())
	e.Expect(boundIn(kept)()).To(ConsistOf("ana"))
}

func TestAWatchThatIsBehindRepairsNoSelectedBinding(t *testing.T) {
	e := throughAgent(t)
	e.pick(e.name)
	e.permit(e.selecting("ana"))
	e.expectStatus(permissionNamed(e.name), "True Applied", "1 object ")
	e.agent.stop()
	e.agent.intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		if request.URL.Path == "/api/v1/namespaces" && request.URL.Query().Get("watch") == "true" {
			request = request.Clone(request.Context())
			query := request.URL.Query()
			query.Set("fieldSelector", "metadata.name=no-such-namespace")
			request.URL.RawQuery = query.Encode()
		}
		return next.RoundTrip(request)
	})
	e.agent.start()
	e.permit(e.selecting("ana", "ben"))
	e.Eventually(boundIn(e.name)).Should(ConsistOf("ana", "ben"))

	e.unlabel(e.name, "pick")
	e.delete(e.binding("team"))
	e.expectStatus(permissionNamed(e.name), "False Progressing")
	e.Consistently(boundIn(e.name), aWhile, pollInterval).Should(BeEmpty())
}

func TestAnOwnersLabelsWinNoGrant(t *testing.T) {
	e := routeEnv{start(t)}
	tenant := e.createTenant("").expectReady()
	owner := e.as(anOwner)
	createAsOwner := func(suffix string) *corev1.Namespace {
		namespace := namespaceFor(tenant.name, tenant.ns(suffix))
		namespace.Labels["pick"] = e.name
		e.Eventually(func() error { return owner.Create(ctx, namespace) }).Should(Succeed())
		return namespace
	}
	made := createAsOwner("made")
	e.Eventually(boundIn(made.Name)).Should(ContainElement(anOwner))
	e.permit(e.selecting("ana"))
	e.Eventually(e.permissionWarning).Should(And(ContainSubstring(made.Name), ContainSubstring("in the Tenant's metadata")))
	e.expectStatus(permissionNamed(e.name), "True Applied", "0 objects")
	vouch := mergePatch(fmt.Sprintf(`{"metadata": {"annotations": {%q: %q}}}`, protocol.TrustedLabelsAnnotation, protocol.TrustAll))
	e.Eventually(func() error { return owner.Patch(ctx, made.DeepCopy(), vouch) }).Should(MatchError(ContainSubstring("the admin's to set")))

	e.step("nor once the namespace has left, until an admin has reviewed it", func() {
		e.unlabel(made.Name, protocol.TenantLabel)
		e.Eventually(e.permissionWarning).Should(And(ContainSubstring(made.Name), ContainSubstring("former tenant")))
		e.Eventually(boundIn(made.Name)).Should(BeEmpty())
		e.Expect(admin.Patch(ctx, made, vouch)).To(Succeed())
		e.Eventually(boundIn(made.Name)).Should(ConsistOf("ana"))
	})

	e.step("nor if it never joined", func() {
		e.hub.stop()
		unjoined := createAsOwner("unjoined")
		e.Eventually(fetch(e.namespaceReport())).Should(HaveField("Status.Answers", ConsistOf(HaveField("OfTenants.Count", int32(1)))))
		e.unlabel(unjoined.Name, protocol.TenantLabel)
		e.Eventually(fetch(unjoined)).Should(haveAnnotation(protocol.TrustedLabelsAnnotation, protocol.TrustNone))
		e.agent.restart()
		e.hub.start()
		e.Eventually(e.permissionWarning).Should(And(ContainSubstring(unjoined.Name), ContainSubstring("former tenant")))
		e.Expect(boundIn(unjoined.Name)()).To(BeEmpty())
	})

	e.step("the Tenant's label counts, and the guard protects it", func() {
		tenant.edit("commonMetadata: {labels: {pick: $name}}").expectReady()
		e.Eventually(boundIn(tenant.ns("dev"))).Should(ContainElement("ana"))
		remove := mergePatch(`{"metadata": {"labels": {"pick": null}}}`)
		e.Eventually(func() error { return owner.Patch(ctx, namespaceNamed(tenant.ns("dev")), remove, client.DryRunAll) }).
			Should(MatchError(ContainSubstring("is the admin's")))
	})
}

func TestAClusterSelectorGrantsNothingThroughTheKlusterlet(t *testing.T) {
	e := throughKlusterlet(t)
	picked := e.createPicked("picked")
	e.permit(e.selecting("ana"), e.entry("fixed", "view", "ben"))
	e.expectStatus(permissionNamed(e.name), "False AddonNotEnabled", "only the agent can see")
	e.Eventually(boundIn(e.name)).Should(ConsistOf("ben"))
	e.Expect(boundIn(picked)()).To(BeEmpty())

	e.enableAddon()
	e.awaitAgentAccess()
	e.agent.start()
	e.expectStatus(permissionNamed(e.name), "True Applied", "2 objects")
	e.Expect(boundIn(picked)()).To(ConsistOf("ana"))

	e.delete(addonObject())
	e.Eventually(boundIn(picked)).Should(BeEmpty())
	e.Eventually(exists(addonObject())).Should(BeFalse())
	e.Expect(boundIn(e.name)()).To(ConsistOf("ben"))
}

// ACM cannot run here. Its CRD is stood in for by ours, less the selector and the status's summary, which that one lacks.
func TestASelectorThatACMsCRDDropsGrantsNothing(t *testing.T) {
	e := throughAgent(t)
	e.pick(e.name)
	e.permit(e.selecting("ana"))
	e.expectStatus(permissionNamed(e.name), "True Applied", "1 object ")

	// Once the selector was dropped, this entry would grant.
	twoPlaces := []byte(`[{"op": "add", "path": "/spec/roleBindings/0/namespace", "value": "default"}]`)
	e.Expect(admin.Patch(ctx, permissionNamed(e.name), client.RawPatch(types.JSONPatchType, twoPlaces))).
		To(MatchError(ContainSubstring("set only one of")))

	crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: named("", "clusterpermissions.rbac.open-cluster-management.io")}
	ours := get(e.env, crd)
	replaced := ours.DeepCopy()
	fields := replaced.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties
	entry := fields["spec"].Properties["roleBindings"].Items.Schema
	entry.XValidations = nil
	delete(entry.Properties, "clusterNamespaceSelector")
	delete(fields["status"].Properties, "summary")
	e.Expect(admin.Patch(ctx, replaced.DeepCopy(), client.MergeFrom(ours))).To(Succeed())
	t.Cleanup(func() { e.Expect(admin.Patch(ctx, ours, client.MergeFrom(replaced))).To(Succeed()) })

	e.Eventually(boundIn(e.name)).Should(BeEmpty())
	e.expectStatus(permissionNamed(e.name), "False InvalidEntry", "drops clusterNamespaceSelector")
}

func TestAFleetPermissionSelectsEachClustersNamespaces(t *testing.T) {
	e := placed(throughAgent(t))
	e.apply(`
apiVersion: fleetward.io/v1alpha1
kind: FleetPermission
metadata: {name: $name, namespace: %s}
spec: {roleBindings: [%s], %s}
`, configNamespace, e.selecting("kim"), onItsPlacement)
	e.expectReady(e.parent())
	e.pick(e.name)
	e.expectBound("kim")
}
