package render

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/work"
)

const (
	withOwner = dev + "owners: {users: [olivia]}, "
	isolating = "tenantPolicies: {network: {disableIntraTenantNetworking: true}}, "
)

func TestMistakesInRestrictionsAreFaults(t *testing.T) {
	for spec, reason := range map[string]string{
		`storageClasses: {allowed: ['a", "b']}`:                                         ReasonInvalidRestriction,
		`imageRegistries: {allowed: ["https://quay.example"]}`:                          ReasonInvalidRestriction,
		"imageRegistries: {allowed: [quay.example/team]}":                               ReasonInvalidRestriction,
		"imageRegistries: {allowed: [library]}":                                         ReasonInvalidRestriction,
		`serviceAccounts: {denied: [""]}`:                                               ReasonInvalidRestriction,
		"hostValidationConfig: {allowed: [Shop.example]}":                               ReasonInvalidRestriction,
		`hostValidationConfig: {allowedRegex: "("}`:                                     ReasonInvalidRestriction,
		`hostValidationConfig: {allowedRegex: "a{1000}b{1000}c{1000}"}`:                 ReasonInvalidRestriction,
		"hostValidationConfig: {allowedRegex: " + strings.Repeat("a", 513) + "}":        ReasonInvalidRestriction,
		"storageClasses: {allowed: [" + strings.Join(numbered("c%d", 101), ", ") + "]}": ReasonTooLarge,
	} {
		compiled := Compile(atlas(t, dev+spec, ""))
		NewWithT(t).Expect(reasonsOf(compiled.Diagnostics)).To(ConsistOf(reason), spec)
		NewWithT(t).Expect(compiled.Renderable()).To(BeTrue())
	}
}

// waitingFor returns the kinds of the objects that need a key.
func waitingFor(out Rendered, key work.Key) (kinds []string) {
	for _, object := range out.Objects {
		if slices.Contains(object.Needs, key) {
			kinds = append(kinds, object.Key().Kind)
		}
	}
	return slices.Compact(kinds)
}

func TestNewMembersWaitWhereRestrictionsCannotHold(t *testing.T) {
	const hosts, current = "hostValidationConfig: {allowed: [a.example]}", "observedGeneration: 1, podSecurity: {}, restrictions: {}"
	oldAgent, olderOpenShift := clusterFrom(t, "observedGeneration: 1, podSecurity: {}"), clusterFrom(t, current)
	olderOpenShift.OpenShift = true
	newerOpenShift := olderOpenShift
	newerOpenShift.ProjectServer.RunsPolicies = true
	tooMany := "serviceAccounts: {denied: [" + strings.Join(numbered("a%d", 101), ", ") + "]}"
	for name, c := range map[string]struct {
		spec, config string
		cluster      ClusterInput
		waits        bool
		failure      string
	}{
		"a current agent":                  {spec: hosts, cluster: clusterFrom(t, current)},
		"an old agent":                     {spec: hosts, cluster: oldAgent, waits: true, failure: "too old"},
		"an old agent and a maximum":       {spec: "namespacePolicy: {max: 1}", cluster: oldAgent, waits: true, failure: "too old"},
		"an old agent and no restriction":  {cluster: oldAgent},
		"Routes that no policy sees":       {spec: hosts, cluster: olderOpenShift, waits: true, failure: "Routes before 4.18"},
		"Routes that a policy sees":        {spec: hosts, cluster: newerOpenShift},
		"unreported NetworkPolicies":       {config: isolating, cluster: clusterFrom(t, current), waits: true},
		"more denied accounts than it can": {spec: tooMany, cluster: clusterFrom(t, current), waits: true},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			compiled := Compile(atlas(t, withOwner+"argocd: {}, "+c.spec, argo+c.config))
			out := compiled.Render(c.cluster)
			if c.waits {
				g.Expect(waitingFor(out, restrictionsKey)).To(ConsistOf("AppProject", "ClusterRoleBinding", "RoleBinding"))
				g.Expect(len(out.Failures)+len(out.Waits)+len(compiled.Faults)).To(Equal(1), "the tenant must not be ready")
			} else {
				g.Expect(waitingFor(out, restrictionsKey)).To(BeEmpty())
			}
			if c.failure == "" {
				g.Expect(out.Failures).To(BeEmpty())
			} else {
				g.Expect(out.Failures).To(ConsistOf(HaveField("Message", ContainSubstring(c.failure))))
			}
		})
	}
}

