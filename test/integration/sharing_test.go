package integration

import (
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// pair is a test of two permissions, "a" and "b", that both give ana and ben the role view in the binding "team".
type pair struct {
	routeEnv
	uid types.UID
}

var bothRoutes = map[string]func(*testing.T) routeEnv{"agent": throughAgent, "klusterlet": throughKlusterlet}

// sharedBy applies the permissions one after the other, so that the first has made the binding.
func sharedBy(e routeEnv, first, second string) pair {
	e.t.Helper()
	p := pair{routeEnv: e}
	p.ask(first, "view", "ana", "ben")
	p.expectReady(p.permission(first))
	p.uid = get(e.env, e.binding("team")).UID
	p.ask(second, "view", "ben", "ana")
	p.expectShared(first, second)
	return p
}

func (p pair) permission(which string) *rbacv1alpha1.ClusterPermission {
	return permissionNamed(p.name + "-" + which)
}

func (p pair) ask(which, role string, users ...string) {
	p.t.Helper()
	p.askWith("", which, role, users...)
}

func (p pair) askWith(annotations, which, role string, users ...string) {
	p.t.Helper()
	p.apply(`
apiVersion: rbac.open-cluster-management.io/v1alpha1
kind: ClusterPermission
metadata: {name: $name-%s, namespace: %s, annotations: {%s}}
spec: {roleBindings: [%s]}
`, which, clusterName, annotations, p.entry("team", role, users...))
}

// askFor gives a permission an end, and returns it.
func (p pair) askFor(length time.Duration, which string) string {
	p.t.Helper()
	end := p.in(length)
	p.askWith(fmt.Sprintf("fleetward.io/expires-at: %q", end), which, "view", "ana", "ben")
	return end
}

// expectShared waits until the permissions are Ready, and checks that the binding is still the first one.
func (p pair) expectShared(which ...string) {
	p.t.Helper()
	for _, each := range which {
		p.expectReady(p.permission(each))
	}
	p.Expect(get(p.env, p.binding("team")).UID).To(Equal(p.uid))
	p.Expect(boundIn(p.name)()).To(ConsistOf("ana", "ben"))
}

// remove deletes permissions, and waits until that has returned.
func (p pair) remove(which ...string) {
	p.t.Helper()
	for _, each := range which {
		p.delete(p.permission(each))
	}
	for _, each := range which {
		p.Eventually(exists(p.permission(each))).Should(BeFalse())
	}
}

func (p pair) removeLast(which ...string) {
	p.t.Helper()
	p.remove(which...)
	p.Expect(exists(p.binding("team"))()).To(BeFalse())
}

func (p pair) holder() (string, error) {
	binding, err := fetch(p.binding("team"))()
	return protocol.NamedOwner(binding), err
}

func (p pair) source(which string) string { return "ClusterPermission/" + p.name + "-" + which }

func TestASharedBindingGoesWithTheLastPermission(t *testing.T) {
	for route, through := range bothRoutes {
		for _, order := range [][]string{{"a", "b"}, {"b", "a"}} {
			t.Run(route+" "+order[0]+" goes first", func(t *testing.T) {
				p := sharedBy(through(t), "a", "b")
				expectNoGap := p.watchAccess("ana", p.name)
				p.ask("c", "view", "ana", "ben")
				p.expectShared("c")
				p.remove(order[0])
				p.expectShared(order[1], "c")
				p.remove("c")
				p.expectShared(order[1])
				expectNoGap()
				p.removeLast(order[1])
			})
		}
	}
}

func TestPermissionsThatComeAndGoAtOnceLeaveNoBinding(t *testing.T) {
	for route, through := range bothRoutes {
		t.Run(route, func(t *testing.T) {
			p := pair{routeEnv: through(t)}
			for range 3 {
				p.ask("b", "view", "ana", "ben")
				p.ask("a", "view", "ana", "ben")
				p.expectReady(p.permission("a"))
				p.expectReady(p.permission("b"))
				p.removeLast("a", "b")
			}
		})
	}
}

func TestAnHeirThatIsDeletedWhileItInheritsLeavesNoBinding(t *testing.T) {
	p := sharedBy(throughAgent(t), "a", "b")
	var passing atomic.Bool
	release := make(chan struct{})
	p.agent.intercept(refusing(func(request *http.Request) bool {
		if request.Method == http.MethodPatch && writesTo("rolebindings")(request) {
			passing.Store(true)
			select {
			case <-release:
			case <-request.Context().Done():
			}
		}
		return false
	}))
	p.delete(p.permission("a"))
	p.Eventually(passing.Load).Should(BeTrue())
	p.delete(p.permission("b"))
	p.Consistently(exists(p.permission("b")), aWhile, pollInterval).Should(BeTrue())
	close(release)
	p.Eventually(exists(p.permission("b"))).Should(BeFalse())
	p.Eventually(exists(p.permission("a"))).Should(BeFalse())
	p.Expect(exists(p.binding("team"))()).To(BeFalse())
}

func TestASharedBindingOutlastsRestartsAndLostRecords(t *testing.T) {
	p := sharedBy(throughAgent(t), "b", "a")
	forget := func() {
		p.agent.stop()
		p.Expect(removeAll(recordKind)).To(Succeed())
	}
	forget()
	p.delete(p.permission("b"))
	p.agent.start()
	p.Eventually(exists(p.permission("b"))).Should(BeFalse())
	p.expectShared("a")

	p.ask("b", "view", "ana", "ben")
	p.expectShared("a", "b")
	p.agent.stop()
	p.patch(p.binding("team"), `{"metadata": {"labels": null, "annotations": null}}`)
	p.delete(p.permission("a"))
	p.agent.start()
	p.Eventually(exists(p.permission("a"))).Should(BeFalse())
	p.expectShared("b")

	p.ask("a", "view", "ana", "ben")
	p.expectShared("a", "b")
	forget()
	p.delete(p.permission("a"))
	p.agent.start()
	p.removeLast("b")
}

func TestASharedBindingIsRepaired(t *testing.T) {
	p := sharedBy(throughAgent(t), "a", "b")
	expectRepairs := func() {
		p.patch(p.binding("team"), `{"subjects": [{"kind": "User", "name": "eve"}]}`)
		p.Eventually(boundIn(p.name)).Should(ConsistOf("ana", "ben"))
		p.delete(p.binding("team"))
		p.Eventually(boundIn(p.name)).Should(ConsistOf("ana", "ben"))
	}
	expectRepairs()
	p.uid = get(p.env, p.binding("team")).UID
	p.expectShared("a", "b")

	p.hub.stop()
	cluster.CutAgentLink()
	expectRepairs()
	p.agent.restart()
	expectRepairs()

	cluster.RestoreAgentLink()
	p.hub.start()
	p.removeLast("a", "b")
}

func TestOfPermissionsThatComeToDifferTheUnchangedOneKeepsTheBinding(t *testing.T) {
	for route, through := range bothRoutes {
		t.Run(route, func(t *testing.T) {
			p := sharedBy(through(t), "a", "b")
			expectNoGap := p.watchAccess("ben", p.name)
			// The first edit is the holder's, the second that of one who only shares, and the third the new holder's.
			for _, edit := range []struct{ which, other, role, user string }{
				{"a", "b", "view", "ana"}, {"a", "b", "view", "cy"}, {"b", "a", "admin", "ana"},
			} {
				p.ask(edit.which, edit.role, edit.user)
				p.expectStatus(p.permission(edit.which), "False ConflictWithSource", p.source(edit.other))
				p.expectShared(edit.other)
				p.ask(edit.which, "view", "ana", "ben")
				p.expectShared("a", "b")
			}
			expectNoGap()

			expectNoGap = p.watchAccess("ana", p.name)
			p.ask("a", "view", "ana")
			p.ask("b", "view", "ana")
			p.expectReady(p.permission("b"))
			p.expectReady(p.permission("a"))
			p.Eventually(boundIn(p.name)).Should(ConsistOf("ana"))
			expectNoGap()

			p.ask("a", "admin", "cy")
			p.expectStatus(p.permission("a"), "False ConflictWithSource")
			p.remove("b")
			p.Expect(boundIn(p.name)()).NotTo(ContainElement("ana"))
			p.expectReady(p.permission("a"))
			p.Expect(get(p.env, p.binding("team")).RoleRef.Name).To(Equal("admin"))
		})
	}
}

func TestASubjectThatBothListHasNoGapWhenTheHolderGoes(t *testing.T) {
	p := sharedBy(throughAgent(t), "a", "b")
	expectNoGap := p.watchAccess("ana", p.name)
	p.ask("b", "view", "ana", "cy")
	p.expectStatus(p.permission("b"), "False ConflictWithSource")
	p.remove("a")
	p.Expect(boundIn(p.name)()).NotTo(ContainElement("ben"))
	p.expectReady(p.permission("b"))
	p.Expect(boundIn(p.name)()).To(ConsistOf("ana", "cy"))
	expectNoGap()
}

func TestABindingThatCannotBePassedOnStaysOnlyForItsHeir(t *testing.T) {
	p := sharedBy(throughAgent(t), "a", "b")
	p.refuseBindings("UPDATE", "false")
	p.delete(p.permission("a"))
	p.expectStatus(p.permission("a"), "False", "has yet to be passed to "+p.source("b"))
	p.expectShared("b")
	p.remove("b")
	p.Eventually(exists(p.permission("a"))).Should(BeFalse())
	p.Expect(exists(p.binding("team"))()).To(BeFalse())
}

func TestASharedBindingEndsWithTheLastGrantWithTheHubAway(t *testing.T) {
	for name, disturb := range map[string]func(pair){
		"and nothing else": func(pair) {},
		"after a restart":  func(p pair) { p.agent.restart() },
		"with no records": func(p pair) {
			p.agent.stop()
			p.Expect(removeAll(recordKind)).To(Succeed())
			p.agent.start()
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := sharedBy(throughAgent(t), "a", "b")
			p.askFor(time.Hour, "a")
			p.Eventually(p.holder).Should(Equal(p.source("b")))
			end := p.askFor(2*time.Hour, "b")
			p.Eventually(fetch(p.binding("team"))).Should(haveAnnotation(protocol.ExpiresAtAnnotation, end))
			p.expectShared("a", "b")
			p.hub.stop()
			cluster.CutAgentLink()
			disturb(p)

			p.clock.Step(time.Hour)
			p.Consistently(fetch(p.binding("team")), aWhile+time.Second, pollInterval).Should(HaveField("UID", p.uid))
			p.clock.Step(time.Hour)
			p.Eventually(exists(p.binding("team"))).Should(BeFalse())
		})
	}
}

