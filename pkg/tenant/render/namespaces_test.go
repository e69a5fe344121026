package render

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/work"
)

func TestRefusedNamespacesGetNothing(t *testing.T) {
	for reason, names := range map[string][]string{
		"PrivilegedNamespace": {"default", "kube-system", "openshift", "openshift-x", "open-cluster-management", "fleetward", "fleetward-east", "multi-tenant-operator", "argocd", "my-infra-1"},
		"InvalidName":         {"Upper", "a.b", "", strings.Repeat("n", 64)},
	} {
		for _, name := range names {
			g, from := NewWithT(t), atlas(t, "owners: {users: [ann]}", argo+"accessControl: {privileged: {namespaces: ['', infra]}}")
			from.Tenant.Spec.Namespaces.WithoutTenantPrefix = []string{name, "kubeflow"}
			tenant := Compile(from)
			g.Expect(reasonsOf(tenant.Diagnostics)).To(ConsistOf(reason), name)
			g.Expect(accessIn(tenant.Render(ClusterInput{}))).To(ConsistOf("kubeflow admin ann"), name)
		}
	}
}

func TestWhichLabelledNamespacesJoin(t *testing.T) {
	g, cluster := NewWithT(t), clusterFrom(t, `namespaces: [{name: fresh, uid: u1}, {name: held, uid: u2, origin: joined}, {name: left, uid: u, origin: released},
		{name: unlisted, uid: u, origin: listed}, {name: dying, uid: u, terminating: true}, {name: kube-public, uid: u}, {name: agent, uid: u},
		{name: theirs, uid: u, user: eve}, {name: atlas-x-sandbox, uid: u}, {name: "Not valid", uid: u}]`)
	cluster.Reserves = func(name string) bool { return name == "agent" }
	out := Compile(atlas(t, "", "")).Render(cluster)
	g.Expect(out.PrunePolicy.Namespaces).To(Equal([]string{"fresh", "held"}))
	g.Expect(ofKind(out, "Namespace")[0].GetUID()).To(BeEquivalentTo("u1"))
	g.Expect(ofKind(out, "Namespace")[0].GetLabels()).To(BeEmpty(), "the label is the admin's")
}

func TestTheMostNamespacesFitInThePrunePolicy(t *testing.T) {
	g, from := NewWithT(t), atlas(t, "", "")
	from.Tenant.Spec.Namespaces.WithoutTenantPrefix = numbered("n%062d", 1001)
	out := Compile(from).Render(ClusterInput{})
	g.Expect(out.PrunePolicy.Namespaces).To(HaveLen(1000))
	g.Expect(refusalsOf(out)).To(ConsistOf(HaveSuffix("1000 TooLarge")))
	g.Expect(text.JSONSize(text.JSON(out.PrunePolicy))).To(BeNumerically("<", work.PrunePolicyBytes))
}

func TestANamespaceJoinsOnlyTheTenantThatItHadJoined(t *testing.T) {
	cluster := clusterFrom(t, "namespaces: [{name: shop, uid: u, joinedTo: first}]")
	for name, c := range map[string]struct {
		uid, annotation string
		joins           bool
	}{
		"the same Tenant":     {"first", "", true},
		"a restored one":      {"second", "first", true},
		"a new one":           {"second", "", false},
		"a mangled identity":  {"first", "not an identity", true},
		"a new, restored one": {"third", "second", false},
	} {
		g, from := NewWithT(t), atlas(t, "", "")
		from.Tenant.UID, from.Tenant.Annotations = types.UID(c.uid), map[string]string{IDAnnotation: c.annotation}
		out := Compile(from).Render(cluster)
		if c.joins {
			g.Expect(out.PrunePolicy.Namespaces).To(ConsistOf("shop"), name)
			continue
		}
		g.Expect(out.PrunePolicy.Namespaces).To(BeEmpty(), name)
		g.Expect(out.Warnings).To(ConsistOf(ContainSubstring("kubectl annotate namespace shop fleetward.io/joined-to-")), name)
	}
}

func TestATenantThatIsBeingDeletedTakesNoMoreNamespaces(t *testing.T) {
	cluster := withDelivered(Compile(atlas(t, dev, "")).Render(ClusterInput{}), false)
	cluster.Report.Namespaces = append(cluster.Report.Namespaces, clusterFrom(t, "namespaces: [{name: labelled, uid: u}, {name: atlas-old, uid: u, origin: released}]").Report.Namespaces...)
	from := atlas(t, "namespaces: {withTenantPrefix: [dev, old, new]}", "")
	from.Tenant.DeletionTimestamp = &metav1.Time{}
	NewWithT(t).Expect(Compile(from).Render(cluster).PrunePolicy.Namespaces).To(ConsistOf("atlas-dev"))
}

func TestAnEndOnATenantIsAFaultThatTakesNothingAway(t *testing.T) {
	for _, key := range []string{"fleetward.io/expires-at", "fleetward.io/not-before", "fleetward.io/expiresAt"} {
		g, from := NewWithT(t), atlas(t, "owners: {users: [ann]}, namespaces: {withTenantPrefix: [dev]}", "")
		from.Tenant.Annotations = map[string]string{key: "2026-01-01T00:00:00Z"}
		tenant := Compile(from)
		g.Expect(reasonsOf(tenant.Diagnostics)).To(ConsistOf(ReasonInvalidMetadata), key)
		g.Expect(accessIn(tenant.Render(ClusterInput{}))).To(ConsistOf("atlas-dev admin ann"), key)
	}
}
