package fleet

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/pkg/tenant"
	"github.com/fleetward/fleetward/pkg/tenant/render"
)

// Effect is what happens to some access.
type Effect string

// The effects.
const (
	Gain Effect = "gain"
	Loss Effect = "loss"
	// Redefined is for a role that stays bound, and whose rules change, or the time for which it is bound.
	Redefined Effect = "change"
)

// Change is one subject's gain or loss.
type Change struct {
	Effect Effect `json:"effect"`
	Access
	// Sources give the access, or gave it.
	Sources []string `json:"sources"`
	// RightsGained and RightsLost are known for roles that a source defines.
	RightsGained []string `json:"rightsGained,omitempty"`
	RightsLost   []string `json:"rightsLost,omitempty"`
	// Period and PeriodBefore say when there is access, after the change and before it. They are empty if nothing limits that.
	Period       string `json:"period,omitempty"`
	PeriodBefore string `json:"periodBefore,omitempty"`
}

// Difference is what a change of specs does to access, and to restrictions.
type Difference struct {
	Changes []Change `json:"changes"`
	// Restrictions are what tenants newly may or may not do in their namespaces.
	Restrictions []RestrictionChange `json:"restrictions,omitempty"`
	// Deletions are the protections and copied Secrets that go.
	Deletions []Deletion `json:"deletions,omitempty"`
	// Unremoved describes the members and bindings that the files lack, and that applying them leaves on the hub.
	Unremoved []string `json:"unremoved,omitempty"`
	// Faults are the mistakes that the change brings to Templates and their instances. Such an instance is not
	// updated, so nobody can tell what it will grant and protect once it is mended.
	Faults []string `json:"faults,omitempty"`
	// Warnings are the other faults that the change brings, which make it grant less than it says.
	Warnings []string `json:"warnings,omitempty"`
	// Unforeseen names what may change access beyond Changes.
	Unforeseen []string `json:"unforeseen,omitempty"`
	// Policies are the changes in who may ask for access, or approve that.
	Policies []PolicyChange `json:"policies,omitempty"`
}

// specFaults are the faults that concern every cluster.
type specFaults struct{ ofTemplates, others sets.Set[string] }

func (p *plan) specFaults() specFaults {
	faults := specFaults{sets.New[string](), sets.New(p.parentFaults()...)}
	for _, ref := range slices.Concat(p.refs(KindTemplate), p.refs(KindNewerTemplate), p.refs(KindInstance), p.refs(KindTenant)) {
		for _, fault := range p.tenants.Check(ref.Kind, "", ref.Name).Faults {
			described := ref.String() + ": " + fault.Field + ": " + fault.Message
			isOfTemplate := fault.Reason == render.ReasonInvalidTemplate || fault.Reason == render.ReasonTemplateNotFound
			if isOfTemplate {
				faults.ofTemplates.Insert(described)
			} else {
				faults.others.Insert(described)
			}
		}
	}
	return faults
}

// Diff compares what the specs of two states of a fleet grant. Access that another source also gives is no change.
func Diff(before, after *Snapshot) (Difference, error) {
	old, err := before.plan()
	if err != nil {
		return Difference{}, err
	}
	return compare(before, old.desiredAccess, old.specFaults(), old.tenants, after)
}

// Takeover compares what the works of OCM's cluster-permission controller have in force with what
// Fleetward makes of the specs.
func Takeover(before, after *Snapshot) (Difference, error) {
	return compare(before, func(cluster string) *clusterAccess {
		c := newClusterAccess(cluster, before.now)
		c.addDelivered(before, func(source Ref) bool { return source.Kind != KindTenant })
		return c
	}, specFaults{}, nil, after)
}

func compare(
	before *Snapshot, accessBefore func(cluster string) *clusterAccess, faultsBefore specFaults,
	tenantsBefore *tenant.Preview, after *Snapshot,
) (Difference, error) {
	p, err := after.plan()
	if err != nil {
		return Difference{}, err
	}
	faults := p.specFaults()
	difference := Difference{Changes: []Change{}, Faults: sets.List(faults.ofTemplates.Difference(faultsBefore.ofTemplates))}
	warnings := faults.others.Difference(faultsBefore.others).Insert(after.assumed...)
	unforeseen := sets.New(after.unforeseen...)
	kept, deletions := after.spentOnFiles, foldedDeletions{}
	placedBefore, placedAfter := placedTenants{tenantsBefore, sets.New[string]()}, placedTenants{p.tenants, sets.New[string]()}
	for _, cluster := range sets.List(sets.New(before.clusterNames()...).Insert(after.clusterNames()...)) {
		// One cluster's objects are freed before the next one's are rendered, so they are counted on a copy of the
		// budget.
		p.budget = new(kept)
		from, to := accessBefore(cluster), p.desiredAccess(cluster)
		if err := p.budget.check(giveFewerFiles); err != nil {
			return Difference{}, err
		}
		changes := from.changesTo(to)
		kept.spendOnChanges(changes)
		deletions.add(cluster, from.held.deletedBy(to.held), &kept)
		kept.spendOnLines(to.faults.Difference(from.faults).Difference(warnings).UnsortedList())
		if err := kept.check(giveFewerFiles + ", or choose one cluster with --cluster"); err != nil {
			return Difference{}, err
		}
		difference.Changes = append(difference.Changes, changes...)
		maps.Copy(warnings, to.faults.Difference(from.faults))
		maps.Copy(unforeseen, to.unforeseen.Difference(from.unforeseen))
		placedBefore.names.Insert(from.tenants...)
		placedAfter.names.Insert(to.tenants...)
	}
	difference.Deletions, difference.Unremoved = deletions.sorted(), after.unremoved
	var ofRestrictions []string
	difference.Restrictions, ofRestrictions = restrictionChanges(placedBefore, placedAfter)
	unforeseen.Insert(ofRestrictions...)
	policyChanges, policyFaults := comparePolicies(before, after)
	difference.Policies = policyChanges
	warnings.Insert(policyFaults...)
	difference.Warnings, difference.Unforeseen = sets.List(warnings), sets.List(unforeseen)
	return difference, nil
}
