package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	workv1 "open-cluster-management.io/api/work/v1"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	templatesv1alpha1 "github.com/fleetward/fleetward/api/templates/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/clusterpermission"
	"github.com/fleetward/fleetward/pkg/tenant"
	"github.com/fleetward/fleetward/pkg/work"
)

// DefaultConfigNamespace is where the chart looks for the IntegrationConfig unless it is told otherwise.
const DefaultConfigNamespace = "multi-tenant-operator"

// Resources has the resource of each kind that admins write.
var Resources = map[string]schema.GroupVersionResource{
	KindPermission: rbacv1alpha1.GroupVersion.WithResource("clusterpermissions"),
	KindTenant:     v1beta2.GroupVersion.WithResource("tenants"),
	KindQuota:      v1beta1.GroupVersion.WithResource("quotas"),
	KindTemplate:   v1alpha1.GroupVersion.WithResource("templates"),
	KindConfig:     v1beta1.GroupVersion.WithResource("integrationconfigs"),

	KindNewerTemplate: templatesv1alpha1.GroupVersion.WithResource("templates"),
	KindInstance:      templatesv1alpha1.GroupVersion.WithResource("clustertemplateinstances"),

	KindFleetPermission: fleetwardv1alpha1.GroupVersion.WithResource("fleetpermissions"),
	KindPolicy:          fleetwardv1alpha1.GroupVersion.WithResource("accesspolicies"),
	KindRequest:         fleetwardv1alpha1.GroupVersion.WithResource("accessrequests"),
}

// ClusterResource is the resource of ManagedClusters.
var ClusterResource = schema.GroupVersion(clusterv1.GroupVersion).WithResource("managedclusters")

// Hub reads a hub, and writes only AccessRequests. It lists without discovery, and takes a kind that is not
// served to have no objects: Fleetward may not be installed yet.
type Hub struct {
	// Client is dynamic, since a stored Tenant need not fit its type.
	Client dynamic.Interface
	// If ConfigNamespace is empty, it is worked out from the status of the hub's IntegrationConfigs.
	ConfigNamespace, HubNamespace string
}

// Names returns the names of a resource's objects, sorted.
func (h Hub) Names(ctx context.Context, resource schema.GroupVersionResource) ([]string, error) {
	names := sets.New[string]()
	err := each(ctx, h.Client, query{resource: resource}, func(object *unstructured.Unstructured) { names.Insert(object.GetName()) })
	return sets.List(names), err
}

// Scope says how much of a hub to read.
type Scope struct {
	// Cluster is empty for all.
	Cluster string
	// PermissionsOnly leaves out Tenants, and all that only they need.
	PermissionsOnly bool
	// StatusOnly leaves out what only a render needs.
	StatusOnly bool
}

// Read takes a snapshot of the hub.
func (h Hub) Read(ctx context.Context, scope Scope) (*Snapshot, error) {
	s := newSnapshot()
	s.onlyCluster = scope.Cluster
	s.now = time.Now()
	// Clusters are listed first and alone, so that a cluster that is not a hub gives just the one error that says so.
	clusters := query{resource: ClusterResource, options: metav1.ListOptions{Limit: pageSize}, required: true}
	err := each(ctx, h.Client, clusters, func(cluster *clusterv1.ManagedCluster) { s.clusters[cluster.Name] = cluster })
	if err != nil {
		return nil, err
	}
	for _, cluster := range s.clusters {
		s.keep(labelsOf(cluster))
	}
	r := &parallelLists{client: h.Client}
	r.group, r.ctx = errgroup.WithContext(ctx)
	r.group.SetLimit(6)
	s.readSources(r, scope)
	if !scope.StatusOnly {
		s.readRenderInput(r, scope)
	}
	var manifestWorks []*workv1.ManifestWork
	for _, namespace := range slices.Compact([]string{scope.Cluster, scope.agentNamespace()}) {
		q := query{resource: schema.GroupVersion(workv1.GroupVersion).WithResource("manifestworks"), namespace: namespace}
		if scope.StatusOnly {
			q.trim = dropManifestContent
		}
		read(r, q, func(w *workv1.ManifestWork) {
			if work.IsRelevant(w) {
				manifestWorks = append(manifestWorks, w)
			}
		})
	}
	read(r, agentLeases(scope.agentNamespace()), func(lease *coordinationv1.Lease) { s.leases[lease.Namespace] = lease })
	if err := r.group.Wait(); err != nil {
		return nil, err
	}
	s.groupWorks(manifestWorks)
	s.indexParents()
	if scope.Cluster != "" && s.clusters[scope.Cluster] == nil && len(s.works)+len(s.refs(KindPermission)) == 0 {
		return nil, fmt.Errorf("there is no ManagedCluster %q", scope.Cluster)
	}
	s.options = tenant.Options{HubNamespace: h.HubNamespace, ConfigNamespace: cmp.Or(h.ConfigNamespace, s.configNamespace())}
	return s, nil
}

