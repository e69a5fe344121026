package render

import (
	"fmt"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// MTOUntilAnnotation is on a Tenant object that was Multi Tenant Operator's own, and says when the hub took it. On the
// hub, only what is older can have that Tenant as its owner because the operator made it.
const MTOUntilAnnotation = "fleetward.io/mto-until"

// maxInMTOOrder limits the privileged groups, and each class's roles, that every work repeats.
const maxInMTOOrder = 100

func (c *Compiled) mtoSearch() (search protocol.MTOSearch) {
	if c.config != nil {
		search.ProjectNamespace = c.config.ArgoCD.Namespace
	}
	if until, err := time.Parse(time.RFC3339, c.Tenant.Annotations[MTOUntilAnnotation]); err == nil {
		search.Until = until.Unix()
	}
	return search
}

// mtoTakeOver returns the order to take over from Multi Tenant Operator, or nil. A Tenant that is being deleted has no
// members. One that cannot be read gives no order, since it would take for former members those whom it still lists.
func (c *Compiled) mtoTakeOver() *protocol.MTOTakeOver {
	order := &protocol.MTOTakeOver{}
	switch {
	case c.accessConfig == nil || !c.accessConfig.TakeOverMTO:
		return nil
	case c.Deleting():
		return order
	case c.unreadable != nil:
		return nil
	}
	for _, class := range memberClasses {
		for _, member := range c.members[class] {
			order.Add(class.projectRole, member.Kind, member.Name)
		}
	}
	for _, group := range firstOf(c.accessConfig.Privileged.Groups, maxInMTOOrder) {
		order.Add(protocol.MTOPrivileged, rbacv1.GroupKind, group)
	}
	// Roles that are only assumed, because the configuration has a fault, must not take anybody's away.
	if c.config != nil {
		c.config.addRolesTo(order)
	}
	return order
}

// addRolesTo gives an order the roles of all classes, or of none if there are too many.
func (config *compiledConfig) addRolesTo(order *protocol.MTOTakeOver) {
	for _, class := range memberClasses {
		roles := sets.New(config.defaultRolesOf(class)...)
		for _, custom := range config.Roles.Custom {
			if listed := class.rolesIn(custom.MemberRoles); listed != nil {
				roles.Insert(listed.ClusterRoles...)
			}
		}
		if roles.Len() > maxInMTOOrder {
			order.Roles = nil
			return
		}
		for _, role := range sets.List(roles) {
			order.AddRole(class.projectRole, role)
		}
	}
}

// guardMTOsOwners adds the rule that keeps the owner references by which MTO's objects are known. A member could
// otherwise hide a binding from the take-over, and keep its access after their removal. Or they could pass off an
// admin's binding as MTO's, which would keep the tenant from being ready.
func (p *policyBuilder) guardMTOsOwners() {
	var ofMTO []string
	for _, group := range protocol.MTOGroups {
		ofMTO = append(ofMTO, fmt.Sprintf("owner.apiVersion.startsWith(%q)", group+"/"))
	}
	hasMTOsOwner := func(object string) string {
		return fmt.Sprintf("%[1]s != null && has(%[1]s.metadata.ownerReferences) && %[1]s.metadata.ownerReferences.exists(owner, %[2]s)",
			object, strings.Join(ofMTO, " || "))
	}
	p.guardObject(hasMTOsOwner("oldObject")+" && "+changesList("ownerReferences"),
		`": Multi Tenant Operator made it, so only an admin may change its owners"`)
	p.guardObject("oldObject != null && "+hasMTOsOwner("object")+" && "+changesList("ownerReferences"),
		`": only an admin may give it an owner of Multi Tenant Operator's"`)
}
