package protocol

import (
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetward/fleetward/internal/shared/text"
)

// PrunePolicy tells the agent what to do with a tenant's objects that are no longer in a work. Each work has its own
// copy, on its placeholder, so that a withdrawal and the policy for it arrive in one write.
type PrunePolicy struct {
	// Namespaces lists the namespaces that the tenant still has. In any other, the agent removes only access.
	Namespaces []string `json:"namespaces,omitempty"`
	// Keep lists the components of the tenant, as in MadeForAnnotation, that cannot be rendered just now. The hub goes
	// on delivering their objects. If their works were lost, the agent still does not prune them.
	Keep []string `json:"keep,omitempty"`
	// Released says which of the tenant's settings still apply to its released namespaces. It may be nil.
	Released *Following `json:"released,omitempty"`
	// Leaving means that the tenant is leaving the cluster.
	Leaving bool `json:"leaving,omitempty"`
	// Deleted means that the tenant is leaving because the Tenant was deleted. Its joined namespaces are then
	// released.
	Deleted bool `json:"deleted,omitempty"`
	// WithAgent means that the tenant is leaving only because the agent is. Its namespaces then stay marked as
	// metered.
	WithAgent bool `json:"withAgent,omitempty"`
	// TenantID tells the Tenant from others that had, or will have, its name.
	TenantID string `json:"tenantID,omitempty"`
	// KeepProject orphans the AppProject when the tenant leaves.
	KeepProject bool `json:"keepProject,omitempty"`
	// Purge maps the names of namespaces to delete to their UIDs.
	Purge map[string]types.UID `json:"purge,omitempty"`
	// MTO is set if the agent is to take over from Multi Tenant Operator.
	MTO *MTOTakeOver `json:"mto,omitempty"`
	// MTOSearch helps the agent to find that operator's objects.
	MTOSearch MTOSearch `json:"mtoSearch,omitzero"`
}

const prunePolicyAnnotation = "fleetward.io/terms"

// OnLeaving returns the policy for when the tenant leaves the cluster.
func (p PrunePolicy) OnLeaving() PrunePolicy {
	leaving := PrunePolicy{
		Leaving: true, Deleted: p.Deleted, WithAgent: p.WithAgent,
		TenantID: p.TenantID, KeepProject: p.KeepProject, Purge: p.Purge, MTO: p.MTO.onLeaving(),
	}
	if p.MTO != nil {
		leaving.MTOSearch = p.MTOSearch
	}
	return leaving
}

// SetPrunePolicy writes a policy on a placeholder.
func SetPrunePolicy(placeholder metav1.Object, policy PrunePolicy) {
	SetAnnotation(placeholder, prunePolicyAnnotation, text.JSON(policy))
}

// PrunePolicyOf reads the policy on a placeholder.
func PrunePolicyOf(placeholder metav1.Object) (PrunePolicy, error) {
	var policy PrunePolicy
	if err := json.Unmarshal([]byte(placeholder.GetAnnotations()[prunePolicyAnnotation]), &policy); err != nil {
		return PrunePolicy{}, fmt.Errorf("annotation %s: %w", prunePolicyAnnotation, err)
	}
	return policy, nil
}
