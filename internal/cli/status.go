package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetward/fleetward/internal/fleet"
	"github.com/fleetward/fleetward/internal/shared/text"
)

type statusReport struct {
	Ready   bool                 `json:"ready"`
	Sources []fleet.SourceStatus `json:"sources"`
	// Omissions say what the caller may not list.
	Omissions []string `json:"omissions,omitempty"`
}

func kindWords() []string {
	var words []string
	for kind := range fleet.Resources {
		if kind != fleet.KindNewerTemplate {
			words = append(words, strings.ToLower(kind))
		}
	}
	slices.Sort(words)
	return words
}

// kindOf reads a kind as kubectl does: in any letter case, singular or plural, with or without its group.
func kindOf(word string) (string, error) {
	name, group, _ := strings.Cut(strings.ToLower(word), ".")
	// In this order, a Template without a group is the older one, which stands for both.
	for _, kind := range slices.Sorted(maps.Keys(fleet.Resources)) {
		resource := fleet.Resources[kind]
		singular, _, _ := strings.Cut(strings.ToLower(kind), ".")
		namesKind := name == singular || name == resource.Resource
		if namesKind && strings.HasPrefix(resource.Group, group) {
			return kind, nil
		}
	}
	return "", fmt.Errorf("%q is not one of the kinds %s; give KIND or KIND/NAME", word, strings.Join(kindWords(), ", "))
}

// pickOf reads KIND, KIND/NAME, KIND NAME or KIND/NAMESPACE/NAME. What is empty in the result matches anything.
func pickOf(args []string) (pick fleet.Ref, err error) {
	if len(args) == 0 {
		return pick, nil
	}
	written := strings.Join(args, "/")
	// An empty name, as from an unset shell variable, must not be taken to mean all sources.
	if slices.Contains(strings.Split(written, "/"), "") {
		return pick, fmt.Errorf("%q has an empty part; give KIND or KIND/NAME", written)
	}
	word, name, _ := strings.Cut(written, "/")
	if namespace, rest, found := strings.Cut(name, "/"); found {
		pick.Namespace, name = namespace, rest
	}
	pick.Name = name
	pick.Kind, err = kindOf(word)
	return pick, err
}

// checkPick refuses a namespace or a cluster that has no meaning for the kind that is picked.
func (a *app) checkPick(pick fleet.Ref) error {
	namespace := *a.kubeconfig.Namespace
	mayGrant := slices.Contains([]string{"", fleet.KindPermission, fleet.KindFleetPermission, fleet.KindRequest}, pick.Kind)
	isNamespaced := mayGrant || pick.Kind == fleet.KindPolicy || pick.Kind == fleet.KindConfig
	isOnClusters := mayGrant || pick.Kind == fleet.KindTenant
	switch {
	case !isNamespaced && cmp.Or(pick.Namespace, namespace) != "":
		return fmt.Errorf("a %s is in no namespace, so give none", pick.Kind)
	case pick.Namespace != "" && namespace != "" && pick.Namespace != namespace:
		return errors.New("the name and -n give different namespaces")
	case !isOnClusters && a.cluster != "":
		return fmt.Errorf("--cluster has no effect on the kind %s, whose status is the same for every cluster", pick.Kind)
	}
	return nil
}

// withWarnings returns the end of the last line, which is empty if no source has a warning.
func withWarnings(sources []fleet.SourceStatus) string {
	warned := 0
	for _, source := range sources {
		if len(source.Warnings) > 0 {
			warned++
		}
	}
	if warned == 0 {
		return ""
	}
	return fmt.Sprintf(", %d with warnings", warned)
}

// outsidePeriod returns the part of the last line that counts the sources which are at rest, if there are any.
func outsidePeriod(count int) string {
	if count == 0 {
		return ""
	}
	return fmt.Sprintf(", %d expired or yet to start", count)
}

func (a *app) statusCommand() *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use:   "status [KIND[/NAME]]",
		Short: "Show each source, cluster and manifest, failures first",
		Long: "Shows a tree of source, cluster and manifest, failures first, with their causes and warnings. The exit code is 1\n" +
			"unless all that it shows is ready, expired or yet to start. Here -n is a namespace on the hub, and hides the\n" +
			"sources in other namespaces.",
		Example: "  kubectl fleetward status\n  kubectl fleetward status tenant/atlas\n" +
			"  kubectl fleetward status clusterpermission/support-team --cluster cluster1",
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: a.completeSource,
		RunE: func(command *cobra.Command, args []string) error {
			pick, err := pickOf(args)
			if err != nil {
				return err
			}
			if err := a.checkPick(pick); err != nil {
				return err
			}
			pick.Namespace = cmp.Or(pick.Namespace, *a.kubeconfig.Namespace)
			scope := fleet.Scope{StatusOnly: true, PermissionsOnly: pick.Kind == fleet.KindPermission}
			snapshot, err := a.readHub(command.Context(), scope)
			if err != nil {
				return err
			}
			if !snapshot.MayList(pick.Kind) {
				return fmt.Errorf("you may not list %s", fleet.Resources[pick.Kind].GroupResource())
			}
			a.warnOfEach(snapshot.Omissions())
			sources := picked(snapshot.Status(), pick, all)
			if pick.Name != "" && len(sources) == 0 {
				return fmt.Errorf("there is no %s", strings.TrimSuffix(pick.String()+" on "+a.cluster, " on "))
			}
			ready, atRest := 0, 0
			for _, source := range sources {
				if source.Ready == metav1.ConditionTrue {
					ready++
				}
				if source.AtRest() {
					atRest++
				}
			}
			allIsWell := ready+atRest == len(sources)
			if !printDataWithList(a, statusReport{allIsWell, []fleet.SourceStatus{}, snapshot.Omissions()}, "sources", sources) {
				printTrees(a.out, sources, all || pick.Name != "")
				a.out.Linef("%d of %s ready%s%s", ready, text.Count(len(sources), "source"), outsidePeriod(atRest), withWarnings(sources))
			}
			return foundIf(!allIsWell)
		},
	}
	a.addOutput(command)
	a.addCluster(command, "Show what is on one managed cluster")
	command.Flags().BoolVar(&all, "all", false,
		"Also list finished requests, and as for a named source every manifest that is applied and every cluster that is ready")
	return command
}
