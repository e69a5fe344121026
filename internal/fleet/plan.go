package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/clusterpermission"
	"github.com/fleetward/fleetward/pkg/tenant"
	"github.com/fleetward/fleetward/pkg/work"
)

// plan works out what the specs ask of each cluster.
type plan struct {
	*Snapshot
	tenants *tenant.Preview
	// tenantNames is sorted once, for all clusters.
	tenantNames []string
	// permissions has the ClusterPermissions by cluster.
	permissions map[string][]*rbacv1alpha1.ClusterPermission
	// parents has the FleetPermissions, whose children are among the permissions.
	parents map[Ref]*plannedParent
	// namespaceLabels has the labels of the hub's namespaces. It is filled when the first permission has a selector.
	namespaceLabels map[string]labels.Set
	// selected caches the namespaces that each selector picks, for the renders of all permissions.
	selected map[string][]string
	// budget is optional. desiredOn returns nothing once it is exhausted, so a caller that sets it must check it.
	budget *budget
}

func permissionOf(object *unstructured.Unstructured) (*rbacv1alpha1.ClusterPermission, error) {
	permission := &rbacv1alpha1.ClusterPermission{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, permission); err != nil {
		return nil, fmt.Errorf("reading %s: %w", refOf(object), err)
	}
	return permission, nil
}

func (s *Snapshot) plan() (*plan, error) {
	p := &plan{Snapshot: s, selected: map[string][]string{}, permissions: map[string][]*rbacv1alpha1.ClusterPermission{}}
	for _, ref := range s.refs(KindPermission) {
		permission, err := permissionOf(s.objects[ref])
		if err != nil {
			return nil, err
		}
		p.permissions[ref.Namespace] = append(p.permissions[ref.Namespace], permission)
	}
	p.planParents()
	var err error
	p.tenants, err = tenant.NewPreview(slices.Collect(maps.Values(s.objects)), s.options)
	p.tenantNames = p.tenants.Tenants()
	return p, err
}

// desired is what one source asks of one cluster.
type desired struct {
	source  Ref
	objects []work.Object
	// undeliverable says why none of the objects can be delivered to the cluster, or is "".
	undeliverable string
	// faults are the mistakes that make the source grant less than its spec says.
	faults []string
	// unforeseen says what only the cluster, or time, can tell.
	unforeseen []string
	// blocked says why an object cannot be applied, as far as the hub can tell.
	blocked map[work.Key]string
}

func (p *plan) addon(cluster, name string) *addonv1alpha1.ManagedClusterAddOn {
	return cmp.Or(p.addons[types.NamespacedName{Namespace: cluster, Name: name}], &addonv1alpha1.ManagedClusterAddOn{})
}

func (p *plan) inputOf(permission *rbacv1alpha1.ClusterPermission) clusterpermission.Input {
	cluster := cmp.Or(p.clusters[permission.Namespace], &clusterv1.ManagedCluster{})
	addon := p.addon(permission.Namespace, clusterpermission.AccountAddon)
	input := clusterpermission.NewInput(permission, cluster, nil, addon)
	if input.Namespaces != nil {
		if p.namespaceLabels == nil {
			p.namespaceLabels = clusterpermission.NewInput(permission, cluster, p.namespaces, addon).Namespaces
		}
		input.Namespaces = p.namespaceLabels
		input.Selected = p.selected
	}
	input.Accounts = p.accounts[permission.Namespace]
	input.Cluster = p.clusterNamespacesOf(permission)
	return input
}

