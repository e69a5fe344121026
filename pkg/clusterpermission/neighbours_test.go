package clusterpermission

import (
	"strings"
	"testing"
)

func TestAFaultLeavesItsNeighbourAsItWas(t *testing.T) {
	runRenderCases(t, map[string]renderCase{
		"a slip in a roleRef does not rename it": {
			spec:    `clusterRoleBindings: [{$view, $ann}, {roleRef: {apiGroup: rbac, kind: ClusterRole, name: edit}, $bob}]`,
			objects: []string{"ClusterRoleBinding team-view-856eef1a29 ClusterRole/view [ann]"},
			faults:  []string{"spec.clusterRoleBindings[1].roleRef.apiGroup InvalidEntry"},
		},
		"an oversized entry for the same role does not revoke it": {
			spec:    `clusterRoleBindings: [{$view, $ann}, {$view, subject: {kind: User, name: ` + strings.Repeat("u", 500<<10) + `}}]`,
			objects: []string{"ClusterRoleBinding team ClusterRole/view [ann]"},
			faults:  []string{"spec.clusterRoleBindings[1] LimitExceeded"},
		},
	})
}
