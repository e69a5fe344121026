package kubelet

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func TestRelocate(t *testing.T) {
	mounts := map[string]string{"/var/run": "/outer", "/var/run/hub": "/inner"}
	for arg, want := range map[string]string{
		"--kubeconfig=/var/run/hub/config": "--kubeconfig=/inner/config",
		"/var/run/hubs":                    "/outer/hubs",
		"DIR=/var/run":                     "DIR=/outer",
		"--path=/var/running":              "--path=/var/running",
		"--image=example.com/var/run":      "--image=example.com/var/run",
	} {
		NewWithT(t).Expect(relocate(arg, mounts)).To(Equal(want))
	}
}

func TestEnvironment(t *testing.T) {
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{
		Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1500m")}},
		Env: []corev1.EnvVar{
			{Name: "APP", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.labels['app']"}}},
			{Name: "CORES", ValueFrom: &corev1.EnvVarSource{ResourceFieldRef: &corev1.ResourceFieldSelector{Resource: "limits.cpu"}}},
			{Name: "MIXED", Value: "$(APP) $$(APP) $(UNSET)"},
		},
	}}}}
	pod.Name, pod.Labels = "pod-0", map[string]string{"app": "hub"}
	NewWithT(t).Expect(environment(pod)).To(Equal(map[string]string{
		"HOSTNAME": "pod-0", "APP": "hub", "CORES": "2", "MIXED": "hub $(APP) $(UNSET)",
	}))
}
