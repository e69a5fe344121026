package cli

import (
	"github.com/spf13/cobra"

	"github.com/fleetward/fleetward/internal/fleet"
	"github.com/fleetward/fleetward/internal/shared/text"
)

type checkReport struct {
	Objects  int             `json:"objects"`
	Faults   int             `json:"faults"`
	Warnings int             `json:"warnings"`
	Findings []fleet.Finding `json:"findings"`
}

func (a *app) checkCommand() *cobra.Command {
	var paths []string
	var assumed fleet.Assumptions
	command := &cobra.Command{
		Use:   "check -f FILE|DIR|-",
		Short: "Say, without a hub, whether the hub would accept some files",
		Long: "Runs the CRDs' schema and CEL rules and the hub's own checks on files, and looks for conflicts between them.\n" +
			"It needs no hub, and uses the network only to fetch Helm charts. The exit code is 1 if there is a fault.",
		Example: "  kubectl fleetward check -f fleet/\n  kustomize build overlays/prod | kubectl fleetward check --complete -f -",
		RunE: func(command *cobra.Command, more []string) error {
			review, objects, err := a.review(command.Context(), append(paths, more...), assumed, fleet.ToCheck)
			if err != nil {
				return err
			}
			findings := review.Findings
			report := checkReport{objects, count(findings, fleet.Fault), count(findings, fleet.Warning), []fleet.Finding{}}
			if !printDataWithList(a, report, "findings", findings) {
				printFindings(a.out, findings)
				a.out.Linef("%s checked: %s, %s",
					text.Count(objects, "object"), text.Count(report.Faults, "fault"), text.Count(report.Warnings, "warning"))
			}
			return foundIf(report.Faults > 0)
		},
	}
	addFiles(command, &paths)
	addAssumptions(command, &assumed)
	a.addChartAssumptions(command, &assumed)
	a.addOutput(command)
	return command
}
