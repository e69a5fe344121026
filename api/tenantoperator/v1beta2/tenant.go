package v1beta2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
)

// The schema is kept loose on purpose: a rule added here would also refuse the edit that removes
// a member from an object stored before the rule. Stricter checks end up in status instead.

// Tenant is a team's namespaces, members, quota and policy, on many clusters.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=fleetward
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Clusters",type=string,JSONPath=`.status.summary.progress`,description="Clusters that are ready, of all that the tenant is on"
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Quota",type=string,JSONPath=`.spec.quota`,priority=1
// +kubebuilder:printcolumn:name="Cost",type=string,JSONPath=`.status.showback.cost`,priority=1,description="Cost so far this month, on all clusters"
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Hibernation",type=string,JSONPath=`.status.summary.hibernation`,description="Whether a tenant with a schedule is awake or asleep"
type Tenant struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what each cluster should hold for the team.
	Spec TenantSpec `json:"spec"`

	// Status says whether the clusters hold it.
	// +optional
	Status TenantStatus `json:"status,omitempty"`
}

// TenantList is a list of Tenants.
//
// +kubebuilder:object:root=true
type TenantList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Tenant `json:"items"`
}

// TenantSpec says what each cluster should hold for a team.
type TenantSpec struct {
	// Quota is the name of the Quota that limits the tenant.
	Quota string `json:"quota"`

	// PlacementRefs choose the clusters: those that any of the Placements selects. Without the field,
	// the tenant is on every cluster that has the addon, except the hub. An empty list chooses none.
	// +optional
	PlacementRefs []PlacementRef `json:"placementRefs,omitzero"`

	// Owners get the role admin in the tenant's namespaces, unless the IntegrationConfig says otherwise.
	// +optional
	Owners v1beta1.Members `json:"owners,omitzero"`

	// Editors get the role edit, unless the IntegrationConfig says otherwise.
	// +optional
	Editors v1beta1.Members `json:"editors,omitzero"`

	// Viewers get the role view, unless the IntegrationConfig says otherwise.
	// +optional
	Viewers v1beta1.Members `json:"viewers,omitzero"`

	// Namespaces are created on each cluster.
	// +optional
	Namespaces Namespaces `json:"namespaces,omitzero"`

	// SandboxConfig gives each owner and editor a namespace of their own.
	// +optional
	SandboxConfig *SandboxConfig `json:"sandboxConfig,omitempty"`

	// Sandbox set to true gives private sandboxes, unless there is a sandboxConfig.
	// +optional
	Sandbox bool `json:"sandbox,omitempty"`

	// CommonMetadata is put on all of the tenant's namespaces.
	// +optional
	CommonMetadata v1beta1.Metadata `json:"commonMetadata,omitzero"`

	// SandboxMetadata is put on sandboxes, over commonMetadata. {{ TENANT.USERNAME }} in a value becomes the user.
	// +optional
	SandboxMetadata v1beta1.Metadata `json:"sandboxMetadata,omitzero"`

	// SpecificMetadata is put on the namespaces that it names, over all other metadata.
	// +optional
	SpecificMetadata []SpecificMetadata `json:"specificMetadata,omitempty"`

	// TemplateInstances put the objects of Templates into the tenant's namespaces.
	// +optional
	TemplateInstances []TemplateInstance `json:"templateInstances,omitempty"`

	// ArgoCD asks for an AppProject on each cluster.
	// +optional
	ArgoCD *ArgoCD `json:"argocd,omitempty"`

	// Integrations holds another spelling of argocd.
	// +optional
	Integrations Integrations `json:"integrations,omitzero"`

	// Hibernation scales the tenant's workloads to zero, and back, on a schedule.
	// +optional
	Hibernation *Hibernation `json:"hibernation,omitempty"`

	// OnDelete says what goes with the Tenant. Access always does.
	// +optional
	OnDelete OnDelete `json:"onDelete,omitzero"`
}

