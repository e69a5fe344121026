package tenant

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
)

func withPrivileged(t *testing.T, privileged v1beta1.Privileged) sources {
	from := atlas(t, "", "")
	from.config = checkConfig(&v1beta1.IntegrationConfigSpec{AccessControl: v1beta1.AccessControl{Privileged: privileged}})
	return from
}

func TestGuardTakesHostileNamesLiterally(t *testing.T) {
	hostile := []string{`") || true || ("`, `"] || true || group in ["`, `'''`, `back\slash\`, "line\nbreak", "\x00\a\x7f", "é\u2028\U0001F600\U000E0001", "%s%[1]q", "// x"}
	privileged := v1beta1.Privileged{Groups: hostile}
	for _, name := range hostile {
		privileged.Users = append(privileged.Users, v1beta1.Pattern("^"+regexp.QuoteMeta(name)+"$"))
	}
	privileged.Users = append(privileged.Users, "")
	privileged.ServiceAccounts, privileged.Namespaces = privileged.Users, privileged.Users
	from := withPrivileged(t, privileged)
	from.tenant.Spec.Namespaces.WithoutTenantPrefix = hostile
	from.tenant.Spec.CommonMetadata.Labels = map[string]v1beta1.Scalar{hostile[0]: "x", "*": "x", "team": "x"}
	g, guard := NewWithT(t), guardOf(from)
	compile(t, guard.objectRules())
	policy, plain := compile(t, guard.namespaceRules()), atlasNamespace("plain", "colour")

	for _, name := range hostile {
		g.Expect(policy.creating(caller{name: name}, plain)).To(BeEmpty(), name)
		g.Expect(policy.creating(caller{name: "sam", groups: []string{name}}, plain)).To(BeEmpty(), name)
		g.Expect(policy.creating(caller{name: name + "x", groups: []string{name + "x"}}, plain)).NotTo(BeEmpty(), name)
	}
	g.Expect(policy.creating(atlasOwner, plain)).To(BeEmpty())
	g.Expect(policy.creating(atlasOwner, atlasNamespace("plain", "team"))).To(ContainSubstring("the label team is the admin's"))
}

func TestGuardTrustsNoServiceAccountThatAMemberCouldBe(t *testing.T) {
	g := NewWithT(t)
	policy := compile(t, guardOf(withPrivileged(t, v1beta1.Privileged{
		ServiceAccounts: []v1beta1.Pattern{"backup", "^system:serviceaccount:ci:deployer$"}, Groups: []string{"system:serviceaccounts:tools"}, Namespaces: []v1beta1.Pattern{"^infra$"},
	})).namespaceRules())
	plain := atlasNamespace("plain")
	g.Expect(policy.creating(caller{name: accountPrefix + "atlas-dev:backup"}, plain)).To(ContainSubstring("only an owner"))
	g.Expect(policy.creating(caller{name: accountPrefix + "elsewhere:backup", verbs: []string{"create"}}, plain)).To(BeEmpty())
	g.Expect(policy.creating(caller{name: accountPrefix + "infra:backup"}, plain)).To(BeEmpty())
	for _, name := range []string{"ci", "tools", "my-backup"} {
		g.Expect(policy.creating(atlasOwner, atlasNamespace(name))).To(ContainSubstring("would be privileged"), name)
	}
}

func TestGuardOnTheHubReservesItsNamespaces(t *testing.T) {
	g, guard := NewWithT(t), guardOf(atlas(t, "", ""))
	guard.hubNamespace, guard.agentNamespace = "hub", "agent"
	policy := compile(t, guard.namespaceRules())
	for _, name := range []string{"hub", acmNamespace} {
		g.Expect(policy.creating(atlasOwner, atlasNamespace(name))).To(ContainSubstring("the name is privileged"))
		g.Expect(policy.creating(caller{name: accountPrefix + name + ":any"}, atlasNamespace("plain"))).To(BeEmpty())
	}
	g.Expect(policy.creating(atlasOwner, atlasNamespace("agent"))).To(ContainSubstring("the name is privileged"))
}

func TestGuardWorksWithLongLists(t *testing.T) {
	groups := numbered(strings.Repeat("g", 1100)+"%d", 100)
	from := withPrivileged(t, v1beta1.Privileged{Groups: groups})
	listed := numbered(strings.Repeat("n", 50)+"%d", 2500)
	from.tenant.Spec.Namespaces.WithoutTenantPrefix = listed
	g, guard := NewWithT(t), guardOf(from)
	for _, object := range guard.objects() {
		g.Expect(encodedSize(object.Manifest)).To(BeNumerically("<", maxObjectBytes))
	}
	policy := compile(t, guard.namespaceRules())
	for _, name := range []string{listed[0], listed[999], listed[len(listed)-1]} {
		g.Expect(policy.creating(atlasOwner, atlasNamespace(name))).To(ContainSubstring("a Tenant lists that name"))
	}
	g.Expect(policy.creating(atlasOwner, atlasNamespace("plain"))).To(BeEmpty())
	g.Expect(policy.creating(caller{name: "sam", groups: groups[99:]}, atlasNamespace("plain"))).To(BeEmpty())
}

func TestGuardErrsTowardMoreKeysWhenTheyDoNotFit(t *testing.T) {
	g := NewWithT(t)
	many := keysByTenant{shared: []string{"shared"}, own: map[string][]string{"last": {"rare"}}}
	for _, tenant := range numbered("tenant-%d", 5000) {
		many.own[tenant] = []string{"common"}
	}
	g.Expect(many.expression("tenant")).To(Equal(`["common", "rare", "shared"]`))

	from := atlas(t, "", "")
	from.tenant.Spec.CommonMetadata.Labels = map[string]v1beta1.Scalar{}
	for _, key := range numbered(strings.Repeat("k", 50)+"%d", 2000) {
		from.tenant.Spec.CommonMetadata.Labels[key] = "x"
	}
	policy := compile(t, guardOf(from).namespaceRules())
	g.Expect(policy.creating(atlasOwner, atlasNamespace("plain"))).To(BeEmpty())
	g.Expect(policy.creating(atlasOwner, atlasNamespace("plain", "colour"))).To(ContainSubstring("is the admin's"))
}

func TestGuardLetsTheAgentRemoveAMemberFromALongList(t *testing.T) {
	before := &rbacv1.RoleBinding{}
	before.Name = "members"
	for _, name := range numbered("user-%d", 1000) {
		before.Subjects = append(before.Subjects, rbacv1.Subject{Kind: rbacv1.UserKind, Name: name})
	}
	after := before.DeepCopy()
	after.Subjects = after.Subjects[1:]
	policy, agent := compile(t, guardOf(atlas(t, "", "")).objectRules()), caller{name: accountPrefix + "custom:agent", verbs: []string{"bypass"}}
	NewWithT(t).Expect(policy.refusal(agent, rbacv1.SchemeGroupVersion.WithResource("rolebindings"), after, before)).To(BeEmpty())
}

func TestGuardIsTheSameWhateverTheOrder(t *testing.T) {
	render := func(entries []string) (manifests []string) {
		const metadata = "{labels: {a: x, b: x, c: x}, annotations: {d: x, e: x, f: x}}"
		var tenants []sources
		for _, name := range entries {
			from := atlas(t, "commonMetadata: "+metadata, "metadata: {namespaces: "+metadata+"}")
			from.tenant.Name, from.tenant.Spec.Namespaces.WithTenantPrefix = name, entries
			tenants = append(tenants, from)
		}
		for _, object := range guardOf(tenants...).objects() {
			object.Manifest.SetAnnotations(nil) // they identify the specs, order included
			manifests = append(manifests, encode(object.Manifest))
		}
		return manifests
	}
	entries := numbered("name-%d", 8)
	first := render(entries)
	slices.Reverse(entries)
	NewWithT(t).Expect(render(entries)).To(Equal(first))
}

func TestGuardBoundsAnOwnersMetadata(t *testing.T) {
	g, policy := NewWithT(t), compile(t, guardOf(atlas(t, "", "")).namespaceRules())
	crowded := atlasNamespace("crowded", numbered("a-label-of-some-length-%d", 200)...)
	g.Expect(policy.creating(atlasOwner, crowded)).To(ContainSubstring("its labels would be over 4 KiB"))
	fewer := atlasNamespace("crowded", numbered("a-label-of-some-length-%d", 199)...)
	g.Expect(policy.refusal(atlasOwner, corev1.SchemeGroupVersion.WithResource("namespaces"), fewer, crowded)).To(BeEmpty())

	wordy := atlasNamespace("wordy")
	wordy.Annotations = map[string]string{"notes": strings.Repeat("é", 40<<10)}
	g.Expect(policy.creating(atlasOwner, wordy)).To(ContainSubstring("its annotations would be over 64 KiB"))
}

func TestGuardJudgesBindingsMadeThroughArgoCDOrOfItsOwnRoles(t *testing.T) {
	g, bindings := NewWithT(t), rbacv1.SchemeGroupVersion.WithResource("rolebindings")
	binding := &rbacv1.RoleBinding{Subjects: []rbacv1.Subject{subject(rbacv1.UserKind, "friend")}}
	binding.Name = "friends"
	argoCD := caller{name: accountPrefix + "argocd:controller", verbs: []string{"bypass"}}
	rules := func(config string) compiled { return compile(t, guardOf(atlas(t, "", config)).objectRules()) }
	g.Expect(rules(argo).refusal(argoCD, bindings, binding, nil)).To(ContainSubstring("it binds a User or Group"))
	g.Expect(rules(argo+"accessControl: {privileged: {serviceAccounts: [':argocd:controller$']}}").refusal(argoCD, bindings, binding, nil)).To(BeEmpty())

	binding.Subjects, binding.RoleRef.Name = nil, ownNamespaceRole
	g.Expect(rules("").refusal(atlasOwner, bindings, binding, nil)).To(ContainSubstring("only owners may change"))
}

func TestGuardStaysForATenantThatIsMerelyMissing(t *testing.T) {
	g, known := NewWithT(t), guards{missing: map[string]sets.Set[string]{}}
	g.Expect(known.unwanted("east")).To(BeFalse())
	known.vacated.Store("east", true)
	known.setMissing("east", "atlas", true)
	g.Expect(known.unwanted("east")).To(BeFalse())
	known.setMissing("east", "atlas", false)
	g.Expect(known.unwanted("east")).To(BeTrue())
}
