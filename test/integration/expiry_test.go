package integration

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/validity"
)

// in returns a time by the test's clock, as an annotation has it.
func (e routeEnv) in(delay time.Duration) string { return validity.Format(e.clock.Now().Add(delay)) }

// permitWith applies the test's permission with some annotations. It lets ana view the test's namespace, and has a role.
func (e routeEnv) permitWith(annotations string, args ...any) {
	e.t.Helper()
	e.apply(`
apiVersion: rbac.open-cluster-management.io/v1alpha1
kind: ClusterPermission
metadata: {name: $name, namespace: %s, annotations: {%s}}
spec:
  roles: [{namespace: $name, rules: [{apiGroups: [""], resources: [pods], verbs: [list]}]}]
  roleBindings: [{name: team, namespace: $name, roleRef: {kind: Role}, subjects: [{kind: User, name: ana}]}]
`, clusterName, fmt.Sprintf(annotations, args...))
}

// permitFor applies that permission with an end, and waits until it is in force.
func (e routeEnv) permitFor(length time.Duration) {
	e.t.Helper()
	e.permitWith("fleetward.io/expires-at: %q", e.in(length))
	e.expectVerdict("True Applied")
}

// expectVerdict is expectStatus for a status that is about the permission's present times.
func (e routeEnv) expectVerdict(prefix string, parts ...string) {
	e.t.Helper()
	e.Eventually(func() (bool, error) {
		permission, err := fetch(permissionNamed(e.name))()
		return validity.Describes(permission.Status.Conditions, permission), err
	}).Should(BeTrue())
	e.expectStatus(permissionNamed(e.name), prefix, parts...)
}

func (e routeEnv) expectGone() {
	e.t.Helper()
	e.Eventually(boundIn(e.name)).Should(BeEmpty())
	e.Eventually(namesOfKind(bindingKind.GroupVersion().WithKind("Role"), e.name)).Should(BeEmpty())
}

// skewAgent restarts the agent with a clock of its own.
func (e routeEnv) skewAgent() testClock {
	own := &env{WithT: e.WithT, t: e.t, clock: newClock(e.t), heartbeat: e.heartbeat}
	e.agent.stop()
	e.agent.run = func(ctx context.Context, config *rest.Config) error { return own.runAgent(ctx, config) }
	e.agent.start()
	return own.clock
}

func TestAGrantLastsFromItsStartToItsEnd(t *testing.T) {
	e := throughAgent(t)
	permission := permissionNamed(e.name)
	e.permitWith("fleetward.io/not-before: %q, fleetward.io/expires-at: %q", e.in(time.Hour), e.in(5*time.Hour))
	e.expectVerdict("False NotYetValid", "starts at")
	e.Consistently(boundIn(e.name), aWhile, pollInterval).Should(BeEmpty())

	e.clock.Step(time.Hour)
	e.expectVerdict("True Applied")
	expectNoGap := e.watchAccess("ana", e.name)
	e.Expect(eventsOf(e.name)()).NotTo(ContainElement(HavePrefix("EndsSoon")))
	e.clock.Step(3*time.Hour + time.Minute)
	e.Eventually(eventsOf(e.name)).Should(ContainElement(HavePrefix("EndsSoon: the grant ends at")))

	e.permitFor(8 * time.Hour)
	e.clock.Step(2 * time.Hour)
	e.Consistently(boundIn(e.name), aWhile, pollInterval).Should(ConsistOf("ana"))
	expectNoGap()

	// Only the cluster can confirm the end.
	e.agent.stop()
	e.clock.Step(7 * time.Hour)
	e.expectVerdict("False ExpiryUnconfirmed", "has yet to confirm the removal", "ana")
	e.agent.start()
	e.expectVerdict("False Expired")
	e.Expect(boundIn(e.name)()).To(BeEmpty())
	e.Expect(e.worksIn(worksNamespace)).To(BeEmpty())
	e.Eventually(e.pendingRecords).Should(BeEmpty())

	version := get(e.env, permission).ResourceVersion
	e.hub.restart()
	e.Consistently(fetch(permission), aWhile, pollInterval).Should(HaveField("ResourceVersion", version))

	e.permitFor(time.Hour)
	e.Expect(boundIn(e.name)()).To(ConsistOf("ana"))
	e.permitWith("fleetward.io/expires-at: %q", e.in(-time.Minute))
	e.expectVerdict("False Expired")

	// Nothing is left to confirm.
	e.agent.stop()
	e.delete(permission)
	e.Eventually(exists(permission)).Should(BeFalse())
}