func TestAccessAwaitsWhatTheGuardEnforces(t *testing.T) {
	g := NewWithT(t)
	in := atlas(t, withOwner+"argocd: {}, serviceAccounts: {denied: [a]}, namespacePolicy: {requirePrefix: true}", argo+isolating)
	var enforced []string
	for _, object := range guardOf(in).objects() {
		enforced = append(enforced, protocol.SplitList(object.Manifest.GetAnnotations()[protocol.EnforcesAnnotation])...)
	}
	awaited := map[string][]string{}
	for _, object := range Compile(in).Render(ClusterInput{}).Objects {
		awaited[object.Key().Kind] = protocol.SplitList(object.Manifest.GetAnnotations()[protocol.AwaitsAnnotation])
	}
	g.Expect(enforced).To(HaveLen(3))
	g.Expect(slices.Concat(awaited["Namespace"], awaited["ClusterRole"])).To(ConsistOf(enforced))
	g.Expect(awaited["AppProject"]).To(Equal(awaited["Namespace"]))
	g.Expect(Compile(in).GuardDigest()).NotTo(Equal(Compile(atlas(t, withOwner, argo+isolating)).GuardDigest()))
}

func TestClassesAreReadableAndAvailable(t *testing.T) {
	g := NewWithT(t)
	const members = "editors: {users: [eddie]}, viewers: {users: [%s]}, "
	compiled := Compile(atlas(t, fmt.Sprintf(members, "vera")+
		`storageClasses: {allowed: [fast, "", cheap]}, ingressClasses: {allowed: [""]}, podPriorityClasses: {}`, ""))
	out := compiled.Render(ClusterInput{})
	role, binding := ofKind(out, "ClusterRole")[0], ofKind(out, "ClusterRoleBinding")[0]
	const rule = `{"apiGroups":[%q],%s"resources":[%q],"verbs":["get","list","watch"]}`
	storage := func(names string) string {
		return fmt.Sprintf(rule, "storage.k8s.io", `"resourceNames":[`+names+`],`, "storageclasses")
	}
	g.Expect(text.JSON(role.Object["rules"])).To(MatchJSON("[" + fmt.Sprintf(rule, "scheduling.k8s.io", "", "priorityclasses") + "," + storage(`"cheap","fast"`) + "]"))
	g.Expect(access(binding)).To(ConsistOf(HaveSuffix("eddie"), HaveSuffix("vera")))

	g.Expect(compiled.ReportSpec().Restrictions.Classes).To(ConsistOf("priorityclasses"))
	available := compiled.AvailableClasses([]map[string][]string{{"priorityclasses": {"low", protocol.AgentName}}, nil, {"priorityclasses": {"high", "low"}}})
	g.Expect(available).To(Equal(*flow[v1beta2.ClassesStatus](t, `storageClasses: {available: [{name: cheap}, {name: fast}]},
		ingressClasses: {}, podPriorityClasses: {available: [{name: high}, {name: low}]}`)))

	narrow := Compile(atlas(t, fmt.Sprintf(members, "nina")+"storageClasses: {allowed: [fast, new]}", "")).NarrowFunc(nil, nil)
	g.Expect(text.JSON(narrow(role).Object["rules"])).To(MatchJSON("[" + storage(`"fast"`) + "]"))
	g.Expect(access(narrow(binding))).To(ConsistOf(HaveSuffix("eddie")))
	g.Expect(compiled.NarrowFunc(nil, nil)(role)).To(BeNil())
}

