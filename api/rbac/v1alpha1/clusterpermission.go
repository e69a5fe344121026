package v1alpha1

import (
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The schema is loose on purpose. A validation rule added here would also refuse an edit that revokes access, if the
// object was stored before the rule. Stricter checks are reported in the status instead.
// The rule on clusterNamespaceSelector is as old as its field. Without it, a CRD that drops the field could make an invalid entry grant.

// ClusterPermission declares roles and bindings for one managed cluster: the one that its
// namespace is named after.
//
// +kubebuilder:object:root=true
// +kubebuilder:metadata:annotations="multiclusterengine.openshift.io/ignore=true"
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,categories=fleetward
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Applied",type=string,JSONPath=`.status.summary.progress`,description="Objects applied, of all that the spec asks for"
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Expires",type=string,JSONPath=`.metadata.annotations.fleetward\.io/expires-at`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Applier",type=string,JSONPath=`.status.applier`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
type ClusterPermission struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec lists the roles and bindings that the cluster should have.
	// +optional
	Spec ClusterPermissionSpec `json:"spec,omitempty"`

	// Status says whether they are in force on the cluster.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status ClusterPermissionStatus `json:"status,omitempty"`
}

// ClusterPermissionList is a list of ClusterPermissions.
//
// +kubebuilder:object:root=true
type ClusterPermissionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClusterPermission `json:"items"`
}

// ClusterPermissionSpec lists roles and bindings. Without any binding it creates nothing.
type ClusterPermissionSpec struct {
	// Validate turns Ready False while the cluster lacks a role that a binding refers to. By default a missing role
	// only raises a Warning. The binding is created either way.
	// +optional
	Validate *bool `json:"validate,omitempty"`

	// ClusterRole defines a ClusterRole with the permission's name.
	// +optional
	ClusterRole *ClusterRole `json:"clusterRole,omitempty"`

	// ClusterRoleBinding grants one ClusterRole cluster-wide. It is ignored, with a warning,
	// when clusterRoleBindings has entries.
	// +optional
	// +kubebuilder:validation:XValidation:rule="has(self.subject) || has(self.subjects)",message="Either subject or subjects has to exist in clusterRoleBinding"
	ClusterRoleBinding *ClusterRoleBinding `json:"clusterRoleBinding,omitempty"`

	// ClusterRoleBindings grant ClusterRoles cluster-wide.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self.all(i, has(i.subject) || has(i.subjects))",message="Either subject or subjects has to exist in every clusterRoleBinding"
	ClusterRoleBindings []ClusterRoleBinding `json:"clusterRoleBindings,omitempty"`

	// Roles define Roles with the permission's name. Entries for one namespace merge their rules.
	// +optional
	Roles []Role `json:"roles,omitempty"`

	// RoleBindings grant a Role or ClusterRole inside namespaces.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self.all(i, has(i.subject) || has(i.subjects))",message="Either subject or subjects has to exist in every roleBinding"
	RoleBindings []RoleBinding `json:"roleBindings,omitempty"`
}

// ClusterRole is the permission's own cluster-wide role.
type ClusterRole struct {
	// Rules say what the role allows.
	// +required
	Rules []rbacv1.PolicyRule `json:"rules"`
}

// ClusterRoleBinding grants a ClusterRole in every namespace.
type ClusterRoleBinding struct {
	// Name is the binding's name. It defaults to the permission's name, with the role and a hash added if several
	// bindings would share that.
	// +optional
	Name string `json:"name,omitempty"`

	// RoleRef names the ClusterRole to grant. It defaults to the one that spec.clusterRole defines.
	// +optional
	// +structType=atomic
	RoleRef *RoleRef `json:"roleRef,omitempty"`

	// Subject is a single subject. It is ignored, with a warning, when subjects has entries.
	// +optional
	Subject *rbacv1.Subject `json:"subject,omitempty"`

	// Subjects get the role. Each is a User, Group, ServiceAccount or ManagedServiceAccount. The last needs the
	// apiGroup authentication.open-cluster-management.io, and must be in the permission's namespace.
	// +optional
	Subjects []rbacv1.Subject `json:"subjects,omitempty"`
}

// Role is the permission's own role in one or more namespaces.
//
// +kubebuilder:validation:XValidation:rule="!has(self.clusterNamespaceSelector) || !has(self.namespaceSelector) && (!has(self.__namespace__) || size(self.__namespace__) == 0)",message="set only one of namespace, namespaceSelector and clusterNamespaceSelector"
type Role struct {
	// Namespace is a namespace on the managed cluster. Set one of this, namespaceSelector and clusterNamespaceSelector.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// NamespaceSelector picks namespaces by their labels on the hub. The Role goes to the namespaces of the same names
	// on the managed cluster.
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`

	// ClusterNamespaceSelector picks namespaces by their labels on the managed cluster, and the Role goes to each.
	// It needs the agent. Labels that a tenant's owner can set do not count.
	// +optional
	ClusterNamespaceSelector *metav1.LabelSelector `json:"clusterNamespaceSelector,omitempty"`

	// Rules say what the role allows.
	// +required
	Rules []rbacv1.PolicyRule `json:"rules"`
}

// RoleBinding grants a role in one or more namespaces.
//
// +kubebuilder:validation:XValidation:rule="!has(self.clusterNamespaceSelector) || !has(self.namespaceSelector) && (!has(self.__namespace__) || size(self.__namespace__) == 0)",message="set only one of namespace, namespaceSelector and clusterNamespaceSelector"
type RoleBinding struct {
	// Name is the binding's name. It defaults to the permission's name, with the role and a hash added if several
	// bindings in a namespace would share that.
	// +optional
	Name string `json:"name,omitempty"`

	// Namespace is a namespace on the managed cluster. Set one of this, namespaceSelector and clusterNamespaceSelector.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// NamespaceSelector picks namespaces by their labels on the hub. The binding goes to the namespaces of the same
	// names on the managed cluster.
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`

	// ClusterNamespaceSelector picks namespaces by their labels on the managed cluster, and the binding goes to each.
	// It needs the agent. Labels that a tenant's owner can set do not count.
	// +optional
	ClusterNamespaceSelector *metav1.LabelSelector `json:"clusterNamespaceSelector,omitempty"`

	// RoleRef names the role to grant.
	// +required
	RoleRef RoleRef `json:"roleRef"`

	// Subject is a single subject. It is ignored, with a warning, when subjects has entries.
	// +optional
	Subject *rbacv1.Subject `json:"subject,omitempty"`

	// Subjects get the role. Each is a User, Group, ServiceAccount or ManagedServiceAccount. The last needs the
	// apiGroup authentication.open-cluster-management.io, and must be in the permission's namespace.
	// +optional
	Subjects []rbacv1.Subject `json:"subjects,omitempty"`
}

// RoleRef names a Role or ClusterRole.
type RoleRef struct {
	// Kind is Role or ClusterRole.
	// +required
	Kind string `json:"kind"`

	// APIGroup is rbac.authorization.k8s.io, which is also the default.
	// +optional
	APIGroup string `json:"apiGroup,omitempty"`

	// Name is the role's name. It defaults to the permission's own role of that kind.
	// +optional
	Name string `json:"name,omitempty"`
}
