package work

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
)

// maxAgentWarnings bounds what a cluster can add to a status.
const maxAgentWarnings = 7

// addMTOReport adds what the agent says, on a work that is up to date, of Multi Tenant Operator's objects. It says the
// same on each work of a tenant.
func (p *plan) addMTOReport(shard *shard, result *Result) {
	if p.leaving() {
		return
	}
	gone := meta.FindStatusCondition(shard.work.Status.Conditions, protocol.ConditionMTOGone)
	switch {
	case gone == nil && p.request.PrunePolicy.MTO != nil:
		result.Waits = appendOnce(result.Waits,
			Problem{ReasonProgressing, "the agent has yet to take over from Multi Tenant Operator; it must be of the hub's release"})
	case gone == nil, gone.Status == metav1.ConditionTrue:
		// Nothing of MTO's is in the way.
	case gone.Reason == protocol.ReasonInProgress:
		result.Waits = appendOnce(result.Waits, Problem{ReasonProgressing, gone.Message})
	default:
		result.Failures = appendOnce(result.Failures, Problem{protocol.ReasonMTOObjectsRemain, gone.Message})
	}

	warning := meta.FindStatusCondition(shard.work.Status.Conditions, protocol.ConditionMTOWarning)
	if warning == nil {
		return
	}
	for line := range strings.SplitSeq(warning.Message, "\n") {
		line = text.Shorten(line, maxProblemBytes)
		if len(result.Warnings) < maxAgentWarnings && !slices.Contains(result.Warnings, line) {
			result.Warnings = append(result.Warnings, line)
		}
	}
}

// LeftByMTO returns what the agent last said of objects that are or may be Multi Tenant Operator's, and that may give
// access which no work shows.
func (w *SourceWorks) LeftByMTO() (messages []string) {
	for _, work := range w.agent {
		gone := meta.FindStatusCondition(work.Status.Conditions, protocol.ConditionMTOGone)
		if gone != nil && gone.Status != metav1.ConditionTrue {
			messages = append(messages, gone.Message)
		}
		warning := meta.FindStatusCondition(work.Status.Conditions, protocol.ConditionMTOWarning)
		if warning == nil {
			continue
		}
		for line := range strings.SplitSeq(warning.Message, "\n") {
			if strings.HasPrefix(line, protocol.MTOUnjudged) {
				messages = append(messages, line)
			}
		}
	}
	slices.Sort(messages)
	return slices.Compact(messages)
}
