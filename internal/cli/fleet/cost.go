package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/internal/text"
	"github.com/fleetward/fleetward/pkg/showback"
)

// Groupings holds the ways to divide a cost.
var Groupings = map[string]func(showback.Key) string{
	"tenant":    func(key showback.Key) string { return key.Tenant },
	"cluster":   func(key showback.Key) string { return key.Cluster },
	"namespace": func(key showback.Key) string { return key.Namespace },
	"day":       func(key showback.Key) string { return key.Day },
}

// CostQuery picks some usage. Both days count, and Tenant and Cluster are empty for all.
type CostQuery struct {
	Tenant, Cluster string
	Since, Until    time.Time
	// By is a key of Groupings.
	By string
}

// CostReport is priced usage.
type CostReport struct {
	Since string    `json:"since"`
	Until string    `json:"until"`
	By    string    `json:"by"`
	Rows  []CostRow `json:"rows"`
	Total CostRow   `json:"total"`
	// Warnings say what the figures leave out or assume.
	Warnings []string `json:"warnings,omitempty"`
}

// CostRow is one tenant's, cluster's, namespace's or day's.
type CostRow struct {
	Name             string  `json:"name,omitempty"`
	CPUCoreHours     float64 `json:"cpuCoreHours"`
	MemoryGiBHours   float64 `json:"memoryGiBHours"`
	GPUHours         float64 `json:"gpuHours"`
	StorageGiBHours  float64 `json:"storageGiBHours"`
	Cost             float64 `json:"cost"`
	UnmeteredSeconds float64 `json:"unmeteredSeconds"`
}

func rowOf(name string, total showback.Total, prices showback.Prices) CostRow {
	hours := total.Hours
	return CostRow{name, hours.CPU, hours.Memory, hours.GPU, hours.Storage, prices.Cost(hours).Sum(), total.UnmeteredSeconds}
}

// Cost sums a hub's UsageRecords, and prices them as the hub does.
func (h Hub) Cost(ctx context.Context, q CostQuery) (CostReport, error) {
	report := CostReport{Since: q.Since.Format(time.DateOnly), Until: q.Until.Format(time.DateOnly), By: q.By, Rows: []CostRow{}}
	prices, err := h.prices(ctx, &report)
	if err != nil {
		return report, err
	}
	totals, unreadable, known := map[string]showback.Total{}, 0, q.Tenant == ""
	records := query{resource: fleetwardv1alpha1.GroupVersion.WithResource("usagerecords"), options: metav1.ListOptions{LabelSelector: q.selector()}}
	err = each(ctx, h.Client, records, func(record *fleetwardv1alpha1.UsageRecord) {
		sheet := &record.Spec
		if sheet.Day < report.Since || sheet.Day > report.Until {
			return
		}
		if !showback.Readable(sheet) {
			unreadable++
		}
		sheet.Tenants = slices.DeleteFunc(sheet.Tenants, func(used fleetwardv1alpha1.TenantUsage) bool { return q.Tenant != "" && used.Name != q.Tenant })
		for name, total := range showback.Sum([]*fleetwardv1alpha1.UsageSheet{sheet}, Groupings[q.By]) {
			totals[name], known = totals[name].Plus(total), true
		}
	})
	if err == nil && !known {
		// A Tenant that is gone keeps its history, so only a name with neither is a mistake.
		if err = each(ctx, h.Client, query{resource: Resources[KindTenant], options: named(q.Tenant)}, func(*unstructured.Unstructured) { known = true }); err == nil && !known {
			err = fmt.Errorf("there is no Tenant %q, and no usage under that name from %s to %s", q.Tenant, report.Since, report.Until)
		}
	}
	if unreadable > 0 {
		report.Warnings = append(report.Warnings, text.Count(unreadable, "record")+" in a newer format left out; upgrade the plugin")
	}
	report.addRows(totals, prices)
	return report, err
}

func (r *CostReport) addRows(totals map[string]showback.Total, prices showback.Prices) {
	var all showback.Total
	for _, name := range slices.Sorted(maps.Keys(totals)) {
		// Unmetered time belongs to no namespace.
		if all = all.Plus(totals[name]); name != "" {
			r.Rows = append(r.Rows, rowOf(name, totals[name], prices))
		}
	}
	if r.Total = rowOf("", all, prices); r.By != "day" {
		slices.SortStableFunc(r.Rows, func(a, b CostRow) int { return cmp.Compare(b.Cost, a.Cost) })
	}
}

// selector has the hub leave out other months and clusters.
func (q CostQuery) selector() string {
	const layout, mostMonths = "2006-01", 24
	var months, terms []string
	for month := q.Since.AddDate(0, 0, 1-q.Since.Day()); !month.After(q.Until) && len(months) <= mostMonths; month = month.AddDate(0, 1, 0) {
		months = append(months, month.Format(layout))
	}
	if len(months) <= mostMonths {
		terms = append(terms, fmt.Sprintf("%s in (%s)", fleetwardv1alpha1.UsageMonthLabel, strings.Join(months, ",")))
	}
	if q.Cluster != "" {
		terms = append(terms, protocol.ClusterLabel+"="+q.Cluster)
	}
	return strings.Join(terms, ",")
}

func (h Hub) prices(ctx context.Context, report *CostReport) (showback.Prices, error) {
	configs := &Fleet{objects: map[Ref]*unstructured.Unstructured{}}
	if err := each(ctx, h.Client, query{resource: Resources[KindConfig], options: named(v1beta1.IntegrationConfigName)}, configs.keep); err != nil {
		return showback.Prices{}, err
	}
	ref := Ref{KindConfig, cmp.Or(h.ConfigNamespace, configs.configNamespace()), v1beta1.IntegrationConfigName}
	if configs.objects[ref] == nil {
		report.Warnings = append(report.Warnings, fmt.Sprintf("there is no %s, so showback is off and these are the default prices", ref))
		return showback.DefaultPrices(), nil
	}
	var config v1beta1.IntegrationConfig
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(configs.objects[ref].Object, &config); err != nil {
		return showback.Prices{}, fmt.Errorf("reading the prices in %s: %w", ref, err)
	}
	settings := showback.SettingsOf(&config.Spec)
	if settings.Prices == nil {
		return showback.Prices{}, fmt.Errorf("%s: %s: %s", ref, settings.Faults[0].Field, settings.Faults[0].Message)
	}
	if !settings.Enabled {
		report.Warnings = append(report.Warnings, "showback is off, so nothing is being metered; set spec.components.showback in the IntegrationConfig")
	}
	return *settings.Prices, nil
}
