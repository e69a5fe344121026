package e2e

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var _ = Describe("A ManagedServiceAccount subject", func() {
	It("is bound once its CRD, the account and its addon have arrived, and unbound when it goes", func() {
		kind := schema.GroupVersionKind{Group: "authentication.open-cluster-management.io", Version: "v1beta1", Kind: "ManagedServiceAccount"}
		crd := definition(kind, "managedserviceaccounts")
		crd.Spec.Scope = apiextensionsv1.NamespaceScoped
		if installed, _ := hub.has(crd)(); installed {
			Skip("needs a hub without the managed-serviceaccount addon")
		}
		namespace := cluster1.newNamespace()
		entry := bind(namespace, "view", "ana")
		entry.Subjects = append(entry.Subjects, rbacv1.Subject{APIGroup: kind.Group, Kind: kind.Kind, Name: "deployer"})
		p := cluster1.grant(entry).expect("False ManagedServiceAccountNotFound", "spec.roleBindings[0].subjects[1].name", `"deployer"`)
		cluster1.expectAllowed("ana", "list pods", namespace)

		hub.create(crd)
		DeferCleanup(hub.delete, crd)
		account := &unstructured.Unstructured{}
		account.SetGroupVersionKind(kind)
		account.SetNamespace(cluster1.name)
		account.SetName("deployer")
		Eventually(func() error { return hub.Create(ctx, account) }).Should(Succeed())
		p.expect("False ManagedServiceAccountNotFound", "needs the managed-serviceaccount addon")

		addon := &addonv1alpha1.ManagedClusterAddOn{ObjectMeta: named(cluster1.name, "managed-serviceaccount")}
		addon.Spec.InstallNamespace = "from-spec" //nolint:staticcheck // older addons set only this field
		hub.create(addon)
		p.expectReady()
		cluster1.expectAllowed("system:serviceaccount:from-spec:deployer", "list pods", namespace)
		expectRenderOf(cluster1, []string{p.source()}, asYAML(p.current()), "-f", "-", "--addon-namespace", "from-spec")
		readYAML("../../examples/clusterpermission/managed-service-account.yaml", func(_ string, content []byte) {
			document := strings.ReplaceAll(string(content), "namespace: cluster1", "namespace: "+cluster1.name)
			Expect(hub.kubectl(document, "apply", "-f", "-")).To(ContainSubstring("created"))
			example := cluster1.permission("deployer").expectReady()
			expectRenderOf(cluster1, []string{example.source()}, document, "-f", "-", "--addon-namespace", "from-spec")
			example.delete()
		})
		Expect(plugin("", "access", "--user", "system:serviceaccount:from-spec:deployer")).To(exitWith(0, "ServiceAccount/from-spec/deployer ClusterRole/view "+p.source()+" Applied"))

		Expect(hub.Status().Patch(ctx, addon, client.RawPatch("application/merge-patch+json", []byte(`{"status":{"namespace":"from-status"}}`)))).To(Succeed())
		cluster1.expectAllowed("system:serviceaccount:from-status:deployer", "list pods", namespace)
		cluster1.expectDenied("system:serviceaccount:from-spec:deployer", "list pods", namespace)

		hub.delete(account)
		cluster1.expectDenied("system:serviceaccount:from-status:deployer", "list pods", namespace)
		cluster1.expectAllowed("ana", "list pods", namespace)
	})
})