func TestASharedBindingHasTheLastEndOfThoseWhoAskForIt(t *testing.T) {
	p := pair{routeEnv: throughAgent(t)}
	end := p.askFor(time.Hour, "a")
	p.expectReady(p.permission("a"))
	p.uid = get(p.env, p.binding("team")).UID
	p.ask("b", "view", "ana", "ben")
	p.Eventually(fetch(p.binding("team"))).ShouldNot(haveAnnotation(protocol.ExpiresAtAnnotation, end))
	p.remove("b")
	p.Expect(get(p.env, p.binding("team"))).To(haveAnnotation(protocol.ExpiresAtAnnotation, end))

	p.ask("b", "view", "ana", "ben")
	p.expectShared("a", "b")
	p.clock.Step(time.Hour)
	p.expectStatus(p.permission("a"), "False Expired")
	p.expectShared("b")
	p.removeLast("b")
}

func TestAnIdenticalBindingThatIsNoPermissionsIsNotShared(t *testing.T) {
	local := func(p pair) *rbacv1.RoleBinding {
		binding := p.binding("team")
		binding.RoleRef = rbacv1.RoleRef{Kind: "ClusterRole", Name: "view"}
		binding.Subjects = []rbacv1.Subject{{Kind: "User", Name: "ana"}}
		return binding
	}
	for route, through := range bothRoutes {
		t.Run(route, func(t *testing.T) {
			p := pair{routeEnv: through(t)}
			p.Expect(admin.Create(ctx, local(p))).To(Succeed())
			for _, which := range []string{"a", "b"} {
				p.ask(which, "view", "ana")
				p.expectStatus(p.permission(which), "False ConflictWithLocalObject")
			}
			p.remove("a", "b")
			p.Expect(boundIn(p.name)()).To(ConsistOf("ana"))
		})
	}
	t.Run("a tenant's", func(t *testing.T) {
		e := start(t)
		tenant := e.createTenant(``).expectReady()
		bindings := e.bindingsIn(tenant.ns("dev"))
		theirs := bindings[slices.IndexFunc(bindings, func(binding rbacv1.RoleBinding) bool { return binding.RoleRef.Name == "view" })]
		permission := permissionNamed(e.name)
		permission.Spec.RoleBindings = []rbacv1alpha1.RoleBinding{{
			Name: theirs.Name, Namespace: theirs.Namespace, Subjects: theirs.Subjects,
			RoleRef: rbacv1alpha1.RoleRef{Kind: theirs.RoleRef.Kind, Name: theirs.RoleRef.Name},
		}}
		e.Expect(admin.Create(ctx, permission)).To(Succeed())
		e.expectStatus(permission, "False ConflictWithSource", "Tenant/"+e.name)
	})
}

