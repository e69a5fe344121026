package soak

import (
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	tenantv1beta2 "github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/test/replay"
)

// The model is written from the docs, and uses none of the product's logic.

const (
	// steadyCluster keeps its addon, and switchingCluster has it enabled and disabled.
	steadyCluster    = "cluster1"
	switchingCluster = "cluster2"

	quotaName = "budget"

	// annex and crowded join a tenant by an admin's label. The second has its own ConfigMap of a template's name.
	annex         = "annex"
	crowded       = "crowded"
	crowdedTenant = "t1"
	// ledger is a namespace that several tenants list.
	ledger          = "ledger"
	absentNamespace = "absent"

	// These are the names of other people's objects.
	takenBinding       = "taken"
	takenNamespace     = "occupied"
	takenClusterRole   = "p2"
	takenRole          = "p3"
	takenRoleNamespace = "lab"

	localUser = "local"
	intruder  = "mallory"
)

var (
	clusters         = []string{steadyCluster, switchingCluster}
	permissionNames  = []string{"p0", "p1", "p2", "p3"}
	tenantNames      = []string{"t0", "t1", "t2"}
	sharedNamespaces = []string{"shop", "lab"}
	// purgingTenants leaves out crowdedTenant, whose foreign object must last.
	purgingTenants = []string{"t0", "t2"}
)

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

var viewRole = rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "view"}

func labelledNamespace(name, tenant string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{protocol.TenantLabel: tenant}}}
}

// foreignObjects are on each cluster before the first edit, and must never change.
func foreignObjects() []client.Object {
	var objects []client.Object
	for _, name := range append([]string{takenNamespace}, sharedNamespaces...) {
		objects = append(objects, &corev1.Namespace{ObjectMeta: named("", name)})
	}
	for _, namespace := range sharedNamespaces {
		objects = append(objects, &rbacv1.RoleBinding{ObjectMeta: named(namespace, takenBinding), RoleRef: viewRole, Subjects: replay.Users(localUser)})
	}
	return append(objects,
		&rbacv1.ClusterRoleBinding{ObjectMeta: named("", takenBinding), RoleRef: viewRole, Subjects: replay.Users(localUser)},
		&rbacv1.ClusterRole{ObjectMeta: named("", takenClusterRole), Rules: replay.RulesFor(replay.DeleteWidgets)},
		&rbacv1.Role{ObjectMeta: named(takenRoleNamespace, takenRole), Rules: replay.RulesFor(replay.DeleteWidgets)},
		&corev1.ConfigMap{ObjectMeta: named(crowded, settingsTemplate), Data: map[string]string{"value": localUser}},
	)
}

// model is what the hub has been told. Its objects are replaced, and never changed.
type model struct {
	// permissions are keyed by cluster and name.
	permissions map[client.ObjectKey]*rbacv1alpha1.ClusterPermission
	tenants     map[string]*tenantv1beta2.Tenant
	// fleetPermissions are keyed by namespace and name.
	fleetPermissions map[client.ObjectKey]*fleetPermission
	pods             int
	// robots are the optional subjects in the binding of robotTemplate.
	robots []string
	// mistyped says which Templates have a typo.
	mistyped map[string]bool
}

func (m model) clone() model {
	m.permissions, m.tenants = maps.Clone(m.permissions), maps.Clone(m.tenants)
	m.fleetPermissions, m.mistyped = maps.Clone(m.fleetPermissions), maps.Clone(m.mistyped)
	return m
}

func (m model) sources() []client.Object {
	var sources []client.Object
	for _, permission := range m.permissions {
		sources = append(sources, permission)
	}
	for _, tenant := range m.tenants {
		sources = append(sources, tenant)
	}
	for _, parent := range m.fleetPermissions {
		sources = append(sources, parent)
	}
	return sources
}

// expectation is what one source should do to one cluster.
type expectation struct {
	// least and most bound its users' access. They differ where the result depends on timing, or on history.
	least, most sets.Set[replay.Grant]
	// namespaces are those that are surely the tenant's.
	namespaces []string
	// faulty means that part of the spec cannot be in force, so that the source must not be Ready.
	faulty bool
	// mayBeUnready means that the source need not be Ready.
	mayBeUnready bool
}

func newExpectation() *expectation {
	return &expectation{least: sets.New[replay.Grant](), most: sets.New[replay.Grant]()}
}

// allow adds access, as a demand if it is sure, and otherwise as a possibility.
func (e *expectation) allow(sure bool, user, namespace string, actions ...replay.Action) {
	grants := replay.Grants(user, namespace, actions...)
	e.most.Insert(grants...)
	if sure {
		e.least.Insert(grants...)
	}
}

// expect returns nil for a permission of another cluster, where one of the same name may have the same users. It also does
// for the ClusterTemplateInstance, whose access is its tenants', and for a FleetPermission's child, whose users are its parent's.
func (o outlook) expect(source client.Object, cluster string) *expectation {
	if tenant, isTenant := source.(*tenantv1beta2.Tenant); isTenant {
		return o.expectOfTenant(tenant, cluster)
	}
	if parent, isParent := source.(*fleetPermission); isParent {
		return o.expectOfFleetPermission(parent, cluster)
	}
	if strings.HasPrefix(source.GetName(), "fleet.") || source.GetNamespace() != cluster {
		return nil
	}
	return expectOfPermission(source.(*rbacv1alpha1.ClusterPermission)).untilEndOf(source)
}

// Each source has users of its own, so that access can be traced to it without trusting the product's marks.
func userOf(source, person string) string { return source + "-" + person }

func isUserOf(source, user string) bool { return strings.HasPrefix(user, source+"-") }
