package accessrequest

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
)

// A user's standing is what the policy said of them when they asked. The hub never learns a user's groups, so somebody
// whom the policy did not name may owe their request to any of its groups.
const (
	standingNamed = "Named"
	// standingByGroups is followed by a hash of each group, which keeps a thousand of them within an annotation's size.
	standingByGroups = "Groups:"
)

func standingOf(user string, requesters fleetwardv1alpha1.HubUsers) string {
	if slices.Contains(requesters.Users, user) {
		return standingNamed
	}
	return standingByGroups + strings.Join(sets.List(groupHashes(requesters)), ",")
}

func groupHashes(requesters fleetwardv1alpha1.HubUsers) sets.Set[string] {
	hashes := sets.New[string]()
	for _, group := range requesters.Groups {
		hashes.Insert(text.Hash(group))
	}
	return hashes
}

// whyStandingIsLost says why a user may no longer be a requester, or "".
func whyStandingIsLost(user, standing string, requesters fleetwardv1alpha1.HubUsers) string {
	groups := protocol.SplitList(strings.TrimPrefix(standing, standingByGroups))
	switch {
	case slices.Contains(requesters.Users, user):
		return ""
	case standing == standingNamed:
		return "the policy no longer names the requester"
	case !groupHashes(requesters).HasAll(groups...):
		return "the policy has dropped a group that the requester may be in"
	}
	return ""
}
