package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
)

func jsonSize(value any) int {
	GinkgoHelper()
	encoded, err := json.Marshal(value)
	Expect(err).NotTo(HaveOccurred())
	return len(encoded)
}

// crowd returns names of 14 kB each. To an API server, a few long names are far cheaper than many short ones.
func crowd(prefix string, size int) []string {
	names := make([]string, size)
	for i := range names {
		names[i] = fmt.Sprintf("%s-%d-%s@example.com", prefix, i, strings.Repeat("x", 14_000))
	}
	return names
}

var _ = Describe("A large permission", slowest, func() {
	It("lands 2,000 bindings within every size limit, and is not Ready after a cut until the rest are gone", func() {
		namespace := cluster1.newNamespace()
		p := cluster1.grant(manyBindings(namespace, 2000)...)
		slowly := func(actual any) AsyncAssertion { return Eventually(actual, 5*patience, 2*unhurried) }
		slowly(p.says("Ready")).Should(HavePrefix("True"))
		Expect(cluster1.bindingsIn(namespace)).To(HaveLen(2000))
		cluster1.expectAllowed("user-1999", "list pods", namespace)

		current := p.current()
		Expect(current.Status.Summary).To(And(HaveField("Progress", "2000/2000"), HaveField("Note", BeEmpty())))
		// ACM takes a binding that is not listed for applied.
		Expect(current.Status.ResourceStatus.RoleBindings).To(HaveLen(2000))
		Expect(jsonSize(current)).To(BeNumerically("<", 1<<20))
		works := p.agentWorks()
		Expect(len(works)).To(BeNumerically(">", 1))
		for _, work := range works {
			Expect(jsonSize(work.Spec)).To(BeNumerically("<", 500<<10))
			Expect(jsonSize(work)).To(BeNumerically("<", 1<<20))
		}

		By("revoking one binding, which rewrites one work")
		p.edit(func(s *spec) { s.RoleBindings = slices.Delete(s.RoleBindings, 1000, 1001) })
		cluster1.expectDenied("user-1000", "list pods", namespace)
		slowly(p.says("Ready")).Should(HavePrefix("True"))
		generations := int64(0)
		for _, work := range p.agentWorks() {
			generations += work.Generation
		}
		Expect(generations).To(BeEquivalentTo(len(works) + 1))

		By("cutting it to ten")
		p.rebind(manyBindings(namespace, 10)...)
		slowly(p.says("Ready")).Should(HavePrefix("True"))
		Expect(cluster1.bindingsIn(namespace)).To(HaveLen(10))
		Expect(p.agentWorks()).To(HaveLen(1))
		Expect(p.records()).To(HaveExactElements(HaveField("Spec.Objects", HaveLen(10))))
	})

	It("moves a binding that outgrows the klusterlet's work, with no gap, and still revokes", func() {
		c := cluster2
		c.useKlusterlet()
		namespace := c.newNamespace()
		entries := func(size int, extra ...string) []rbacv1alpha1.RoleBinding {
			return []rbacv1alpha1.RoleBinding{
				bindAs("first", namespace, "view", append(crowd("a", size), "ana")...),
				bindAs("second", namespace, "view", slices.Concat(crowd("b", size), extra, []string{"ben"})...),
			}
		}
		p := c.grant(entries(1, "leaver")...).expectReady()
		uids, expectNoGapA, expectNoGapB := c.uidsIn(namespace), c.watchAccess("ana", namespace), c.watchAccess("ben", namespace)
		p.rebind(entries(20)...)
		p.expectReady()
		Expect(slices.Concat(p.agentWorks(), p.klusterletWorks())).To(HaveExactElements(
			HaveField("Spec.Workload.Manifests", HaveLen(1)), HaveField("Spec.Workload.Manifests", HaveLen(1))))
		c.expectDenied("leaver", "list pods", namespace)
		Expect(c.uidsIn(namespace)).To(Equal(uids))
		expectNoGapA()
		expectNoGapB()
	})
})
