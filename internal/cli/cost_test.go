package cli

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

// usage has some core-hours, and a GiB-hour of memory for each.
func usage(format int, cluster, day, tenant, namespace string, hours, unmetered int64) string {
	return fmt.Sprintf(`{apiVersion: fleetward.io/v1alpha1, kind: UsageRecord, metadata: {name: r, labels: {fleetward.io/cluster: %s, fleetward.io/month: %q}},
		spec: {format: %d, cluster: %[1]s, day: %[4]q, tenants: [{name: %s, unmeteredSeconds: %d, namespaces: [{name: %s, cpu: %d, memory: %d}]}]}}`,
		cluster, day[:7], format, day, tenant, unmetered, namespace, hours*1000*3600, hours*(1<<20)*3600)
}

func TestCostSumsAndPricesThePeriod(t *testing.T) {
	prices := func(cpu string) string {
		return config("multi-tenant-operator", "spec: {components: {showback: true, showbackOpts: {custom: {CPU: "+cpu+", RAM: 0.5}}}}")
	}
	history := hubWith(usage(1, "east", "2026-02-27", "atlas", "dev", 100, 0), usage(1, "east", "2026-02-28", "atlas", "dev", 1, 90),
		usage(1, "west", "2026-03-01", "atlas", "prod", 3, 0), usage(1, "west", "2026-03-01", "lab", "lab", 16, 0),
		usage(2, "west", "2026-03-01", "lab", "lab", 100, 0), usage(1, "west", "2026-03-02", "lab", "lab", 100, 0))
	g, hub := NewWithT(t), history.with(prices("2"))
	const period = " --since 2d --until 2026-03-01"
	g.Expect(hub.run(t, "cost"+period)).To(And(exit(0, lines("TENANT CORE-H MEMORY GIB-H GPU-H STORAGE GIB-H COST",
		"lab 16.00 16.00 0.00 0.00 40.00 ████████████████████", "atlas 4.00 4.00 0.00 0.00 10.00 █████",
		"(total) 20.00 20.00 0.00 0.00 50.00 2026-02-28 to 2026-03-01")),
		HaveField("ErrOut", And(ContainSubstring("1 record in a newer format"), ContainSubstring("1m30s, summed over tenants and clusters, was not metered")))))
	header := ",cpuCoreHours,memoryGiBHours,gpuHours,storageGiBHours,cost,unmeteredSeconds"
	for flags, want := range map[string]string{
		"atlas":                      lines("namespace"+header, "prod,3.000000,3.000000,0.000000,0.000000,7.500000,0", "dev,1.000000,1.000000,0.000000,0.000000,2.500000,0"),
		"--by day":                   lines("day"+header, "2026-02-28,1.000000,1.000000,0.000000,0.000000,2.500000,90", "2026-03-01,19.000000,19.000000,0.000000,0.000000,47.500000,0"),
		"--by cluster lab":           lines("cluster"+header, "west,16.000000,16.000000,0.000000,0.000000,40.000000,0"),
		"--cluster east --by tenant": lines("tenant"+header, "atlas,1.000000,1.000000,0.000000,0.000000,2.500000,90"),
	} {
		g.Expect(hub.run(t, "cost -o csv "+flags+period)).To(exit(0, want), flags)
	}
	g.Expect(hub.run(t, "cost atlsa"+period)).To(fail(`there is no Tenant "atlsa"`))
	g.Expect(history.with(prices("dear")).run(t, "cost"+period)).To(fail(`"dear" is not a price`))
	g.Expect(history.run(t, "cost"+period).ErrOut).To(ContainSubstring("these are the default prices"))
}

func TestPeriods(t *testing.T) {
	g, now := NewWithT(t), time.Date(2028, 3, 1, 1, 0, 0, 0, time.FixedZone("ahead", 2*3600))
	for flags, want := range map[[2]string]string{
		{"", ""}: "2028-02-01 2028-02-29", {"1d", ""}: "2028-02-29 2028-02-29", {"1w", ""}: "2028-02-23 2028-02-29", {"25h", ""}: "2028-02-28 2028-02-29",
		{"2027-12", "2027-12"}: "2027-12-01 2027-12-31", {"", "2027-02"}: "2027-02-01 2027-02-28", {"2028-01-31", "2028-02-01"}: "2028-01-31 2028-02-01",
	} {
		first, last, err := periodOf(flags[0], flags[1], now)
		g.Expect(first.Format(time.DateOnly)+" "+last.Format(time.DateOnly), err).To(Equal(want), "%q", flags)
	}
	for _, flags := range [][2]string{{"0d", ""}, {"01/02/2028", ""}, {"2028-02-30", ""}, {"2028-03-05", ""}, {"", "7d"}} {
		_, _, err := periodOf(flags[0], flags[1], now)
		g.Expect(err).To(HaveOccurred(), "%q", flags)
	}
}
