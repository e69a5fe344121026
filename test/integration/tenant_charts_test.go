package integration

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	templatesv1alpha1 "github.com/fleetward/fleetward/api/templates/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/test/chartrepo"
)

// applyChart applies a Template whose chart binds some users. Its credentials are in the Secret of the test's name.
func (e *env) applyChart(group, address, secretNamespace, users string) {
	e.t.Helper()
	secret := fmt.Sprintf("name: %s, namespace: %q", e.name, secretNamespace)
	e.apply(`
apiVersion: %s.stakater.com/v1alpha1
kind: Template
metadata: {name: $name}
resources:
  helm:
    chart:
      repository: {name: kit, version: 1.0.0, repoUrl: %q, username: {%[3]s, key: user}, password: {%[3]s, key: password}}
    values: "users: [%[4]s]"
    setValues: [{name: color, value: "of ${tenant}"}]
`, group, address, secret, users)
}

func (e *env) applyChartSecret(namespace, password string) {
	e.t.Helper()
	e.apply("{apiVersion: v1, kind: Secret, metadata: {name: $name, namespace: %s}, stringData: {user: ann, password: %s}}", namespace, password)
}

func TestAChartLandsAndItsRepositoryHoldsUpNoRevocation(t *testing.T) {
	e := start(t)
	repository := chartrepo.Start(t, chartrepo.Team)
	repository.Require("ann", "sesame")
	const spec = `viewers: {users: [%s]}, namespaces: {withTenantPrefix: [%s]}, templateInstances: [%s]`
	const instance = "{spec: {template: $name, sync: true}}"
	tenant, dev, prod := tenantNamed(e.name), e.name+"-dev", e.name+"-prod"
	e.applyChartSecret(hubNamespace, "sesame")
	e.applyChart("tenantoperator", repository.URL, "", "bob, cy")
	e.applyTenant(spec, "vic, wes", "dev, prod", instance)
	e.expectReady(tenant)
	e.Expect(valueOf(dev, "settings")()).To(Equal(dev + " of " + e.name))
	e.Expect(boundIn(prod)()).To(ConsistOf("bob", "cy", "vic", "wes"))
	settings := get(e, configMapAt(dev, "settings"))

	// The hub has the chart, so an edit of the values needs no repository.
	sent := repository.Requests()
	repository.SetDown(true)
	e.applyChart("tenantoperator", repository.URL, "", "bob")
	e.Eventually(boundIn(dev)).Should(ConsistOf("bob", "vic", "wes"))
	e.Eventually(boundIn(prod)).Should(ConsistOf("bob", "vic", "wes"))
	e.expectReady(tenant)

	// Nor does it after a restart.
	e.hub.restart()
	e.applyChart("tenantoperator", repository.URL, "", "bob, dee")
	e.Eventually(boundIn(dev)).Should(ConsistOf("bob", "dee", "vic", "wes"))
	e.applyChart("tenantoperator", repository.URL, "", "bob")
	e.Eventually(boundIn(dev)).Should(ConsistOf("bob", "vic", "wes"))
	e.Eventually(boundIn(prod)).Should(ConsistOf("bob", "vic", "wes"))
	e.expectReady(tenant)
	e.Expect(repository.Requests()).To(Equal(sent))

	// If the hub has lost its copy too, the works stand in for the chart.
	e.Expect(admin.DeleteAllOf(ctx, &corev1.ConfigMap{}, client.InNamespace(hubNamespace), client.HasLabels{"fleetward.io/chart-archive"})).To(Succeed())
	e.hub.restart()
	warning := ContainElement(HaveField("Message", MatchRegexp("as they were last rendered.* 503")))
	e.Eventually(fetch(tenant)).Should(HaveField("Status.Conditions", warning))
	e.expectReady(tenant)
	e.applyTenant(spec, "vic", "dev, new", instance)
	e.Eventually(boundIn(dev)).Should(ConsistOf("bob", "vic"))
	e.Eventually(boundIn(prod)).Should(BeEmpty())
	e.expectStatus(tenant, "False ChartUnavailable", e.name+"-new", "503")
	e.Expect(get(e, settings).ResourceVersion).To(Equal(settings.ResourceVersion))

	e.applyTenant(spec, "vic", "dev", "")
	e.Eventually(exists(&rbacv1.RoleBinding{ObjectMeta: named(dev, e.name+"-team")})).Should(BeFalse())
	e.expectReady(tenant)
}

func TestAClusterInstanceGetsItsChartOnceTheHubHasTheCredentials(t *testing.T) {
	e := start(t)
	repository := chartrepo.Start(t, chartrepo.Team)
	repository.Require("ann", "sesame")
	elsewhere, instance := e.name+"-keys", &templatesv1alpha1.ClusterTemplateInstance{ObjectMeta: named("", e.name)}
	e.apply("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", elsewhere)
	e.applyChartSecret(elsewhere, "outdated")
	e.applyChart("templates", repository.OCI(), elsewhere, "bob")
	e.apply("{apiVersion: templates.stakater.com/v1alpha1, kind: ClusterTemplateInstance, metadata: {name: $name}, spec: {template: $name, sync: true}}")
	e.applyTenant("namespaces: {withTenantPrefix: [dev]}")
	says := func(phrase string) OmegaMatcher {
		return HaveField("Status.Conditions", ContainElement(HaveField("Message", ContainSubstring(phrase))))
	}

	role := "fleetward:" + e.name
	grant := [][]string{
		{"create", "role", role, "--verb=get,list,watch", "--resource=secrets", "--resource-name=" + e.name},
		{"create", "rolebinding", role, "--role=" + role, "--serviceaccount=" + hubNamespace + ":fleetward-hub"},
	}
	for _, args := range grant {
		e.Eventually(fetch(tenantNamed(e.name))).Should(says("kubectl -n " + elsewhere + " " + strings.Join(args, " ")))
	}
	for _, args := range grant {
		e.Expect(tryTool("kubectl", "", append(args, "--namespace="+elsewhere)...)).To(ContainSubstring("created"))
	}
	e.Eventually(fetch(instance)).Should(says("401 Unauthorized"))
	e.Expect(text.JSON(get(e, tenantNamed(e.name)).Status) + text.JSON(get(e, instance).Status)).NotTo(ContainSubstring("outdated"))

	e.applyChartSecret(elsewhere, "sesame")
	e.expectReady(tenantNamed(e.name))
	e.Expect(boundIn(e.name + "-dev")()).To(ConsistOf("bob"))
	e.Expect(text.JSON(e.worksOfSource("Tenant/" + e.name))).NotTo(ContainSubstring("sesame"))
}

func TestAChartThatIsNotRepeatableIsRefused(t *testing.T) {
	e := start(t)
	files := maps.Clone(chartrepo.Team)
	files["templates/password.yaml"] = "password: {{ randAlphaNum 16 }}"
	e.applyChartSecret(hubNamespace, "unused")
	e.applyChart("tenantoperator", chartrepo.Start(t, files).URL, "", "bob")
	e.applyTenant(`namespaces: {withTenantPrefix: [dev]}, ` + syncedKit)
	const reason = "not repeatable: it calls randAlphaNum"
	e.expectStatus(tenantNamed(e.name), "False InvalidTemplate", reason)
	e.Eventually(dependencySays(&v1alpha1.Template{ObjectMeta: named("", e.name)}, "Warning")).Should(ContainSubstring(reason))
	e.Expect(exists(configMapAt(e.name+"-dev", "settings"))()).To(BeFalse())
}
