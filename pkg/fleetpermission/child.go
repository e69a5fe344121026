package fleetpermission

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/backup"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
)

var (
	parentKind = fleetwardv1alpha1.GroupVersion.WithKind(protocol.KindFleetPermission)
	childKind  = rbacv1alpha1.GroupVersion.WithKind(protocol.KindPermission)
)

const (
	childPrefix  = "fleet"
	maxChildName = 253
)

// ChildName returns the name that a parent's child has on every cluster. Roles and bindings are named after it, so it
// must never change.
//
// No two parents share one, since a namespace has no dot. A name that is too long takes another form, with a hash that
// is long enough for nobody to find a second name for it.
func ChildName(parent types.NamespacedName) string {
	qualified := parent.Namespace + "." + parent.Name
	name := childPrefix + "." + qualified
	if len(name) <= maxChildName {
		return name
	}
	digest := sha256.Sum256([]byte(qualified))
	return text.Name(childPrefix+"-"+qualified, hex.EncodeToString(digest[:16]), maxChildName)
}

// ParentOf returns the FleetPermission whose child a ClusterPermission is. The marks must agree with the permission's
// own name and namespace, so a copy of a child is nobody's. The parent need not exist.
func ParentOf(permission metav1.Object) (parent types.NamespacedName, isChild bool) {
	marks := permission.GetAnnotations()
	namespace, name, found := strings.Cut(marks[protocol.FleetPermissionAnnotation], "/")
	parent = types.NamespacedName{Namespace: namespace, Name: name}
	isWellFormed := found && !strings.Contains(namespace, ".")
	if !isWellFormed || permission.GetName() != ChildName(parent) || marks[protocol.MadeInAnnotation] != permission.GetNamespace() {
		return types.NamespacedName{}, false
	}
	return parent, true
}

// Child returns the ClusterPermission that the hub writes for one cluster. It shares the spec's lists with the parent.
//
// It has none of the parent's labels and annotations, and no owner. By those, a GitOps tool would take it for its own.
func (p *Parent) Child(cluster string) *rbacv1alpha1.ClusterPermission {
	child := emptyChild(p.key(), cluster)
	p.shape(child)
	return child
}

// emptyChild returns a child that grants nothing.
func emptyChild(parent types.NamespacedName, cluster string) *rbacv1alpha1.ClusterPermission {
	child := &rbacv1alpha1.ClusterPermission{ObjectMeta: metav1.ObjectMeta{Namespace: cluster, Name: ChildName(parent)}}
	child.SetGroupVersionKind(childKind)
	mark(child, parent)
	return child
}

func mark(child metav1.Object, parent types.NamespacedName) {
	protocol.SetAnnotation(child, protocol.FleetPermissionAnnotation, parent.String())
	protocol.SetAnnotation(child, protocol.MadeInAnnotation, child.GetNamespace())
}

// shape sets all that the parent decides of a child, and leaves the rest of its metadata alone.
func (p *Parent) shape(child *rbacv1alpha1.ClusterPermission) {
	mark(child, p.key())
	protocol.SetAnnotation(child, source.AnnouncedByAnnotation, protocol.KindFleetPermission+"/"+p.key().String())
	p.Period().Annotate(child)
	// With the label, a standby hub gets the child together with its parent. It would delete one that came earlier.
	backup.Include(child)
	child.Spec = p.Spec.ClusterPermissionSpec
}

// repaired returns a stored child as it should be, or nil if it is so already.
func (p *Parent) repaired(stored *rbacv1alpha1.ClusterPermission) *rbacv1alpha1.ClusterPermission {
	wanted := &rbacv1alpha1.ClusterPermission{ObjectMeta: *stored.ObjectMeta.DeepCopy()}
	p.shape(wanted)
	if equality.Semantic.DeepEqual(wanted.ObjectMeta, stored.ObjectMeta) && equality.Semantic.DeepEqual(wanted.Spec, stored.Spec) {
		return nil
	}
	return wanted
}
