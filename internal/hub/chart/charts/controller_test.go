package charts

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/fleetward/fleetward/internal/hub/chart"
	"github.com/fleetward/fleetward/internal/hub/chart/engine"
	"github.com/fleetward/fleetward/internal/hub/chart/repository"
)

var atlas, borealis = User{"east", "atlas"}, User{"east", "borealis"}

// rig is a controller whose repositories and engine are stand-ins. A chart's name says how they treat it.
type rig struct {
	*WithT
	controller *Controller
	lifetime   context.Context
	stop       context.CancelFunc
	hub        client.WithWatch

	mu                      sync.Mutex
	isDown                  bool
	archive                 string
	fetches, renders, wakes int
}

func withRig(t *testing.T, body func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{WithT: NewWithT(t), lifetime: t.Context(), stop: func() {}, hub: fake.NewClientBuilder().Build(), archive: "archive"}
		r.restart()
		body(r)
	})
}

// restart replaces the controller with one that has only the hub's ConfigMaps.
func (r *rig) restart() {
	r.stop()
	ctx, stop := context.WithCancel(r.lifetime)
	r.stop, r.controller = stop, NewController(ctx, Options{
		Shelf: &Shelf{Client: r.hub, HubNamespace: "fleetward"}, Clock: clock.RealClock{}, Wake: func(User) { r.count(&r.wakes) },
	})
	r.controller.fetch, r.controller.render = r.fetch, r.render
}

func (r *rig) count(counter *int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	*counter++
}

func (r *rig) fetch(ctx context.Context, source chart.Source, _ repository.Credentials) ([]byte, error) {
	r.count(&r.fetches)
	if source.Name == "silent" {
		<-ctx.Done()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.isDown {
		return nil, errors.New("it is down")
	}
	return []byte(r.archive), ctx.Err()
}

func (r *rig) render(ctx context.Context, _ []byte, release *chart.Release, limits engine.Limits) chart.Result {
	r.count(&r.renders)
	if release.Source.Name == "endless" {
		select {
		case <-ctx.Done():
		case <-time.After(limits.ProcessorTime):
		}
		return chart.Result{State: chart.Refused, Problem: "too slow", TimedOut: true}
	}
	return chart.Result{State: chart.Rendered, Output: chart.Output{Objects: []json.RawMessage{[]byte(`"` + release.Namespace + `"`)}}}
}

// ask is one reconcile of a user, which wants a chart in some namespaces. It returns once the controller is idle.
func (r *rig) ask(user User, name string, namespaces ...string) (results []chart.Result) {
	use := r.controller.Begin(user)
	for _, namespace := range namespaces {
		results = append(results, use.Lookup(&chart.Release{Source: chart.Source{Name: name}, Namespace: namespace}))
	}
	use.End()
	synctest.Wait()
	return results
}

func allAre(state chart.State) OmegaMatcher { return HaveEach(HaveField("State", state)) }

func pass(duration time.Duration) {
	time.Sleep(duration)
	synctest.Wait()
}

func TestEachReleaseIsRenderedOnceAndThenNothingIsSent(t *testing.T) {
	withRig(t, func(r *rig) {
		r.Expect(r.ask(atlas, "kit", "a", "b")).To(allAre(chart.Pending))
		r.Expect(r.wakes).To(Equal(2))
		pass(24 * time.Hour)
		r.Expect(r.ask(borealis, "kit", "b")[0].Output.Objects).To(ConsistOf(BeEquivalentTo(`"b"`)))
		r.Expect(r.ask(atlas, "kit", "a", "b")).To(allAre(chart.Rendered))
		r.Expect([]int{r.fetches, r.renders, r.wakes}).To(Equal([]int{1, 2, 2}))

		r.ask(atlas, "kit")
		r.Expect(r.ask(borealis, "kit", "b")).To(allAre(chart.Rendered))
		r.ask(borealis, "kit")
		r.Expect(r.controller.workers).To(BeEmpty())
		r.Expect(r.controller.room).To(Equal(maxKeptBytes))
	})
}

func TestARepositoryThatIsDownIsTriedAgainOnlyWhileItIsNeeded(t *testing.T) {
	withRig(t, func(r *rig) {
		r.isDown = true
		r.ask(atlas, "kit", "a")
		r.ask(borealis, "other", "a")
		r.ask(borealis, "other")
		pass(10 * time.Minute)
		r.Expect(r.ask(atlas, "kit", "a")).To(HaveEach(HaveField("Problem", "cannot be fetched: it is down")))
		r.Expect(r.fetches).To(BeNumerically("~", 16, 1))
		r.Expect(r.wakes).To(Equal(2), "the same failure is no news")

		r.mu.Lock()
		r.isDown = false
		r.mu.Unlock()
		pass(longestRetry)
		r.Expect(r.ask(atlas, "kit", "a")).To(allAre(chart.Rendered))
	})
}

func TestASlowChartDelaysNoOtherAndIsNotAwaitedForLong(t *testing.T) {
	for name, wait := range map[string]time.Duration{"silent": patience, "endless": engine.DefaultLimits.ProcessorTime} {
		withRig(t, func(r *rig) {
			r.ask(atlas, name, "a", "b", "c", "d")
			r.ask(borealis, "kit", "a")
			r.Expect(r.ask(borealis, "kit", "a")).To(allAre(chart.Rendered))
			r.Expect(r.ask(atlas, name, "a", "b", "c", "d")).To(allAre(chart.Pending))
			pass(wait)
			r.Expect(r.ask(atlas, name, "a", "b", "c", "d")).NotTo(ContainElement(HaveField("State", chart.Pending)))
		})
	}
}

func TestChildrenAreLimited(t *testing.T) {
	withRig(t, func(r *rig) {
		use := r.controller.Begin(atlas)
		for version := range 5 {
			use.Lookup(&chart.Release{Source: chart.Source{Name: "endless", Version: fmt.Sprint(version)}})
		}
		synctest.Wait()
		r.Expect(r.renders).To(Equal(engine.MaxChildren))
	})
}

func TestWhatIsKeptIsLimited(t *testing.T) {
	withRig(t, func(r *rig) {
		for i := range maxCharts {
			r.ask(User{Name: fmt.Sprint(i)}, fmt.Sprint(i), "a")
		}
		r.Expect(r.ask(atlas, "kit", "a")[0].Problem).To(ContainSubstring("200 other versions of charts"))
		r.controller.room = 0
		r.Expect(r.ask(atlas, "1", "b")[0].Problem).To(ContainSubstring("128 MiB, which is the limit"))

		r.wakes = 0
		r.ask(User{Name: "0"}, "0")
		r.ask(User{Name: "2"}, "2")
		r.Expect(r.wakes).To(Equal(1))
		r.ask(atlas, "kit", "a")
		r.Expect(r.ask(atlas, "kit", "a")).To(allAre(chart.Rendered))
	})
}
