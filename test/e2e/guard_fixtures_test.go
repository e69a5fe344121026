package e2e

import (
	"encoding/json"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// unhindered is a group that RBAC lets do anything to what the guard protects, so only the guard can refuse it.
	unhindered = "unhindered"
	aStranger  = "sam@example.com"
)

func (c *cluster) provideUnhindered() {
	GinkgoHelper()
	name, all := unique(unhindered), []string{rbacv1.VerbAll}
	c.provide(&rbacv1.ClusterRole{ObjectMeta: named("", name), Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"namespaces", "namespaces/status", "namespaces/finalize", "resourcequotas", "resourcequotas/status", "limitranges"}, Verbs: all},
		{APIGroups: []string{rbacv1.GroupName}, Resources: []string{"roles", "rolebindings", "clusterroles"}, Verbs: all},
	}})
	c.provideClusterBinding(name, rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: unhindered})
	Eventually(c.as(aStranger, unhindered).List).WithArguments(ctx, &corev1.NamespaceList{}, client.Limit(1)).Should(Succeed())
}

func (c *cluster) provideClusterBinding(role string, subjects ...rbacv1.Subject) {
	GinkgoHelper()
	c.provide(&rbacv1.ClusterRoleBinding{ObjectMeta: named("", unique(role)), RoleRef: clusterRoleRef(role), Subjects: subjects})
}

func accountName(namespace, name string) string {
	return "system:serviceaccount:" + namespace + ":" + name
}

// draftNamespace returns a namespace with the tenant's label.
func (t tenant) draftNamespace(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{tenantLabel: t.Name}}}
}

// beRefusedByGuard matches neither a refusal by RBAC nor a policy that failed to evaluate.
func beRefusedByGuard(parts ...string) OmegaMatcher {
	return MatchError(And(saying("", append(parts, "ValidatingAdmissionPolicy 'fleetward")...), Not(ContainSubstring("resulted in error"))))
}

func beRefusedByRBAC() OmegaMatcher {
	return MatchError(MatchRegexp(`is forbidden: User ".*" cannot \w+ resource`))
}

// The methods whose names start with "tries" make dry runs, which pass through all of admission.

func (m member) triesCreating(object client.Object) error {
	return m.Create(ctx, object.DeepCopyObject().(client.Object), client.DryRunAll)
}

func (m member) triesDeleting(object client.Object) error {
	return m.Delete(ctx, object, client.DryRunAll)
}

func (m member) triesPatching(object client.Object, kind types.PatchType, patch any, options ...client.PatchOption) error {
	GinkgoHelper()
	return m.Patch(ctx, object.DeepCopyObject().(client.Object), rawPatch(kind, patch), append(options, client.DryRunAll)...)
}

func rawPatch(kind types.PatchType, patch any) client.Patch {
	GinkgoHelper()
	encoded, err := json.Marshal(patch)
	Expect(err).NotTo(HaveOccurred())
	return client.RawPatch(kind, encoded)
}

// keyChange sets a label or an annotation, or with no value removes it.
type keyChange struct {
	field, key string
	value      *string
}

func setLabel(key, value string) keyChange      { return keyChange{"labels", key, &value} }
func setAnnotation(key, value string) keyChange { return keyChange{"annotations", key, &value} }
func dropLabel(key string) keyChange            { return keyChange{"labels", key, nil} }
func dropAnnotation(key string) keyChange       { return keyChange{"annotations", key, nil} }

func (k keyChange) madeTo(namespace *corev1.Namespace) *corev1.Namespace {
	changed := namespace.DeepCopy()
	set, keys := metav1.SetMetaDataLabel, changed.Labels
	if k.field == "annotations" {
		set, keys = metav1.SetMetaDataAnnotation, changed.Annotations
	}
	if k.value == nil {
		delete(keys, k.key)
	} else {
		set(&changed.ObjectMeta, k.key, *k.value)
	}
	return changed
}

// triesChanging makes a change to a namespace in each way that the API has, and returns the answers by way.
func (m member) triesChanging(c *cluster, name string, change keyChange) map[string]error {
	GinkgoHelper()
	current := fetch(c, namespaceNamed(name))
	// Without a version the update cannot conflict with the agent's writes.
	current.ResourceVersion = ""
	changed := change.madeTo(current)
	keys := map[string]*string{change.key: change.value}
	merge := map[string]any{"metadata": map[string]any{change.field: keys}}
	whole := map[string]any{"labels": changed.Labels, "annotations": changed.Annotations}[change.field]
	answers := map[string]error{
		"update":          m.Update(ctx, changed.DeepCopy(), client.DryRunAll),
		"merge patch":     m.triesPatching(current, types.MergePatchType, merge),
		"strategic patch": m.triesPatching(current, types.StrategicMergePatchType, merge),
		"JSON patch":      m.triesPatching(current, types.JSONPatchType, []any{map[string]any{"op": "add", "path": "/metadata/" + change.field, "value": whole}}),
	}
	if change.value != nil {
		answers["apply"] = m.triesApplying(change.madeTo(namespaceNamed(name)))
	}
	return answers
}

func (m member) triesApplying(namespace *corev1.Namespace) error {
	GinkgoHelper()
	applied := namespace.DeepCopy()
	applied.APIVersion, applied.Kind = "v1", "Namespace"
	return m.triesPatching(applied, types.ApplyPatchType, applied, client.FieldOwner("member"), client.ForceOwnership)
}

func (m member) expectChanges(c *cluster, namespace string, outcome OmegaMatcher, changes ...keyChange) {
	GinkgoHelper()
	for _, change := range changes {
		for way, answer := range m.triesChanging(c, namespace, change) {
			Expect(answer).To(outcome, "%s of %s %s in %s, by %s", way, change.field, change.key, namespace, m.description)
		}
	}
}

// applyAsOwner runs a client-side kubectl apply of a tenant's namespace that has the label colour.
func (t tenant) applyAsOwner(c *cluster, name, colour string) (string, error) {
	manifest := fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {%s: %s, colour: %s}}}", name, tenantLabel, t.Name, colour)
	return c.kubectl("---\n"+manifest, "--as", anOwner, "apply", "-f", "-")
}

// admissionObjects returns Fleetward's policies, their bindings and its webhook configurations.
func (c *cluster) admissionObjects() []*metav1.PartialObjectMetadata {
	GinkgoHelper()
	var found []*metav1.PartialObjectMetadata
	for _, kind := range []string{"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"} {
		objects := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "admissionregistration.k8s.io/v1", Kind: kind + "List"}}
		Expect(c.List(ctx, objects)).To(Succeed())
		for _, object := range objects.Items {
			if strings.HasPrefix(object.Name, "fleetward") {
				found = append(found, &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: objects.APIVersion, Kind: kind}, ObjectMeta: named("", object.Name)})
			}
		}
	}
	return found
}

// expectSelfService waits until a member may create the tenant's namespaces on a cluster, and no others.
func (t tenant) expectSelfService(owner member) {
	GinkgoHelper()
	Eventually(owner.triesCreating).WithArguments(t.draftNamespace(unique("own"))).Should(Succeed())
	Eventually(owner.triesCreating).WithArguments(namespaceNamed(unique("bare"))).Should(beRefusedByGuard("without label"))
}
