package apply

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// The hub withdraws the guard with a cluster's last tenant. But the namespaces that tenants left behind may still have
// service accounts that members made admins. So the guard's policies on objects stay for as long as those namespaces
// do. The agent asks for this remnant on its Lease, and the hub delivers it again. Whenever no work has the policies,
// they are spared here. They keep their marks, by which the next work takes them back.

func isObjectPolicy(key protocol.Key) bool {
	return strings.HasPrefix(key.Kind, "ValidatingAdmissionPolicy") && strings.HasPrefix(key.Name, protocol.ObjectPolicyPrefix)
}

// spareGuardRemnant takes the policies that must outlast the guard out of the inventory, so that they are not pruned.
// Once they are no longer needed, it has them pruned at once.
func (s *sourceSync) spareGuardRemnant() {
	if s.source != guardSource {
		return
	}
	if s.desired[namespacePolicyBinding] != nil {
		s.spareLeftRestrictions()
		return
	}
	if s.needsGuardRemnant() {
		maps.DeleteFunc(s.inventory, func(key protocol.Key, _ *inventoryEntry) bool { return isObjectPolicy(key) && s.desired[key] == nil })
		return
	}
	// A guard whose works are merely missing still has its other objects, and waits for the grace period.
	for key := range s.inventory {
		if !isObjectPolicy(key) {
			return
		}
	}
	for _, entry := range s.inventory {
		entry.stray = true
	}
}

func (s *sourceSync) needsGuardRemnant() bool {
	// The agent's role owns the policies. Without it, nothing would remove them once the agent is gone.
	_, hasRole := s.subscription.agentRole()
	leftBehind := s.subscription.released()
	return hasRole && (leftBehind.Err() != nil || len(leftBehind.All()) > 0)
}

// spareLeftRestrictions keeps a restriction's withdrawn policy from being pruned while a namespace that was left behind
// has that restriction. The hub delivers the policy again once the Lease has told it so.
func (s *sourceSync) spareLeftRestrictions() {
	leftBehind := s.subscription.released()
	restrictions := restrictionsOn(leftBehind.All())
	maps.DeleteFunc(s.inventory, func(key protocol.Key, _ *inventoryEntry) bool {
		// The names of a policy's bindings begin with its own.
		isPartOf := func(restriction string) bool {
			return strings.HasPrefix(key.Name+"-", protocol.ObjectPolicyPrefix+restriction+"-")
		}
		mayBeNeeded := leftBehind.Err() != nil || slices.ContainsFunc(restrictions, isPartOf)
		return isObjectPolicy(key) && s.desired[key] == nil && mayBeNeeded
	})
}

// restrictionsOn names the restrictions that some namespaces have, sorted.
func restrictionsOn(namespaces []*unstructured.Unstructured) []string {
	names := sets.New[string]()
	for _, namespace := range namespaces {
		for key := range protocol.RestrictionsOn(namespace) {
			names.Insert(strings.TrimPrefix(key, protocol.RestrictionPrefix))
		}
	}
	return sets.List(names)
}

// leftNamespaces returns the namespaces that tenants left behind, as they were last seen.
func (w *watches) leftNamespaces() []*unstructured.Unstructured {
	w.mu.Lock()
	leftBehind, isRunning := w.running[releasedTopic{}].cache.(*ownedCache)
	w.mu.Unlock()
	if !isRunning {
		return nil
	}
	return leftBehind.All()
}
