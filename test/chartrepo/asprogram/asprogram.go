// Package asprogram tests that a program's main function serves as the child process that renders a chart.
package asprogram

import (
	"os"
	"strings"
	"testing"

	"github.com/fleetward/fleetward/internal/hub/chart"
	"github.com/fleetward/fleetward/internal/hub/chart/engine"
	"github.com/fleetward/fleetward/test/chartrepo"
)

// Run runs the tests, or else the program if the first argument is not one of theirs.
func Run(m *testing.M, program func()) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-test.") {
		program()
		return
	}
	m.Run()
}

// ExpectRender has a copy of the test render a chart.
func ExpectRender(t *testing.T) {
	release := &chart.Release{Name: "a", Values: []byte("{}"), Platform: chart.Platform{KubeVersion: chart.DefaultKubeVersion}}
	result := engine.Render(t.Context(), chartrepo.Team.Archive(), release, engine.DefaultLimits)
	if len(result.Output.Objects) != 2 {
		t.Errorf("got %d objects, want 2: %s", len(result.Output.Objects), result.Problem)
	}
}
