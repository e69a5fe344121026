package fleet

import (
	"k8s.io/apimachinery/pkg/types"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/clusterpermission"
)

// This file has what a clusterNamespaceSelector adds to each query. Only the agent's report says what one picks.

func (s *Snapshot) readNamespaceReports(r *parallelLists, scope Scope) {
	reports := query{resource: fleetwardv1alpha1.GroupVersion.WithResource("namespacereports"), namespace: scope.agentNamespace()}
	// For a caller who may not list them, every selector is unanswered, and the queries say so.
	reports.onForbidden = func() {}
	read(r, reports, func(report *fleetwardv1alpha1.NamespaceReport) {
		s.namespaceReports[types.NamespacedName{Namespace: report.Namespace, Name: report.Name}] = report
	})
}

// clusterNamespacesOf returns what the hub knows of the namespaces that a permission selects on its cluster.
func (p *plan) clusterNamespacesOf(permission *rbacv1alpha1.ClusterPermission) clusterpermission.ClusterNamespaces {
	var known clusterpermission.ClusterNamespaces
	if !clusterpermission.SelectsClusterNamespaces(&permission.Spec) {
		return known
	}
	cluster := permission.Namespace
	known.Answers = p.namespaceReports[types.NamespacedName{Namespace: protocol.AgentNamespace(cluster), Name: permission.Name}].Answers()
	if works := p.works[cluster][Ref{KindPermission, cluster, permission.Name}]; works != nil {
		known.Delivered = works.Delivered()
	}
	// A missing addon may be on its way back from a backup, and the agent then keeps what it has.
	addon := p.addon(cluster, protocol.AddonName)
	known.NoAgent = addon.Name == "" && len(known.Delivered) == 0 || addon.DeletionTimestamp != nil
	return known
}

// unansweredIn has a line for each selector that the cluster has not answered.
func unansweredIn(rendered clusterpermission.Rendered, cluster string) []string {
	var lines []string
	for _, field := range rendered.Unanswered {
		lines = append(lines, "only "+cluster+" knows which namespaces "+field+" picks, and you can list no NamespaceReport that says")
	}
	return lines
}

// unansweredOn names the permissions that may give more on a cluster, once it reports its namespaces.
func (p *plan) unansweredOn(cluster string) []UnconfirmedSource {
	var unconfirmed []UnconfirmedSource
	for _, permission := range p.permissions[cluster] {
		period, _ := validity.Of(permission)
		isOver := permission.DeletionTimestamp != nil || period.At(p.now) == validity.Ended
		if isOver || !clusterpermission.SelectsClusterNamespaces(&permission.Spec) {
			continue
		}
		lines := unansweredIn(clusterpermission.Render(p.inputOf(permission)), cluster)
		if len(lines) > 0 {
			origin := p.originOf(Ref{KindPermission, cluster, permission.Name})
			unconfirmed = append(unconfirmed, UnconfirmedSource{cluster, origin.source(), lines[0]})
		}
	}
	return unconfirmed
}

func (r *Review) noteClusterSelectors(ref Ref, rendered clusterpermission.Rendered) {
	for _, field := range rendered.Unanswered {
		r.add(ref, Note, field, "only the cluster's agent knows which namespaces it picks, so the entry's objects are left out")
	}
}
