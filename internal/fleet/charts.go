package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/fleetward/fleetward/internal/hub/chart"
	"github.com/fleetward/fleetward/internal/hub/chart/charts"
	"github.com/fleetward/fleetward/internal/hub/chart/repository"
	"github.com/fleetward/fleetward/pkg/tenant/render"
)

// SkippedCharts is a lookup that fetches nothing.
func SkippedCharts(*chart.Release) chart.Result { return charts.Skip("--skip-charts is set") }

// ChartsWithoutHub returns a lookup that fetches the charts that need no credentials.
func ChartsWithoutHub(ctx context.Context) chart.Lookup {
	return charts.Direct(ctx, func(context.Context, chart.Source) (repository.Credentials, error) {
		return repository.Credentials{}, errors.New("its credentials are on the hub, and only diff reads them")
	})
}

// Charts returns a lookup that reads credentials with the caller's own rights. Files may come from anybody, as in a pull
// request. So it sends a Secret only where a Template in the snapshot, which must be the hub's, sends it already.
func (h Hub) Charts(ctx context.Context, stored *Snapshot) chart.Lookup {
	secrets := charts.Secrets{Client: h.Client, HubNamespace: stored.options.HubNamespace}
	onHub := sync.OnceValues(stored.plan)
	return charts.Direct(ctx, func(ctx context.Context, source chart.Source) (repository.Credentials, error) {
		p, err := onHub()
		if err != nil {
			return repository.Credentials{}, err
		}
		if !p.tenants.SendsCredentials(source) {
			return repository.Credentials{}, errors.New("no Template on the hub sends its credentials to that host yet, so diff does not")
		}
		return secrets.Read(ctx, source)
	})
}

// UseCharts has the snapshot, and those that are made from it, get the output of charts from a lookup.
func (s *Snapshot) UseCharts(lookup chart.Lookup) { s.options.PreviewCharts = lookup }

// tryCharts adds the warnings of a trial of each Template's chart.
func (r *Review) tryCharts() {
	for _, ref := range slices.Concat(r.plan.refs(KindTemplate), r.plan.refs(KindNewerTemplate)) {
		isSuperseded := ref.Kind == KindTemplate && r.documents[Ref{Kind: KindNewerTemplate, Name: ref.Name}] != nil
		if isSuperseded {
			continue
		}
		for _, warning := range r.plan.tenants.TryChart(ref.Name) {
			r.warn(ref, warning)
		}
	}
}

// reportUnknownCharts names the charts whose objects a tenant's render lacks. Only check can do without one that it has
// not tried to fetch.
func (r *Review) reportUnknownCharts(ref Ref, unknown []render.UnknownChart) {
	for _, one := range unknown {
		severity := Warning
		if one.WasTried || r.purpose == ToRender {
			severity = Fault
		}
		field, message := one.Instance, one.Message
		if strings.HasPrefix(field, KindInstance+" ") {
			field, message = "spec", one.Instance+", "+message
		}
		r.add(ref, severity, field, "%s; the instance's objects are left out, and are not checked", message)
	}
}

// accessThroughCharts says which charts may give or take access. Each line has a digest of what was to be rendered, so
// that it differs between two states exactly if that does.
func accessThroughCharts(unknown []render.UnknownChart) []string {
	var lines []string
	for _, one := range unknown {
		lines = append(lines, fmt.Sprintf("%s, %s; so the access that it gives is not known (input %s)", one.Instance, one.Message, one.Releases))
	}
	return lines
}
