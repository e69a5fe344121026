package cli

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func inAccess(kind, name, fields string) string {
	return fmt.Sprintf(`{apiVersion: fleetward.io/v1alpha1, kind: %s, metadata: {name: %s, namespace: access, generation: 1}, %s}`, kind, name, fields)
}

// sre is a FleetPermission that binds a user in the namespace shop. The other fields begin with a comma.
func sre(user, inSpec, afterSpec string) string {
	spec := fmt.Sprintf("spec: {placementRefs: [{name: prod}], roleBindings: [%s]%s}", entry("team", "shop", "view", user), inSpec)
	return inAccess("FleetPermission", "sre", spec+afterSpec)
}

func childOfSRE(cluster, user string) string {
	marks := fmt.Sprintf("generation: 1, annotations: {fleetward.io/fleet-permission: access/sre, fleetward.io/made-in: %s}", cluster)
	fields := binds(entry("team", "shop", "view", user)) + ", status: {" + ready("True", "Applied", "") + "}"
	return strings.Replace(permission(cluster, "fleet.access.sre", fields), "generation: 1", marks, 1)
}

func oncall(fields string) string {
	return inAccess("AccessPolicy", "oncall", "spec: {placementRefs: [{name: prod}], clusterRole: admin, namespaces: [shop], "+fields+"}")
}

const (
	usualPolicy = "requesters: {groups: [oncall]}, approvers: {users: [lee]}, maxDuration: 4h"
	prod        = `{apiVersion: cluster.open-cluster-management.io/v1beta1, kind: Placement, metadata: {name: prod, namespace: access}, ` +
		`spec: {}, status: {numberOfSelectedClusters: 2, conditions: [{type: PlacementSatisfied, status: 'True'}]}}`
)

// placed has a Placement that selects east and west, and not north.
var placed = hubWith(managedCluster("east"), managedCluster("west"), managedCluster("north"), addonOn("east"), addonOn("west"),
	heartbeat("east", 0), heartbeat("west", 0), prod,
	`{apiVersion: cluster.open-cluster-management.io/v1beta2, kind: ManagedClusterSet, metadata: {name: all}, `+
		`spec: {clusterSelector: {selectorType: LabelSelector, labelSelector: {}}}}`,
	`{apiVersion: cluster.open-cluster-management.io/v1beta2, kind: ManagedClusterSetBinding, metadata: {name: all, namespace: access}}`,
	`{apiVersion: cluster.open-cluster-management.io/v1beta1, kind: PlacementDecision, status: {decisions: [{clusterName: east}, {clusterName: west}]}, `+
		`metadata: {name: d, namespace: access, labels: {cluster.open-cluster-management.io/placement: prod}}}`)

// withChildren has the children of sre, which bind ana, and not sre itself. With a refusal, the binding has failed on west.
func withChildren(refusal string) fakeHub {
	return placed.with(childOfSRE("east", "ana"), childOfSRE("west", "ana"),
		agentWork("east", "ClusterPermission/fleet.access.sre", binding{"team", "shop", "view", "ana", ""}),
		agentWork("west", "ClusterPermission/fleet.access.sre", binding{"team", "shop", "view", "ana", refusal}))
}

var readySRE = sre("ana", "", ", status: {summary: {total: 2, ready: 2}, "+ready("True", "Applied", "")+"}")

