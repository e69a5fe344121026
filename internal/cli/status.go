package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetward/fleetward/internal/cli/display"
	"github.com/fleetward/fleetward/internal/cli/fleet"
	"github.com/fleetward/fleetward/internal/text"
	"github.com/fleetward/fleetward/pkg/work"
)

// readyClustersShown keeps a Tenant on a large fleet to a few lines.
const readyClustersShown = 5

type statusReport struct {
	Ready   bool                 `json:"ready"`
	Sources []fleet.SourceStatus `json:"sources"`
}

func kindWords() []string {
	var words []string
	for kind := range fleet.Resources {
		words = append(words, strings.ToLower(kind))
	}
	slices.Sort(words)
	return words
}

// kindOf reads a kind as kubectl does: in any letter case, singular or plural, with or without its group.
func kindOf(word string) (string, error) {
	name, group, _ := strings.Cut(strings.ToLower(word), ".")
	for kind, resource := range fleet.Resources {
		if (name == strings.ToLower(kind) || name == resource.Resource) && strings.HasPrefix(resource.Group, group) {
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
	word, name, _ := strings.Cut(strings.Join(args, "/"), "/")
	if namespace, rest, found := strings.Cut(name, "/"); found {
		pick.Namespace, name = namespace, rest
	}
	pick.Name = name
	pick.Kind, err = kindOf(word)
	return pick, err
}

func (a *app) statusCommand() *cobra.Command {
	var all bool
	command := &cobra.Command{
		Use:   "status [KIND[/NAME]]",
		Short: "Show each source, cluster and manifest, failures first",
		Long: "Shows a tree of source, cluster and manifest, failures first, each with its cause. The exit code is 1 unless all\n" +
			"that it shows is ready.",
		Example:           "  kubectl fleetward status\n  kubectl fleetward status tenant/atlas\n  kubectl fleetward status clusterpermission/support-team --cluster cluster1",
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: a.completeSource,
		RunE: func(command *cobra.Command, args []string) error {
			pick, err := pickOf(args)
			if err != nil {
				return err
			}
			pick.Namespace = cmp.Or(pick.Namespace, *a.kubeconfig.Namespace)
			hub, err := a.readHub(command.Context(), fleet.Scope{StatusOnly: true, PermissionsOnly: pick.Kind == fleet.KindPermission})
			if err != nil {
				return err
			}
			sources := slices.DeleteFunc(hub.Status(), func(source fleet.SourceStatus) bool {
				differs := func(picked, value string) bool { return picked != "" && value != "" && picked != value }
				return differs(pick.Kind, source.Kind) || differs(pick.Namespace, source.Namespace) || differs(pick.Name, source.Name)
			})
			if pick.Name != "" && len(sources) == 0 {
				return fmt.Errorf("there is no %s", strings.TrimSuffix(pick.String()+" on "+a.cluster, " on "))
			}
			ready := len(slices.DeleteFunc(slices.Clone(sources), func(source fleet.SourceStatus) bool { return source.Ready != metav1.ConditionTrue }))
			if !a.printData(statusReport{ready == len(sources), sources}) {
				for _, source := range sources {
					a.printTree(sourceNode(source, all || pick.Name != ""), "", "")
				}
				a.out.Linef("%d of %s ready", ready, text.Count(len(sources), "source"))
			}
			return foundIf(ready < len(sources))
		},
	}
	a.addOutput(command)
	a.addCluster(command, "Show what is on one managed cluster")
	command.Flags().BoolVar(&all, "all", false, "Also list every manifest that is applied and every cluster that is ready, as for a named source")
	return command
}

// node is a line of a tree.
type node struct {
	name     string
	state    display.Text
	cause    string
	children []node
}

func (a *app) printTree(n node, branch, indent string) {
	a.out.Line(display.Text{Style: display.Faint, Value: branch}, display.Text{Value: n.name + "  "}, n.state, display.Text{Value: "  " + n.cause})
	for i, child := range n.children {
		if i < len(n.children)-1 {
			a.printTree(child, indent+"├─ ", indent+"│  ")
		} else {
			a.printTree(child, indent+"└─ ", indent+"   ")
		}
	}
}

func causeOf(reason, message string) string { return strings.Trim(reason+": "+message, ": ") }

func readinessNode(name string, r fleet.Readiness) node {
	switch cause := causeOf(r.Reason, r.Message); {
	case r.Ready == metav1.ConditionTrue:
		return node{name: name, state: display.Text{Style: display.Green, Value: "Ready"}}
	case r.Failing():
		return node{name: name, state: display.Text{Style: display.Red, Value: "NotReady"}, cause: cause}
	case r.Ready == metav1.ConditionFalse:
		return node{name: name, state: display.Text{Style: display.Yellow, Value: "NotReady"}, cause: cause}
	default:
		return node{name: name, state: display.Text{Style: display.Yellow, Value: "Unknown"}, cause: cause}
	}
}

// sourceNode gives each cause once, on the deepest line that has it.
func sourceNode(source fleet.SourceStatus, all bool) node {
	n := readinessNode(source.String(), source.Readiness)
	var said []string
	for _, fault := range source.Faults {
		n.children = append(n.children, node{name: fault.Field, state: display.Text{Style: display.Red, Value: "Invalid"}, cause: causeOf(fault.Reason, fault.Message)})
		said = append(said, fault.Field+": "+fault.Message)
	}
	ready, inSpec := 0, slices.Clone(said)
	for _, cluster := range source.Clusters {
		if cluster.Ready == metav1.ConditionTrue {
			ready++
		}
		if cluster.Ready != metav1.ConditionTrue || ready <= readyClustersShown || all {
			n.children = append(n.children, clusterNode(cluster, inSpec, all))
			said = append(said, cluster.Name+": "+cluster.Message, cluster.Message)
		}
	}
	if more := ready - readyClustersShown; more > 0 && !all {
		n.children = append(n.children, readinessNode(fmt.Sprintf("%d more", more), fleet.Readiness{Ready: metav1.ConditionTrue}))
	}
	if source.Ready != metav1.ConditionTrue {
		n.cause = causeOf(source.Reason, beyond(source.Message, said))
	}
	return n
}

// beyond returns what a summary says that the lines below it do not.
func beyond(summary string, said []string) string {
	// One part may hold another.
	for _, part := range slices.SortedFunc(slices.Values(said), func(a, b string) int { return len(b) - len(a) }) {
		summary = strings.Replace(summary, part, "", 1)
	}
	parts := slices.DeleteFunc(strings.Split(summary, "; "), func(part string) bool { return part == "" })
	if len(parts) == 1 && strings.HasPrefix(parts[0], "and ") {
		return ""
	}
	return strings.Join(parts, "; ")
}

func clusterNode(cluster fleet.ClusterStatus, inSpec []string, all bool) node {
	n := readinessNode(cluster.Name, cluster.Readiness)
	applied, said := 0, slices.Clone(inSpec)
	for _, manifest := range cluster.Manifests {
		if manifest.State == fleet.Applied {
			applied++
		}
		// A silent cluster's line speaks for all of its manifests.
		if manifest.State != fleet.Applied && manifest.State != fleet.Unknown || all {
			name := work.Key{Kind: manifest.Kind, Namespace: manifest.Namespace, Name: manifest.Name}.String()
			child := node{name: name, state: display.Text{Style: stateStyles[manifest.State], Value: string(manifest.State)}}
			if manifest.State != fleet.Unknown {
				child.cause = causeOf(manifest.Reason, manifest.Message)
			}
			n.children, said = append(n.children, child), append(said, name+": "+manifest.Message)
		}
	}
	if cluster.Ready != metav1.ConditionTrue {
		n.cause = causeOf(cluster.Reason, beyond(cluster.Message, said))
	}
	if cluster.Ready != metav1.ConditionUnknown {
		n.cause = strings.TrimSpace(fmt.Sprintf("%d/%d applied  %s", applied, len(cluster.Manifests), n.cause))
	}
	return n
}
