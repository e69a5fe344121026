package fleet

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/pkg/work"
)

const kindSecret = "Secret"

// accessThroughCopies names each Secret that a tenant's members can read through its copies, which no binding shows.
func accessThroughCopies(objects []work.Object) []string {
	lines := sets.New[string]()
	for _, object := range objects {
		if object.Manifest.GetKind() != kindSecret {
			continue
		}
		namespace := object.Manifest.GetAnnotations()[protocol.CopyOfAnnotation]
		if namespace != "" {
			lines.Insert("its members can read copies of the Secret " + namespace + "/" + object.Manifest.GetName())
		}
	}
	return sets.List(lines)
}
