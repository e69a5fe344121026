package render

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/work"
)

const takeOverRole = "fleetward:agent:take-over"

// takeOverObjects returns the role that the agent has only while it takes over from Multi Tenant Operator. It deletes no
// Group, but OpenShift asks for that right of whoever removes an owner reference. No revocation needs the role.
func (g *guard) takeOverObjects() []work.Object {
	if !g.config.TakeOverMTO {
		return nil
	}
	role := clusterRole(takeOverRole,
		rbacv1.PolicyRule{APIGroups: []string{"user.openshift.io"}, Resources: []string{"groups"}, Verbs: []string{"delete"}})
	role.Manifest.SetLabels(map[string]string{protocol.AggregateToAgentLabel: "true"})
	return []work.Object{role}
}