func TestASharedBindingKeepsItsUIDThroughHandovers(t *testing.T) {
	p := sharedBy(throughKlusterlet(t), "a", "b")
	expectNoGap := p.watchAccess("ana", p.name)
	expectOnlyWorksIn := func(used, unused string) {
		p.Eventually(func() ([]string, error) { return p.worksIn(unused) }).Should(BeEmpty())
		p.Expect(p.worksIn(used)).To(HaveLen(2))
		p.expectShared("a", "b")
	}
	p.enableAddon()
	p.awaitAgentAccess()
	p.agent.start()
	expectOnlyWorksIn(worksNamespace, clusterName)
	p.Expect(get(p.env, p.binding("team")).OwnerReferences).To(BeEmpty())

	p.Expect(client.IgnoreNotFound(admin.Delete(ctx, addonObject()))).To(Succeed())
	expectOnlyWorksIn(clusterName, worksNamespace)
	p.Expect(p.holder()).To(BeEmpty())
	p.remove("a")
	p.expectShared("b")
	expectNoGap()
	p.removeLast("b")
}

func TestAPermissionThatGoesDuringAHandoverLeavesTheSharedBinding(t *testing.T) {
	t.Run("before the agent starts", func(t *testing.T) {
		p := sharedBy(throughKlusterlet(t), "a", "b")
		expectNoGap := p.watchAccess("ana", p.name)
		p.enableAddon()
		p.awaitAgentAccess()
		p.Eventually(func() ([]string, error) { return p.worksIn(worksNamespace) }).Should(HaveLen(2))
		p.delete(p.permission("a"))
		p.Eventually(func() ([]string, error) { return p.worksIn(clusterName) }).Should(HaveLen(1))
		p.agent.start()
		p.Eventually(exists(p.permission("a"))).Should(BeFalse())
		p.expectShared("b")
		expectNoGap()
		p.removeLast("b")
	})
	t.Run("while the agent is down", func(t *testing.T) {
		p := sharedBy(throughAgent(t), "a", "b")
		expectNoGap := p.watchAccess("ana", p.name)
		p.agent.stop()
		p.Expect(client.IgnoreNotFound(admin.Delete(ctx, addonObject()))).To(Succeed())
		p.Eventually(fetch(p.binding("team"))).Should(HaveField("OwnerReferences", HaveLen(2)))
		p.delete(p.permission("a"))
		p.Eventually(fetch(p.binding("team"))).Should(HaveField("OwnerReferences", HaveLen(1)))
		p.agent.start()
		p.Eventually(exists(p.permission("a"))).Should(BeFalse())
		p.expectShared("b")
		expectNoGap()
		p.removeLast("b")
	})
}

