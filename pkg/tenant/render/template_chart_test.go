package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	templatesv1alpha1 "github.com/fleetward/fleetward/api/templates/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/chart"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/work"
)

const (
	kitRepository = "name: kit, repoUrl: 'https://charts.example', version: 1.0.0"
	withSecrets   = ", username: {name: s, key: u}, password: {name: s, key: p}"
	syncedChart   = "{spec: {template: kit, sync: true}}"
)

func helmOf(repository, more string) string {
	return "helm: {releaseName: cache, chart: {repository: {" + repository + "}}, " + more + "}"
}

// chartFor is a Template whose chart binds some users, and whose own manifest binds another.
func chartFor(users, byManifest string) string {
	return "parameters: [{name: USER, value: pat}], resources: {manifests: [" + viewersBinding("own", byManifest) + "], " +
		helmOf(kitRepository, "values: 'users: ["+users+"]'") + "}"
}

func outputOf(manifests ...string) chart.Result {
	result := chart.Result{State: chart.Rendered}
	for _, manifest := range manifests {
		encoded, _ := yaml.YAMLToJSON([]byte(manifest))
		result.Output.Objects = append(result.Output.Objects, encoded)
	}
	return result
}

// teamChart stands in for a chart that makes a policy, an account, and a binding for the value users.
func teamChart(release *chart.Release) chart.Result {
	var values struct{ Users []string }
	_ = json.Unmarshal(release.Values, &values)
	return outputOf(denyAll, viewersBinding("team-"+values.Users[0], values.Users...),
		"{apiVersion: v1, kind: ServiceAccount, metadata: {name: app, annotations: {}, labels: {n: 1}}}")
}

func always(state chart.State) chart.Lookup {
	return func(*chart.Release) chart.Result { return chart.Result{State: state, Problem: "is in trouble"} }
}

func renderWith(from Input, lookup chart.Lookup, cluster ClusterInput) Rendered {
	return Compile(from).WithCharts(Charts{Lookup: lookup}).Render(cluster)
}

func usersIn(out Rendered) string {
	var users []string
	for _, line := range accessIn(out) {
		users = append(users, strings.Fields(line)[2])
	}
	slices.Sort(users)
	return strings.Join(users, " ")
}

func TestAFaultInHelmIsNamed(t *testing.T) {
	for helm, want := range map[string]string{
		helmOf("name: kit, repoUrl: 'oci://r.example'", ""):                                  "version it must be one exact version",
		helmOf(strings.Replace(kitRepository, "1.0.0", "'^1.0.0'", 1), ""):                   "version it must be one exact version",
		helmOf(strings.Replace(kitRepository, "https", "file", 1), ""):                       "repoUrl it must be an address",
		helmOf(strings.Replace(kitRepository, "//", "//ann:hunter2@", 1), ""):                "put credentials into a Secret",
		helmOf(strings.Replace(kitRepository, "https", "http", 1)+withSecrets, ""):           "not sent over plain HTTP",
		helmOf(strings.Replace(kitRepository, "example", "example${P}", 1)+withSecrets, ""):  "its host cannot have a parameter",
		helmOf(strings.Replace(kitRepository, "kit", "../kit", 1), ""):                       "it must be the chart's name",
		helmOf(kitRepository+strings.Replace(withSecrets, "name: s", "name: '${P}'", 1), ""): "username it must name a key of a Secret",
		helmOf(kitRepository+", password: {name: s, key: p}", ""):                            "both a username and a password",
		helmOf(kitRepository+", caBundle: x", ""):                                            "no certificate",
		helmOf(kitRepository+", digest: x", ""):                                              "64 hexadecimal digits",
		helmOf(kitRepository, "values: '[a]'"):                                               "values it is no map",
		helmOf(kitRepository, `values: "a: 1\n---\nb: 2"`):                                   "more than one document",
		helmOf(kitRepository, "values: 'a: "+strings.Repeat("x", maxValuesBytes)+"'"):        "over 128 KiB",
		helmOf(kitRepository, "setValues: [{name: '${P}'}]"):                                 "setValues[0].name",
	} {
		faults := fmt.Sprint(templateFrom(t, "resources: {"+helm+"}").Faults)
		NewWithT(t).Expect(strings.ReplaceAll(faults, " InvalidTemplate", "")).To(And(ContainSubstring(want), Not(ContainSubstring("hunter2"))))
	}
}

