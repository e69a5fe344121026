package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Condition types of a ClusterPermission.
const (
	// ConditionTypeReady is True when everything that the current spec asks for is in force, and
	// everything withdrawn is gone.
	ConditionTypeReady = "Ready"
	// ConditionTypeAppliedRBACManifestWork is True when every object is applied.
	ConditionTypeAppliedRBACManifestWork = "AppliedRBACManifestWork"
	// ConditionTypeValidation is False when the spec, or its place on the hub, is at fault.
	ConditionTypeValidation = "Validation"
	// ConditionTypeValidateRolesExist reports spec.validate's check of Roles.
	ConditionTypeValidateRolesExist = "ValidateRolesExist"
	// ConditionTypeValidateClusterRolesExist reports spec.validate's check of ClusterRoles.
	ConditionTypeValidateClusterRolesExist = "ValidateClusterRolesExist"
	// ConditionTypeWarning is present while part of the spec has no effect or is likely a mistake, or the cluster lacks a role.
	ConditionTypeWarning = "Warning"
	// ConditionTypeApplied is the condition of each object in status.resourceStatus.
	ConditionTypeApplied = "Applied"
)

// ClusterPermissionStatus is what the hub knows of a permission's effect.
type ClusterPermissionStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready, AppliedRBACManifestWork and Validation; Warning while there is one;
	// and with spec.validate, ValidateRolesExist and ValidateClusterRolesExist.
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Applier is who applies the objects on the cluster: Agent or Klusterlet.
	// +optional
	Applier string `json:"applier,omitempty"`

	// Summary counts all objects, also those that resourceStatus has no room for.
	// +optional
	Summary *Summary `json:"summary,omitempty"`

	// InvalidEntries are the parts of the spec that grant nothing, or less than they say.
	// +optional
	// +listType=atomic
	InvalidEntries []InvalidEntry `json:"invalidEntries,omitempty"`

	// ResourceStatus has an entry for each object, failures first.
	// +optional
	ResourceStatus *ResourceStatus `json:"resourceStatus,omitempty"`
}

// Summary counts the objects that a permission asks for.
type Summary struct {
	// Total is the number of objects.
	Total int32 `json:"total"`

	// Applied is the number that are in force as the current spec describes them.
	Applied int32 `json:"applied"`

	// Failed is the number that could not be applied. The rest are on their way.
	Failed int32 `json:"failed"`

	// Progress is applied/total, for display.
	Progress string `json:"progress"`

	// Note says what was left out of the lists to bound their size.
	// +optional
	Note string `json:"note,omitempty"`
}

// InvalidEntry is one fault in the spec.
type InvalidEntry struct {
	// Field is the path to the fault, such as spec.roleBindings[2].roleRef.kind.
	Field string `json:"field"`

	// Reason is the kind of fault, in CamelCase.
	Reason string `json:"reason"`

	// Message gives the cause.
	Message string `json:"message"`
}

// ResourceStatus lists objects by kind.
type ResourceStatus struct {
	// ClusterRoles that the permission defines.
	// +optional
	ClusterRoles []ClusterObjectStatus `json:"clusterRoles,omitempty"`

	// ClusterRoleBindings that the permission defines.
	// +optional
	ClusterRoleBindings []ClusterObjectStatus `json:"clusterRoleBindings,omitempty"`

	// Roles that the permission defines.
	// +optional
	Roles []NamespacedObjectStatus `json:"roles,omitempty"`

	// RoleBindings that the permission defines.
	// +optional
	RoleBindings []NamespacedObjectStatus `json:"roleBindings,omitempty"`
}

// ClusterObjectStatus is the state of one ClusterRole or ClusterRoleBinding.
type ClusterObjectStatus struct {
	// Name of the object on the managed cluster.
	Name string `json:"name"`

	// Condition holds the object's Applied condition.
	// +optional
	Conditions []metav1.Condition `json:"condition,omitempty"`
}

// NamespacedObjectStatus is the state of one Role or RoleBinding.
type NamespacedObjectStatus struct {
	// Name of the object on the managed cluster.
	Name string `json:"name"`

	// Namespace of the object on the managed cluster.
	Namespace string `json:"namespace"`

	// Condition holds the object's Applied condition.
	// +optional
	Conditions []metav1.Condition `json:"condition,omitempty"`
}
