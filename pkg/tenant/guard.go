package tenant

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/internal/text"
	"github.com/fleetward/fleetward/pkg/work"
)

// The roles that are safe only behind the namespace policy. Tenants bind owners to them, and they
// exist only while it does.
const (
	createNamespacesRole = "fleetward:owner:create-namespaces"
	ownNamespaceRole     = "fleetward:owner:namespace"
)

// acmNamespace is where ACM runs OCM's hub.
const acmNamespace = "multicluster-engine"

// stake is what the guard must know of one tenant.
type stake struct {
	listed, labels, annotations []string
	// digest changes with these, and with the settings.
	digest string
}

// adminKeysOf adds the keys that metadata sets and that selectors read.
func adminKeysOf(layers []v1beta1.Metadata, selectors []v1beta1.LabelSelector) (labels, annotations []string) {
	for _, layer := range layers {
		labels, annotations = append(labels, sortedKeys(layer.Labels)...), append(annotations, sortedKeys(layer.Annotations)...)
	}
	for _, selector := range selectors {
		labels = append(labels, sortedKeys(selector.MatchLabels)...)
		for _, expression := range selector.MatchExpressions {
			labels = append(labels, expression.Key)
		}
	}
	valid := func(keys []string) []string {
		return slices.DeleteFunc(sets.List(sets.New(keys...)), func(key string) bool { return len(validation.IsQualifiedName(strings.ToLower(key))) > 0 })
	}
	return valid(labels), valid(annotations)
}

// stakeOf goes by the spec alone, so that the guard holds for a tenant that cannot be rendered.
func (b *blueprint) stakeOf() stake {
	spec, s := &b.tenant.Spec, stake{}
	layers := []v1beta1.Metadata{spec.CommonMetadata, spec.SandboxMetadata}
	for _, specific := range spec.SpecificMetadata {
		layers = append(layers, specific.Metadata)
	}
	var selectors []v1beta1.LabelSelector
	for _, instance := range spec.TemplateInstances {
		selectors = append(selectors, instance.Selector)
	}
	s.labels, s.annotations = adminKeysOf(layers, selectors)
	s.listed = slices.Clone(spec.Namespaces.WithoutTenantPrefix)
	for _, entry := range spec.Namespaces.WithTenantPrefix {
		s.listed = append(s.listed, b.tenant.Name+"-"+entry)
	}
	s.listed = slices.DeleteFunc(s.listed, func(name string) bool { return len(validation.IsDNS1123Label(name)) > 0 })
	var settings string
	if b.policy != nil {
		settings = b.policy.encode()
	}
	s.digest = text.Hash(b.tenant.Name, encode([][]string{s.listed, s.labels, s.annotations}), settings)
	return s
}

// guard is what one cluster's tenants share.
type guard struct {
	policy *policy
	// tenants are in the order of their names.
	tenants []*blueprint
	// agentNamespace may be empty. hubNamespace is set only on the hub itself.
	agentNamespace, hubNamespace string
	// withoutListed leaves out the names that tenants list, for want of room.
	withoutListed bool
}

// sharedPolicy returns the settings that a cluster's guard follows, or nil if none are known. Tenants
// differ only while the IntegrationConfig is missing or invalid, and then saved settings beat the defaults.
func sharedPolicy(tenants []*blueprint) *policy {
	var chosen *policy
	for _, b := range tenants {
		// What a deleted Tenant has saved is no longer kept current.
		if b.policy != nil && b.policy.encode() != "" && !b.deleting() {
			return b.policy
		}
		if chosen == nil || b.policy != nil && !b.deleting() {
			chosen = b.policy
		}
	}
	return chosen
}

// systemNamespaces are those, beside the built-in ones, whose service accounts are privileged.
func (g *guard) systemNamespaces() []string {
	if g.hubNamespace == "" {
		return nil
	}
	return []string{g.hubNamespace, acmNamespace}
}

func (g *guard) reservedNames() []string {
	names := sets.New(slices.Concat(privilegedNames, g.systemNamespaces())...).Insert(g.agentNamespace, g.policy.configNamespace, g.policy.ArgoCD.Namespace)
	return sets.List(names.Delete(""))
}

func (g *guard) listedNames() []string {
	names := sets.New[string]()
	for _, b := range g.tenants {
		if !g.withoutListed {
			names.Insert(b.stake.listed...)
		}
	}
	return sets.List(names)
}

// keysByTenant holds the admin's keys: those of all tenants, and those of each.
type keysByTenant struct {
	shared []string
	own    map[string][]string
}

