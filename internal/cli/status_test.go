package cli

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/fleetward/fleetward/internal/shared/text"
)

var inUse = twoClusters.with(managedCluster("quiet"), addonOn("quiet"), heartbeat("quiet", 2*time.Hour),
	permission("east", "fine", binds(entry("a", "shop", "view", "ana"),
		entry("b", "shop", "edit", "=cmd()"))+", status: {"+ready("True", "Applied", "")+"}"),
	agentWork("east", "ClusterPermission/fine", binding{"a", "shop", "view", "ana", ""}, binding{"b", "shop", "edit", "=cmd()", ""}),
	permission("west", "refused", binds(entry("a", "shop", "admin", "ana"), entry("b", "SHOP", "view", "ana"))+
		", status: {invalidEntries: [{field: 'spec.roleBindings[1].namespace', reason: InvalidEntry, message: bad}], "+
		ready("False", "InvalidEntry", "spec.roleBindings[1].namespace: bad; RoleBinding shop/a: policy says no")+"}"),
	agentWork("west", "ClusterPermission/refused", binding{"a", "shop", "admin", "ana", "policy says no"}),
	// The hub stopped before it could say that the agent is silent.
	permission("quiet", "stale", binds(entry("a", "shop", "view", "ana"))+", status: {"+ready("True", "Applied", "")+"}"),
	agentWork("quiet", "ClusterPermission/stale", binding{"a", "shop", "view", "ana", ""}),
	agentWork("east", "Tenant/lost", binding{"a", "lost-dev", "admin", "ana", ""}),
	workOf("name: by-hand, namespace: fleetward-east", binding{"a", "tools", "view", "ana", ""}),
)

func TestStatusPutsFailuresFirstAndGivesEachCauseOnce(t *testing.T) {
	g := NewWithT(t)
	g.Expect(inUse.run(t, "status")).To(exit(1, lines(
		"ClusterPermission/west/refused NotReady InvalidEntry",
		"├─ spec.roleBindings[1].namespace Invalid InvalidEntry: bad",
		"└─ west NotReady 0/1 applied InvalidEntry",
		" └─ RoleBinding shop/a Failed ApplyFailed: policy says no",
		"Tenant/lost NotReady SourceMissing: it is not on the hub; what it granted stays until it is restored, or for the grace period",
		"└─ east Ready 1/1 applied",
		"ClusterPermission/quiet/stale Unknown AgentSilent",
		"└─ quiet Unknown AgentSilent: the agent on quiet is not reporting to the hub",
		"ClusterPermission/east/fine Ready",
		"└─ east Ready 2/2 applied",
		"1 of 4 sources ready")))
	for _, pick := range []string{"clusterpermission/fine", "ClusterPermissions fine", "clusterpermissions.rbac/east/fine",
		"clusterpermission/fine -n east"} {
		g.Expect(inUse.run(t, "status "+pick)).To(exit(0, lines("ClusterPermission/east/fine Ready", "└─ east Ready 2/2 applied",
			" ├─ RoleBinding shop/a Applied", " └─ RoleBinding shop/b Applied", "1 of 1 source ready")), pick)
	}
	g.Expect(inUse.run(t, "status tenant/absent")).To(fail("there is no Tenant/absent"))
	g.Expect(inUse.run(t, "status --cluster absent")).To(fail(`there is no ManagedCluster "absent"`))
	g.Expect(inUse.run(t, "status -o yaml --cluster quiet")).To(And(HaveField("Code", 1), HaveField("Out", HavePrefix("ready: false\n"))))
	g.Expect(inUse.run(t, "__complete status clusterpermission/f").Out).To(HavePrefix("clusterpermission/fine\n:4\n"))
}

