package protocol

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/shared/text"
)

// NeedsAnnotation is on a manifest, and lists the objects of the same source that must be applied before it.
const NeedsAnnotation = "fleetward.io/needs"

// SetNeeds writes a manifest's NeedsAnnotation.
func SetNeeds(manifest *unstructured.Unstructured, needs []Key) {
	SetAnnotation(manifest, NeedsAnnotation, text.JSON(needs))
}

// TakeNeeds reads a manifest's NeedsAnnotation and removes it.
func TakeNeeds(manifest *unstructured.Unstructured) ([]Key, error) {
	encoded, found := manifest.GetAnnotations()[NeedsAnnotation]
	if !found {
		return nil, nil
	}
	SetAnnotation(manifest, NeedsAnnotation, "")
	var needs []Key
	if err := json.Unmarshal([]byte(encoded), &needs); err != nil {
		return nil, fmt.Errorf("annotation %s: %w", NeedsAnnotation, err)
	}
	return needs, nil
}

// NotDelivered ends the message of a manifest that needs an object which is in none of its source's works.
const NotDelivered = "which the hub has not delivered"
