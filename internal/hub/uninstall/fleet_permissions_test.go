package uninstall

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
)

func TestAFleetPermissionIsWaitedForAndThenLetGo(t *testing.T) {
	g := NewWithT(t)
	scheme, err := newScheme()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(fleetwardv1alpha1.AddToScheme(scheme)).To(Succeed())
	settled := &fleetwardv1alpha1.FleetPermission{ObjectMeta: withFinalizer("access", "settled")}
	edited := &fleetwardv1alpha1.FleetPermission{ObjectMeta: withFinalizer("access", "edited")}
	edited.Generation, edited.Status.ObservedGeneration = 2, 1
	u := &uninstaller{client: fake.NewClientBuilder().WithScheme(scheme).WithObjects(settled, edited).WithStatusSubresource(settled).Build()}

	g.Expect(u.changingFleetPermissions(t.Context())).To(ConsistOf("FleetPermission access/edited"))
	g.Expect(u.resetFleetPermissionStatuses(t.Context())).To(BeEmpty())
	g.Expect(u.removeFinalizersOf(t.Context(), fleetPermissionKind)).To(HaveLen(2))
	g.Expect(u.client.Get(t.Context(), client.ObjectKeyFromObject(settled), settled)).To(Succeed())
	g.Expect(settled.Finalizers).To(BeEmpty())
	g.Expect(settled.Status.Conditions).To(ConsistOf(HaveField("Status", metav1.ConditionUnknown)))
}
