package cli

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fleetward/fleetward/internal/cli/display"
	"github.com/fleetward/fleetward/internal/cli/fleet"
)

func (a *app) costCommand() *cobra.Command {
	var since, until string
	query := fleet.CostQuery{}
	command := &cobra.Command{
		Use:     "cost [TENANT]",
		Short:   "Show what tenants cost",
		Long:    "Shows showback's history at today's prices. Days are in UTC, and both the first and the last count.",
		Example: "  kubectl fleetward cost\n  kubectl fleetward cost atlas --since 7d --by day\n  kubectl fleetward cost --since 2026-03 --until 2026-03 -o csv",
		Args:    cobra.MaximumNArgs(1),
		ValidArgsFunction: func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return a.completeNames(fleet.Resources[fleet.KindTenant])(command, args, typed)
		},
		RunE: func(command *cobra.Command, args []string) (err error) {
			if len(args) > 0 {
				query.Tenant, query.By = strings.TrimPrefix(args[0], "tenant/"), cmp.Or(query.By, "namespace")
			}
			query.Cluster, query.By = a.cluster, cmp.Or(query.By, "tenant")
			if len(validation.IsValidLabelValue(a.cluster)) > 0 {
				return fmt.Errorf("%q cannot be a cluster's name", a.cluster)
			}
			if query.Since, query.Until, err = periodOf(since, until, time.Now()); err != nil {
				return err
			}
			hub, err := a.hub()
			if err != nil {
				return err
			}
			report, err := hub.Cost(command.Context(), query)
			if err == nil && !a.printData(report) {
				a.printCost(report)
			}
			return err
		},
	}
	a.addOutput(command, formatCSV)
	a.addCluster(command, "Count one managed cluster only")
	command.Flags().StringVar(&since, "since", "", "The first day: 2026-03-14, a month such as 2026-03, or a span such as 7d or 4w that ends with the last day (default: the first of that month)")
	command.Flags().StringVar(&until, "until", "", "The last day: 2026-03-14, or a month such as 2026-03 (default: today)")
	addChoice(command, &query.By, "by", "", "What a row is (default: tenant, or for one tenant namespace)", slices.Sorted(maps.Keys(fleet.Groupings))...)
	return command
}

var span = regexp.MustCompile(`^([1-9][0-9]{0,4})([dwh])$`)

// periodOf returns the first and the last day.
func periodOf(since, until string, now time.Time) (first, last time.Time, err error) {
	const month = "2006-01"
	if last = now.UTC().Truncate(24 * time.Hour); until != "" {
		if last, err = time.Parse(month, until); err == nil {
			last = last.AddDate(0, 1, -1)
		} else if last, err = time.Parse(time.DateOnly, until); err != nil {
			return first, last, fmt.Errorf("--until %q is not a day such as 2026-03-14, or a month such as 2026-03", until)
		}
	}
	if parts := span.FindStringSubmatch(since); parts != nil {
		count, _ := strconv.Atoi(parts[1]) // five digits
		days := map[string]int{"d": count, "w": 7 * count, "h": (count + 23) / 24}[parts[2]]
		return last.AddDate(0, 0, 1-days), last, nil
	}
	if first, err = time.Parse(month, cmp.Or(since, last.Format(month))); err != nil {
		if first, err = time.Parse(time.DateOnly, since); err != nil {
			return first, last, fmt.Errorf("--since %q is not a day such as 2026-03-14, a month such as 2026-03, or a span such as 7d or 4w", since)
		}
	}
	if first.After(last) {
		return first, last, fmt.Errorf("the first day, %s, is after the last, %s", first.Format(time.DateOnly), last.Format(time.DateOnly))
	}
	return first, last, nil
}

func figuresOf(row fleet.CostRow, decimals int) []string {
	var figures []string
	for _, figure := range []float64{row.CPUCoreHours, row.MemoryGiBHours, row.GPUHours, row.StorageGiBHours, row.Cost} {
		figures = append(figures, strconv.FormatFloat(figure, 'f', decimals, 64))
	}
	return figures
}

func (a *app) printCost(report fleet.CostReport) {
	for _, warning := range report.Warnings {
		a.warn("%s", warning)
	}
	switch {
	case a.format == formatCSV:
		records := [][]string{{report.By, "cpuCoreHours", "memoryGiBHours", "gpuHours", "storageGiBHours", "cost", "unmeteredSeconds"}}
		for _, row := range report.Rows {
			records = append(records, slices.Concat([]string{row.Name}, figuresOf(row, 6), []string{strconv.FormatFloat(row.UnmeteredSeconds, 'f', 0, 64)}))
		}
		a.out.CSV(records)
	case len(report.Rows) == 0:
		a.errOut.Linef("No usage from %s to %s.", report.Since, report.Until)
	default:
		table := display.Table{Header: []string{report.By, "core-h", "memory GiB-h", "GPU-h", "storage GiB-h", "cost", ""}, Numeric: []int{1, 2, 3, 4, 5}}
		most := slices.MaxFunc(report.Rows, func(a, b fleet.CostRow) int { return cmp.Compare(a.Cost, b.Cost) }).Cost
		for _, row := range report.Rows {
			cells := display.Cells(append([]string{row.Name}, figuresOf(row, 2)...)...)
			table.Rows = append(table.Rows, append(cells, display.Text{Style: display.Blue, Value: display.Bar(row.Cost, most)}))
		}
		total := display.Cells(slices.Concat([]string{"(total)"}, figuresOf(report.Total, 2), []string{report.Since + " to " + report.Until})...)
		table.Rows = append(table.Rows, total)
		a.out.Table(table)
	}
	if seconds := report.Total.UnmeteredSeconds; seconds > 0 {
		a.warn("%s, summed over tenants and clusters, was not metered and is left out", time.Duration(min(seconds, 1<<32))*time.Second)
	}
}
