package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/fleetward/fleetward/internal/cli/display"
	"github.com/fleetward/fleetward/internal/fleet"
)

var stateStyles = map[fleet.State]display.Style{
	fleet.Applied: display.Green, fleet.Failed: display.Red,
	fleet.Pending: display.Yellow, fleet.Revoking: display.Yellow, fleet.Unknown: display.Yellow,
}

func (a *app) accessCommand() *cobra.Command {
	var identity fleet.Identity
	command := &cobra.Command{
		Use:   "access [--user USER] [--group GROUP] [--cluster CLUSTER] [-n NAMESPACE]",
		Short: "List the grants across the fleet, and whether each is applied",
		Long: "Lists what permissions, requests, Tenants and the agent's hand-written works grant. Bindings that others made on a\n" +
			"cluster are not known to the hub. Nor is most group membership: give a user's groups with --group.\n" +
			"Here -n is a namespace on the managed clusters, and keeps the grants in it and those across a whole cluster.",
		Example: "  kubectl fleetward access --user dana@example.com --group on-call\n" +
			"  kubectl fleetward access --cluster cluster1 -o csv",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, _ []string) error {
			// An empty name, as from an unset shell variable, must not be taken to mean everybody's grants.
			emptyUser := command.Flags().Changed("user") && identity.User == ""
			if emptyUser || slices.Contains(identity.Groups, "") {
				return errors.New("--user and --group need a name")
			}
			audit, err := a.audit(command.Context(), identity)
			if err != nil {
				return err
			}
			if namespace := *a.kubeconfig.Namespace; namespace != "" {
				audit.KeepNamespace(namespace)
			}
			a.warnOfEach(audit.Omissions)
			withoutGrants := audit
			withoutGrants.Grants = []fleet.Grant{}
			if printDataWithList(a, withoutGrants, "grants", audit.Grants) {
				return nil
			}
			a.printGrants(audit)
			for _, unconfirmed := range audit.Unconfirmed {
				a.warn("on %s, %s may still grant what it has withdrawn: %s",
					unconfirmed.Cluster, unconfirmed.Source, unconfirmed.Cause)
			}
			for _, unreported := range audit.Unreported {
				a.warn("%s may come to grant more: %s", unreported.Source, unreported.Cause)
			}
			if identity.User != "" && len(identity.Groups) == 0 {
				a.note("the hub does not know all of a user's groups; add them with --group")
			}
			return nil
		},
	}
	a.addOutput(command, formatCSV)
	a.addCluster(command, "List the grants on one managed cluster")
	command.Flags().StringVar(&identity.User, "user", "", "List a user's grants; a ServiceAccount is system:serviceaccount:NAMESPACE:NAME")
	command.Flags().StringArrayVar(&identity.Groups, "group", nil, "List a group's grants; may be repeated, and combined with --user")
	for _, name := range []string{"user", "group"} {
		completeFlag(command, name, cobra.NoFileCompletions)
	}
	return command
}

func (a *app) audit(ctx context.Context, of fleet.Identity) (fleet.Audit, error) {
	hub, err := a.hub()
	if err != nil {
		return fleet.Audit{}, err
	}
	snapshot, err := hub.Read(ctx, fleet.Scope{Cluster: a.cluster})
	if err != nil {
		return fleet.Audit{}, err
	}
	audit, err := snapshot.Audit(of)
	if err != nil {
		return fleet.Audit{}, err
	}
	withdrawals, err := hub.PendingRemovals(ctx, a.cluster)
	audit.AddUnconfirmed(withdrawals)
	return audit, err
}

func (a *app) printGrants(audit fleet.Audit) {
	grants := audit.Grants
	if a.format == formatCSV {
		records := [][]string{{
			"cluster", "namespace", "subjectKind", "subject", "role", "source", "object", "state", "cause", "notBefore", "expiresAt",
		}}
		for _, g := range grants {
			records = append(records, []string{
				g.Cluster, cmp.Or(g.Namespace, wholeCluster), g.Subject.Kind, g.Subject.Name,
				g.Role, g.Source, g.Object, string(g.State), g.Cause, g.NotBefore, g.ExpiresAt,
			})
		}
		a.out.CSV(records)
		return
	}
	if len(grants) == 0 {
		a.errOut.Linef("No grants.")
		return
	}
	table := display.Table{Header: []string{"cluster", "namespace", "subject", "role", "source", "state", ""}}
	anyEnds := slices.ContainsFunc(grants, func(g fleet.Grant) bool { return g.ExpiresAt != "" })
	if anyEnds {
		table.Header = slices.Insert(table.Header, slices.Index(table.Header, "state"), "left")
	}
	for _, g := range grants {
		row := display.Cells(g.Cluster, cmp.Or(g.Namespace, wholeCluster), g.Subject.String(), g.Role, g.Source)
		if anyEnds {
			row = append(row, display.Text{Value: timeLeft(audit, g)})
		}
		row = append(row, display.Text{Style: stateStyles[g.State], Value: string(g.State)}, display.Text{Value: g.Cause})
		table.Rows = append(table.Rows, row)
	}
	a.out.Table(table)
}

// timeLeft writes a duration as kubectl writes an age.
func timeLeft(audit fleet.Audit, grant fleet.Grant) string {
	if grant.ExpiresAt == "" {
		return "-"
	}
	return duration.HumanDuration(audit.Left(grant))
}
