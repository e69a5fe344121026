// Package history keeps showback's UsageRecords on the hub: it copies agents' uploads into them, sums them and prunes them.
package history

import (
	"cmp"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/mirror"
	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/pkg/showback"
)

const monthLayout = "2006-01"

// Keeper keeps the history. Its user runs both mirrors.
type Keeper struct {
	Records *mirror.Mirror[*Digest]
	Reports *mirror.Mirror[*fleetwardv1alpha1.UsageReport]

	client  client.Client
	clock   clock.PassiveClock
	onUsage func(tenant string)
}

// Digest is what the hub holds in memory of a UsageRecord. It leaves namespaces out.
type Digest struct {
	metav1.ObjectMeta
	// sheet has no tenants.
	sheet fleetwardv1alpha1.UsageSheet
	// tenants is sorted by name. A map would be most of the hub's memory on a large fleet.
	tenants []tenantTotal
	// expired is the value of expiredAnnotation.
	expired string
}

type tenantTotal struct {
	name string
	showback.Total
}

func (d *Digest) totalOf(tenant string) (showback.Total, bool) {
	at, found := slices.BinarySearchFunc(d.tenants, tenant, func(t tenantTotal, name string) int { return cmp.Compare(t.name, name) })
	if !found {
		return showback.Total{}, false
	}
	return d.tenants[at].Total, true
}

func digestOf(item runtime.Object) (*Digest, error) {
	record, err := mirror.Whole[*fleetwardv1alpha1.UsageRecord](item)
	if err != nil {
		return nil, err
	}
	d := &Digest{
		ObjectMeta: metav1.ObjectMeta{Name: record.Name, UID: record.UID, ResourceVersion: record.ResourceVersion},
		sheet:      record.Spec, expired: record.Annotations[expiredAnnotation],
	}
	totals := showback.Sum([]*fleetwardv1alpha1.UsageSheet{&record.Spec}, func(key showback.Key) string { return key.Tenant })
	d.sheet.Tenants, d.tenants = nil, make([]tenantTotal, 0, len(totals))
	for _, name := range slices.Sorted(maps.Keys(totals)) {
		d.tenants = append(d.tenants, tenantTotal{name, totals[name]})
	}
	return d, nil
}

func monthOf(day string) string { return day[:min(len(day), len(monthLayout))] }

// New returns a Keeper. It calls onReport for a UsageReport that needs Receive, and onUsage for a tenant whose history changed.
func New(hub client.WithWatch, clock clock.PassiveClock, onReport func(types.NamespacedName), onUsage func(tenant string)) *Keeper {
	k := &Keeper{client: client.WithFieldOwner(hub, protocol.FieldManager), clock: clock, onUsage: onUsage}
	k.Records = mirror.New(mirror.Typed[fleetwardv1alpha1.UsageRecordList, *fleetwardv1alpha1.UsageRecordList]{Client: hub}, mirror.Config[*Digest]{
		Name: "usagerecords", Optional: true, Convert: digestOf,
		GroupBy:  func(d *Digest) string { return monthOf(d.sheet.Day) },
		OnChange: k.announce,
	})
	k.Reports = mirror.New(mirror.Typed[fleetwardv1alpha1.UsageReportList, *fleetwardv1alpha1.UsageReportList]{Client: hub}, mirror.Config[*fleetwardv1alpha1.UsageReport]{
		Name: "usagereports", Optional: true,
		Convert: func(item runtime.Object) (*fleetwardv1alpha1.UsageReport, error) {
			report, err := mirror.Whole[*fleetwardv1alpha1.UsageReport](item)
			if err == nil && report.Status.Received == report.Spec.Revision() {
				report.Spec.Tenants = nil // never read again
			}
			return report, err
		},
		OnChange: func(report *fleetwardv1alpha1.UsageReport) { onReport(client.ObjectKeyFromObject(report)) },
	})
	return k
}

func (k *Keeper) announce(d *Digest) {
	if monthOf(d.sheet.Day) == k.Month() {
		for _, tenant := range d.tenants {
			k.onUsage(tenant.name)
		}
	}
}

// Month returns the current month in UTC.
func (k *Keeper) Month() string { return k.clock.Now().UTC().Format(monthLayout) }

// sorted makes sums round alike on every hub.
func sorted(digests []*Digest) []*Digest {
	slices.SortFunc(digests, func(a, b *Digest) int { return cmp.Compare(a.Name, b.Name) })
	return digests
}

// Total returns a tenant's usage in a month, on all clusters.
func (k *Keeper) Total(month, tenant string) (total showback.Total) {
	without := func(d *Digest) bool { _, found := d.totalOf(tenant); return !found }
	for _, d := range sorted(slices.DeleteFunc(k.Records.Group(month), without)) {
		part, _ := d.totalOf(tenant)
		total = total.Plus(part)
	}
	return total
}

// Totals returns a month's usage by tenant and cluster.
func (k *Keeper) Totals(month string) map[showback.Key]showback.Total {
	totals := map[showback.Key]showback.Total{}
	for _, d := range sorted(k.Records.Group(month)) {
		for _, tenant := range d.tenants {
			key := showback.Key{Tenant: tenant.name, Cluster: d.sheet.Cluster}
			totals[key] = totals[key].Plus(tenant.Total)
		}
	}
	return totals
}
