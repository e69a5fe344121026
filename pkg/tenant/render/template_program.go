package render

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/api/tenantoperator/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/hub/gotemplate"
	"github.com/fleetward/fleetward/internal/hub/lint"
)

// This file runs a Template's gotemplate for one namespace. What it prints is then treated as the other manifests are.

const (
	programField = "resources.gotemplate"
	// maxRenderSteps limits all the runs of one tenant on one cluster, and so the delay of the tenant's revocations.
	maxRenderSteps = 10_000_000
)

var errOutOfSteps = fmt.Errorf("%w for all of the tenant's namespaces; make it simpler, or split the tenant", gotemplate.ErrTooMuchWork)

// parseProgram parses a Template's gotemplate, which may be empty.
func (t *Template) parseProgram(source string) {
	t.programSource = source
	if source == "" {
		return
	}
	var err error
	t.program, err = gotemplate.Parse(source)
	if err != nil {
		t.Faultf(programField, ReasonInvalidTemplate, "%v", err)
	}
}

// stepBudget shares maxRenderSteps among the instances that have a gotemplate. Half is divided evenly, so that no
// instance can starve another, and the other half goes to whichever needs more.
type stepBudget struct {
	own    map[*instance]int
	common int
	// stopped has the error of each instance that has run out of steps. It is not run for further namespaces.
	stopped map[*instance]error
	// chartBytes counts the output of each instance's chart that has been read, which takes time as steps do.
	chartBytes map[*instance]int
}

func newStepBudget(instances []*instance) *stepBudget {
	withProgram := slices.DeleteFunc(slices.Clone(instances), func(in *instance) bool { return !in.hasProgram() })
	b := &stepBudget{own: map[*instance]int{}, common: maxRenderSteps / 2, stopped: map[*instance]error{}, chartBytes: map[*instance]int{}}
	for _, in := range withProgram {
		b.own[in] = maxRenderSteps / 2 / len(withProgram)
	}
	return b
}

func (in *instance) hasProgram() bool { return in.template != nil && in.template.program != nil }

// run runs an instance's gotemplate for a namespace. Even with an error, it returns the documents that could be read.
func (b *stepBudget) run(in *instance, namespace string) ([]map[string]any, error) {
	if b.stopped[in] != nil {
		return nil, b.stopped[in]
	}
	allowed := min(gotemplate.MaxSteps, b.own[in]+b.common)
	output, err := in.template.program.Run(withNamespace(in.values, namespace), allowed)
	fromOwn := min(output.Steps, b.own[in])
	b.own[in] -= fromOwn
	b.common -= output.Steps - fromOwn
	if !errors.Is(err, gotemplate.ErrTooMuchWork) {
		return output.Documents, err
	}
	if allowed < gotemplate.MaxSteps {
		err = errOutOfSteps
	}
	b.stopped[in] = err
	return output.Documents, err
}

// withNamespace returns an instance's values together with the built-in parameters that name the namespace.
func withNamespace(values map[string]string, namespace string) map[string]string {
	all := map[string]string{namespaceParameter: namespace, upperNamespaceParameter: namespace}
	maps.Copy(all, values)
	all[namespaceParameter] = namespace
	return all
}

// expansion is an instance as it is in one namespace: its Template's manifests include what its gotemplate and
// its chart have printed.
type expansion struct {
	*instance
	// err says why the instance cannot be used there. The manifests are then those that could be read. Only they keep
	// their access, since a mistake in the gotemplate must not hold up a revocation that came with it.
	err error
}

// expand adds what an instance's gotemplate and chart print for the namespace, unless it has done so already.
func (a *allowance) expand(in *instance) expansion {
	if !in.hasProgram() && !in.hasChart() {
		return expansion{instance: in}
	}
	expanded, known := a.expansions[in]
	if known {
		return expanded
	}
	template, copied := *in.template, *in
	var ofProgram, ofChart []*unstructured.Unstructured
	var programErr, chartErr error
	if in.hasProgram() {
		ofProgram, programErr = a.expandProgram(in)
	}
	if in.hasChart() {
		copied.chart, ofChart, chartErr = a.expandChart(in)
	}
	template.manifests = slices.Concat(template.manifests, ofProgram, ofChart)
	copied.template, copied.printed = &template, sets.New(ofProgram...).Insert(ofChart...)
	a.expansions[in] = expansion{instance: &copied, err: cmp.Or(programErr, chartErr)}
	return a.expansions[in]
}