func TestParametersGoIntoAReleaseAsText(t *testing.T) {
	g := NewWithT(t)
	kit := `parameters: [{name: P, value: "x,\nb: {c=d}"}, {name: "N", value: 3}, {name: V, value: 2.0.0}, {name: Z, value: "null"}], resources: {` +
		helmOf(strings.Replace(kitRepository, "1.0.0", "'${V}'", 1), `values: "a: ${P}\ncount: ${{N}}\nin: ${tenant}/${namespace}",
			setValues: [{name: list, value: "{${P},y}"}, {name: count, value: "${N}", forceString: true}, {name: z, value: "${Z}"}]`) + "}"
	var asked *chart.Release
	from := withTemplate(t, syncedChart, kit)
	g.Expect(from.Templates["kit"].Warnings).To(BeEmpty())
	renderWith(from, func(release *chart.Release) chart.Result {
		asked = release
		return outputOf()
	}, ClusterInput{KubeVersion: "v1.33.4-gke.12", OpenShift: true})

	g.Expect(asked).To(BeComparableTo(&chart.Release{
		Source: chart.Source{URL: "https://charts.example", Name: "kit", Version: "2.0.0"}, Name: "cache", Namespace: "atlas-dev",
		Values: json.RawMessage(`{"a":"x,\nb: {c=d}","count":3,"in":"atlas/atlas-dev"}`),
		Settings: []chart.Setting{
			{Assignment: "list={x\\,\nb: \\{c\\=d\\},y}"}, {Assignment: "count=3", IsText: true}, {Assignment: "z=null", IsText: true},
		},
		Platform: chart.Platform{KubeVersion: "1.33.4", OpenShift: true},
	}))

	ranged := withTemplate(t, "{spec: {template: kit, parameters: [{name: V, value: 2.x}]}}", kit)
	g.Expect(renderWith(ranged, teamChart, ClusterInput{}).Refused).To(ConsistOf(HaveField("Message", ContainSubstring("exact version"))))
}

func TestAChartsObjectsFollowTheRulesOfManifests(t *testing.T) {
	for manifest, says := range map[string]string{
		"{apiVersion: v1, kind: Namespace, metadata: {name: x}}":                                       "resources.helm (Namespace x): a Namespace is cluster-scoped",
		"{apiVersion: v1, kind: Secret, metadata: {name: x, namespace: z}}":                            "resources.helm (Secret x): it names the namespace z",
		"{apiVersion: v1, kind: Secret, metadata: {name: x, annotations: {fleetward.io/chart: mine}}}": "is Fleetward's to set",
	} {
		g := NewWithT(t)
		lookup := func(*chart.Release) chart.Result { return outputOf(denyAll, manifest) }
		out := renderWith(withTemplate(t, syncedChart, chartFor("bob", "mia")), lookup, ClusterInput{})
		g.Expect(out.Refused).To(ConsistOf(HaveField("Message", ContainSubstring(says))))
		g.Expect(pathsOf(out, "NetworkPolicy")).To(BeEmpty())
	}
}

func TestARenderReadsOnlySoMuchOfAChart(t *testing.T) {
	from, lookups := withTemplate(t, syncedChart, chartFor("bob", "mia")), 0
	from.Tenant.Spec.Namespaces.WithTenantPrefix = numbered("n%02d", 20)
	large := []byte(`{"kind": "Unnamed"` + strings.Repeat(" ", 4<<20) + `}`)
	out := renderWith(from, func(*chart.Release) chart.Result {
		lookups++
		return chart.Result{State: chart.Rendered, Output: chart.Output{Objects: []json.RawMessage{large}}}
	}, ClusterInput{})
	NewWithT(t).Expect(lookups).To(Equal(8))
	NewWithT(t).Expect(out.Refused).To(ContainElement(HaveField("Message", ContainSubstring("over 32 MiB"))))
}

func TestTheWorksStandInForAChartThatIsNotAtHand(t *testing.T) {
	for _, instance := range []string{syncedChart, "{spec: {template: kit}}"} {
		g, from := NewWithT(t), withTemplate(t, instance, chartFor("bob, cy", "mia"))
		before := renderWith(from, teamChart, ClusterInput{KubeVersion: "1.33.1"})
		if instance != syncedChart {
			from = withTemplate(t, instance, chartFor("bob, cy, late", "mia"))
			before = renderWith(from, teamChart, withDelivered(before, false))
		}
		g.Expect(usersIn(before)).To(Equal("ann bob cy mia"))
		for _, state := range []chart.State{chart.Pending, chart.Unavailable} {
			out := renderWith(from, always(state), withDelivered(before, false))
			g.Expect(text.JSON(ofKind(out, "ServiceAccount"))).To(Equal(text.JSON(ofKind(before, "ServiceAccount"))))
			g.Expect(usersIn(out)).To(Equal("ann bob cy mia"))
			g.Expect(out.Refused).To(BeEmpty())
			g.Expect(out.Waits).To(BeEmpty())
			g.Expect(out.PrunePolicy.Keep).To(BeEmpty())
			warns := len(out.Warnings) > 0
			g.Expect(warns).To(Equal(state == chart.Unavailable))
		}

		// Works that lack an object, or in which one was narrowed, are not the chart's output.
		before.RemoveAccess()
		g.Expect(refusalsOf(renderWith(from, always(chart.Unavailable), withDelivered(before, false)))).To(ConsistOf("atlas-dev ChartUnavailable"))
	}
}