func TestCheckKnowsTheKindsOfAccess(t *testing.T) {
	g := NewWithT(t)
	request := func(fields string) string {
		return inAccess("AccessRequest", "inc", "spec: {policy: oncall, user: kim, reason: why, "+fields+"}")
	}
	check := func(each ...string) result { return offline.run(t, "check -f a.yaml", "a.yaml", documents(each...)) }
	g.Expect(check(sre("ana", "", ""), oncall(usualPolicy), request("duration: 2h"))).To(exit(0, "3 objects checked: 0 faults, 0 warnings\n"))
	for finding, files := range map[string][]string{
		`fault: FleetPermission/access/sre: spec.expiresat: unknown field`:     {sre("ana", ", expiresat: x", "")},
		"fault: FleetPermission/access/sre: spec.roleBindings[0].namespace":    {strings.Replace(sre("ana", "", ""), "shop", "SHOP", 1)},
		"fault: FleetPermission/access/sre: spec.expiresAt":                    {sre("ana", `, notBefore: "2999-01-02T00:00:00Z", expiresAt: "2999-01-01T00:00:00Z"`, "")},
		"warning: FleetPermission/access/sre: spec.expiresAt: it ended at":     {sre("ana", `, expiresAt: "2001-01-01T00:00:00Z"`, "")},
		"warning: FleetPermission/access/sre: spec.clusters: an empty list":    {sre("ana", ", clusters: []", "")},
		"is also made by FleetPermission/access/sre":                           {sre("ana", "", ""), strings.Replace(sre("ben", "", ""), "sre", "two", 1)},
		"the hub writes it for FleetPermission/access/sre":                     {sre("ana", "", ""), childOfSRE("east", "ana")},
		"fault: AccessPolicy/access/oncall: spec.namespaces[0]":                {strings.Replace(oncall(usualPolicy), "shop", "SHOP", 1)},
		"fault: AccessPolicy/access/oncall: spec.maxDuration":                  {oncall("requesters: {users: [kim]}, maxDuration: 2d")},
		"warning: AccessPolicy/access/oncall: spec.approvers: it names 1":      {oncall(usualPolicy + ", approvals: 2")},
		"fault: AccessRequest/access/inc: spec.duration: 5h0m0s is more than":  {oncall(usualPolicy), request("duration: 5h")},
		"note: AccessRequest/access/inc: spec.policy: there is no AccessPolic": {request("duration: 5h")},
	} {
		g.Expect(check(files...).Out).To(ContainSubstring(finding))
	}
}

func TestRenderGivesAClusterWhatItsChildWould(t *testing.T) {
	g := NewWithT(t)
	render := func(cluster string, each ...string) result {
		return offline.run(t, "render -f a.yaml --cluster "+cluster, "a.yaml", documents(each...))
	}
	ofChild := render("east", childOfSRE("east", "ana")).Out
	g.Expect(ofChild).To(ContainSubstring("kind: RoleBinding"))
	g.Expect(render("east", sre("ana", ", clusters: [east]", ""), oncall(usualPolicy))).To(exit(0, ofChild))
	g.Expect(render("east", sre("ana", "", ""), childOfSRE("east", "ben"))).To(exit(0, ofChild))
	g.Expect(render("west", sre("ana", ", clusters: [east]", ""))).To(exit(0, ""))
}

func TestDiffFollowsAFleetPermissionToItsClusters(t *testing.T) {
	g, hub := NewWithT(t), withChildren("").with(readySRE)
	const header = " CLUSTER NAMESPACE SUBJECT ROLE SOURCE"
	row := func(sign, cluster, user string) string {
		return fmt.Sprintf("%s %s shop User/%s ClusterRole/view FleetPermission/access/sre", sign, cluster, user)
	}
	diff := func(hub fakeHub, flags string, each ...string) result {
		return hub.run(t, "diff -f a.yaml "+flags, "a.yaml", documents(each...))
	}
	g.Expect(diff(placed, "", sre("ana", "", ""))).To(exit(1, lines(header, row("+", "east", "ana"), row("+", "west", "ana"), "2 gained, 0 lost, 0 changed")))
	g.Expect(diff(hub, "--cluster west", sre("ben", "", ""))).
		To(exit(1, lines(header, row("-", "west", "ana"), row("+", "west", "ben"), "1 gained, 1 lost, 0 changed")))
	g.Expect(diff(hub, "", sre("ana", ", clusters: [east]", ""))).To(exit(1, lines(header, row("-", "west", "ana"), "0 gained, 1 lost, 0 changed")))
	g.Expect(diff(hub, "", sre("ana", `, expiresAt: "2999-01-01T00:00:00Z"`, "")).Out).To(ContainSubstring(row("~", "east", "ana") + " until 2999"))
	g.Expect(diff(hub, "", strings.Replace(prod, "spec: {}", "spec: {numberOfClusters: 1}", 1)).Out).
		To(HavePrefix("? FleetPermission/access/sre: Placement/access/prod changes"))
	g.Expect(diff(hub, "", childOfSRE("east", "ben"))).To(And(exit(0, ""), HaveField("ErrOut", ContainSubstring("undoes any edit"))))

	t.Log("Children are pruned with their parent, and never for being left out of the files.")
	g.Expect(diff(hub, "--prune", sre("ana", "", ""))).To(exit(0, ""))
	g.Expect(diff(withChildren(""), "--prune", smallQuota)).To(exit(0, ""))
	g.Expect(diff(hub, "--prune", smallQuota)).To(exit(1, lines(header, row("-", "east", "ana"), row("-", "west", "ana"), "0 gained, 2 lost, 0 changed")))
}

