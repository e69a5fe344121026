package render

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

func TestTheOrderToTakeOverHasTheMembersByClass(t *testing.T) {
	g := NewWithT(t)
	const members = "owners: {users: [ana]}, viewers: {groups: [qa]}"
	g.Expect(Compile(atlas(t, members, "")).Render(ClusterInput{}).PrunePolicy.MTO).To(BeNil())

	from := atlas(t, members, "takeOverMTO: true")
	order := Compile(from).Render(ClusterInput{}).PrunePolicy.MTO
	g.Expect(order.Rendered).To(BeTrue())
	g.Expect(order.Has("owner", rbacv1.UserKind, "ana")).To(BeTrue())
	g.Expect(order.Has("view", rbacv1.GroupKind, "qa")).To(BeTrue())
	g.Expect(order.Has("view", rbacv1.UserKind, "qa")).To(BeFalse())
	g.Expect(order.Has("edit", rbacv1.UserKind, "ana")).To(BeFalse())
	g.Expect(Compile(from).BasePrunePolicy().MTO.Rendered).To(BeFalse(), "a tenant that is only narrowed replaces nothing")
	g.Expect(Compile(from).BasePrunePolicy().OnLeaving().MTO).To(HaveField("Members", BeEmpty()))

	from.Unreadable = errors.New("owners has the wrong type")
	g.Expect(Compile(from).BasePrunePolicy().MTO).To(BeNil())

	from.Tenant.DeletionTimestamp = new(metav1.Now())
	g.Expect(Compile(from).BasePrunePolicy().MTO).To(HaveField("Members", BeEmpty()), "a deletion revokes before the tenant leaves")
}

func TestTheOrderToTakeOverHasEachClasssRoles(t *testing.T) {
	g := NewWithT(t)
	orderWith := func(editorsRoles string) *protocol.MTOTakeOver {
		return Compile(atlas(t, "", `takeOverMTO: true, accessControl: {privileged: {groups: [sre]}, rbac: {tenantRoles: {
			custom: [{labelSelector: {matchLabels: {env: dev}}, editor: {clusterRoles: [`+editorsRoles+`]}}]}}}`)).BasePrunePolicy().MTO
	}
	order := orderWith("debug")
	g.Expect(order.HasRole("edit", "debug")).To(BeTrue())
	g.Expect(order.HasRole("edit", "edit")).To(BeTrue())
	g.Expect(order.HasRole("edit", "admin")).To(BeFalse())
	g.Expect(order.HasRole("view", "debug")).To(BeFalse())
	g.Expect(order.Has(protocol.MTOPrivileged, rbacv1.GroupKind, "sre")).To(BeTrue())

	var many []string
	for i := range maxInMTOOrder {
		many = append(many, fmt.Sprint("role-", i))
	}
	g.Expect(orderWith(strings.Join(many, ", ")).Roles).To(BeNil())
}

func TestTheAgentIsToldWhereToLookForMTOsObjects(t *testing.T) {
	g, from := NewWithT(t), atlas(t, "", "takeOverMTO: true, integrations: {argocd: {namespace: argocd}}")
	metav1.SetMetaDataAnnotation(&from.Tenant.ObjectMeta, MTOUntilAnnotation, "1970-01-01T00:01:00Z")
	g.Expect(Compile(from).BasePrunePolicy().OnLeaving().MTOSearch).To(Equal(protocol.MTOSearch{ProjectNamespace: "argocd", Until: 60}))
}

func TestAnOwnerCannotChangeWhetherABindingCountsAsMTOs(t *testing.T) {
	g, policy := NewWithT(t), compile(t, guardOf(atlas(t, "", "")).objectRules())
	bindings := rbacv1.SchemeGroupVersion.WithResource("rolebindings")
	hidden := &rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Name: "owners"}}
	ownedBy := func(apiVersion string) *rbacv1.RoleBinding {
		binding := hidden.DeepCopy()
		binding.OwnerReferences = []metav1.OwnerReference{{APIVersion: apiVersion, Kind: "Tenant", Name: "atlas"}}
		return binding
	}
	ofMTO := ownedBy("tenantoperator.stakater.com/v1beta3")
	g.Expect(policy.refusal(atlasOwner, bindings, hidden, ofMTO)).To(ContainSubstring("only an admin may change its owners"))
	g.Expect(policy.refusal(atlasOwner, bindings, ofMTO, hidden)).To(ContainSubstring("only an admin may give it an owner"))
	g.Expect(policy.refusal(atlasOwner, bindings, ownedBy("example.com/v1"), hidden)).To(BeEmpty())
	g.Expect(policy.refusal(atlasOwner, bindings, ofMTO, ofMTO)).To(BeEmpty())
	g.Expect(policy.refusal(atlasOwner, bindings, hidden, ownedBy("example.com/v1"))).To(BeEmpty())
}

func TestTheAgentMayDeleteGroupsOnlyDuringATakeOver(t *testing.T) {
	rolesWith := func(config string) []string {
		return pathsOf(Rendered{Objects: guardOf(atlas(t, "", config)).objects()}, "ClusterRole")
	}
	g := NewWithT(t)
	g.Expect(rolesWith("takeOverMTO: true")).To(ContainElement(HaveSuffix(takeOverRole)))
	g.Expect(rolesWith("")).NotTo(ContainElement(HaveSuffix(takeOverRole)))
}
