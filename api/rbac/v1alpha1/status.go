package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Condition types of a ClusterPermission.
const (
	// ConditionTypeReady is True when everything that the current spec asks for is in force, and
	// everything withdrawn is gone.
	ConditionTypeReady = "Ready"
	// ConditionTypeAppliedRBACManifestWork is True when every object is applied.
	ConditionTypeAppliedRBACManifestWork = "AppliedRBACManifestWork"
	// ConditionTypeValidation is False when the spec has a fault, or the permission's namespace is not a managed
	// cluster's.
	ConditionTypeValidation = "Validation"
	// ConditionTypeValidateRolesExist reports spec.validate's check of Roles.
	ConditionTypeValidateRolesExist = "ValidateRolesExist"
	// ConditionTypeValidateClusterRolesExist reports spec.validate's check of ClusterRoles.
	ConditionTypeValidateClusterRolesExist = "ValidateClusterRolesExist"
	// ConditionTypeWarning is present while part of the spec has no effect or is likely a mistake, or the cluster lacks
	// a role.
	ConditionTypeWarning = "Warning"
	// ConditionTypeApplied is the condition of each object in status.resourceStatus.
	ConditionTypeApplied = "Applied"
)

// ClusterPermissionStatus says how much of a permission is in force.
type ClusterPermissionStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes. It is -1 before the first status.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready, AppliedRBACManifestWork and Validation. Stalled, Warning and WithinPeriod are present while they apply.
	// With spec.validate, there are also ValidateRolesExist and ValidateClusterRolesExist.
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Applier says which program applies the objects on the cluster: Agent or Klusterlet.
	// +optional
	Applier string `json:"applier,omitempty"`

	// Summary counts all objects, including those that resourceStatus has no room for.
	// +optional
	Summary *Summary `json:"summary,omitempty"`

	// InvalidEntries lists the faults in the spec. A faulty entry grants nothing, or less than it says.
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

	// Applied is the number of objects that are in force as the current spec describes them.
	Applied int32 `json:"applied"`

	// Failed is the number of objects that could not be applied. Those neither applied nor failed are on their way.
	Failed int32 `json:"failed"`

	// Progress is applied/total, for display.
	Progress string `json:"progress"`

	// Note says what was left out of the status's lists to limit their size.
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
	// ClusterRoles lists the permission's ClusterRoles.
	// +optional
	ClusterRoles []ClusterObjectStatus `json:"clusterRoles,omitempty"`

	// ClusterRoleBindings lists the permission's ClusterRoleBindings.
	// +optional
	ClusterRoleBindings []ClusterObjectStatus `json:"clusterRoleBindings,omitempty"`

	// Roles lists the permission's Roles.
	// +optional
	Roles []NamespacedObjectStatus `json:"roles,omitempty"`

	// RoleBindings lists the permission's RoleBindings.
	// +optional
	RoleBindings []NamespacedObjectStatus `json:"roleBindings,omitempty"`
}

// ClusterObjectStatus is the state of one ClusterRole or ClusterRoleBinding.
type ClusterObjectStatus struct {
	// Name is the object's name on the managed cluster.
	Name string `json:"name"`

	// Condition is a list with the object's Applied condition.
	// +optional
	Conditions []metav1.Condition `json:"condition,omitempty"`
}

// NamespacedObjectStatus is the state of one Role or RoleBinding.
type NamespacedObjectStatus struct {
	// Name is the object's name on the managed cluster.
	Name string `json:"name"`

	// Namespace is the object's namespace on the managed cluster.
	Namespace string `json:"namespace"`

	// Condition is a list with the object's Applied condition.
	// +optional
	Conditions []metav1.Condition `json:"condition,omitempty"`
}
