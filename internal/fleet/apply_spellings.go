package fleet

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
)

// checkSpellings returns an error if the hub would refuse a Tenant that a file was merged into. A file that is valid by
// itself may set a field whose other spelling is stored, and that kubectl apply leaves in place.
func checkSpellings(merged, file *unstructured.Unstructured) error {
	if merged.GetKind() != KindTenant {
		return nil
	}
	has := func(object *unstructured.Unstructured, path string) bool { return valueIn(object, path) != nil }
	for field := range v1beta2.MovedFields {
		written, left := field.NewerPath(), field.OlderPath()
		if has(file, left) {
			written, left = left, written
		}
		if has(merged, written) && has(merged, left) && !has(file, left) {
			return fmt.Errorf("the hub would refuse %s, since the stored Tenant has %s for the same thing: set that to null in the file",
				written, left)
		}
	}
	return nil
}
