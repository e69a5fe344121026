package showback_test

import (
	"os"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/pkg/showback"
)

func TestReleasedRecordsAreSummedAndPriced(t *testing.T) {
	g := NewWithT(t)
	data, err := os.ReadFile("testdata/records-format1.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	var list fleetwardv1alpha1.UsageRecordList
	g.Expect(yaml.UnmarshalStrict(data, &list)).To(Succeed())
	newer := list.Items[0].Spec
	newer.Format = 2
	sheets := []*fleetwardv1alpha1.UsageSheet{&list.Items[1].Spec, &newer, &list.Items[0].Spec}

	total := showback.Sum(sheets, func(k showback.Key) string { return k.Tenant + " " + k.Cluster + " " + k.Day })["atlas east 2026-01-31"]
	g.Expect(total).To(Equal(showback.Total{Hours: showback.Amounts{CPU: 50, Memory: 96, GPU: 3, Storage: 2400}, UnmeteredSeconds: 90}))
	// 1.58055 + 0.406752 + 2.85 + 0.131506848
	g.Expect(showback.DefaultPrices().Cost(total.Hours).Sum()).To(BeNumerically("~", 4.968808848, 1e-9))
	g.Expect(showback.Sum(sheets, func(k showback.Key) string { return k.Namespace })).To(And(HaveLen(3),
		HaveKeyWithValue("atlas-dev", showback.Total{Hours: showback.Amounts{CPU: 2}}), HaveKeyWithValue("", showback.Total{UnmeteredSeconds: 90})))
}

func settingsFrom(g Gomega, fields string) showback.Settings {
	var spec v1beta1.IntegrationConfigSpec
	g.Expect(yaml.Unmarshal([]byte("{"+fields+"}"), &spec)).To(Succeed())
	return showback.SettingsOf(&spec)
}

func TestSettings(t *testing.T) {
	g := NewWithT(t)
	g.Expect(settingsFrom(g, "")).To(Equal(showback.Settings{Prices: new(showback.DefaultPrices()), RetentionDays: 90}))
	for _, field := range []string{"components", "provision"} {
		g.Expect(settingsFrom(g, field+`: {showback: true, showbackOpts: {retentionPeriod: 2w, custom: {CPU: "2", RAM: 0, storage: 0.00000005}}}`)).
			To(Equal(showback.Settings{Enabled: true, Prices: &showback.Prices{CPU: 2, GPU: 0.95, Storage: 5e-8}, RetentionDays: 14}))
	}
	for _, price := range []string{"-1", "cheap", `"NaN"`, `"Inf"`, `"1e10"`, "[1]"} {
		s := settingsFrom(g, "components: {showbackOpts: {custom: {GPU: "+price+"}}}")
		g.Expect(s.Prices).To(BeNil(), price)
		g.Expect(s.Faults).To(ConsistOf(HaveField("Field", "spec.components.showbackOpts.custom.GPU")), price)
	}
	for _, period := range []string{"90", "0d", "3m", "-1d", "11y"} {
		s := settingsFrom(g, "components: {showbackOpts: {retentionPeriod: "+period+"}}")
		g.Expect(s.RetentionDays).To(BeZero(), period)
		g.Expect(s.Faults).To(HaveLen(1), period)
	}
}
