package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	tenantv1beta1 "github.com/fleetward/fleetward/api/tenantoperator/v1beta1"
	tenantv1beta2 "github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/test/sandbox"
)

var _ = Describe("The guard", Ordered, ContinueOnFailure, slow, func() {
	const (
		owningGroup = "leads"
		aRival      = "rita@example.com"
	)
	var (
		c                 *cluster
		t, other          tenant
		dev, listed, bare string
		// mighty is the same owner, whom RBAC refuses nothing.
		owner, mighty, stranger member
	)
	reconfigure := func(change func(*configSpec)) {
		GinkgoHelper()
		edit(hub, theConfig(), func(config *tenantv1beta1.IntegrationConfig) { change(&config.Spec) })
	}

	BeforeAll(func() {
		useTenancy()
		c = cluster1
		c.provideUnhindered()
		configure(func(s *configSpec) {
			s.Metadata.Namespaces.Labels = scalars{"from-config": "yes"}
			s.AccessControl.RBAC.TenantRoles.Custom = []tenantv1beta1.CustomRoles{{
				LabelSelector: tenantv1beta1.LabelSelector{MatchLabels: scalars{"picks-roles": "yes"}}, MemberRoles: tenantv1beta1.MemberRoles{Viewer: clusterRoles("edit")},
			}}
		})
		t, other, listed, bare = draftTenant(), draftTenant(), unique("listed"), c.newNamespace()
		dev = t.ns("dev")
		t.Spec.Owners.Groups = []string{owningGroup}
		t.Spec.SandboxConfig = &tenantv1beta2.SandboxConfig{Enabled: true}
		t.Spec.CommonMetadata.Labels = scalars{"pod-security.kubernetes.io/enforce": "baseline", "from-tenant": "yes"}
		t.Spec.CommonMetadata.Annotations = scalars{"example.com/budget": "7"}
		t.Spec.TemplateInstances = instancesOf(
			newTemplate("{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: templated}}"), newTemplate(configMapYAML("picked", "yes")))
		t.Spec.TemplateInstances[1].Selector = tenantv1beta1.LabelSelector{MatchLabels: scalars{"picks-template": "yes"}}
		other.Spec.Owners, other.Spec.Namespaces.WithoutTenantPrefix = people(aRival), []string{listed}
		t.create()
		other.create()
		t.expectReady()
		other.expectReady()

		owner, mighty, stranger = c.as(anOwner), c.as(anOwner, unhindered), c.as(aStranger, unhindered)
		t.expectSelfService(owner)
		other.expectSelfService(c.as(aRival))
		owner.expectRole("admin", dev)
		// The policy trails its last write. These two show that it knows both tenants.
		Eventually(owner.triesCreating).WithArguments(t.draftNamespace(listed)).Should(beRefusedByGuard())
		Eventually(owner.triesCreating).WithArguments(setLabel("from-tenant", "no").madeTo(t.draftNamespace("probe"))).Should(beRefusedByGuard())
	})

	It("lets owners, by name and by group, create, edit and delete their namespaces", func() {
		for _, m := range []member{owner, c.as("gil@example.com", owningGroup)} {
			namespace := t.draftNamespace("")
			namespace.GenerateName = "made-"
			Expect(m.Create(ctx, namespace)).To(Succeed())
			m.expectRole("admin", namespace.Name)
			Eventually(m.triesDeleting).WithArguments(namespace).Should(Succeed())
			Eventually(live(c, namespace)).Should(And(haveAnnotation(originAnnotation, "joined"), haveLabel("from-tenant", "yes")))
			m.expectChanges(c, namespace.Name, Succeed(), setLabel("colour", "red"), setLabel("app.kubernetes.io/part-of", "shop"),
				setLabel("notkubernetes.io/x", "y"), setAnnotation("openshift.io/display-name", "Shop"), setAnnotation("kubernetes.io/description", "Ours"))
			Expect(m.Delete(ctx, namespace)).To(Succeed())
			Eventually(c.has(namespace)).Should(BeFalse(), "the guard must not hold up a deletion")
		}
		Expect(owner.triesCreating(t.draftNamespace(unique("own")))).To(Succeed())
		owner.expectChanges(c, t.sandboxOf(anOwner), Succeed(), setLabel("colour", "red"))
	})

	It("gives owners no other right across the cluster, and other members none", func() {
		Expect(owner.List(ctx, &corev1.NamespaceList{})).To(beRefusedByRBAC())
		for _, name := range []string{bare, other.ns("dev"), metav1.NamespaceSystem} {
			Expect(owner.Get(ctx, client.ObjectKey{Name: name}, &corev1.Namespace{})).To(beRefusedByRBAC())
			owner.expectChanges(c, name, beRefusedByRBAC(), setLabel(tenantLabel, t.Name))
			Expect(owner.triesDeleting(namespaceNamed(name))).To(beRefusedByRBAC())
		}
		Expect(owner.triesApplying(t.draftNamespace(unique("applied")))).To(beRefusedByRBAC())
		for _, user := range []string{anEditor, aViewer} {
			Expect(c.as(user).triesCreating(t.draftNamespace(unique("own")))).To(beRefusedByRBAC())
			Expect(c.as(user).triesDeleting(namespaceNamed(dev))).To(beRefusedByRBAC())
		}
	})

	It("refuses a namespace without the label, or of a tenant that the caller does not own", func() {
		for user, m := range map[string]member{anOwner: owner, aStranger: stranger} {
			Expect(m.triesCreating(namespaceNamed("plain"))).To(MatchError(HaveSuffix("Cannot CREATE namespace plain without label stakater.com/tenant. User: " + user)))
			Expect(m.triesCreating(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "plain-"}})).To(beRefusedByGuard("Cannot CREATE namespace plain-"))
			Expect(m.triesCreating(tenantNamed("").draftNamespace("plain"))).To(beRefusedByGuard())
			for _, foreign := range []tenant{other, tenantNamed("no-such-tenant")} {
				Expect(m.triesCreating(foreign.draftNamespace("plain"))).To(beRefusedByGuard(foreign.Name, user))
			}
		}
		Expect(mighty.triesApplying(namespaceNamed("plain"))).To(beRefusedByGuard("without label"))
		for _, m := range []member{stranger, c.as(anEditor, unhindered), c.as(aRival, unhindered), c.as(accountName(dev, "default"), unhindered)} {
			Expect(m.triesCreating(t.draftNamespace("plain"))).To(beRefusedByGuard(t.Name))
			m.expectChanges(c, dev, beRefusedByGuard(t.Name), setLabel("colour", "red"))
			Expect(m.triesDeleting(namespaceNamed(dev))).To(beRefusedByGuard(t.Name))
			Expect(m.triesDeleting(namespaceNamed(bare))).To(beRefusedByGuard("Cannot DELETE namespace " + bare + " without label"))
		}
	})

	It("lets no owner take over a namespace, or give one up", func() {
		for _, name := range []string{bare, other.ns("dev"), metav1.NamespaceSystem, metav1.NamespaceDefault} {
			mighty.expectChanges(c, name, beRefusedByGuard(), setLabel(tenantLabel, t.Name), setLabel("colour", "red"))
			taken := setLabel(tenantLabel, t.Name).madeTo(fetch(c, namespaceNamed(name)))
			taken.ResourceVersion = ""
			for _, subresource := range []string{"status", "finalize"} {
				Expect(mighty.SubResource(subresource).Update(ctx, taken.DeepCopy(), client.DryRunAll)).To(beRefusedByGuard(), "%s of %s", subresource, name)
			}
		}
		Expect(mighty.triesDeleting(namespaceNamed(other.ns("dev")))).To(beRefusedByGuard())
		Expect(mighty.triesDeleting(namespaceNamed(corev1.NamespaceNodeLease))).To(beRefusedByGuard())
		owner.expectChanges(c, dev, beRefusedByGuard("cannot be changed or removed"), dropLabel(tenantLabel), setLabel(tenantLabel, other.Name), setLabel(tenantLabel, ""))
		c.as(aRival, owningGroup).expectChanges(c, dev, beRefusedByGuard(), setLabel(tenantLabel, other.Name))

		By("leaving privileged namespaces to RBAC for whoever owns no tenant")
		stranger.expectChanges(c, metav1.NamespaceDefault, Succeed(), setLabel("colour", "red"))
	})

	It("keeps reserved names and other users' sandboxes from owners", func() {
		for _, name := range []string{
			"kube-mine", "openshift", "openshift-mine", "open-cluster-management-mine", "open-cluster-managementx", "fleetward", "fleetward-mine",
			configNamespace, listed, other.ns("dev"), t.sandboxOf(aNewcomer), other.sandboxOf(aRival),
		} {
			Expect(owner.triesCreating(t.draftNamespace(name))).To(beRefusedByGuard(), name)
			Expect(mighty.triesApplying(t.draftNamespace(name))).To(beRefusedByGuard(), name)
		}
		for _, prefix := range []string{"kube-", "openshift-"} {
			generated := t.draftNamespace("")
			generated.GenerateName = prefix
			Expect(owner.triesCreating(generated)).To(beRefusedByGuard(), prefix)
		}
		mighty.expectChanges(c, t.sandboxOf(anEditor), beRefusedByGuard(), setLabel("colour", "red"), setAnnotation(userAnnotation, anOwner), dropAnnotation(userAnnotation))
		Expect(mighty.triesDeleting(namespaceNamed(t.sandboxOf(anEditor)))).To(beRefusedByGuard("another user's sandbox"))
	})

	It("keeps the admin's metadata from owners", func() {
		for _, change := range []keyChange{
			setLabel("pod-security.kubernetes.io/enforce", "privileged"), setLabel("pod-security.kubernetes.io/enforce-version", "v1.0"),
			setAnnotation("scheduler.alpha.kubernetes.io/node-selector", ""), setAnnotation("openshift.io/node-selector", ""),
			setAnnotation("openshift.io/sa.scc.uid-range", "0/1"), setLabel("openshift.io/run-level", "0"), setLabel("argocd.argoproj.io/managed-by", "argocd"),
			setLabel("x.k8s.io/y", "z"), setLabel("cluster.open-cluster-management.io/managedCluster", "x"), setLabel(kindLabel, "prod"),
			setAnnotation(originAnnotation, "sandbox"), setAnnotation(releasedAnnotation, "true"),
			setLabel("from-config", "no"), setLabel("from-tenant", "no"), setAnnotation("example.com/budget", "8"),
			setLabel("picks-roles", "yes"), setLabel("picks-template", "yes"),
		} {
			refused := beRefusedByGuard(change.key)
			Expect(owner.triesCreating(change.madeTo(t.draftNamespace("plain")))).To(refused)
			owner.expectChanges(c, dev, refused, change)
		}
		owner.expectChanges(c, dev, beRefusedByGuard(), dropLabel("pod-security.kubernetes.io/enforce"), dropLabel("from-tenant"), dropLabel("from-config"),
			dropAnnotation("example.com/budget"), dropAnnotation(originAnnotation))
		for _, field := range []string{"labels", "annotations"} {
			Expect(owner.triesPatching(namespaceNamed(dev), types.MergePatchType, map[string]any{"metadata": map[string]any{field: nil}})).To(beRefusedByGuard())
		}

		By("counting finalizers, owners and subresources as the admin's")
		for _, change := range []func(*corev1.Namespace){
			func(n *corev1.Namespace) { n.Finalizers = []string{"example.com/hold"} },
			func(n *corev1.Namespace) {
				n.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Namespace", Name: "nobody", UID: "1"}}
			},
		} {
			fresh, current := t.draftNamespace("plain"), fetch(c, namespaceNamed(dev))
			changed := current.DeepCopy()
			change(fresh)
			change(changed)
			Expect(owner.triesCreating(fresh)).To(beRefusedByGuard())
			Expect(owner.Patch(ctx, changed, client.MergeFrom(current), client.DryRunAll)).To(beRefusedByGuard())
		}
		held := t.draftNamespace("plain")
		held.Spec.Finalizers = []corev1.FinalizerName{"example.com/hold"}
		Expect(owner.triesCreating(held)).To(beRefusedByGuard())
		for _, subresource := range []string{"status", "finalize"} {
			current := fetch(c, namespaceNamed(dev))
			current.ResourceVersion = ""
			Expect(mighty.SubResource(subresource).Update(ctx, current, client.DryRunAll)).To(beRefusedByGuard(), subresource)
		}
	})

	It("keeps members from the limits, roles and bindings that Fleetward manages", func() {
		quota, binding := &corev1.ResourceQuota{ObjectMeta: named(dev, protocol.QuotaName(t.Name))}, &c.bindingsIn(dev)[0]
		for _, managed := range []client.Object{fetch(c, quota), binding, fetch(c, limitRangeIn(dev)), fetch(c, &rbacv1.Role{ObjectMeta: named(dev, "templated")})} {
			By("trying " + managed.GetName())
			managed.SetResourceVersion("")
			unmarked := managed.DeepCopyObject().(client.Object)
			unmarked.SetLabels(nil)
			unmarked.SetAnnotations(nil)
			Expect(mighty.Update(ctx, unmarked, client.DryRunAll)).To(beRefusedByGuard())
			Expect(mighty.triesPatching(managed, types.MergePatchType, map[string]any{"metadata": map[string]any{"finalizers": []string{"example.com/hold"}}})).To(beRefusedByGuard())
			Expect(mighty.triesDeleting(managed)).To(beRefusedByGuard("Fleetward manages it"))
			Expect(mighty.DeleteAllOf(ctx, managed, client.InNamespace(dev), client.DryRunAll)).To(beRefusedByGuard())
			managed.SetName("lookalike")
			managed.SetUID("")
			Expect(mighty.triesCreating(managed)).To(beRefusedByGuard())
		}
		Expect(mighty.Status().Patch(ctx, quota, client.RawPatch(types.MergePatchType, []byte(`{"status":{"hard":{"pods":"99"}}}`)), client.DryRunAll)).To(beRefusedByGuard())
		Expect(owner.DeleteAllOf(ctx, &rbacv1.RoleBinding{}, client.InNamespace(dev), client.DryRunAll)).To(beRefusedByGuard())
		Expect(owner.triesCreating(&rbacv1.Role{ObjectMeta: named(dev, "mine"), Rules: allow("get", "namespaces")})).To(Succeed())
		Expect(owner.triesCreating(&rbacv1.Role{ObjectMeta: named(dev, "mine"), Rules: allow("patch", "namespaces")})).To(beRefusedByGuard("only owners"))
	})

	It("lets members bind service accounts, and not people", func() {
		binding := roleBinding(dev, "mine", "view")
		binding.Subjects = []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: "default"}}
		Expect(owner.Create(ctx, binding)).To(Succeed())
		for _, kind := range []string{rbacv1.UserKind, rbacv1.GroupKind} {
			wider := roleBinding(dev, "wider", "view")
			wider.Subjects = []rbacv1.Subject{binding.Subjects[0], {APIGroup: rbacv1.GroupName, Kind: kind, Name: anOwner}}
			Expect(owner.triesCreating(wider)).To(beRefusedByGuard("binds a User or Group"))
			Expect(owner.triesPatching(wider, types.ApplyPatchType, wider, client.FieldOwner("member"))).To(beRefusedByGuard())
			Expect(owner.triesPatching(binding, types.MergePatchType, map[string]any{"subjects": wider.Subjects})).To(beRefusedByGuard())
		}
		Expect(owner.Delete(ctx, binding)).To(Succeed())
		Expect(stranger.triesCreating(roleBinding(bare, "elsewhere", "view", aStranger))).To(Succeed())

		By("letting an admin bind people, however many")
		large := roleBinding(dev, "by-admin", "view")
		for range 1500 {
			large.Subjects = append(large.Subjects, users(unique("user"))...)
		}
		Expect(c.Create(ctx, large)).To(Succeed())
		edit(c, large, func(b *rbacv1.RoleBinding) { b.Subjects = b.Subjects[1:] })
	})

	It("lets kubectl apply change an owner's namespace, and create one after the opt-in", func() {
		Expect(t.applyAsOwner(c, dev, "red")).To(ContainSubstring("configured"))
		name := unique("applied")
		_, err := t.applyAsOwner(c, name, "red")
		Expect(err).To(MatchError(ContainSubstring(`cannot get resource "namespaces"`)))

		reconfigure(func(s *configSpec) { s.AccessControl.OwnersGetNamespaces = true })
		c.expectAllowed(anOwner, "get namespaces", "")
		Expect(t.applyAsOwner(c, name, "red")).To(ContainSubstring("created"))
		Eventually(owner.triesDeleting).WithArguments(namespaceNamed(name)).Should(Succeed())
		Expect(t.applyAsOwner(c, name, "blue")).To(ContainSubstring("configured"))
		Expect(fetch(c, namespaceNamed(name))).To(haveLabel("colour", "blue"))
		for _, verb := range []string{"list", "watch", "patch", "update", "delete"} {
			Expect(c.can(anOwner, verb+" namespaces", "")()).To(BeFalse(), verb)
		}

		reconfigure(func(s *configSpec) { s.AccessControl.OwnersGetNamespaces = false })
		c.expectDenied(anOwner, "get namespaces", "")
	})

	It("lets the cluster's own components through with no configuration", func() {
		admin := unique("admin")
		c.provideClusterBinding("cluster-admin", users(admin)...)
		c.expectAllowed(admin, "create namespaces", "")
		for _, user := range []string{
			admin, "system:kube-controller-manager", accountName("kube-system", "namespace-controller"), accountName("kube-system", "generic-garbage-collector"),
			accountName("openshift-infra", "namespace-security-allocation-controller"), accountName("open-cluster-management-agent", "klusterlet-work-sa"), sandbox.AgentUser,
		} {
			m := c.as(user, unhindered)
			Expect(m.triesCreating(namespaceNamed("plain"))).To(Succeed(), user)
			m.expectChanges(c, dev, Succeed(), setAnnotation("openshift.io/sa.scc.uid-range", "1000/10"))
			Expect(m.DeleteAllOf(ctx, &rbacv1.RoleBinding{}, client.InNamespace(dev), client.DryRunAll)).To(Succeed(), user)
		}
		for _, user := range []string{accountName("default", "default"), accountName("openshiftx", "default"), accountName(dev, "kube-system"), "x" + accountName("kube-system", "x")} {
			Expect(c.as(user, unhindered).triesCreating(namespaceNamed("plain"))).To(beRefusedByGuard("without label"), user)
		}
	})

	It("tells whoever asks for an OpenShift Project to use a Namespace", func() {
		server := accountName("openshift-apiserver", "openshift-apiserver-sa")
		c.provideClusterBinding("cluster-admin", users(server)...)
		c.expectAllowed(server, "create namespaces", "")
		project, advice := c.as(server), beRefusedByGuard("Project", "Namespace")
		Expect(project.triesCreating(namespaceNamed("plain"))).To(advice)
		Expect(project.triesCreating(namespaceNamed("open-cluster-management-mine"))).To(advice)
		Expect(project.triesCreating(t.draftNamespace("plain"))).To(advice)
		Expect(project.triesDeleting(namespaceNamed(dev))).To(advice)
		project.expectChanges(c, dev, advice, setLabel("colour", "green"))
		project.expectChanges(c, bare, advice, setLabel(tenantLabel, t.Name))
		Expect(project.triesDeleting(namespaceNamed(bare))).To(Succeed())
	})

	It("follows the IntegrationConfig's privileged users, groups, service accounts and namespaces", func() {
		setPrivileged := func(privileged tenantv1beta1.Privileged) {
			GinkgoHelper()
			reconfigure(func(s *configSpec) { s.AccessControl.Privileged = privileged })
		}
		plain := namespaceNamed("plain")
		callers := []member{c.as(`corp\o'neil`, unhindered), c.as(aStranger, unhindered, `ops "a.b"`), c.as(accountName("ci", "deployer"), unhindered)}
		setPrivileged(tenantv1beta1.Privileged{
			Users: []tenantv1beta1.Pattern{"", `^corp\\o'\w+$`, "robot"}, Groups: []string{"", `ops "a.b"`},
			ServiceAccounts: []tenantv1beta1.Pattern{"", "^system:serviceaccount:ci:deployer$", "^system:serviceaccount:tools-", "backup"},
			Namespaces:      []tenantv1beta1.Pattern{"", "^infra-"},
		})
		for _, m := range callers {
			Eventually(m.triesCreating).WithArguments(plain).Should(Succeed(), m.description)
			Eventually(m.triesCreating).WithArguments(roleBinding(dev, "people", "view", aStranger)).Should(Succeed(), m.description)
		}
		for _, m := range []member{stranger, c.as(aStranger, unhindered, `ops "axb"`), c.as(accountName("ci", "other"), unhindered), c.as(accountName(dev, "robot"), unhindered)} {
			Expect(m.triesCreating(plain)).To(beRefusedByGuard("without label"), m.description)
		}
		Expect(stranger.triesCreating(namespaceNamed("infra-dns"))).To(Succeed())
		for _, name := range []string{"infra-dns", "ci", "tools-mine"} {
			Expect(owner.triesCreating(t.draftNamespace(name))).To(beRefusedByGuard(), name)
		}
		Expect(owner.triesCreating(t.draftNamespace("plain"))).To(Succeed())

		By("not trusting a member's service account that has a matching name")
		ours, theirs := c.as(accountName("infra-dns", "backup")), c.as(accountName(dev, "backup"))
		for _, role := range []string{"admin", "fleetward:owner:namespace"} {
			binding := roleBinding(dev, unique("backup"), role)
			binding.Subjects = []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: "backup"}, {Kind: rbacv1.ServiceAccountKind, Namespace: "infra-dns", Name: "backup"}}
			Expect(c.Create(ctx, binding)).To(Succeed())
		}
		people := roleBinding(dev, "people", "view", aStranger)
		Eventually(ours.triesCreating).WithArguments(people).Should(Succeed())
		Eventually(ours.triesDeleting).WithArguments(namespaceNamed(dev)).Should(Succeed())
		Expect(theirs.triesCreating(people)).To(beRefusedByGuard("binds a User or Group"))
		theirs.expectChanges(c, dev, beRefusedByGuard("only an owner"), dropLabel("pod-security.kubernetes.io/enforce"))

		for _, field := range []string{"users", "serviceAccounts", "namespaces"} {
			patch := map[string]any{"spec": map[string]any{"accessControl": map[string]any{"privileged": map[string]any{field: []string{"(unclosed"}}}}}
			Expect(hub.Patch(ctx, theConfig(), rawPatch(types.MergePatchType, patch))).To(MatchError(ContainSubstring("must be a Go regular expression")))
		}

		setPrivileged(tenantv1beta1.Privileged{})
		for _, m := range callers {
			Eventually(m.triesCreating).WithArguments(plain).Should(beRefusedByGuard("without label"), m.description)
		}
	})

	It("takes all of it from an owner who is removed", func() {
		t.edit(func(s *tenantSpec) { s.Owners.Users = nil })
		Eventually(owner.triesCreating).WithArguments(t.draftNamespace("plain")).Should(beRefusedByRBAC())
		Eventually(owner.triesDeleting).WithArguments(namespaceNamed(dev)).Should(beRefusedByRBAC())
		Eventually(mighty.triesCreating).WithArguments(t.draftNamespace("plain")).Should(beRefusedByGuard(t.Name))
		Expect(mighty.triesDeleting(namespaceNamed(dev))).To(beRefusedByGuard(t.Name))
		t.expectSelfService(c.as("gil@example.com", owningGroup))
	})
})
