package cli

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

const diffHeader = " CLUSTER NAMESPACE SUBJECT ROLE SOURCE"

var twoClusters = hubWith(managedCluster("east"), managedCluster("west"), managedCluster("bare"), addonOn("east"),
	addonOn("west"), heartbeat("east", 0), heartbeat("west", 0))

func TestDiffOfPermissions(t *testing.T) {
	ownRole := func(verbs string) string {
		return permission("east", "own", `spec: {clusterRole: {rules: [{apiGroups: [""], resources: [secrets], `+
			`verbs: [`+verbs+`]}]}, clusterRoleBinding: {subject: {kind: Group, name: ops}}}`)
	}
	hub := twoClusters.with(ownRole("get, watch"),
		permission("east", "z", binds(entry("shared", "shop", "view", "ana"))),
		agentWork("east", "ClusterPermission/z", binding{"shared", "shop", "view", "ana", ""}),
		permission("east", "twin", binds(entry("", "shop", "view", "ana"))))
	for name, c := range map[string]struct {
		flags, file string
		rows        []string
		warning     string
	}{
		"a rename":    {"", permission("east", "z", binds(entry("other", "shop", "view", "ana"))), nil, ""},
		"given twice": {"", permission("east", "z", binds()), nil, ""},
		"a name that is taken": {"", permission("east", "a", binds(entry("shared", "shop", "admin", "eve"))), nil,
			"the name is held by ClusterPermission/z"},
		"no such cluster": {"", permission("north", "a", binds(entry("", "shop", "admin", "eve"))), nil,
			"there is no ManagedCluster north"},
		"an invalid entry": {"", permission("west", "a", binds(entry("", "SHOP", "admin", "eve"))), nil, "is not a namespace name"},
		"without the addon": {"", permission("bare", "a", binds(entry("", "shop", "admin", "eve"))), []string{diffHeader,
			"+ bare shop User/eve ClusterRole/admin ClusterPermission/a", "1 gained, 0 lost, 0 changed"}, ""},
		"on the other cluster": {"--cluster east", permission("bare", "a", binds(entry("", "shop", "admin", "eve"))), nil, ""},
		"a role's rules": {"", ownRole("get, delete"), []string{diffHeader + " RIGHTS",
			"~ east * Group/ops ClusterRole/own ClusterPermission/own gains delete secrets; loses watch secrets",
			"0 gained, 0 lost, 1 changed"}, ""},
		"pruned": {"--prune", ownRole("watch, get"), []string{diffHeader,
			"- east shop User/ana ClusterRole/view ClusterPermission/twin,ClusterPermission/z", "0 gained, 1 lost, 0 changed"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			want := exit(0, "")
			if c.rows != nil {
				want = exit(1, lines(c.rows...))
			}
			NewWithT(t).Expect(hub.run(t, "diff -f a.yaml "+c.flags, "a.yaml", documents(c.file))).To(And(want,
				HaveField("ErrOut", ContainSubstring(c.warning))))
		})
	}
	NewWithT(t).Expect(hub.run(t, "diff -f a.yaml", "a.yaml",
		documents(permission("east", "z", "spec: {rolebindings: []}")))).To(fail("would refuse"))
}

