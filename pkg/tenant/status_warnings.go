package tenant

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/tenant/render"
)

// warnings gathers what a Tenant's Warning and Unsupported conditions say. A condition has room for only
// so many warnings, so those that no offline check could give come first.
func (s statusInput) warnings() render.Diagnostics {
	diagnostics := render.Diagnostics{Unsupported: s.compiled.Unsupported}
	s.addClusterWarnings(&diagnostics)
	if s.compiled.Renderable() && !s.compiled.Deleting() {
		s.compiled.WarnOfUnused(&diagnostics, s.coverages())
	}
	for _, from := range []*render.Diagnostics{s.choice.diagnostics(), &s.compiled.Diagnostics} {
		for _, warning := range from.Warnings {
			diagnostics.AddWarning(from.ReasonOf(warning), warning)
		}
	}
	return diagnostics
}

// addClusterWarnings adds each warning once, with the clusters that have it.
func (s statusInput) addClusterWarnings(diagnostics *render.Diagnostics) {
	clusters, all := map[string][]string{}, render.Diagnostics{}
	for _, result := range s.results {
		for _, warning := range result.warnings {
			clusters[warning] = append(clusters[warning], result.status.Name)
			all.AddWarning(result.diagnostics.ReasonOf(warning), warning)
		}
	}
	for _, warning := range slices.Sorted(maps.Keys(clusters)) {
		slices.Sort(clusters[warning])
		diagnostics.AddWarning(all.ReasonOf(warning), text.List(clusters[warning], ", ", 3)+": "+warning)
	}
}

// listWarnings gives each listed cluster its own warnings, since the condition names only a few clusters.
// They get the bytes that all other details have left over. It reports whether all of them fit.
func (s statusInput) listWarnings(listed []v1beta2.ClusterStatus, room int) bool {
	complete := true
	// The clusters are listed in the order of the results.
	for i := range listed {
		all := sets.List(sets.New(s.results[i].warnings...))
		listed[i].WarningCount = int32(len(all))
		for _, warning := range all[:min(len(all), maxWarningsListed)] {
			room -= text.JSONSize(warning)
			if room >= 0 {
				listed[i].Warnings = append(listed[i].Warnings, warning)
			}
		}
		complete = complete && len(listed[i].Warnings) == len(all)
	}
	return complete
}

// coverages returns which of the spec's settings each cluster has a use for.
// A tenant that is on no cluster is judged by what one would get.
func (s statusInput) coverages() []render.Coverage {
	if len(s.results) == 0 && s.compiled.DependsOnCoverage() {
		return []render.Coverage{s.compiled.RenderOnceReported(render.ClusterInput{}).Coverage}
	}
	coverages := make([]render.Coverage, len(s.results))
	for i, result := range s.results {
		coverages[i] = result.coverage
	}
	return coverages
}
