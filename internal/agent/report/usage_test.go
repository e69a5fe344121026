package report

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
)

func TestUsageIsPaced(t *testing.T) {
	type usage = fleetwardv1alpha1.QuotaUsage
	pods := func(used string) *usage {
		return &usage{Hard: map[string]string{"pods": "10"}, Used: map[string]string{"pods": used}}
	}
	for name, c := range map[string]struct {
		current     *usage
		known       bool
		since, wait time.Duration
		want        *usage
	}{
		"unchanged":             {pods("1"), true, time.Second, 0, pods("1")},
		"changed":               {pods("2"), true, usageInterval, 0, pods("2")},
		"changed again at once": {pods("2"), true, time.Second, usageInterval - time.Second, pods("1")},
		"no longer limited":     {nil, true, time.Hour, 0, nil},
		"after a restart":       {nil, false, time.Hour, time.Second, pods("1")},
	} {
		now, pacer := time.Unix(1e9, 0), usagePacer{current: func(string) (*usage, bool) { return c.current, c.known }}
		pacer.sentAt.Store("atlas", now.Add(-c.since))
		got, wait := pacer.next("atlas", pods("1"), now)
		NewWithT(t).Expect([]any{got, wait}).To(Equal([]any{c.want, c.wait}), name)
	}
}