// PlacementRef names an OCM Placement.
type PlacementRef struct {
	// Name is the Placement's name.
	Name string `json:"name"`

	// Namespace is the Placement's namespace. It defaults to that of the IntegrationConfig.
	// +optional
	Namespace string `json:"namespace,omitempty"`
}

// Namespaces lists the namespaces to create.
type Namespaces struct {
	// WithTenantPrefix creates <tenant>-<entry> for each entry.
	// +optional
	WithTenantPrefix []string `json:"withTenantPrefix,omitempty"`

	// WithoutTenantPrefix creates each entry as it is.
	// +optional
	WithoutTenantPrefix []string `json:"withoutTenantPrefix,omitempty"`
}

// SandboxConfig gives each owner and editor a namespace of their own.
type SandboxConfig struct {
	// Enabled turns sandboxes on.
	// +optional
	Enabled bool `json:"enabled,omitempty"`

	// Private binds only a sandbox's user there, rather than every member.
	// +optional
	Private bool `json:"private,omitempty"`
}

// SpecificMetadata is labels and annotations for some namespaces.
type SpecificMetadata struct {
	// Namespaces are full names, with the tenant's prefix if they have it.
	// +optional
	Namespaces []string `json:"namespaces,omitempty"`

	v1beta1.Metadata `json:",inline"`
}

// TemplateInstance is one use of a Template.
type TemplateInstance struct {
	// Spec names the Template.
	Spec TemplateInstanceSpec `json:"spec"`

	// Parameters is another place for spec.parameters.
	// +optional
	Parameters []ParameterValue `json:"parameters,omitempty"`

	// Selector picks among the tenant's namespaces. Without it, all are picked.
	// +optional
	Selector v1beta1.LabelSelector `json:"selector,omitzero"`
}

// TemplateInstanceSpec names a Template, and fills it in.
type TemplateInstanceSpec struct {
	// Template is the Template's name.
	Template string `json:"template"`

	// Sync follows later edits of the Template, and undoes edits of its objects.
	// +optional
	Sync bool `json:"sync,omitempty"`

	// Parameters override the Template's defaults.
	// +optional
	Parameters []ParameterValue `json:"parameters,omitempty"`
}

// ParameterValue sets a parameter of a Template.
type ParameterValue struct {
	// Name is the parameter's name.
	Name string `json:"name"`

	// Value is its value.
	// +optional
	Value v1beta1.Scalar `json:"value,omitempty"`
}

// ArgoCD describes the tenant's AppProject.
type ArgoCD struct {
	// SourceRepos are the only repositories that its applications may come from.
	// +optional
	SourceRepos []string `json:"sourceRepos,omitempty"`

	// AppProject holds lists that replace those of the IntegrationConfig.
	// +optional
	AppProject v1beta1.ResourceLists `json:"appProject,omitzero"`
}

// Integrations holds other spellings.
type Integrations struct {
	// ArgoCD is used when there is no spec.argocd.
	// +optional
	ArgoCD *ArgoCD `json:"argocd,omitempty"`
}

// Hibernation says when a tenant's workloads sleep.
type Hibernation struct {
	// SleepSchedule is the five fields of a crontab line, or a short form such as @daily.
	SleepSchedule string `json:"sleepSchedule"`

	// WakeSchedule is the five fields of a crontab line, or a short form such as @daily.
	WakeSchedule string `json:"wakeSchedule"`

	// TimeZone is that of both schedules, such as Europe/Berlin. It defaults to UTC.
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
}

// OnDelete says what goes with a Tenant.
type OnDelete struct {
	// CleanNamespaces deletes the tenant's namespaces, and all that is in them, on the clusters that
	// the spec selects. It spares those that another Tenant lists.
	// +optional
	CleanNamespaces bool `json:"cleanNamespaces,omitempty"`

	// CleanAppProject set to false leaves the AppProject, without its roles. It defaults to true.
	// +optional
	CleanAppProject *bool `json:"cleanAppProject,omitempty"`
}
