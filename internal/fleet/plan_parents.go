package fleet

import (
	"cmp"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/accessrequest"
	"github.com/fleetward/fleetward/pkg/fleetpermission"
	"github.com/fleetward/fleetward/pkg/placement"
)

// plannedParent is a FleetPermission as the hub will leave it, with what its Placements select.
type plannedParent struct {
	*fleetpermission.Parent
	choice *placement.Choice
	// nameTakenOn has the clusters on which somebody else's permission has its child's name.
	nameTakenOn []string
}

func (s *Snapshot) finder() *placement.Finder {
	return placement.NewFinder(slices.Collect(maps.Values(s.objects)))
}

// planParents replaces the stored children of each FleetPermission by those that its spec asks for. The children of one
// that is missing stay as they are, as they do on the hub for the grace period.
func (p *plan) planParents() {
	refs := p.refs(KindFleetPermission)
	if len(refs) == 0 {
		return
	}
	stored := p.takeChildren()
	clusters, finder := maps.Clone(p.clusters), p.finder()
	maps.DeleteFunc(clusters, func(name string, _ *clusterv1.ManagedCluster) bool {
		return p.onlyCluster != "" && name != p.onlyCluster
	})
	p.parents = map[Ref]*plannedParent{}
	for _, ref := range refs {
		parent := &plannedParent{Parent: fleetpermission.Decode(p.objects[ref])}
		p.holdToRequest(ref, parent.Parent, finder)
		parent.choice = finder.Choose(parent.Placements())
		p.parents[ref] = parent
		hasChild := func(cluster string) bool { return stored[ref][cluster] != nil }
		for _, child := range parent.Children(parent.choice, clusters, hasChild, p.now) {
			cluster := child.Namespace
			if _, isChild := p.parentOf(Ref{KindPermission, cluster, child.Name}); !isChild {
				parent.nameTakenOn = append(parent.nameTakenOn, cluster)
				continue
			}
			if hasChild(cluster) {
				// The status remembers an end that has passed.
				child.Status = stored[ref][cluster].Status
			}
			p.permissions[cluster] = append(p.permissions[cluster], child)
		}
	}
	for _, permissions := range p.permissions {
		slices.SortFunc(permissions, func(a, b *rbacv1alpha1.ClusterPermission) int { return cmp.Compare(a.Name, b.Name) })
	}
}

// takeChildren removes from the plan the children whose parent and cluster exist, and returns them by parent and cluster.
func (p *plan) takeChildren() map[Ref]map[string]*rbacv1alpha1.ClusterPermission {
	taken := map[Ref]map[string]*rbacv1alpha1.ClusterPermission{}
	for cluster, permissions := range p.permissions {
		p.permissions[cluster] = slices.DeleteFunc(permissions, func(permission *rbacv1alpha1.ClusterPermission) bool {
			parent, isChild := p.parentOf(Ref{KindPermission, cluster, permission.Name})
			if !isChild || p.objects[parent] == nil || p.clusters[cluster] == nil {
				return false
			}
			if taken[parent] == nil {
				taken[parent] = map[string]*rbacv1alpha1.ClusterPermission{}
			}
			taken[parent][cluster] = permission
			return true
		})
	}
	return taken
}

// holdToRequest narrows or ends the grant of a request, by its policy and its decisions.
func (p *plan) holdToRequest(ref Ref, parent *fleetpermission.Parent, finder *placement.Finder) {
	requestRef, isGrant := p.requestOf(ref)
	if !isGrant || len(parent.Faults) > 0 {
		return
	}
	var decisions []fleetwardv1alpha1.Decision
	if object := p.objects[requestRef]; object != nil {
		// A later request may have the same name.
		request := newRequest(object, p.now)
		if request.fleetPermission == ref.Name {
			decisions = request.Decisions
		}
	}
	policy := p.policy(Ref{KindPolicy, ref.Namespace, parent.Annotations[fleetwardv1alpha1.PolicyAnnotation]})
	choose := func(refs []fleetwardv1alpha1.LocalPlacementRef) *placement.Choice {
		return chooseIn(finder, ref.Namespace, refs)
	}
	accessrequest.Preview(parent.FleetPermission, policy, decisions, choose, p.now)
}

// policy returns an AccessPolicy, or nil if it is missing or cannot be read.
func (s *Snapshot) policy(ref Ref) *fleetwardv1alpha1.AccessPolicy {
	object := s.objects[ref]
	if object == nil {
		return nil
	}
	policy, err := decodeParts[fleetwardv1alpha1.AccessPolicy](object)
	if err != nil {
		return nil
	}
	return policy
}

func placementsIn(namespace string, refs []fleetwardv1alpha1.LocalPlacementRef) []types.NamespacedName {
	names := make([]types.NamespacedName, len(refs))
	for i, ref := range refs {
		names[i] = types.NamespacedName{Namespace: namespace, Name: ref.Name}
	}
	return names
}

// chooseIn returns the clusters that some Placements of a policy's namespace select.
func chooseIn(finder *placement.Finder, namespace string, refs []fleetwardv1alpha1.LocalPlacementRef) *placement.Choice {
	return finder.Choose(placement.Request{Owner: &metav1.ObjectMeta{}, Noun: "grant", Placements: placementsIn(namespace, refs)})
}

// followsPlacements is false for a parent that grants nothing, whatever its Placements select.
func (p *plan) followsPlacements(parent *plannedParent) bool {
	return parent.DeletionTimestamp == nil && parent.PhaseAt(p.now) != validity.Ended
}

// doubtsOfChild says so if a permission is a child that its cluster keeps without being selected.
func (p *plan) doubtsOfChild(child Ref) []string {
	ref, isChild := p.parentOf(child)
	parent := p.parents[ref]
	if !isChild || parent == nil || !p.followsPlacements(parent) || parent.choice.Clusters.Has(child.Namespace) {
		return nil
	}
	return []string{retainedOn(child.Namespace)}
}

func retainedOn(cluster string) string {
	return "it is not selected for " + cluster + ", and keeps its access there until that cluster is in reach and the Placements are sound"
}

// parentFaults returns what keeps FleetPermissions from granting what they say, whatever their bindings are.
func (p *plan) parentFaults() []string {
	var described []string
	for ref, parent := range p.parents {
		origin := p.originOf(ref)
		described = append(described, describeFaults(origin, parent.Faults)...)
		if !p.followsPlacements(parent) {
			continue
		}
		described = append(described, describeFaults(origin, parent.choice.Faults)...)
		for _, cluster := range parent.nameTakenOn {
			described = append(described, origin.String()+": on "+cluster+", somebody else's ClusterPermission has the name of its child")
		}
	}
	return described
}

func describeFaults(of Ref, faults []source.Fault) []string {
	described := make([]string, len(faults))
	for i, fault := range faults {
		described[i] = of.String() + ": " + fault.Field + ": " + fault.Message
	}
	return described
}

// placementsByUser returns the Placements of each tenant, FleetPermission and policy.
func (p *plan) placementsByUser() map[Ref][]types.NamespacedName {
	used := map[Ref][]types.NamespacedName{}
	for _, name := range p.tenantNames {
		used[Ref{Kind: KindTenant, Name: name}] = p.tenants.Placements(name)
	}
	for ref, parent := range p.parents {
		if p.followsPlacements(parent) {
			used[p.originOf(ref)] = parent.Placements().Placements
		}
	}
	for _, ref := range p.refs(KindPolicy) {
		policy := p.policy(ref)
		if policy != nil && policy.DeletionTimestamp == nil {
			used[ref] = placementsIn(ref.Namespace, policy.Spec.PlacementRefs)
		}
	}
	return used
}
