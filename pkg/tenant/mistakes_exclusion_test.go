package tenant

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetward/fleetward/internal/protocol"
)

func TestOnlyAnExclusionThatDoesNothingGetsAWarning(t *testing.T) {
	g := NewWithT(t)
	for value, excludes := range map[string]bool{"true": true, "True": false, "yes": false} {
		object := &metav1.ObjectMeta{Annotations: map[string]string{protocol.ExcludeAnnotation: value}}
		g.Expect(protocol.IsExcluded(object)).To(Equal(excludes), value)

		b := newBlueprint(atlas(t, `commonMetadata: {annotations: {hibernation.stakater.com/exclude: "`+value+`"}}`, ""))
		if excludes {
			g.Expect(b.warnings).To(BeEmpty(), value)
		} else {
			g.Expect(b.warnings).To(ConsistOf(ContainSubstring("only the value true")), value)
		}
	}
}
