package protocol

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// SelectedByAnnotation is on the manifest of a role or binding that a clusterNamespaceSelector has led to. Its value
// is a list of Selections, as JSON. The agent grants a subject or rule only while one that covers it holds.
// An older agent would not, so such a manifest is sealed like one that has an end.
const SelectedByAnnotation = "fleetward.io/selected-by"

// TrustedLabelsAnnotation is on a namespace whose labels a tenant's owners can or could write. It has a digest of each
// label that is the admin's all the same. The agent writes it, and leaves it when the namespace leaves its tenant.
const TrustedLabelsAnnotation = "fleetward.io/trusted-labels"

// Other values of TrustedLabelsAnnotation.
const (
	// TrustAll is for an admin to write, on a namespace that is no tenant's and whose labels they have reviewed.
	TrustAll = "all"
	// TrustNone is for a namespace that had a tenant's label and never joined.
	TrustNone = "none"
)

// Selection is one reason for a manifest to have some of its subjects or rules.
type Selection struct {
	// Selector must pick the manifest's namespace. It is empty for an entry that needs no such check.
	Selector string `json:"selector,omitempty"`
	// Grants are positions among the subjects or rules. Without any, the Selection covers them all.
	Grants []int `json:"grants,omitempty"`
}

// Covered returns the positions that a Selection covers, among so many subjects or rules.
func (s Selection) Covered(count int) []int {
	var covered []int
	for position := range count {
		if len(s.Grants) == 0 {
			covered = append(covered, position)
		}
	}
	for _, position := range s.Grants {
		if position >= 0 && position < count {
			covered = append(covered, position)
		}
	}
	return covered
}

// SelectionsOf reads a manifest's SelectedByAnnotation. It returns nil if there is none.
func SelectionsOf(manifest *unstructured.Unstructured) ([]Selection, error) {
	encoded, found, _ := unstructured.NestedString(manifest.Object, "metadata", "annotations", SelectedByAnnotation)
	if !found {
		return nil, nil
	}
	var selections []Selection
	err := json.Unmarshal([]byte(encoded), &selections)
	if err != nil {
		return nil, fmt.Errorf("annotation %s: %w", SelectedByAnnotation, err)
	}
	if len(selections) == 0 {
		return nil, fmt.Errorf("annotation %s is empty", SelectedByAnnotation)
	}
	return selections, nil
}
