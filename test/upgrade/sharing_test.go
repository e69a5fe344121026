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

// expectOldAgentNotToShareABinding returns the check that the new agent shares it. The subject is a group, whose access
// the witness does not follow.
func (f *fixture) expectOldAgentNotToShareABinding() (expectItShared func()) {
	hub := f.clients[sandbox.HubName]
	ask := func(name string) *rbacv1alpha1.ClusterPermission {
		permission := &rbacv1alpha1.ClusterPermission{ObjectMeta: metav1.ObjectMeta{Namespace: withAgent, Name: name}}
		permission.Spec.ClusterRoleBinding = &rbacv1alpha1.ClusterRoleBinding{
			Name:    "assigned",
			RoleRef: &rbacv1alpha1.RoleRef{Kind: protocol.KindClusterRole, Name: "view"},
			Subject: &rbacv1.Subject{Kind: rbacv1.GroupKind, Name: "assignees"},
		}
		f.Expect(hub.Create(f.ctx, permission)).To(Succeed())
		return permission
	}
	first := ask("assigned-first")
	f.awaitReady(first)
	second := ask("assigned-second")
	f.Eventually(func() (*metav1.Condition, error) {
		err := hub.Get(f.ctx, client.ObjectKeyFromObject(second), second)
		return replay.ReadyOf(second), err
	}).Should(HaveField("Reason", protocol.ReasonConflictWithSource))

	return func() { f.awaitReady(first, second) }
}
