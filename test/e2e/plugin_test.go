package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// answer is what a run of the plugin gave. Runs of spaces in its output are cut to one.
type answer struct {
	Code        int
	Out, ErrOut string
	raw         string
}

func plugin(stdin string, args ...string) answer {
	GinkgoHelper()
	command := exec.CommandContext(ctx, "../../bin/kubectl-fleetward", append(args, "--kubeconfig", hub.kubeconfig)...)
	var out, errOut bytes.Buffer
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(stdin), &out, &errOut
	if err := command.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		Fail(err.Error() + " (`make build` writes the plugin)")
	}
	squeezed := strings.Join(strings.FieldsFunc(out.String(), func(r rune) bool { return r == ' ' }), " ")
	return answer{command.ProcessState.ExitCode(), squeezed, errOut.String(), out.String()}
}

func exitWith(code int, lines ...string) OmegaMatcher {
	matchers := []OmegaMatcher{HaveField("Code", code)}
	for _, line := range lines {
		matchers = append(matchers, HaveField("Out", ContainSubstring(line)))
	}
	return And(matchers...)
}

// deliveredTo returns the manifests in the agent's works, less what is only meant for the agent.
func deliveredTo(c *cluster, sources ...string) []map[string]any {
	GinkgoHelper()
	var works workv1.ManifestWorkList
	Expect(hub.List(ctx, &works, client.InNamespace(c.agentNamespace()))).To(Succeed())
	var manifests []map[string]any
	for _, work := range works.Items {
		if !slices.ContainsFunc(sources, func(source string) bool {
			return strings.HasPrefix(work.Annotations[protocol.SourceAnnotation], source)
		}) {
			continue
		}
		for _, raw := range work.Spec.Workload.Manifests {
			manifest := &unstructured.Unstructured{}
			Expect(json.Unmarshal(raw.Raw, &manifest.Object)).To(Succeed())
			protocol.SetAnnotation(manifest, protocol.NeedsAnnotation, "")
			protocol.SetAnnotation(manifest, protocol.MadeForAnnotation, "")
			// The agent turns the floor into the label, and the plugin shows that.
			if floor := manifest.GetAnnotations()[protocol.PodSecurityFloorAnnotation]; floor != "" {
				manifest.SetLabels(labels.Merge(manifest.GetLabels(), labels.Set{protocol.PodSecurityLabel: floor}))
			}
			onlyRead := slices.ContainsFunc(work.Spec.ManifestConfigs, func(config workv1.ManifestConfigOption) bool {
				return config.ResourceIdentifier.Name == manifest.GetName() && config.UpdateStrategy.Type == workv1.UpdateStrategyTypeReadOnly
			})
			if !onlyRead && !strings.HasSuffix(manifest.GetKind(), "WebhookConfiguration") {
				manifests = append(manifests, manifest.Object)
			}
		}
	}
	return manifests
}

// expectRenderOf compares the plugin's render with what the hub delivers for sources, or for kinds of source.
func expectRenderOf(c *cluster, sources []string, stdin string, args ...string) answer {
	GinkgoHelper()
	rendered := plugin(stdin, append([]string{"render", "--cluster", c.name}, args...)...)
	Expect(rendered).To(exitWith(0))
	manifests := []map[string]any{}
	for _, document := range strings.Split("\n"+rendered.raw, "\n---\n")[1:] {
		var manifest map[string]any
		Expect(yaml.Unmarshal([]byte(document), &manifest)).To(Succeed())
		manifests = append(manifests, manifest)
	}
	Eventually(func() []map[string]any { return deliveredTo(c, sources...) }).WithPolling(unhurried).Should(ConsistOf(manifests))
	return rendered
}

func asYAML(object client.Object) string {
	GinkgoHelper()
	kind, err := hub.GroupVersionKindFor(object)
	Expect(err).NotTo(HaveOccurred())
	object.GetObjectKind().SetGroupVersionKind(kind)
	encoded, err := yaml.Marshal(object)
	Expect(err).NotTo(HaveOccurred())
	return string(encoded)
}

