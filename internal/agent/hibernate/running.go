package hibernate

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/internal/protocol"
)

// stopLimit is how long after a scale-down a workload's pods are taken to be on their way out.
const stopLimit = time.Minute

// awakeNames holds what runs in a sleeping namespace, by the reason.
type awakeNames struct {
	contested, spared, excluded, running []string
}

func (n *awakeNames) add(more awakeNames) {
	n.contested = append(n.contested, more.contested...)
	n.spared = append(n.spared, more.spared...)
	n.excluded = append(n.excluded, more.excluded...)
	n.running = append(n.running, more.running...)
}

// whatRuns names each workload that was left awake, and whatever else has pods.
func (p *pass) whatRuns(pods []*pod) awakeNames {
	var names awakeNames
	named := sets.New[protocol.Key]()
	name := func(list *[]string, key protocol.Key) {
		if named.Has(key) {
			return
		}
		named.Insert(key)
		if p.denied.Has(key.GroupKind()) {
			*list = append(*list, key.String()+" (the agent lacks rights on its kind)")
		} else {
			*list = append(*list, key.String())
		}
	}

	for _, w := range p.workloads {
		if w.count == 0 || w.DeletionTimestamp != nil {
			continue
		}
		switch verdict := p.verdictOn(w); {
		case verdict == excluded:
			name(&names.excluded, w.key)
		case verdict == spared:
			name(&names.spared, w.key)
		case verdict == sleeps && p.next.memories[w.UID].leftRunning:
			name(&names.contested, w.key)
		}
	}

	nameIfOverdue := func(source protocol.Key) {
		root := p.root(source)
		if p.kinds[root.GroupKind()] == nil || p.now.Sub(p.next.lastSleep) >= stopLimit {
			name(&names.running, root)
		}
	}
	for _, pod := range pods {
		if pod.excluded && p.kinds[pod.source.GroupKind()] == nil {
			name(&names.excluded, pod.source)
		} else {
			nameIfOverdue(pod.source)
		}
	}
	// An owner that sleeps may leave some of its workloads running, and one that is out of reach leaves all.
	for _, w := range p.workloads {
		if w.count != 0 && w.DeletionTimestamp == nil && p.isOwned(w) {
			nameIfOverdue(w.key)
		}
	}
	return names
}
