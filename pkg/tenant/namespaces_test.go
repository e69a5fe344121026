package tenant

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fleetward/fleetward/pkg/work"
)

func TestRefusedNamespacesGetNothing(t *testing.T) {
	for reason, names := range map[string][]string{
		"PrivilegedNamespace": {"default", "kube-system", "openshift", "openshift-x", "open-cluster-management", "fleetward", "fleetward-east", "multi-tenant-operator", "argocd", "my-infra-1"},
		"InvalidName":         {"Upper", "a.b", "", strings.Repeat("n", 64)},
	} {
		for _, name := range names {
			g, from := NewWithT(t), atlas(t, "owners: {users: [ann]}", argo+"accessControl: {privileged: {namespaces: ['', infra]}}")
			from.tenant.Spec.Namespaces.WithoutTenantPrefix = []string{name, "kubeflow"}
			b := newBlueprint(from)
			g.Expect(reasonsOf(b.notes)).To(ConsistOf(reason), name)
			g.Expect(accessIn(b.render(site{}))).To(ConsistOf("kubeflow admin ann"), name)
		}
	}
}

func TestWhichLabelledNamespacesJoin(t *testing.T) {
	g, at := NewWithT(t), siteFrom(t, `namespaces: [{name: fresh, uid: u1}, {name: held, uid: u2, origin: joined}, {name: left, uid: u, origin: released},
		{name: unlisted, uid: u, origin: listed}, {name: dying, uid: u, terminating: true}, {name: kube-public, uid: u}, {name: agent, uid: u},
		{name: theirs, uid: u, user: eve}, {name: atlas-x-sandbox, uid: u}, {name: "Not valid", uid: u}]`)
	at.reserves = func(name string) bool { return name == "agent" }
	out := newBlueprint(atlas(t, "", "")).render(at)
	g.Expect(out.terms.Namespaces).To(Equal([]string{"fresh", "held"}))
	g.Expect(ofKind(out, "Namespace")[0].GetUID()).To(BeEquivalentTo("u1"))
	g.Expect(ofKind(out, "Namespace")[0].GetLabels()).To(BeEmpty(), "the label is the admin's")
}

func TestTheMostNamespacesFitInTheTerms(t *testing.T) {
	g, from := NewWithT(t), atlas(t, "", "")
	from.tenant.Spec.Namespaces.WithoutTenantPrefix = numbered("n%062d", 1001)
	out := newBlueprint(from).render(site{})
	g.Expect(out.terms.Namespaces).To(HaveLen(1000))
	g.Expect(refusalsOf(out)).To(ConsistOf(HaveSuffix("1000 TooLarge")))
	g.Expect(encodedSize(encode(out.terms))).To(BeNumerically("<", work.TermsBytes))
}
