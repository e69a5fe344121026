package apply

import (
	"encoding/json"
	"maps"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/shared/grants"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
)

// These limit how fast one object is repaired. A person never reaches them, but a controller that fights us does.
const (
	repairBurst    = 30
	repairInterval = 200 * time.Millisecond
)

// inSync reports whether applying the manifest is known to change nothing.
func (s *sourceSync) inSync(m *manifest, live *unstructured.Unstructured) bool {
	if m.createOnly() {
		return protocol.MarkedOwner(live, m.key) == s.source && live.GetLabels()[protocol.ManagedLabel] == "true"
	}
	if m.key.IsRBAC() && rbacMatches(m.key, m.object, live) {
		return true
	}
	// For other kinds only the API server can tell, so we remember its last answer.
	settled, known := s.cache.settled[m.key]
	return known && settled == m.hash()+fingerprint(live)
}

// edited reports whether a manifest differs from the one last applied to its object.
func (s *sourceSync) edited(m *manifest) bool {
	if m.refusal != nil {
		return false
	}
	live := s.handle(m.resource, m.key).cached()
	return live != nil && live.GetAnnotations()[hashAnnotation] != m.hash()
}

// noteWritten notes the result of a successful write.
func (s *sourceSync) noteWritten(m *manifest, live *unstructured.Unstructured) {
	m.live, s.inventory[m.key].uid = live, live.GetUID()
	needsNoDigest := m.policy.write == asCopy || m.key.IsRBAC() && rbacMatches(m.key, m.object, live)
	if needsNoDigest {
		delete(s.cache.settled, m.key)
		return
	}
	s.cache.settled[m.key] = m.hash() + fingerprint(live)
}

// fingerprint digests an object, less the parts that no manifest sets.
func fingerprint(live *unstructured.Unstructured) string {
	content := maps.Clone(withoutRecount(live).Object)
	delete(content, "status")
	// An agent that adds these to the objects of an earlier release has repaired nothing.
	annotations := live.GetAnnotations()
	delete(annotations, protocol.MadeForAnnotation)
	delete(annotations, protocol.MadeInAnnotation)
	delete(annotations, pullSecretsAnnotation)
	// Package quota moves shares between namespaces.
	delete(annotations, protocol.ShareAnnotation)
	content["metadata"] = []any{live.GetUID(), live.GetLabels(), annotations, live.GetFinalizers(), live.GetOwnerReferences()}
	encoded, _ := json.Marshal(content) // it was decoded from JSON
	return text.Hash(string(encoded))
}

// storedOtherGrants returns a fault for an RBAC object that the API server stored with other grants than we sent.
func (m *manifest) storedOtherGrants() *fault {
	isWrittenRBAC := m.live != nil && m.key.IsRBAC() && !m.createOnly() && !m.shared
	if !isWrittenRBAC || grants.Aggregates(m.object) || sameGrants(m.key, m.object, m.live) {
		return nil
	}
	message := "the cluster stored other " + grants.Field(m.key) + " than were sent, as a mutating admission webhook would"
	if excess := grants.Excess(m.key, m.object, m.live); excess != "" {
		message += "; " + excess
	}
	return &fault{protocol.ReasonContested, message, false}
}

// throttle puts off the repair of an object that is changed back as fast as we repair it.
func (s *sourceSync) throttle(m *manifest, drifted bool) *fault {
	limiter := s.cache.repairs[m.key]
	if !drifted || limiter == nil || limiter.Tokens() >= 1 {
		return nil
	}
	s.wakeAfter(time.Second)
	return faultf(protocol.ReasonContested, "something on the cluster keeps changing it; see its managedFields and events")
}

// reportRepair records drift on both clusters, for whoever made the change and for the hub's admin.
func (s *sourceSync) reportRepair(m *manifest, live *unstructured.Unstructured, how string) {
	if s.cache.repairs[m.key] == nil {
		s.cache.repairs[m.key] = rate.NewLimiter(rate.Every(repairInterval), repairBurst)
	}
	s.cache.repairs[m.key].Allow()

	const reason, message = "DriftRepaired", "%s was %s on the cluster, and has been restored from %s"
	s.log.Info("Repaired drift", "object", m.key.String(), "drift", how)
	s.options.DriftRepairs.WithLabelValues(m.key.Kind).Inc()
	s.options.ClusterEvents.Eventf(live, corev1.EventTypeWarning, reason, message, m.key, how, s.source)
	if !s.offline {
		s.options.HubEvents.Eventf(m.work, corev1.EventTypeWarning, reason, message, m.key, how, s.source)
	}
}
