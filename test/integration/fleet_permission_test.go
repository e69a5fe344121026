package integration

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/pkg/clusterpermission"
)

// countWrites counts the hub's writes to a resource from now on.
func (e fleetEnv) countWrites(resource string) *atomic.Int64 {
	var count atomic.Int64
	e.hub.intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		if writesTo(resource)(request) {
			count.Add(1)
		}
		return next.RoundTrip(request)
	})
	return &count
}

func TestAFleetPermissionFollowsItsPlacementThroughEitherApplier(t *testing.T) {
	for name, through := range map[string]func(*testing.T) routeEnv{"agent": throughAgent, "klusterlet": throughKlusterlet} {
		t.Run(name, func(t *testing.T) {
			e := placed(through(t))
			e.permitFleet(onItsPlacement, "kim")
			e.expectReady(e.parent())
			e.Expect(boundIn(e.name)()).To(ConsistOf("kim"))
			e.Expect(get(e.env, e.parent())).To(And(beRestoredWithTheClusters, HaveField("Status.Summary.Progress", "1/1")))
			e.Expect(get(e.env, e.child())).To(beRestoredWithTheClusters)

			e.schedule()
			stepUntil(e.env, 3*time.Second, readiness(e.parent()), Or(HavePrefix("False NoClusters"), HavePrefix("False Deleting")))
			e.expectStatus(e.parent(), "False NoClusters")
			e.Expect(boundIn(e.name)()).To(BeEmpty())

			e.schedule(clusterName)
			e.expectBound("kim")
			e.permitFleet(onItsPlacement)
			e.expectBound()
			e.permitFleet(onItsPlacement, "lee")
			e.expectBound("lee")
			e.delete(e.parent())
			e.expectGone()
		})
	}
}

func TestARetainedClusterFollowsAFleetPermissionUntilTheSpecGivesItUp(t *testing.T) {
	e := withFleetPermission(t)
	e.delete(e.placement())
	e.expectStatus(e.parent(), "False PlacementNotFound")
	e.clock.Step(10 * time.Minute)
	e.permitFleet(onItsPlacement, "lee")
	e.expectBound("lee")

	deleted := get(e.env, e.child())
	e.delete(e.child())
	e.Eventually(fetch(e.child())).ShouldNot(HaveField("UID", deleted.UID))
	e.expectBound("lee")

	e.permitFleet(onItsPlacement+", clusters: []", "lee")
	e.expectBound()
	e.Eventually(exists(e.child())).Should(BeFalse())
}

func TestAMisspeltPlacementTakesNoFleetPermissionAway(t *testing.T) {
	e := withFleetPermission(t)
	expectNoGap := e.watchAccess("kim", e.name)
	expectKept := func(misspelt string) {
		e.expectStatus(e.parent(), "False PlacementNotFound", misspelt, "keeps the permission")
		e.Eventually(fetch(e.parent())).Should(HaveField("Annotations", HaveKeyWithValue("fleetward.io/placements", misspelt)))
		e.clock.Step(10 * time.Minute)
	}
	e.permitFleet("placementRefs: [{name: porb}]", "kim")
	expectKept("porb")
	e.hub.stop()
	e.permitFleet("placementRefs: [{name: prdo}]", "kim")
	e.hub.start()
	expectKept("prdo")
	e.permitFleet(onItsPlacement, "kim")
	e.expectReady(e.parent())
	expectNoGap()
}

func TestDroppingAPlacementRevokesThoughAnotherIsBroken(t *testing.T) {
	e := placed(throughAgent(t))
	e.permitFleet("placementRefs: [{name: $name}, {name: absent}]", "kim")
	e.expectBound("kim")
	e.Eventually(fetch(e.parent())).Should(HaveField("Annotations", HaveKey("fleetward.io/children")))

	// The next hub knows from the parent's record which Placement gave the cluster its child.
	e.hub.stop()
	e.permitFleet("placementRefs: [{name: absent}]", "kim")
	e.hub.start()
	e.expectBound()
	e.Eventually(exists(e.child())).Should(BeFalse())
}

