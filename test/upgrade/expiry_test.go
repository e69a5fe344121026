package upgrade

import (
	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/test/replay"
	"github.com/fleetward/fleetward/test/sandbox"
)

// expectOldAgentToDropAGrantThatGetsAnEnd returns the check that the new agent grants it again. The subject is a group,
// whose access the witness does not follow.
func (f *fixture) expectOldAgentToDropAGrantThatGetsAnEnd() (expectItBack func()) {
	const name = "contractors"
	hub := f.clients[sandbox.HubName]
	permission := &rbacv1alpha1.ClusterPermission{ObjectMeta: metav1.ObjectMeta{Namespace: withAgent, Name: name}}
	permission.Spec.ClusterRole = &rbacv1alpha1.ClusterRole{Rules: replay.RulesFor(replay.GetWidgets)}
	permission.Spec.ClusterRoleBinding = &rbacv1alpha1.ClusterRoleBinding{Subject: &rbacv1.Subject{Kind: rbacv1.GroupKind, Name: name}}
	f.Expect(hub.Create(f.ctx, permission)).To(Succeed())
	f.awaitReady(permission)
	subjects := func() ([]rbacv1.Subject, error) {
		var binding rbacv1.ClusterRoleBinding
		err := f.clients[withAgent].Get(f.ctx, client.ObjectKey{Name: name}, &binding)
		return binding.Subjects, err
	}
	f.Expect(subjects()).To(HaveLen(1))

	permanent := permission.DeepCopy()
	protocol.SetAnnotation(permission, protocol.ExpiresAtAnnotation, "2999-01-01T00:00:00Z")
	f.Expect(hub.Patch(f.ctx, permission, client.MergeFrom(permanent))).To(Succeed())
	f.Eventually(func() (*metav1.Condition, error) {
		err := hub.Get(f.ctx, client.ObjectKeyFromObject(permission), permission)
		return replay.ReadyOf(permission), err
	}).Should(HaveField("Reason", protocol.ReasonUnsupported))
	f.Expect(subjects()).To(BeEmpty())

	return func() {
		f.awaitReady(permission)
		f.Expect(subjects()).To(HaveLen(1))
	}
}
