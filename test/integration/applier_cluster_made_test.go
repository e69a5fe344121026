package integration

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
)

func havePullSecrets(names ...string) OmegaMatcher {
	return WithTransform(func(account *corev1.ServiceAccount) (found []string) {
		for _, secret := range account.ImagePullSecrets {
			found = append(found, secret.Name)
		}
		return found
	}, ConsistOf(names))
}

func TestATemplateAddsToWhatKubernetesMakesAndTakesOnlyThatAway(t *testing.T) {
	for _, sync := range []bool{true, false} {
		t.Run(fmt.Sprint("sync ", sync), func(t *testing.T) {
			e := start(t)
			tenant, dev := tenantNamed(e.name), e.name+"-dev"
			account, certificates := &corev1.ServiceAccount{ObjectMeta: named(dev, "default")}, configMapAt(dev, "kube-root-ca.crt")
			e.applyTenant(`namespaces: {withTenantPrefix: [dev]}`)
			e.Eventually(exists(account)).Should(BeTrue())
			e.Eventually(exists(certificates)).Should(BeTrue())
			e.patch(account, `{"metadata": {"labels": {"theirs": "x"}}, "imagePullSecrets": [{"name": "theirs"}, {"name": "both"}]}`)
			accountBefore, certificatesBefore := get(e, account), get(e, certificates)

			e.applyTemplate(e.name, `{apiVersion: v1, kind: ConfigMap, metadata: {name: kube-root-ca.crt, labels: {ours: x}}}`,
				`{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, annotations: {ours: x}},
				automountServiceAccountToken: false, imagePullSecrets: [{name: registry}, {name: both}]}`)
			e.applyTenant(`namespaces: {withTenantPrefix: [dev, new]}, templateInstances: [{spec: {template: $name, sync: %t}}]`, sync)
			e.expectReady(tenant)
			added := And(havePullSecrets("registry", "both", "theirs"), HaveField("AutomountServiceAccountToken", HaveValue(BeFalse())))
			e.Expect(get(e, account)).To(added)
			e.Expect(get(e, certificates)).To(And(HaveField("Labels", HaveKey("ours")), HaveField("Data", certificatesBefore.Data)))
			inNew := &corev1.ServiceAccount{ObjectMeta: named(e.name+"-new", "default")}
			e.Expect(get(e, inNew)).To(havePullSecrets("registry", "both"))
			e.delete(inNew)
			e.Eventually(fetch(inNew)).Should(havePullSecrets("registry", "both"))
			if sync {
				expectRepairOf(e, admin, account, `{"imagePullSecrets": [{"name": "theirs"}, {"name": "both"}]}`, added)
			}

			e.applyTenant(`namespaces: {withTenantPrefix: [dev, new]}`)
			e.expectReady(tenant)
			e.Expect(get(e, account)).To(And(havePullSecrets("theirs", "both"), HaveField("UID", accountBefore.UID), HaveField("AutomountServiceAccountToken", BeNil()),
				HaveField("Labels", accountBefore.Labels), HaveField("Annotations", BeEmpty())))
			e.Expect(get(e, certificates)).To(And(HaveField("UID", certificatesBefore.UID), HaveField("Data", certificatesBefore.Data),
				HaveField("Labels", BeEmpty()), HaveField("Annotations", certificatesBefore.Annotations)))
			e.Expect(get(e, inNew)).To(havePullSecrets())
		})
	}
}

func TestTheAccountBuilderIsTheClustersOnlyOnOpenShift(t *testing.T) {
	e := start(t)
	tenant, builder := tenantNamed(e.name), &corev1.ServiceAccount{ObjectMeta: named(e.name+"-dev", "builder")}
	e.applyTenant(`namespaces: {withTenantPrefix: [dev]}`)
	e.expectReady(tenant)
	e.apply(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: builder, namespace: $name-dev}, imagePullSecrets: [{name: dockercfg}]}`)
	e.applyTemplate(e.name, `{apiVersion: v1, kind: ServiceAccount, metadata: {name: builder}, imagePullSecrets: [{name: registry}]}`)
	e.applyTenant(`namespaces: {withTenantPrefix: [dev]}, ` + syncedKit)
	e.expectStatus(tenant, "False ConflictWithLocalObject")

	e.patch(namespaceNamed(builder.Namespace), `{"metadata": {"annotations": {"openshift.io/sa.scc.uid-range": "1000/1000"}}}`)
	e.expectReady(tenant)
	e.Expect(get(e, builder)).To(havePullSecrets("registry", "dockercfg"))

	e.applyTemplate(e.name, `{apiVersion: v1, kind: ServiceAccount, metadata: {name: builder}}`)
	e.Eventually(fetch(builder)).Should(havePullSecrets("dockercfg"))

	e.applyTemplate(e.name, plainConfigMap("openshift-service-ca.crt"))
	e.expectStatus(tenant, "False Invalid", "the cluster writes the data of this ConfigMap")
	e.Expect(get(e, builder)).To(And(havePullSecrets("dockercfg"), HaveField("Labels", BeEmpty())))
}
