package apply

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/fleetward/fleetward/internal/shared/priority"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/internal/shared/validity"
)

func TestAnEarlierEndInAWorkIsARevocation(t *testing.T) {
	endingAt := func(end time.Time) *workv1.ManifestsTemplate {
		binding := &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", "metadata": map[string]any{"name": "team"},
			"subjects": []any{map[string]any{"kind": "User", "name": "ana"}},
		}}
		validity.Period{ExpiresAt: end}.Annotate(binding)
		work := &workv1.ManifestWork{}
		raw := []byte(text.JSON(validity.Sealed(binding).Object))
		work.Spec.Workload.Manifests = []workv1.Manifest{{RawExtension: runtime.RawExtension{Raw: raw}}}
		return accessIn(work)
	}
	g, end := NewWithT(t), time.Unix(2e9, 0)
	g.Expect(priority.OfEdit(endingAt(time.Time{}), endingAt(end))).To(Equal(priority.Revocation))
	g.Expect(priority.OfEdit(endingAt(end.Add(time.Hour)), endingAt(end))).To(Equal(priority.Revocation))
}
