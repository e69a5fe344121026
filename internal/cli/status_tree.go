package cli

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/internal/cli/display"
	"github.com/fleetward/fleetward/internal/fleet"
	"github.com/fleetward/fleetward/internal/hub/lint"
)

// This file turns the status of sources into trees. Each cause goes on the deepest line that has it.

// readyClustersShown keeps a Tenant on a large fleet to a few lines.
const readyClustersShown = 5

// node is a line of a tree.
type node struct {
	name string
	// position is how a later line refers to this one, if it has no name.
	position string
	// alike names the siblings that the line also stands for.
	alike []string
	state display.Text
	// facts come before the cause, as "3/3 applied" does.
	facts           []string
	reason, message string
	// cause is the message without the names of the line's own object, so that it is equal wherever it repeats.
	cause    string
	children []node
}

// explain gives a line its reason and message. The names are those of what the line is about.
func (n *node) explain(reason, message string, names ...string) {
	n.reason, n.message, n.cause = reason, message, withoutNames(message, names)
}

func readinessNode(name string, r fleet.Readiness) node {
	switch {
	case r.Ready == metav1.ConditionTrue:
		return node{name: name, state: display.Text{Style: display.Green, Value: "Ready"}}
	case r.AtRest():
		return node{name: name, state: display.Text{Value: r.Reason}}
	case r.Failing():
		return node{name: name, state: display.Text{Style: display.Red, Value: "NotReady"}}
	case r.Ready == metav1.ConditionFalse:
		return node{name: name, state: display.Text{Style: display.Yellow, Value: "NotReady"}}
	default:
		return node{name: name, state: display.Text{Style: display.Yellow, Value: "Unknown"}}
	}
}

// printTrees prints a tree for each source. With all, every cluster and manifest has a line of its own.
func printTrees(out *display.Writer, sources []fleet.SourceStatus, all bool) {
	// A Tenant repeats the warnings of the objects that it uses, with these prefixes. Each is shown only on its own
	// object.
	shownElsewhere := sets.New[string]()
	for _, source := range sources {
		for _, warning := range source.Warnings {
			shownElsewhere.Insert(source.Kind+" "+source.Name+" "+warning, source.Kind+" "+warning)
		}
	}
	printer := treePrinter{out: out, firstWith: map[string][]string{}}
	dependencies := failingDependencies(sources)
	for _, source := range sources {
		source.Warnings = slices.DeleteFunc(slices.Clone(source.Warnings), shownElsewhere.Has)
		printer.print(sourceNode(source, dependencies, all), nil, "", "")
	}
}

func sourceNode(source fleet.SourceStatus, dependencies []fleet.SourceStatus, all bool) node {
	n := readinessNode(source.String(), source.Readiness)
	if source.AtRest() {
		// No cluster has anything of it.
		n.facts, n.children = []string{source.Message}, warningNodes(source.Warnings)
		return n
	}
	n.children = faultNodes(source.Faults, dependencies)
	var inSpec []string
	for _, fault := range source.Faults {
		inSpec = append(inSpec, fault.Field+": "+fault.Message)
	}
	if !all {
		n.children = merged(n.children)
	}
	n.children = append(n.children, warningNodes(source.Warnings)...)

	var clusters []node
	shownBelow, plainReady := slices.Clone(inSpec), 0
	for _, cluster := range source.Clusters {
		isPlainReady := cluster.Ready == metav1.ConditionTrue && cluster.Leftovers == nil
		if isPlainReady {
			plainReady++
		}
		if isPlainReady && plainReady > readyClustersShown && !all {
			continue
		}
		child := clusterNode(cluster, inSpec, lacksQuota(source.Faults), all)
		child.children = append(child.children, leftoverNodes(cluster.Leftovers, source.Warnings, all)...)
		clusters = append(clusters, child)
		shownBelow = append(shownBelow, cluster.Name+": "+cluster.Message)
	}
	if !all {
		clusters = merged(clusters)
	}
	n.children = append(n.children, clusters...)
	if plainReady > readyClustersShown && !all {
		others := fmt.Sprintf("%d more", plainReady-readyClustersShown)
		n.children = append(n.children, readinessNode(others, fleet.Readiness{Ready: metav1.ConditionTrue}))
	}

	n.facts = sleepAcross(source.Clusters)
	if source.Ready != metav1.ConditionTrue {
		n.explain(source.Reason, withoutShown(source.Message, shownBelow))
	}
	return n
}

