package cli

import (
	"context"
	"fmt"
	"maps"
	"testing"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/hub/chart/engine"
	"github.com/fleetward/fleetward/test/chartrepo"
)

func TestMain(m *testing.M) {
	engine.RunIfChild()
	m.Run()
}

const (
	chartCredentials = "username: {name: charts, key: u}, password: {name: charts, key: p}"
	// chartSecret has the user ann and the password sesame.
	chartSecret = "{apiVersion: v1, kind: Secret, metadata: {name: charts, namespace: fleetward}, data: {u: YW5u, p: c2VzYW1l}}"
)

var (
	needsNewKubernetes = teamChartWith("Chart.yaml", `kubeVersion: ">=1.31.0"`)
	chartTenant        = tenantOf("atlas", "spec: {quota: small, owners: {users: [ana]}, namespaces: {withTenantPrefix: [dev]}, "+
		"templateInstances: [{spec: {template: kit, sync: true}}]}")
)

func teamChartWith(path, content string) chartrepo.Chart {
	files := maps.Clone(chartrepo.Team)
	files[path] = content
	return files
}

// chartTemplate is a Template whose chart binds bob and some more users.
func chartTemplate(address, credentials, more string) string {
	return fmt.Sprintf(`{apiVersion: templates.stakater.com/v1alpha1, kind: Template, metadata: {name: kit}, resources: {helm: `+
		`{chart: {repository: {name: kit, version: 1.0.0, repoUrl: %q, %s}}, values: "users: [bob, %s]"}}}`, address, credentials, more)
}

// Get finds one of the objects that List would.
func (h fakeHub) Get(ctx context.Context, name string, _ metav1.GetOptions, _ ...string) (*unstructured.Unstructured, error) {
	list, err := h.List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + name})
	if err != nil || len(list.Items) == 0 {
		return nil, apierrors.NewNotFound(h.resource.GroupResource(), name)
	}
	return &list.Items[0], nil
}

func exitSaying(code int, phrase string) OmegaMatcher {
	return And(HaveField("Code", code), Or(HaveField("Out", ContainSubstring(phrase)), HaveField("ErrOut", ContainSubstring(phrase))))
}

func TestCheckAndRenderKnowCharts(t *testing.T) {
	g, repository := NewWithT(t), chartrepo.Start(t, needsNewKubernetes)
	run := func(command, address, credentials string) result {
		return offline.run(t, command+" -f a.yaml", "a.yaml", documents(smallQuota, chartTenant, chartTemplate(address, credentials, "")))
	}
	g.Expect(run("check", repository.OCI(), "")).To(exitSaying(0, "0 faults, 0 warnings"))
	g.Expect(run("render", repository.URL, "")).To(And(exitSaying(0, "value: atlas-dev none"), Not(exitSaying(0, "fleetward.io/chart"))))
	g.Expect(run("check --kube-version 1.30", repository.URL, "")).To(exitSaying(1, "it needs Kubernetes >=1.31.0"))
	random := chartrepo.Start(t, teamChartWith("templates/random.yaml", "a: {{ uuidv4 }}"))
	g.Expect(run("check", random.URL, "")).To(And(exitSaying(1, "not repeatable: it calls uuidv4"), exitSaying(1, "in a trial")))

	sent := repository.Requests()
	g.Expect(run("check --skip-charts", repository.URL, "")).To(exitSaying(0, "is not rendered: --skip-charts is set"))
	g.Expect(run("check", repository.URL, chartCredentials)).To(exitSaying(0, "its credentials are on the hub"))
	g.Expect(run("render", repository.URL, chartCredentials)).To(exitSaying(1, "the instance's objects are left out"))
	g.Expect(repository.Requests()).To(Equal(sent))
	repository.SetDown(true)
	g.Expect(run("check", repository.URL, "")).To(exitSaying(1, "cannot be fetched"))
}

func TestDiffKnowsCharts(t *testing.T) {
	g, repository, stranger := NewWithT(t), chartrepo.Start(t, chartrepo.Team), chartrepo.Start(t, chartrepo.Team)
	repository.Require("ann", "sesame")
	hub := hubWith(managedCluster("east"), addonOn("east"), smallQuota, chartTenant, chartSecret, chartTemplate(repository.URL, chartCredentials, "cy"))
	diff := func(address, user string) result {
		return hub.run(t, "diff -f a.yaml", "a.yaml", documents(chartTemplate(address, chartCredentials, user)))
	}
	g.Expect(diff(repository.URL, "cy")).To(exit(0, ""))
	g.Expect(diff(repository.URL, "dee")).To(And(exitSaying(1, "1 gained, 1 lost"), exitSaying(1, "dee")))

	g.Expect(diff(stranger.URL, "cy")).To(exitSaying(1, "no Template on the hub sends its credentials to that host"))
	g.Expect(stranger.Requests()).To(BeZero())
	otherAuthority := fmt.Sprintf("%s, caBundle: %q", chartCredentials, chartrepo.StartTLS(t, chartrepo.Team).CABundle())
	g.Expect(hub.run(t, "diff -f a.yaml", "a.yaml", documents(chartTemplate(repository.URL, otherAuthority, "cy")))).
		To(exitSaying(1, "no Template on the hub sends its credentials to that host"))
	repository.SetDown(true)
	g.Expect(diff(repository.URL, "dee")).To(exitSaying(1, "so the access that it gives is not known"))
}
