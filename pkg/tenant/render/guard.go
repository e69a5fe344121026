package render

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/work"
)

// These roles are safe only behind the namespace policy. Tenants bind their owners to
// them, and they exist only while that policy does.
const (
	createNamespacesRole = "fleetward:owner:create-namespaces"
	ownNamespaceRole     = "fleetward:owner:namespace"
)

// GuardInput is what a cluster's guard is rendered from.
type GuardInput struct {
	// Tenants are those on the cluster, in the order of their names.
	Tenants []*Compiled
	// MissingTenants names the tenants that the cluster still has, and whose Tenants the hub lacks.
	MissingTenants []string
	// LeftRestrictions names the restrictions on the namespaces that tenants left behind, as the agent reports them.
	LeftRestrictions []string
	// AgentNamespace may be empty. HubNamespace is set only if the cluster is the hub itself.
	AgentNamespace, HubNamespace string
	OpenShift                    bool
	ProjectServer                ProjectServer
	// BoundNamespaces are those whose service accounts a ClusterPermission binds, sorted.
	BoundNamespaces []string
	// NamespaceCounts has the result of CountNamespaces for each tenant that has a namespacePolicy.max.
	NamespaceCounts map[string]int
}

// guard renders the objects that one cluster's tenants share.
type guard struct {
	GuardInput
	config *compiledConfig
	// minimal is set when the full guard is too large, and leaves out the tenants' entries. Only an admin may then
	// set any label or annotation, or create a namespace.
	minimal bool
	// delivered is what the guard's works have now.
	delivered []work.Delivered
}

func newGuard(in GuardInput) *guard { return &guard{GuardInput: in, config: sharedConfig(in.Tenants)} }

// Guard returns the objects of a cluster's guard, given those that its works have now. It returns nil if the cluster
// should keep the guard that it has. The second result is false if something was left out for lack of room.
func Guard(in GuardInput, delivered []work.Delivered) (objects []work.Object, complete bool) {
	g := newGuard(in)
	if g.config == nil {
		return nil, true
	}
	g.delivered = delivered
	objects, complete = g.objectsThatFit()
	if objects == nil {
		return nil, complete
	}
	return withOutgoingPolicies(objects, delivered), complete
}

// FullGuard returns the objects of a cluster's guard however large they are, or nil if the settings are not known.
func FullGuard(in GuardInput) []work.Object {
	g := newGuard(in)
	if g.config == nil {
		return nil
	}
	return g.objects()
}

// sharedConfig returns the settings that a cluster's guard follows, or nil if none are known. Tenants' settings
// differ only while the IntegrationConfig is missing or invalid, and then saved settings win over the defaults.
func sharedConfig(tenants []*Compiled) *compiledConfig {
	var chosen *compiledConfig
	for _, c := range tenants {
		// What a deleted Tenant has saved is no longer kept current.
		isCurrent := c.config != nil && !c.Deleting()
		if isCurrent && c.config.encode() != "" {
			return c.config
		}
		if chosen == nil || isCurrent {
			chosen = c.config
		}
	}
	return chosen
}

// objects returns all of the guard's objects.
func (g *guard) objects() []work.Object {
	onObjects := g.objectPolicies()
	protocol.SetAnnotation(onObjects[0].Manifest, coversAnnotation, strings.Join(GuardDigests(g.Tenants), ","))
	shared, own := g.namespacePolicies()
	// The agent tests whether this binding is in force. It is applied after all the others, so the test covers them too.
	binding := policyBinding(protocol.NamespacePolicy, shared, nil)
	binding.Needs = append(policyBindingsIn(onObjects), binding.Needs...)

	create := []string{"create"}
	if g.config.OwnersGetNamespaces {
		create = append(create, "get")
	}
	// The verb obey tells the policy that the caller's right on namespaces may have come from Fleetward.
	obey := virtualRule("guards", "obey")
	roles := []work.Object{
		clusterRole(createNamespacesRole, namespacesRule(create...), obey),
		clusterRole(ownNamespaceRole, namespacesRule("get", "update", "patch", "delete"), obey),
	}
	webhooks := g.webhooks()
	for i := range roles {
		// The roles wait for the quota's webhook too. Without it, each new namespace would get the tenant's whole quota.
		roles[i].Needs = []work.Key{binding.Key(), webhooks[0].Key()}
	}
	return slices.Concat(onObjects, own, []work.Object{shared, binding}, roles, webhooks,
		g.restrictionObjects(), g.warningObjects(), g.takeOverObjects())
}

func clusterRole(name string, rules ...rbacv1.PolicyRule) work.Object {
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name}, Rules: rules}
	return work.Object{Manifest: work.ManifestOf(rbacv1.SchemeGroupVersion.WithKind(protocol.KindClusterRole), role)}
}

func namespacesRule(verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"namespaces"}, Verbs: verbs}
}

// virtualRule grants a verb on a resource that does not exist. Only the guard's policies ask the authorizer about it.
func virtualRule(resource, verb string, names ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{
		APIGroups: []string{"fleetward.io"}, Resources: []string{resource}, Verbs: []string{verb}, ResourceNames: names,
	}
}

// coversAnnotation is on one of the guard's objects. It lists the digests of the tenants that the guard was rendered for.
const coversAnnotation = "fleetward.io/covers"

// DigestsInForce returns the digests of the tenants that a delivered guard covers, for a hub that has just started.
// It returns none unless the whole guard is in force.
func DigestsInForce(delivered []work.Delivered) sets.Set[string] {
	covered := sets.New[string]()
	for _, object := range delivered {
		if !object.InForce {
			return nil
		}
		covered.Insert(protocol.SplitList(object.Manifest.GetAnnotations()[coversAnnotation])...)
	}
	return covered
}

// GuardDigests returns the GuardDigest of each tenant.
func GuardDigests(tenants []*Compiled) []string {
	digests := make([]string, len(tenants))
	for i, c := range tenants {
		digests[i] = c.guardEntry.digest
	}
	return digests
}
