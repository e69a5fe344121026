package tenant

import (
	"strconv"
	"strings"

	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/fleetward/fleetward/internal/hub/chart"
	"github.com/fleetward/fleetward/internal/hub/chart/charts"
	"github.com/fleetward/fleetward/internal/shared/priority"
	"github.com/fleetward/fleetward/pkg/tenant/render"
)

// This file connects the controllers, and Preview, to the results of Templates' charts.

// chartUser wakes whatever has asked for a chart's result. The result may revoke something, so it is no routine work.
func (w *waker) chartUser(user charts.User) {
	if user.Cluster == "" {
		template, _, _ := strings.Cut(user.Name, "/")
		w.template(template)
		return
	}
	w.deliveries(user.Name, priority.Change, user.Cluster)
}

// templateAsChartUser tells apart the Templates of one name in the two groups, since each has its own controller.
func templateAsChartUser(name string, isNewer bool) charts.User {
	return charts.User{Name: name + "/" + strconv.FormatBool(isNewer)}
}

// withCharts returns the compiled tenant, ready to be rendered or narrowed in this delivery.
func (d *delivery) withCharts() *render.Compiled {
	return d.compiled.WithCharts(render.Charts{Lookup: d.chartUse.Lookup})
}

// kubeVersionOf returns the version of Kubernetes that a cluster reports, or "". The cluster may be nil.
func kubeVersionOf(cluster *clusterv1.ManagedCluster) string {
	if cluster == nil {
		return ""
	}
	return cluster.Status.Version.Kubernetes
}

func (p *Preview) charts() render.Charts {
	return render.Charts{Lookup: p.options.PreviewCharts, Predicts: true}
}

// TryChart returns the warnings of a trial of the chart in the Template that counts for a name.
func (p *Preview) TryChart(template string) []string {
	var found render.Diagnostics
	if p.templates[template] != nil {
		p.templates[template].TryChart(p.charts(), &found)
	}
	return found.Warnings
}

// SendsCredentials reports whether one of the Templates gives a source's credentials to its host.
func (p *Preview) SendsCredentials(source chart.Source) bool {
	for _, template := range p.templates {
		if template.SendsCredentials(source) {
			return true
		}
	}
	return false
}
