package apply

import (
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

func TestOnlyEvidenceMakesAnObjectMTOs(t *testing.T) {
	const (
		binding = "apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: {kind: ClusterRole, name: admin}, "
		cluster = "apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, subjects: [{kind: User, name: ana}], "
		group   = "apiVersion: user.openshift.io/v1, kind: Group, users: [ana], "
		project = "apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {namespace: argocd, name: bluesky}, "
		// The name of this Group is the example in MTO's manual.
		owners = "{kind: Group, name: bluesky-owner-group-5558a7}"
	)
	in := func(fields string) string { return "metadata: {namespace: dev, name: b, " + fields + "}" }
	owner := func(group, kind, name string) string {
		return "ownerReferences: [{apiVersion: " + group + "/v1, kind: " + kind + ", name: " + name + "}]"
	}
	ofBluesky := owner("tenantoperator.stakater.com", "Tenant", "bluesky")
	for fields, want := range map[string]maker{
		binding + in(ofBluesky): mtoForTenant,
		binding + in(ofBluesky+", labels: {fleetward.io/mto-tenant: None}"):                                                     somebodyElse,
		binding + in("labels: {fleetward.io/mto-tenant: bluesky}"):                                                              mtoForTenant,
		binding + in(owner("tenantoperator.stakater.com", "Tenant", "other")):                                                   possiblyMTO,
		binding + in(owner("capsule.clastix.io", "Tenant", "bluesky")):                                                          possiblyMTO,
		binding + in(owner("templates.stakater.com", "TemplateInstance", "kit")):                                                mtoForTemplate,
		binding + in("") + ", subjects: [" + owners + "]":                                                                       mtoForTenant,
		binding + in("") + ", subjects: [" + owners + ", {kind: User, name: lee}]":                                              possiblyMTO,
		cluster + "metadata: {name: bluesky-owner-binding}":                                                                     possiblyMTO,
		cluster + "metadata: {name: bluesky-two-owner-binding}":                                                                 somebodyElse,
		cluster + "metadata: {name: any, " + ofBluesky + "}":                                                                    mtoForTenant,
		group + "metadata: {name: bluesky-owner-group-5558a7}":                                                                  mtoForTenant,
		group + "metadata: {name: bluesky-owner-group-5558a8}":                                                                  somebodyElse,
		group + "metadata: {name: bluesky-owner-group}":                                                                         somebodyElse,
		group + "metadata: {name: bluesky-owner-group, " + ofBluesky + "}":                                                      mtoForTenant,
		project + "spec: {roles: [{name: bluesky-owner, policies: [an-admins-own]}]}":                                           somebodyElse,
		project + `spec: {roles: [{name: bluesky-owner, policies: ["p, proj:bluesky:bluesky-owner, *, *, bluesky/*, allow"]}]}`: mtoForTenant,
	} {
		g, live := NewWithT(t), &unstructured.Unstructured{}
		g.Expect(yaml.Unmarshal([]byte("{"+fields+"}"), &live.Object)).To(Succeed())
		// On this cluster MTO is no longer installed, so a Group's name needs its hash.
		isGenerated := func(group mtoGroup) bool { return group.tenant == "bluesky" && group.hasHash }
		g.Expect(evidenceOf(protocol.KeyOf(live), live).makerOf("bluesky", isGenerated)).To(Equal(want), fields)
	}
}

func TestOnAHubOnlyWhatIsOlderThanTheTakeOverCountsByItsOwner(t *testing.T) {
	const madeAt = 60
	for _, c := range []struct {
		owner string
		until int64
		want  maker
	}{
		{"Tenant", 0, possiblyMTO},
		{"Tenant", madeAt - 1, possiblyMTO},
		{"Tenant", madeAt, mtoForTenant},
		{"Quota", 0, possiblyMTO},
		{"ClusterTemplateInstance", 0, possiblyMTO},
		{"ClusterTemplateInstance", madeAt, mtoForTemplate},
		{"TemplateInstance", 0, mtoForTemplate},
	} {
		g, live := NewWithT(t), &unstructured.Unstructured{}
		g.Expect(yaml.Unmarshal([]byte(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding,
			metadata: {namespace: dev, name: b, creationTimestamp: "1970-01-01T00:01:00Z",
			ownerReferences: [{apiVersion: tenantoperator.stakater.com/v1, name: bluesky, kind: `+c.owner+`}]}}`), &live.Object)).To(Succeed())
		weighed := evidenceOf(protocol.KeyOf(live), live).onHub(c.until)
		g.Expect(weighed.makerOf("bluesky", func(mtoGroup) bool { return false })).To(Equal(c.want), "%+v", c)
	}
}