func (g *guard) adminKeys() (labels, annotations keysByTenant) {
	var selectors []v1beta1.LabelSelector
	for _, custom := range g.policy.Roles.Custom {
		selectors = append(selectors, custom.LabelSelector)
	}
	labels.own, annotations.own = map[string][]string{}, map[string][]string{}
	labels.shared, annotations.shared = adminKeysOf([]v1beta1.Metadata{g.policy.Namespaces, g.policy.Sandboxes}, selectors)
	for _, b := range g.tenants {
		labels.own[b.tenant.Name], annotations.own[b.tenant.Name] = b.stake.labels, b.stake.annotations
	}
	return labels, annotations
}

// expression returns CEL for a tenant's keys. Where they do not fit, it errs toward guarding more:
// every tenant's keys, or with "*" all that there are.
func (k keysByTenant) expression(tenant string) string {
	var entries []string
	all := sets.New(k.shared...)
	for _, name := range sortedKeys(k.own) {
		if all.Insert(k.own[name]...); len(k.own[name]) > 0 {
			entries = append(entries, strconv.Quote(name)+": "+celList(k.own[name]))
		}
	}
	exact := celList(k.shared)
	if len(entries) > 0 {
		exact += fmt.Sprintf(" + {%s}[?%s].orValue([])", strings.Join(entries, ", "), tenant)
	}
	for _, expression := range []string{exact, celList(sets.List(all))} {
		if len(expression) < chunkBytes {
			return expression
		}
	}
	return `["*"]`
}

// objects returns what the cluster should hold. It needs no client and no clock.
func (g *guard) objects() []work.Object {
	objectsRule, objectsBinding := policyObjects(objectsPolicy, g.objectRules())
	protocol.SetAnnotation(objectsRule.Manifest, coversAnnotation, strings.Join(digestsOf(g.tenants), ","))
	// The agent tries out the namespace policy, which so answers for both.
	namespaceRule, namespaceBinding := policyObjects(protocol.NamespacePolicy, g.namespaceRules(), objectsBinding.Key())

	create := []string{"create"}
	if g.policy.OwnersGetNamespaces {
		create = append(create, "get")
	}
	roles := []work.Object{
		clusterRole(createNamespacesRole, namespacesRule(create...), virtualRule("guards", "obey")),
		clusterRole(ownNamespaceRole, namespacesRule("get", "update", "patch", "delete")),
	}
	webhooks := g.webhooks()
	for i := range roles {
		// Without the quota's webhook, each new namespace would bring a whole budget.
		roles[i].Needs = []work.Key{namespaceBinding.Key(), webhooks[0].Key()}
	}
	return slices.Concat([]work.Object{objectsRule, objectsBinding, namespaceRule, namespaceBinding}, roles, webhooks)
}

func policyObjects(name string, rules *policyText, needs ...work.Key) (policy, binding work.Object) {
	kind, meta := registrationv1.SchemeGroupVersion.WithKind, metav1.ObjectMeta{Name: name}
	policy.Manifest = manifestOf(kind("ValidatingAdmissionPolicy"), &registrationv1.ValidatingAdmissionPolicy{ObjectMeta: meta, Spec: rules.ValidatingAdmissionPolicySpec})
	binding.Manifest = manifestOf(kind("ValidatingAdmissionPolicyBinding"), &registrationv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: meta,
		Spec:       registrationv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: name, ValidationActions: []registrationv1.ValidationAction{registrationv1.Deny}},
	})
	binding.Needs = slices.Concat(needs, []work.Key{policy.Key()})
	return policy, binding
}

func clusterRole(name string, rules ...rbacv1.PolicyRule) work.Object {
	return work.Object{Manifest: manifestOf(rbacv1.SchemeGroupVersion.WithKind(protocol.KindClusterRole), &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}, Rules: rules})}
}

func namespacesRule(verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"namespaces"}, Verbs: verbs}
}

// virtualRule grants a verb that only the policies ask about.
func virtualRule(resource, verb string, names ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{"fleetward.io"}, Resources: []string{resource}, Verbs: []string{verb}, ResourceNames: names}
}

// ownership tells the namespace policy who a tenant's owners are, and lets them create namespaces.
func (b *blueprint) ownership() []work.Object {
	owners := b.members[ownerClass]
	if len(owners) == 0 {
		return nil
	}
	role := "fleetward:owner:of:" + b.tenant.Name
	objects := []work.Object{clusterRole(role, virtualRule("tenants", "own", b.tenant.Name))}
	for _, bound := range []string{role, createNamespacesRole} {
		objects = append(objects, work.Object{Manifest: manifestOf(rbacv1.SchemeGroupVersion.WithKind(protocol.KindClusterRoleBinding), &rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: bindingName(b.tenant.Name, bound)},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: protocol.KindClusterRole, Name: bound},
			Subjects:   owners,
		})})
	}
	return objects
}
