package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/fleet"
	"github.com/fleetward/fleetward/internal/shared/text"
)

func (a *app) renderCommand() *cobra.Command {
	var paths []string
	var assumed fleet.Assumptions
	var withGuard bool
	command := &cobra.Command{
		Use:   "render -f FILE|DIR|-",
		Short: "Print, without a hub, the objects that a cluster would get",
		Long: "Prints the objects that one cluster would get from some files, with their generated names. It needs no hub, and\n" +
			"says on standard error what it cannot know without one. It uses the network only to fetch Helm charts.\n" +
			"The exit code is 1 if there is a fault.",
		Example: "  kubectl fleetward render -f fleet/ --cluster cluster1",
		RunE: func(command *cobra.Command, more []string) error {
			review, _, err := a.review(command.Context(), append(paths, more...), assumed, fleet.ToRender)
			if err != nil {
				return err
			}
			cluster, err := a.clusterAmong(review.Clusters())
			if err != nil {
				return err
			}
			objects, notes := review.Objects(cluster, withGuard)
			printFindings(a.errOut, slices.Concat(review.Findings, notes))
			if review.Refused {
				// The objects of a spec with a misspelt field could be mistaken for what its author meant.
				a.note("nothing is rendered, since the API server would refuse some of this")
				return errFound
			}
			a.printObjects(objects)
			return foundIf(count(review.Findings, fleet.Fault) > 0)
		},
	}
	addFiles(command, &paths)
	addAssumptions(command, &assumed)
	a.addChartAssumptions(command, &assumed)
	a.addOutput(command)
	a.addCluster(command, "The managed cluster to render for, if the ClusterPermissions are for several")
	command.Flags().BoolVar(&withGuard, "guard", false,
		"Add the policies and roles that the tenants share, for a cluster that has exactly these tenants")
	return command
}

func (a *app) clusterAmong(clusters []string) (string, error) {
	switch {
	case a.cluster != "":
		if len(clusters) > 0 && !slices.Contains(clusters, a.cluster) {
			a.note("no ClusterPermission is for %s; they are for %s", a.cluster, text.List(clusters, ", ", 10))
		}
		return a.cluster, nil
	case len(clusters) > 1:
		return "", fmt.Errorf("the ClusterPermissions are for %s; choose one with --cluster", text.List(clusters, ", ", 10))
	case len(clusters) == 1:
		return clusters[0], nil
	}
	return "", nil
}

func (a *app) printObjects(objects []*unstructured.Unstructured) {
	if a.format == formatJSON {
		printDataWithList(a, map[string]any{"apiVersion": "v1", "kind": "List", "items": []any{}}, "items", objects)
		return
	}
	for _, object := range objects {
		a.out.Linef("---")
		a.out.YAML(object)
	}
}
