package manifests_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/validity"
)

func TestArgoCDBelievesOnlyAStatusOfThePresentTimes(t *testing.T) {
	g := NewWithT(t)
	data, err := os.ReadFile("argocd/health-checks.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	var patch corev1.ConfigMap
	g.Expect(yaml.UnmarshalStrict(data, &patch)).To(Succeed())
	check := patch.Data["resource.customizations.health.rbac.open-cluster-management.io_ClusterPermission"]

	const start, end = protocol.NotBeforeAnnotation, protocol.ExpiresAtAnnotation
	versions := []map[string]string{
		nil, {end: "2027-01-05 18:00+02"}, {end: "2027-01-06T18:00:00Z"}, {start: "2027-01-01T00:00:00Z"},
		{start: "2027-01-01T00:00:00Z", end: "2027-01-06T18:00:00Z"},
	}
	for i, described := range versions {
		conditions := `{type = "Ready", status = "True", reason = "Applied", message = "", observedGeneration = 1}`
		if within := validity.Condition(nil, &metav1.ObjectMeta{Annotations: described}, time.Time{}); within != nil {
			conditions += fmt.Sprintf(`, {type = %q, reason = %q, message = %q}`, within.Type, within.Reason, within.Message)
		}
		for j, present := range versions {
			annotations := ""
			for key, value := range present {
				annotations += fmt.Sprintf("[%q] = %q, ", key, value)
			}
			object := fmt.Sprintf(`{kind = "ClusterPermission", metadata = {generation = 1, annotations = {%s}}, status = {conditions = {%s}}}`,
				annotations, conditions)
			g.Expect(healthOf(g, check, object)).To(HavePrefix(map[bool]string{true: "Healthy", false: "Progressing"}[i == j]), object)
		}
	}
}
