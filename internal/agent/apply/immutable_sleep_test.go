package apply

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/fleetward/fleetward/internal/protocol"
)

func TestASleepingWorkloadIsNotReplaced(t *testing.T) {
	g := NewWithT(t)
	live := objectFrom(t, `apiVersion: apps/v1, kind: Deployment, metadata: {namespace: dev, name: web}`)
	p, m := &pass{}, &manifest{key: protocol.KeyOf(live)}
	g.Expect(p.harmOfReplacing(m, live)).To(BeEmpty())

	live.SetLabels(map[string]string{protocol.AsleepLabel: protocol.AsleepMark(m.key)})
	g.Expect(p.harmOfReplacing(m, live)).To(ContainSubstring("would lose the count"))
}
