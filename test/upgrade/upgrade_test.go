// Package upgrade makes a fleet with each release that DEVELOPERS.md names, and upgrades it to the checkout.
package upgrade

import (
	"os"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fleetward/fleetward/test/sandbox"
)

// releaseRow matches a row of the table of releases, and captures its commit.
var releaseRow = regexp.MustCompile("(?m)^\\| [0-9]+ \\| `([0-9a-f]{7,40})` \\|")

func TestUpgradeFromEachRelease(t *testing.T) { forEachRelease(t, upgradeFrom) }

func forEachRelease(t *testing.T, test func(*testing.T, *sandbox.Release)) {
	if testing.Short() {
		t.Skip("starts a fleet")
	}
	g := NewWithT(t)
	guide, err := os.ReadFile("../../DEVELOPERS.md")
	g.Expect(err).NotTo(HaveOccurred())
	rows := releaseRow.FindAllStringSubmatch(string(guide), -1)
	g.Expect(rows).NotTo(BeEmpty(), "DEVELOPERS.md names no release")
	for _, row := range rows {
		t.Run(row[1], func(t *testing.T) {
			release, err := sandbox.BuildRelease(t.Context(), row[1])
			if err != nil {
				t.Fatal(err)
			}
			test(t, release)
		})
	}
}

func upgradeFrom(t *testing.T, release *sandbox.Release) {
	f := startFleet(t, release)
	agentCluster := f.fleet.Cluster(withAgent)

	f.step("Filling the fleet, under the release")
	f.populate()
	f.addEgressRules(release.Commit)
	closedDay := f.storeClosedDay()
	meter := f.startPodIn(listedNamespace)
	f.watchForHarm()

	// The klusterlet is what replaces an agent, so the old agent runs for as long as that is stopped.
	f.step("Upgrading the hub, and holding the old agent")
	f.Expect(agentCluster.Klusterlet().Stop(f.ctx)).To(Succeed())
	f.Expect(f.fleet.Install(f.ctx, nil)).To(Succeed())
	f.Expect(f.fleet.AwaitHubLeader(f.ctx)).To(Succeed())
	f.Expect(f.versionsOf(f.fleet.HubWorkload())).NotTo(ContainElement(release.Commit))

	f.step("Revoking through the old agent and the klusterlet")
	f.revokeLeaver()
	f.awaitReady(permissionOn(withAgent), permissionOn(withoutAgent))
	expectTimedGrantBack := f.expectOldAgentToDropAGrantThatGetsAnEnd()
	expectBindingShared := f.expectOldAgentNotToShareABinding()
	f.awaitMoreUsage(meter.namespace)

	f.step("Asking the old agent for a copy")
	f.askForCopy(release.Commit)
	f.Expect(f.versionsOf(agentCluster.Agent())).To(ConsistOf(release.Commit))

	f.step("Letting the hub replace the agent")
	f.Expect(agentCluster.Klusterlet().Start(f.ctx)).To(Succeed())
	f.Eventually(f.versionsOf).WithArguments(agentCluster.Agent()).ShouldNot(ContainElement(release.Commit))
	f.Expect(agentCluster.Agent().Start(f.ctx)).To(Succeed())
	f.proveNewProgramsDeliver()
	expectTimedGrantBack()
	expectBindingShared()
	f.expectNamespacesAsTheyWere()
	f.expectEgressRulesInForce()
	f.awaitCopy()

	f.step("Waking the tenant")
	f.Expect(f.replicas()).To(HaveEach(BeZero()))
	f.wake()
	f.Eventually(f.replicas).Should(Equal(awakeReplicas))
	f.awaitReady(theTenant(), permissionOn(withAgent), permissionOn(withoutAgent))

	f.step("Adding up the usage")
	f.expectWholeUsage(meter)
	f.expectClosedDayKeepsItsCost(closedDay)
	f.catchUp()
}