// labelsOf returns a cluster with only its name and labels, which decide the ManagedClusterSets that it is in.
func labelsOf(cluster *clusterv1.ManagedCluster) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(ClusterResource.GroupVersion().WithKind("ManagedCluster"))
	object.SetName(cluster.Name)
	object.SetLabels(cluster.Labels)
	return object
}

func (s Scope) agentNamespace() string {
	if s.Cluster == "" {
		return ""
	}
	return protocol.AgentNamespace(s.Cluster)
}

// agentLeases lists the agents' Leases in one namespace of the hub, or with "" in all.
func agentLeases(namespace string) query {
	leases := coordinationv1.SchemeGroupVersion.WithResource("leases")
	return query{resource: leases, namespace: namespace, options: named(protocol.AddonName)}
}

func (s *Snapshot) keep(object *unstructured.Unstructured) { s.objects[refOf(object)] = object }

func (s *Snapshot) groupWorks(manifestWorks []*workv1.ManifestWork) {
	s.missing = sets.New[Ref]()
	for _, works := range work.GroupBySource(manifestWorks, sets.KeySet(s.clusters).UnsortedList()) {
		if s.works[works.Cluster] == nil {
			s.works[works.Cluster] = map[Ref]*work.SourceWorks{}
		}
		s.works[works.Cluster][sourceOf(works)] = works
		if isSource(works.Kind) && s.objects[sourceOf(works)] == nil {
			s.missing.Insert(sourceOf(works))
		}
	}
}

func (s *Snapshot) readSources(r *parallelLists, scope Scope) {
	for kind, resource := range Resources {
		q := query{resource: resource}
		if withoutKind[kind] != "" {
			q.onForbidden = func() { s.forbidden.Insert(kind) }
		}
		// A request's spec is small, and its decisions tell how it ends.
		if scope.StatusOnly && kind != KindRequest {
			q.trim = dropSpec
		}
		if kind == KindPermission {
			q.namespace = scope.Cluster
		}
		// A status shows children under their parent.
		isOfPermissions := kind == KindPermission || kind == KindFleetPermission && scope.StatusOnly
		if isOfPermissions || !scope.PermissionsOnly {
			read(r, q, s.keep)
		}
	}
}

func (s *Snapshot) readRenderInput(r *parallelLists, scope Scope) {
	read(r, query{resource: corev1.SchemeGroupVersion.WithResource("namespaces")}, func(namespace *corev1.Namespace) {
		s.namespaces = append(s.namespaces, *namespace)
	})
	addons := schema.GroupVersion(addonv1alpha1.GroupVersion).WithResource("managedclusteraddons")
	for _, name := range []string{protocol.AddonName, clusterpermission.AccountAddon} {
		read(r, query{resource: addons, namespace: scope.Cluster, options: named(name)},
			func(addon *addonv1alpha1.ManagedClusterAddOn) {
				s.addons[types.NamespacedName{Namespace: addon.Namespace, Name: addon.Name}] = addon
			})
	}
	read(r, query{resource: clusterpermission.AccountResource, namespace: scope.Cluster}, func(account *metav1.PartialObjectMetadata) {
		if account.DeletionTimestamp == nil {
			insertAt(s.accounts, account.Namespace, account.Name)
		}
	})
	s.readNamespaceReports(r, scope)
	if scope.PermissionsOnly {
		return
	}
	for _, resource := range []string{"placements", "placementdecisions"} {
		read(r, query{resource: schema.GroupVersion(clusterv1beta1.GroupVersion).WithResource(resource)}, s.keep)
	}
	for _, resource := range []string{"managedclustersets", "managedclustersetbindings"} {
		read(r, query{resource: schema.GroupVersion(clusterv1beta2.GroupVersion).WithResource(resource)}, s.keep)
	}
	reports := query{resource: fleetwardv1alpha1.GroupVersion.WithResource("tenantreports"), namespace: scope.agentNamespace()}
	read(r, reports, func(report *fleetwardv1alpha1.TenantReport) {
		s.reports[types.NamespacedName{Namespace: report.Namespace, Name: report.Name}] = report
	})
}

// configNamespace returns the namespace of the one IntegrationConfig that the hub has not marked as ignored.
func (s *Snapshot) configNamespace() string {
	for _, ref := range s.refs(KindConfig) {
		ready := meta.FindStatusCondition(statusOf[v1beta1.Status](s.objects[ref]).Conditions, v1beta1.ConditionTypeReady)
		if ready != nil && ready.Reason != tenant.ReasonIgnored && ref.Name == v1beta1.IntegrationConfigName {
			return ref.Namespace
		}
	}
	return DefaultConfigNamespace
}

// statusOf returns an object's status, which is empty if it does not fit the type.
func statusOf[T any](object *unstructured.Unstructured) T {
	var status, none T
	fields, _ := object.Object["status"].(map[string]any)
	if runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &status) != nil {
		return none
	}
	return status
}
