package cli

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/cli/display"
	"github.com/fleetward/fleetward/internal/fleet"
	"github.com/fleetward/fleetward/internal/shared/text"
)

// wholeCluster is shown as the namespace of access that applies across a cluster.
const wholeCluster = "*"

func (a *app) diffCommand() *cobra.Command {
	var paths []string
	var takeover, prune bool
	command := &cobra.Command{
		Use:   "diff (-f FILE|DIR|- | --takeover)",
		Short: "Show who would gain or lose which role, and where",
		Long: "Shows who would gain or lose which role, on which cluster and in which namespace, if some files were applied to the hub.\n" +
			"Also shows what tenants' restrictions would newly refuse or allow, and which policies, limits and copied Secrets would go.\n" +
			"The exit code is 0 for no such change, and 2 for an error. It is 1 for a change, for one that cannot be ruled out,\n" +
			"for a fault in a Template, and for members or bindings that the files lack and an apply would leave.",
		Example: "  kubectl fleetward diff -f tenants/atlas.yaml\n  kubectl fleetward diff --takeover",
		RunE: func(command *cobra.Command, more []string) error {
			var applied []*fleet.Document
			var skipped []*unstructured.Unstructured
			var err error
			paths = append(paths, more...)
			if takeover {
				if err := checkTakeoverFlags(command, len(paths) > 0); err != nil {
					return err
				}
			}
			if len(paths) > 0 || !takeover || prune {
				applied, skipped, err = a.acceptedObjects(paths, takeover)
				if err != nil {
					return err
				}
			}
			before, err := a.readHub(command.Context(), fleet.Scope{PermissionsOnly: takeover})
			if err != nil {
				return err
			}
			if err := a.useCharts(command.Context(), before); err != nil {
				return err
			}
			compare := fleet.Diff
			if takeover {
				compare = fleet.Takeover
			}
			after, err := before.With(applied, skipped, prune)
			if err != nil {
				return err
			}
			difference, err := compare(before, after)
			if err != nil {
				return err
			}
			withoutChanges := difference
			withoutChanges.Changes = []fleet.Change{}
			if !printDataWithList(a, withoutChanges, "changes", difference.Changes) {
				a.printDifference(difference)
			}
			return foundIf(len(difference.Changes)+linesAboveTable(difference) > 0)
		},
	}
	addFiles(command, &paths)
	a.addSkipCharts(command)
	a.addOutput(command)
	a.addCluster(command, "Look at one managed cluster only")
	command.Flags().BoolVar(&takeover, "takeover", false,
		"Compare with what OCM's cluster-permission controller has in force, as if Fleetward replaced it")
	command.Flags().BoolVar(&prune, "prune", false,
		"Take the permissions, AccessPolicies, Tenants and ClusterTemplateInstances that are not in the files to be deleted")
	return command
}

// checkTakeoverFlags refuses the flags that a takeover has no use for.
func checkTakeoverFlags(command *cobra.Command, hasFiles bool) error {
	if command.Flags().Changed(flagNamespace) && !hasFiles {
		return errors.New("-n is for the objects in files that have no namespace; to look at one cluster, use --cluster")
	}
	return refuseFlags(command, "diff --takeover", "it looks at ClusterPermissions only",
		flagConfigNamespace, flagHubNamespace, flagSkipCharts)
}

// acceptedObjects returns the files' objects, and those of other kinds that may choose clusters. It fails if the API
// server would refuse any of the files.
func (a *app) acceptedObjects(
	paths []string, permissionsOnly bool,
) (accepted []*fleet.Document, skipped []*unstructured.Unstructured, err error) {
	documents, findings, err := a.readFiles(paths)
	if err != nil {
		return nil, nil, err
	}
	for _, finding := range findings {
		if finding.Skipped != nil && !permissionsOnly {
			skipped = append(skipped, finding.Skipped)
		}
	}
	for _, document := range documents {
		if kind := document.Object.GetKind(); permissionsOnly && kind != fleet.KindPermission && kind != "Namespace" {
			findings = append(findings, document.Finding(fleet.Note, "", "skipped, since a takeover concerns ClusterPermissions only"))
		} else {
			accepted = append(accepted, document)
		}
	}
	printFindings(a.errOut, inOrder(findings))
	if count(findings, fleet.Fault) > 0 {
		return nil, nil, errors.New("the hub would refuse these files")
	}
	return accepted, skipped, nil
}

// linesAboveTable counts what a difference has beside gains and losses of roles, less its warnings.
func linesAboveTable(difference fleet.Difference) int {
	return len(difference.Restrictions) + len(difference.Policies) + len(difference.Unforeseen) + len(difference.Faults) +
		len(difference.Deletions) + len(difference.Unremoved)
}

func (a *app) printDifference(difference fleet.Difference) {
	a.warnOfEach(difference.Warnings)
	for _, fault := range slices.Concat(difference.Faults, difference.Unremoved) {
		a.out.Line(display.Text{Style: display.Red, Value: "!  "}, display.Text{Value: fault})
	}
	for _, unforeseen := range difference.Unforeseen {
		a.out.Line(display.Text{Style: display.Yellow, Value: "?  "}, display.Text{Value: unforeseen})
	}
	a.printRestrictions(difference.Restrictions)
	a.printDeletions(difference.Deletions)
	a.printPolicyChanges(difference.Policies)
	if len(difference.Changes) == 0 {
		if linesAboveTable(difference) == 0 {
			a.errOut.Linef("No change in access.")
		}
		return
	}
	signs := map[fleet.Effect]display.Text{
		fleet.Gain:      {Style: display.Green, Value: "+"},
		fleet.Loss:      {Style: display.Red, Value: "-"},
		fleet.Redefined: {Style: display.Yellow, Value: "~"},
	}
	table := display.Table{Header: []string{"", "cluster", "namespace", "subject", "role", "source", ""}}
	counts := map[fleet.Effect]int{}
	for _, change := range difference.Changes {
		var rights []string
		if len(change.RightsGained) > 0 {
			rights = append(rights, "gains "+text.List(change.RightsGained, ", ", 5))
		}
		if len(change.RightsLost) > 0 {
			rights = append(rights, "loses "+text.List(change.RightsLost, ", ", 5))
		}
		if timing := change.Timing(); timing != "" {
			rights = append(rights, timing)
		}
		if len(rights) > 0 {
			table.Header[len(table.Header)-1] = "rights"
		}
		counts[change.Effect]++
		cells := display.Cells(change.Cluster, cmp.Or(change.Namespace, wholeCluster), change.Subject.String(), change.Role,
			strings.Join(change.Sources, ","), strings.Join(rights, "; "))
		table.Rows = append(table.Rows, append([]display.Text{signs[change.Effect]}, cells...))
	}
	a.out.Table(table)
	a.out.Linef("%d gained, %d lost, %d changed", counts[fleet.Gain], counts[fleet.Loss], counts[fleet.Redefined])
}