var _ = Describe("The kubectl plugin", func() {
	const (
		aPermission = "{apiVersion: rbac.open-cluster-management.io/v1alpha1, kind: ClusterPermission, metadata: {name: checked, namespace: CLUSTER}, "
		aTenant     = "{apiVersion: tenantoperator.stakater.com/v1beta2, kind: Tenant, metadata: {name: checked}, "
		aQuota      = "{apiVersion: tenantoperator.stakater.com/v1beta1, kind: Quota, metadata: {name: checked}, "
		aTemplate   = "{apiVersion: tenantoperator.stakater.com/v1alpha1, kind: Template, metadata: {name: checked}, "
		aConfig     = "{apiVersion: tenantoperator.stakater.com/v1beta1, kind: IntegrationConfig, metadata: {name: tenant-operator-config, namespace: multi-tenant-operator}, "
	)
	documentOf := func(flow string) string { return "---\n" + strings.ReplaceAll(flow, "CLUSTER", cluster1.name) }
	serverTakes := func(document string) error {
		_, err := hub.kubectl(document, "apply", "--dry-run=server", "-f", "-")
		return err
	}

	It("passes every example, as the API server does", func() {
		hub.ensureNamespace(configNamespace)
		for _, pattern := range []string{"../../examples/*/*.yaml", "testdata/tenant-*.yaml"} {
			readYAML(pattern, func(file string, content []byte) {
				document := strings.ReplaceAll(string(content), "namespace: cluster1", "namespace: "+cluster1.name)
				Expect(serverTakes(document)).To(Succeed(), file)
				Expect(plugin(document, "check", "--skip-charts", "-f", "-")).To(exitWith(0, " 0 faults"), file)
			})
		}
	})

	It("refuses what the API server refuses, and names the same cause", func() {
		hub.ensureNamespace(configNamespace)
		for flow, cause := range map[string]string{
			aPermission + "spec: {clusterRoleBinding: {name: a}}}":                                               "Either subject or subjects has to exist in clusterRoleBinding",
			aPermission + "spec: {roleBindings: [{namespace: a, roleRef: {kind: Role}}]}}":                       "Either subject or subjects has to exist in every roleBinding",
			aPermission + "spec: {roleBindings: [{namespace: a, subjects: []}]}}":                                "spec.roleBindings[0].roleRef",
			aPermission + "spec: {roles: [{namespace: a, rules: null}]}}":                                        "spec.roles[0].rules",
			aPermission + "spec: {rolebindings: []}}":                                                            "spec.rolebindings",
			aPermission + "spec: {validate: 'true'}}":                                                            "spec.validate",
			aPermission + "spec: {clusterRoleBinding: {subject: {kind: User, name: no}}}}":                       "spec.clusterRoleBinding.subject.name",
			strings.Replace(aPermission, "checked", "Checked_", 1) + "spec: {}}":                                 "metadata.name",
			strings.Replace(aPermission, "checked", "checked, labels: {'a b': c}", 1) + "spec: {}}":              "metadata.labels",
			strings.Replace(aPermission, "checked", "checked, lables: {a: c}", 1) + "spec: {}}":                  "metadata.lables",
			strings.Replace(aTenant, "Tenant", "tenant", 1) + "spec: {quota: q}}":                                "tenant",
			strings.Replace(aTenant, "v1beta2", "v1beta1", 1) + "spec: {quota: q}}":                              "v1beta1",
			aTenant + "spec: {quota: q, owners: {}, accessControl: {owners: {}}}}":                               "spec.owners",
			aTenant + "spec: {owners: {users: [a]}}}":                                                            "spec.quota",
			aTenant + "spec: {quota: q, owners: {users: a}}}":                                                    "spec.owners.users",
			aTenant + "spec: {quota: q, hibernation: {sleepSchedule: '0 20 * * *'}}}":                            "spec.hibernation.wakeSchedule",
			aQuota + "spec: {resourceQuota: {}}}":                                                                "spec.resourceQuota",
			aTemplate + "spec: {resources: {}}}":                                                                 "spec",
			aConfig + "spec: {accessControl: {privileged: {namespaces: ['(']}}}}":                                "spec.accessControl.privileged.namespaces[0]",
			aConfig + "spec: {admission: {enabledPlugins: [autoscaling.openshift.io/NoSuchPlugin]}}}":            "spec.admission.enabledPlugins[0]",
			aConfig + "spec: {components: {showback: 'yes'}}}":                                                   "spec.components.showback",
			aConfig + "spec: {admission: {enabledPlugins: [autoscaling.openshift.io/ClusterResourceOverride]}}}": "spec.admission",
		} {
			document := documentOf(flow)
			Expect(serverTakes(document)).To(MatchError(ContainSubstring(cause)), flow)
			Expect(plugin(document, "check", "-f", "-")).To(exitWith(1, "<stdin>:2: fault: ", cause), flow)
		}
	})

	It("finds the faults that the hub reports in what the API server takes", func() {
		useTenancy()
		for _, flow := range []string{
			aPermission + "spec: {roleBindings: [{roleRef: {kind: Rol}, subjects: [{kind: user, name: a}]}]}}",
			aTenant + "spec: {quota: absent, namespaces: {withoutTenantPrefix: [kube-x, UP]}, hibernation: {sleepSchedule: often, wakeSchedule: '0 8 * * *'}}}",
		} {
			document, object := documentOf(flow), &unstructured.Unstructured{}
			Expect(yaml.Unmarshal([]byte(document), &object.Object)).To(Succeed())
			hub.provide(object)
			var entries []any
			Eventually(func() []any {
				Expect(hub.Get(ctx, client.ObjectKeyFromObject(object), object)).To(Succeed())
				entries, _, _ = unstructured.NestedSlice(object.Object, "status", "invalidEntries")
				return entries
			}).ShouldNot(BeEmpty())
			checked := plugin(document, "check", "--complete", "-f", "-")
			Expect(checked).To(exitWith(1, fmt.Sprintf(" %d faults", len(entries))))
			for _, entry := range entries {
				Expect(checked.raw).To(ContainSubstring("%s: %s\n", entry.(map[string]any)["field"], entry.(map[string]any)["message"]))
			}
			hub.delete(object)
		}
	})

	It("foretells what kubectl apply does with fields and labels that others have set", func() {
		ana, ben, namespace, label := unique("ana"), unique("ben"), cluster1.newNamespace(), unique("audited")
		p := cluster1.permission(unique("applied"))
		permissionWith := func(more string) string {
			return fmt.Sprintf(`---
{apiVersion: rbac.open-cluster-management.io/v1alpha1, kind: ClusterPermission, metadata: {name: %s, namespace: %s}, spec: {%s
  roleBindings: [{namespaceSelector: {matchExpressions: [{key: %s, operator: Exists}]}, roleRef: {kind: ClusterRole, name: view}, subject: {kind: User, name: %s}}]}}`,
				p.Name, p.Namespace, more, label, ana)
		}
		namespaceWith := func(labels string) string {
			return fmt.Sprintf("---\n{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {%s}}}", namespace, labels)
		}
		apply := func(file string, foretold OmegaMatcher) {
			GinkgoHelper()
			Expect(plugin(file, "diff", "-f", "-")).To(foretold)
			Expect(hub.kubectl(file, "apply", "-f", "-")).Error().NotTo(HaveOccurred())
		}
		onHub := &corev1.Namespace{ObjectMeta: named("", namespace)}
		apply(permissionWith(""), exitWith(0))
		DeferCleanup(p.delete)
		apply(namespaceWith(label+": null"), exitWith(0))
		DeferCleanup(hub.delete, onHub)
		Expect(fetch(hub, onHub).Labels).NotTo(HaveKey(label))

		p.edit(func(s *spec) {
			s.ClusterRoleBinding = &rbacv1alpha1.ClusterRoleBinding{RoleRef: &rbacv1alpha1.RoleRef{Kind: "ClusterRole", Name: "view"}, Subjects: users(ben)}
		})
		p.expectReady()
		apply(permissionWith(""), exitWith(1, "which the file lacks and kubectl apply would not remove"))
		Expect(p.current().Spec.ClusterRoleBinding).NotTo(BeNil())
		apply(permissionWith("clusterRoleBinding: null,"), exitWith(1, "- "+cluster1.name+" * User/"+ben, "0 gained, 1 lost"))
		cluster1.expectDenied(ben, "list pods", namespace)

		apply(namespaceWith(label+": 'yes'"), exitWith(1, "+ "+cluster1.name+" "+namespace+" User/"+ana))
		cluster1.expectAllowed(ana, "list pods", namespace)
		p.expectReady()
		apply(namespaceWith(label+": null"), exitWith(1, "- "+cluster1.name+" "+namespace+" User/"+ana))
		cluster1.expectDenied(ana, "list pods", namespace)
	})

	It("foretells a change, shows it applied, and does not call a revocation done before it is", func() {
		needsSandbox()
		useTenancy()
		ana, ben, namespace, absent := unique("ana"), unique("ben"), cluster1.newNamespace(), unique("absent")
		p := cluster1.grant(bind(namespace, "admin", ana), bind(absent, "view", ana)).expect("False NamespaceNotFound")
		t := draftTenant()
		t.Spec.Viewers = people(ana)
		t.create().expectReady()
		grant := func(c *cluster, namespace, user, role, source string) string {
			return fmt.Sprintf("%s %s User/%s ClusterRole/%s %s", c.name, namespace, user, role, source)
		}

		By("status")
		Expect(plugin("", "status", "tenant/"+t.Name)).To(exitWith(0, "Tenant/"+t.Name+" Ready\n├─ "+cluster1.name+" Ready", "Namespace "+t.ns("dev")+" Applied"))
		Expect(plugin("", "status")).To(And(exitWith(1, "RoleBinding "+absent+"/"+p.Name+" Failed NamespaceNotFound: ", "\nTenant/"+t.Name+" Ready"),
			HaveField("Out", HavePrefix("ClusterPermission/"+cluster1.name+"/"+p.Name+" NotReady"))))

		By("access")
		Expect(plugin("", "access", "--user", ana)).To(exitWith(0,
			grant(cluster1, namespace, ana, "admin", p.source())+" Applied", grant(cluster1, absent, ana, "view", p.source())+" Failed",
			grant(cluster1, t.ns("dev"), ana, "view", "Tenant/"+t.Name)+" Applied", grant(cluster2, t.ns("dev"), ana, "view", "Tenant/"+t.Name)+" Applied"))
		Expect(plugin("", "access", "--user", ana, "--cluster", cluster2.name, "-o", "csv").raw).To(MatchRegexp(`^cluster,[^\n]+\n%s,%s,User,%s,[^\n]+,Applied,,,\n$`, cluster2.name, t.ns("dev"), ana))

		By("an auditor, who has the example's role and no more")
		auditor := unique("auditor")
		Expect(hub.kubectl("", "apply", "-f", "../../examples/auditor.yaml")).Error().NotTo(HaveOccurred())
		DeferCleanup(hub.delete, &rbacv1.ClusterRole{ObjectMeta: named("", "fleetward-auditor")})
		hub.create(&rbacv1.ClusterRoleBinding{ObjectMeta: named("", auditor), RoleRef: clusterRoleRef("fleetward-auditor"), Subjects: users(auditor)})
		for _, command := range [][]string{{"status", "tenant/" + t.Name}, {"access", "--user", ana}, {"cost"}, {"diff", "-f", "-"}} {
			Eventually(func() answer { return plugin(asYAML(t.DeepCopy()), append(command, "--as", auditor)...) }).WithPolling(unhurried).Should(exitWith(0), command[0])
		}

		By("diff")
		exported, err := hub.kubectl("", "get", "-n", p.Namespace, "-o", "yaml", "--show-managed-fields", "tenant/"+t.Name, "clusterpermission/"+p.Name)
		Expect(plugin(exported, "diff", "-f", "-"), err).To(And(exitWith(0), HaveField("Out", "")))
		t.Spec.Viewers, p.Spec.RoleBindings = people(ben), []rbacv1alpha1.RoleBinding{bind(namespace, "view", ana)}
		edited := asYAML(t.DeepCopy()) + "---\n" + asYAML(p.DeepCopy())
		Expect(plugin(edited, "diff", "-f", "-")).To(exitWith(1, "3 gained, 4 lost, 0 changed",
			"- "+grant(cluster1, namespace, ana, "admin", p.source()), "+ "+grant(cluster1, namespace, ana, "view", p.source()),
			"- "+grant(cluster2, t.ns("dev"), ana, "view", "Tenant/"+t.Name), "+ "+grant(cluster2, t.ns("dev"), ben, "view", "Tenant/"+t.Name)))

		By("revoking with the hub down, and then with the agent down")
		resumeAgent, resumeHub := stop(cluster1.sandbox.Agent()), stop(fleet.HubWorkload())
		p.rebind(p.Spec.RoleBindings...)
		Expect(plugin("", "access", "--user", ana)).To(exitWith(0,
			grant(cluster1, namespace, ana, "admin", p.source())+" Revoking", grant(cluster1, namespace, ana, "view", p.source())+" Pending"))
		Expect(plugin("", "status", "clusterpermission/"+p.Name)).To(exitWith(1, "Unknown NotObserved"))
		resumeHub()
		Eventually(func() answer { return plugin("", "access", "--user", ana) }).WithPolling(unhurried).
			Should(HaveField("ErrOut", ContainSubstring(p.source()+" may still grant what it has withdrawn")))
		resumeAgent()
		p.expectReady()
		t.expectReady()
		Eventually(func() answer { return plugin("", "access", "--user", ana) }).WithPolling(unhurried).Should(And(exitWith(0, grant(cluster1, namespace, ana, "view", p.source())+" Applied"),
			HaveField("Out", Not(ContainSubstring("admin"))), HaveField("ErrOut", Not(ContainSubstring(p.source())))))

		By("render, into kubectl apply")
		rendered := expectRenderOf(cluster1, []string{p.source()}, asYAML(p.DeepCopy()), "-f", "-")
		Expect(cluster1.kubectl(rendered.raw, "apply", "--dry-run=server", "-f", "-")).To(ContainSubstring("rolebinding"))
	})
})
