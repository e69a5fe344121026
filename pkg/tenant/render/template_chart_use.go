package render

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/api/tenantoperator/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/hub/chart"
	"github.com/fleetward/fleetward/internal/hub/lint"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/work"
)

// ReasonChartUnavailable is for a chart that cannot be fetched or rendered just now.
const ReasonChartUnavailable = "ChartUnavailable"

// maxChartBytes limits the output that one render reads of one instance's chart. Output that has a fault does not count
// toward the tenant's size, so without this it could delay the tenant's revocations for long.
const maxChartBytes = 2 * maxBytes

var errTooMuchOutput = fmt.Errorf("%s: its output for all of the tenant's namespaces is over %d MiB", chartField, maxChartBytes>>20)

// Charts is where a render gets the output of Templates' charts.
type Charts struct {
	// Lookup may be nil. Only what the works have of a chart is then known.
	Lookup chart.Lookup
	// Predicts is set by the plugin. It does not ask for an output that the works have. And since the hub may be able to
	// fetch a chart that the plugin cannot, it then takes no access away, and lists the chart in Rendered.UnknownCharts.
	Predicts bool
}

func (c Charts) lookUp(release *chart.Release) chart.Result {
	if c.Lookup == nil {
		return chart.Result{State: chart.Skipped, Problem: "is not rendered: this command fetches no charts"}
	}
	return c.Lookup(release)
}

// WithCharts returns a copy whose renders get their charts from the given place.
func (c *Compiled) WithCharts(charts Charts) *Compiled {
	copied := *c
	copied.charts = charts
	return &copied
}

// chartUse is an instance's chart as it is in one namespace.
type chartUse struct {
	mark chartMark
	// manifests is nil unless the chart's output is known.
	manifests sets.Set[*unstructured.Unstructured]
	warnings  []string
	// isAwaited is set if the output will soon be known. isFirst is then set if the instance has no objects there yet.
	isAwaited, isFirst bool
}

func (use *chartUse) made(manifest *unstructured.Unstructured) bool {
	return use != nil && use.manifests.Has(manifest)
}

// missingOutput is the error of a chart that may yet be rendered with the same values.
type missingOutput struct {
	state            chart.State
	message, release string
}

func (e missingOutput) Error() string { return e.message }

func (in *instance) hasChart() bool { return in.template != nil && in.template.chart != nil }

// expandChart returns the objects of an instance's chart for the namespace. Even with an error, it returns those that
// could be read.
func (a *allowance) expandChart(in *instance) (*chartUse, []*unstructured.Unstructured, error) {
	release, err := in.template.chart.release(in.values, a.namespace, a.at.platformIn(a.namespace))
	use := &chartUse{mark: markOf(release)}
	// An instance that has a fault may have parameters that their validation refuses, so nothing is fetched for it.
	if err != nil || !in.usable {
		return use, nil, err
	}
	if a.steps.chartBytes[in] > maxChartBytes {
		return use, nil, errTooMuchOutput
	}
	inWorks := sync.OnceValue(func() []*unstructured.Unstructured {
		return deliveredOutput(a.at.deliveredIn(a.namespace), in.madeFor, use.mark.release)
	})
	if a.charts.Predicts && inWorks() != nil {
		return use, use.take(inWorks()), nil
	}

	result := a.charts.lookUp(release)
	problem := problemOf(release, result)
	switch {
	case result.State == chart.Rendered:
		for _, object := range result.Output.Objects {
			a.steps.chartBytes[in] += len(object)
		}
		manifests, checked := checkOutput(result.Output, a.namespace)
		use.warnings = checked.Warnings
		if len(checked.Faults) > 0 {
			err = fmt.Errorf("%s: %s", checked.Faults[0].Field, checked.Faults[0].Message)
		}
		return use, use.take(manifests), err
	case result.State == chart.Refused:
		return use, nil, fmt.Errorf("%s: %s", chartField, problem)
	case inWorks() != nil:
		if result.State == chart.Unavailable {
			use.warnings = []string{"its objects are as they were last rendered, but " + problem}
		}
		return use, use.take(inWorks()), nil
	}
	use.isAwaited = result.State == chart.Pending || a.charts.Predicts
	use.isFirst = !slices.ContainsFunc(a.at.deliveredIn(a.namespace), func(object work.Delivered) bool {
		return madeForOf(object.Manifest) == in.madeFor
	})
	return use, nil, missingOutput{state: result.State, message: problem, release: use.mark.release}
}

