package upgrade

import (
	"strings"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetward/fleetward/test/replay"
	"github.com/fleetward/fleetward/test/sandbox"
)

// copiedName is the name of the Template and the instance in testdata/copies.yaml, and of the ConfigMap that they copy.
const copiedName = "trusted"

var copyKey = replay.Key{Kind: "ConfigMap", Namespace: listedNamespace, Name: copiedName}

// askForCopy checks that an agent which cannot copy says so, and does not write the empty manifest.
func (f *fixture) askForCopy(commit string) {
	f.t.Helper()
	original := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: copiedName}, Data: map[string]string{"ca": "ours"}}
	f.Expect(f.clients[withAgent].Create(f.ctx, original)).To(Succeed())
	f.kubectl(f.fleet.Hub, "apply", "-f", "testdata/copies.yaml")
	if !strings.HasPrefix(commit, firstRelease) {
		return
	}
	f.Eventually(func() string {
		return replay.Describe(f.now(sandbox.HubName)[replay.Key{Kind: "ClusterTemplateInstance", Name: copiedName}])
	}).Should(And(ContainSubstring("Ready=False"), ContainSubstring("waits for the agent to be upgraded")))
	f.Expect(f.now(withAgent)).NotTo(HaveKey(copyKey))
}

func (f *fixture) awaitCopy() {
	f.t.Helper()
	f.Eventually(func() replay.State { return f.now(withAgent) }).
		Should(HaveKeyWithValue(copyKey, HaveField("Data", HaveKeyWithValue("ca", "ours"))))
}