func TestIsolationIsLeftOutWhereItWouldOpenANamespace(t *testing.T) {
	g := NewWithT(t)
	const ours, theirs = "atlas-dev/" + protocol.IsolationPolicy, "atlas-dev/own"
	render := func(templatePolicy, report string) Rendered {
		in := atlas(t, withOwner, isolating)
		if templatePolicy != "" {
			in = atlas(t, withOwner+"templateInstances: [{spec: {template: network}}]", isolating)
			in.Templates["network"] = templateFrom(t, "resources: {manifests: [{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, "+
				"metadata: {name: own}, spec: {"+templatePolicy+"}}]}")
		}
		return Compile(in).Render(clusterFrom(t, "observedGeneration: 1, podSecurity: {}, restrictions: {"+report+"}"))
	}
	isolated := render("", "isolation: {}")
	g.Expect(text.JSON(fieldOf(ofKind(isolated, "NetworkPolicy")[0], "spec", "ingress"))).To(MatchJSON(`[{"from": [
		{"namespaceSelector": {"matchLabels": {"stakater.com/tenant": "atlas"}}},
		{"namespaceSelector": {"matchExpressions": [{"key": "stakater.com/tenant", "operator": "DoesNotExist"}]}}]}]`))
	g.Expect(waitingFor(isolated, isolationKey("atlas-dev"))).To(ConsistOf("RoleBinding"))
	g.Expect(pathsOf(render("", "isolation: {closed: [atlas-dev]}"), "NetworkPolicy")).To(BeEmpty())
	g.Expect(render("", "isolation: {closed: [atlas-dev, released]}").Warnings).To(ConsistOf(HaveSuffix("own pods: atlas-dev")))

	closedByTemplate := render("podSelector: {}", "isolation: {}")
	g.Expect(pathsOf(closedByTemplate, "NetworkPolicy")).To(ConsistOf(theirs))
	g.Expect(waitingFor(closedByTemplate, work.Object{Manifest: ofKind(closedByTemplate, "NetworkPolicy")[0]}.Key())).To(ConsistOf("RoleBinding"))
	g.Expect(pathsOf(render("podSelector: {}", "isolation: {loosened: [atlas-dev]}"), "NetworkPolicy")).To(ConsistOf(ours, theirs))
	for _, partial := range []string{"podSelector: {}, policyTypes: [Egress]", "podSelector: {matchLabels: {app: db}}"} {
		g.Expect(pathsOf(render(partial, "isolation: {}"), "NetworkPolicy")).To(ConsistOf(ours, theirs), partial)
	}
	g.Expect(render("", "isolation: {widened: [atlas-dev/db], widenedCount: 3}").Warnings).To(ConsistOf(ContainSubstring("atlas-dev/db, and 2 more")))

	g.Expect(pathsOf(render("", ""), "NetworkPolicy")).To(BeEmpty(), "it is not added without a report")
	unreported := withDelivered(isolated, false)
	unreported.Report.ObservedGeneration = 1
	g.Expect(pathsOf(Compile(atlas(t, withOwner, isolating)).Render(unreported), "NetworkPolicy")).To(ConsistOf(ours), "nor is it withdrawn")
}

func TestANamespacePastTheMaximumDoesNotJoin(t *testing.T) {
	g := NewWithT(t)
	limitedTo := func(limit int) *Compiled {
		return Compile(atlas(t, dev+fmt.Sprintf("namespacePolicy: {max: %d}", limit), ""))
	}
	const others = "{name: c, uid: c}, {name: old, uid: o, origin: joined}, {name: gone, uid: g, origin: released}"
	cluster := clusterFrom(t, "namespaces: [{name: b, uid: b}, "+others+"]")
	g.Expect(limitedTo(3).CountNamespaces(cluster.Report.Namespaces)).To(Equal(4))
	out := limitedTo(3).Render(cluster)
	g.Expect(pathsOf(out, "Namespace")).To(ConsistOf("atlas-dev", "old", "b"))
	g.Expect(out.Warnings).To(ConsistOf(ContainSubstring("spec.namespacePolicy.max is 3: c;")))
	g.Expect(pathsOf(limitedTo(0).Render(cluster), "Namespace")).To(ConsistOf("atlas-dev", "old"))

	later := clusterFrom(t, "namespaces: [{name: a, uid: a}, {name: b, uid: b}, "+others+"]")
	later.Delivered = withDelivered(out, false).Delivered
	g.Expect(pathsOf(limitedTo(3).Render(later), "Namespace")).To(ConsistOf("atlas-dev", "old", "b"), "b may have joined by now")
}

func TestARestrictionIsTightenedInATenantThatIsOverItsBudget(t *testing.T) {
	g := NewWithT(t)
	namespaces := "namespaces: {withTenantPrefix: [" + strings.Join(numbered("n%d", 200), ", ") + "]}, "
	before := Compile(atlas(t, namespaces+"imageRegistries: {allowed: [quay.example, old.example]}", "")).Render(ClusterInput{})
	large := "commonMetadata: {annotations: {notes: " + strings.Repeat("x", 100<<10) + "}}, "
	out := Compile(atlas(t, namespaces+large+"imageRegistries: {allowed: [quay.example]}", "")).Render(withDelivered(before, false))
	g.Expect(refusalsOf(out)).To(ContainElement(HaveSuffix(ReasonTooLarge)))
	for _, namespace := range ofKind(out, "Namespace") {
		g.Expect(protocol.RestrictionsOn(namespace)).To(ConsistOf(`"quay.example"`), namespace.GetName())
	}
}
