package apply

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// During a handover the klusterlet writes our objects too, and may know of a revocation that has
// not reached us. A dead link takes a while to show, so before we touch such an object the hub
// has to confirm that our work is current.

const confirmLimit = 3 * time.Second

func (seen *sightings) noteKlusterlet(key protocol.Key, live *unstructured.Unstructured) {
	if slices.ContainsFunc(live.GetOwnerReferences(), protocol.IsKlusterlet) {
		seen.markShared(key)
	}
}

func (seen *sightings) markShared(key protocol.Key) {
	seen.mu.Lock()
	defer seen.mu.Unlock()
	seen.shared.Insert(key)
}

// takeShared reports whether the klusterlet has written an object, and forgets that until it writes again.
func (seen *sightings) takeShared(key protocol.Key) bool {
	seen.mu.Lock()
	defer seen.mu.Unlock()
	isShared := seen.shared.Has(key)
	seen.shared.Delete(key)
	return isShared
}

// yieldToKlusterlet returns a fault if an object is to be left to the klusterlet for now.
func (s *sourceSync) yieldToKlusterlet(ctx context.Context, m *manifest) *fault {
	if !s.sightings.takeShared(m.key) || s.hubConfirms(ctx, m) {
		return nil
	}
	s.sightings.markShared(m.key)
	return &fault{protocol.ReasonInProgress, "it is left to the klusterlet until the hub confirms this work", true}
}

// hubConfirms asks the hub, once in a sync, whether a manifest's work is still current.
func (s *sourceSync) hubConfirms(ctx context.Context, m *manifest) bool {
	confirmed, asked := s.confirmed[m.work.UID]
	if !asked && s.hubWorks.Err() == nil {
		ctx, cancel := context.WithTimeout(ctx, confirmLimit)
		defer cancel()
		current, err := s.options.Works.Get(ctx, m.work.Name, metav1.GetOptions{})
		confirmed = err == nil && current.UID == m.work.UID && current.Generation == m.work.Generation
		s.confirmed[m.work.UID] = confirmed
	}
	return confirmed
}