func TestAnEndThatCannotBeReadGrantsNothing(t *testing.T) {
	e := throughAgent(t)
	for annotations, cause := range map[string]string{
		`fleetward.io/expires-at: "2099-01-05"`:          "has no time of day",
		`fleetward.io/expiresAt: "2099-01-05T18:00:00Z"`: "write fleetward.io/expires-at",
	} {
		e.permitWith("")
		e.expectVerdict("True Applied")
		e.permitWith("%s", annotations)
		e.expectVerdict("False InvalidEntry", cause)
		e.expectGone()
	}
}

func TestTheAgentEndsAGrantWithTheHubAway(t *testing.T) {
	for name, disturb := range map[string]func(routeEnv){
		"and nothing else": func(routeEnv) {},
		"from its records": func(e routeEnv) {
			e.agent.stop()
			e.patch(e.binding("team"), `{"metadata": {"labels": null, "annotations": null}}`)
			e.agent.start()
		},
		"from the objects' marks": func(e routeEnv) {
			e.agent.stop()
			e.Expect(removeAll(recordKind)).To(Succeed())
			e.agent.start()
		},
		"after a change of leader": func(e routeEnv) {
			e.startStandby(nil)
			e.agent.stop()
		},
		"as a standby, while a crashed leader has the Lease": func(e routeEnv) {
			e.startStandby(refusing(writesTo("leases")))
			e.agent.stop()
		},
		"as it restarts, before it has the Lease": func(e routeEnv) {
			e.agent.stop()
			e.agent.intercept(refusing(writesTo("leases")))
			e.agent.start()
		},
		"while a repair hangs": func(e routeEnv) {
			var hangs atomic.Bool
			e.agent.intercept(hanging(func(request *http.Request) bool {
				isRepair := request.Method == http.MethodPatch && writesTo("roles")(request)
				hangs.CompareAndSwap(false, isRepair)
				return isRepair
			}))
			e.patch(objectOfKind(bindingKind.GroupVersion().WithKind("Role"), e.name, e.name), `{"rules": []}`)
			e.Eventually(hangs.Load).Should(BeTrue())
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := throughAgent(t)
			e.permitFor(time.Hour)
			e.hub.stop()
			cluster.CutAgentLink()
			disturb(e)
			e.Consistently(boundIn(e.name), aWhile, pollInterval).Should(ConsistOf("ana"))
			e.clock.Step(time.Hour)
			e.expectGone()
			e.Eventually(e.log.String).Should(ContainSubstring("Revoking access outside its period"))
		})
	}
}

func TestAStandbyEmptiesAnEndedBindingThatAFinalizerKeeps(t *testing.T) {
	e := throughAgent(t)
	e.permitFor(time.Hour)
	e.hub.stop()
	e.startStandby(refusing(writesTo("leases")))
	e.agent.stop()
	e.patch(e.binding("team"), `{"metadata": {"finalizers": ["example.com/keep"]}}`)
	defer e.patch(e.binding("team"), `{"metadata": {"finalizers": null}}`)
	e.clock.Step(time.Hour)
	e.expectGone()
}

func TestAnAgentThatTheHubRefusesStillEndsAGrant(t *testing.T) {
	e := throughAgent(t)
	e.permitFor(time.Hour)
	e.hub.stop()
	e.agent.stop()
	e.agentToken = "no longer valid"
	e.agent.start()
	e.clock.Step(time.Hour)
	e.expectGone()
}

func TestTheAgentEndsAGrantWhoseRecordIsBehind(t *testing.T) {
	e := throughAgent(t)
	e.permitWith("")
	e.expectVerdict("True Applied")
	e.agent.intercept(hanging(writesTo("ownershiprecords")))
	end := e.in(time.Hour)
	e.permitWith("fleetward.io/expires-at: %q", end)
	e.Eventually(fetch(e.binding("team"))).Should(HaveField("Annotations", HaveKeyWithValue(protocol.ExpiresAtAnnotation, end)))
	e.hub.stop()
	cluster.CutAgentLink()
	e.agent.stop()
	e.agent.intercept(nil)
	e.agent.start()
	// This outlasts the wait for the hub, after which the agent enforces the manifest that it recorded.
	e.Consistently(boundIn(e.name), 3*aWhile, pollInterval).Should(ConsistOf("ana"))
	e.clock.Step(time.Hour)
	e.Eventually(boundIn(e.name)).Should(BeEmpty())
}

