package showback

import (
	"math"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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
		placed + "}":                                                                             {CPU: 500, Memory: 1024},
		"spec: {" + app + "}":                                                                    {},
		placed + "}, status: {phase: Succeeded}":                                                 {},
		placed + "}, status: {phase: Failed}":                                                    {},
		placed + ", overhead: {cpu: 50m}}":                                                       {CPU: 550, Memory: 1024},
		placed + ", " + asks("cpu: 3") + "}":                                                     {CPU: 3000, Memory: 1024},
		placed + ", initContainers: [" + setup + "]}":                                            {CPU: 2000, Memory: 1024},
		placed + ", initContainers: [" + sidecar + "]}":                                          {CPU: 600, Memory: 1024},
		placed + ", initContainers: [" + sidecar + ", " + setup + "]}":                           {CPU: 2100, Memory: 1024},
		placed + ", initContainers: [" + setup + ", " + sidecar + "]}":                           {CPU: 2000, Memory: 1024},
		"spec: {nodeName: a, containers: [{" + asks("nvidia.com/gpu: 2, amd.com/gpu: 1") + "}]}": {GPU: 3},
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
	var total usage
	add(&total, rate, daySeconds)
	g.Expect(total).To(Equal(usage{CPU: math.MaxInt64}))
}

func TestPodsDevicesAreCountedByName(t *testing.T) {
	asking := func(requests string) string {
		return "spec: {nodeName: a, containers: [{resources: {requests: {" + requests + "}}}]}"
	}
	annotated := func(annotations string) string {
		return "metadata: {annotations: {" + annotations + "}}, spec: {nodeName: a}"
	}
	for pod, want := range map[string]map[string]int64{
		asking("nvidia.com/mig-1g.5gb: 2, nvidia.com/gpu.shared: 1"):     {"nvidia.com/mig-1g.5gb": 2000, "nvidia.com/gpu.shared": 1000},
		asking("gpu.intel.com/i915: 1, google.com/tpu: 4"):               {"gpu.intel.com/i915": 1000, "google.com/tpu": 4000},
		asking("aws.amazon.com/neuron: 1, habana.ai/gaudi: 0"):           {"aws.amazon.com/neuron": 1000},
		asking("deviceclass.resource.kubernetes.io/gpu: 1"):              {"deviceclass.resource.kubernetes.io/gpu": 1000},
		asking("ephemeral-storage: 1Gi, hugepages-2Mi: 2Mi"):             nil,
		annotated(`gpu-fraction: "0.25"`):                                {"gpu-fraction": 250},
		annotated(`gpu-memory: "2000", gpu-fraction-num-devices: "2"`):   {"gpu-memory": 4_000_000},
		annotated(`gpu-fraction: "NaN", gpu-memory: "-1"`):               nil,
		"spec: {nodeName: a, resourceClaims: [{name: a}, {name: b}]}":    {"(unread claim)": 2000},
		`metadata: {annotations: {gpu-fraction: "0.5"}}, spec: {}`:       nil,
		asking("nvidia.com/mig-1g.5gb: 1") + ", status: {phase: Failed}": nil,
	} {
		g := NewWithT(t)
		g.Expect(podRate(parse[corev1.Pod](g, pod))).To(Equal(usage{Devices: want}), pod)
	}
}

func TestClaimedDevicesAreCountedByClass(t *testing.T) {
	const class = "deviceclass.resource.kubernetes.io/"
	claim := func(version, request, results string) string {
		return "apiVersion: resource.k8s.io/" + version + ", kind: ResourceClaim, spec: {devices: {requests: [{name: r, " + request + "}]}}, " +
			"status: {allocation: {devices: {results: [" + results + "]}}}"
	}
	const gpus = "exactly: {deviceClassName: gpu.nvidia.com, allocationMode: All}"
	const alternatives = "firstAvailable: [{name: big, deviceClassName: large}, {name: tiny, deviceClassName: small}]"
	const forRequests = `, metadata: {annotations: {resource.kubernetes.io/extended-resource-claim: "true"}, ownerReferences: [{kind: Pod, controller: true}]}`
	for fields, want := range map[string]map[string]int64{
		claim("v1", gpus, "{request: r}, {request: r}"):                 {class + "gpu.nvidia.com": 2000},
		claim("v1beta2", gpus, "{request: r}"):                          {class + "gpu.nvidia.com": 1000},
		claim("v1beta1", "deviceClassName: tpu", "{request: r}"):        {class + "tpu": 1000},
		claim("v1", alternatives, "{request: r/tiny}"):                  {class + "small": 1000},
		claim("v1beta1", alternatives, "{request: r/big}"):              {class + "large": 1000},
		claim("v1", gpus, "{request: r, shareID: s}"):                   {class + "gpu.nvidia.com.shared": 1000},
		claim("v1", gpus, "{request: r, adminAccess: true}"):            nil,
		claim("v1", gpus, "{request: r}") + forRequests:                 {class + "gpu.nvidia.com": 1000},
		"apiVersion: resource.k8s.io/v1, kind: ResourceClaim, spec: {}": nil,
	} {
		g := NewWithT(t)
		counted, err := deviceConsumerOf(parse[unstructured.Unstructured](g, fields))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(counted.rate).To(Equal(usage{Devices: want}), fields)
	}
}
