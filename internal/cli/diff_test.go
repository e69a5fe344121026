package cli

import (
	"testing"

	. "github.com/onsi/gomega"
)

const diffHeader = " CLUSTER NAMESPACE SUBJECT ROLE SOURCE"

var twoClusters = hubWith(managedCluster("east"), managedCluster("west"), managedCluster("bare"), addonOn("east"), addonOn("west"), heartbeat("east", 0), heartbeat("west", 0))

func TestDiffOfPermissions(t *testing.T) {
	ownRole := func(verbs string) string {
		return permission("east", "own", `spec: {clusterRole: {rules: [{apiGroups: [""], resources: [secrets], verbs: [`+verbs+`]}]}, clusterRoleBinding: {subject: {kind: Group, name: ops}}}`)
	}
	hub := twoClusters.with(ownRole("get, watch"),
		permission("east", "z", binds(entry("shared", "shop", "view", "ana"))), agentWork("east", "ClusterPermission/z", binding{"shared", "shop", "view", "ana", ""}),
		permission("east", "twin", binds(entry("", "shop", "view", "ana"))))
	for name, c := range map[string]struct {
		flags, file string
		rows        []string
		warning     string
	}{
		"a rename":             {"", permission("east", "z", binds(entry("other", "shop", "view", "ana"))), nil, ""},
		"given twice":          {"", permission("east", "z", binds()), nil, ""},
		"a name that is held":  {"", permission("east", "a", binds(entry("shared", "shop", "admin", "eve"))), nil, "the name is held by ClusterPermission/z"},
		"no such cluster":      {"", permission("north", "a", binds(entry("", "shop", "admin", "eve"))), nil, "there is no ManagedCluster north"},
		"an invalid entry":     {"", permission("west", "a", binds(entry("", "SHOP", "admin", "eve"))), nil, "is not a namespace name"},
		"without the addon":    {"", permission("bare", "a", binds(entry("", "shop", "admin", "eve"))), []string{diffHeader, "+ bare shop User/eve ClusterRole/admin ClusterPermission/a", "1 gained, 0 lost, 0 changed"}, ""},
		"on the other cluster": {"--cluster east", permission("bare", "a", binds(entry("", "shop", "admin", "eve"))), nil, ""},
		"a role's rules": {"", ownRole("get, delete"), []string{diffHeader + " RIGHTS",
			"~ east * Group/ops ClusterRole/own ClusterPermission/own gains delete secrets; loses watch secrets", "0 gained, 0 lost, 1 changed"}, ""},
		"pruned": {"--prune", ownRole("watch, get"), []string{diffHeader,
			"- east shop User/ana ClusterRole/view ClusterPermission/twin,ClusterPermission/z", "0 gained, 1 lost, 0 changed"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			want := exit(0, "")
			if c.rows != nil {
				want = exit(1, lines(c.rows...))
			}
			NewWithT(t).Expect(hub.run(t, "diff -f a.yaml "+c.flags, "a.yaml", documents(c.file))).To(And(want, HaveField("ErrOut", ContainSubstring(c.warning))))
		})
	}
	NewWithT(t).Expect(hub.run(t, "diff -f a.yaml", "a.yaml", documents(permission("east", "z", "spec: {rolebindings: []}")))).To(fail("would refuse"))
}

