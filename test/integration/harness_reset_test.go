package integration

import (
	"errors"
	"fmt"
	"slices"

	. "github.com/onsi/gomega"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	templatesv1alpha1 "github.com/fleetward/fleetward/api/templates/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// inputKinds are removed before each test, whoever made them.
var inputKinds = slices.Concat(
	kindsOf(v1beta2.GroupVersion, "Tenant"),
	kindsOf(v1beta1.GroupVersion, "Quota", "IntegrationConfig"),
	kindsOf(schema.GroupVersion{Group: v1beta1.GroupVersion.Group, Version: "v1alpha1"}, "Template"),
	kindsOf(templatesv1alpha1.GroupVersion, "ClusterTemplateInstance", "Template"),
	kindsOf(fleetwardv1alpha1.GroupVersion, "AccessPolicy", "AccessRequest", "FleetPermission"),
	kindsOf(rbacv1alpha1.GroupVersion, "ClusterPermission"),
	kindsOf(fleetwardv1alpha1.GroupVersion, "NamespaceReport"),
	kindsOf(fleetwardv1alpha1.GroupVersion, "TenantReport", "OwnershipRecord", "UsageReport", "UsageRecord", "PriceTable", "LabelRecord"),
	kindsOf(schema.GroupVersion(addonv1alpha1.GroupVersion), "ManagedClusterAddOn"),
	kindsOf(schema.GroupVersion(workv1.GroupVersion), "ManifestWork", "AppliedManifestWork"),
	kindsOf(schema.GroupVersion(clusterv1beta1.GroupVersion), "Placement", "PlacementDecision"),
	kindsOf(schema.GroupVersion(clusterv1beta2.GroupVersion), "ManagedClusterSetBinding"),
)

// outputKinds are removed before each test if the agent made them.
var outputKinds = slices.Concat(
	kindsOf(registrationv1.SchemeGroupVersion, "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration",
		"ValidatingAdmissionPolicyBinding", "ValidatingAdmissionPolicy"),
	kindsOf(rbacv1.SchemeGroupVersion, "ClusterRoleBinding", "RoleBinding", "ClusterRole", "Role"),
	kindsOf(corev1.SchemeGroupVersion, "ResourceQuota"),
)

func kindsOf(version schema.GroupVersion, names ...string) (kinds []schema.GroupVersionKind) {
	for _, name := range names {
		kinds = append(kinds, version.WithKind(name))
	}
	return kinds
}

// reset puts back whatever the last test broke, and removes what it made. Its namespaces only lose
// their labels, since deleting one is slow.
func (e *env) reset() {
	cluster.RestoreAgentLink()
	e.Expect(cluster.Klusterlet().Start(ctx)).To(Succeed())
	e.Eventually(func() error {
		errs := []error{install(), unlabelNamespaces()}
		for _, kind := range inputKinds {
			errs = append(errs, removeAll(kind))
		}
		for _, kind := range outputKinds {
			errs = append(errs, removeAll(kind, client.HasLabels{protocol.ManagedLabel}))
		}
		for _, namespace := range []string{worksNamespace, agentNamespace} {
			errs = append(errs, removeAll(coordinationv1.SchemeGroupVersion.WithKind("Lease"), client.InNamespace(namespace)))
		}
		for _, namespace := range []string{hubNamespace, agentNamespace} {
			errs = append(errs, removeAll(corev1.SchemeGroupVersion.WithKind("ConfigMap"), client.InNamespace(namespace)))
		}
		return errors.Join(errs...)
	}).Should(Succeed())
	e.patch(&clusterv1.ManagedCluster{ObjectMeta: named("", clusterName)}, `{"metadata": {"labels": null}, "spec": {"hubAcceptsClient": true}}`)
	e.Eventually(e.can("system:serviceaccount:"+agentNamespace+":fleetward-agent", "create", "namespaces", "")).Should(BeTrue())
}

// install creates what is missing, and fails until all of it is there to stay.
func install() error {
	var objects []client.Object
	for _, name := range []string{clusterName, agentNamespace, configNamespace} {
		objects = append(objects, &corev1.Namespace{ObjectMeta: named("", name)})
	}
	for _, object := range installed {
		objects = append(objects, object.DeepCopy())
	}
	var errs []error
	for _, object := range objects {
		found := &metav1.PartialObjectMetadata{}
		kind, _ := admin.GroupVersionKindFor(object) // the scheme knows namespaces
		found.SetGroupVersionKind(kind)
		if admin.Get(ctx, client.ObjectKeyFromObject(object), found) != nil {
			errs = append(errs, admin.Create(ctx, object))
		} else if found.DeletionTimestamp != nil {
			errs = append(errs, fmt.Errorf("%s %s is being deleted", kind.Kind, found.Name))
		}
	}
	return errors.Join(errs...)
}

func removeAll(kind schema.GroupVersionKind, options ...client.ListOption) error {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(kind)
	if err := admin.List(ctx, list, options...); err != nil {
		return err
	}
	var errs []error
	for i := range list.Items {
		object := &list.Items[i]
		object.SetGroupVersionKind(kind)
		errs = append(errs, client.IgnoreNotFound(admin.Delete(ctx, object)))
		if len(object.Finalizers) > 0 {
			errs = append(errs, client.IgnoreNotFound(admin.Patch(ctx, object, mergePatch(`{"metadata": {"finalizers": null}}`))))
		}
	}
	return errors.Join(errs...)
}

func unlabelNamespaces() error {
	var namespaces corev1.NamespaceList
	errs := []error{admin.List(ctx, &namespaces)}
	for i := range namespaces.Items {
		namespace := &namespaces.Items[i]
		if namespace.Labels[protocol.TenantLabel]+namespace.Labels[protocol.ManagedLabel] != "" {
			errs = append(errs, client.IgnoreNotFound(admin.Patch(ctx, namespace, mergePatch(`{"metadata": {"labels": null, "annotations": null}}`))))
		}
	}
	return errors.Join(errs...)
}

func mergePatch(body string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(body)) }

func addonObject() *addonv1alpha1.ManagedClusterAddOn {
	return &addonv1alpha1.ManagedClusterAddOn{ObjectMeta: named(clusterName, protocol.AddonName)}
}

// enableAddon waits for an earlier addon to go. It does not start the agent.
func (e *env) enableAddon() {
	e.Eventually(func() error { return admin.Create(ctx, addonObject()) }).Should(Succeed())
	e.Expect(admin.Status().Patch(ctx, addonObject(), mergePatch(`{"status": {"namespace": "`+agentNamespace+`"}}`))).To(Succeed())
}

// serve installs a namespaced kind with no schema, such as Argo CD's, for this and all later tests.
func (e *env) serve(kind schema.GroupVersionKind) {
	plural, _ := meta.UnsafeGuessKindToResource(kind)
	e.serveAs(kind, plural.Resource)
}

// serveAs is serve for a kind whose plural cannot be guessed.
func (e *env) serveAs(kind schema.GroupVersionKind, plural string) {
	e.apply(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
# The annotation is needed in the groups under k8s.io.
metadata: {name: %[1]s.%[2]s, annotations: {api-approved.kubernetes.io: unapproved}}
spec:
  group: %[2]s
  scope: Namespaced
  names: {plural: %[1]s, kind: %[3]s}
  versions:
  - name: %[4]s
    served: true
    storage: true
    subresources: {status: {}}
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`, plural, kind.Group, kind.Kind, kind.Version)
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(kind)
	e.Eventually(func() error { return admin.List(ctx, list) }).Should(Succeed())
}
