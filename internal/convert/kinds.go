package convert

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/fleet"
)

const (
	tenantGroup      = "tenantoperator.stakater.com"
	templateGroup    = "templates.stakater.com"
	templateV2Group  = "templates.v2.stakater.com"
	hibernationGroup = "hibernation.stakater.com"

	kindTenant          = "Tenant"
	kindGroupInstance   = "TemplateGroupInstance"
	kindClusterInstance = "ClusterTemplateInstance"
)

// role says what a conversion does with a kind.
type role int

const (
	// These go to the hub.
	roleTenant role = iota
	roleConfig
	roleQuota
	roleTemplate
	roleClusterInstance
	roleHubsOwn

	// These become one of the above, or a part of one.
	roleExtensions
	roleInstance
	roleSupervisor
	roleV2Template
	roleV2Instance

	// roleNamespace is only read, roleUnserved is any other kind of MTO's, and roleStranger is none of our business.
	roleNamespace
	roleUnserved
	roleStranger
)

func (r role) isForHub() bool { return r <= roleHubsOwn }

var roles = map[schema.GroupKind]role{
	{Group: tenantGroup, Kind: kindTenant}:                       roleTenant,
	{Group: tenantGroup, Kind: "IntegrationConfig"}:              roleConfig,
	{Group: tenantGroup, Kind: "Quota"}:                          roleQuota,
	{Group: tenantGroup, Kind: "Template"}:                       roleTemplate,
	{Group: templateGroup, Kind: "Template"}:                     roleTemplate,
	{Group: tenantGroup, Kind: kindGroupInstance}:                roleClusterInstance,
	{Group: templateGroup, Kind: kindGroupInstance}:              roleClusterInstance,
	{Group: templateGroup, Kind: kindClusterInstance}:            roleClusterInstance,
	{Group: tenantGroup, Kind: "Extensions"}:                     roleExtensions,
	{Group: tenantGroup, Kind: "TemplateInstance"}:               roleInstance,
	{Group: templateGroup, Kind: "TemplateInstance"}:             roleInstance,
	{Group: tenantGroup, Kind: "ResourceSupervisor"}:             roleSupervisor,
	{Group: hibernationGroup, Kind: "ResourceSupervisor"}:        roleSupervisor,
	{Group: hibernationGroup, Kind: "ClusterResourceSupervisor"}: roleSupervisor,
	{Group: templateV2Group, Kind: "Template"}:                   roleV2Template,
	{Group: templateV2Group, Kind: "TemplateInstance"}:           roleV2Instance,
	{Kind: "Namespace"}:                                          roleNamespace,
}

// IsOperatorGroup reports whether an API group is MTO's. Its maker's other products have groups in the same domain.
func IsOperatorGroup(group string) bool {
	return slices.Contains([]string{tenantGroup, templateGroup, templateV2Group, hibernationGroup, "telemetry." + tenantGroup}, group)
}

// Replaces reports whether a type is one that the hub does not serve, and that Convert has a replacement for.
func Replaces(gvk schema.GroupVersionKind) bool {
	switch roleOf(gvk) {
	case roleTenant:
		return gvk.Version == "v1alpha1" || gvk.Version == "v1beta1"
	case roleClusterInstance:
		return gvk.Kind == kindGroupInstance
	case roleExtensions, roleInstance, roleSupervisor, roleV2Template, roleV2Instance:
		return true
	}
	return false
}

func roleOf(gvk schema.GroupVersionKind) role {
	known, isKnown := roles[gvk.GroupKind()]
	switch {
	case isKnown:
		return known
	case IsOperatorGroup(gvk.Group):
		return roleUnserved
	case isHubsOwn(gvk):
		return roleHubsOwn
	}
	return roleStranger
}

// isHubsOwn reports whether a type is one that people write for the hub, and that MTO does not have.
func isHubsOwn(gvk schema.GroupVersionKind) bool {
	if gvk.Group == fleetwardv1alpha1.GroupVersion.Group {
		return slices.Contains([]string{fleet.KindFleetPermission, fleet.KindPolicy, fleet.KindRequest}, gvk.Kind)
	}
	return gvk.Kind == fleet.KindPermission || strings.HasSuffix(gvk.Group, "open-cluster-management.io") && fleet.ChoosesClusters(gvk.Kind)
}

func isNamespaced(gvk schema.GroupVersionKind) bool {
	switch roleOf(gvk) {
	case roleConfig, roleInstance, roleV2Template, roleV2Instance:
		return true
	case roleSupervisor:
		return gvk.Group == hibernationGroup && gvk.Kind == "ResourceSupervisor"
	}
	return false
}

// leaveOutStrangers names what is not for the hub. Applied there, a managed cluster's own objects could do harm.
func (c *conversion) leaveOutStrangers() {
	for _, o := range c.each(roleUnserved) {
		c.loseWhole(o, "kind", "the hub has nothing like it")
	}
	c.reportOnce(fleet.Note, c.each(roleNamespace), "read for its labels and annotations, and left out, since it stays on its cluster")
	c.reportOnce(fleet.Note, c.each(roleStranger), "left out, since it is not Multi Tenant Operator's")
}
