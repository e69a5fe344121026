package cli

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

func TestAccessWarnsOfWhatMTOMayStillGive(t *testing.T) {
	g := NewWithT(t)
	warningsWith := func(condition string) string {
		work := strings.Replace(agentWork("east", "Tenant/atlas"), "conditions: [", "conditions: [{"+condition+"}, ", 1)
		return twoClusters.with(smallQuota, plainAtlas, work).run(t, "access --user bob").ErrOut
	}
	g.Expect(warningsWith(`type: MTOGone, status: "False", message: RoleBinding atlas-dev/edit`)).
		To(MatchRegexp("on east, .*Tenant/atlas may have access from Multi Tenant Operator.*atlas-dev/edit"))
	g.Expect(warningsWith(`type: MTOWarning, status: "True", message: "` + protocol.MTOUnjudged + `: RoleBinding atlas-dev/own"`)).
		To(ContainSubstring("atlas-dev/own"))
	g.Expect(warningsWith(`type: MTOGone, status: "True"`)).NotTo(ContainSubstring("Multi Tenant Operator"))
}
