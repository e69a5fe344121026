package integration

import (
	"bytes"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/internal/cli"
)

func TestAQuotaSaysWhetherItIsReadyAndWhyNot(t *testing.T) {
	e := start(t)
	quota := &v1beta1.Quota{ObjectMeta: named("", e.name)}
	e.applyPodQuota(e.name, "many")
	e.apply(`{apiVersion: tenantoperator.stakater.com/v1beta2, kind: Tenant, metadata: {name: $name},
		spec: {quota: $name, owners: {users: [olga]}, namespaces: {withTenantPrefix: [dev, prod]}}}`)
	const cause = `"many" is not an amount`
	e.Eventually(fetch(quota)).Should(HaveField("Status.Ready", HaveValue(BeFalse())))
	e.Expect(dependencySays(quota, "Ready")()).To(saying("False InvalidQuota", cause))

	e.Eventually(func(g Gomega) {
		var out bytes.Buffer
		cli.Run(ctx, []string{"status", "--kubeconfig", cluster.Kubeconfig}, genericiooptions.IOStreams{Out: &out, ErrOut: &out})
		g.Expect(out.String()).To(And(ContainSubstring("waiting for the Quota"), Not(ContainSubstring("RoleBinding"))))
		g.Expect(strings.Count(out.String(), cause)).To(Equal(1), out.String())
	}).Should(Succeed())

	e.applyPodQuota(e.name, "5")
	e.Eventually(fetch(quota)).Should(HaveField("Status.Ready", HaveValue(BeTrue())))
	// An earlier release wrote the same conditions, and no such field.
	e.Expect(admin.Status().Patch(ctx, quota, mergePatch(`{"status": {"ready": null}}`))).To(Succeed())
	e.hub.restart()
	e.Eventually(fetch(quota)).Should(HaveField("Status.Ready", HaveValue(BeTrue())))
}
