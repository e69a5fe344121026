package cli

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func TestCheckWarnsOfMistakesOnTheirLines(t *testing.T) {
	got := offline.run(t, "check -f a.yaml", "a.yaml", lines(
		"apiVersion: tenantoperator.stakater.com/v1beta1",
		"kind: Quota",
		"metadata: {name: small}",
		"spec:",
		"  resourcequota:",
		"    hard:",
		"      count/nodes: 3",
		"      requests.memory: 4m",
		"---",
		"apiVersion: tenantoperator.stakater.com/v1alpha1",
		"kind: Template",
		"metadata: {name: kit}",
		"resources: {manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}]}",
		"parameters:",
		"  - name: SIZE",
		"---",
		"apiVersion: tenantoperator.stakater.com/v1beta2",
		"kind: Tenant",
		"metadata: {name: atlas}",
		"spec:",
		"  quota: small",
		"  namespaces: {withTenantPrefix: [web]}",
		"  editors: {groups: ['system:authenticated']}",
		"  specificMetadata: [{namespaces: [web], labels: {tier: front}}]",
		"  templateInstances:",
		"    - spec: {template: kit}",
		"      selector: {matchLabels: {tier: front}}",
	))
	NewWithT(t).Expect(got).To(exit(0, lines(
		"a.yaml:7: warning: Quota/small: spec.resourcequota.hard.count/nodes: it limits nothing, "+
			"since nodes are cluster-scoped and a quota counts only what is in namespaces",
		"a.yaml:8: warning: Quota/small: spec.resourcequota.hard.requests.memory: m means thousandths, "+
			"so 4m is about 0.004 bytes; use Mi or Gi",
		"a.yaml:15: warning: Template/kit: parameters[0].name: no manifest uses ${SIZE}",
		"a.yaml:23: warning: Tenant/atlas: spec.editors.groups[0]: system:authenticated is everybody who can log in, "+
			"and every service account, and all of them get the rights of the tenant's editors",
		`a.yaml:24: warning: Tenant/atlas: spec.specificMetadata[0].namespaces[0]: the tenant has no namespace web, `+
			`so nothing is set unless one of that name joins it: did you mean "atlas-web"?`,
		`a.yaml:27: warning: Tenant/atlas: spec.templateInstances[0].selector: it picks none of the tenant's `+
			`namespaces, so nothing is made of Template kit until one matches "tier in (front)"`,
		"3 objects checked: 0 faults, 6 warnings")))
}

func TestWhatEveryClusterWouldRefuseIsAFault(t *testing.T) {
	listing := func(fields string) string {
		return tenantOf("atlas", "spec: {quota: small, namespaces: {withTenantPrefix: [web]}, "+fields+"}")
	}
	for document, finding := range map[string]string{
		listing("commonMetadata: {labels: {pod-security.kubernetes.io/audit: " +
			"strict}}"): "spec.commonMetadata: ",
		listing("specificMetadata: [{namespaces: [atlas-web], labels: {a: '{{ TENANT.USERNAME " +
			"}}'}}]"): "spec.namespaces.withTenantPrefix[0]: Namespace atlas-web: the value of label",
		`{apiVersion: tenantoperator.stakater.com/v1beta1, kind: Quota, metadata: {name: q}, ` +
			`spec: {resourcequota: {hard: {request.cpu: 1}}}}`: "spec.resourcequota.hard.request.cpu: ",
		`{apiVersion: tenantoperator.stakater.com/v1alpha1, kind: Template, metadata: {name: t}, ` +
			`resources: {manifests: [{apiVersion: v1, kind: Service, metadata: {name: Web}}]}}`: "resources.manifests[0].metadata.name: ",
	} {
		NewWithT(t).Expect(offline.run(t, "check -f a.yaml", "a.yaml", documents(document))).
			To(And(HaveField("Code", 1),
				HaveField("Out", And(ContainSubstring(finding), ContainSubstring(": 1 fault, 0 warnings")))), document)
	}
}

func TestEveryKindOfBindingMayLeaveOutTheGroupOfItsRole(t *testing.T) {
	const grant = "roleRef: {kind: ClusterRole, name: view}, subject: {kind: User, name: ana}"
	NewWithT(t).Expect(offline.run(t, "check -f a.yaml", "a.yaml", documents(
		permission("east", "a", "spec: {clusterRoleBinding: {"+grant+"}}"),
		permission("east", "b", "spec: {clusterRoleBindings: [{"+grant+"}], roleBindings: [{namespace: shop, "+grant+"}]}"),
	))).To(exit(0, "2 objects checked: 0 faults, 0 warnings\n"))
}

func TestTheExamplesHaveNoWarnings(t *testing.T) {
	g := NewWithT(t)
	paths, err := filepath.Glob("../../examples/*/*.yaml")
	g.Expect(paths, err).NotTo(BeEmpty())
	var contents []string
	for _, path := range paths {
		content, err := os.ReadFile(path)
		g.Expect(err).NotTo(HaveOccurred())
		contents = append(contents, string(content))
	}
	for i, content := range contents {
		got := offline.run(t, "check --skip-charts -f a.yaml", "a.yaml", content)
		if filepath.Base(paths[i]) == "unsupported.yaml" {
			g.Expect(got.Out).To(ContainSubstring(" 0 faults, "))
			continue
		}
		// An example with an AppProject needs the IntegrationConfig of another.
		g.Expect(got.Out).To(Or(HaveSuffix(" 0 faults, 0 warnings\n"),
			MatchRegexp(`^(.*(: note: |no AppProject is made).*\n)+.* 0 faults, \d warnings?\n$`)), paths[i])
	}
}
