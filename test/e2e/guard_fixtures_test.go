package e2e

import (
	"encoding/json"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const aStranger = "sam@example.com"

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

func rawPatch(kind types.PatchType, patch any) client.Patch {
	GinkgoHelper()
	encoded, err := json.Marshal(patch)
	Expect(err).NotTo(HaveOccurred())
	return client.RawPatch(kind, encoded)
}

// applyAsOwner runs a client-side kubectl apply of a tenant's namespace that has the label colour.
func (t tenant) applyAsOwner(c *cluster, name, colour string) (string, error) {
	manifest := fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {%s: %s, colour: %s}}}", name, tenantLabel, t.Name, colour)
	return c.kubectl("---\n"+manifest, "--as", anOwner, "apply", "-f", "-")
}

// admissionObjects returns the guard's policies, their bindings and its webhook configurations.
func (c *cluster) admissionObjects() []*metav1.PartialObjectMetadata {
	GinkgoHelper()
	var found []*metav1.PartialObjectMetadata
	for _, kind := range []string{"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"} {
		objects := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "admissionregistration.k8s.io/v1", Kind: kind + "List"}}
		Expect(c.List(ctx, objects)).To(Succeed())
		for _, object := range objects.Items {
			if strings.HasPrefix(object.Name, "fleetward") && object.Name != "fleetward-access-requests" {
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
