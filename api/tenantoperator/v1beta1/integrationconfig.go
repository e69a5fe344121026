package v1beta1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// IntegrationConfigName is the name of the one IntegrationConfig that counts.
const IntegrationConfigName = "tenant-operator-config"

// IntegrationConfig holds the settings of all Tenants. Only the one named tenant-operator-config
// in the configuration namespace counts.
//
// +kubebuilder:object:root=true
// +kubebuilder:storageversion
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,categories=fleetward
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
type IntegrationConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec holds the settings.
	// +optional
	Spec IntegrationConfigSpec `json:"spec,omitempty"`

	// Status says whether they are valid and in use.
	// +optional
	Status Status `json:"status,omitempty"`
}

// IntegrationConfigList is a list of IntegrationConfigs.
//
// +kubebuilder:object:root=true
type IntegrationConfigList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []IntegrationConfig `json:"items"`
}

// IntegrationConfigSpec holds the settings of all Tenants, in the spellings of both API versions.
type IntegrationConfigSpec struct {
	// AccessControl chooses members' roles, and says what is off limits to tenants.
	// +optional
	AccessControl AccessControl `json:"accessControl,omitzero"`

	// Metadata is put on every tenant's namespaces.
	// +optional
	Metadata ConfigMetadata `json:"metadata,omitzero"`

	// Integrations connect tenants to other software.
	// +optional
	Integrations Integrations `json:"integrations,omitzero"`

	// Components switches showback on, and holds its prices.
	// +optional
	Components *Components `json:"components,omitempty"`

	// Admission changes tenants' pods as they are created.
	// +optional
	Admission Admission `json:"admission,omitzero"`

	OlderSpelling `json:",inline"`
}

// AccessControl chooses members' roles, and says what is off limits to tenants.
type AccessControl struct {
	// RBAC chooses members' roles.
	// +optional
	RBAC RBAC `json:"rbac,omitzero"`

	// Privileged lists what tenancy does not apply to.
	// +optional
	Privileged Privileged `json:"privileged,omitzero"`

	// OwnersGetNamespaces lets owners read any namespace whose name they know, which kubectl apply
	// needs in order to create one.
	// +optional
	OwnersGetNamespaces bool `json:"ownersGetNamespaces,omitempty"`

	// RequireTenantLabel refuses everyone who is not privileged a namespace without a tenant's label,
	// as Multi Tenant Operator does. Without it, that rule holds for tenants' owners only.
	// +optional
	RequireTenantLabel bool `json:"requireTenantLabel,omitempty"`

	// NamespaceAccessPolicy is accepted, and not acted on, except for its field privileged.
	// +optional
	NamespaceAccessPolicy NamespaceAccessPolicy `json:"namespaceAccessPolicy,omitzero"`
}

// RBAC chooses members' roles.
type RBAC struct {
	// TenantRoles are the ClusterRoles that members are bound to in their namespaces.
	// +optional
	TenantRoles TenantRoles `json:"tenantRoles,omitzero"`
}

// TenantRoles are the ClusterRoles that members are bound to in their namespaces.
type TenantRoles struct {
	// Default holds where no custom entry does. It defaults to admin, edit and view.
	// +optional
	Default MemberRoles `json:"default,omitzero"`

	// Custom entries replace the default in the namespaces that they select. Several add up.
	// +optional
	Custom []CustomRoles `json:"custom,omitempty"`
}

// MemberRoles gives each kind of member its roles. One that is left out gets the default.
type MemberRoles struct {
	// Owner is for a tenant's owners.
	// +optional
	Owner *Roles `json:"owner,omitempty"`

	// Editor is for a tenant's editors.
	// +optional
	Editor *Roles `json:"editor,omitempty"`

	// Viewer is for a tenant's viewers.
	// +optional
	Viewer *Roles `json:"viewer,omitempty"`
}

// Roles lists ClusterRoles.
type Roles struct {
	// ClusterRoles are names of roles on the managed clusters. With none, nothing is granted.
	// +optional
	ClusterRoles []string `json:"clusterRoles,omitempty"`
}

// CustomRoles are the roles for some namespaces.
type CustomRoles struct {
	// LabelSelector picks the namespaces.
	LabelSelector LabelSelector `json:"labelSelector"`

	MemberRoles `json:",inline"`
}

// Pattern is a Go regular expression, which matches anywhere in a name unless it has ^ and $.
// An empty one matches nothing.
//
// +kubebuilder:validation:MaxLength=512
// +kubebuilder:validation:XValidation:rule="'a'.matches(self) == 'a'.matches(self)",message="must be a Go regular expression"
type Pattern string

// Privileged lists what tenancy does not apply to, beside what is built in.
type Privileged struct {
	// Namespaces never belong to a tenant.
	// +optional
	// +kubebuilder:validation:MaxItems=200
	Namespaces []Pattern `json:"namespaces,omitempty"`

	// ServiceAccounts pass the guard. They are matched as system:serviceaccount:<namespace>:<name>.
	// +optional
	// +kubebuilder:validation:MaxItems=200
	ServiceAccounts []Pattern `json:"serviceAccounts,omitempty"`

	// Users pass the guard. These patterns never match a service account.
	// +optional
	// +kubebuilder:validation:MaxItems=200
	Users []Pattern `json:"users,omitempty"`

	// Groups pass the guard. They are names, not patterns.
	// +optional
	Groups []string `json:"groups,omitempty"`
}

// NamespaceAccessPolicy is accepted for compatibility.
type NamespaceAccessPolicy struct {
	// Deny is accepted, and not acted on.
	// +optional
	Deny *runtime.RawExtension `json:"deny,omitempty"`

	// Privileged adds to accessControl.privileged.
	// +optional
	Privileged Privileged `json:"privileged,omitzero"`
}

// ConfigMetadata is put on every tenant's namespaces. A Tenant's own takes precedence.
type ConfigMetadata struct {
	// Namespaces is for all of them.
	// +optional
	Namespaces Metadata `json:"namespaces,omitzero"`

	// Sandboxes is for sandboxes. {{ TENANT.USERNAME }} in a value becomes the user.
	// +optional
	Sandboxes Metadata `json:"sandboxes,omitzero"`

	// Sandbox is another spelling of sandboxes.
	// +optional
	Sandbox Metadata `json:"sandbox,omitzero"`

	// Groups is accepted, and not acted on: no Groups are generated.
	// +optional
	Groups Metadata `json:"groups,omitzero"`
}

// Integrations connect tenants to other software.
type Integrations struct {
	// ArgoCD gives an AppProject to each Tenant that asks for one.
	// +optional
	ArgoCD ArgoCD `json:"argocd,omitzero"`

	// Vault is accepted, and not acted on.
	// +optional
	Vault *runtime.RawExtension `json:"vault,omitempty"`

	// Keycloak is accepted, and not acted on.
	// +optional
	Keycloak *runtime.RawExtension `json:"keycloak,omitempty"`
}

// ArgoCD holds the settings of all AppProjects.
type ArgoCD struct {
	// Enabled set to false turns AppProjects off.
	// +optional
	Enabled *bool `json:"enabled,omitempty"`

	// Namespace is Argo CD's, on the managed clusters. Without it no AppProject is made.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	ResourceLists `json:",inline"`
}
