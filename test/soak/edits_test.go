package soak

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	tenantv1alpha1 "github.com/fleetward/fleetward/api/tenantoperator/v1alpha1"
	tenantv1beta1 "github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	tenantv1beta2 "github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
)

const misspeltKind = "ClusterRoll"

var (
	people         = []string{"ana", "ben", "cy"}
	encodedPadding = regexp.MustCompile(`(,\{"kind":"Group"[^}]*\})+`)
)

// populate gives the first faults something to harm.
func (p *planner) populate() {
	p.editQuota()
	p.editSettings()
	p.putTemplate(robotTemplate, `{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding", "metadata": {"name": "robot"},
		"roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view"},
		"subjects": [{"apiGroup": "rbac.authorization.k8s.io", "kind": "User", "name": "${tenant}-robot"}]}`)
	for range 8 {
		p.edit()
	}
	p.settle()
}

func (p *planner) edit() {
	switch n := p.IntN(20); {
	case n == 0:
		p.editQuota()
	case n == 1:
		p.editSettings()
	case n < 9:
		editSource(p, p.model.tenants, pick(p, tenantNames...), p.newTenant, p.changeTenant)
	default:
		key := client.ObjectKey{Namespace: pick(p, clusters...), Name: pick(p, permissionNames...)}
		editSource(p, p.model.permissions, key, p.newPermission, p.changePermission)
	}
}

// editSource creates, changes, deletes, or deletes and recreates a source.
func editSource[K comparable, S client.Object](p *planner, sources map[K]S, key K, create func(K) S, change func(S)) {
	source, exists := sources[key]
	// A restore under way would bring a deleted source back.
	if exists && !p.restoring && p.oneIn(4) {
		delete(sources, key)
		p.remove(source)
		if exists = false; p.oneIn(2) {
			return
		}
	}
	if exists {
		source = source.DeepCopyObject().(S)
	} else {
		source = create(key)
	}
	for range 1 + p.IntN(2) {
		change(source)
	}
	sources[key] = source
	p.put(source)
}

func (p *planner) newPermission(key client.ObjectKey) *rbacv1alpha1.ClusterPermission {
	permission := &rbacv1alpha1.ClusterPermission{ObjectMeta: named(key.Namespace, key.Name)}
	for range 1 + p.IntN(3) {
		p.addBinding(permission)
	}
	return permission
}

func (p *planner) changePermission(permission *rbacv1alpha1.ClusterPermission) {
	spec := &permission.Spec
	binding := &rbacv1alpha1.RoleBinding{}
	at := p.IntN(max(1, len(spec.RoleBindings)))
	if at < len(spec.RoleBindings) {
		binding = &spec.RoleBindings[at]
	}
	switch p.IntN(13) {
	case 0, 1:
		p.addBinding(permission)
	case 2, 3:
		spec.RoleBindings = slices.Delete(spec.RoleBindings, at, min(at+1, len(spec.RoleBindings)))
	case 4, 5:
		binding.Subjects = p.subjects(permission.Name)
	case 6:
		binding.RoleRef = p.roleRef(spec, binding.Namespace)
	case 7:
		binding.Name = p.bindingName(permission.Name)
	case 8:
		spec.ClusterRoleBindings = nil
		for range p.IntN(3) {
			entry := rbacv1alpha1.ClusterRoleBinding{Name: p.bindingName(permission.Name), Subjects: p.subjects(permission.Name)}
			if p.oneIn(3) {
				spec.ClusterRole = &rbacv1alpha1.ClusterRole{Rules: p.rules()}
			} else {
				entry.RoleRef = new(clusterRoleRef(pick(p, "view", "edit")))
			}
			spec.ClusterRoleBindings = append(spec.ClusterRoleBindings, entry)
		}
	case 9:
		for i := range spec.Roles {
			spec.Roles[i].Rules = p.rules()
		}
	case 10:
		spec.Roles, spec.ClusterRole = nil, nil
	case 11:
		spec.RoleBindings, spec.ClusterRoleBindings = nil, nil
	case 12:
		p.split(permission)
	}
}

// split adds two bindings that do not fit in one work together.
func (p *planner) split(permission *rbacv1alpha1.ClusterPermission) {
	spec := &permission.Spec
	var padding []rbacv1.Subject
	for i := range 130 {
		padding = append(padding, rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: fmt.Sprintf("%01000d", i)})
	}
	spec.RoleBindings = slices.DeleteFunc(spec.RoleBindings, func(b rbacv1alpha1.RoleBinding) bool { return len(b.Subjects) > len(padding) })
	for _, namespace := range sharedNamespaces {
		spec.RoleBindings = append(spec.RoleBindings, rbacv1alpha1.RoleBinding{
			Name: permission.Name + "-large", Namespace: namespace, RoleRef: p.roleRef(spec, namespace), Subjects: append(p.subjects(permission.Name), padding...),
		})
	}
}

func (p *planner) addBinding(permission *rbacv1alpha1.ClusterPermission) {
	spec := &permission.Spec
	binding := rbacv1alpha1.RoleBinding{Name: p.bindingName(permission.Name), Namespace: pick(p, sharedNamespaces...), Subjects: p.subjects(permission.Name)}
	if binding.RoleRef = p.roleRef(spec, binding.Namespace); p.oneIn(20) {
		binding.Namespace = absentNamespace
	}
	spec.RoleBindings = append(spec.RoleBindings, binding)
}

