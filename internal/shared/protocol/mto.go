package protocol

import (
	"strings"

	"github.com/fleetward/fleetward/internal/shared/text"
)

// This file is about the objects that Multi Tenant Operator (MTO) has made on a cluster before Fleetward came.

// MTOGroups are the API groups of MTO's kinds. An object with an owner of such a kind is MTO's.
var MTOGroups = []string{"tenantoperator.stakater.com", "templates.stakater.com"}

const (
	// MTOTenantLabel is an admin's word on an object: the tenant that MTO made it for, or NotMTOs.
	MTOTenantLabel = "fleetward.io/mto-tenant"
	// NotMTOs is no valid name of a tenant.
	NotMTOs = "None"
)

// Conditions of a tenant's works. An older agent sets neither.
const (
	// ConditionMTOGone is False while objects of MTO's keep the spec from being in force. It is True once a take-over is
	// complete, and otherwise absent.
	ConditionMTOGone = "MTOGone"
	// ConditionMTOWarning has a warning on each line of its message. It is absent if there is none.
	ConditionMTOWarning = "MTOWarning"
)

// ReasonMTOObjectsRemain is the reason of both conditions when they name objects.
const ReasonMTOObjectsRemain = "MTOObjectsRemain"

// MTOUnjudged begins the warning that names the objects which may or may not be MTO's.
const MTOUnjudged = "these are left alone, since nothing shows who made them"

// MTOTakeOver tells the agent to adopt or replace what MTO has made for a tenant.
type MTOTakeOver struct {
	// Rendered means that the works have what replaces MTO's objects. Without it, those only lose former members.
	Rendered bool `json:"rendered,omitempty"`
	// Members has the members under MTO's names for their classes: owner, edit and view. They are given as digests,
	// since each work repeats them.
	Members map[string]string `json:"members,omitempty"`
	// Roles has, in the same form, the ClusterRoles that each class has in any namespace. It is nil if they are not known.
	Roles map[string]string `json:"roles,omitempty"`
}

// MTOPrivileged stands, in MTOTakeOver.Members, for the privileged groups. MTO lists them in each role of an AppProject.
const MTOPrivileged = "privileged"

// MTOSearch is what the agent needs to tell MTO's objects from others, with or without an order to take them over.
type MTOSearch struct {
	// ProjectNamespace is Argo CD's namespace. An AppProject in any other is not MTO's.
	ProjectNamespace string `json:"projectNamespace,omitempty"`
	// Until is the Unix time at which the hub took the Tenant object itself from MTO, or zero if it did not.
	Until int64 `json:"until,omitempty"`
}

// Add makes a User or Group a member of a class.
func (t *MTOTakeOver) Add(class, kind, name string) {
	if t.Members == nil {
		t.Members = map[string]string{}
	}
	t.Members[class] += memberEntry(kind, name)
}

// Has reports whether a User or Group is a member of a class.
func (t *MTOTakeOver) Has(class, kind, name string) bool {
	return strings.Contains(t.Members[class], memberEntry(kind, name))
}

// AddRole notes that a class has a ClusterRole.
func (t *MTOTakeOver) AddRole(class, role string) {
	if t.Roles == nil {
		t.Roles = map[string]string{}
	}
	t.Roles[class] += memberEntry(KindClusterRole, role)
}

// HasRole reports whether a class is known to have a ClusterRole in some namespace.
func (t *MTOTakeOver) HasRole(class, role string) bool {
	return strings.Contains(t.Roles[class], memberEntry(KindClusterRole, role))
}

func memberEntry(kind, name string) string { return text.Hash(kind, name) + "," }

// onLeaving returns the order for a tenant that leaves the cluster, and so has no members there. The receiver may be nil.
func (t *MTOTakeOver) onLeaving() *MTOTakeOver {
	if t == nil {
		return nil
	}
	return &MTOTakeOver{}
}