func warningNodes(warnings []string) []node {
	var nodes []node
	for i, warning := range warnings {
		n := node{state: display.Text{Style: display.Yellow, Value: "Warning"}}
		if len(warnings) > 1 {
			n.position = fmt.Sprintf("warning %d", i+1)
		}
		if fleet.CountsOthers(warning) {
			// Two sources with an equal count do not share a cause.
			n.facts = []string{warning}
		} else {
			n.explain("", warning)
			n.cause, _, _ = strings.Cut(n.cause, lint.MissingRoleEffect)
		}
		nodes = append(nodes, n)
	}
	return nodes
}

func clusterNode(cluster fleet.ClusterStatus, inSpec []string, withoutQuota, all bool) node {
	n := readinessNode(cluster.Name, cluster.Readiness)
	applied, heldByQuota, shownBelow, failed := 0, 0, slices.Clone(inSpec), sets.New[string]()
	for _, manifest := range cluster.Manifests {
		if manifest.State == fleet.Failed {
			failed.Insert(manifest.Key().String())
		}
	}
	for _, manifest := range cluster.Manifests {
		if manifest.State == fleet.Applied {
			applied++
		}
		// When a cluster's report is stale, its own line says so for all of its manifests.
		needsAttention := manifest.State != fleet.Applied && manifest.State != fleet.Unknown
		if !needsAttention && !all {
			continue
		}
		shownBelow = append(shownBelow, manifest.Key().String()+": "+manifest.Message)
		isHeldByQuota := withoutQuota && waitsForQuota(manifest)
		if isHeldByQuota {
			// The Tenant's fault is the cause, so the cluster's line only counts these.
			heldByQuota++
			manifest.Message = ""
		}
		if !isHeldByQuota || all {
			n.children = append(n.children, manifestNode(manifest, failed))
		}
	}
	if !all {
		n.children = merged(n.children)
	}
	if cluster.Ready != metav1.ConditionTrue {
		n.explain(cluster.Reason, withoutShown(cluster.Message, shownBelow), cluster.Name)
	}
	if cluster.Ready != metav1.ConditionUnknown {
		n.facts = append(n.facts, fmt.Sprintf("%d/%d applied", applied, len(cluster.Manifests)))
	}
	if heldByQuota > 0 {
		n.facts = append(n.facts, fmt.Sprintf("%d waiting for the Quota", heldByQuota))
	}
	if cluster.Hibernation != nil {
		n.facts = append(n.facts, sleepOf(cluster))
		n.children = append(n.children, excludedNodes(cluster.Hibernation)...)
	}
	return n
}

// manifestNode returns a manifest's line. It does not repeat the cause of a failed manifest that this one waits for,
// since that has a line of its own.
func manifestNode(manifest fleet.ManifestStatus, failed sets.Set[string]) node {
	n := node{name: manifest.Key().String(), state: display.Text{Style: stateStyles[manifest.State], Value: string(manifest.State)}}
	if manifest.State == fleet.Unknown {
		return n
	}
	message := manifest.Message
	wait, _, _ := strings.Cut(message, ": ")
	if manifest.IsKnockOn() && failed.Has(strings.TrimPrefix(wait, "it waits for ")) {
		message = wait
	}
	n.explain(manifest.Reason, message, manifest.Namespace, manifest.Name)
	return n
}

// withoutShown returns the parts of a summary that the lines below it do not already show.
func withoutShown(summary string, shownBelow []string) string {
	below := strings.Join(shownBelow, "\n")
	isNew := func(piece string) bool { return !strings.Contains(below, piece) }
	// The hub cuts the middle out of a long message, so the pieces on both sides of a cut are looked for separately.
	parts := slices.DeleteFunc(strings.Split(summary, "; "), func(part string) bool {
		return !slices.ContainsFunc(strings.Split(part, " ... "), isNew)
	})
	if len(parts) == 1 && strings.HasPrefix(parts[0], "and ") {
		return ""
	}
	return strings.Join(parts, "; ")
}