// desiredOn returns what each source asks of a cluster, with the conflicts between sources resolved.
func (p *plan) desiredOn(cluster string) []*desired {
	var sources []*desired
	for _, permission := range p.permissions[cluster] {
		if permission.DeletionTimestamp != nil {
			continue
		}
		rendered := clusterpermission.Render(p.inputOf(permission))
		d := &desired{source: Ref{KindPermission, cluster, permission.Name}, objects: rendered.Objects}
		for _, fault := range rendered.Faults {
			d.faults = append(d.faults, fault.Field+": "+fault.Message)
		}
		d.unforeseen = unansweredIn(rendered, cluster)
		p.limitInTime(d, permission, rendered.Period)
		d.unforeseen = append(d.unforeseen, p.doubtsOfChild(d.source)...)
		sources = append(sources, d)
		p.budget.spendOnDesired(d)
		if p.budget.exhausted() {
			return nil
		}
	}
	at := tenant.ClusterInfo{Cluster: p.clusters[cluster], Addon: p.addon(cluster, protocol.AddonName), Clusters: p.clusters}
	for _, name := range p.tenantNames {
		if d := p.desiredByTenant(name, cluster, at); d != nil {
			sources = append(sources, d)
			p.budget.spendOnDesired(d)
		}
		if p.budget.exhausted() {
			return nil
		}
	}
	for _, d := range sources {
		if managed := p.clusters[cluster]; managed == nil {
			d.undeliverable = "there is no ManagedCluster " + cluster
		} else if managed.DeletionTimestamp != nil {
			d.undeliverable = "cluster " + cluster + " is leaving the hub"
		}
	}
	p.resolveConflicts(cluster, sources)
	return sources
}

func (p *plan) desiredByTenant(name, cluster string, at tenant.ClusterInfo) *desired {
	d := &desired{source: Ref{Kind: KindTenant, Name: name}}
	if report := p.reports[types.NamespacedName{Namespace: protocol.AgentNamespace(cluster), Name: name}]; report != nil {
		answer := report.Status
		// Pretend that the agent reports on pod security. Members who wait only for its upgrade will get their
		// access, so they count.
		answer.PodSecurity = &fleetwardv1alpha1.PodSecurityReport{}
		at.Report = &answer
	}
	if works := p.works[cluster][d.source]; works != nil {
		at.Delivered = works.Delivered()
	}
	chosen, retained := p.tenants.Selects(name, at)
	if !chosen && !retained {
		return nil
	}
	rendered := p.tenants.Render(name, at)
	d.objects = rendered.Objects
	if retained {
		d.unforeseen = append(d.unforeseen, retainedOn(cluster))
	}
	d.unforeseen = append(d.unforeseen, accessThroughCopies(rendered.Objects)...)
	d.unforeseen = append(d.unforeseen, accessThroughCharts(rendered.UnknownCharts)...)
	if rendered.TakesOverMTO {
		d.unforeseen = append(d.unforeseen, "whoever has access only through Multi Tenant Operator's bindings, Groups and AppProjects loses it")
	}
	for _, group := range rendered.UnknownGroups {
		d.unforeseen = append(d.unforeseen, "only a cluster knows the members of the group "+group+", who each get a sandbox")
	}
	for _, namespace := range rendered.UnknownLabels {
		d.unforeseen = append(d.unforeseen, "only "+cluster+" knows whether a selector picks the namespace "+namespace+
			", which has too many labels to report")
	}
	for _, refused := range withoutRepeats(rendered.Refused) {
		d.faults = append(d.faults, "on "+cluster+", "+refused.Described().Message)
	}
	lacksAddon := at.Addon.Name == "" && len(at.Delivered) == 0
	if lacksAddon || at.Addon.DeletionTimestamp != nil {
		d.undeliverable = "the addon is not enabled on " + cluster
	}
	return d
}

// unmetNeed returns a message if an object needs another that its source could not render, or else "". The agent then
// adds no subjects to the object, but keeps those that it has.
func (d *desired) unmetNeed(object work.Object) string {
	for _, need := range object.Needs {
		_, found := slices.BinarySearchFunc(d.objects, need, func(o work.Object, key work.Key) int { return o.Key().Compare(key) })
		if !found {
			return fmt.Sprintf("it waits for %s, which cannot be rendered", need)
		}
	}
	return ""
}