// expandProgram runs an instance's gotemplate. Even with an error, it returns the manifests that could be read.
func (a *allowance) expandProgram(in *instance) ([]*unstructured.Unstructured, error) {
	documents, err := a.steps.run(in, a.namespace)
	var found Diagnostics
	printed := found.checkPrinted(documents)
	if err == nil && len(found.Faults) > 0 {
		err = fmt.Errorf("%s: %s", found.Faults[0].Field, found.Faults[0].Message)
	} else if err != nil {
		err = fmt.Errorf("%s: %w", programField, err)
	}
	return printed, err
}

// checkPrinted tidies and checks the objects that a gotemplate has printed.
func (d *Diagnostics) checkPrinted(documents []map[string]any) []*unstructured.Unstructured {
	var manifests []*unstructured.Unstructured
	for i, document := range documents {
		manifest := &unstructured.Unstructured{Object: document}
		d.checkPrintedManifest(printedField(i), manifest)
		manifests = append(manifests, manifest)
	}
	return manifests
}

// checkPrintedManifest tidies and checks one printed object, and reports whether it has the form of a manifest.
func (d *Diagnostics) checkPrintedManifest(field string, manifest *unstructured.Unstructured) bool {
	d.tidyManifest(field, manifest)
	problem := manifestProblem(manifest)
	if problem != "" {
		d.Faultf(field, ReasonInvalidTemplate, "%s", problem)
		return false
	}
	d.checkKind(field, manifest.GroupVersionKind())
	return true
}

// printedField names one of the objects that a gotemplate has printed, as if they were a list.
func printedField(i int) string { return lint.Item(programField, i) }

// fieldOfManifest returns the path, for messages, of one of the manifests of an instance that may have been expanded.
func (in *instance) fieldOfManifest(i int) string {
	if in.chart.made(in.template.manifests[i]) {
		return chartObjectField(in.template.manifests[i])
	}
	written := len(in.template.manifests) - in.printed.Len()
	if i < written {
		return lint.Item("resources.manifests", i)
	}
	return printedField(i - written)
}

// mistakesInProgram warns of the parameters that the gotemplate reads and the Template does not declare. It also adds
// the parameters that the gotemplate may read to the set used.
func (t *Template) mistakesInProgram(found *lint.Findings, used sets.Set[string]) {
	if t.program == nil {
		return
	}
	for _, parameter := range t.parameters {
		if strings.Contains(t.programSource, parameter.Name) {
			used.Insert(parameter.Name)
		}
	}
	for _, name := range t.program.Parameters() {
		if !hasBuiltInValue(name) && t.validations[name] == nil {
			found.LikelyMistake(programField, ".%s is not among the parameters, so it has no value unless an instance gives it%s",
				name, lint.DidYouMean(lint.Closest(name, sortedKeys(t.validations))))
		}
	}
}

// tryProgram runs the gotemplate with the parameters' defaults, and warns of what goes wrong. That is no fault, since
// it may go well with an instance's own values.
func (t *Template) tryProgram(d *Diagnostics) {
	isRequired := func(parameter v1alpha1.Parameter) bool { return parameter.Required }
	if t.program == nil || len(t.Faults) > 0 || slices.ContainsFunc(t.parameters, isRequired) {
		return
	}
	const tenant, namespace = "example", "example-dev"
	values := withTenant(valuesOf(t, &v1beta2.TemplateInstance{}), tenant)
	output, err := t.program.Run(withNamespace(values, namespace), gotemplate.MaxSteps)
	warn := func(format string, args ...any) {
		d.warnAs(lint.ReasonLikelyMistake, "%s: in a trial with the parameters' defaults, %s", programField, fmt.Sprintf(format, args...))
	}
	if err != nil {
		warn("%v", err)
	}
	var checked Diagnostics
	var found lint.Findings
	for i, manifest := range checked.checkPrinted(firstOf(output.Documents, maxIncluded)) {
		if len(checked.Faults) == 0 {
			found.Manifest(printedField(i), manifest)
		}
	}
	for _, fault := range checked.Faults {
		warn("%s: %s", fault.Field, fault.Message)
	}
	for _, finding := range found {
		warn("%s: %s", finding.Field, finding.Message)
	}
	for _, warning := range checked.Warnings {
		warn("%s", warning)
	}
}
