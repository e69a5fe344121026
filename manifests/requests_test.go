package manifests_test

import (
	"os"
	"testing"

	. "github.com/onsi/gomega"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/fleetward/fleetward/manifests"
)

func TestTheAdmissionPolicyIsInstalledAsTheHubExpectsAndStays(t *testing.T) {
	g := NewWithT(t)
	var policy registrationv1.ValidatingAdmissionPolicy
	var binding registrationv1.ValidatingAdmissionPolicyBinding
	g.Expect(yaml.UnmarshalStrict(manifests.AccessRequestPolicy, &policy)).To(Succeed())
	g.Expect(yaml.UnmarshalStrict(manifests.AccessRequestBinding, &binding)).To(Succeed())
	g.Expect(installed[registrationv1.ValidatingAdmissionPolicy](g, policy.Kind)).To(ConsistOf(policy), "run `make manifests`")
	g.Expect(installed[registrationv1.ValidatingAdmissionPolicyBinding](g, binding.Kind)).To(ConsistOf(binding))
	for _, annotations := range []map[string]string{policy.Annotations, binding.Annotations} {
		g.Expect(annotations).To(HaveKeyWithValue("helm.sh/resource-policy", "keep"))
		for key, value := range neverPruned {
			g.Expect(annotations).To(HaveKeyWithValue(key, value))
		}
	}
}

func TestNoRightsAreAggregatedToKubernetesOwnRoles(t *testing.T) {
	g := NewWithT(t)
	g.Expect(installed[rbacv1.ClusterRole](g, "ClusterRole")).
		To(HaveEach(HaveField("Labels", Not(HaveKey(HavePrefix("rbac.authorization.k8s.io/aggregate-to"))))))
}

func TestArgoCDTakesOnlyARefusedRequestForAFailure(t *testing.T) {
	g := NewWithT(t)
	data, err := os.ReadFile("argocd/health-checks.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	var patch corev1.ConfigMap
	g.Expect(yaml.UnmarshalStrict(data, &patch)).To(Succeed())
	check := patch.Data["resource.customizations.health.fleetward.io_AccessRequest"]
	for phaseAndReason, want := range map[[2]string]string{
		{"Pending", "AwaitingApproval"}: "Progressing",
		{"Active", "AddonNotEnabled"}:   "Degraded",
		{"Expired", "TimedOut"}:         "Healthy",
		{"Denied", "Denied"}:            "Healthy",
		{"Released", "Revoked"}:         "Healthy",
		{"Refused", "NotAllowed"}:       "Degraded",
	} {
		object := `{metadata = {generation = 1}, status = {phase = "` + phaseAndReason[0] + `", conditions = {
			{type = "Ready", status = "False", reason = "` + phaseAndReason[1] + `", message = "why", observedGeneration = 1}}}}`
		g.Expect(healthOf(g, check, object)).To(HavePrefix(want))
	}
}
