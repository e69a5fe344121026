package work

import (
	"encoding/json"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// A probe is a read-only manifest, with which the hub asks the klusterlet whether an object exists and
// whose it is. The klusterlet looks whenever the work changes, so the first answer does not wait for its poll.

// The names under which the klusterlet reports fields of a probed object.
const (
	askWork      = "work"
	askMark      = "mark"
	askDeletion  = "deletion"
	askFinalizer = "finalizer"
	askRoleKind  = "roleKind"
	askRoleName  = "roleName"
)

func probeRules() []workv1.FeedbackRule {
	return []workv1.FeedbackRule{{Type: workv1.JSONPathsType, JsonPaths: []workv1.JsonPath{
		{Name: askWork, Path: `.metadata.ownerReferences[?(@.kind=="AppliedManifestWork")].name`},
		{Name: askMark, Path: ".metadata.annotations." + strings.ReplaceAll(protocol.OwnerAnnotation, ".", `\.`)},
		{Name: askDeletion, Path: ".metadata.deletionTimestamp"},
		{Name: askFinalizer, Path: ".metadata.finalizers[*]"},
		{Name: askRoleKind, Path: ".roleRef.kind"},
		{Name: askRoleName, Path: ".roleRef.name"},
	}}}
}

// The klusterlet gives this condition this reason until it has seen a manifest's feedback rules.
const (
	feedbackCondition = "StatusFeedbackSynced"
	feedbackNotAsked  = "NoStatusFeedbackSynced"
)

// asProbe returns an entry that only asks. It keeps the content, so that the object will fit where its probe did.
func (e entry) asProbe() entry {
	e.mode, e.asks, e.orphan = modeReadOnly, true, false
	return e
}

// finding is the outcome of a probe.
type finding int

const (
	unanswered finding = iota
	nameFree
	objectForeign
	objectOurs
)

// probeAnswer is what the klusterlet has seen under a probed name.
type probeAnswer struct {
	finding finding
	// works names the source's works that own the object.
	works []string
	// terminating is set if the object is being deleted. The finalizers may be only the first of them.
	terminating bool
	finalizers  []string
	// role is the role that a binding gives.
	role Key
}

// probeAnswer reads the answer to a probe. The shard may be nil.
func (s *shard) probeAnswer(id identity, key Key) probeAnswer {
	if s == nil || !s.entries[key].asks {
		return probeAnswer{}
	}
	available := s.report(key, workv1.ManifestAvailable).Status
	if available == metav1.ConditionFalse {
		return probeAnswer{finding: nameFree}
	}
	synced := meta.FindStatusCondition(s.reports[key], feedbackCondition)
	if available != metav1.ConditionTrue || synced == nil || synced.Reason == feedbackNotAsked {
		return probeAnswer{}
	}
	answers := map[string][]string{}
	for _, value := range s.feedback[key] {
		answers[value.Name] = stringsOf(value.Value)
	}
	answer := func(name string) string { return strings.Join(answers[name], "") }
	seen := probeAnswer{finding: objectForeign, terminating: answer(askDeletion) != "", finalizers: answers[askFinalizer]}
	seen.role = protocol.RBACKey(answer(askRoleKind), "", answer(askRoleName))
	if seen.role.Kind == protocol.KindRole {
		seen.role.Namespace = key.Namespace
	}
	for _, owner := range answers[askWork] {
		// The klusterlet names its record of a work "<hash of the hub's URL>-<work>".
		_, work, _ := strings.Cut(owner, "-")
		if id.couldHaveNamed(work) {
			seen.works = append(seen.works, work)
		}
	}
	marks := &metav1.ObjectMeta{Annotations: map[string]string{protocol.OwnerAnnotation: answer(askMark)}}
	if len(seen.works) > 0 || protocol.MarkedOwner(marks, key) == id.kind+"/"+id.name {
		seen.finding = objectOurs
	}
	return seen
}

// stringsOf reads one answer. Of several values, a klusterlet reports the first, or all as JSON if it
// has the feature RawFeedbackJsonString.
func stringsOf(value workv1.FieldValue) []string {
	if value.String != nil {
		return []string{*value.String}
	}
	var list []string
	if value.JsonRaw == nil || json.Unmarshal([]byte(*value.JsonRaw), &list) != nil {
		return nil
	}
	return list
}

var uidPrefix = regexp.MustCompile(`^[0-9a-f]{5}$`)

// couldHaveNamed reports whether a work's name is one that the source uses, or used under another UID before a restore.
func (id identity) couldHaveNamed(work string) bool {
	match := shardName.FindStringSubmatch(work)
	if match != nil && match[1] == id.namePrefix() {
		return true
	}
	suffix, named := strings.CutPrefix(work, id.name+"-")
	return id.kind == protocol.KindPermission && named && uidPrefix.MatchString(suffix)
}

// unlessForeign returns the entry of an object that the klusterlet does not write yet, or a probe for as long as
// the name may be somebody else's.
func (p *plan) unlessForeign(want entry) (entry, bool) {
	key := want.key
	_, shard := p.klusterlet.find(key)
	seen := shard.probeAnswer(p.request.identity(), key)
	nothingToRemove := seen.finding == nameFree || seen.finding != objectOurs && !p.pending.awaitsKlusterlet(key)
	switch {
	case p.agentOwns(key) && !p.pending.awaitsKlusterlet(key):
		want.mode = modeUpdate
		return want, true
	case seen.finding == objectForeign:
		// It may be a shared binding, which another permission is about to take back.
		p.inConflict = p.inConflict || key.IsBinding()
		if shard.reported() {
			p.confirmKlusterletRemoval(key)
		}
		p.skip(key, Failed, protocol.ReasonConflictWithLocalObject,
			"an object of this name exists and Fleetward did not create it; it is left untouched")
	case nothingToRemove && p.namespaceAwaited(key.Namespace):
		p.confirmKlusterletRemoval(key)
		return p.awaitNamespace(want), true
	case seen.finding == unanswered || !shard.reported():
		p.skip(key, Pending, ReasonProgressing, "the klusterlet is checking that the name is free")
	case seen.finding == objectOurs:
		return p.takeBack(want, seen)
	default:
		p.confirmKlusterletRemoval(key)
		return want, true
	}
	return want.asProbe(), true
}

// takeBack decides the entry of an object that is the source's although no work writes it, as after a restore.
func (p *plan) takeBack(want entry, seen probeAnswer) (entry, bool) {
	key := want.key
	otherRole := key.IsBinding() && seen.role != protocol.BoundRole(want.object)
	if seen.terminating || otherRole {
		begin(p.pending.klusterletRemovals, key)
		return p.removeFirst(key)
	}
	if len(p.pending.klusterletRemovals[key].Grants) == 0 {
		p.confirmKlusterletRemoval(key) // Nothing was taken from it.
	}
	if p.pending.awaitsKlusterlet(key) && !p.mayRetry(key, seen) {
		p.skip(key, Pending, ReasonProgressing, "the klusterlet will try again")
		return want.asProbe(), true
	}
	p.noteLostWorks(seen)
	want.mode = modeUpdate
	return want, true
}

// namespaceAwaited reports whether a namespace was found missing, and has not been seen since.
func (p *plan) namespaceAwaited(namespace string) bool {
	key := protocol.NamespaceKey(namespace)
	_, shard := p.klusterlet.find(key)
	return shard != nil && shard.report(key, workv1.ManifestAvailable).Status != metav1.ConditionTrue
}

// awaitNamespace turns an entry back into a probe while its namespace is missing. The klusterlet would otherwise go on
// trying, and overwrite an object that arrives together with the namespace.
func (p *plan) awaitNamespace(want entry) entry {
	p.missingNamespaces.Insert(want.key.Namespace)
	// ACM's console looks for the API server's wording, and then offers to create the namespace.
	p.skip(want.key, Failed, protocol.ReasonNamespaceNotFound,
		"namespaces %q not found; the object is applied once it exists", want.key.Namespace)
	return want.asProbe()
}

// namespaceProbes asks for each namespace that an object waits for, also while that object's own probe is unanswered.
func (p *plan) namespaceProbes(want map[Key]entry) {
	for key, e := range want {
		if e.asks && p.namespaceAwaited(key.Namespace) {
			p.missingNamespaces.Insert(key.Namespace)
		}
	}
	for namespace := range p.missingNamespaces {
		key := protocol.NamespaceKey(namespace)
		want[key] = stub(key, "v1", modeReadOnly)
	}
}
