package integration

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
)

const (
	oneDay            = 24 * time.Hour
	expiredAnnotation = "fleetward.io/expired"
)

// startWithShowback runs the hub alone. A core costs 1 an hour, and usage is kept for 30 days.
func startWithShowback(t *testing.T) *env {
	e := prepare(t)
	e.enableAddon()
	e.applyConfig(`components: {showback: true, showbackOpts: {retentionPeriod: 30d, custom: {CPU: "1"}}}`)
	e.hub.start()
	e.Eventually(survives(worksNamespace)).Should(BeTrue())
	return e
}

// uploadUsage reports, as an agent would, that the tenant used three core-hours on a day. It returns the
// report, and the record that is to come of it.
func (e *env) uploadUsage(at time.Time) (*fleetwardv1alpha1.UsageReport, *fleetwardv1alpha1.UsageRecord) {
	day := at.UTC().Format(time.DateOnly)
	e.apply(`
apiVersion: fleetward.io/v1alpha1
kind: UsageReport
metadata: {namespace: %[1]s, name: "%[3]s"}
spec: {format: 1, cluster: %[2]s, day: "%[3]s", epoch: abcdefgh, sequence: 1, tenants: [{name: $name, namespaces: [{name: dev, cpu: %[4]d}]}]}
`, worksNamespace, clusterName, day, 3*3600*1000)
	return &fleetwardv1alpha1.UsageReport{ObjectMeta: named(worksNamespace, day)}, &fleetwardv1alpha1.UsageRecord{ObjectMeta: named("", clusterName+"."+day+".abcdefgh")}
}

// whileTimePasses returns a function for Eventually that advances the clock before each look.
func whileTimePasses[T any](e *env, step time.Duration, look func() (T, error)) func() (T, error) {
	return func() (T, error) {
		e.clock.Step(step)
		return look()
	}
}

// stepToNextMonth moves the clock to noon on the first of the next month, and returns that month.
func (e *env) stepToNextMonth() string {
	year, month, _ := e.clock.Now().UTC().Date()
	next := time.Date(year, month+1, 1, 12, 0, 0, 0, time.UTC)
	e.clock.Step(next.Sub(e.clock.Now()))
	return next.Format("2006-01")
}

func TestUsageIsRecordedAndPricedUntilTheMonthEnds(t *testing.T) {
	e := startWithShowback(t)
	month := e.stepToNextMonth()
	e.applyTenant(`placementRefs: []`)
	report, record := e.uploadUsage(e.clock.Now())
	e.Eventually(fetch(report)).Should(HaveField("Status.Received", "abcdefgh/1"))
	e.Expect(get(e, record).Spec).To(Equal(get(e, report).Spec))
	costing := func(month, cost string) OmegaMatcher {
		return HaveField("Status.Showback", HaveValue(And(HaveField("Month", month), HaveField("Cost", cost))))
	}
	e.Eventually(whileTimePasses(e, time.Minute, fetch(tenantNamed(e.name)))).Should(costing(month, "3.00"))

	month = e.stepToNextMonth()
	e.Eventually(whileTimePasses(e, time.Minute, fetch(tenantNamed(e.name)))).Should(costing(month, "0.00"))
}

func TestUsageOfADayInTheFutureWaitsForThatDay(t *testing.T) {
	e := startWithShowback(t)
	report, record := e.uploadUsage(e.clock.Now().Add(3 * oneDay))
	e.Eventually(fetch(report)).Should(HaveField("Status.Refusal", ContainSubstring("in the future")))
	e.Expect(exists(record)()).To(BeFalse())

	e.clock.Step(3 * oneDay)
	e.Eventually(whileTimePasses(e, 10*time.Minute, exists(record))).Should(BeTrue())
}

func TestOldUsageIsMarkedAndDeletedAWeekLaterUnlessThePeriodIsPutBack(t *testing.T) {
	e := startWithShowback(t)
	_, record := e.uploadUsage(e.clock.Now())
	e.Eventually(exists(record)).Should(BeTrue())
	marked := HaveField("Annotations", HaveKey(expiredAnnotation))
	e.clock.Step(40 * oneDay)
	e.Eventually(whileTimePasses(e, time.Minute, fetch(record))).Should(marked)

	e.applyConfig(`components: {showback: true, showbackOpts: {retentionPeriod: 1y}}`)
	e.Eventually(fetch(record)).ShouldNot(marked)
	e.applyConfig(`components: {showback: true, showbackOpts: {retentionPeriod: 30d}}`)
	e.Eventually(fetch(record)).Should(marked)

	e.clock.Step(7 * oneDay)
	e.Eventually(whileTimePasses(e, time.Minute, exists(record))).Should(BeFalse())
}
