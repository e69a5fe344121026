package e2e

import (
	"fmt"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	tenantv1beta1 "github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/pkg/showback"
)

// usageOn returns a tenant's whole history on a cluster.
func (t tenant) usageOn(c *cluster) showback.Total {
	GinkgoHelper()
	var records fleetwardv1alpha1.UsageRecordList
	Expect(hub.List(ctx, &records, client.MatchingLabels{"fleetward.io/cluster": c.name})).To(Succeed())
	var sheets []*fleetwardv1alpha1.UsageSheet
	for i := range records.Items {
		sheets = append(sheets, &records.Items[i].Spec)
	}
	return showback.Sum(sheets, func(key showback.Key) string { return key.Tenant })[t.Name]
}

func (t tenant) cost() (float64, error) {
	if status := t.status().Showback; status != nil {
		return strconv.ParseFloat(status.Cost, 64)
	}
	return 0, fmt.Errorf("%s has no status.showback", t.Name)
}

var _ = Describe("Showback", func() {
	BeforeEach(useTenancy)

	It("brings usage to the hub, through a kill of the agent, and keeps it after the addon and the Tenant", func() {
		needsSandbox()
		// The cost in a status begins again with each month.
		const longestRun = 3 * time.Minute
		Eventually(func() bool { now := time.Now().UTC(); return now.Month() == now.Add(longestRun).Month() }, 2*longestRun, unhurried).Should(BeTrue())
		c := cluster2
		const example = "../../examples/showback/integration-config.yaml"
		applyTenantFile(example)
		Eventually(configSays(theConfig(), "Ready")).Should(HavePrefix("True"))
		t := draftTenant()
		t.Spec.PlacementRefs = newPlacement(unique("placement"), c).refs()
		t.create().expectReadyOn(c)
		quota := fetch(hub, &tenantv1beta1.Quota{ObjectMeta: named("", t.Spec.Quota)})
		rendered := expectRenderOf(c, []string{"Tenant/" + t.Name}, asYAML(t.DeepCopy())+"---\n"+asYAML(quota), "-f", "-", "-f", example)
		Expect(rendered.Out).To(ContainSubstring("fleetward.io/metered: " + t.Name))
		// The next agent would otherwise deliver what this one left, during a spec that wants it idle.
		afterTenants(func() {
			var checkpoints corev1.ConfigMapList
			Expect(c.List(ctx, &checkpoints, client.HasLabels{"fleetward.io/usage-checkpoint"})).To(Succeed())
			for i := range checkpoints.Items {
				c.delete(&checkpoints.Items[i])
			}
		})
		setPrice := func(cpu tenantv1beta1.Scalar) {
			edit(hub, theConfig(), func(config *tenantv1beta1.IntegrationConfig) { config.Spec.Components.ShowbackOpts.Custom.CPU = cpu })
		}

		By("metering a scheduled pod and a bound claim, and not a pod that waits")
		started := time.Now()
		running, waiting, claim := podIn(t.ns("dev")), podIn(t.ns("dev")), claimIn(t.ns("dev"))
		running.Spec.NodeName, claim.Spec.VolumeName = "node", "volume"
		running.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("2"), corev1.ResourceMemory: resource.MustParse("128Mi")}
		waiting.Spec.Containers[0].Resources.Limits = corev1.ResourceList{"example.com/gpu": resource.MustParse("1")}
		for _, object := range []client.Object{waiting, running, claim} {
			Eventually(func() error { return c.Create(ctx, object) }).Should(Succeed())
		}
		Eventually(t.usageOn).WithArguments(c).Should(And(HaveField("Hours.CPU", BeNumerically(">", 0)), HaveField("Hours.Storage", BeNumerically(">", 0))))

		By("pricing it")
		setPrice("dear")
		Eventually(configSays(theConfig(), "Ready")).Should(saying("False InvalidConfig", "custom.CPU"))
		Eventually(t.status).Should(HaveField("Showback.Message", ContainSubstring("not a price")))
		t.expectReadyOn(c)
		setPrice("3600")
		Eventually(t.cost).Should(BeNumerically(">=", 2))
		Expect(plugin("", "cost", t.Name, "--since", "2d", "--by", "cluster").Out).To(MatchRegexp(`\n%s( [0-9.]+){4} [1-9][0-9.]* █{20}\n`, c.name))
		Eventually(hubMetric(fmt.Sprintf(`fleetward_tenant_month_cost{cluster=%q,resource="cpu",tenant=%q}`, c.name, t.Name))).Should(BeNumerically(">", 1))
		Eventually(hubMetric(fmt.Sprintf(`fleetward_tenant_quota_limit{cluster=%q,resource="pods",tenant=%q}`, c.name, t.Name))).Should(Equal(10.0))

		By("killing the agent")
		resume := kill(c.sandbox.Agent())
		killed, before := time.Now().Unix(), t.usageOn(c)
		Eventually(func() int64 { return time.Now().Unix() }).Should(BeNumerically(">", killed), "the meter counts whole seconds")
		resume()
		Eventually(t.usageOn).WithArguments(c).Should(And(
			HaveField("UnmeteredSeconds", BeNumerically(">", before.UnmeteredSeconds)), HaveField("Hours.CPU", BeNumerically(">", before.Hours.CPU))))
		Eventually(t.status).Should(HaveField("Showback.Unmetered", Not(BeEmpty())))
		after := t.usageOn(c)
		Expect(after.Hours.GPU).To(BeZero())
		Expect(after.Hours.Memory).To(BeNumerically("~", after.Hours.CPU/16, 1e-9), "128Mi for every two cores")
		Expect(after.Hours.CPU).To(BeNumerically("<=", 2*(time.Since(started)+time.Second).Hours()), "nothing is counted twice")

		By("switching it off")
		edit(hub, theConfig(), func(config *tenantv1beta1.IntegrationConfig) { config.Spec.Components.Showback = false })
		Eventually(live(c, namespaceNamed(t.ns("dev")))).ShouldNot(haveAnnotation("fleetward.io/metered", t.Name))
		Eventually(t.status).Should(HaveField("Showback", BeNil()))

		By("removing the Tenant and the addon")
		t.delete()
		c.useKlusterlet()
		Expect(t.usageOn(c).Hours.CPU).To(BeNumerically(">=", after.Hours.CPU))

		By("pricing that history for a Tenant with no cluster, whose status a restart of the hub leaves alone")
		edit(hub, theConfig(), func(config *tenantv1beta1.IntegrationConfig) { config.Spec.Components.Showback = true })
		t.Spec.PlacementRefs = placementNamed(unique("absent")).refs()
		t.create()
		Eventually(t.cost).Should(BeNumerically(">=", 2))
		version := func() string { return fetch(hub, t.Tenant).ResourceVersion }
		resume = stop(fleet.HubWorkload())
		settled := version()
		resume()
		Eventually(hubMetric(`fleetward_sources{kind="Tenant",ready="False"}`)).Should(Equal(1.0))
		Consistently(version).Should(Equal(settled))
	})
})
