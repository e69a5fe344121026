package protocol

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetward/fleetward/internal/shared/text"
)

// InventoryAnnotation is on the agent's Lease on the hub. Its value is an Inventory as JSON.
const InventoryAnnotation = "fleetward.io/inventory"

// These limits keep an Inventory under the 256 KiB that an object's annotations may take.
const (
	// MaxInventoryTenants is far more than the guard of one cluster has room for.
	MaxInventoryTenants = 3000
	// MaxInventoryWithoutWorks can be small: once the hub has dealt with these sources, the agent lists the next ones.
	MaxInventoryWithoutWorks = 100
	// MaxInventoryRestrictions is far more than there are restrictions.
	MaxInventoryRestrictions = 100
)

// Inventory names the sources whose objects an agent has applied and owns. A hub that has lost its works learns from
// it what was delivered to each cluster.
type Inventory struct {
	// InUse means that the agent owns objects of at least one source.
	InUse bool `json:"inUse,omitempty"`
	// Tenants names the tenants whose objects the agent owns.
	Tenants []string `json:"tenants,omitempty"`
	// WithoutWorks names the sources whose objects the agent owns although it sees no work of theirs. The names have
	// the form of SourceAnnotation.
	WithoutWorks []string `json:"withoutWorks,omitempty"`
	// NeedsGuardRemnant means that the cluster has no tenant, and still has namespaces that tenants left behind.
	NeedsGuardRemnant bool `json:"needsGuardRemnant,omitempty"`
	// LeftRestrictions names the restrictions on the namespaces that tenants left behind, without RestrictionPrefix.
	LeftRestrictions []string `json:"leftRestrictions,omitempty"`
}

// Encode returns the value of InventoryAnnotation.
func (i Inventory) Encode() string { return text.JSON(i) }

// InventoryOf reads an agent's Lease. The inventory is empty for an agent that is too old to write one.
func InventoryOf(lease metav1.Object) Inventory {
	var inventory Inventory
	err := json.Unmarshal([]byte(lease.GetAnnotations()[InventoryAnnotation]), &inventory)
	if err != nil {
		return Inventory{}
	}
	return inventory
}
