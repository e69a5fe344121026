package showback

import (
	"math"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

func parse[T any](g Gomega, fields string) *T {
	object := new(T)
	g.Expect(yaml.UnmarshalStrict([]byte("{"+fields+"}"), object)).To(Succeed())
	return object
}

func TestPodsCostWhatTheSchedulerReserves(t *testing.T) {
	asks := func(requests string) string { return "resources: {requests: {" + requests + "}}" }
	app := "containers: [{" + asks("cpu: 200m, memory: 1Mi") + "}, {" + asks("cpu: 300m") + "}]"
	placed, setup, sidecar := "spec: {nodeName: a, "+app, "{"+asks("cpu: 2, memory: 1Ki")+"}", "{restartPolicy: Always, "+asks("cpu: 100m")+"}"
	for pod, want := range map[string]usage{
		placed + "}":                                                   {CPU: 500, Memory: 1024},
		"spec: {" + app + "}":                                          {},
		placed + "}, status: {phase: Succeeded}":                       {},
		placed + "}, status: {phase: Failed}":                          {},
		placed + ", overhead: {cpu: 50m}}":                             {CPU: 550, Memory: 1024},
		placed + ", " + asks("cpu: 3") + "}":                           {CPU: 3000, Memory: 1024},
		placed + ", initContainers: [" + setup + "]}":                  {CPU: 2000, Memory: 1024},
		placed + ", initContainers: [" + sidecar + "]}":                {CPU: 600, Memory: 1024},
		placed + ", initContainers: [" + sidecar + ", " + setup + "]}": {CPU: 2100, Memory: 1024},
		placed + ", initContainers: [" + setup + ", " + sidecar + "]}": {CPU: 2000, Memory: 1024},
		"spec: {nodeName: a, containers: [{" + asks("nvidia.com/gpu: 2, amd.com/gpu: 1, example.com/fpga: 1") + "}]}": {GPU: 3},
	} {
		g := NewWithT(t)
		g.Expect(podRate(parse[corev1.Pod](g, pod))).To(Equal(want), pod)
	}
}

func TestOnlyBoundClaimsCost(t *testing.T) {
	g := NewWithT(t)
	g.Expect(claimRate(parse[corev1.PersistentVolumeClaim](g, "spec: {resources: {requests: {storage: 1Gi}}}"))).To(BeZero())
	g.Expect(claimRate(parse[corev1.PersistentVolumeClaim](g, "spec: {volumeName: v, resources: {requests: {storage: 1Gi}}}"))).To(Equal(usage{Storage: 1 << 20}))
}

func TestAbsurdRequestsDoNotWrap(t *testing.T) {
	g := NewWithT(t)
	rate := podRate(parse[corev1.Pod](g, "spec: {nodeName: a, containers: [{resources: {requests: {cpu: 8Ei}}}]}"))
	g.Expect(plus(rate, rate, daySeconds)).To(Equal(usage{CPU: math.MaxInt64}))
}

func TestOnlyHeldNamespacesAreCharged(t *testing.T) {
	for annotations, want := range map[string]string{
		"fleetward.io/metered: atlas, fleetward.io/origin: listed":                               "atlas",
		"fleetward.io/origin: listed":                                                            "",
		"fleetward.io/metered: atlas":                                                            "",
		"fleetward.io/metered: other, fleetward.io/origin: joined":                               "",
		"fleetward.io/metered: atlas, fleetward.io/origin: listed, fleetward.io/released: atlas": "",
	} {
		g := NewWithT(t)
		g.Expect(payerOf(parse[metav1.ObjectMeta](g, "labels: {stakater.com/tenant: atlas}, annotations: {"+annotations+"}"))).To(Equal(want), annotations)
	}
}
