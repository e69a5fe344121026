package soak

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	tenantv1beta2 "github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
)

// The model is written from the docs, and uses none of the product's logic.

var (
	clusters         = []string{"cluster1", "cluster2"}
	permissionNames  = []string{"p0", "p1", "p2", "p3"}
	tenantNames      = []string{"t0", "t1", "t2"}
	sharedNamespaces = []string{"shop", "lab"}
	// joinedNamespaces belong to a tenant by an admin's label.
	joinedNamespaces = map[string]string{"t0": "annex", "t1": "crowded"}
)

const (
	quotaName = "budget"
	// settingsTemplate makes a ConfigMap of its name, and robotTemplate lets the user <tenant>-robot view.
	settingsTemplate = "settings"
	robotTemplate    = "robot"

	absentNamespace = "absent"
	// These are the names of other people's objects.
	takenBinding       = "taken"
	takenNamespace     = "occupied"
	takenClusterRole   = "p2"
	takenRole          = "p3"
	takenRoleNamespace = "lab"
	// takenSettings is the namespace that has its own ConfigMap of the template's name.
	takenSettings = "crowded"

	localUser = "local"
	intruder  = "mallory"
)

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

// foreignObjects are on each cluster before the first edit. Only a joined namespace may ever change.
func foreignObjects() []client.Object {
	var objects []client.Object
	for _, name := range append([]string{takenNamespace}, sharedNamespaces...) {
		objects = append(objects, &corev1.Namespace{ObjectMeta: named("", name)})
	}
	for tenant, name := range joinedNamespaces {
		objects = append(objects, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"stakater.com/tenant": tenant}}})
	}
	for _, namespace := range sharedNamespaces {
		objects = append(objects, &rbacv1.RoleBinding{ObjectMeta: named(namespace, takenBinding), RoleRef: clusterRoleRef("view"), Subjects: users(localUser)})
	}
	return append(objects,
		&rbacv1.ClusterRoleBinding{ObjectMeta: named("", takenBinding), RoleRef: clusterRoleRef("view"), Subjects: users(localUser)},
		&rbacv1.ClusterRole{ObjectMeta: named("", takenClusterRole), Rules: rulesFor(deleteWidgets)},
		&rbacv1.Role{ObjectMeta: named(takenRoleNamespace, takenRole), Rules: rulesFor(deleteWidgets)},
		&corev1.ConfigMap{ObjectMeta: named(takenSettings, settingsTemplate), Data: map[string]string{"value": localUser}},
	)
}

// model is what the hub has been told. Its objects are replaced, and never changed.
type model struct {
	// permissions are keyed by cluster and name.
	permissions map[client.ObjectKey]*rbacv1alpha1.ClusterPermission
	tenants     map[string]*tenantv1beta2.Tenant
	pods        int
	setting     string
}

func (m model) clone() model {
	m.permissions, m.tenants = maps.Clone(m.permissions), maps.Clone(m.tenants)
	return m
}

// effect is what one source should do to each cluster that it is on.
type effect struct {
	clusters   []string
	access     sets.Set[grant]
	namespaces []string
	// faulty means that part of the spec cannot be in force, so that it must not be Ready.
	faulty bool
}

func (e *effect) allow(user, namespace string, actions ...action) {
	for _, a := range actions {
		e.access.Insert(grant{user, namespace, a})
	}
}

func (m model) sources() []client.Object {
	var sources []client.Object
	for _, permission := range m.permissions {
		sources = append(sources, permission)
	}
	for _, tenant := range m.tenants {
		sources = append(sources, tenant)
	}
	return sources
}

func (m model) accessOn(cluster string) sets.Set[grant] {
	all := effect{access: sets.New[grant]()}
	for _, namespace := range append([]string{clusterWide}, sharedNamespaces...) {
		all.allow(localUser, namespace, builtInRoles["view"]...)
	}
	for _, source := range m.sources() {
		if e := effectOf(source); slices.Contains(e.clusters, cluster) {
			maps.Copy(all.access, e.access)
		}
	}
	return all.access
}

func effectOf(source client.Object) effect {
	if tenant, isTenant := source.(*tenantv1beta2.Tenant); isTenant {
		return tenantEffect(tenant)
	}
	return permissionEffect(source.(*rbacv1alpha1.ClusterPermission))
}

