package fleetpermission

import (
	"maps"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/placement"
)

// intent is what a parent asks of all its clusters. It is replaced, and never changed.
type intent struct {
	key types.NamespacedName
	// parent is nil if it is gone for good.
	parent *Parent
	phase  validity.Phase
}

// asksTheSameAs is true for a change that means nothing to a child, such as one of the parent's status.
func (i *intent) asksTheSameAs(other *intent) bool {
	if other == nil || i.parent == nil || other.parent == nil {
		return other != nil && i.parent == other.parent
	}
	a, b := i.parent, other.parent
	isSameSpec := a.UID == b.UID && a.Generation == b.Generation && slices.Equal(a.Faults, b.Faults)
	return isSameSpec && i.phase == other.phase && source.HasFinalizer(a) == source.HasFinalizer(b)
}

// target is what one cluster should get. Its intent is nil until the parent's controller has seen the cluster.
type target struct {
	*intent
	state   placement.State
	hasLeft bool
}

// result is how far a cluster has got toward a target.
type result struct {
	target
	status ClusterStatus
	// isEmpty means that the cluster has nothing of the parent, and is to get nothing. It then has no status.
	isEmpty bool
}

// member is one cluster of a family.
type member struct {
	membership membership
	target     target
	memory     childMemory
	result     result
}

func (m *member) hasResult() bool { return m.target.intent != nil && m.result.target == m.target }

// hasExpired reports whether the cluster has confirmed the end that an intent states.
func (m *member) hasExpired(in *intent) bool {
	return m.result.intent == in && in.phase == validity.Ended && m.result.status.Ready == metav1.ConditionTrue
}

// family is what the hub keeps in memory of one parent and its children. A hub that starts builds it again from the
// parent's record, the children's marks and the works.
type family struct {
	key types.NamespacedName

	// Only the parent's controller uses these.
	lastSeen     *Parent
	missingSince time.Time
	// lastRefs are the Placements that the members' origins go by.
	lastRefs []string
	// hasReported is set once every cluster has had a result.
	hasReported bool

	mu      sync.Mutex
	intent  *intent
	members map[string]*member
}

// add makes clusters members, unless they are.
func (f *family) add(clusters ...string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, cluster := range clusters {
		if f.members[cluster] == nil {
			f.members[cluster] = &member{}
		}
	}
}

// recall adds what a parent's record says, for the clusters that this process knows no better.
func (f *family) recall(recorded childRecord) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for cluster, from := range recorded {
		if known := f.members[cluster]; known == nil || known.target.intent == nil {
			f.members[cluster] = &member{membership: membership{origin: from}, memory: childMemory{isOurs: true}}
		}
	}
}

func (f *family) size() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.members)
}

// isAbandoned reports whether the hub has already taken the parent to be gone for good.
func (f *family) isAbandoned() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.intent != nil && f.intent.parent == nil
}

// follows reports whether the clusters' targets already go by a version of the parent.
func (f *family) follows(parent *Parent) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.intent != nil && f.intent.asksTheSameAs(&intent{parent: parent, phase: f.intent.phase})
}

// retarget moves every cluster on to its next membership. It returns the clusters whose target has changed, and the
// previous intent, which may be nil.
func (f *family) retarget(
	in *intent, next func(cluster string, last membership) membership,
) (changed map[string]target, previous *intent) {
	f.mu.Lock()
	defer f.mu.Unlock()
	changed, previous = map[string]target{}, f.intent
	if !in.asksTheSameAs(previous) {
		f.intent = in
	}
	for cluster, m := range f.members {
		m.membership = next(cluster, m.membership)
		now := target{intent: f.intent, state: m.membership.State, hasLeft: m.membership.hasLeft}
		if now != m.target {
			m.target, changed[cluster] = now, now
		}
	}
	return changed, previous
}

// targetOf returns what a cluster should get, and what is remembered of its child.
func (f *family) targetOf(cluster string) (target, childMemory) {
	f.mu.Lock()
	defer f.mu.Unlock()
	m := f.members[cluster]
	if m == nil {
		return target{}, childMemory{}
	}
	return m.target, m.memory
}

// setResult stores the outcome of a child's reconcile, and reports whether the parent has anything new to say or record.
func (f *family) setResult(cluster string, outcome result, memory childMemory) (isNews bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	m := f.members[cluster]
	if m == nil {
		return false
	}
	if m.hasExpired(outcome.intent) && outcome.state == placement.Deselected && !outcome.isEmpty {
		// Clearing away a child that grants nothing does not put its end in doubt again.
		outcome.status = m.result.status
	}
	isNews = m.result != outcome || m.memory.isOurs != memory.isOurs
	m.result, m.memory = outcome, memory
	return isNews
}

// progress is how far all of a family's clusters have got.
type progress struct {
	clusters []ClusterStatus
	record   childRecord
	// isComplete means that every cluster has a result for its present target.
	isComplete bool
}

// collect returns the family's progress, and drops the clusters that are done with.
func (f *family) collect() progress {
	f.mu.Lock()
	defer f.mu.Unlock()
	p := progress{record: childRecord{}, isComplete: true}
	for cluster, m := range f.members {
		if m.memory.isOurs {
			p.record[cluster] = m.membership.origin
		}
		switch {
		case m.hasExpired(f.intent):
			p.clusters = append(p.clusters, m.result.status)
		case !m.hasResult():
			p.isComplete = false
			p.clusters = append(p.clusters, unconfirmed(cluster, f.intent.phase))
		case !m.result.isEmpty:
			p.clusters = append(p.clusters, m.result.status)
		case m.target.state != placement.Selected:
			delete(f.members, cluster)
		}
	}
	return p
}

// families has the families by the name of their children, which is all that a child without marks says of its parent.
type families struct {
	mu          sync.Mutex
	byChildName map[string]*family
}

// named returns a family, or nil.
func (s *families) named(childName string) *family {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byChildName[childName]
}

func (s *families) all() []*family {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.byChildName))
}

// of returns a parent's family, which it makes if need be, with the given clusters among its members.
func (s *families) of(parent types.NamespacedName, clusters ...string) *family {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := ChildName(parent)
	if s.byChildName[name] == nil {
		s.byChildName[name] = &family{key: parent, members: map[string]*member{}}
	}
	s.byChildName[name].add(clusters...)
	return s.byChildName[name]
}

// forgetIfEmpty drops a family that has no members, and reports whether it did.
func (s *families) forgetIfEmpty(f *family) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	isEmpty := f.size() == 0
	if isEmpty {
		delete(s.byChildName, ChildName(f.key))
	}
	return isEmpty
}
