package charts

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	. "github.com/onsi/gomega"

	"github.com/fleetward/fleetward/internal/hub/chart"
	"github.com/fleetward/fleetward/internal/hub/chart/repository"
)

func TestOneCommandSpendsOnlySoLongOnCharts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, attempts := NewWithT(t), 0
		lookup := Direct(t.Context(), func(context.Context, chart.Source) (repository.Credentials, error) {
			attempts++
			pass(maxDirectTime / 2)
			return repository.Credentials{}, errors.New("it is slow")
		})
		var last chart.Result
		for _, name := range []string{"a", "b", "c"} {
			last = lookup(&chart.Release{Source: chart.Source{Name: name, Password: chart.SecretKey{Name: "charts"}}})
		}
		g.Expect(attempts).To(Equal(2))
		g.Expect(last).To(And(HaveField("State", chart.Unavailable), HaveField("Problem", ContainSubstring("10 minutes"))))
	})
}
