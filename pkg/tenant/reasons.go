package tenant

// Reasons of a Tenant's Ready condition and invalid entries, beside those of the packages source, work and render.
const (
	reasonGroupsUnreadable   = "GroupsUnreadable"
	reasonHibernationFailed  = "HibernationFailed"
	reasonNoClusters         = "NoClusters"
	reasonWebhookUnreachable = "WebhookUnreachable"
)

// Reasons of the Ready condition of a Quota, Template or IntegrationConfig, beside its faults.
const (
	reasonValid   = "Valid"
	ReasonIgnored = "Ignored"
)

// Reasons of Events.
const (
	// reasonNamespacesKept is raised on a Tenant when its cleanNamespaces is not followed.
	reasonNamespacesKept = "NamespacesKept"
	// reasonTenantAccountBound is raised on a ClusterPermission that binds a service account of a namespace that a
	// tenant's owners may have made.
	reasonTenantAccountBound = "TenantAccountBound"
)