func problemOf(release *chart.Release, result chart.Result) string {
	return release.Source.String() + " " + cmp.Or(result.Problem, "is being fetched and rendered")
}

// take notes the chart's output, and returns it.
func (use *chartUse) take(manifests []*unstructured.Unstructured) []*unstructured.Unstructured {
	use.manifests, use.mark.output = sets.New(manifests...), outputDigest(manifests)
	return manifests
}

// checkOutput tidies and checks a chart's objects. It leaves each as withoutMarks will find it in the works.
func checkOutput(output chart.Output, namespace string) ([]*unstructured.Unstructured, Diagnostics) {
	var found Diagnostics
	for _, warning := range output.Warnings {
		found.Warnf("%s", warning)
	}
	var manifests []*unstructured.Unstructured
	for _, encoded := range output.Objects {
		manifest := &unstructured.Unstructured{}
		_ = utiljson.Unmarshal(encoded, &manifest.Object) // One that stays empty is refused below, for having no kind.
		if found.checkPrintedManifest(chartObjectField(manifest), manifest) {
			quoteMetadata(manifest)
			manifest.SetNamespace(cmp.Or(manifest.GetNamespace(), namespace))
			manifest = withoutMarks(manifest)
		}
		manifests = append(manifests, manifest)
	}
	return manifests, found
}

// chartObjectField names one of a chart's objects where a message would have a field.
func chartObjectField(manifest *unstructured.Unstructured) string {
	return fmt.Sprintf("%s (%s %s)", chartField, manifest.GetKind(), manifest.GetName())
}

// chartGrants is the access that charts whose output is not known may keep, for one Template in one namespace.
type chartGrants struct {
	// settings has the digest of the settings of each such chart. What was rendered from the same ones stays, so a new
	// version that cannot be had changes nothing. Other settings may be a revocation.
	settings []string
	// awaited has the madeFor of the instances whose output will soon be known. Their access stays until then, so that an
	// edit leaves no gap. If one is new, it may be another under new parameters.
	awaited  []string
	anyIsNew bool
}

func (g *chartGrants) include(in *instance) {
	use := in.chart
	if use == nil || use.manifests != nil {
		return
	}
	g.settings = append(g.settings, use.mark.settings)
	if use.isAwaited {
		g.awaited = append(g.awaited, in.madeFor)
		g.anyIsNew = g.anyIsNew || use.isFirst
	}
}

// keeps reports whether a delivered role or binding stays as it is.
func (g *chartGrants) keeps(manifest *unstructured.Unstructured) bool {
	mark, isFromChart := chartMarkOn(manifest)
	isAwaited := g.anyIsNew || slices.Contains(g.awaited, madeForOf(manifest))
	return isFromChart && (isAwaited || slices.Contains(g.settings, mark.settings))
}

// UnknownChart is a chart whose output the plugin could not get.
type UnknownChart struct {
	// Instance is the instance's field, or names its ClusterTemplateInstance.
	Instance, Message string
	// WasTried is false if the plugin has not even tried.
	WasTried bool
	// Releases is a digest of all that was to be rendered.
	Releases string
}

// lackingChart is an instance that has no output of its chart in one namespace.
type lackingChart struct {
	*instance
	missingOutput
}

// noteLacking notes that an instance waits for its chart.
func (c *namespaceContents) noteLacking(in *instance, missing missingOutput) {
	c.lacking = append(c.lacking, lackingChart{in, missing})
	outcome := c.outcomes.of(in.clusterInstance)
	if missing.state == chart.Pending {
		outcome.Waits = append(outcome.Waits, work.Problem{Reason: work.ReasonProgressing, Message: missing.message})
	} else {
		c.fail(in, ReasonChartUnavailable, missing)
	}
}

