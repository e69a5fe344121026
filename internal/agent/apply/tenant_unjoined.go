package apply

import (
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// An owner chooses a new namespace's name and labels. If it never joins, and an admin then removes the tenant's label,
// nothing on it shows who made it. So the agent remembers such a namespace, and marks it once the label has gone.

// unmarkedAnnotation is only ever in the agent's memory, on a namespace that has yet to get that mark.
const unmarkedAnnotation = "unmarked"

// unjoinedNamespaces maps the name of each namespace that has had a tenant's label, and has no mark of it, to its UID.
type unjoinedNamespaces struct{ uids sync.Map }

// note takes each state of a namespace that the watch shows.
func (u *unjoinedNamespaces) note(namespace *metav1.ObjectMeta) {
	switch {
	case metav1.HasAnnotation(*namespace, protocol.TrustedLabelsAnnotation):
		u.uids.Delete(namespace.Name)
	case namespace.Labels[protocol.TenantLabel] != "":
		u.uids.Store(namespace.Name, namespace.UID)
	}
}

// recall makes a namespace look as it will once it is marked, so that no selector picks it in between.
func (u *unjoinedNamespaces) recall(namespace *metav1.ObjectMeta) {
	uid, _ := u.uids.Load(namespace.Name)
	isUnmarked := uid == namespace.UID && !metav1.HasAnnotation(*namespace, protocol.TrustedLabelsAnnotation)
	if isUnmarked && namespace.Labels[protocol.TenantLabel] == "" {
		metav1.SetMetaDataAnnotation(namespace, protocol.TrustedLabelsAnnotation, protocol.TrustNone)
		metav1.SetMetaDataAnnotation(namespace, unmarkedAnnotation, "true")
	}
}

// forget takes a namespace that has been deleted.
func (u *unjoinedNamespaces) forget(namespace *metav1.ObjectMeta) {
	u.uids.CompareAndDelete(namespace.Name, namespace.UID)
}
