package engine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	helmengine "helm.sh/helm/v4/pkg/engine"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/fleetward/fleetward/internal/hub/chart"
	"github.com/fleetward/fleetward/internal/hub/gotemplate"
)

// render does what helm template does. It runs in the child.
func render(packed []byte, release *chart.Release) (chart.Output, error) {
	archive.MaxDecompressedChartSize = maxUnpackedBytes
	first := &run{release: release}
	files, err := first.render(packed)
	if first.refusal != nil {
		// The notes can check the values, so they are rendered. But nobody gets them, so they need not be repeatable.
		first = &run{release: release, skipsNotes: true}
		files, err = first.render(packed)
	}
	if err != nil {
		return chart.Output{}, err
	}

	// The known causes of varying output are refused or mended. A second run is the net for any other.
	second := &run{release: release, skipsNotes: true}
	again, err := second.render(packed)
	if err != nil {
		return chart.Output{}, err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !isNotes(name) && files[name] != again[name] {
			return chart.Output{}, fmt.Errorf("its output is not repeatable: %s differs between two runs", name)
		}
	}
	return outputOf(files, first.chart)
}

// placeInTemplate matches a file and a line in one of Helm's errors.
var placeInTemplate = regexp.MustCompile(`[^\s:("]+:\d+`)

// run is one run of Helm's engine. A template can change its values, so each run loads its own.
type run struct {
	release    *chart.Release
	skipsNotes bool

	chart *helmchart.Chart
	// refusal is set once a template has called a function that is not repeatable.
	refusal error
}

// render returns the text of each template, by its path.
func (r *run) render(packed []byte) (map[string]string, error) {
	var err error
	r.chart, err = loader.LoadArchive(bytes.NewReader(packed))
	if err != nil {
		return nil, fmt.Errorf("its archive cannot be loaded: %w", err)
	}
	values, err := r.prepare()
	if err != nil {
		return nil, err
	}
	files, err := helmengine.Engine{CustomTemplateFuncs: r.functions()}.Render(r.chart, values)
	if err == nil {
		return files, nil
	}
	if r.refusal != nil {
		return nil, fmt.Errorf("its output is not repeatable: %w, by way of %s", r.refusal, placeInTemplate.FindString(err.Error()))
	}
	return nil, errors.New(oneLine(err))
}

func oneLine(err error) string { return strings.Join(strings.Fields(err.Error()), " ") }

// prepare checks the chart, drops the parts that are not to be rendered, and returns what its templates can read.
func (r *run) prepare() (common.Values, error) {
	capabilities, err := capabilitiesOf(r.release.Platform)
	if err != nil {
		return nil, err
	}
	if err := r.checkInstallable(capabilities); err != nil {
		return nil, err
	}
	values, err := valuesOf(r.release)
	if err != nil {
		return nil, err
	}
	sortSubcharts(r.chart)
	if err := chartutil.ProcessDependencies(r.chart, values); err != nil {
		return nil, err
	}
	for _, part := range withSubcharts(r.chart) {
		part.Templates = slices.DeleteFunc(part.Templates, func(file *common.File) bool {
			return isOnlyATest(file) || r.skipsNotes && isNotes(file.Name)
		})
		if err := checkSchema(part); err != nil {
			return nil, err
		}
	}
	// Every render is that of a first installation, so that an object does not depend on its past.
	options := common.ReleaseOptions{Name: r.release.Name, Namespace: r.release.Namespace, Revision: 1, IsInstall: true}
	readable, err := commonutil.ToRenderValues(r.chart, values, options, capabilities)
	if err != nil {
		return nil, errors.New(oneLine(err))
	}
	return readable, nil
}

// checkInstallable makes the checks that helm install makes.
func (r *run) checkInstallable(capabilities *common.Capabilities) error {
	metadata := r.chart.Metadata
	if metadata.Type == "library" {
		return errors.New("it is a library chart, which makes no objects")
	}
	if metadata.KubeVersion != "" && !chartutil.IsCompatibleRange(metadata.KubeVersion, capabilities.KubeVersion.String()) {
		return fmt.Errorf("it needs Kubernetes %s, and the cluster has %s", metadata.KubeVersion, r.release.Platform.KubeVersion)
	}
	for _, needed := range metadata.Dependencies {
		isPacked := slices.ContainsFunc(r.chart.Dependencies(), func(sub *helmchart.Chart) bool { return sub.Name() == needed.Name })
		if !isPacked {
			return fmt.Errorf("its archive lacks the subchart %s; package it after helm dependency build", needed.Name)
		}
	}
	return nil
}

func valuesOf(release *chart.Release) (map[string]any, error) {
	values := map[string]any{}
	if err := json.Unmarshal(release.Values, &values); err != nil {
		return nil, err
	}
	for i, setting := range release.Settings {
		parse := strvals.ParseInto
		if setting.IsText {
			parse = strvals.ParseIntoString
		}
		// Helm's error would repeat a part of the value, which may be a secret.
		if parse(setting.Assignment, values) != nil {
			return nil, fmt.Errorf(`setValues[%d] is not valid for --set; check its name, and write a comma in its value as \,`, i)
		}
	}
	return values, nil
}

// functions returns the replacements for those of Helm's functions that are not repeatable. They fail only when they are
// called, since many charts draw a password only if the values give none.
func (r *run) functions() template.FuncMap {
	functions := gotemplate.SortingFunctions()
	for name, why := range gotemplate.Unrepeatable() {
		functions[name] = func(...any) (any, error) {
			r.refusal = fmt.Errorf("it calls %s, which %s", name, why)
			return nil, r.refusal
		}
	}
	return functions
}

// sortSubcharts undoes the random order in which Helm loads them.
func sortSubcharts(root *helmchart.Chart) {
	for _, part := range withSubcharts(root) {
		slices.SortFunc(part.Dependencies(), func(a, b *helmchart.Chart) int {
			return cmp.Or(cmp.Compare(a.Name(), b.Name()), cmp.Compare(a.Metadata.Version, b.Metadata.Version))
		})
	}
}

func withSubcharts(root *helmchart.Chart) []*helmchart.Chart {
	all := []*helmchart.Chart{root}
	for _, sub := range root.Dependencies() {
		all = append(all, withSubcharts(sub)...)
	}
	return all
}

func isNotes(path string) bool { return strings.HasSuffix(path, "NOTES.txt") }
