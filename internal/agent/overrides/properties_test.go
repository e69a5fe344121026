package overrides

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

type dice struct{ *rand.Rand }

func (d dice) oneOf(words ...string) string { return words[d.IntN(len(words))] }

// pair returns a memory and a CPU amount of up to so many Mi and millicores.
func (d dice) pair(most int) string {
	memory := fmt.Sprint(1+d.IntN(most), d.oneOf("Mi", "Mi", "M", ".1Mi"))
	return d.oneOf("-", memory, memory) + " " + d.oneOf("-", fmt.Sprint(1+d.IntN(most), "m"))
}

func (d dice) sizes(most int) string { return d.pair(most) + " / " + d.pair(most/4) }

func (d dice) spec() *corev1.PodSpec {
	lines := []string{d.sizes(2000)}
	for range d.IntN(3) {
		lines = append(lines, d.oneOf("", "init: ", "sidecar: ")+d.sizes(2000))
	}
	if d.IntN(4) == 0 {
		lines = append(lines, "pod: "+d.sizes(8000))
	}
	spec := specOf(lines...)
	for _, c := range containersOf(spec) {
		for name, limit := range c.Resources.Limits {
			if !has(c.Resources.Requests, name) {
				c.Resources.Requests[name] = limit
			}
		}
	}
	return spec
}

func (d dice) entries(kind corev1.LimitType) (all entries) {
	for range d.IntN(3) {
		all = append(all, entry(kind, d.oneOf("", d.pair(200)), d.oneOf("", d.pair(6000)), d.oneOf("", "", "2 -", "- 2007m", "1500m 4")))
	}
	return all
}

func (d dice) percent(most int64) int64 { return d.Int64N(most+1) * min(d.Int64N(4), 1) }

// accepted is Kubernetes' validation, on exact quantities and apart from the code under test.
func accepted(spec *corev1.PodSpec, all entries, name corev1.ResourceName) bool {
	above := func(a, b corev1.ResourceList) bool { q := a[name]; return has(b, name) && q.Cmp(b[name]) > 0 }
	satisfies := func(kind corev1.LimitType, r corev1.ResourceRequirements) bool {
		for _, e := range all {
			limit, request, ratio := r.Limits[name], r.Requests[name], e.MaxLimitRequestRatio[name]
			if e.Type == kind && (has(e.Min, name) && (!has(r.Requests, name) || above(e.Min, r.Requests) || above(e.Min, r.Limits)) ||
				has(e.Max, name) && (!has(r.Limits, name) || above(r.Limits, e.Max) || above(r.Requests, e.Max)) ||
				!ratio.IsZero() && (limit.IsZero() || float64(limit.MilliValue())/float64(request.MilliValue())*1000 > float64(ratio.MilliValue()))) {
				return false
			}
		}
		return true
	}
	sum := func(side func(*corev1.ResourceRequirements) corev1.ResourceList) corev1.ResourceList {
		result, running := corev1.ResourceList{}, resource.Quantity{}
		for i, c := range containersOf(spec) {
			if now, found := side(&c.Resources)[name]; found {
				now = now.DeepCopy()
				now.Add(running)
				if now.Cmp(result[name]) > 0 {
					result[name] = now
				}
				if c.RestartPolicy != nil || i >= len(spec.InitContainers) {
					running = now
				}
			}
		}
		return result
	}
	own := corev1.ResourceRequirements{}
	if spec.Resources != nil {
		own = *spec.Resources
	}
	for _, c := range containersOf(spec) {
		if above(c.Resources.Requests, c.Resources.Limits) || above(c.Resources.Limits, own.Limits) || !satisfies(corev1.LimitTypeContainer, c.Resources) {
			return false
		}
	}
	whole := corev1.ResourceRequirements{Limits: sum(limitsOf), Requests: sum(requestsOf)}
	if above(whole.Requests, own.Requests) || above(whole.Requests, own.Limits) || above(own.Requests, own.Limits) {
		return false
	}
	if has(own.Limits, name) {
		whole.Limits = own.Limits
	}
	if has(own.Requests, name) {
		whole.Requests = own.Requests
	}
	return satisfies(corev1.LimitTypePod, whole)
}

func TestAnAdmissiblePodStaysSoAndASecondPassChangesNothing(t *testing.T) {
	checked := 0
	for seed := range uint64(10000) {
		d := dice{rand.New(rand.NewPCG(seed, 0))}
		given, settings, all := d.spec(), percents(d.percent(100), d.percent(400), d.percent(100)), d.entries(corev1.LimitTypeContainer)
		podBounds := d.IntN(3) == 0
		if podBounds {
			all = append(all, d.entries(corev1.LimitTypePod)...)
		}
		once, warnings := overrideResources(given, nil, settings, all)
		fail := func(fault string) {
			t.Fatalf("seed %d, %+v: %s became %s: %s", seed, settings, sizesOf(given), sizesOf(once), fault)
		}
		if twice, _ := overrideResources(once, nil, settings, all); len(patchBetween(once, twice)) > 0 {
			fail("and then " + sizesOf(twice))
		}
		for i, c := range containersOf(once) {
			if !c.Resources.Limits.Memory().Equal(*containersOf(given)[i].Resources.Limits.Memory()) {
				fail("a memory limit changed")
			}
		}
		if !accepted(given, all, corev1.ResourceMemory) || !accepted(given, all, corev1.ResourceCPU) {
			continue
		}
		checked++
		if !accepted(once, all, corev1.ResourceMemory) || !accepted(once, all, corev1.ResourceCPU) {
			fail("Kubernetes would refuse that")
		}
		if len(warnings) > 0 && !podBounds && given.Resources == nil {
			fail("bounds on containers can always be met, yet " + warnings[0])
		}
	}
	if checked < 1000 {
		t.Errorf("only %d pods were admissible to begin with", checked)
	}
}

func TestScalingIsExactOrSaturates(t *testing.T) {
	d := rand.New(rand.NewPCG(1, 0))
	for range 10000 {
		amount, times, over := d.Int64()>>d.IntN(63), d.Int64()>>d.IntN(63), max(d.Int64()>>d.IntN(63), 1)
		want := new(big.Int).Mul(big.NewInt(amount), big.NewInt(times))
		if !want.Div(want, big.NewInt(over)).IsInt64() {
			want.SetInt64(math.MaxInt64)
		}
		if got := scaled(amount, times, over); got != want.Int64() {
			t.Fatalf("%d * %d / %d = %d, want %d", amount, times, over, got, want)
		}
	}
}