func TestDiffOfTenantsFollowsClustersConfigAndQuota(t *testing.T) {
	atlas := func(more string) string {
		return tenantOf("atlas", "spec: {namespaces: {withTenantPrefix: [dev]}, "+more+"}")
	}
	hub := twoClusters.with(smallQuota, atlas("quota: small, viewers: {users: [ana]}"),
		config("elsewhere", "spec: {}, status: {"+ready("True", "Valid", "")+"}"),
		`{apiVersion: fleetward.io/v1alpha1, kind: TenantReport, metadata: {name: atlas, namespace: fleetward-west}, `+
			`status: {namespaces: [{name: joined, uid: u, origin: joined}]}}`,
		`{apiVersion: cluster.open-cluster-management.io/v1beta1, kind: Placement, metadata: {name: p, namespace: elsewhere},
			status: {numberOfSelectedClusters: 1, conditions: [{type: PlacementSatisfied, status: "True"}]}}`,
		`{apiVersion: cluster.open-cluster-management.io/v1beta2, kind: ManagedClusterSet, metadata: {name: all}, `+
			`spec: {clusterSelector: {selectorType: LabelSelector, labelSelector: {}}}}`,
		`{apiVersion: cluster.open-cluster-management.io/v1beta2, kind: ManagedClusterSetBinding, `+
			`metadata: {name: all, namespace: elsewhere}, spec: {clusterSet: all}}`,
		`{apiVersion: cluster.open-cluster-management.io/v1beta1, kind: PlacementDecision, metadata: {name: d, `+
			`namespace: elsewhere, labels: {cluster.open-cluster-management.io/placement: p}},
			status: {decisions: [{clusterName: east}]}}`)
	diff := func(file string) result { return hub.run(t, "diff -f a.yaml", "a.yaml", documents(file)) }
	g := NewWithT(t)
	g.Expect(diff(atlas("quota: small, viewers: {users: [ana]}, placementRefs: [{name: p}]"))).To(exit(1, lines(diffHeader,
		"- west atlas-dev User/ana ClusterRole/view Tenant/atlas", "- west joined User/ana ClusterRole/view Tenant/atlas",
		"0 gained, 2 lost, 0 changed")))
	g.Expect(diff(config("elsewhere", "spec: {accessControl: {rbac: {tenantRoles: {default: {viewer: {clusterRoles: "+
		"[view, audit]}}}}}}"))).To(exit(1, lines(diffHeader,
		"+ east atlas-dev User/ana ClusterRole/audit Tenant/atlas", "+ west atlas-dev User/ana ClusterRole/audit Tenant/atlas",
		"+ west joined User/ana ClusterRole/audit Tenant/atlas", "3 gained, 0 lost, 0 changed")))
	g.Expect(diff(tenantOf("borealis", "spec: {quota: absent, viewers: {users: [eve]}, namespaces: {withTenantPrefix: [dev]}}"))).
		To(And(exit(0, ""), HaveField("ErrOut", ContainSubstring(`there is no Quota "absent"`))), "members wait for their quota")
}

func TestTakeoverComparesWithWhatTheLegacyControllerGotApplied(t *testing.T) {
	const refusal = `RoleBinding "x" is invalid: roleRef: cannot change roleRef`
	hub := hubWith(managedCluster("east"),
		permission("east", "fine", binds(entry("", "a", "view", "ana"))), legacyWork("fine", binding{"fine", "a", "view", "ana", ""}),
		permission("east", "waiting", binds(entry("", "b", "view", "ana"))),
		legacyWork("waiting", binding{"waiting", "b", "view", "ana", `namespaces "b" not found`}),
		permission("east", "roles", binds(entry("", "c", "view", "ana"), entry("", "c", "edit", "ben"))),
		legacyWork("roles", binding{"roles", "c", "view", "ana", refusal}, binding{"roles", "c", "edit", "ben", ""}),
		permission("east", "subjects", binds(entry("", "d", "view", "ana"), entry("", "d", "view", "ben"))),
		legacyWork("subjects", binding{"subjects", "d", "view", "ana", ""}, binding{"subjects", "d", "view", "ben", ""}),
		permission("east", "demoted", binds(entry("", "e", "view", "ana"))),
		legacyWork("demoted", binding{"demoted", "e", "view", "ana", refusal}),
		permission("east", "emptied", binds()), legacyWork("emptied", binding{"emptied", "f", "admin", "ana", ""}),
		permission("east", "unbuilt", binds(entry("", "g", "view", "ana"))),
		workOf("name: unrelated, namespace: east", binding{"other", "h", "admin", "eve", ""}))
	NewWithT(t).Expect(hub.run(t, "diff --takeover")).To(exit(1, lines(diffHeader,
		"+ east c User/ana ClusterRole/view ClusterPermission/roles",
		"+ east d User/ana ClusterRole/view ClusterPermission/subjects",
		"- east e (earlier subjects) (an earlier role) ClusterPermission/demoted",
		"+ east e User/ana ClusterRole/view ClusterPermission/demoted",
		"- east f User/ana ClusterRole/admin ClusterPermission/emptied",
		"+ east g User/ana ClusterRole/view ClusterPermission/unbuilt",
		"4 gained, 2 lost, 0 changed")))
}

