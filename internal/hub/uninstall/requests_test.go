package uninstall

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
)

func TestOpenRequestsLoseTheirReadinessAndKeepTheirRecord(t *testing.T) {
	g := NewWithT(t)
	scheme, err := newScheme()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(fleetwardv1alpha1.AddToScheme(scheme)).To(Succeed())
	policy := &fleetwardv1alpha1.AccessPolicy{ObjectMeta: withFinalizer("access", "oncall")}
	open := &fleetwardv1alpha1.AccessRequest{ObjectMeta: withFinalizer("access", "open")}
	open.Status.ApprovedBy = []string{"lee"}
	finished := &fleetwardv1alpha1.AccessRequest{ObjectMeta: metav1.ObjectMeta{Namespace: "access", Name: "finished"}}
	objects := []client.Object{policy, open, finished}
	u := &uninstaller{client: fake.NewClientBuilder().WithScheme(scheme).WithObjects(objects...).WithStatusSubresource(objects...).Build()}

	g.Expect(u.resetRequestStatuses(t.Context())).To(BeEmpty())
	for _, kind := range requestKinds {
		g.Expect(u.removeFinalizersOf(t.Context(), kind)).To(HaveLen(1))
	}
	for _, object := range objects {
		g.Expect(u.client.Get(t.Context(), client.ObjectKeyFromObject(object), object)).To(Succeed())
		g.Expect(object.GetFinalizers()).To(BeEmpty())
	}
	g.Expect(policy.Status.Conditions).To(ConsistOf(HaveField("Reason", reasonUninstalled)))
	g.Expect(open.Status.Conditions).To(ConsistOf(HaveField("Status", metav1.ConditionUnknown)))
	g.Expect(open.Status.ApprovedBy).To(ConsistOf("lee"))
	g.Expect(finished.Status.Conditions).To(BeEmpty())
}
