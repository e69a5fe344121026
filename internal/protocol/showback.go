package protocol

import (
	"strconv"
	"time"
)

const (
	// MeteredAnnotation is on a tenant's namespace, and names the tenant that its usage is charged to.
	MeteredAnnotation = "fleetward.io/metered"
	// UsageBacklogDays is how long an agent keeps a day that the hub has not received.
	UsageBacklogDays = 90
)

// UsageReportNames are the only UsageReports that an agent may write: one for each day of the week.
func UsageReportNames() []string {
	var names []string
	for weekday := range 7 {
		names = append(names, "usage-"+strconv.Itoa(weekday))
	}
	return names
}

// UsageReportName names the UsageReport that carries a day.
func UsageReportName(day time.Time) string { return UsageReportNames()[day.UTC().Weekday()] }
