package kubelet

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

var reference = regexp.MustCompile(`\$\$|\$\([^)]+\)`)

// environment resolves the variables of the pod's container.
func environment(pod *corev1.Pod) (map[string]string, error) {
	container := &pod.Spec.Containers[0]
	if len(container.EnvFrom) > 0 {
		return nil, errors.New("the sandbox does not support envFrom")
	}
	env := map[string]string{"HOSTNAME": pod.Name}
	for _, variable := range container.Env {
		var err error
		switch from := variable.ValueFrom; {
		case from == nil:
			env[variable.Name] = expand(variable.Value, env)
		case from.FieldRef != nil:
			env[variable.Name], err = podField(pod, from.FieldRef.FieldPath)
		case from.ResourceFieldRef != nil:
			env[variable.Name], err = resourceField(container, from.ResourceFieldRef)
		default:
			err = errors.New("the sandbox supports only values and the downward API")
		}
		if err != nil {
			return nil, fmt.Errorf("variable %s: %w", variable.Name, err)
		}
	}
	return env, nil
}

// expand replaces $(NAME) as Kubernetes does: $$ is a literal $, and unknown names stay as written.
func expand(text string, env map[string]string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		if value, ok := env[match[2:len(match)-1]]; ok {
			return value
		}
		return match
	})
}

func serviceAccount(pod *corev1.Pod) string { return cmp.Or(pod.Spec.ServiceAccountName, "default") }

func podField(pod *corev1.Pod, path string) (string, error) {
	field, key, _ := strings.Cut(strings.TrimSuffix(path, "']"), "['")
	value, ok := map[string]string{
		"metadata.name":           pod.Name,
		"metadata.namespace":      pod.Namespace,
		"metadata.uid":            string(pod.UID),
		"metadata.labels":         pod.Labels[key],
		"metadata.annotations":    pod.Annotations[key],
		"spec.nodeName":           pod.Spec.NodeName,
		"spec.serviceAccountName": serviceAccount(pod),
		"status.hostIP":           "127.0.0.1",
		"status.podIP":            "127.0.0.1",
	}[field]
	if !ok {
		return "", fmt.Errorf("the sandbox does not support field %s", path)
	}
	return value, nil
}

func resourceField(container *corev1.Container, selector *corev1.ResourceFieldSelector) (string, error) {
	kind, name, _ := strings.Cut(selector.Resource, ".")
	list := container.Resources.Requests
	if kind == "limits" {
		list = container.Resources.Limits
	}
	quantity, ok := list[corev1.ResourceName(name)]
	if !ok {
		return "", fmt.Errorf("the container does not set %s", selector.Resource)
	}
	divisor := cmp.Or(selector.Divisor.MilliValue(), 1000)
	return strconv.FormatInt((quantity.MilliValue()+divisor-1)/divisor, 10), nil
}
