package uninstall

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	workv1 "open-cluster-management.io/api/work/v1"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/fleetpermission"
)

func TestAnUninstallSaysWhatBecameOfAGrantWithAnEnd(t *testing.T) {
	for name, c := range map[string]struct {
		reason      string
		hasWork     bool
		wantMessage string
	}{
		"revoked":     {"AddonNotEnabled", false, "has been revoked"},
		"unconfirmed": {"AddonNotEnabled", true, "NOT confirmed"},
		"expired":     {validity.ReasonExpired, false, "as it was"},
	} {
		t.Run(name, func(t *testing.T) {
			withHub(t, func(h *hub) {
				protocol.SetAnnotation(h.permission, protocol.ExpiresAtAnnotation, "2027-01-05T18:00:00Z")
				h.Expect(h.client.Update(h.ctx, h.permission)).To(Succeed())
				h.permission.Status.Conditions = []metav1.Condition{
					{Type: "Ready", Status: metav1.ConditionFalse, Reason: c.reason, Message: "as it was", ObservedGeneration: h.permission.Generation},
					*validity.Condition(nil, h.permission, h.permission.CreationTimestamp.Time),
				}
				h.Expect(h.client.Status().Update(h.ctx, h.permission)).To(Succeed())
				if c.hasWork {
					h.Expect(h.client.Create(h.ctx, &workv1.ManifestWork{ObjectMeta: metav1.ObjectMeta{
						Namespace: "cluster1", Name: "team", OwnerReferences: []metav1.OwnerReference{{Name: "team"}},
						Labels:      map[string]string{protocol.ClusterLabel: "cluster1"},
						Annotations: map[string]string{protocol.SourceAnnotation: "ClusterPermission/team"},
					}})).To(Succeed())
				}
				done := h.start()
				h.handBack()
				if c.hasWork {
					h.Expect(h.replicas()).To(Equal(2), "the klusterlet is still revoking")
					h.settle()
					h.settle()
				}
				h.stopPods()
				h.Expect(<-done).To(Succeed())
				h.settle(h.permission)
				h.Expect(h.permission.Status.Conditions[0].Message).To(ContainSubstring(c.wantMessage))
			})
		})
	}
}

func TestAnUninstallLeavesNoChildThatAnotherControllerWouldGrantOutsideItsPeriod(t *testing.T) {
	withHub(t, func(h *hub) {
		past, future := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
		for name, period := range map[string]validity.Period{
			"expired": {ExpiresAt: past}, "running": {ExpiresAt: future}, "waiting": {NotBefore: future},
			"started": {NotBefore: past}, "permanent": {},
		} {
			parent := types.NamespacedName{Namespace: "access", Name: name}
			child := &rbacv1alpha1.ClusterPermission{ObjectMeta: withFinalizer("cluster1", fleetpermission.ChildName(parent))}
			child.Annotations = map[string]string{protocol.FleetPermissionAnnotation: parent.String(), protocol.MadeInAnnotation: "cluster1"}
			period.Annotate(child)
			h.Expect(h.client.Create(h.ctx, child)).To(Succeed())
		}
		validity.Period{ExpiresAt: past}.Annotate(h.permission)
		h.Expect(h.client.Update(h.ctx, h.permission)).To(Succeed())

		done := h.start()
		h.handBack()
		h.stopPods()
		h.Expect(<-done).To(Succeed())
		var left rbacv1alpha1.ClusterPermissionList
		h.Expect(h.client.List(h.ctx, &left)).To(Succeed())
		h.Expect(left.Items).To(ConsistOf(
			HaveField("Name", "team"), HaveField("Name", "fleet.access.started"), HaveField("Name", "fleet.access.permanent"),
		))
		h.Expect(h.log.String()).To(MatchRegexp(`Delete this before another controller starts.*ClusterPermission cluster1/team`))
	})
}
