package accessrequest

import (
	"cmp"
	"slices"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
)

// The limits on one user's requests, over all namespaces.
const (
	// maxOpen counts those that are Pending or Active. One that is Ending does not count, or a single dead cluster would
	// lock everybody out.
	maxOpen = 10
	// maxUnused bounds the finished ones that had neither a grant nor anybody else's decision. The oldest go early.
	maxUnused = 20
	// maxRecords bounds all the others, none of which goes early.
	maxRecords = 1000
)

// tally counts one user's requests.
type tally struct{ open, records int }

func tallyOf(requests []*storedRequest) tally {
	var counted tally
	for _, request := range requests {
		status := &request.value.Status
		if status.Verified == "" || isUnused(request.value) {
			continue
		}
		counted.records++
		if status.Outcome == nil {
			counted.open++
		}
	}
	return counted
}

// whyFull returns the refusal of one more request, or nil if there is room for it.
func (t tally) whyFull() *outcome {
	switch {
	case t.open >= maxOpen:
		return refusedf(ReasonLimitExceeded, "the user already has %d open requests; release one, and ask again", maxOpen)
	case t.records >= maxRecords:
		return refusedf(ReasonLimitExceeded, "the hub already keeps %d requests of this user", maxRecords)
	}
	return nil
}

func isUnused(request *accessRequest) bool {
	status := &request.Status
	isAnothers := func(decision fleetwardv1alpha1.Decision) bool { return decision.User != request.Spec.User }
	wasDecided := status.Verified != "" && slices.ContainsFunc(request.Spec.Decisions, isAnothers)
	return status.FinishedAt != nil && status.StartedAt == nil && !wasDecided
}

// accountOf returns the name under which a request counts towards the limits. Those that anybody may have written
// share one, so that false names neither evade the limits nor use up somebody else's.
func accountOf(request *storedRequest) string {
	ending := request.value.Status.Outcome
	if ending != nil && ending.Reason == ReasonUnverified {
		return ReasonUnverified
	}
	return "User " + request.value.Spec.User
}

// surplus returns the requests of one account that are past maxUnused.
func surplus(requests []*storedRequest) []*storedRequest {
	unused := slices.DeleteFunc(slices.Clone(requests), func(request *storedRequest) bool {
		return !isUnused(request.value) || request.GetDeletionTimestamp() != nil
	})
	slices.SortFunc(unused, func(a, b *storedRequest) int {
		return cmp.Or(
			b.value.Status.FinishedAt.Compare(a.value.Status.FinishedAt.Time),
			b.value.CreationTimestamp.Compare(a.value.CreationTimestamp.Time),
			cmp.Compare(b.GetName(), a.GetName()),
		)
	})
	return unused[min(len(unused), maxUnused):]
}