func TestAnExtensionHoldsAlthoughItsRecordCannotBeWritten(t *testing.T) {
	e := throughAgent(t)
	e.permitFor(time.Hour)
	e.agent.intercept(refusing(writesTo("ownershiprecords")))
	e.permitFor(3 * time.Hour)
	e.hub.stop()
	cluster.CutAgentLink()
	e.agent.stop()
	e.clock.Step(2 * time.Hour)
	e.agent.start()
	e.Consistently(boundIn(e.name), 2*aWhile, pollInterval).Should(ConsistOf("ana"))
	e.clock.Step(2 * time.Hour)
	e.expectGone()
}

func TestAGrantWhoseWorkIsLostEndsWithinTheGracePeriod(t *testing.T) {
	e := throughAgent(t)
	e.permitFor(gracePeriod / 4)
	e.hub.stop()
	e.agent.stop()
	e.loseWorks(worksNamespace)
	e.agent.start()
	e.Eventually(e.log.String).Should(ContainSubstring("A work is missing"))
	e.Expect(boundIn(e.name)()).To(ConsistOf("ana"))
	e.clock.Step(gracePeriod / 4)
	e.expectGone()
}

func TestAGrantIsInForceOnlyWhileBothClocksAgree(t *testing.T) {
	e := throughAgent(t)
	agentClock := e.skewAgent()
	e.permitWith("fleetward.io/not-before: %q, fleetward.io/expires-at: %q", e.in(time.Hour), e.in(5*time.Hour))
	e.expectVerdict("False NotYetValid")
	e.clock.Step(2 * time.Hour)
	e.expectVerdict("False Progressing", "by the cluster's clock, its start")
	e.Expect(boundIn(e.name)()).To(BeEmpty())
	agentClock.Step(2 * time.Hour)
	e.expectVerdict("True Applied")

	agentClock.Step(4 * time.Hour)
	e.expectVerdict("False Progressing", "by the cluster's clock, its end")
	e.expectGone()

	// The work is still on the hub, and by the agent's clock it is valid again.
	agentClock.Step(-4 * time.Hour)
	e.agent.restart()
	e.apply(`{apiVersion: rbac.open-cluster-management.io/v1alpha1, kind: ClusterPermission, metadata: {name: $name-sign, namespace: %s}}`,
		clusterName)
	e.expectReady(permissionNamed(e.name + "-sign"))
	e.Consistently(boundIn(e.name), aWhile, pollInterval).Should(BeEmpty())

	// With the agent's clock behind, the hub ends the grant.
	e.permitFor(8 * time.Hour)
	e.clock.Step(9 * time.Hour)
	e.expectVerdict("False Expired")
	e.Expect(boundIn(e.name)()).To(BeEmpty())
}

func TestTheKlusterletKeepsNoGrantThatHasAnEnd(t *testing.T) {
	e := throughKlusterlet(t)
	e.permitWith("fleetward.io/not-before: %q", e.in(time.Hour))
	e.expectVerdict("False NotYetValid")
	e.clock.Step(time.Hour)
	e.expectVerdict("True Applied")

	e.permitWith("fleetward.io/expires-at: %q", e.in(100*time.Hour))
	e.expectVerdict("False AddonNotEnabled", "only the agent can enforce an end")
	e.expectGone()

	e.enableAddon()
	e.awaitAgentAccess()
	e.agent.start()
	e.expectVerdict("True Applied")
	e.Expect(get(e.env, e.binding("team")).OwnerReferences).To(BeEmpty())

	// The agent is dead when the addon is disabled, so the klusterlet has to revoke.
	e.agent.stop()
	e.Expect(client.IgnoreNotFound(admin.Delete(ctx, addonObject()))).To(Succeed())
	e.expectVerdict("False AddonNotEnabled")
	stepUntil(e.env, time.Minute, boundIn(e.name), BeEmpty())
}
