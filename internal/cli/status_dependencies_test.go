package cli

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestStatusGivesTheFaultOfAQuotaOnce(t *testing.T) {
	const field, cause = "spec.resourcequota.hard.pods", "many is not an amount"
	quota := `{apiVersion: tenantoperator.stakater.com/v1beta1, kind: Quota, metadata: {name: small, generation: 1}, status: {` +
		ready("False", "InvalidQuota", field+": "+cause) + "}}"
	tenant := func(name string) string {
		var failures, problems []string
		for _, namespace := range []string{name + "-dev", name + "-prod"} {
			wait := fmt.Sprintf("it waits for ResourceQuota %s/fleetward-%s, which the hub has not delivered", namespace, name)
			problems = append(problems, "RoleBinding "+namespace+"/team: "+wait)
			failures = append(failures,
				fmt.Sprintf("{kind: RoleBinding, namespace: %s, name: team, reason: WaitingForDependency, message: %q}", namespace, wait))
		}
		summary := strings.Join(problems, "; ")
		on := fmt.Sprintf("ready: 'False', reason: WaitingForDependency, message: %q, failures: [%s]", summary, strings.Join(failures, ", "))
		return tenantOf(name, fmt.Sprintf(`spec: {}, status: {clusters: [{name: east, %[1]s}, {name: west, %[1]s}], %[2]s,
			invalidEntries: [{field: Quota small %[3]s, reason: InvalidQuota, message: %[4]s}]}`,
			on, ready("False", "InvalidQuota", "Quota small "+field+": "+cause+"; east: "+summary), field, cause))
	}
	hub := twoClusters.with(quota, tenant("atlas"), tenant("lab"))
	const below = "├─ Quota/small Invalid see its own line\n└─ east, west NotReady 0/2 applied 2 waiting for the Quota WaitingForDependency"

	g := NewWithT(t)
	g.Expect(hub.run(t, "status")).To(exit(1, lines(
		"Quota/small NotReady InvalidQuota: "+field+": "+cause,
		"Tenant/atlas NotReady InvalidQuota", below,
		"Tenant/lab NotReady InvalidQuota", below,
		"0 of 3 sources ready")))
	named := hub.run(t, "status tenant/atlas").Out
	g.Expect(strings.Count(named, cause)).To(Equal(1), named)
	g.Expect(named).To(And(ContainSubstring("RoleBinding atlas-prod/team Failed WaitingForDependency\n"), Not(ContainSubstring("it waits for"))))
}
