package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/fleetward/fleetward/internal/hub/chart"
	"github.com/fleetward/fleetward/test/chartrepo"
)

// confinedVariable has an address for a copy of the test to dial, once it has confined itself.
const confinedVariable = "FLEETWARD_TEST_CONFINED"

func TestMain(m *testing.M) {
	RunIfChild()
	if address := os.Getenv(confinedVariable); address != "" {
		watchMemory(DefaultLimits.MemoryBytes)
		err := confine(DefaultLimits)
		_, dialErr := net.Dial("tcp", address)
		_, openErr := os.Open(os.Args[0])
		fmt.Print(err, errors.Is(dialErr, syscall.EMFILE), errors.Is(openErr, syscall.EMFILE))
		os.Exit(0)
	}
	m.Run()
}

func releaseWith(values string, settings ...chart.Setting) *chart.Release {
	return &chart.Release{
		Name: "cache", Namespace: "atlas-dev", Values: json.RawMessage(values), Settings: settings, Platform: chart.Platform{KubeVersion: "1.31.4"},
	}
}

// printing returns a chart whose only object has some text as its field v.
func printing(text string, more ...string) chartrepo.Chart {
	files := chartrepo.Chart{"templates/a.yaml": "v: |-\n  " + text}
	for i := 0; i < len(more); i += 2 {
		files[more[i]] = more[i+1]
	}
	return files
}

func objectsOf(output chart.Output) (objects []string) {
	for _, object := range output.Objects {
		objects = append(objects, string(object))
	}
	return objects
}

func TestAChildRendersAChart(t *testing.T) {
	release := releaseWith(`{"a": "x", "n": 1}`, chart.Setting{Assignment: "n=2"}, chart.Setting{Assignment: `s=3`, IsText: true},
		chart.Setting{Assignment: `c=\{p\,q\=r\}`})
	files := printing(`{{ .Release.Name }} {{ .Release.Namespace }} {{ toJson .Values }}`, "values.yaml", "a: default\nb: default")
	result := Render(t.Context(), files.Archive(), release, DefaultLimits)
	g := NewWithT(t)
	g.Expect(result.Problem).To(BeEmpty())
	g.Expect(result.State).To(Equal(chart.Rendered))
	g.Expect(objectsOf(result.Output)).To(ConsistOf(
		`{"v":"cache atlas-dev {\"a\":\"x\",\"b\":\"default\",\"c\":\"{p,q=r}\",\"n\":2,\"s\":\"3\"}"}`))
}

func TestAChildIsHeldToItsLimits(t *testing.T) {
	for name, c := range map[string]struct {
		text, says string
		limits     Limits
	}{
		"time":           {`{{ range 90000000000 }}{{ end }}`, "more than 2s of processor time", Limits{2 * time.Second, 256 << 20}},
		"growing memory": {`{{ $s := "x" }}{{ range 31 }}{{ $s = print $s $s }}{{ end }}`, "more than 64 MiB", Limits{time.Minute, 64 << 20}},
		"one allocation": {`{{ repeat 1000000000 "x" | sha256sum }}`, "more than 64 MiB", Limits{time.Minute, 64 << 20}},
	} {
		g := NewWithT(t)
		result := Render(t.Context(), printing(c.text).Archive(), releaseWith("{}"), c.limits)
		g.Expect(result.Problem).To(ContainSubstring(c.says), name)
		g.Expect(result.State).To(Equal(chart.Refused), name)
		g.Expect(result.TimedOut).To(Equal(name == "time"), name)
	}
}

func TestAConfinedProcessOpensNoConnectionAndNoFile(t *testing.T) {
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env = []string{confinedVariable + "=" + chartrepo.Start(t, chartrepo.Team).Listener.Addr().String()}
	NewWithT(t).Expect(child.Output()).To(BeEquivalentTo("<nil> true true"))
}

func TestAChildGetsNoMoreThanTheContainerCanSpare(t *testing.T) {
	g := NewWithT(t)
	file, usual := filepath.Join(t.TempDir(), "memory.max"), containerLimitFiles
	containerLimitFiles = []string{file}
	t.Cleanup(func() { containerLimitFiles = usual })
	g.Expect(os.WriteFile(file, []byte("max\n"), 0o600)).To(Succeed())
	g.Expect(roomForChild()).To(BeNumerically(">", DefaultLimits.MemoryBytes))

	g.Expect(os.WriteFile(file, fmt.Appendln(nil, 128<<20), 0o600)).To(Succeed())
	result := Render(t.Context(), printing(`{{ repeat 150000000 "x" | sha256sum }}`).Archive(), releaseWith("{}"), DefaultLimits)
	g.Expect(result).To(And(HaveField("State", chart.Unavailable), HaveField("Problem", ContainSubstring("raise that limit"))))
	g.Expect(Render(t.Context(), chartrepo.Team.Archive(), releaseWith("{}"), DefaultLimits).State).To(Equal(chart.Rendered))
}

func hook(kind, events, more string) string {
	return fmt.Sprintf("kind: %s\napiVersion: rbac.authorization.k8s.io/v1\nmetadata:\n  name: h\n  annotations:\n    helm.sh/hook: %s\n    %s\n", kind, events, more)
}

