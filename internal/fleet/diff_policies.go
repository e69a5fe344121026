package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/accessrequest"
)

// PolicyChange is a change in what some people may ask for, or approve.
type PolicyChange struct {
	Effect Effect `json:"effect"`
	// Policy is "AccessPolicy/<namespace>/<name>".
	Policy string `json:"policy"`
	// Verb is request or approve.
	Verb string `json:"verb"`
	// Subjects are "User/<name>" or "Group/<name>".
	Subjects []string `json:"subjects"`
	// Offer is nil for a loss, and OfferBefore for a gain.
	Offer       *Offer `json:"offer,omitempty"`
	OfferBefore *Offer `json:"offerBefore,omitempty"`
}

// Offer is the most that a request to a policy can get.
type Offer struct {
	ClusterRole string `json:"clusterRole"`
	// Namespaces is empty for the whole cluster.
	Namespaces  []string        `json:"namespaces,omitempty"`
	Clusters    []string        `json:"clusters"`
	MaxDuration metav1.Duration `json:"maxDuration"`
	Approvals   int32           `json:"approvals"`
}

func offerOf(policy *fleetwardv1alpha1.AccessPolicy, clusters []string) *Offer {
	return &Offer{
		ClusterRole: policy.Spec.ClusterRole, Namespaces: sets.List(sets.New(policy.Spec.Namespaces...)), Clusters: clusters,
		MaxDuration: policy.Spec.MaxDuration, Approvals: accessrequest.ApprovalsOf(policy),
	}
}

func (o *Offer) String() string {
	return fmt.Sprintf("%s on %s for up to %s, %s", o.role(), o.where(), FormatDuration(o.MaxDuration.Duration), o.condition())
}

func (o *Offer) role() string {
	if len(o.Namespaces) == 0 {
		return "ClusterRole/" + o.ClusterRole + " cluster-wide"
	}
	return "ClusterRole/" + o.ClusterRole + " in " + strings.Join(o.Namespaces, ", ")
}

func (o *Offer) where() string { return cmp.Or(strings.Join(o.Clusters, ", "), "no cluster") }

func (o *Offer) condition() string {
	if o.Approvals == 0 {
		return "without approval"
	}
	return "with " + text.Count(int(o.Approvals), "approval")
}

// FormatDuration writes a duration exactly, and as people do: 2h, and not 2h0m0s.
func FormatDuration(d time.Duration) string {
	written := d.String()
	if strings.HasSuffix(written, "m0s") {
		written = strings.TrimSuffix(written, "0s")
	}
	if strings.HasSuffix(written, "h0m") {
		written = strings.TrimSuffix(written, "0m")
	}
	return written
}

// openPolicy is a policy that takes requests. Its zero value stands for any other.
type openPolicy struct {
	offer *Offer
	// subjects has those who have each verb.
	subjects map[string]sets.Set[string]
}

// openPolicies also returns the faults of all policies.
func (s *Snapshot) openPolicies() (open map[Ref]openPolicy, faults sets.Set[string]) {
	open, faults = map[Ref]openPolicy{}, sets.New[string]()
	refs := s.refs(KindPolicy)
	if len(refs) == 0 {
		return open, faults
	}
	finder := s.finder()
	for _, ref := range refs {
		policy := s.policy(ref)
		if policy == nil || policy.DeletionTimestamp != nil {
			continue
		}
		invalid, _ := accessrequest.CheckPolicy(policy)
		choice := chooseIn(finder, ref.Namespace, policy.Spec.PlacementRefs)
		faults.Insert(describeFaults(ref, slices.Concat(invalid, choice.Faults))...)
		clusters := choice.Certain
		if s.onlyCluster != "" {
			clusters = clusters.Intersection(sets.New(s.onlyCluster))
		}
		isElsewhere := s.onlyCluster != "" && clusters.Len() == 0
		if len(invalid) > 0 || isElsewhere {
			continue
		}
		open[ref] = openPolicy{offerOf(policy, sets.List(clusters)), map[string]sets.Set[string]{
			fleetwardv1alpha1.VerbRequest: subjectsIn(policy.Spec.Requesters),
			fleetwardv1alpha1.VerbApprove: subjectsIn(policy.Spec.Approvers),
		}}
	}
	return open, faults
}

func subjectsIn(people fleetwardv1alpha1.HubUsers) sets.Set[string] {
	subjects := sets.New[string]()
	for kind, names := range map[string][]string{rbacv1.UserKind: people.Users, rbacv1.GroupKind: people.Groups} {
		for _, name := range names {
			subjects.Insert(Subject{kind, name}.String())
		}
	}
	return subjects
}

// comparePolicies returns the changes in who may ask for or approve what, and the faults that are new.
func comparePolicies(before, after *Snapshot) (changes []PolicyChange, newFaults []string) {
	from, faultsBefore := before.openPolicies()
	to, faults := after.openPolicies()
	refs := sets.KeySet(from).Union(sets.KeySet(to)).UnsortedList()
	slices.SortFunc(refs, Ref.compare)
	for _, ref := range refs {
		old, next := from[ref], to[ref]
		for _, verb := range []string{fleetwardv1alpha1.VerbRequest, fleetwardv1alpha1.VerbApprove} {
			add := func(effect Effect, subjects sets.Set[string], offer, offerBefore *Offer) {
				if subjects.Len() > 0 {
					changes = append(changes, PolicyChange{effect, ref.String(), verb, sets.List(subjects), offer, offerBefore})
				}
			}
			had, has := old.subjects[verb], next.subjects[verb]
			add(Loss, had.Difference(has), nil, old.offer)
			add(Gain, has.Difference(had), next.offer, nil)
			if text.JSON(old.offer) != text.JSON(next.offer) {
				add(Redefined, had.Intersection(has), next.offer, old.offer)
			}
		}
	}
	return changes, faults.Difference(faultsBefore).UnsortedList()
}
