package apply

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// LeaseSummary returns, for the agent's Lease, the sources that have works or records on this cluster. It leaves out
// hand-written works, which have no source on the hub.
func (c *Controller) LeaseSummary() protocol.Inventory {
	var summary protocol.Inventory
	withWorks := sets.New(c.hubWorks.Groups()...)
	for _, source := range sets.List(withWorks.Clone().Insert(c.records.Groups()...)) {
		if source == agentSubscriber || strings.HasPrefix(source, handWritten) {
			continue
		}
		summary.InUse = true
		tenant := protocol.TenantOf(source)
		if tenant != "" && len(summary.Tenants) < protocol.MaxInventoryTenants {
			summary.Tenants = append(summary.Tenants, tenant)
		}
		if !withWorks.Has(source) && len(summary.WithoutWorks) < protocol.MaxInventoryWithoutWorks {
			summary.WithoutWorks = append(summary.WithoutWorks, source)
		}
	}
	leftBehind := c.watches.leftNamespaces()
	summary.NeedsGuardRemnant = len(summary.Tenants) == 0 && len(leftBehind) > 0
	restrictions := restrictionsOn(leftBehind)
	summary.LeftRestrictions = restrictions[:min(len(restrictions), protocol.MaxInventoryRestrictions)]
	return summary
}
