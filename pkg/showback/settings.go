package showback

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
)

const (
	defaultRetentionDays = 90
	maxRetentionDays     = 3650
	maxPrice             = 1e9
)

// Settings is what an IntegrationConfig says about showback.
type Settings struct {
	Enabled bool
	// Prices is nil if one of them is invalid.
	Prices *Prices
	// RetentionDays is zero if the period is invalid.
	RetentionDays int
	Faults        []Fault
}

// Fault is a field that cannot be used.
type Fault struct{ Field, Message string }

// DefaultPrices returns the prices of the resources that an IntegrationConfig does not price.
func DefaultPrices() Prices {
	return Prices{CPU: 0.031611, Memory: 0.004237, GPU: 0.95, Storage: 0.00005479452}
}

var period = regexp.MustCompile(`^([0-9]{1,4})([dwy])$`)

// SettingsOf reads both spellings, and fills in the defaults. An option in components beats one in provision.
func SettingsOf(spec *v1beta1.IntegrationConfigSpec) Settings {
	newer, older := cmp.Or(spec.Components, &v1beta1.Components{}), cmp.Or(spec.Provision, &v1beta1.Components{})
	prices := DefaultPrices()
	s := Settings{Enabled: newer.Showback || older.Showback, Prices: &prices, RetentionDays: defaultRetentionDays}
	pick := func(field string, value, olderValue v1beta1.Scalar) (string, string) {
		if value == "" {
			return "spec.provision.showbackOpts." + field, string(olderValue)
		}
		return "spec.components.showbackOpts." + field, string(value)
	}
	price := func(into *float64, name string, value, olderValue v1beta1.Scalar) {
		field, text := pick("custom."+name, value, olderValue)
		if text == "" {
			return
		}
		if number, err := strconv.ParseFloat(text, 64); err == nil && number >= 0 && number <= maxPrice {
			*into = number
			return
		}
		s.Prices, s.Faults = nil, append(s.Faults, Fault{field, fmt.Sprintf("%.40q is not a price: give a number from 0 to 1e9, such as 0.03", text)})
	}
	custom, olderCustom := newer.ShowbackOpts.Custom, older.ShowbackOpts.Custom
	price(&prices.CPU, "CPU", custom.CPU, olderCustom.CPU)
	price(&prices.Memory, "RAM", custom.RAM, olderCustom.RAM)
	price(&prices.GPU, "GPU", custom.GPU, olderCustom.GPU)
	price(&prices.Storage, "storage", custom.Storage, olderCustom.Storage)

	if field, text := pick("retentionPeriod", newer.ShowbackOpts.RetentionPeriod, older.ShowbackOpts.RetentionPeriod); text != "" {
		if s.RetentionDays = daysIn(text); s.RetentionDays == 0 {
			s.Faults = append(s.Faults, Fault{field, fmt.Sprintf("%.40q is not a period: give days, weeks or years from 1d to 10y, such as 90d; nothing is pruned meanwhile", text)})
		}
	}
	return s
}

// daysIn returns zero for what is not a period.
func daysIn(text string) int {
	parts := period.FindStringSubmatch(text)
	if parts == nil {
		return 0
	}
	count, _ := strconv.Atoi(parts[1]) // four digits
	if days := count * map[string]int{"d": 1, "w": 7, "y": 365}[parts[2]]; days <= maxRetentionDays {
		return days
	}
	return 0
}
