package apply

import (
	"encoding/json"
	"maps"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/fleetward/fleetward/internal/grants"
	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/internal/text"
)

// A person never reaches these limits; a controller that fights us over an object does.
const (
	repairBurst    = 30
	repairInterval = 200 * time.Millisecond
)

// inSync reports whether applying the manifest is known to change nothing.
func (p *pass) inSync(m *manifest, live *unstructured.Unstructured) bool {
	if m.strategy == workv1.UpdateStrategyTypeCreateOnly {
		return protocol.MarkedOwner(live, m.key) == p.source && live.GetLabels()[protocol.ManagedLabel] == "true"
	}
	if m.key.IsRBAC() && rbacMatches(m.key, m.object, live) {
		return true
	}
	// For other kinds only the API server can tell, so we remember its last answer.
	settled, known := p.memory.settled[m.key]
	return known && settled == m.hash()+fingerprint(live)
}

// edited reports whether a manifest differs from the one last applied to its object.
func (p *pass) edited(m *manifest) bool {
	if m.refusal != nil {
		return false
	}
	live := p.handle(m.resource, m.key).cached()
	return live != nil && live.GetAnnotations()[hashAnnotation] != m.hash()
}

// settle notes the result of a successful write.
func (p *pass) settle(m *manifest, live *unstructured.Unstructured) {
	m.live, p.holdings[m.key].uid = live, live.GetUID()
	if m.key.IsRBAC() && rbacMatches(m.key, m.object, live) {
		delete(p.memory.settled, m.key)
		return
	}
	p.memory.settled[m.key] = m.hash() + fingerprint(live)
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
	content["metadata"] = []any{live.GetUID(), live.GetLabels(), annotations, live.GetFinalizers(), live.GetOwnerReferences()}
	encoded, _ := json.Marshal(content) // it was decoded from JSON
	return text.Hash(string(encoded))
}

// altered reports an RBAC object that the API server stored with other grants than we sent.
func (m *manifest) altered() *fault {
	if m.live == nil || !m.key.IsRBAC() || m.strategy == workv1.UpdateStrategyTypeCreateOnly || grants.Aggregates(m.object) || sameGrants(m.key, m.object, m.live) {
		return nil
	}
	message := "the cluster stored other " + grants.Field(m.key) + " than were sent, as a mutating admission webhook would"
	if excess := grants.Excess(m.key, m.object, m.live); excess != "" {
		message += "; " + excess
	}
	return &fault{protocol.ReasonContested, message, false}
}

// throttle puts off the repair of an object that is changed back as fast as we repair it.
func (p *pass) throttle(m *manifest, drifted bool) *fault {
	limiter := p.memory.repairs[m.key]
	if !drifted || limiter == nil || limiter.Tokens() >= 1 {
		return nil
	}
	p.wakeAfter(time.Second)
	return faultf(protocol.ReasonContested, "something on the cluster keeps changing it; see its managedFields and events")
}

// repaired records drift on both clusters, for whoever made the change and for the hub's admin.
func (p *pass) repaired(m *manifest, live *unstructured.Unstructured, how string) {
	if p.memory.repairs[m.key] == nil {
		p.memory.repairs[m.key] = rate.NewLimiter(rate.Every(repairInterval), repairBurst)
	}
	p.memory.repairs[m.key].Allow()

	const reason, message = "DriftRepaired", "%s was %s on the cluster, and has been restored from %s"
	p.log.Info("Repaired drift", "object", m.key.String(), "drift", how)
	p.options.DriftRepairs.WithLabelValues(m.key.Kind).Inc()
	p.options.ClusterEvents.Eventf(live, corev1.EventTypeWarning, reason, message, m.key, how, p.source)
	if !p.offline {
		p.options.HubEvents.Eventf(m.work, corev1.EventTypeWarning, reason, message, m.key, how, p.source)
	}
}
