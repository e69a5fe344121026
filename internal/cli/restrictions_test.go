package cli

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestCheckRenderAndDiffKnowRestrictions(t *testing.T) {
	g := NewWithT(t)
	allowing := func(registry string) string {
		return tenantOf("atlas", "spec: {quota: small, namespaces: {withTenantPrefix: [dev]}, imageRegistries: {allowed: ["+registry+"]}}")
	}
	g.Expect(offline.run(t, "check -f a.yaml", "a.yaml", documents(smallQuota, allowing("quay.example/team"))).Out).To(And(
		ContainSubstring(`spec.imageRegistries.allowed[0]: "quay.example/team" is not a registry's host`), ContainSubstring(" 1 fault,")))
	g.Expect(offline.run(t, "render --guard -f a.yaml", "a.yaml", documents(smallQuota, allowing("quay.example"))).Out).To(And(
		ContainSubstring("fleetward.io/restrict-image-registries"), ContainSubstring("name: fleetward-tenant-image-registries")))

	const viewed = "spec: {quota: small, viewers: {users: [ana]}"
	hub, edited := twoClusters.with(smallQuota, tenantOf("atlas", viewed+"}")), tenantOf("atlas", viewed+", storageClasses: {}}")
	g.Expect(hub.run(t, "diff -f a.yaml --cluster east", "a.yaml", documents(edited)).Out).To(
		MatchRegexp(`\+ +east +\* +User/ana +ClusterRole/fleetward:classes:of:atlas`))
}

func TestDiffSaysWhatRestrictionsNewlyRefuseAndAllow(t *testing.T) {
	g := NewWithT(t)
	allowing := func(name, registries string) string {
		return tenantOf(name, "spec: {quota: small, imageRegistries: "+registries+"}")
	}
	network := func(fields string) string {
		return config("multi-tenant-operator", "spec: {tenantPolicies: {network: {"+fields+"}}}")
	}
	hub := twoClusters.with(smallQuota, network("disableIntraTenantNetworking: true, disableHostPorts: true"),
		allowing("atlas", "{allowed: [a.example]}"), allowing("lab", "{allowed: [a.example]}"),
		tenantOf("nowhere", "spec: {quota: small, placementRefs: []}"))
	diff := func(flags string, files ...string) result {
		return hub.run(t, "diff -f a.yaml "+flags, "a.yaml", documents(files...))
	}

	g.Expect(diff("", allowing("atlas", "{allowed: [b.example]}"), allowing("lab", "null"))).To(And(HaveField("ErrOut", Not(ContainSubstring("No change"))),
		exit(1, lines(
			`- Tenant atlas: imageRegistries: newly refused: registry "a.example"`,
			`+ Tenant atlas: imageRegistries: newly allowed: registry "b.example"`,
			`+ Tenant lab: imageRegistries: a protection goes, newly allowed: every registry`))))
	swapped := network("disableIntraTenantNetworking: false, disableHostPorts: true, disableNodePortServices: true")
	g.Expect(diff("", swapped)).To(exit(1, lines(
		"- Tenant atlas, lab: tenantPolicies.network.disableNodePortServices: newly refused: Services that open node ports",
		"+ Tenant atlas, lab: tenantPolicies.network.disableIntraTenantNetworking: a protection goes, newly allowed: "+
			"traffic from other tenants' pods")))
	g.Expect(diff("-o yaml", swapped).Out).To(ContainSubstring("effect: unprotected"))
	g.Expect(diff("", allowing("atlas", "{allowed: [a.example]}"))).To(exit(0, ""))
	g.Expect(diff("", tenantOf("new", "spec: {quota: small}")).Out).To(ContainSubstring("- Tenant new: tenantPolicies.network.disableHostPorts"))
	g.Expect(diff("--prune", allowing("atlas", "{allowed: [a.example]}")).Out).To(ContainSubstring("? Tenant/lab: the namespaces that it leaves behind keep"))
}