func TestDiffSaysWhyAFleetPermissionDoesNotFollowItsSpec(t *testing.T) {
	g := NewWithT(t)
	misspelt := documents(strings.Replace(sre("ana", "", ""), "name: prod", "name: prd", 1))
	g.Expect(withChildren("").with(readySRE).run(t, "diff -f a.yaml", "a.yaml", misspelt)).To(And(
		HaveField("Out", HavePrefix("? FleetPermission/access/sre: it is not selected for east, and keeps its access there")),
		HaveField("ErrOut", ContainSubstring("there is no Placement access/prd"))))
	taken := placed.with(permission("east", "fleet.access.sre", binds(entry("other", "shop", "view", "ben"))))
	g.Expect(taken.run(t, "diff -f a.yaml", "a.yaml", documents(sre("ana", "", "")))).To(And(
		HaveField("Out", HaveSuffix("1 gained, 0 lost, 0 changed\n")), HaveField("ErrOut", ContainSubstring("on east, somebody else's"))))
}

func TestDiffSaysWhoMayAskAndApprove(t *testing.T) {
	g, hub := NewWithT(t), placed.with(oncall(usualPolicy))
	const policy, offer = "AccessPolicy/access/oncall: ", "ClusterRole/admin in shop on east, west for up to 4h, with 1 approval"
	diff := func(hub fakeHub, flags, file string) result {
		return hub.run(t, "diff -f a.yaml "+flags, "a.yaml", documents(file))
	}
	g.Expect(diff(hub, "--prune", oncall(usualPolicy))).To(exit(0, ""))
	g.Expect(diff(placed, "--cluster north", oncall(usualPolicy))).To(exit(0, ""))
	g.Expect(diff(placed, "", oncall(usualPolicy))).
		To(exit(1, lines("+ "+policy+"Group/oncall may ask for "+offer, "+ "+policy+"User/lee may approve "+offer)))
	g.Expect(diff(hub, "", oncall("requesters: {groups: [oncall]}, approvals: 0, maxDuration: 4h"))).To(exit(1, lines(
		"~ "+policy+"Group/oncall may ask for ClusterRole/admin in shop on east, west for up to 4h, without approval (was "+offer+")",
		"- "+policy+"User/lee may no longer approve "+offer)))
	g.Expect(diff(hub, "--prune", smallQuota).Out).To(ContainSubstring("Group/oncall may no longer ask for"))
	g.Expect(diff(hub, "", inAccess("AccessRequest", "inc", "spec: {policy: oncall, user: kim, reason: why, duration: 90m}")).Out).
		To(HavePrefix("? AccessRequest/access/inc: if the hub takes it, User/kim gains ClusterRole/admin in shop on the policy's clusters for 1h30m"))
}

