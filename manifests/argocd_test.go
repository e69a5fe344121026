package manifests_test

import (
	"fmt"
	"os"
	"testing"

	. "github.com/onsi/gomega"
	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

// healthOf stands in for Argo CD. It runs a check in the same interpreter, without the libraries that Argo CD withholds,
// on an object that is written as a Lua table.
func healthOf(g Gomega, check, object string) string {
	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	lua.OpenBase(state)
	g.Expect(state.DoString("obj = " + object)).To(Succeed())
	g.Expect(state.DoString(check)).To(Succeed())
	health := state.Get(-1)
	return fmt.Sprintf("%s (%s)", state.GetField(health, "status"), state.GetField(health, "message"))
}

func TestArgoCDsHealthChecksFollowReady(t *testing.T) {
	g := NewWithT(t)
	data, err := os.ReadFile("argocd/health-checks.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	var patch corev1.ConfigMap
	g.Expect(yaml.UnmarshalStrict(data, &patch)).To(Succeed())

	ready := func(status, reason string, generation int) string {
		return fmt.Sprintf(`{conditions = {{type = "Ready", status = %q, reason = %q, message = "why", observedGeneration = %d},
			{type = "Warning", status = "True"}}}`, status, reason, generation)
	}
	const unreported = "Progressing (Fleetward has yet to report on this spec)"
	healthByStatus := map[string]string{
		"nil":                                  unreported,
		"{observedGeneration = -1}":            unreported,
		ready("True", "Applied", 1):            unreported,
		ready("True", "Applied", 2):            "Healthy (Applied: why)",
		ready("False", "Progressing", 2):       "Progressing (Progressing: why)",
		ready("False", "HandingOver", 2):       "Progressing (HandingOver: why)",
		ready("False", "Deleting", 2):          "Progressing (Deleting: why)",
		ready("False", "Expired", 2):           "Healthy (Expired: why)",
		ready("False", "NotYetValid", 2):       "Healthy (NotYetValid: why)",
		ready("False", "ExpiryUnconfirmed", 2): "Progressing (ExpiryUnconfirmed: why)",
		ready("False", "Forbidden", 2):         "Degraded (Forbidden: why)",
		ready("Unknown", "AgentSilent", 2):     "Unknown (AgentSilent: why)",
	}
	for _, crd := range installed[apiextensionsv1.CustomResourceDefinition](g, "CustomResourceDefinition") {
		// Only Fleetward writes most kinds of this group, so they are not in git.
		if crd.Spec.Group == "fleetward.io" && crd.Spec.Names.Kind != "FleetPermission" {
			continue
		}
		key := "resource.customizations.health." + crd.Spec.Group + "_" + crd.Spec.Names.Kind
		g.Expect(patch.Data).To(HaveKey(key))
		for status, want := range healthByStatus {
			g.Expect(healthOf(g, patch.Data[key], "{metadata = {generation = 2}, status = "+status+"}")).To(Equal(want), key)
		}
	}
}
