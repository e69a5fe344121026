package history

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
)

type sheet = fleetwardv1alpha1.UsageSheet

var ctx = context.Background()

// rig feeds a Keeper's mirrors by hand. It starts on 10 March.
type rig struct {
	Gomega
	*Keeper
	time    *clocktesting.FakeClock
	uploads int
}

func newRig(t *testing.T) *rig {
	r, scheme := &rig{Gomega: NewWithT(t), time: clocktesting.NewFakeClock(time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC))}, runtime.NewScheme()
	r.Expect(fleetwardv1alpha1.AddToScheme(scheme)).To(Succeed())
	hub := fake.NewClientBuilder().WithScheme(scheme).WithStatusSubresource(&fleetwardv1alpha1.UsageReport{}).Build()
	r.Keeper = New(hub, r.time, func(types.NamespacedName) {}, func(string) {})
	return r
}

func coreHours(day, epoch string, sequence, hours int64) sheet {
	return sheet{Format: 1, Cluster: "east", Day: day, Epoch: epoch, Sequence: sequence, Tenants: []fleetwardv1alpha1.TenantUsage{
		{Name: "atlas", Namespaces: []fleetwardv1alpha1.NamespaceUsage{{Name: "dev", Usage: fleetwardv1alpha1.Usage{CPU: hours * 3_600_000}}}},
	}}
}

func (r *rig) upload(s sheet) fleetwardv1alpha1.UsageReportStatus {
	r.uploads++
	report := &fleetwardv1alpha1.UsageReport{Spec: s, ObjectMeta: metav1.ObjectMeta{
		Namespace: "fleetward-east", Name: strconv.Itoa(r.uploads), Finalizers: []string{"example.com/stay"},
	}}
	r.Expect(r.client.Create(ctx, report)).To(Succeed())
	r.Reports.Wrote(report.DeepCopy())
	r.Expect(r.Receive(ctx, client.ObjectKeyFromObject(report))).Error().NotTo(HaveOccurred())
	r.Expect(r.client.Get(ctx, client.ObjectKeyFromObject(report), report)).To(Succeed())
	r.Expect(report.Finalizers).To(BeEmpty())
	return report.Status
}

func (r *rig) daysAfterPruning(wait time.Duration, period int) (days []string) {
	r.time.Step(wait)
	r.Expect(r.Prune(ctx, period)).To(Succeed())
	var list fleetwardv1alpha1.UsageRecordList
	r.Expect(r.client.List(ctx, &list)).To(Succeed())
	for _, record := range list.Items {
		days = append(days, record.Spec.Day)
	}
	return days
}

func TestUploadsReplaceWithinAnEpochAndAddAcrossThem(t *testing.T) {
	r := newRig(t)
	for _, s := range []sheet{
		coreHours("2026-02-28", "a", 1, 100), coreHours("2026-03-01", "b", 1, 1), coreHours("2026-03-01", "b", 3, 5),
		coreHours("2026-03-01", "b", 3, 5), coreHours("2026-03-01", "b", 2, 2), coreHours("2026-03-01", "c", 1, 7),
	} {
		r.Expect(r.upload(s)).To(Equal(fleetwardv1alpha1.UsageReportStatus{Received: s.Revision()}))
	}
	r.Expect(r.Total(r.Month(), "atlas").Hours.CPU).To(Equal(12.0))
	r.Expect(r.Totals("2026-02")).To(ConsistOf(HaveField("Hours.CPU", 100.0)))
}

func TestANewMonthStartsFromNothing(t *testing.T) {
	r := newRig(t)
	r.time.SetTime(time.Date(2026, 3, 31, 23, 59, 59, 0, time.UTC))
	r.upload(coreHours("2026-03-31", "a", 1, 20))
	r.Expect(r.Total(r.Month(), "atlas").Hours.CPU).To(Equal(20.0))
	r.time.Step(time.Second)
	r.upload(coreHours("2026-03-31", "a", 2, 24))
	r.Expect(r.Total(r.Month(), "atlas")).To(BeZero())
	r.upload(coreHours("2026-04-01", "b", 1, 3))
	r.Expect(r.Total(r.Month(), "atlas").Hours.CPU).To(Equal(3.0))
	r.Expect(r.Total("2026-03", "atlas").Hours.CPU).To(Equal(24.0))
	r.Expect(r.Total(r.Month(), "borealis")).To(BeZero())
}

func TestWhatAnAgentCanStoreIsBounded(t *testing.T) {
	r := newRig(t)
	for refusal, spoil := range map[string]func(*sheet){
		"own cluster":  func(s *sheet) { s.Cluster = "west" },
		"last 90":      func(s *sheet) { s.Day = "2025-03-10" },
		"not one of":   func(s *sheet) { s.Day = "2026-02-31" },
		"future":       func(s *sheet) { s.Day = "2026-03-12" },
		"format 2":     func(s *sheet) { s.Format = 2 },
		"invalid name": func(s *sheet) { s.Tenants[0].Name = "<b>" },
		"more than": func(s *sheet) {
			for range 3001 {
				s.Tenants[0].Namespaces = append(s.Tenants[0].Namespaces, fleetwardv1alpha1.NamespaceUsage{Name: "n"})
			}
		},
	} {
		s := coreHours("2026-03-10", "a", 1, 1)
		spoil(&s)
		status := r.upload(s)
		r.Expect(status.Refusal).To(ContainSubstring(refusal))
		kept := status.Received == ""
		r.Expect(kept).To(Equal(refusal == "future" || refusal == "format 2"), "the agent keeps only what may yet be stored")
	}
	r.Expect(r.daysAfterPruning(0, 0)).To(BeEmpty())
	for epoch := range 20 {
		r.upload(coreHours("2026-03-10", fmt.Sprint(epoch), 1, 1))
	}
	r.Expect(r.daysAfterPruning(0, 0)).To(HaveLen(8))
}

func TestRetentionCanBeUndoneAndSparesTheMonth(t *testing.T) {
	r := newRig(t)
	all := []string{"2026-02-07", "2026-02-08", "2026-03-01"}
	for _, date := range all {
		r.upload(coreHours(date, "a", 1, 1))
	}
	r.Expect(r.daysAfterPruning(0, 1)).To(Equal(all), "shortened by mistake")
	r.Expect(r.daysAfterPruning(6*day, 1)).To(Equal(all))
	r.Expect(r.daysAfterPruning(day, 0)).To(Equal(all), "the config is missing")
	r.Expect(r.daysAfterPruning(0, 37)).To(Equal(all), "37 days before 17 March is 8 February")
	r.Expect(r.daysAfterPruning(7*day, 37)).To(Equal(all[1:]))
	r.Expect(r.daysAfterPruning(0, 1)).To(Equal(all[1:]))
	r.Expect(r.daysAfterPruning(7*day, 1)).To(Equal(all[2:]))
}
