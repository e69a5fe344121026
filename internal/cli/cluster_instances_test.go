package cli

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func inNewerGroup(template string) string {
	return strings.Replace(template, "tenantoperator.stakater.com", "templates.stakater.com", 1)
}

func clusterInstance(name, fields string) string {
	return `{apiVersion: templates.stakater.com/v1alpha1, kind: ClusterTemplateInstance, metadata: {name: ` + name + `}, ` + fields + `}`
}

const (
	viewsAna = `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: team}, ` +
		`roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: User, name: ana}]}`
	ofKit = "spec: {template: kit, sync: true}"
)

var plainAtlas = tenantOf("atlas", "spec: {quota: small, namespaces: {withTenantPrefix: [dev]}}")

func TestRenderAndDiffKnowClusterInstances(t *testing.T) {
	g := NewWithT(t)
	printing := strings.Replace(kit(), "manifests: []", `gotemplate: '`+strings.Replace(viewsAna, "ana", `"{{ upper .tenant }}"`, 1)+`'`, 1)
	files := documents(inNewerGroup(printing), clusterInstance("base", ofKit))
	g.Expect(offline.run(t, "render -f a.yaml -f b.yaml", "a.yaml", files, "b.yaml", documents(smallQuota, plainAtlas)).Out).
		To(ContainSubstring("name: ATLAS"))
	g.Expect(twoClusters.with(smallQuota, plainAtlas).run(t, "diff --cluster east -f a.yaml", "a.yaml", files)).To(exit(1, lines(diffHeader,
		"+ east atlas-dev User/ATLAS ClusterRole/view Tenant/atlas", "1 gained, 0 lost, 0 changed")))
}

func TestDiffPrunesAClusterInstanceThatTheFilesOmit(t *testing.T) {
	g, base := NewWithT(t), clusterInstance("base", ofKit)
	const record = `annotations: {fleetward.io/cluster-instances: '[{"madeFor": "template/kit/digest@base"}]'}`
	hub := twoClusters.with(smallQuota, kit(viewsAna), base, strings.Replace(plainAtlas, "name: atlas", "name: atlas, "+record, 1))
	g.Expect(hub.run(t, "diff --cluster east --prune -f a.yaml", "a.yaml", documents(plainAtlas))).To(exit(1, lines(diffHeader,
		"- east atlas-dev User/ana ClusterRole/view Tenant/atlas", "0 gained, 1 lost, 0 changed")))
	g.Expect(hub.run(t, "diff --prune -f a.yaml", "a.yaml", documents(plainAtlas, base))).To(exit(0, ""))
	g.Expect(hub.run(t, "diff -f a.yaml", "a.yaml", documents(plainAtlas))).To(exit(0, ""))
}

func TestDiffShowsWhatAMoveToTheNewerGroupChanges(t *testing.T) {
	g, hub := NewWithT(t), twoClusters.with(smallQuota, kit(viewsAna), usingKit("dev", "template: kit, sync: true"))
	g.Expect(hub.run(t, "diff -f a.yaml", "a.yaml", documents(inNewerGroup(kit(viewsAna))))).To(exit(0, ""))
	g.Expect(hub.run(t, "diff -f a.yaml", "a.yaml", documents(inNewerGroup(kit(denyAll)))).Out).To(ContainSubstring("- east atlas-dev User/ana"))
}

func TestCheckKnowsBothGroupsAndClusterInstances(t *testing.T) {
	other := strings.Replace(kit(strings.Replace(viewsAna, "ana", "ben", 1)), "name: kit", "name: other", 1)
	for _, c := range []struct {
		files          []string
		says, endsWith string
	}{
		{[]string{kit(denyAll), inNewerGroup(kit(denyAll))}, "this copy can be deleted", "0 faults, 1 warning"},
		{[]string{kit(denyAll), inNewerGroup(kit(viewsAna))}, "templates.stakater.com counts, and differs", "1 fault, 0 warnings"},
		{[]string{clusterInstance("base", ofKit)}, "it may be on the hub", "0 faults, 0 warnings"},
		{[]string{kit(denyAll), clusterInstance("base", "spec: {template: kit}, parameters: [{name: tenant}]")},
			"ClusterTemplateInstance/base: spec: the parameter tenant is built in", "1 fault, 0 warnings"},
		{[]string{strings.Replace(kit(), "manifests: []", "gotemplate: '{{ uuidv4 }}'", 1)},
			"resources.gotemplate: line 1:3: the function uuidv4 is refused", "1 fault, 0 warnings"},
		{[]string{kit(viewsAna), other, clusterInstance("a", ofKit), clusterInstance("b", "spec: {template: other}")},
			"is taken by ClusterTemplateInstance a", "1 fault, 2 warnings"},
	} {
		out := offline.run(t, "check -f a.yaml", "a.yaml", documents(append(c.files, smallQuota, plainAtlas)...)).Out
		NewWithT(t).Expect(out).To(And(ContainSubstring(c.says), HaveSuffix(c.endsWith+"\n")))
	}
}

func TestStatusShowsAClusterInstancesFailingClusters(t *testing.T) {
	g := NewWithT(t)
	hub := twoClusters.with(inNewerGroup(kit(denyAll)), clusterInstance("base", ofKit+`, status: {
		conditions: [{type: Ready, status: "False", reason: Forbidden, message: "east: refused"}],
		clusters: [{name: east, ready: "False", reason: Forbidden, message: "tenant atlas: refused"}]}`))
	g.Expect(hub.run(t, "status clustertemplateinstance/base").Out).To(MatchRegexp(`(?s)east.*tenant atlas: refused`))
	g.Expect(hub.run(t, "status template/kit").Out).To(ContainSubstring("Template.templates/kit"))
}