func TestDiffOfTenantsFollowsClustersConfigAndQuota(t *testing.T) {
	atlas := func(more string) string {
		return tenantOf("atlas", "spec: {namespaces: {withTenantPrefix: [dev]}, "+more+"}")
	}
	hub := twoClusters.with(smallQuota, atlas("quota: small, viewers: {users: [ana]}"),
		config("elsewhere", "spec: {}, status: {"+ready("True", "Valid", "")+"}"),
		`{apiVersion: fleetward.io/v1alpha1, kind: TenantReport, metadata: {name: atlas, namespace: fleetward-west}, status: {namespaces: [{name: joined, uid: u, origin: joined}]}}`,
		`{apiVersion: cluster.open-cluster-management.io/v1beta1, kind: Placement, metadata: {name: p, namespace: elsewhere}, status: {numberOfSelectedClusters: 1}}`,
		`{apiVersion: cluster.open-cluster-management.io/v1beta1, kind: PlacementDecision, metadata: {name: d, namespace: elsewhere, labels: {cluster.open-cluster-management.io/placement: p}},
			status: {decisions: [{clusterName: east}]}}`)
	diff := func(file string) result { return hub.run(t, "diff -f a.yaml", "a.yaml", documents(file)) }
	g := NewWithT(t)
	g.Expect(diff(atlas("quota: small, viewers: {users: [ana]}, placementRefs: [{name: p}]"))).To(exit(1, lines(diffHeader,
		"- west atlas-dev User/ana ClusterRole/view Tenant/atlas", "- west joined User/ana ClusterRole/view Tenant/atlas", "0 gained, 2 lost, 0 changed")))
	g.Expect(diff(config("elsewhere", "spec: {accessControl: {rbac: {tenantRoles: {default: {viewer: {clusterRoles: [view, audit]}}}}}}"))).To(exit(1, lines(diffHeader,
		"+ east atlas-dev User/ana ClusterRole/audit Tenant/atlas", "+ west atlas-dev User/ana ClusterRole/audit Tenant/atlas",
		"+ west joined User/ana ClusterRole/audit Tenant/atlas", "3 gained, 0 lost, 0 changed")))
	g.Expect(diff(tenantOf("borealis", "spec: {quota: absent, viewers: {users: [eve]}, namespaces: {withTenantPrefix: [dev]}}"))).
		To(And(exit(0, ""), HaveField("ErrOut", ContainSubstring(`there is no Quota "absent"`))), "members wait for their quota")
}

func TestTakeoverComparesWithWhatTheIncumbentGotApplied(t *testing.T) {
	const refusal = `RoleBinding "x" is invalid: roleRef: cannot change roleRef`
	hub := hubWith(managedCluster("east"),
		permission("east", "fine", binds(entry("", "a", "view", "ana"))), incumbentWork("east", "fine", binding{"fine", "a", "view", "ana", ""}),
		permission("east", "waiting", binds(entry("", "b", "view", "ana"))), incumbentWork("east", "waiting", binding{"waiting", "b", "view", "ana", `namespaces "b" not found`}),
		permission("east", "roles", binds(entry("", "c", "view", "ana"), entry("", "c", "edit", "ben"))),
		incumbentWork("east", "roles", binding{"roles", "c", "view", "ana", refusal}, binding{"roles", "c", "edit", "ben", ""}),
		permission("east", "subjects", binds(entry("", "d", "view", "ana"), entry("", "d", "view", "ben"))),
		incumbentWork("east", "subjects", binding{"subjects", "d", "view", "ana", ""}, binding{"subjects", "d", "view", "ben", ""}),
		permission("east", "demoted", binds(entry("", "e", "view", "ana"))), incumbentWork("east", "demoted", binding{"demoted", "e", "view", "ana", refusal}),
		permission("east", "emptied", binds()), incumbentWork("east", "emptied", binding{"emptied", "f", "admin", "ana", ""}),
		permission("east", "unbuilt", binds(entry("", "g", "view", "ana"))),
		workOf("name: unrelated, namespace: east", binding{"other", "h", "admin", "eve", ""}))
	NewWithT(t).Expect(hub.run(t, "diff --takeover")).To(exit(1, lines(diffHeader,
		"+ east c User/ana ClusterRole/view ClusterPermission/roles",
		"+ east d User/ana ClusterRole/view ClusterPermission/subjects",
		"- east e User/ana (an earlier role) ClusterPermission/demoted",
		"+ east e User/ana ClusterRole/view ClusterPermission/demoted",
		"- east f User/ana ClusterRole/admin ClusterPermission/emptied",
		"+ east g User/ana ClusterRole/view ClusterPermission/unbuilt",
		"4 gained, 2 lost, 0 changed")))
}
