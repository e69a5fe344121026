package e2e

import (
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
)

func readYAML(pattern string, each func(file string, content []byte)) {
	GinkgoHelper()
	files, err := filepath.Glob(pattern)
	Expect(err).NotTo(HaveOccurred())
	Expect(files).NotTo(BeEmpty())
	for _, file := range files {
		content, err := os.ReadFile(file)
		Expect(err).NotTo(HaveOccurred())
		each(filepath.Base(file), content)
	}
}

var _ = Describe("The API", func() {
	permissionYAML := func(name, specYAML string) string {
		return "{apiVersion: rbac.open-cluster-management.io/v1alpha1, kind: ClusterPermission, metadata: {name: " + name +
			", namespace: " + cluster1.name + "}, spec: " + specYAML + "}"
	}
	apply := func(document string, flags ...string) error {
		_, err := hub.kubectl("---\n"+document, append([]string{"apply", "-f", "-"}, flags...)...)
		return err
	}

	It("ships only CRDs that are structural, approved and named without conflict", func() {
		readYAML("../../manifests/crds/*.yaml", func(file string, content []byte) {
			crd := &apiextensionsv1.CustomResourceDefinition{}
			Expect(yaml.UnmarshalStrict(content, crd)).To(Succeed())
			if installed, _ := hub.has(crd)(); !installed {
				hub.create(crd)
				DeferCleanup(hub.delete, crd)
			}
			Eventually(func() map[string]string {
				conditions := map[string]string{}
				for _, condition := range fetch(hub, crd).Status.Conditions {
					conditions[string(condition.Type)] = string(condition.Status)
				}
				return conditions
			}).Should(And(HaveKeyWithValue("Established", "True"), HaveKeyWithValue("NamesAccepted", "True"),
				Not(HaveKey("NonStructuralSchema")), Not(HaveKeyWithValue("KubernetesAPIApprovalPolicyConformant", "False"))), file)
		})
	})

	DescribeTable("refuses what the incumbent refuses",
		func(specYAML, cause string) {
			Expect(apply(permissionYAML("refused", specYAML), "--dry-run=server")).To(MatchError(ContainSubstring(cause)))
		},
		Entry(nil, "{clusterRoleBinding: {name: a}}", "Either subject or subjects has to exist in clusterRoleBinding"),
		Entry(nil, "{clusterRoleBindings: [{name: a}]}", "Either subject or subjects has to exist in every clusterRoleBinding"),
		Entry(nil, "{roleBindings: [{namespace: a, roleRef: {kind: Role}}]}", "Either subject or subjects has to exist in every roleBinding"),
		Entry(nil, "{roleBindings: [{namespace: a, subjects: []}]}", "roleRef: Required value"),
		Entry(nil, "{roles: [{namespace: a}]}", "rules: Required value"),
	)

	It("reconciles and deletes a permission whose subjects are an empty list", func() {
		p := cluster1.permission(unique("empty"))
		Expect(apply(permissionYAML(p.Name, "{roleBindings: [{namespace: default, roleRef: {kind: ClusterRole, name: view}, subjects: []}]}"))).To(Succeed())
		p.expectReady().delete()
	})

	It("explains its fields, and prints readiness, progress and the reason", func() {
		Expect(hub.kubectl("", "explain", "clusterpermission.spec.roleBindings.namespaceSelector")).To(ContainSubstring("by their labels on the hub"))
		p := cluster1.grant(bind(cluster1.newNamespace(), "view", "ana"), bind(unique("absent"), "view", "ana")).expect("False NamespaceNotFound")
		Expect(hub.kubectl("", "-n", p.Namespace, "get", "clusterpermission", p.Name)).
			To(MatchRegexp(`NAME +READY +APPLIED +REASON +EXPIRES +AGE\n\S+ +False +1/2 +NamespaceNotFound +\d+s`))
	})

	It("reports each object in the legacy controller's shape", func() {
		namespace, name := cluster1.newNamespace(), unique("shape")
		wanted := withOwnRole(namespace, allow("list", "pods"), "ana")
		wanted.ClusterRole = &rbacv1alpha1.ClusterRole{Rules: allow("list", "nodes")}
		wanted.ClusterRoleBinding = &rbacv1alpha1.ClusterRoleBinding{Subject: &users(name)[0]}
		p := cluster1.permit(name, wanted).expectReady()
		cluster1.expectAllowed(name, "list nodes", "")

		Expect(p.says("AppliedRBACManifestWork")()).To(HavePrefix("True AppliedManifestWorkComplete"))
		for list, where := range map[string]string{"clusterRoles": "", "clusterRoleBindings": "", "roles": namespace, "roleBindings": namespace} {
			template := "jsonpath={range .status.resourceStatus." + list + "[*]}{.namespace}/{.name} {.condition[*].type}={.condition[*].status}{end}"
			Expect(hub.kubectl("", "-n", p.Namespace, "get", "clusterpermission", name, "-o", template)).To(Equal(where + "/" + name + " Applied=True"))
		}
	})

	It("never lets kubectl wait pass on an older generation", func() {
		needsSandbox()
		namespace := cluster1.newNamespace()
		p := cluster1.grant(bind(namespace, "admin", "ana")).expectReady()
		wait := func(timeout string) error {
			_, err := hub.kubectl("", "-n", p.Namespace, "wait", "--for=condition=Ready", "--timeout="+timeout, "clusterpermission/"+p.Name)
			return err
		}
		resumeAgent, resumeHub := stop(cluster1.sandbox.Agent()), stop(fleet.HubWorkload())
		p.rebind(bind(namespace, "view", "ana"))
		Expect(wait("1s")).To(MatchError(ContainSubstring("timed out")), "the hub has not seen the edit")
		resumeHub()
		Eventually(p.says("Ready")).ShouldNot(BeEmpty())
		Expect(wait("1s")).To(MatchError(ContainSubstring("timed out")), "the agent has not seen the edit")
		resumeAgent()
		Expect(wait("90s")).To(Succeed())
		Expect(cluster1.bindingsIn(namespace)).To(HaveExactElements(HaveField("RoleRef.Name", "view")))
	})

	It("returns from kubectl delete once access is gone", func() {
		namespace := cluster1.newNamespace()
		p := cluster1.grant(manyBindings(namespace, 50)...).expectReady()
		Expect(hub.kubectl("", "-n", p.Namespace, "delete", "clusterpermission", p.Name)).To(ContainSubstring("deleted"))
		Expect(cluster1.bindingsIn(namespace)).To(BeEmpty())
		Expect(p.records()).To(BeEmpty())
	})

	It("applies every example", func() {
		storefront := &corev1.Namespace{ObjectMeta: named("", "storefront")}
		Expect(client.IgnoreAlreadyExists(cluster1.Create(ctx, storefront))).To(Succeed())
		DeferCleanup(cluster1.Delete, ctx, storefront)
		outcomes := map[string]string{
			"managed-service-account.yaml": "False ManagedServiceAccountNotFound",
			"waiting-for-namespace.yaml":   "False NamespaceNotFound",
		}
		readYAML("../../examples/clusterpermission/*.yaml", func(file string, content []byte) {
			var example rbacv1alpha1.ClusterPermission
			Expect(yaml.UnmarshalStrict(content, &example)).To(Succeed())
			document := strings.ReplaceAll(string(content), "namespace: cluster1", "namespace: "+cluster1.name)
			Expect(apply(document)).To(Succeed(), file)
			outcome, special := outcomes[file]
			if !special {
				outcome = "True"
			}
			p := cluster1.permission(example.Name).expect(outcome)
			// Offline, the account is taken to exist. The spec of such accounts renders that example.
			if file != "managed-service-account.yaml" {
				expectRenderOf(cluster1, []string{p.source()}, document, "-f", "-")
			}
			p.delete()
		})
	})
})
