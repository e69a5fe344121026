package cli

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// selectsTier returns a permission that lets some users view the cluster's namespaces of one tier.
func selectsTier(tier string, users ...string) string {
	var entries []string
	for _, user := range users {
		selector := "clusterNamespaceSelector: {matchLabels: {tier: " + tier + "}}"
		entries = append(entries, strings.Replace(entry("team", "shop", "view", user), "namespace: shop", selector, 1))
	}
	return permission("east", "team", binds(entries...))
}

const goldIsVault = `{apiVersion: fleetward.io/v1alpha1, kind: NamespaceReport, metadata: {name: team, namespace: fleetward-east},
	status: {answers: [{selector: tier=gold, namespaces: [vault]}]}}`

func TestThePluginSaysWhatOnlyTheClusterKnows(t *testing.T) {
	g := NewWithT(t)
	stored := withAgent.with(selectsTier("gold", "ann"))
	answered := stored.with(goldIsVault)
	const unknown = "only east knows which namespaces spec.roleBindings[0].clusterNamespaceSelector picks"
	output := func(hub fakeHub, command string) string {
		got := hub.run(t, command)
		return got.Out + got.ErrOut
	}
	given := func(hub fakeHub, command, file string) string {
		got := hub.run(t, command+" -f a.yaml", "a.yaml", file)
		return got.Out + got.ErrOut
	}

	g.Expect(output(answered, "access")).To(And(ContainSubstring("east vault User/ann"), Not(ContainSubstring(unknown))))
	g.Expect(output(stored, "access")).To(ContainSubstring(unknown))
	g.Expect(given(answered, "diff", selectsTier("gold", "ann", "bob"))).To(ContainSubstring("+ east vault User/bob"))
	g.Expect(given(answered, "diff", selectsTier("silver", "ann"))).To(ContainSubstring(unknown))
	g.Expect(given(hubWith(managedCluster("east")), "diff", selectsTier("gold", "ann"))).To(ContainSubstring("until the addon is enabled"))

	g.Expect(given(offline, "render --cluster east", selectsTier("gold", "ann"))).To(ContainSubstring("only the cluster's agent knows"))
	empty := strings.Replace(selectsTier("gold", "ann"), "{matchLabels: {tier: gold}}", "{}", 1)
	g.Expect(given(offline, "check", empty)).To(ContainSubstring("it is empty, and picks nothing"))
}