func TestASharedBindingStaysOnlyWhileASelectorPicksItsNamespace(t *testing.T) {
	p := pair{routeEnv: throughAgent(t)}
	p.patch(namespaceNamed(p.name), `{"metadata": {"labels": {"a": "`+p.name+`", "b": "`+p.name+`"}}}`)
	for _, which := range []string{"a", "b"} {
		p.apply(`
apiVersion: rbac.open-cluster-management.io/v1alpha1
kind: ClusterPermission
metadata: {name: $name-%[1]s, namespace: %[2]s}
spec:
  roleBindings:
  - {name: team, clusterNamespaceSelector: {matchLabels: {%[1]s: $name}}, roleRef: {kind: ClusterRole, name: view},
    subjects: [{kind: User, name: ana}]}
`, which, clusterName)
		p.expectReady(p.permission(which))
	}
	uid := get(p.env, p.binding("team")).UID
	p.hub.stop()
	cluster.CutAgentLink()
	p.agent.restart()
	p.patch(namespaceNamed(p.name), `{"metadata": {"labels": {"a": null}}}`)
	p.Eventually(p.holder).Should(Equal(p.source("b")))
	p.Expect(get(p.env, p.binding("team")).UID).To(Equal(uid))
	p.delete(p.binding("team"))
	p.Eventually(boundIn(p.name)).Should(ConsistOf("ana"))
	p.patch(namespaceNamed(p.name), `{"metadata": {"labels": {"b": null}}}`)
	p.Eventually(exists(p.binding("team"))).Should(BeFalse())
}
