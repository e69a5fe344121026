package cli

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestDiffSaysThatATakeOverRemovesAccess(t *testing.T) {
	const config = `{apiVersion: tenantoperator.stakater.com/v1beta1, kind: IntegrationConfig, ` +
		`metadata: {name: tenant-operator-config, namespace: multi-tenant-operator}, spec: {takeOverMTO: true}}`
	hub := twoClusters.with(smallQuota, kit(denyAll), usingKit("dev", "template: kit"))
	NewWithT(t).Expect(hub.run(t, "diff -f a.yaml", "a.yaml", documents(config))).
		To(And(HaveField("Code", 1), HaveField("Out", ContainSubstring("only through Multi Tenant Operator's bindings, Groups and AppProjects loses it"))))
}

func TestCheckRenderAndDiffKnowCopies(t *testing.T) {
	const copying = `{apiVersion: tenantoperator.stakater.com/v1alpha1, kind: Template, metadata: {name: kit}, ` +
		`resources: {resourceMappings: {secrets: [{name: pull, namespace: default}]}}}`
	g, tenant := NewWithT(t), usingKit("dev", "template: kit")
	files := documents(smallQuota, copying, tenant)
	g.Expect(offline.run(t, "check -f a.yaml", "a.yaml", files)).To(HaveField("Out", ContainSubstring("0 faults, 0 warnings")))
	g.Expect(offline.run(t, "render -f a.yaml", "a.yaml", files).raw).
		To(And(ContainSubstring("fleetward.io/copy-of: default"), Not(ContainSubstring("refusal"))))
	g.Expect(offline.run(t, "check -f a.yaml", "a.yaml", strings.Replace(files, "namespace: default", "namespace: free", 1))).
		To(And(HaveField("Code", 1), HaveField("Out", ContainSubstring("Secret free/pull is not copied"))))
	g.Expect(twoClusters.with(smallQuota, kit(denyAll), tenant).run(t, "diff -f a.yaml", "a.yaml", documents(copying))).
		To(And(HaveField("Code", 1), HaveField("Out", ContainSubstring("its members can read copies of the Secret default/pull"))))
}