// roleRef also defines the role, if it picks one of the permission's own.
func (p *planner) roleRef(spec *rbacv1alpha1.ClusterPermissionSpec, namespace string) rbacv1alpha1.RoleRef {
	switch n := p.IntN(20); {
	case n == 0:
		return rbacv1alpha1.RoleRef{Kind: misspeltKind, Name: "admin"}
	case n < 5 && slices.Contains(sharedNamespaces, namespace):
		spec.Roles = append(spec.Roles, rbacv1alpha1.Role{Namespace: namespace, Rules: p.rules()})
		return rbacv1alpha1.RoleRef{Kind: "Role"}
	case n < 7:
		spec.ClusterRole = &rbacv1alpha1.ClusterRole{Rules: p.rules()}
		return rbacv1alpha1.RoleRef{Kind: "ClusterRole"}
	}
	return rbacv1alpha1.RoleRef{Kind: "ClusterRole", Name: pick(p, "view", "edit", "admin")}
}

func (p *planner) rules() []rbacv1.PolicyRule {
	return pick(p, rulesFor(getWidgets), rulesFor(listWidgets), rulesFor(getWidgets, listWidgets))
}

func (p *planner) bindingName(permission string) string {
	if p.oneIn(15) {
		return takenBinding
	}
	return pick(p, "", "", "", permission+"-a", permission+"-b", permission)
}

func (p *planner) subjects(source string) []rbacv1.Subject {
	var names []string
	for _, i := range p.Perm(len(people))[:1+p.IntN(2)] {
		names = append(names, userOf(source, people[i]))
	}
	return users(names...)
}

func (p *planner) newTenant(name string) *tenantv1beta2.Tenant {
	tenant := &tenantv1beta2.Tenant{ObjectMeta: named("", name), Spec: tenantv1beta2.TenantSpec{Quota: quotaName}}
	tenant.Spec.Owners.Users = []string{userOf(name, pick(p, people...))}
	tenant.Spec.Namespaces.WithTenantPrefix = []string{"dev"}
	p.changeTenant(tenant)
	return tenant
}

func (p *planner) changeTenant(tenant *tenantv1beta2.Tenant) {
	spec := &tenant.Spec
	switch p.IntN(10) {
	case 0, 1, 2, 3:
		members := pick(p, &spec.Owners, &spec.Editors, &spec.Viewers)
		members.Users = toggle(members.Users, userOf(tenant.Name, pick(p, people...)))
	case 4, 5:
		spec.Namespaces.WithTenantPrefix = toggle(spec.Namespaces.WithTenantPrefix, pick(p, "dev", "prod"))
	case 6:
		spec.SandboxConfig = &tenantv1beta2.SandboxConfig{Enabled: !p.oneIn(3), Private: p.oneIn(2)}
	case 7, 8:
		spec.TemplateInstances = nil
		for _, template := range []string{settingsTemplate, robotTemplate} {
			if !p.oneIn(3) {
				spec.TemplateInstances = append(spec.TemplateInstances, tenantv1beta2.TemplateInstance{Spec: tenantv1beta2.TemplateInstanceSpec{Template: template, Sync: true}})
			}
		}
	case 9:
		spec.Namespaces.WithoutTenantPrefix = pick(p, nil, nil, []string{takenNamespace}, []string{"kube-system"}, []string{"Not_A_Name"})
	}
}

func (p *planner) editQuota() {
	p.model.pods = 1 + p.IntN(50)
	quota := &tenantv1beta1.Quota{ObjectMeta: named("", quotaName)}
	quota.Spec.ResourceQuota.Hard = tenantv1beta1.Quantities{corev1.ResourcePods: tenantv1beta1.Scalar(strconv.Itoa(p.model.pods))}
	p.put(quota)
}

func (p *planner) editSettings() {
	p.model.setting = fmt.Sprint("v", p.IntN(1000))
	p.putTemplate(settingsTemplate, fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": %q}, "data": {"value": %q}}`, settingsTemplate, p.model.setting))
}

func (p *planner) putTemplate(name, manifest string) {
	p.put(&tenantv1alpha1.Template{ObjectMeta: named("", name), Resources: tenantv1alpha1.Resources{Manifests: []runtime.RawExtension{{Raw: []byte(manifest)}}}})
}

// put creates or updates an object on the hub, once an earlier one of its name has gone.
func (p *planner) put(want client.Object) {
	encoded, _ := json.Marshal(want) // API types always encode
	key := keyOf(want).String()
	p.add(step{what: fmt.Sprintf("put %s %s", key, encodedPadding.ReplaceAll(encoded, []byte(",..."))), lane: key, do: func(ctx context.Context, r *runner) error {
		return persist(ctx, func() error {
			stored := want.DeepCopyObject().(client.Object)
			_, err := controllerutil.CreateOrUpdate(ctx, r.hub(), stored, func() error {
				if stored.GetDeletionTimestamp() != nil {
					return errors.New("it is still being deleted")
				}
				copySpec(stored, want.DeepCopyObject())
				return nil
			})
			return err
		})
	}})
}

func copySpec(to, from runtime.Object) {
	switch to := to.(type) {
	case *rbacv1alpha1.ClusterPermission:
		to.Spec = from.(*rbacv1alpha1.ClusterPermission).Spec
	case *tenantv1beta2.Tenant:
		to.Spec = from.(*tenantv1beta2.Tenant).Spec
	case *tenantv1beta1.Quota:
		to.Spec = from.(*tenantv1beta1.Quota).Spec
	case *tenantv1alpha1.Template:
		to.Resources = from.(*tenantv1alpha1.Template).Resources
	}
}

func (p *planner) remove(source client.Object) {
	key := keyOf(source).String()
	p.add(step{what: "delete " + key, lane: key, do: func(ctx context.Context, r *runner) error {
		return persist(ctx, func() error {
			return client.IgnoreNotFound(r.hub().Delete(ctx, source.DeepCopyObject().(client.Object)))
		})
	}})
}
