package fleetpermission

import (
	"maps"
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/lint"
	"github.com/fleetward/fleetward/internal/shared/conditions"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/work"
)

const warningsNamed = 10

// nextWarning matches where the next warning begins in a child's condition. Each begins with the path of a field.
var nextWarning = regexp.MustCompile(`; (spec|status|metadata)[.:]`)

// warning returns the Warning condition, if there is anything to warn of.
func (in StatusInput) warning() []metav1.Condition {
	var messages []string
	reasons := sets.New[string]()
	if in.Parent.PhaseAt(in.Now) != validity.Ended {
		for _, message := range slices.Concat(in.unselectedNames(), in.Choice.Warnings) {
			messages = append(messages, message)
			reasons.Insert(lint.ReasonNeedsAttention)
		}
	}
	// A mistake in the spec is one warning, however many children have it.
	var shared sharedProblems
	for _, cluster := range in.Clusters {
		for _, message := range splitWarnings(cluster.warning.Message) {
			shared.add(work.Problem{Message: message}, cluster.Name)
			reasons.Insert(cluster.warning.Reason)
		}
	}
	for _, warning := range shared.problems {
		message, clusters := text.Shorten(warning.Message, maxMessageBytes), shared.clusters[warning]
		if len(clusters) < len(in.Clusters) {
			message = text.List(clusters, ", ", clustersNamed) + ": " + message
		}
		messages = append(messages, message)
	}
	if len(messages) == 0 {
		return nil
	}
	reason := lint.CommonReason(slices.Collect(maps.Keys(reasons)))
	message := text.List(messages, "; ", warningsNamed)
	return []metav1.Condition{conditions.New(rbacv1alpha1.ConditionTypeWarning, metav1.ConditionTrue, reason, message)}
}

func splitWarnings(message string) []string {
	if message == "" {
		return nil
	}
	var warnings []string
	start := 0
	for _, match := range nextWarning.FindAllStringIndex(message, -1) {
		warnings = append(warnings, message[start:match[0]])
		start = match[0] + len("; ")
	}
	return append(warnings, message[start:])
}

// unselectedNames warns of the names in spec.clusters that no Placement selects.
func (in StatusInput) unselectedNames() []string {
	unselected := sets.New(in.Parent.Spec.Clusters...).Difference(in.Choice.Clusters)
	// While the choice is not settled, Ready already says why clusters may be missing from it.
	if len(unselected) == 0 || !in.Choice.Settled() {
		return nil
	}
	return []string{"spec.clusters: no Placement selects " + text.List(sets.List(unselected), ", ", warningsNamed)}
}
