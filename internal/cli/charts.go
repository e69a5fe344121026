package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/fleetward/fleetward/internal/fleet"
	"github.com/fleetward/fleetward/internal/hub/chart"
)

const flagSkipCharts = "skip-charts"

func (a *app) addSkipCharts(command *cobra.Command) {
	command.Flags().BoolVar(&a.skipCharts, flagSkipCharts, false, "Fetch no Helm chart, and say what is not known without them")
}

// addChartAssumptions adds the flags about charts to a command that has no hub.
func (a *app) addChartAssumptions(command *cobra.Command, assumed *fleet.Assumptions) {
	a.addSkipCharts(command)
	command.Flags().StringVar(&assumed.KubeVersion, "kube-version", chart.DefaultKubeVersion,
		"The version of Kubernetes that Helm charts are told")
}

// assumeCharts completes the assumptions of a command that has no hub.
func (a *app) assumeCharts(ctx context.Context, assumed *fleet.Assumptions) error {
	if _, err := version.ParseGeneric(assumed.KubeVersion); err != nil {
		return fmt.Errorf("--kube-version: %w", err)
	}
	assumed.Charts = fleet.SkippedCharts
	if !a.skipCharts {
		assumed.Charts = fleet.ChartsWithoutHub(ctx)
	}
	return nil
}

// useCharts lets a snapshot of the hub render charts.
func (a *app) useCharts(ctx context.Context, stored *fleet.Snapshot) error {
	if a.skipCharts {
		stored.UseCharts(fleet.SkippedCharts)
		return nil
	}
	hub, err := a.hub()
	stored.UseCharts(hub.Charts(ctx, stored))
	return err
}
