package integration

import (
	"slices"

	runtimemetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
)

// gauge returns the value of a series, or zero if there is none. The labels' values are in the order of their names.
func gauge(name string, labelValues ...string) func() (float64, error) {
	return func() (float64, error) {
		families, err := runtimemetrics.Registry.Gather()
		for _, family := range families {
			for _, series := range family.GetMetric() {
				var values []string
				for _, label := range series.GetLabel() {
					values = append(values, label.GetValue())
				}
				if family.GetName() == name && slices.Equal(values, labelValues) {
					return series.GetGauge().GetValue(), err
				}
			}
		}
		return 0, err
	}
}