// warnOfChart passes on the warnings about an instance's chart.
func (c *namespaceContents) warnOfChart(in *instance) {
	if in.chart == nil {
		return
	}
	outcome := c.outcomes.of(in.clusterInstance)
	for _, warning := range firstOf(in.chart.warnings, maxIncluded) {
		warning = fmt.Sprintf("%s: Template %s: %s", in.field, in.name, warning)
		c.warnings, outcome.Warnings = append(c.warnings, warning), append(outcome.Warnings, warning)
	}
}

// addLackingCharts says in the render which of one namespace's charts have no output.
func (r *renderer) addLackingCharts(c *namespaceContents) {
	for _, lacking := range c.lacking {
		message := fmt.Sprintf("%s, Template %s: %s", lacking.field, lacking.name, lacking.message)
		switch {
		case r.charts.Predicts:
			r.out.addUnknownChart(lacking)
		case lacking.state == chart.Pending:
			r.out.Waits = appendSome(r.out.Waits, work.Problem{Reason: work.ReasonProgressing, Message: message})
		default:
			r.refuse(c.ns.name, ReasonChartUnavailable, "%s", message)
		}
	}
}

func (r *Rendered) addUnknownChart(lacking lackingChart) {
	message := fmt.Sprintf("Template %s: %s", lacking.name, lacking.message)
	at := slices.IndexFunc(r.UnknownCharts, func(known UnknownChart) bool {
		return known.Instance == lacking.field && known.Message == message
	})
	if at < 0 {
		at = len(r.UnknownCharts)
		r.UnknownCharts = append(r.UnknownCharts,
			UnknownChart{Instance: lacking.field, Message: message, WasTried: lacking.state != chart.Skipped})
	}
	r.UnknownCharts[at].Releases = text.Hash(r.UnknownCharts[at].Releases, lacking.release)
}

// TryChart renders the chart with the parameters' defaults, and adds warnings of what goes wrong to the Template's own
// diagnostics. That is no fault, since it may go well with an instance's own values.
func (t *Template) TryChart(charts Charts, own *Diagnostics) {
	isRequired := func(parameter v1alpha1.Parameter) bool { return parameter.Required }
	if t.chart == nil || len(t.Faults) > 0 || slices.ContainsFunc(t.parameters, isRequired) {
		return
	}
	const tenant, namespace = "example", "example-dev"
	defaults := valuesOf(t, &v1beta2.TemplateInstance{})
	release, err := t.chart.release(withTenant(defaults, tenant), namespace, chart.Platform{KubeVersion: chart.DefaultKubeVersion})
	// If each tenant has a chart of its own, the trial's tenant has none.
	ofOther, _ := t.chart.release(withTenant(defaults, "other"), "other-dev", release.Platform)
	if ofOther.Source != release.Source {
		return
	}
	warn := func(reason, problem string) {
		own.warnAs(reason, "%s: in a trial with the parameters' defaults, %s", chartField, problem)
	}
	if err != nil {
		warn(lint.ReasonLikelyMistake, err.Error())
		return
	}
	result := charts.lookUp(release)
	switch result.State {
	case chart.Refused:
		warn(lint.ReasonLikelyMistake, problemOf(release, result))
	case chart.Unavailable, chart.Skipped:
		own.Warnf("%s: %s", chartField, problemOf(release, result))
	case chart.Rendered:
		_, checked := checkOutput(result.Output, namespace)
		for _, fault := range firstOf(checked.Faults, maxIncluded) {
			warn(lint.ReasonLikelyMistake, fault.Field+": "+fault.Message)
		}
		for _, warning := range firstOf(checked.Warnings, maxIncluded) {
			warn(lint.ReasonNeedsAttention, warning)
		}
	}
}
