package upgrade

import (
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/test/replay"
	"github.com/fleetward/fleetward/test/sandbox"
)

// roundingSeconds allows for the meter, which counts whole seconds, at each start and stop.
const roundingSeconds = 3

// usage is what the hub has stored for the fleet's only tenant.
type usage struct {
	coreSeconds      map[string]float64
	unmeteredSeconds float64
}

func usageIn(records ...*fleetwardv1alpha1.UsageRecord) usage {
	total := usage{coreSeconds: map[string]float64{}}
	for _, record := range records {
		for _, tenant := range record.Spec.Tenants {
			total.unmeteredSeconds += float64(tenant.UnmeteredSeconds)
			for _, namespace := range tenant.Namespaces {
				total.coreSeconds[namespace.Name] += float64(namespace.CPU) / 1000
			}
		}
	}
	return total
}

func (f *fixture) usage() usage {
	return usageIn(replay.All[*fleetwardv1alpha1.UsageRecord](f.now(sandbox.HubName))...)
}

func (f *fixture) awaitMoreUsage(namespace string) {
	f.t.Helper()
	soFar := f.usage().coreSeconds[namespace]
	f.Eventually(func() float64 { return f.usage().coreSeconds[namespace] }).Should(BeNumerically(">", soFar), "the usage of %s", namespace)
}

// meteredPod requests one core, so that its usage is its time. Hibernation leaves a bare pod running.
type meteredPod struct {
	namespace string
	// Metering began at some time between these two.
	notYetCreated, firstCounted time.Time
}

func podIn(namespace string) *corev1.Pod {
	oneCore := corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "metered"},
		Spec:       corev1.PodSpec{NodeName: "node", Containers: []corev1.Container{{Name: "app", Image: "app", Resources: oneCore}}},
	}
}

func (f *fixture) startPodIn(namespace string) meteredPod {
	f.t.Helper()
	pod := meteredPod{namespace: namespace, notYetCreated: time.Now()}
	// Pods are refused until Kubernetes has made the namespace's service account and counted its quota.
	f.Eventually(func() error { return f.clients[withAgent].Create(f.ctx, podIn(namespace)) }).Should(Succeed())
	f.awaitMoreUsage(namespace)
	pod.firstCounted = time.Now()
	return pod
}

// expectWholeUsage ends a pod, and checks that each second of its life is either counted once or marked as unmetered.
func (f *fixture) expectWholeUsage(pod meteredPod) {
	f.t.Helper()
	f.awaitMoreUsage(pod.namespace)
	stillRunning := time.Now()
	f.Expect(f.clients[withAgent].Delete(f.ctx, podIn(pod.namespace), client.GracePeriodSeconds(0))).To(Succeed())
	// Once a later pod shows in the records, they have all of this one.
	later := f.startPodIn(joinedNamespace)

	stored := f.usage()
	counted := stored.coreSeconds[pod.namespace]
	shortestLife := stillRunning.Sub(pod.firstCounted).Seconds()
	longestLife := later.firstCounted.Sub(pod.notYetCreated).Seconds()
	f.t.Logf("The pod ran for %.0f to %.0f seconds: %.0f are counted, and %.0f unmetered", shortestLife, longestLife, counted, stored.unmeteredSeconds)
	f.Expect(counted+stored.unmeteredSeconds).To(BeNumerically(">=", shortestLife-roundingSeconds), "no time is lost")
	f.Expect(counted).To(BeNumerically("<=", longestLife+roundingSeconds), "no time is counted twice")
}