func TestStatusShowsChildrenAsTheClustersOfTheirParent(t *testing.T) {
	g, hub := NewWithT(t), withChildren("").with(readySRE)
	whole := lines("FleetPermission/access/sre Ready", "├─ east Ready 1/1 applied", "└─ west Ready 1/1 applied", "1 of 1 source ready")
	for _, command := range []string{"status", "status fleetpermissions -n access", "status clusterpermission"} {
		g.Expect(hub.run(t, command)).To(exit(0, whole), command)
	}
	g.Expect(hub.run(t, "status -n east").Out).To(HavePrefix("ClusterPermission/east/fleet.access.sre Ready"))

	t.Log("A stored status that the works contradict is not believed.")
	failing := withChildren("it is refused").with(readySRE)
	g.Expect(failing.run(t, "status")).To(And(HaveField("Code", 1), HaveField("Out", And(
		HavePrefix("FleetPermission/access/sre NotReady"), ContainSubstring("RoleBinding shop/team Failed")))))
	g.Expect(failing.run(t, "status --cluster east")).To(HaveField("Code", 0))
	g.Expect(withChildren("").with(sre("ben", "", "")).run(t, "status").Out).To(And(ContainSubstring("NotObserved"), Not(ContainSubstring(" Ready"))))
	g.Expect(withChildren("").run(t, "status").Out).To(HavePrefix("FleetPermission/access/sre NotReady SourceMissing"))
}

func TestStatusTakesNeitherAWaitForApprovalNorADenialForAFailure(t *testing.T) {
	g := NewWithT(t)
	hub := placed.with(
		inAccess("AccessRequest", "open", "status: {phase: Pending, "+ready("False", "AwaitingApproval", "it has 0 of 1 approval")+"}"),
		inAccess("AccessRequest", "old", `status: {phase: Denied, finishedAt: "2001-01-01T00:00:00Z", outcome: {message: denied by lee}, `+
			ready("False", "Denied", "denied by lee")+"}"))
	g.Expect(hub.run(t, "status")).To(exit(0, lines("AccessRequest/access/open AwaitingApproval it has 0 of 1 approval",
		"0 of 1 source ready, 1 expired or yet to start")))
	g.Expect(hub.run(t, "status accessrequest/old")).To(And(HaveField("Code", 0), HaveField("Out", ContainSubstring("Denied denied by lee"))))
	g.Expect(hub.with(oncall(usualPolicy)).run(t, "status accesspolicy")).To(And(HaveField("Code", 1), HaveField("Out", ContainSubstring("oncall Unknown"))))
}

func TestAccessNamesTheFleetPermissionAndWhatIsLeft(t *testing.T) {
	g := NewWithT(t)
	g.Expect(withChildren("").with(readySRE).run(t, "access --cluster east").Out).
		To(HaveSuffix("east shop User/ana ClusterRole/view FleetPermission/access/sre Applied\n"))
	end := time.Now().Add(100*time.Hour + 50*time.Minute).UTC().Format(time.RFC3339)
	g.Expect(placed.with(sre("ana", fmt.Sprintf(", expiresAt: %q", end), "")).run(t, "access --cluster west").Out).
		To(ContainSubstring("west shop User/ana ClusterRole/view FleetPermission/access/sre 4d4h Pending"))
}

func TestACallerWhoMayNotListTheKindsOfAccessIsToldSo(t *testing.T) {
	g, hub := NewWithT(t), withChildren("").with(readySRE)
	hub.forbidden = []string{"fleetpermissions", "accesspolicies", "accessrequests"}
	told := HaveField("ErrOut", ContainSubstring("warning: you may not list fleetpermissions.fleetward.io"))
	g.Expect(hub.run(t, "status")).To(And(told, HaveField("Code", 0), HaveField("Out", HaveSuffix("2 of 2 sources ready\n"))))
	g.Expect(hub.run(t, "access -o json")).To(And(told, HaveField("Out", And(ContainSubstring("omissions"), ContainSubstring("FleetPermission/access/sre")))))
	g.Expect(hub.run(t, "diff -f a.yaml", "a.yaml", documents(smallQuota))).To(And(told, exit(0, "")))
	g.Expect(hub.run(t, "diff --prune -f a.yaml", "a.yaml", documents(smallQuota)).Out).To(And(HavePrefix("? "), Not(ContainSubstring("User/ana"))))
	g.Expect(hub.run(t, "status accessrequests")).To(fail("you may not list accessrequests"))
}
