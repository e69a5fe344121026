package cli

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func instanceSelecting(labels string) string {
	return clusterInstance("base", "spec: {template: kit, sync: true, selector: {matchLabels: {"+labels+"}}}")
}

func TestDiffNamesTheProtectionsAndCopiesThatGo(t *testing.T) {
	const limits = `{apiVersion: v1, kind: LimitRange, metadata: {name: caps}, spec: {limits: []}}`
	template := func(manifests ...string) string {
		return strings.Replace(kit(manifests...), "resources: {", "resources: {resourceMappings: {secrets: [{name: pull, namespace: default}]}, ", 1)
	}
	atlas := tenantOf("atlas", "spec: {quota: small, namespaces: {withTenantPrefix: [dev, prod]}}")
	files := []string{smallQuota, atlas, template(denyAll, limits), instanceSelecting("stakater.com/tenant: atlas")}
	g, hub := NewWithT(t), twoClusters.with(files...).with(deliveredTo(t, "east", "", files...), deliveredTo(t, "west", "", files...))
	diff := func(file string) result { return hub.run(t, "diff -f a.yaml", "a.yaml", documents(file)) }
	goes := func(object, namespaces string) string {
		return "- Tenant atlas: " + object + " is deleted from " + namespaces + " on east, west"
	}
	const both = "atlas-dev, atlas-prod"
	g.Expect(diff(atlas)).To(exit(0, ""))
	g.Expect(diff(instanceSelecting("stakater.com/tenant: atlsa"))).To(exit(1,
		lines(goes("LimitRange caps", both), goes("NetworkPolicy deny", both), goes("Secret pull", both))))
	g.Expect(diff(template(limits))).To(exit(1, lines(goes("NetworkPolicy deny", both))))
	g.Expect(diff(plainAtlas)).To(exit(1, lines(goes("Secret pull", "atlas-prod"))), "a released namespace keeps its protections")
}

func TestACompleteCheckWarnsOfAnInstanceThatSelectsNothing(t *testing.T) {
	g := NewWithT(t)
	check := func(flags, labels string) string {
		return offline.run(t, "check -f a.yaml "+flags, "a.yaml", documents(smallQuota, plainAtlas, kit(denyAll), instanceSelecting(labels))).Out
	}
	for _, mistyped := range []string{"stakater.com/knid: dev", "stakater.com/tenant: atlsa"} {
		g.Expect(check("--complete", mistyped)).To(ContainSubstring("ClusterTemplateInstance/base: spec.selector: it picks none"))
		g.Expect(check("", mistyped)).To(HaveSuffix("0 faults, 0 warnings\n"))
	}
	g.Expect(check("--complete", "stakater.com/kind: dev")).To(HaveSuffix("0 faults, 0 warnings\n"))
}