func TestDiffMergesAsKubectlApplyDoes(t *testing.T) {
	atlas := func(members string) string {
		return tenantOf("atlas", "spec: {quota: small, namespaces: {withTenantPrefix: [dev]}"+members+"}")
	}
	applied := func(stored, last string) string {
		return strings.Replace(stored, "metadata: {",
			"metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: '"+last+"'}, ", 1)
	}
	const eveStays = "! Tenant/atlas: the hub has spec.editors.users (eve), which the file lacks and kubectl apply would not remove; " +
		"set it to null in the file and apply that, or add it to the file"
	both := atlas(", viewers: {users: [ana]}, editors: {users: [eve]}")
	diff := func(stored, file string) result {
		return twoClusters.with(smallQuota, stored,
			permission("east", "p", binds(`{namespaceSelector: {matchLabels: {audited: "yes"}}, `+
				`roleRef: {kind: ClusterRole, name: view}, subject: {kind: Group, name: g}}`))).
			run(t, "diff --cluster east -f a.yaml", "a.yaml", documents(file))
	}
	g := NewWithT(t)
	g.Expect(diff(applied(both, `{"spec":{"viewers":{"users":["ana"]}}}`), atlas(""))).To(exit(1, lines(eveStays, diffHeader,
		"- east atlas-dev User/ana ClusterRole/view Tenant/atlas", "0 gained, 1 lost, 0 changed")),
		"eve was patched in, and an apply leaves her")
	g.Expect(diff(applied(atlas(", editors: {users: [eve]}"), `{"spec":{}}`), atlas(""))).To(exit(1, lines(eveStays)),
		"that is still said after the apply")
	g.Expect(diff(applied(permission("east", "q", binds(entry("", "shop", "view", "ana"))), `{"spec":{}}`),
		permission("east", "q", "spec: {validate: false}"))).To(And(HaveField("Code", 1), HaveField("Out", ContainSubstring("has spec.roleBindings,"))))
	g.Expect(diff(both, atlas(""))).To(And(HaveField("Out", ContainSubstring("2 lost")),
		HaveField("ErrOut", ContainSubstring("kubectl apply would leave spec.editors, spec.viewers"))))
	g.Expect(diff(applied(both, `{"spec":{"viewers":{"users":["ana"]}}}`),
		atlas(", viewers: {users: [ana]}, editors: null"))).To(exit(1, lines(diffHeader,
		"- east atlas-dev User/eve ClusterRole/edit Tenant/atlas", "0 gained, 1 lost, 0 changed")),
		"a null removes even what was patched in")
	labelled := `{apiVersion: v1, kind: Namespace, metadata: {name: books, labels: {audited: "yes"}}}`
	g.Expect(diff(applied(labelled, `{"metadata":{"labels":{"audited":"yes"}}}`),
		`{apiVersion: v1, kind: Namespace, metadata: {name: books}}`).Out).To(ContainSubstring("- east books Group/g"))
	g.Expect(diff(labelled, `{apiVersion: v1, kind: Namespace, metadata: {name: books}}`)).To(exit(0, ""))
	g.Expect(diff(labelled, `{apiVersion: v1, kind: Namespace, metadata: {name: books, `+
		`labels: null}}`).Out).To(ContainSubstring("- east books Group/g"))
}

