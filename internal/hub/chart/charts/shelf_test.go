package charts

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/fleetward/fleetward/internal/hub/chart"
)

// archiveOf has the controller get a chart, and returns the archive that it renders from.
func (r *rig) archiveOf(source chart.Source) string {
	use := r.controller.Begin(atlas)
	use.Lookup(&chart.Release{Source: source})
	use.End()
	pass(0)
	r.controller.mu.Lock()
	defer r.controller.mu.Unlock()
	return string(r.controller.workers[source].archive)
}

func (r *rig) shelved() []corev1.ConfigMap {
	var parts corev1.ConfigMapList
	r.Expect(r.hub.List(r.lifetime, &parts)).To(Succeed())
	return parts.Items
}

func TestARestartedHubNeedsNoRepository(t *testing.T) {
	withRig(t, func(r *rig) {
		r.archive = strings.Repeat("large", partBytes/2)
		r.ask(atlas, "kit", "a")
		r.Expect(r.shelved()).To(HaveLen(3))

		r.isDown = true
		r.restart()
		r.ask(atlas, "kit", "new")
		r.Expect(r.ask(atlas, "kit", "new")).To(allAre(chart.Rendered))
		r.Expect(r.archiveOf(chart.Source{Name: "kit"})).To(Equal(r.archive))
		r.Expect(r.fetches).To(Equal(1))
	})
}

func TestAVersionThatIsPushedAgainChangesNothingUntilItsDigestIsSet(t *testing.T) {
	withRig(t, func(r *rig) {
		r.archive = "first"
		r.Expect(r.archiveOf(chart.Source{Name: "kit"})).To(Equal("first"))
		r.archive = "second"
		r.restart()
		r.Expect(r.archiveOf(chart.Source{Name: "kit"})).To(Equal("first"))
		r.Expect(r.archiveOf(chart.Source{Name: "kit", CABundle: "renewed"})).To(Equal("first"))
		r.Expect(r.archiveOf(chart.Source{Name: "kit", Digest: chart.DigestOf([]byte("second"))})).To(Equal("second"))
		r.Expect(r.archiveOf(chart.Source{Name: "kit"})).To(Equal("first"))
	})
}

func TestADamagedCopyIsReplaced(t *testing.T) {
	withRig(t, func(r *rig) {
		r.ask(atlas, "kit", "a")
		damaged := r.shelved()[0]
		damaged.BinaryData["archive"] = []byte("edited")
		r.Expect(r.hub.Update(r.lifetime, &damaged)).To(Succeed())
		for range 2 {
			r.restart()
			r.Expect(r.archiveOf(chart.Source{Name: "kit"})).To(Equal(r.archive))
			r.Expect(r.fetches).To(Equal(2))
		}
	})
}

func TestAChartIsNotUsedWithoutItsCopy(t *testing.T) {
	refusal := errors.New("refused")
	for says, failing := range map[string]interceptor.Funcs{
		"reading the hub's copy": {Get: func(context.Context, client.WithWatch, client.ObjectKey, client.Object, ...client.GetOption) error {
			return refusal
		}},
		"storing a copy": {Create: func(context.Context, client.WithWatch, client.Object, ...client.CreateOption) error { return refusal }},
	} {
		withRig(t, func(r *rig) {
			r.hub = interceptor.NewClient(r.hub, failing)
			r.restart()
			r.ask(atlas, "kit", "a")
			r.Expect(r.ask(atlas, "kit", "a")).To(And(allAre(chart.Unavailable), HaveEach(HaveField("Problem", ContainSubstring(says)))))
		})
	}
}

func TestOnlySoManyUnusedArchivesStay(t *testing.T) {
	withRig(t, func(r *rig) {
		r.ask(borealis, "kit", "a")
		const versions = 2 * maxUnusedArchives
		for i := range versions {
			r.ask(atlas, fmt.Sprint(i), "a")
		}
		r.Expect(r.shelved()).To(HaveLen(versions+1), "a hub that has just started does not know yet what is in use")

		r.ask(atlas, "none")
		pass(settlingTime)
		r.ask(atlas, "last", "a")
		r.Expect(r.shelved()).To(HaveLen(maxUnusedArchives + 2))
		r.Expect(r.shelved()).To(ContainElements(HaveField("Data", HaveKeyWithValue("name", "kit")), HaveField("Data", HaveKeyWithValue("name", "last"))))
	})
}
