// Package showback sums and prices the usage in UsageRecords. It needs no client and no clock.
package showback

import (
	"cmp"
	"slices"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
)

// Amounts has a number for each resource: hours or money.
type Amounts struct{ CPU, Memory, GPU, Storage float64 }

// Sum adds the resources up, which makes sense for money.
func (a Amounts) Sum() float64 { return a.CPU + a.Memory + a.GPU + a.Storage }

// Prices are for a core-hour, a GiB-hour of memory, a GPU-hour and a GiB-hour of storage.
type Prices Amounts

// Cost prices some hours.
func (p Prices) Cost(hours Amounts) Amounts {
	return Amounts{CPU: p.CPU * hours.CPU, Memory: p.Memory * hours.Memory, GPU: p.GPU * hours.GPU, Storage: p.Storage * hours.Storage}
}

// Total is some usage.
type Total struct {
	// Hours is in the units that Prices are for.
	Hours Amounts
	// UnmeteredSeconds is the time that Hours leaves out, summed over tenants and clusters.
	UnmeteredSeconds float64
}

// Plus returns the sum of two totals.
func (t Total) Plus(other Total) Total {
	a, b := t.Hours, other.Hours
	return Total{Amounts{a.CPU + b.CPU, a.Memory + b.Memory, a.GPU + b.GPU, a.Storage + b.Storage}, t.UnmeteredSeconds + other.UnmeteredSeconds}
}

// Key says where some usage belongs. Unmetered time belongs to no namespace.
type Key struct{ Tenant, Cluster, Namespace, Day string }

// Readable reports whether this release knows a sheet's format.
func Readable(sheet *fleetwardv1alpha1.UsageSheet) bool {
	return sheet.Format == fleetwardv1alpha1.UsageFormat
}

// Sum totals the readable sheets by what group makes of each key: a part of it, say, or the whole.
// The order of the sheets does not affect the rounding.
func Sum[G comparable](sheets []*fleetwardv1alpha1.UsageSheet, group func(Key) G) map[G]Total {
	const hour, kibPerGiB = 3600, 1 << 20
	totals := map[G]Total{}
	add := func(key Key, total Total) {
		g := group(key)
		totals[g] = totals[g].Plus(total)
	}
	for _, sheet := range slices.SortedFunc(slices.Values(sheets), func(a, b *fleetwardv1alpha1.UsageSheet) int {
		return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Epoch, b.Epoch))
	}) {
		if !Readable(sheet) {
			continue
		}
		for _, tenant := range sheet.Tenants {
			key := Key{Tenant: tenant.Name, Cluster: sheet.Cluster, Day: sheet.Day}
			if tenant.UnmeteredSeconds > 0 {
				add(key, Total{UnmeteredSeconds: float64(tenant.UnmeteredSeconds)})
			}
			for _, used := range tenant.Namespaces {
				key.Namespace = used.Name
				add(key, Total{Hours: Amounts{
					CPU: float64(used.CPU) / (1000 * hour), Memory: float64(used.Memory) / (kibPerGiB * hour),
					GPU: float64(used.GPU) / hour, Storage: float64(used.Storage) / (kibPerGiB * hour),
				}})
			}
		}
	}
	return totals
}
