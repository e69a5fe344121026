package protocol

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/fleetward/fleetward/internal/shared/text"
)

// Marks on the objects that the agent owns.
const (
	// ManagedLabel lets the agent watch its own objects and no others.
	ManagedLabel = "fleetward.io/managed"
	// OwnerAnnotation is "<source> <seal>". The seal is a hash of the source and the object's key, so a copy that
	// somebody saves under another name is not taken for ours.
	OwnerAnnotation = "fleetward.io/owner"
)

// Mark labels and annotates an object as the source's.
func Mark(object metav1.Object, key Key, source string) {
	labels := object.GetLabels()
	if labels == nil {
		labels = map[string]string{}
	}
	labels[ManagedLabel] = "true"
	object.SetLabels(labels)
	SetAnnotation(object, OwnerAnnotation, source+" "+seal(key, source))
}

// NamedOwner returns the source that an object's marks name, even if they were copied from another object.
func NamedOwner(object metav1.Object) string {
	source, _, _ := strings.Cut(object.GetAnnotations()[OwnerAnnotation], " ")
	return source
}

// MarkedOwner returns the source that owns an object. It returns "" if the object has no mark, or a copied one.
func MarkedOwner(object metav1.Object, key Key) string {
	source, mark, _ := strings.Cut(object.GetAnnotations()[OwnerAnnotation], " ")
	if source == "" || mark != seal(key, source) {
		return ""
	}
	return source
}

// IsKlusterlet reports whether an owner is one of the records that the klusterlet keeps of its works.
func IsKlusterlet(owner metav1.OwnerReference) bool {
	return owner.Kind == "AppliedManifestWork" && owner.APIVersion == workv1.GroupVersion.String()
}

// seal ties a mark to one object. It detects copies, and is no secret.
func seal(key Key, source string) string {
	return text.Hash(source, key.Group, key.Kind, key.Namespace, key.Name)
}

// SetAnnotation sets an annotation, or removes it when the value is empty.
func SetAnnotation(object metav1.Object, name, value string) {
	annotations := object.GetAnnotations()
	switch {
	case value == "":
		delete(annotations, name)
	case annotations == nil:
		annotations = map[string]string{name: value}
	default:
		annotations[name] = value
	}
	if len(annotations) == 0 {
		annotations = nil
	}
	object.SetAnnotations(annotations)
}
