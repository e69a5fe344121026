package tenant

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/pkg/tenant/render"
)

func TestOnlyATenantThatMTOStoredHereIsTakenFromIt(t *testing.T) {
	const theirs, ready = "metadata: {finalizers: [tenantoperator.stakater.com/any]}, ", "conditions: [{type: Ready, status: 'True'}]"
	for fields, want := range map[string]bool{
		"":                        false,
		theirs:                    false,
		"status: {" + ready + "}": true,
		"status: {summary: {total: 1}, " + ready + "}":                                      false,
		"metadata: {annotations: {fleetward.io/id: a}}, status: {" + ready + "}":            false,
		theirs + "status: {conditions: [{type: Ready, status: 'False', reason: Any}]}":      true,
		theirs + "status: {conditions: [{type: Ready, status: 'False', reason: HubError}]}": false,
	} {
		value := flow[v1beta2.Tenant](t, fields)
		NewWithT(t).Expect(isNewlyTakenFromMTO(&storedTenant{ObjectMeta: value.ObjectMeta, value: value})).To(Equal(want), fields)
	}
}

func TestATenantTakenFromMTOSaysSoWhileTheHubIsNotSelected(t *testing.T) {
	g := NewWithT(t)
	fleet := map[string]*clusterv1.ManagedCluster{
		"hub": {ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{localClusterLabel: "true"}}}, "other": {},
	}
	warnings := func(until, cluster string) []string {
		tenant, chosen := &storedTenant{}, newChoice(true)
		tenant.Annotations = map[string]string{render.MTOUntilAnnotation: until}
		chosen.Clusters.Insert(cluster)
		warnIfLeftOnHub(tenant, chosen, fleet)
		return chosen.Warnings
	}
	g.Expect(warnings("2026-01-01T00:00:00Z", "other")).To(ConsistOf(ContainSubstring("on the hub itself")))
	g.Expect(warnings("2026-01-01T00:00:00Z", "hub")).To(BeEmpty())
	g.Expect(warnings("", "other")).To(BeEmpty())
}
