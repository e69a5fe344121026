package priority

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	clocktesting "k8s.io/utils/clock/testing"
)

func TestAnAlarmGoesByTheClockAndNotByElapsedTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		start := time.Now()
		clock := clocktesting.NewFakePassiveClock(start)
		var alarms Alarms[string]
		rung := make(chan string, 10)
		go alarms.Run(t.Context(), clock, func(item string, priority int) {
			if priority == Revocation {
				rung <- item
			}
		})
		for _, item := range []string{"due", "moved", "removed"} {
			alarms.Set(item, start.Add(time.Minute), Revocation)
		}
		alarms.Set("moved", start.Add(time.Hour), Revocation)
		alarms.Set("removed", time.Time{}, Revocation)

		time.Sleep(2 * time.Minute)
		g.Expect(rung).To(BeEmpty())
		for _, step := range []struct {
			jump time.Duration
			item string
		}{{time.Minute, "due"}, {time.Hour, "moved"}} {
			clock.SetTime(start.Add(step.jump))
			time.Sleep(AlarmInterval)
			synctest.Wait()
			g.Expect(rung).To(Receive(Equal(step.item)))
			g.Expect(rung).To(BeEmpty())
		}
	})
}