func TestStatusDoesNotBelieveAnEarlierGeneration(t *testing.T) {
	edited := strings.Replace(tenantOf("atlas",
		"spec: {quota: small}, status: {clusters: [{name: east, ready: 'True'}], "+ready("True", "Applied", "")+"}"),
		"generation: 1}", "generation: 2}", 1)
	NewWithT(t).Expect(twoClusters.with(edited).run(t, "status")).To(exit(1, lines(
		"Tenant/atlas Unknown NotObserved: the hub has yet to report on generation 2", "0 of 1 source ready")))
}

func TestAccessSaysOfEachGrantWhetherItIsApplied(t *testing.T) {
	g := NewWithT(t)
	g.Expect(inUse.run(t, "access --user ana")).To(exit(0, lines("CLUSTER NAMESPACE SUBJECT ROLE SOURCE STATE",
		"east lost-dev User/ana ClusterRole/admin Tenant/lost Applied there is no such Tenant; its access stays for the grace period",
		"east shop User/ana ClusterRole/view ClusterPermission/fine Applied",
		"east tools User/ana ClusterRole/view ManifestWork/by-hand Applied",
		"quiet shop User/ana ClusterRole/view ClusterPermission/stale Unknown the agent on quiet is not reporting to the hub",
		"west shop User/ana ClusterRole/admin ClusterPermission/refused Failed policy says no")))
	g.Expect(inUse.run(t, "access --user =cmd() -o csv")).To(exit(0,
		lines("cluster,namespace,subjectKind,subject,role,source,object,state,cause,notBefore,expiresAt",
			"east,shop,User,'=cmd(),ClusterRole/edit,ClusterPermission/fine,RoleBinding/b,Applied,,,")))
	g.Expect(inUse.run(t, "access --group ana")).To(exit(0, ""), "a group is not the user of its name")
}

func TestAccessFollowsTheGroupsThatTheHubCanKnow(t *testing.T) {
	to := func(subject string) string {
		return "{namespace: shop, roleRef: {kind: ClusterRole, name: view}, subjects: [" + subject + "]}"
	}
	hub := twoClusters.with(smallQuota, config("multi-tenant-operator", "spec: {integrations: {argocd: {namespace: argocd}}}"),
		permission("east", "p", binds(to("{kind: Group, name: 'system:authenticated'}"),
			to("{kind: Group, name: 'system:serviceaccounts:shop'}"),
			to("{kind: ServiceAccount, name: bot}"), to("{kind: Group, name: crew}"))),
		tenantOf("atlas", "spec: {quota: small, viewers: {groups: [crew]}, argocd: {sourceRepos: []}}"),
		`{apiVersion: fleetward.io/v1alpha1, kind: TenantReport, metadata: {name: atlas, namespace: fleetward-east}, `+
			`status: {groups: [{name: crew, users: [ana]}]}}`)
	subjects := func(flags string) (found []string) {
		for _, row := range strings.Split(strings.TrimSpace(hub.run(t, "access "+flags).Out), "\n")[1:] {
			cells := strings.Fields(row)
			found = append(found, cells[0]+" "+cells[2]+" "+cells[3])
		}
		return found
	}
	g, everybody := NewWithT(t), "east Group/system:authenticated ClusterRole/view"
	g.Expect(subjects("--user ben")).To(ConsistOf(everybody))
	g.Expect(subjects("--user system:serviceaccount:shop:bot")).To(ConsistOf(everybody,
		"east Group/system:serviceaccounts:shop ClusterRole/view", "east ServiceAccount/shop/bot ClusterRole/view"))
	g.Expect(subjects("--user ana")).To(ConsistOf(everybody, "east Group/crew ClusterRole/view",
		"east Group/crew AppProjectRole/atlas-view"))
	g.Expect(subjects("--group crew --cluster west")).To(ConsistOf("west Group/crew AppProjectRole/atlas-view"))
}

