package fleet

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/pkg/tenant"
	"github.com/fleetward/fleetward/pkg/tenant/render"
)

// RestrictionChange is something that some tenants newly may or may not do, on all their clusters.
type RestrictionChange struct {
	render.RestrictionChange
	Tenants []string `json:"tenants"`
}

// placedTenants are the tenants that are on any of the clusters that were read, in one state of a fleet.
type placedTenants struct {
	preview *tenant.Preview
	names   sets.Set[string]
}

// restrictionChanges lists each change once, with all the tenants that it affects. It also says what cannot be foreseen.
func restrictionChanges(before, after placedTenants) (changes []RestrictionChange, unforeseen []string) {
	indexOf := map[render.RestrictionChange]int{}
	for _, name := range sets.List(after.names) {
		earlier := before.preview
		if !before.names.Has(name) {
			earlier = nil
		}
		ofTenant, isKnown := after.preview.RestrictionChanges(name, earlier)
		if !isKnown {
			unforeseen = append(unforeseen, Ref{Kind: KindTenant, Name: name}.String()+
				": the hub cannot render it now, so any restriction that its namespaces still have, and that is not listed here, goes")
		}
		for _, change := range ofTenant {
			at, repeats := indexOf[change]
			if !repeats {
				at = len(changes)
				indexOf[change] = at
				changes = append(changes, RestrictionChange{RestrictionChange: change})
			}
			changes[at].Tenants = append(changes[at].Tenants, name)
		}
	}
	for _, name := range sets.List(before.names.Difference(after.names)) {
		if before.preview.RestrictsObjects(name) {
			unforeseen = append(unforeseen, Ref{Kind: KindTenant, Name: name}.String()+
				": the namespaces that it leaves behind keep its restrictions, until an admin removes those there")
		}
	}
	return changes, unforeseen
}
