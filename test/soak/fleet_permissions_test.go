package soak

import (
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	tenantv1beta2 "github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/test/replay"
)

type fleetPermission = fleetwardv1alpha1.FleetPermission

// fleetPermissionKeys are in the namespaces of the Placements, which have their namespace's name.
var fleetPermissionKeys = []client.ObjectKey{
	{Namespace: movingPlacement.Namespace, Name: "f0"}, {Namespace: movingPlacement.Namespace, Name: "f1"}, {Namespace: fixedPlacement.Namespace, Name: "f2"},
}

func placementOf(parent *fleetPermission) tenantv1beta2.PlacementRef {
	return tenantv1beta2.PlacementRef{Namespace: parent.Namespace, Name: parent.Namespace}
}

// asPermission has the parent's name, by which its users are known.
func asPermission(parent *fleetPermission) *rbacv1alpha1.ClusterPermission {
	return &rbacv1alpha1.ClusterPermission{ObjectMeta: named("", parent.Name), Spec: parent.Spec.ClusterPermissionSpec}
}

// asksFor reports whether the spec leaves it to the Placement to select a cluster.
func asksFor(parent *fleetPermission, cluster string) bool {
	return len(parent.Spec.PlacementRefs) > 0 && (parent.Spec.Clusters == nil || slices.Contains(parent.Spec.Clusters, cluster))
}

// hasChildOn tells whether a FleetPermission should be on a cluster. What its own spec rules out needs no Placement.
func (o outlook) hasChildOn(parent *fleetPermission, cluster string) certainty {
	ref := placementOf(parent)
	switch {
	case !asksFor(parent, cluster):
		return no
	case !o.isBroken(ref):
		return hasCluster(o.versionsOf(placementKey(ref)), cluster)
	case o.keepsChild(parent, cluster):
		return yes
	}
	return perhaps
}

// keepsChild reports whether a cluster had a FleetPermission, and nothing has happened since but that its Placement broke.
func (w *watcher) keepsChild(parent *fleetPermission, cluster string) bool {
	everRuledOut := slices.ContainsFunc(w.recent.versionsOf(replay.KeyOf(parent)), func(version client.Object) bool {
		return version == nil || !asksFor(version.(*fleetPermission), cluster)
	})
	stillMeant := hasCluster(w.recent.versionsOf(placementKey(placementOf(parent))), cluster) == yes
	return w.recent.expected[tenantOn{parent.Name, cluster}] != nil && !everRuledOut && stillMeant
}

// expectOfFleetPermission returns nil if anything is possible for now.
func (o outlook) expectOfFleetPermission(parent *fleetPermission, cluster string) *expectation {
	on, e := o.hasChildOn(parent, cluster), expectOfPermission(asPermission(parent)).untilEndOf(parent)
	switch {
	case on == yes:
		return e
	case !o.atRest && o.recent.hubLost:
		// A restore may bring back a child that the parent has already removed, and no status can show that at once.
		return nil
	case on == perhaps:
		e.least.Clear()
		e.mayBeUnready, e.faulty = e.faulty, false
		return e
	}
	return newExpectation()
}

// wantsChild reports whether a ClusterPermission of some name may be on a cluster as a FleetPermission's child.
func (a *audit) wantsChild(name, cluster string) bool {
	parts := strings.Split(name, ".")
	if len(parts) != 3 || parts[0] != "fleet" {
		return false
	}
	parent := a.want.fleetPermissions[client.ObjectKey{Namespace: parts[1], Name: parts[2]}]
	return parent != nil && a.hasChildOn(parent, cluster) != no
}

// noteChild remembers a cluster that surely has a FleetPermission, for keepsChild.
func (a *audit) noteChild(parent *fleetPermission, cluster string, e *expectation) {
	on, hadChild := a.hasChildOn(parent, cluster), a.recent.expected[tenantOn{parent.Name, cluster}] != nil
	if on == no && hadChild && asksFor(parent, cluster) {
		a.droppedChildren++
	}
	if on != yes {
		return
	}
	a.expected[tenantOn{parent.Name, cluster}] = e
	if a.isBroken(placementOf(parent)) {
		a.keptChildren++
	}
}

// moveFleetPermission has a Placement move a FleetPermission from one cluster to the other during a fault, and then
// break. Random edits seldom leave the two alone for long enough.
func (p *planner) moveFleetPermission() {
	p.liftAll()
	key := fleetPermissionKeys[0]
	p.model.fleetPermissions[key] = p.newFleetPermission(key)
	p.put(p.model.fleetPermissions[key])
	for _, cluster := range []string{steadyCluster, switchingCluster} {
		pick(p, p.killHub, p.killAgent, p.cutLink)()
		p.moving = selection{Clusters: []string{cluster}}
		p.putPlacement(movingPlacement, p.moving)
		p.settle()
	}
	p.killHub()
	p.breakPlacement()
}

// editFleetPermission waits out a restore, which could otherwise bring back the child of a spec that was never the parent's.
func (p *planner) editFleetPermission(key client.ObjectKey) {
	if !p.restoring {
		editSource(p, p.model.fleetPermissions, key, p.newFleetPermission, p.changeFleetPermission)
	}
}

func (p *planner) newFleetPermission(key client.ObjectKey) *fleetPermission {
	parent := &fleetPermission{ObjectMeta: named(key.Namespace, key.Name)}
	parent.Spec.PlacementRefs = []fleetwardv1alpha1.LocalPlacementRef{{Name: key.Namespace}}
	parent.Spec.ClusterPermissionSpec = p.newPermission(key).Spec
	return parent
}

func (p *planner) changeFleetPermission(parent *fleetPermission) {
	spec := &parent.Spec
	switch n := p.IntN(10); {
	case len(spec.PlacementRefs) == 0:
		spec.PlacementRefs = []fleetwardv1alpha1.LocalPlacementRef{{Name: parent.Namespace}}
	case n == 0:
		spec.PlacementRefs = []fleetwardv1alpha1.LocalPlacementRef{}
	case n < 3:
		spec.Clusters = pick(p, nil, nil, clusters[:1], clusters[1:], []string{})
	default:
		permission := asPermission(parent)
		p.changePermission(permission)
		spec.ClusterPermissionSpec = permission.Spec
	}
}