func TestAClusterThatAStatusLeavesOutIsNotTakenToBeReady(t *testing.T) {
	g := NewWithT(t)
	for status, code := range map[string]int{
		ready("False", "HubError", "down"): 1,
		"summary: {total: 2000}, clusters: [{name: west, ready: 'False'}], " + ready("False", "WebhookUnreachable",
			""): 1,
		"summary: {total: 2000}, clusters: [{name: west, ready: 'False'}, {name: a, ready: 'True'}], " + ready("False",
			"WebhookUnreachable", ""): 0,
	} {
		hub := twoClusters.with(tenantOf("atlas", "spec: {}, status: {"+status+"}"),
			agentWork("east", "Tenant/atlas", binding{"a", "atlas-dev", "view", "ana", ""}))
		g.Expect(hub.run(t, "status --cluster east")).To(HaveField("Code", code), status)
	}
	g.Expect(twoClusters.with(tenantOf("new", "spec: {}")).run(t, "status --cluster east")).To(HaveField("Code", 1))
}

func TestAccessWarnsOfABindingThatMayBeThereInAnEarlierForm(t *testing.T) {
	g, spec := NewWithT(t), permission("east", "p", binds(entry("p", "shop", "view", "ben")))
	for refusal, state := range map[string]string{"roleRef: cannot change roleRef": "Failed",
		"a webhook says no": "Unknown whoever had it keeps it"} {
		hub := twoClusters.with(spec, legacyWork("p", binding{"p", "shop", "view", "ben", refusal}))
		g.Expect(hub.run(t, "access --user ana").ErrOut).To(ContainSubstring("ClusterPermission/p may still grant " +
			"what it has withdrawn: RoleBinding shop/p could not be written"))
		g.Expect(hub.run(t, "access --user ben").Out).To(ContainSubstring("ClusterPermission/p " + state))
	}
	claimed := strings.Replace(legacyWork("p", binding{"old", "shop", "view", "", ""}), "spec: {",
		`spec: {manifestConfigs: [{updateStrategy: {type: CreateOnly},
		resourceIdentifier: {group: rbac.authorization.k8s.io, resource: rolebindings, namespace: shop, name: old}}], `, 1)
	g.Expect(twoClusters.with(spec, claimed).run(t,
		"access").ErrOut).To(ContainSubstring("the klusterlet has yet to drop RoleBinding shop/old"))
}

func TestAccessWarnsOfARemovalThatOnlyTheHubsRecordKnows(t *testing.T) {
	name := "pending-" + text.Name("tenant-atlas", text.Hash("east", "Tenant", "atlas"), 63)
	record := `{apiVersion: v1, kind: ConfigMap, metadata: {name: ` + name + `, namespace: fleetward, ` +
		`labels: {fleetward.io/pending-removals: "true"}}, data: {pending.json:
		'{"cluster": "east", "kind": "Tenant", "name": "atlas", "agentRemovals": [{"group": ` +
		`"rbac.authorization.k8s.io", "kind": "RoleBinding", "namespace": "shop", "name": "b", ` +
		`"grants": ["User ana"], "role": "ClusterRole admin"}]}'}}`
	g, hub := NewWithT(t), twoClusters.with(record)
	g.Expect(hub.run(t, "access").ErrOut).To(ContainSubstring("on east, " +
		"Tenant/atlas may still grant what it has withdrawn: the cluster has yet to confirm the removal of ClusterRole admin for User ana"))
	g.Expect(hub.run(t, "access --cluster west").ErrOut).NotTo(ContainSubstring("atlas"))
}

func TestAccessWarnsIfTheHubsNamespaceIsWrong(t *testing.T) {
	g, hub := NewWithT(t), twoClusters.with("{apiVersion: v1, kind: Namespace, metadata: {name: ops}}")
	g.Expect(hub.run(t, "access").ErrOut).To(ContainSubstring("records of removals cannot be read: there is no namespace fleetward"))
	g.Expect(hub.run(t, "access --hub-namespace ops").ErrOut).NotTo(ContainSubstring("warning"))
}
