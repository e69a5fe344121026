package showback

import (
	"math"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	resourcehelper "k8s.io/component-helpers/resource"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/mirror"
	"github.com/fleetward/fleetward/internal/protocol"
)

// usage is also a rate: what one second adds.
type usage = fleetwardv1alpha1.Usage

// maxRequest is far above any real request. It keeps an absurd one from overflowing.
const maxRequest = 1 << 52

// plus adds a rate that was held for some seconds. It saturates rather than wrap.
func plus(total, rate usage, seconds int64) usage {
	add := func(total, rate int64) int64 {
		if rate > (math.MaxInt64-total)/seconds {
			return math.MaxInt64
		}
		return total + rate*seconds
	}
	return usage{CPU: add(total.CPU, rate.CPU), Memory: add(total.Memory, rate.Memory), GPU: add(total.GPU, rate.GPU), Storage: add(total.Storage, rate.Storage)}
}

func scaled(amount resource.Quantity, scale resource.Scale) int64 {
	if amount.AsApproximateFloat64() > maxRequest {
		amount = *resource.NewQuantity(maxRequest, resource.DecimalSI)
	}
	return max(amount.ScaledValue(scale), 0)
}

func kib(amount resource.Quantity) int64 { return (scaled(amount, 0) + 1023) / 1024 }

func podRate(pod *corev1.Pod) usage {
	if pod.Spec.NodeName == "" || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return usage{}
	}
	// As the scheduler counts: during a resize, the larger of what is asked for and what is held.
	requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{UseStatusResources: true})
	rate := usage{CPU: scaled(requests[corev1.ResourceCPU], resource.Milli), Memory: kib(requests[corev1.ResourceMemory])}
	for name, amount := range requests {
		if strings.HasSuffix(string(name), "/gpu") {
			rate = plus(rate, usage{GPU: scaled(amount, 0)}, 1)
		}
	}
	return rate
}

func claimRate(claim *corev1.PersistentVolumeClaim) usage {
	if claim.Spec.VolumeName == "" {
		return usage{}
	}
	return usage{Storage: kib(claim.Spec.Resources.Requests[corev1.ResourceStorage])}
}

// consumer is all that is kept of a pod or a claim.
type consumer struct {
	metav1.ObjectMeta
	rate usage
}

func consumerOf[T metav1.Object](rateOf func(T) usage) func(runtime.Object) (*consumer, error) {
	return func(item runtime.Object) (*consumer, error) {
		object, err := mirror.Whole[T](item)
		if err != nil {
			return nil, err
		}
		identity, err := mirror.Identity(item)
		if err != nil {
			return nil, err
		}
		return &consumer{*identity, rateOf(object)}, nil
	}
}

// payerOf returns the tenant that a namespace is charged to, or "". One that has left keeps its annotation.
func payerOf(namespace metav1.Object) string {
	tenant, annotations := namespace.GetLabels()[protocol.TenantLabel], namespace.GetAnnotations()
	isHeld := annotations[protocol.OriginAnnotation] != "" && annotations[protocol.ReleasedAnnotation] != tenant
	if annotations[protocol.MeteredAnnotation] != tenant || !isHeld && protocol.FollowedTenant(namespace) == "" {
		return ""
	}
	return tenant
}
