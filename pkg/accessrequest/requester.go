package accessrequest

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
)

// A user asks either as somebody whom the policy names, or as a member of one of its groups. The hub never learns a
// user's groups, so in the second case it has to assume that the request depends on all of them.
const (
	askedByName = "Named"
	// askedByGroups is followed by a hash of each group, which keeps a thousand of them within an annotation's size.
	askedByGroups = "Groups:"
)

// asksAs returns the value for status.askedAs.
func asksAs(user string, requesters fleetwardv1alpha1.HubUsers) string {
	if slices.Contains(requesters.Users, user) {
		return askedByName
	}
	return askedByGroups + strings.Join(sets.List(groupHashes(requesters)), ",")
}

func groupHashes(requesters fleetwardv1alpha1.HubUsers) sets.Set[string] {
	hashes := sets.New[string]()
	for _, group := range requesters.Groups {
		hashes.Insert(text.Hash(group))
	}
	return hashes
}

// whyNoLongerRequester says why a user may no longer be a requester, or "".
func whyNoLongerRequester(user, askedAs string, requesters fleetwardv1alpha1.HubUsers) string {
	groups := protocol.SplitList(strings.TrimPrefix(askedAs, askedByGroups))
	switch {
	case slices.Contains(requesters.Users, user):
		return ""
	case askedAs == askedByName:
		return "the policy no longer names the requester"
	case !groupHashes(requesters).HasAll(groups...):
		return "the policy has dropped a group that the requester may be in"
	}
	return ""
}