func permissionEffect(permission *rbacv1alpha1.ClusterPermission) effect {
	e := effect{clusters: []string{permission.Namespace}, access: sets.New[grant]()}
	spec := &permission.Spec
	entries := slices.Clone(spec.RoleBindings)
	for _, binding := range spec.ClusterRoleBindings {
		ref := cmp.Or(binding.RoleRef, &rbacv1.RoleRef{Kind: "ClusterRole"})
		entries = append(entries, rbacv1alpha1.RoleBinding{Name: binding.Name, RoleRef: rbacv1alpha1.RoleRef{Kind: ref.Kind, Name: ref.Name}, Subjects: binding.Subjects})
	}
	if len(entries) == 0 {
		return e
	}

	ownRoles := map[string][]action{}
	define := func(namespace string, rules []rbacv1.PolicyRule, taken bool) {
		if e.faulty = e.faulty || taken; !taken {
			ownRoles[namespace] = append(ownRoles[namespace], allowedBy(rules)...)
		}
	}
	if spec.ClusterRole != nil {
		define(clusterWide, spec.ClusterRole.Rules, permission.Name == takenClusterRole)
	}
	for _, role := range spec.Roles {
		define(role.Namespace, role.Rules, permission.Name == takenRole && role.Namespace == takenRoleNamespace)
	}

	misspelt := func(entry rbacv1alpha1.RoleBinding) bool { return entry.RoleRef.Kind == misspeltKind }
	for _, entry := range entries {
		actions := builtInRoles[entry.RoleRef.Name]
		switch entry.RoleRef {
		case rbacv1alpha1.RoleRef{Kind: "Role"}:
			actions = ownRoles[entry.Namespace]
		case rbacv1alpha1.RoleRef{Kind: "ClusterRole"}:
			actions = ownRoles[clusterWide]
		}
		ambiguous := entry.Name != "" && slices.ContainsFunc(entries, func(other rbacv1alpha1.RoleBinding) bool {
			return other.Name == entry.Name && other.Namespace == entry.Namespace && other.RoleRef != entry.RoleRef && !misspelt(other)
		})
		if actions == nil || ambiguous || misspelt(entry) || entry.Name == takenBinding || entry.Namespace == absentNamespace {
			e.faulty = true
			continue
		}
		for _, subject := range entry.Subjects {
			if subject.Kind == rbacv1.UserKind {
				e.allow(subject.Name, entry.Namespace, actions...)
			}
		}
	}
	return e
}

func tenantEffect(tenant *tenantv1beta2.Tenant) effect {
	e := effect{clusters: clusters, access: sets.New[grant]()}
	spec := &tenant.Spec
	// Somebody who is in several lists gets the weakest role.
	roles := map[string]string{}
	for i, list := range [][]string{spec.Owners.Users, spec.Editors.Users, spec.Viewers.Users} {
		for _, user := range list {
			roles[user] = []string{"admin", "edit", "view"}[i]
		}
	}
	add := func(namespace, onlyFor string) {
		e.namespaces = append(e.namespaces, namespace)
		for user, role := range roles {
			if onlyFor != "" && user != onlyFor {
				continue
			}
			if e.allow(user, namespace, builtInRoles[role]...); role == "admin" {
				e.allow(user, namespace, deleteNamespaces)
			}
		}
		if uses(tenant, robotTemplate) {
			e.allow(tenant.Name+"-robot", namespace, builtInRoles["view"]...)
		}
		e.faulty = e.faulty || namespace == takenSettings && uses(tenant, settingsTemplate)
	}

	for _, entry := range spec.Namespaces.WithTenantPrefix {
		add(tenant.Name+"-"+entry, "")
	}
	if joined, has := joinedNamespaces[tenant.Name]; has {
		add(joined, "")
	}
	// The edits list only names that must be refused there.
	e.faulty = e.faulty || len(spec.Namespaces.WithoutTenantPrefix) > 0
	for user, role := range roles {
		if role == "admin" {
			e.allow(user, clusterWide, createNamespaces)
		}
		switch config, name := spec.SandboxConfig, tenant.Name+"-"+user+"-sandbox"; {
		case config == nil || !config.Enabled || role == "view":
		case config.Private:
			add(name, user)
		default:
			add(name, "")
		}
	}
	return e
}

func uses(tenant *tenantv1beta2.Tenant, template string) bool {
	return slices.ContainsFunc(tenant.Spec.TemplateInstances, func(i tenantv1beta2.TemplateInstance) bool { return i.Spec.Template == template })
}

// Each source has users of its own, so that access can be traced to it without trusting the product's marks.
func userOf(source, person string) string { return source + "-" + person }

func isUserOf(source, user string) bool { return strings.HasPrefix(user, source+"-") }
