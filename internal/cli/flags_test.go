package cli

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestAFlagThatCannotActIsRefused(t *testing.T) {
	g, files := NewWithT(t), []string{"a.yaml", documents(smallQuota), "config", "{apiVersion: v1, kind: Config}"}
	for command, cause := range map[string]string{
		"check -f a.yaml --as ana":                          "--as has no effect on check",
		"render -f a.yaml --hub-namespace x":                "--hub-namespace has no effect on render",
		"check -f a.yaml --kubeconfig absent":               "reading the kubeconfig",
		"check -f a.yaml --kubeconfig config --context hub": `no context "hub"`,
		"check -f a.yaml --recursive=false":                 "cannot be turned off",
		"version -n x":                                      "--namespace has no effect on version",
		"completion bash --context x":                       "--context has no effect",
		"status --config-namespace x":                       "--config-namespace has no effect on status",
		"status --cache-dir x":                              "unknown flag",
		"status tenant -n east":                             "a Tenant is in no namespace",
		"status tenant/east/atlas":                          "a Tenant is in no namespace",
		"status clusterpermission/east/fine -n west":        "different namespaces",
		"status quota --cluster east":                       "--cluster has no effect on the kind Quota",
		"status --cluster=":                                 "--cluster needs a name",
		"status --cluster east --cluster west":              `already has "east"`,
		"access --user ana --user ben":                      `already has "ana"`,
		"access -n shop -n tools":                           `already has "shop"`,
		"access --namespace=":                               "--namespace needs a name",
		"access --config-namespace BAD_NS":                  "cannot be a namespace's name",
		"access -n shop,tools":                              "cannot be a namespace's name",
		"diff --takeover -n east":                           "use --cluster",
		"diff --takeover --config-namespace x":              "--config-namespace has no effect on diff --takeover",
	} {
		g.Expect(inUse.run(t, command, files...)).To(fail(cause), command)
	}
	g.Expect(offline.run(t, "check -R -f a.yaml -n east --config-namespace x --kubeconfig config", files...)).To(HaveField("Code", 0))
	g.Expect(offline.run(t, "check --help").Out).To(And(ContainSubstring("--context"), Not(ContainSubstring("--token"))))
	g.Expect(offline.run(t, "access --help").Out).To(ContainSubstring("--token"))
}

func TestAccessInANamespaceIncludesWhatHoldsAcrossTheCluster(t *testing.T) {
	hub := inUse.with(permission("east", "wide", "spec: {clusterRoleBinding: {roleRef: {kind: ClusterRole, name: view}, subject: {kind: User, name: ben}}}"))
	NewWithT(t).Expect(hub.run(t, "access -n tools")).To(exit(0, lines("CLUSTER NAMESPACE SUBJECT ROLE SOURCE STATE",
		"east * User/ben ClusterRole/view ClusterPermission/wide Pending the hub has yet to deliver it",
		"east tools User/ana ClusterRole/view ManifestWork/by-hand Applied")))
}
