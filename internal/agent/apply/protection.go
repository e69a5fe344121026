package apply

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetward/fleetward/internal/protocol"
)

// A withdrawn NetworkPolicy or quota is pruned last, and only once whatever may replace it is in force.

var (
	quotaKind      = schema.GroupKind{Kind: "ResourceQuota"}
	limitRangeKind = schema.GroupKind{Kind: "LimitRange"}
)

func isLimit(key protocol.Key) bool {
	return key.GroupKind() == quotaKind || key.GroupKind() == limitRangeKind
}

// isPrunedLast reports whether a withdrawn object must outlast the creation of the new ones.
func (p *pass) isPrunedLast(key protocol.Key) bool {
	switch {
	case key.IsRBAC():
		return false
	case p.source == guardSource:
		return true
	case p.tenant == "" || !slices.Contains(p.termsFor(p.holdings[key]).Namespaces, key.Namespace):
		return false
	}
	return key.IsProtection() || slices.ContainsFunc(p.desiredIn(key.Namespace), func(m *manifest) bool { return m.mayReplace(key) })
}

// awaitedReplacement says why an object that is pruned last has to stay for now, or returns "". OnItsWay
// means that it waits only for a replacement that has met no fault.
func (p *pass) awaitedReplacement(key protocol.Key) (why string, onItsWay bool) {
	for _, m := range p.desiredIn(key.Namespace) {
		inForce := m.fault == nil && m.live != nil && !quotaPending(m.live)
		mayReplace := m.mayReplace(key) || p.source == guardSource && !m.key.IsRBAC()
		if !mayReplace || inForce {
			continue
		}
		why = fmt.Sprintf("it stays until %s, which may replace it, is in force", m.key)
		if m.fault != nil && m.fault.reason != protocol.ReasonInProgress {
			return why, false
		}
	}
	if why != "" {
		return why, true
	}
	if !key.IsProtection() {
		return "", false
	}
	if !p.complete() {
		return "it stays until the source's other works arrive", false
	}
	for _, part := range p.termsFor(p.holdings[key]).Keep {
		if isLimit(key) == (part == protocol.MadeForQuota) {
			return "it stays while a Quota or Template that may replace it cannot be used", false
		}
	}
	return "", false
}

// mayReplace reports whether a manifest could be meant to take a withdrawn object's place. One of a
// kind that the cluster does not know may be a misspelling of any other.
func (m *manifest) mayReplace(key protocol.Key) bool {
	unknownKind := m.resource.Resource == ""
	switch {
	case m.key.IsRBAC():
		return false
	case isInterimQuota(key):
		return m.key.GroupKind() == quotaKind
	case !key.IsProtection():
		return unknownKind && m.key.Name == key.Name
	}
	return unknownKind || m.key.IsProtection() && isLimit(m.key) == isLimit(key)
}

// desiredIn returns the manifests of one namespace, in the order of their keys.
func (p *pass) desiredIn(namespace string) []*manifest {
	if p.byNamespace == nil {
		p.byNamespace = map[string][]*manifest{}
		for _, m := range p.ordered {
			p.byNamespace[m.key.Namespace] = append(p.byNamespace[m.key.Namespace], m)
		}
	}
	return p.byNamespace[namespace]
}
