package ocm

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetward/fleetward/test/sandbox/internal/await"
	"github.com/fleetward/fleetward/test/sandbox/internal/controlplane"
	"github.com/fleetward/fleetward/test/sandbox/internal/kube"
)

const workAgents = "sandbox:work-agents"

// Rule allows verbs on resources of one API group.
func Rule(group string, resources []string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: resources, Verbs: verbs}
}

// Grant gives a group cluster-wide rights, through a role and a binding named after it.
func Grant(ctx context.Context, c client.Client, group string, rules ...rbacv1.PolicyRule) error {
	return kube.Create(ctx, c, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: group}, Rules: rules}, binding(group, group, group))
}

func binding(name, role, group string) *rbacv1.ClusterRoleBinding {
	return &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
		Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: group}},
	}
}

// PrepareCluster does on a managed cluster what the klusterlet operator would, and returns the work
// agent's credential. That has a real klusterlet's rights and no more, so a manifest that a real
// one may not apply fails here too.
func PrepareCluster(ctx context.Context, cluster *controlplane.Plane) (*rest.Config, error) {
	write := []string{"get", "list", "watch", "create", "update"}
	manage := slices.Concat(write, []string{"patch", "delete"})
	extends := map[string]string{"open-cluster-management.io/aggregate-to-work": "true"}
	aggregate := &rbacv1.ClusterRole{
		ObjectMeta:      metav1.ObjectMeta{Name: workAgents},
		AggregationRule: &rbacv1.AggregationRule{ClusterRoleSelectors: []metav1.LabelSelector{{MatchLabels: extends}}},
	}
	err := kube.Create(ctx, cluster.Client,
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: AgentNamespace}},
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: AddonNamespace}},
		&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: workAgents + ":base", Labels: extends}, Rules: []rbacv1.PolicyRule{
			Rule(workv1.GroupName, []string{"appliedmanifestworks", "appliedmanifestworks/status", "appliedmanifestworks/finalizers"}, rbacv1.VerbAll),
			Rule(rbacv1.GroupName, []string{"roles", "clusterroles", "rolebindings", "clusterrolebindings"}, rbacv1.VerbAll),
			Rule("", []string{"namespaces"}, manage...),
			Rule("scheduling.k8s.io", []string{"priorityclasses"}, manage...),
			Rule("apiextensions.k8s.io", []string{"customresourcedefinitions"}, append(write, "delete")...),
			Rule("admissionregistration.k8s.io", []string{"mutatingwebhookconfigurations", "validatingwebhookconfigurations"}, append(write, "patch")...),
			Rule("authorization.k8s.io", []string{"subjectaccessreviews"}, "create"),
		}},
		aggregate,
		binding(workAgents, workAgents, workAgents),
		binding(workAgents+":admin", "admin", workAgents),
	)
	if err != nil {
		return nil, err
	}
	err = await.For(ctx, "the work agent's rights on "+cluster.Name, func(ctx context.Context) error {
		if err := cluster.Client.Get(ctx, client.ObjectKeyFromObject(aggregate), aggregate); err != nil || len(aggregate.Rules) > 0 {
			return err
		}
		return errors.New("its role is not aggregated yet")
	})
	if err != nil {
		return nil, err
	}
	// Admission policies tell the work agent by its name.
	return cluster.User("system:serviceaccount:"+AgentNamespace+":klusterlet-work-sa", workAgents)
}
