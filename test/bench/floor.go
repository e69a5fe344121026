package main

import (
	"context"
	"encoding/json"
	"errors"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	workv1 "open-cluster-management.io/api/work/v1"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
)

// floorNamespace is on the hub, and no cluster's.
const floorNamespace = "floor"

// writeFloor makes the seven writes that a permission needs at the least: itself, its work, three
// bindings, and two statuses. The hub controller must not be running.
func (r *rig) writeFloor(ctx context.Context, p *permission) error {
	if err := r.hub.Create(ctx, p); err != nil {
		return err
	}
	work := &workv1.ManifestWork{ObjectMeta: named(p.Namespace, p.Name)}
	var made []*rbacv1.RoleBinding
	for _, entry := range p.Spec.RoleBindings {
		binding := &rbacv1.RoleBinding{
			TypeMeta: metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "RoleBinding"}, ObjectMeta: named(entry.Namespace, entry.Name),
			RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: entry.RoleRef.Kind, Name: entry.RoleRef.Name}, Subjects: entry.Subjects,
		}
		raw, err := json.Marshal(binding)
		if err != nil {
			return err
		}
		made, work.Spec.Workload.Manifests = append(made, binding), append(work.Spec.Workload.Manifests, workv1.Manifest{RawExtension: runtime.RawExtension{Raw: raw}})
	}
	if err := r.hub.Create(ctx, work); err != nil {
		return err
	}
	p.Status.ResourceStatus = &rbacv1alpha1.ResourceStatus{}
	for _, binding := range made {
		if err := r.cluster.Create(ctx, binding); err != nil {
			return err
		}
		p.Status.ResourceStatus.RoleBindings = append(p.Status.ResourceStatus.RoleBindings, rbacv1alpha1.NamespacedObjectStatus{
			Name: binding.Name, Namespace: binding.Namespace, Conditions: conditions(p.Generation, "Applied"),
		})
	}
	if _, err := reportApplied(ctx, r.hub, work); err != nil {
		return err
	}
	p.Status.Conditions = conditions(p.Generation, "Ready", "AppliedRBACManifestWork")
	return r.hub.Status().Update(ctx, p)
}

// withoutFleetward runs the floor's part of a scenario on a fleet whose hub controller and agent are stopped.
func (b *bench) withoutFleetward(ctx context.Context, measure func(context.Context, *rig) error) error {
	return b.onFleet(ctx, []string{realCluster}, func(ctx context.Context, r *rig) error {
		if err := errors.Join(r.HubWorkload().Stop(ctx), r.Cluster(realCluster).Agent().Stop(ctx), r.createTeamNamespaces(ctx), createNamespace(ctx, r.hub, floorNamespace)); err != nil {
			return err
		}
		return measure(ctx, r)
	})
}