func TestAChartThatIsNotAtHandHoldsUpNoRevocation(t *testing.T) {
	const ofZoe = "{spec: {template: kit, sync: true, parameters: [{name: USER, value: zoe}]}}"
	kit := chartFor(`"${USER}", cy`, "mia")
	for name, c := range map[string]struct {
		instances, kit string
		state          chart.State
		users, status  string
	}{
		"an instance goes":          {syncedChart, kit, chart.Pending, "cy mia pat", ""},
		"all instances go":          {"", kit, chart.Unavailable, "", ""},
		"a manifest is edited":      {syncedChart, chartFor(`"${USER}", cy`, "new"), chart.Unavailable, "cy new pat", ""},
		"helm goes":                 {syncedChart, "resources: {manifests: [" + denyAll + "]}", chart.Unavailable, "", ""},
		"the version is raised":     {syncedChart, strings.Replace(kit, "1.0.0", "2.0.0", 1), chart.Unavailable, "cy mia pat", "ChartUnavailable"},
		"values, repository down":   {syncedChart, chartFor("pat", "mia"), chart.Unavailable, "mia", "ChartUnavailable"},
		"values that are refused":   {syncedChart, chartFor("pat", "mia"), chart.Refused, "mia", "InvalidTemplate"},
		"values that do not parse":  {syncedChart, chartFor("[", "mia"), chart.Pending, "mia", ""},
		"values, about to be known": {syncedChart, chartFor("pat", "new"), chart.Pending, "cy pat", "Progressing"},
	} {
		g := NewWithT(t)
		before := renderWith(withTemplate(t, syncedChart+", "+ofZoe, kit), teamChart, ClusterInput{})
		g.Expect(usersIn(before)).To(Equal("ann cy cy mia pat zoe"))
		from := withTemplate(t, c.instances, c.kit)
		from.Tenant.Spec.Owners.Users = nil
		out := renderWith(from, always(c.state), withDelivered(before, false))

		g.Expect(usersIn(out)).To(Equal(c.users), name)
		hasPolicy := len(pathsOf(out, "NetworkPolicy")) > 0
		g.Expect(hasPolicy).To(Equal(c.instances != ""), name)
		status := ""
		for _, problem := range out.Waits {
			status += problem.Reason
		}
		for _, refused := range out.Refused {
			status += refused.Reason
		}
		g.Expect(status).To(Equal(c.status), name)
	}
}

func TestNarrowingKnowsAChartsAccess(t *testing.T) {
	g := NewWithT(t)
	before := renderWith(withTemplate(t, syncedChart, chartFor("bob, cy", "mia")), teamChart, ClusterInput{KubeVersion: "1.33.1"})
	narrowed := func(users string, lookup chart.Lookup) string {
		narrow := Compile(withTemplate(t, syncedChart, chartFor(users, "mia"))).WithCharts(Charts{Lookup: lookup}).NarrowFunc(nil, deliveredOf(before))
		var out Rendered
		for _, object := range before.Objects {
			out.Objects = append(out.Objects, work.Object{Manifest: cmp.Or(narrow(object.Manifest), object.Manifest)})
		}
		return usersIn(out)
	}
	g.Expect(narrowed("bob, cy", always(chart.Unavailable))).To(Equal("ann bob cy mia"))
	g.Expect(narrowed("bob, new", teamChart)).To(Equal("ann bob mia"))
	g.Expect(narrowed("bob", always(chart.Unavailable))).To(Equal("ann mia"))
}

func TestAClusterInstanceSaysWhyItLacksItsChart(t *testing.T) {
	g, from := NewWithT(t), withTemplate(t, "", chartFor("bob", "mia"))
	source := flow[templatesv1alpha1.ClusterTemplateInstance](t, "metadata: {name: all}, spec: {template: kit, sync: true}")
	from.ClusterInstances = []*ClusterInstance{CheckClusterInstance(source, from.Templates["kit"])}
	outcome := func(lookup chart.Lookup) *InstanceOutcome {
		return renderWith(from, lookup, ClusterInput{}).ClusterInstances["all"]
	}

	g.Expect(outcome(always(chart.Pending)).Waits).To(ConsistOf(HaveField("Message", HavePrefix("the chart kit 1.0.0"))))
	g.Expect(outcome(always(chart.Unavailable)).Failures).To(ConsistOf(HaveField("Reason", ReasonChartUnavailable)))
	g.Expect(outcome(teamChart).Keys).To(HaveLen(4))
}

func TestAChartsLikelyMistakesAreNamed(t *testing.T) {
	for kit, want := range map[string]string{
		"parameters: [{name: SIZE}], resources: {" + helmOf(kitRepository, "") + "}":                                   "no manifest uses ${SIZE}",
		"resources: {" + helmOf(kitRepository, "values: 'a: ${SIZE}'") + "}":                                           "${SIZE} is not among the parameters",
		"parameters: [{name: TLS, value: 'false'}], resources: {" + helmOf(kitRepository, "values: 'a: ${TLS}'") + "}": "write ${{TLS}}",
	} {
		NewWithT(t).Expect(templateFrom(t, kit).Warnings).To(ConsistOf(ContainSubstring(want)))
	}
}
