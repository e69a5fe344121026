package apply

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// A removal does not wait for its record to be written, so after a crash a record may contain access that has been
// revoked. The object itself shows that: every removal deletes it, or changes its hashAnnotation in the same write. So
// an agent that starts without a hub repairs only the access that it first finds as its record describes it.

// noteFirstSight remembers from which manifest an object had been written when this agent first saw it.
func (seen *sightings) noteFirstSight(key protocol.Key, live *unstructured.Unstructured) {
	if !key.GivesAccess() || protocol.MarkedOwner(live, key) == "" {
		return
	}
	hash := live.GetAnnotations()[hashAnnotation]
	if live.GetDeletionTimestamp() != nil {
		hash = ""
	}
	seen.mu.Lock()
	defer seen.mu.Unlock()
	_, isSeen := seen.firstSeen[key]
	if seen.firstSeen != nil && !isSeen {
		seen.firstSeen[key] = hash
	}
}

// noteHeir lets a binding's heir repair it with no hub, as the holder could that has passed it on.
func (seen *sightings) noteHeir(key protocol.Key, holdersHash, heirsHash string) {
	seen.mu.Lock()
	defer seen.mu.Unlock()
	if holdersHash != "" && seen.firstSeen[key] == holdersHash {
		seen.firstSeen[key] = heirsHash
	}
}

func (seen *sightings) firstHash(key protocol.Key) string {
	seen.mu.Lock()
	defer seen.mu.Unlock()
	return seen.firstSeen[key]
}

// dropFirstSights is called once the hub is in reach, since no record is enforced after that.
func (seen *sightings) dropFirstSights() {
	seen.mu.Lock()
	defer seen.mu.Unlock()
	seen.firstSeen = nil
}

// mayBeRevoked reports whether a manifest comes from a record, and gives access that may have been taken away since.
func (s *sourceSync) mayBeRevoked(m *manifest) bool {
	if !s.offline || !m.key.GivesAccess() {
		return false
	}
	found := s.sightings.firstHash(m.key)
	// The agent changes the hash of an AppProject from which it drops a destination.
	asDelivered := m.hashAsDelivered()
	return found != m.hash() && found != asDelivered
}
