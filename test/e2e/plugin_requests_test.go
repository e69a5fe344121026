package e2e

import (
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
)

var _ = Describe("The kubectl plugin's requests", func() {
	It("are approved, used and released, or break the glass and expire, with only the rights that the hub gives", func() {
		useTenancy()
		kim, lee, oncall, name := unique("kim"), unique("lee"), unique("oncall"), unique("incident")
		namespace, p := cluster1.newNamespace(), newPlacement(unique("placement"), cluster1)
		offer := func(approvals int32) *fleetwardv1alpha1.AccessPolicy {
			GinkgoHelper()
			policy := &fleetwardv1alpha1.AccessPolicy{ObjectMeta: named(p.Namespace, unique("policy")), Spec: fleetwardv1alpha1.AccessPolicySpec{
				PlacementRefs: []fleetwardv1alpha1.LocalPlacementRef{{Name: p.Name}}, ClusterRole: "view", Namespaces: []string{namespace},
				Requesters: fleetwardv1alpha1.HubUsers{Groups: []string{oncall}}, Approvers: fleetwardv1alpha1.HubUsers{Users: []string{lee}},
				Approvals: &approvals, MaxDuration: metav1.Duration{Duration: 4 * time.Hour},
			}}
			hub.provide(policy)
			Eventually(func() answer { return plugin("", "status", "accesspolicy/"+policy.Name) }).WithPolling(unhurried).Should(exitWith(0))
			return policy
		}
		asKim := func(command string) answer {
			return plugin("", append(strings.Fields(command), "-n", p.Namespace, "--as", kim, "--as-group", oncall)...)
		}
		asLee := func(command string) answer {
			return plugin("", append(strings.Fields(command), "-n", p.Namespace, "--as", lee)...)
		}
		failWith := func(cause string) OmegaMatcher { return And(exitWith(2), HaveField("ErrOut", ContainSubstring(cause))) }
		policy, breakGlass := offer(1), offer(0)
		// Finished requests stay as records, which the next spec's status and diff would see.
		DeferCleanup(func() {
			var requests fleetwardv1alpha1.AccessRequestList
			Expect(hub.List(ctx, &requests)).To(Succeed())
			for _, request := range requests.Items {
				if request.Spec.User != kim {
					continue
				}
				hub.delete(&request)
				if request.Status.FleetPermission != "" {
					hub.delete(&fleetwardv1alpha1.FleetPermission{ObjectMeta: named(request.Namespace, request.Status.FleetPermission)})
				}
			}
		})

		By("asking")
		ask := "request " + policy.Name + " --reason INC-1234 --for "
		Expect(asKim(ask + "5h")).To(failWith("maxDuration"))
		Expect(asKim(ask + "2h --cluster " + cluster2.name)).To(failWith("do not select"))
		grant := []string{"User: " + kim, "Role: ClusterRole/view", "Namespaces: " + namespace, "Clusters: " + cluster1.name + "\n"}
		Expect(asKim(ask + "2h --name " + name)).To(exitWith(0, grant...))
		Expect(asKim("approve " + name)).To(failWith("your own request"))

		By("approving")
		Expect(asLee("requests")).To(exitWith(0, name+" "+kim+" "+policy.Name+" Pending"))
		Expect(asLee("approve " + name + " --dry-run")).To(exitWith(0, grant...))
		cluster1.expectDenied(kim, "list pods", namespace)
		Expect(asLee("approve " + name)).To(exitWith(0, append(grant, "Approvals: 1/1")...))

		By("using it")
		cluster1.expectAllowed(kim, "list pods", namespace)
		source := "AccessRequest/" + p.Namespace + "/" + name
		Eventually(func() answer { return plugin("", "status", "accessrequest/"+name) }).WithPolling(unhurried).
			Should(exitWith(0, source+" Ready\n└─ "+cluster1.name+" Ready"))
		Expect(plugin("", "access", "--user", kim).Out).To(MatchRegexp(source + ` \d+m Applied`))
		pruned := func() answer { return plugin(asYAML(policy.DeepCopy()), "diff", "--prune", "-f", "-") }
		Expect(pruned()).To(And(exitWith(1, breakGlass.Name), HaveField("Out", Not(ContainSubstring(source)))))
		policy.Spec.ClusterRole = "edit"
		Expect(pruned()).To(exitWith(1, "- "+cluster1.name+" "+namespace+" User/"+kim+" ClusterRole/view "+source))

		By("releasing it")
		Expect(asKim("release " + name)).To(exitWith(0, "every cluster has confirmed that the access is gone"))
		Expect(cluster1.bindingsIn(namespace)).To(BeEmpty())
		Expect(asLee("deny " + name)).To(failWith("has already ended"))

		By("breaking the glass")
		Expect(asKim("request " + breakGlass.Name + " --reason outage --for 15s --wait --timeout 1m --name " + name + "-b")).To(exitWith(0, "break-glass", "in force"))
		cluster1.expectAllowed(kim, "list pods", namespace)
		Eventually(func() answer { return asKim("requests " + name + "-b") }).WithPolling(unhurried).Should(exitWith(0, "State: Expired"))
		Expect(cluster1.bindingsIn(namespace)).To(BeEmpty())
	})
})
