package overrides

import (
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fleetward/fleetward/internal/protocol"
)

// steps are ClusterResourceOverride's steps for one resource. Zero turns one off.
type steps struct {
	name corev1.ResourceName
	// limitPercent is of the memory limit, and requestPercent of the resource's own limit.
	limitPercent, requestPercent int64
}

func stepsOf(settings protocol.Overrides) []steps {
	return slices.DeleteFunc([]steps{
		{name: corev1.ResourceMemory, requestPercent: settings.MemoryRequestToLimitPercent},
		{name: corev1.ResourceCPU, limitPercent: settings.LimitCPUToMemoryPercent, requestPercent: settings.CPURequestToLimitPercent},
	}, func(s steps) bool { return s.limitPercent <= 0 && s.requestPercent <= 0 })
}

// overrideResources returns the spec after all steps, and a warning for each that had to be left out.
// In a resize, old is the pod as it was; otherwise it is nil.
func overrideResources(spec, old *corev1.PodSpec, settings protocol.Overrides, entries []corev1.LimitRangeItem) (*corev1.PodSpec, []string) {
	var warnings []string
	all := openIn(spec, old)
	for _, s := range stepsOf(settings) {
		container, pod := boundsOf(entries, corev1.LimitTypeContainer, s.name), boundsOf(entries, corev1.LimitTypePod, s.name)
		try := func(s steps, open open) bool {
			result := spec.DeepCopy()
			s.onPod(result, open, container, pod)
			if !admissible(result, s.name, container, pod) {
				return false
			}
			spec = result
			return true
		}
		const warning = "ClusterResourceOverride left the containers' %s %s as given, to stay within a LimitRange or the pod's own resources"
		switch {
		case try(s, all):
		case s.limitPercent > 0 && try(steps{name: s.name, requestPercent: s.requestPercent}, all):
			warnings = append(warnings, fmt.Sprintf(warning, s.name, "limits"))
		default:
			// Otherwise containers that cannot fit would let the pod reserve as little as it likes.
			try(steps{name: s.name, requestPercent: s.requestPercent}, open{containers: make([]bool, len(all.containers)), pod: all.pod && limited(spec.Resources, s.name)})
			warnings = append(warnings, fmt.Sprintf(warning, s.name, "requests and limits"))
		}
	}
	return spec, warnings
}

// open says which resources of a pod may be overridden.
type open struct {
	containers []bool
	pod        bool
}

// openIn keeps a resize to what it changes: touching anything else could restart a container, or be forbidden.
func openIn(spec, old *corev1.PodSpec) open {
	o := open{pod: spec.Resources != nil && (old == nil || !reflect.DeepEqual(spec.Resources, old.Resources))}
	for _, c := range containersOf(spec) {
		o.containers = append(o.containers, old == nil || !slices.ContainsFunc(containersOf(old), func(before *corev1.Container) bool {
			return before.Name == c.Name && reflect.DeepEqual(before.Resources, c.Resources)
		}))
	}
	return o
}

func (s steps) onPod(spec *corev1.PodSpec, open open, container, pod bounds) {
	containers, scale := containersOf(spec), scaleOf(s.name)
	// The pod's own resources decide its scheduling, so leaving them alone would be a way to opt out.
	podLimitSet := open.pod && s.setLimit(spec.Resources, pod)

	container.most = min(container.most, pod.most)
	switch {
	case spec.Resources == nil && len(containers) == 1:
		container = container.and(pod)
	case spec.Resources != nil && limited(spec.Resources, s.name):
		container.most = min(container.most, roundedDown(spec.Resources.Limits[s.name], scale))
	}
	for i, c := range containers {
		if open.containers[i] {
			s.setRequest(&c.Resources, container, s.setLimit(&c.Resources, container))
		}
	}
	if !open.pod {
		return
	}

	own, needed := spec.Resources, total(spec, s.name, requestsOf)
	pod.least = max(pod.least, roundedUp(needed[s.name], scale))
	if has(needed, s.name) && podLimitSet && !has(own.Requests, s.name) {
		set(&own.Requests, s.name, pod.least) // as Kubernetes would default it
	}
	allLimited := !slices.ContainsFunc(containers, func(c *corev1.Container) bool { return !limited(&c.Resources, s.name) })
	switch {
	case limited(own, s.name):
		s.setRequest(own, pod, podLimitSet)
	case has(own.Requests, s.name) && (allLimited && s.requestPercent > 0 || exceeds(needed, own.Requests, s.name)):
		set(&own.Requests, s.name, pod.least)
	}
}

// setLimit derives the CPU limit from the memory limit, and reports whether it could.
func (s steps) setLimit(r *corev1.ResourceRequirements, b bounds) bool {
	if s.limitPercent <= 0 || !limited(r, corev1.ResourceMemory) {
		return false
	}
	millicores := scaled(roundedUp(r.Limits[corev1.ResourceMemory], 0), scaled(s.limitPercent, 1000, 100), gibibyte)
	set(&r.Limits, s.name, b.clamp(max(millicores, 1)))
	return true
}

// setRequest derives the request from the limit. With that step off, it only fits the request to a limit that was set.
func (s steps) setRequest(r *corev1.ResourceRequirements, b bounds, limitSet bool) {
	if !limited(r, s.name) || s.requestPercent <= 0 && !limitSet {
		return
	}
	limit, unit, floor := r.Limits[s.name], int64(1), int64(1)
	if s.name == corev1.ResourceMemory {
		unit, floor = megabyte, mebibyte
		if limit.Format == resource.BinarySI {
			unit = mebibyte
		}
	}
	most := roundedDown(limit, scaleOf(s.name))
	request := most // Kubernetes' default
	if s.requestPercent > 0 {
		request = max(scaled(most, s.requestPercent, 100)/unit*unit, floor)
	} else if given, found := r.Requests[s.name]; found {
		request = roundedUp(given, scaleOf(s.name))
	}
	set(&r.Requests, s.name, min(b.clamp(max(request, b.leastRequest(s.name, limit, unit))), most))
}

// limited is false for a limit of zero too, which to Kubernetes is none.
func limited(r *corev1.ResourceRequirements, name corev1.ResourceName) bool {
	limit := r.Limits[name]
	return limit.Sign() > 0
}

func set(list *corev1.ResourceList, name corev1.ResourceName, amount int64) {
	if *list == nil {
		*list = corev1.ResourceList{}
	}
	if given, found := (*list)[name]; !found || roundedUp(given, scaleOf(name)) != amount || roundedDown(given, scaleOf(name)) != amount {
		(*list)[name] = quantity(name, amount)
	}
}
