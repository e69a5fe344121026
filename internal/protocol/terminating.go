package protocol

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// DeletionObstacles returns what keeps a namespace that is being deleted: what the namespace controller
// says of its contents, and its own finalizers.
func DeletionObstacles(namespace *corev1.Namespace) []string {
	if namespace.DeletionTimestamp == nil {
		return nil
	}
	var obstacles []string
	for _, condition := range namespace.Status.Conditions {
		if condition.Status == corev1.ConditionTrue {
			obstacles = append(obstacles, condition.Message)
		}
	}
	finalizers := slices.Clone(namespace.Finalizers)
	for _, name := range namespace.Spec.Finalizers {
		// Kubernetes' own stands for the contents, which the conditions tell of.
		if name != corev1.FinalizerKubernetes {
			finalizers = append(finalizers, string(name))
		}
	}
	if len(finalizers) > 0 {
		obstacles = append(obstacles, "it has the finalizer "+strings.Join(finalizers, ", "))
	}
	return obstacles
}