func TestAFleetPermissionBindsEachClustersOwnManagedServiceAccount(t *testing.T) {
	e := placed(throughAgent(t))
	e.apply(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: managedserviceaccounts.authentication.open-cluster-management.io}
spec:
  group: authentication.open-cluster-management.io
  names: {kind: ManagedServiceAccount, plural: managedserviceaccounts}
  scope: Namespaced
  versions: [{name: v1beta1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ManagedClusterAddOn
metadata: {name: managed-serviceaccount, namespace: %[1]s}
spec: {installNamespace: $name-addon}
---
apiVersion: fleetward.io/v1alpha1
kind: FleetPermission
metadata: {name: $name, namespace: %[2]s}
spec:
  placementRefs: [{name: $name}]
  roleBindings:
  - name: team
    namespace: $name
    roleRef: {kind: ClusterRole, name: view}
    subjects: [{kind: ManagedServiceAccount, apiGroup: authentication.open-cluster-management.io, name: deployer}]
`, clusterName, configNamespace)
	t.Cleanup(func() {
		definition := definitionNamed(clusterpermission.AccountResource.GroupResource().String())
		e.delete(definition)
		e.Eventually(exists(definition)).Should(BeFalse())
	})
	createAccountIn := func(namespace string) client.Object {
		account := objectOfKind(clusterpermission.AccountResource.GroupVersion().WithKind("ManagedServiceAccount"), namespace, "deployer")
		e.Eventually(func() error { return admin.Create(ctx, account) }).Should(Succeed())
		return account
	}
	createAccountIn(configNamespace)
	e.expectStatus(e.parent(), "False ManagedServiceAccountNotFound", "namespace "+clusterName)

	account := createAccountIn(clusterName)
	e.expectReady(e.parent())
	e.Expect(get(e.env, &rbacv1.RoleBinding{ObjectMeta: named(e.name, "team")}).Subjects).To(ConsistOf(
		rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: e.name + "-addon", Name: "deployer"}))
	e.delete(account)
	e.expectBound()
}

func TestAFleetPermissionsRecordAloneGrantsNothing(t *testing.T) {
	e := fleetEnv{throughAgent(t)}
	e.apply(`
apiVersion: fleetward.io/v1alpha1
kind: FleetPermission
metadata: {name: $name, namespace: %s, annotations: {fleetward.io/children: '{"$name": ["%s"]}'}}
spec: {placementRefs: [{name: $name}], roleBindings: [%s]}
`, configNamespace, clusterName, e.entry("team", "view", "kim"))
	e.expectStatus(e.parent(), "False PlacementNotFound", "keeps the permission")
	e.Consistently(exists(e.child()), aWhile).Should(BeFalse())
	e.delete(e.parent())
	e.expectGone()
}

func TestAChildIsRepaired(t *testing.T) {
	e := withFleetPermission(t)
	const tampering = `{"metadata": {"labels": null, "annotations": null}, "spec": {"roleBindings": null}}`
	beAsWritten := And(HaveField("Spec.RoleBindings", HaveLen(1)), HaveField("Annotations", HaveKey("fleetward.io/fleet-permission")))
	e.patch(e.child(), tampering)
	e.Eventually(fetch(e.child())).Should(beAsWritten)
	e.expectReady(e.parent())

	e.hub.stop()
	e.patch(e.child(), tampering)
	e.hub.start()
	e.Eventually(fetch(e.child())).Should(beAsWritten)
	e.expectBound("kim", "lee")

	e.patch(e.child(), `{"metadata": {"labels": {"team": "theirs"}}, "spec": {"roleBindings": null}}`)
	e.Eventually(fetch(e.child())).Should(And(beAsWritten, HaveField("Labels", HaveKey("team"))))

	e.step("and nothing is written when a hub starts with all in order", func() {
		e.expectReady(e.child())
		e.expectReady(e.parent())
		e.hub.stop()
		writes := e.countWrites("fleetpermissions")
		e.hub.start()
		e.Consistently(writes.Load, aWhile).Should(BeZero())
	})
}

func TestAVanishedChildHidesNoRevocation(t *testing.T) {
	e := withFleetPermission(t)
	e.hub.stop()
	e.agent.stop()
	vanish(e, e.child())
	e.loseWorks(worksNamespace)
	e.delete(e.parent())
	e.hub.start()
	e.expectStatus(e.parent(), "False Deleting", clusterName)
	e.Consistently(exists(e.parent()), aWhile).Should(BeTrue())
	e.Expect(boundIn(e.name)()).To(ConsistOf("kim", "lee"))

	e.agent.start()
	e.expectGone()
}

func TestSomebodyElsesPermissionOfTheChildsNameIsLeftAlone(t *testing.T) {
	e := placed(throughAgent(t))
	e.apply(`
apiVersion: rbac.open-cluster-management.io/v1alpha1
kind: ClusterPermission
metadata: {name: %s, namespace: %s}
spec: {roleBindings: [%s]}
`, e.child().Name, clusterName, e.entry("theirs", "view", "max"))
	e.expectReady(e.child())
	e.permitFleet(onItsPlacement, "kim")
	e.expectStatus(e.parent(), "False NameTaken", clusterName)
	e.hub.restart()
	e.delete(e.parent())
	e.Eventually(exists(e.parent())).Should(BeFalse())
	e.Expect(get(e.env, e.child())).To(And(HaveField("Generation", int64(1)), HaveField("DeletionTimestamp", BeNil())))
	e.Expect(boundIn(e.name)()).To(ConsistOf("max"))
}

func TestAChildThatWasWrittenByHandElsewhereIsReportedAndRemoved(t *testing.T) {
	e := withFleetPermission(t)
	expectNoGap := e.watchAccess("kim", e.name)
	stray := &rbacv1alpha1.ClusterPermission{ObjectMeta: named(e.name, e.child().Name), Spec: get(e.env, e.child()).Spec}
	stray.Annotations = map[string]string{"fleetward.io/fleet-permission": configNamespace + "/" + e.name, "fleetward.io/made-in": e.name}
	e.Expect(admin.Create(ctx, stray)).To(Succeed())
	e.expectStatus(e.parent(), "False", e.name+": ")
	e.permitFleet(onItsPlacement+", clusters: ["+clusterName+"]", "kim")
	e.expectBound("kim")
	e.expectReady(e.parent())
	e.Expect(exists(stray)()).To(BeFalse())
	expectNoGap()
}

func TestAFleetPermissionComesBackFromABackupInAnyOrder(t *testing.T) {
	e := withFleetPermission(t)
	expectNoGap := e.watchAccess("kim", e.name)
	for _, parentFirst := range []bool{true, false} {
		e.hub.stop()
		parent, child := vanish(e, e.parent()), vanish(e, e.child())
		e.delete(e.placement())
		e.delete(e.decision())
		e.hub.start()
		if parentFirst {
			e.Expect(admin.Create(ctx, parent)).To(Succeed())
			e.expectReady(e.child())
		} else {
			e.Expect(admin.Create(ctx, child)).To(Succeed())
			e.expectReady(e.child())
			e.clock.Step(gracePeriod / 2)
			e.Expect(admin.Create(ctx, parent)).To(Succeed())
		}
		e.expectStatus(e.parent(), "False PlacementNotFound")
		e.createPlacement()
		e.schedule(clusterName)
		e.expectReady(e.parent())
	}
	expectNoGap()

	e.step("and is revoked if it stays missing", func() {
		e.hub.stop()
		vanish(e, e.parent())
		e.hub.start()
		e.Consistently(boundIn(e.name), aWhile).Should(ConsistOf("kim", "lee"))
		stepUntil(e.env, gracePeriod/2, exists(e.child()), BeFalse())
		e.Expect(boundIn(e.name)()).To(BeEmpty())
	})
}

func TestDeletingAFleetPermissionsNamespaceRevokesIt(t *testing.T) {
	e := fleetEnv{throughAgent(t)}
	home := e.name + "-home"
	e.bindSet("a")
	e.moveClusterToSet("a")
	e.Expect(admin.Create(ctx, namespaceNamed(home))).To(Succeed())
	e.apply(`
{apiVersion: cluster.open-cluster-management.io/v1beta2, kind: ManagedClusterSetBinding, metadata: {namespace: %[1]s, name: $name-a}, spec: {clusterSet: $name-a}}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {namespace: %[1]s, name: $name, annotations: {cluster.open-cluster-management.io/experimental-scheduling-disable: "true"}}
spec: {}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: PlacementDecision
metadata: {namespace: %[1]s, name: $name, labels: {cluster.open-cluster-management.io/placement: $name}}
---
{apiVersion: fleetward.io/v1alpha1, kind: FleetPermission, metadata: {namespace: %[1]s, name: $name}, spec: {placementRefs: [{name: $name}], roleBindings: [%[2]s]}}
`, home, e.entry("team", "view", "kim"))
	decision := e.decision()
	decision.Namespace = home
	e.Expect(admin.Status().Patch(ctx, decision, mergePatch(`{"status": {"decisions": [{"clusterName": "`+clusterName+`", "reason": ""}]}}`))).To(Succeed())
	e.expectBound("kim")

	e.delete(namespaceNamed(home))
	e.Eventually(exists(namespaceNamed(home))).Should(BeFalse())
	e.Expect(boundIn(e.name)()).To(BeEmpty())
}

func TestADeletedFleetPermissionStopsWaitingForAClusterThatIsDeleted(t *testing.T) {
	e := withFleetPermission(t)
	dead := e.name + "-dead"
	e.apply(`
{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s}}
---
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata: {name: %[1]s, labels: {cluster.open-cluster-management.io/clusterset: $name-a}, finalizers: [example.com/test]}
spec: {hubAcceptsClient: true}
`, dead)
	deadCluster := &clusterv1.ManagedCluster{ObjectMeta: named("", dead)}
	t.Cleanup(func() {
		e.Expect(client.IgnoreNotFound(admin.Delete(ctx, deadCluster))).To(Succeed())
		e.Expect(client.IgnoreNotFound(admin.Patch(ctx, deadCluster, mergePatch(`{"metadata": {"finalizers": null}}`)))).To(Succeed())
	})
	e.schedule(clusterName, dead)
	e.Eventually(func() int { return len(e.worksOfSource("ClusterPermission/" + e.child().Name)) }).Should(Equal(2))

	e.delete(e.parent())
	e.expectBound()
	e.expectStatus(e.parent(), "False Deleting", dead)
	e.delete(deadCluster)
	stepUntil(e.env, leaveTimeout, exists(e.parent()), BeFalse())
}

func TestARevocationThatTheHubsAPIServerRefusesDeletesTheChild(t *testing.T) {
	e := withFleetPermission(t)
	e.hub.intercept(refusing(func(request *http.Request) bool {
		writesChild := request.Method == http.MethodPatch || request.Method == http.MethodPost
		return writesChild && writesTo("clusterpermissions")(request)
	}))
	e.permitFleet(onItsPlacement, "kim", "lee", "max")
	e.expectStatus(e.parent(), "False HubError", "refused by the test")
	e.clock.Step(time.Minute)
	e.Consistently(boundIn(e.name), aWhile).Should(ConsistOf("kim", "lee"))

	e.permitFleet(onItsPlacement, "lee")
	e.expectBound()
	e.hub.intercept(nil)
	e.expectReady(e.parent())
	e.Expect(boundIn(e.name)()).To(ConsistOf("lee"))
}

// ACM cannot run here. Like its CRD, this one lacks Fleetward's fields of the status, and a field of the spec.
func TestAFleetPermissionNeitherLoopsNorLiesUnderACMsCRD(t *testing.T) {
	e := withFleetPermission(t)
	crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: named("", "clusterpermissions.rbac.open-cluster-management.io")}
	ours := get(e.env, crd).Spec
	setSpec := func(spec *apiextensionsv1.CustomResourceDefinitionSpec) {
		before := get(e.env, crd)
		after := before.DeepCopy()
		after.Spec = *spec
		e.Expect(admin.Patch(ctx, after, client.MergeFrom(before))).To(Succeed())
	}
	t.Cleanup(func() { setSpec(&ours) })
	theirs := ours.DeepCopy()
	fields := theirs.Versions[0].Schema.OpenAPIV3Schema.Properties
	status := fields["status"]
	status.Default = nil
	for _, field := range []string{"observedGeneration", "applier", "summary", "invalidEntries"} {
		delete(status.Properties, field)
	}
	fields["status"] = status
	delete(fields["spec"].Properties, "validate")
	setSpec(theirs)
	e.Eventually(fetch(e.child())).Should(HaveField("Status.Summary", BeNil()))

	e.permitFleet(onItsPlacement, "lee")
	e.expectReady(e.parent())
	e.Expect(boundIn(e.name)()).To(ConsistOf("lee"))

	e.permitFleet(onItsPlacement+", validate: true", "lee")
	e.expectStatus(e.parent(), "False ChildAltered")
	writes := e.countWrites("clusterpermissions")
	e.Consistently(writes.Load, aWhile).Should(BeNumerically("<", 3))

	setSpec(&ours)
	stepUntil(e.env, time.Minute, readiness(e.parent()), HavePrefix("True"))
}

func TestAFleetPermissionSaysWhatItsChildrenSay(t *testing.T) {
	e := placed(throughAgent(t))
	e.apply(`
apiVersion: fleetward.io/v1alpha1
kind: FleetPermission
metadata: {name: $name, namespace: %s}
spec:
  placementRefs: [{name: $name}]
  roleBindings:
  - namespace: $name
    roleRef: {kind: ClusterRole, name: view}
    subject: {kind: User, name: ignored}
    subjects: [{kind: User, name: kim}, {kind: ManagedServiceAccount, apiGroup: authentication.open-cluster-management.io, name: deployer}]
`, configNamespace)
	e.expectStatus(e.parent(), "False ManagedServiceAccountNotFound", "namespace "+clusterName)
	e.expectBound("kim")
	e.Eventually(eventsOf(e.name)).Should(ContainElements(HavePrefix("NoEffect"), HavePrefix("ManagedServiceAccountNotFound")))
	e.Expect(eventsOf(e.child().Name)()).To(BeEmpty())
}

func TestAFleetPermissionWithAnUnreadableEndGrantsNothingAndHidesNoOther(t *testing.T) {
	e := withFleetPermission(t)
	e.hub.stop()
	// The CRD accepts any number of minutes in a zone, and Go does not.
	e.apply(`
apiVersion: fleetward.io/v1alpha1
kind: FleetPermission
metadata: {name: $name-odd, namespace: %s}
spec: {placementRefs: [{name: $name}], expiresAt: "2099-01-05T18:00:00+99:99", roleBindings: [%s]}
`, configNamespace, e.entry("odd", "view", "max"))
	e.permitFleet(onItsPlacement, "lee")
	e.hub.start()
	odd := objectOfKind(fleetwardv1alpha1.GroupVersion.WithKind("FleetPermission"), configNamespace, e.name+"-odd")
	e.Eventually(func() []any {
		conditions, _, _ := unstructured.NestedSlice(get(e.env, odd).Object, "status", "conditions")
		return conditions
	}).Should(ContainElement(HaveKeyWithValue("reason", "InvalidEntry")))
	e.expectBound("lee")
}

func TestNoRoleOfTheInstallationGivesFleetPermissionsToAdminOrEdit(t *testing.T) {
	g := NewWithT(t)
	var roles rbacv1.ClusterRoleList
	g.Expect(admin.List(ctx, &roles)).To(Succeed())
	var holders []string
	for _, role := range roles.Items {
		for _, rule := range role.Rules {
			if strings.Contains(rule.String(), "fleetpermissions") {
				holders = append(holders, role.Name)
				g.Expect(role.Labels).NotTo(HaveKey(HavePrefix("rbac.authorization.k8s.io/aggregate-to")))
			}
		}
	}
	g.Expect(holders).To(ContainElement("fleetward:hub"))
	g.Expect(holders).NotTo(ContainElement(BeElementOf("admin", "edit", "view")))
}

func TestAFleetPermissionStartsEndsAndStaysAsARecord(t *testing.T) {
	e := placed(throughAgent(t))
	in := func(delay time.Duration) string { return e.clock.Now().Add(delay).UTC().Format(time.RFC3339) }
	e.permitFleet(onItsPlacement+", notBefore: '"+in(time.Hour)+"', expiresAt: '"+in(5*time.Hour)+"'", "kim")
	e.expectStatus(e.parent(), "False NotYetValid")
	e.Expect(boundIn(e.name)()).To(BeEmpty())
	e.clock.Step(time.Hour)
	e.expectReady(e.parent())
	e.Expect(boundIn(e.name)()).To(ConsistOf("kim"))

	// The hubs of earlier tests have left their counts in the process.
	parents, children := gauge("fleetward_sources_ending_soon", "FleetPermission"), gauge("fleetward_sources_ending_soon", "ClusterPermission")
	parentsBefore, parentsErr := parents()
	childrenBefore, childrenErr := children()
	e.Expect(errors.Join(parentsErr, childrenErr)).To(Succeed())
	e.clock.Step(3*time.Hour + 30*time.Minute)
	e.Eventually(eventsOf(e.name)).Should(ContainElement(HavePrefix("EndsSoon")))
	e.Eventually(parents).Should(Equal(parentsBefore + 1))
	e.Consistently(children, aWhile).Should(Equal(childrenBefore))
	e.clock.Step(time.Hour)
	e.expectStatus(e.parent(), "False Expired")
	e.Expect(boundIn(e.name)()).To(BeEmpty())
	e.Expect(eventsOf(e.child().Name)()).NotTo(ContainElement(HavePrefix("EndsSoon")))
	e.Expect(parents()).To(Equal(parentsBefore))

	e.delete(e.child())
	e.Eventually(exists(e.child())).Should(BeFalse())
	e.Consistently(exists(e.child()), aWhile).Should(BeFalse())
	e.expectStatus(e.parent(), "False Expired")
	e.permitFleet(onItsPlacement+", expiresAt: '"+in(time.Hour)+"'", "kim")
	e.expectBound("kim")
}
