package docs

import (
	"regexp"
	"testing"

	"github.com/google/cel-go/cel"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"
)

var fluxChecks = regexp.MustCompile("(?s)```yaml\n(healthCheckExprs:.*?)```")

// This stands in for Flux, which evaluates each expression with the object's top-level fields as variables.
func TestFluxTakesAnExpiredPermissionForCurrent(t *testing.T) {
	g := NewWithT(t)
	var documented struct {
		HealthCheckExprs []struct{ Current, Failed string }
	}
	g.Expect(yaml.Unmarshal([]byte(captures(fluxChecks, read(g, "docs/how-to/gitops.md"))[0]), &documented)).To(Succeed())
	g.Expect(documented.HealthCheckExprs).NotTo(BeEmpty())
	environment, err := cel.NewEnv(cel.Variable("status", cel.DynType))
	g.Expect(err).NotTo(HaveOccurred())
	holds := func(expression, status string) any {
		var fields map[string]any
		g.Expect(yaml.Unmarshal([]byte(status), &fields)).To(Succeed())
		parsed, issues := environment.Compile(expression)
		g.Expect(issues.Err()).NotTo(HaveOccurred())
		program, err := environment.Program(parsed)
		g.Expect(err).NotTo(HaveOccurred())
		result, _, err := program.Eval(map[string]any{"status": fields})
		g.Expect(err).NotTo(HaveOccurred())
		return result.Value()
	}
	for status, want := range map[string][]any{
		`{observedGeneration: -1}`:                                                  {false, false},
		`{conditions: [{type: Ready, status: "True", reason: Applied}]}`:            {true, false},
		`{conditions: [{type: Ready, status: "False", reason: Expired}]}`:           {true, false},
		`{conditions: [{type: Ready, status: "False", reason: NotYetValid}]}`:       {true, false},
		`{conditions: [{type: Ready, status: "False", reason: ExpiryUnconfirmed}]}`: {false, false},
		`{conditions: [{type: Stalled, status: "True", reason: InvalidEntry}]}`:     {false, true},
	} {
		for _, check := range documented.HealthCheckExprs {
			g.Expect([]any{holds(check.Current, status), holds(check.Failed, status)}).To(Equal(want), status)
		}
	}
}
