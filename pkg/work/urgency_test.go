package work

import (
	"testing"

	"github.com/fleetward/fleetward/internal/urgency"
)

func TestAClusterIsUrgentOnlyIfItLosesAccessOrItsVoice(t *testing.T) {
	for name, c := range map[string]struct {
		standing
		want int
	}{
		"well":                       {standing{cluster: present, addon: present, namespace: namespaceReady}, urgency.Routine},
		"never had the addon":        {standing{cluster: present, graceOver: true, overdue: true, agentSilent: true}, urgency.Routine},
		"missing, as in a restore":   {standing{namespace: namespaceReady}, urgency.Routine},
		"its agent is silent":        {standing{cluster: present, addon: present, namespace: namespaceReady, agentSilent: true}, urgency.Change},
		"unreachable":                {standing{cluster: present, unreachable: "no word"}, urgency.Change},
		"deleted":                    {standing{cluster: deleting}, urgency.Revocation},
		"its addon is disabled":      {standing{cluster: present, addon: deleting, namespace: namespaceReady}, urgency.Revocation},
		"its namespace is another's": {standing{cluster: present, addon: present, namespace: namespaceTaken}, urgency.Revocation},
	} {
		if got := c.urgency(); got != c.want {
			t.Errorf("%s: got rank %d, want %d", name, got, c.want)
		}
	}
}
