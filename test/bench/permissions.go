package main

import (
	"context"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
)

type (
	permission = rbacv1alpha1.ClusterPermission
	bindings   = view[*rbacv1.RoleBinding]
)

const teamNamespaces = 20

var roles = []string{"admin", "edit", "view"}

func teamNamespace(i int) string { return fmt.Sprintf("team-%d", i%teamNamespaces) }

// newPermission has three bindings in one namespace.
func newPermission(cluster, prefix string, i int) *permission {
	p := &permission{ObjectMeta: named(cluster, fmt.Sprintf("%s-%d", prefix, i))}
	for _, role := range roles {
		p.Spec.RoleBindings = append(p.Spec.RoleBindings, rbacv1alpha1.RoleBinding{
			Name: p.Name + "-" + role, Namespace: teamNamespace(i), RoleRef: rbacv1alpha1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
			Subjects: []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: p.Name + "-" + role + "@example.com"}},
		})
	}
	return p
}

func (r *rig) createTeamNamespaces(ctx context.Context) error {
	return inParallel(ctx, teamNamespaces, func(ctx context.Context, i int) error { return createNamespace(ctx, r.cluster, teamNamespace(i)) })
}

func (r *rig) watchPermissions(ctx context.Context) (*view[*permission], error) {
	return watchAll[rbacv1alpha1.ClusterPermissionList](ctx, r.hub, func(p *permission) bool { return isReady(p.Status.Conditions, p.Generation) })
}

func (r *rig) watchBindings(ctx context.Context) (*bindings, error) {
	return watchAll[rbacv1.RoleBindingList, *rbacv1.RoleBindingList, *rbacv1.RoleBinding](ctx, r.cluster, nil)
}

// inForce counts the entries whose bindings are on the cluster as they say.
func inForce(on *bindings, entries []rbacv1alpha1.RoleBinding) (count int) {
	for _, entry := range entries {
		if live, found := on.Get(entry.Namespace, entry.Name); found && slices.Equal(live.Subjects, entry.Subjects) {
			count++
		}
	}
	return count
}
