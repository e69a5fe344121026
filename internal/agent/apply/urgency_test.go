package apply

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/fleetward/fleetward/internal/urgency"
)

func TestOnlyLostAccessMakesAnEditARevocation(t *testing.T) {
	for kind, want := range map[string]int{
		`"apiVersion":"rbac.authorization.k8s.io/v1","kind":"RoleBinding"`: urgency.Revocation,
		`"apiVersion":"v1","kind":"ResourceQuota"`:                         urgency.Change,
	} {
		workWith := func(value string) *workv1.ManifestWork {
			work := &workv1.ManifestWork{}
			work.Spec.Workload.Manifests = []workv1.Manifest{{RawExtension: runtime.RawExtension{Raw: []byte("{" + kind + `,"field":` + value + "}")}}}
			return work
		}
		if got := urgency.OfEdit(accessIn(workWith("1")), accessIn(workWith("2"))); got != want {
			t.Errorf("%s: got rank %d, want %d", kind, got, want)
		}
	}
}