func TestAChartIsRefusedWithTheReason(t *testing.T) {
	schemas := chartrepo.Start(t, chartrepo.Team)
	referring := func(address string) chartrepo.Chart {
		return printing("x", "values.schema.json", `{"properties": {"a": {"$ref": "`+address+`"}}}`)
	}
	for says, files := range map[string]chartrepo.Chart{
		"not repeatable: it calls randAlphaNum, which draws random values, by way of kit/templates/a.yaml:2": printing(`{{ randAlphaNum 8 }}`),
		"it calls now, which reads the clock":            printing(`{{ now | date "2006" }}`),
		"it calls lookup, which reads the network":       printing(`{{ lookup "v1" "Secret" "a" "b" }}`),
		"it calls getHostByName":                         printing(`{{ getHostByName "localhost" }}`),
		"it calls genCA":                                 printing(`{{ tpl "{{ genCA \"a\" 1 }}" . }}`),
		"kit/templates/a.yaml differs between two runs":  printing(`{{ printf "%p" .Chart }}{{ printf "%p" .Capabilities }}`),
		"refers to " + schemas.URL + "/s.json":           referring(schemas.URL + "/s.json"),
		"refers to file:///other.json":                   referring("other.json"),
		"missing property 'size'":                        printing("x", "values.schema.json", `{"required": ["size"]}`),
		"needs Kubernetes >=1.32.0, and the cluster has": printing("x", "Chart.yaml", `kubeVersion: ">=1.32.0"`),
		"lacks the subchart db":                          printing("x", "Chart.yaml", "dependencies: [{name: db, version: 1.0.0}]"),
		"library chart":                                  printing("x", "Chart.yaml", "type: library"),
		"size is needed":                                 printing("x", "templates/NOTES.txt", `{{ required "size is needed" .Values.size }}`),
		"kit/templates/b.yaml: document 1":               printing("x", "templates/b.yaml", "a: ["),
		"output is over 4 MiB":                           printing(`{{ repeat 4200000 "x" }}`),
		"or 1000 objects":                                printing("x{{ range 1001 }}\n---\na: b{{ end }}"),
		"larger than the maximum file size":              printing("x", "big", strings.Repeat("x", 6<<20)),
		"RoleBinding h is a hook that gives access":      printing("x", "templates/b.yaml", hook("RoleBinding", "pre-install", "helm.sh/hook-delete-policy: hook-succeeded")),
	} {
		_, err := render(files.Archive(), releaseWith("{}"))
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(says)))
	}
	NewWithT(t).Expect(schemas.Requests()).To(BeZero())
}

func TestWhatAChartSees(t *testing.T) {
	const letters = `(dict "d" 4 "b" 2 "a" 1 "e" 5 "c" 3 "f" 6 "h" 8 "g" 7 "i" 9)`
	for text, want := range map[string]string{
		"{{ keys " + letters + " }} {{ values " + letters + " }}":             "[a b c d e f g h i] [1 2 3 4 5 6 7 8 9]",
		`{{ if .Values.password }}{{ randAlpha 8 }}{{ else }}unused{{ end }}`: "unused",
		`{{ .Capabilities.KubeVersion.Version }} {{ .Release.IsInstall }}`:    "v1.31.4 true",
		`{{ range list "policy/v1" "apps/v1/Deployment" "policy/v1beta1" "resource.k8s.io/v1" "route.openshift.io/v1" }}` +
			`{{ $.Capabilities.APIVersions.Has . }},{{ end }}`: "true,true,false,false,false,",
	} {
		output, err := render(printing(text).Archive(), releaseWith("{}"))
		NewWithT(t).Expect(objectsOf(output), err).To(ConsistOf(`{"v":"` + want + `"}`))
	}
	capabilities, err := capabilitiesOf(chart.Platform{KubeVersion: "1.35.0", OpenShift: true})
	NewWithT(t).Expect(capabilities.APIVersions, err).To(ContainElements("route.openshift.io/v1", "resource.k8s.io/v1"))
}

func TestWhichOfAChartsPartsAreMade(t *testing.T) {
	g := NewWithT(t)
	subchart := func(name string) string {
		return string(chartrepo.Chart{
			"Chart.yaml": "apiVersion: v2\nversion: 1.0.0\nname: " + name, "templates/a.yaml": "from: " + name + "-{{ .Values.size }}",
		}.Archive())
	}
	output, err := render(chartrepo.Chart{
		"Chart.yaml":             "dependencies: [{name: db, version: 1.0.0}, {name: web, version: 1.0.0, condition: web.enabled}]",
		"charts/db-1.0.0.tgz":    subchart("db"),
		"charts/web-1.0.0.tgz":   subchart("web"),
		"crds/parcel.yaml":       "kind: CustomResourceDefinition",
		"templates/NOTES.txt":    "installed at {{ now }}",
		"templates/tests/t.yaml": hook("Pod", "test", "random: {{ randAlpha 5 }}"),
		"templates/test.yaml":    hook("Pod", "test-success", ""),
		"templates/migrate.yaml": hook("Job", "pre-install, pre-upgrade", "helm.sh/resource-policy: keep"),
		"templates/wipe.yaml":    hook("CronJob", "pre-delete", ""),
		"templates/list.yaml":    "kind: List\nitems: [{from: list}]\n---\n# nothing\n",
	}.Archive(), releaseWith(`{"db": {"size": "big"}, "web": {"enabled": false}}`))
	g.Expect(objectsOf(output), err).To(ConsistOf(`{"from":"db-big"}`, `{"from":"list"}`, ContainSubstring(`"kind":"Job"`)))
	g.Expect(output.Warnings).To(ConsistOf(HaveSuffix("already: crds/parcel.yaml"), HaveSuffix("and stay: Job h"), HaveSuffix("left out: CronJob h"),
		HaveSuffix("when they are withdrawn: Job h")))
}