func TestDiffGoesByWhatTheClustersHaveReported(t *testing.T) {
	foreign := strings.Replace(agentWork("east", "ClusterPermission/p", binding{"x", "shop", "admin", "ana", "not ours"}),
		"ApplyFailed", "ConflictWithLocalObject", 1)
	g, renamed := NewWithT(t), documents(permission("east", "p", binds(entry("new", "shop", "admin", "ana"))))
	g.Expect(twoClusters.with(foreign, permission("east", "p", binds(entry("x", "shop", "admin", "ana")))).run(t,
		"diff -f a.yaml", "a.yaml", renamed)).
		To(exit(1, lines(diffHeader, "+ east shop User/ana ClusterRole/admin ClusterPermission/p", "1 gained, 0 lost, 0 changed")))
	restoring := twoClusters.with(agentWork("east", "ClusterPermission/p", binding{"new", "shop", "admin", "ana", ""},
		binding{"z", "shop", "view", "ben", ""}))
	g.Expect(restoring.run(t, "diff -f a.yaml", "a.yaml", renamed)).
		To(exit(1, lines(diffHeader, "- east shop User/ben ClusterRole/view ClusterPermission/p", "0 gained, 1 lost, 0 changed")))
}

func TestDiffDoesNotCallUnchangedWhatItCannotKnow(t *testing.T) {
	placement := func(spec string) string {
		return `{apiVersion: cluster.open-cluster-management.io/v1beta1, kind: Placement, metadata: {name: p, ` +
			`namespace: multi-tenant-operator}, spec: ` + spec + `}`
	}
	atlas := func(more string) string {
		return tenantOf("atlas", "spec: {quota: small, placementRefs: [{name: p}]"+more+"}")
	}
	g, hub := NewWithT(t), twoClusters.with(smallQuota, placement("{clusterSets: [a]}"), atlas(""),
		agentWork("east", "Tenant/atlas", binding{"a", "atlas-dev", "view", "ana", ""}))
	diff := func(file string) result { return hub.run(t, "diff -f a.yaml", "a.yaml", documents(file)) }
	g.Expect(diff(placement("{clusterSets: [a]}"))).To(exit(0, ""))
	g.Expect(diff(placement("{clusterSets: [a, b]}"))).To(exit(1,
		"? Tenant/atlas: Placement/multi-tenant-operator/p changes, and only OCM knows which clusters it will select\n"))
	g.Expect(diff(`{apiVersion: cluster.open-cluster-management.io/v1beta2, kind: ManagedClusterSetBinding, ` +
		`metadata: {name: b, namespace: multi-tenant-operator}, spec: {clusterSet: b}}`)).
		To(And(HaveField("Code", 1),
			HaveField("Out", HavePrefix("? Tenant/atlas: ManagedClusterSetBinding/multi-tenant-operator/b changes"))))
	withoutNamespace := documents(strings.Replace(placement("{clusterSets: [b]}"), ", namespace: multi-tenant-operator", "", 1))
	g.Expect(hub.run(t, "diff -f a.yaml -n multi-tenant-operator", "a.yaml", withoutNamespace)).To(HaveField("Code", 1))
	g.Expect(hub.run(t, "diff -f a.yaml -n other", "a.yaml", withoutNamespace)).To(exit(0, ""), "kubectl would make another Placement")
	g.Expect(diff(atlas(", sandbox: true, editors: {groups: [crew]}"))).To(exit(1,
		"? Tenant/atlas: only a cluster knows the members of the group crew, who each get a sandbox\n"))
	hub = twoClusters.with(smallQuota, tenantOf("atlas", "spec: {quota: small}"),
		agentWork("east", "Tenant/atlas", binding{"a", "atlas-dev", "view", "ana", ""}))
	g.Expect(diff(atlas(""))).To(And(HaveField("Code", 1),
		HaveField("Out", ContainSubstring("it is not selected for east, and keeps its access there"))))
}
