package work

import (
	"maps"
	"math/big"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/validity"
)

// shard is one ManifestWork of a source. A source has several if its objects do not fit into one.
type shard struct {
	name string

	// These fields are what the hub has.

	// work is nil for a shard that is yet to be created.
	work    *workv1.ManifestWork
	entries map[Key]entry
	// irregular is set when the spec has something that entries cannot express, as after an edit by hand.
	irregular bool
	// reports has the applier's conditions for each object, and feedback its answers to probes.
	reports  map[Key][]metav1.Condition
	feedback map[Key][]workv1.FeedbackValue
	// unproven is unprovenAnnotation, decoded.
	unproven map[string]*big.Int

	// These fields are what the plan wants.

	next map[Key]entry
	// remove deletes the work, and force also takes its finalizers off.
	remove, force bool

	// These fields say how the write went.

	// written means that the work is as the plan wants it. Otherwise failure says why not.
	written bool
	failure error
	// saved has the entries of a new spec that was stored, if any was.
	saved map[Key]entry
	// removed means that this delivery deleted the work.
	removed bool
}

func newShard(name string) *shard { return &shard{name: name, next: map[Key]entry{}} }

func readShard(work *workv1.ManifestWork) *shard {
	s := newShard(work.Name)
	s.work = work
	s.unproven = readUnproven(work)
	s.readSpec(&work.Spec)
	s.readStatus(&work.Status)
	return s
}

func (s *shard) readSpec(spec *workv1.ManifestWorkSpec) {
	modes := modesOf(spec)
	asking := map[workv1.ResourceIdentifier]bool{}
	for _, config := range spec.ManifestConfigs {
		asking[config.ResourceIdentifier] = len(config.FeedbackRules) > 0
	}
	orphaned := map[workv1.ResourceIdentifier]bool{}
	if option := spec.DeleteOption; option != nil && option.SelectivelyOrphan != nil {
		for _, rule := range option.SelectivelyOrphan.OrphaningRules {
			orphaned[workv1.ResourceIdentifier(rule)] = true
		}
	}

	s.entries = map[Key]entry{}
	for _, manifest := range spec.Workload.Manifests {
		object := &unstructured.Unstructured{}
		if object.UnmarshalJSON(manifest.Raw) != nil {
			s.irregular = true
			continue
		}
		unstructured.RemoveNestedField(object.Object, "metadata", "creationTimestamp")
		validity.Unseal(object)
		key := protocol.KeyOf(object)
		if _, repeated := s.entries[key]; repeated {
			// The first manifest of a name counts, since that is the one which the klusterlet creates.
			s.irregular = true
			continue
		}
		id := identifier(key)
		s.entries[key] = entry{
			key: key, raw: manifest.Raw, object: object,
			mode: modes[id], orphan: orphaned[id], asks: asking[id] && modes[id] == modeReadOnly,
		}
	}
	s.irregular = s.irregular || !hasOnlyOptionsOf(spec, s.entries)
}

// hasOnlyOptionsOf reports whether a spec's options are those that the hub would write for some entries.
func hasOnlyOptionsOf(spec *workv1.ManifestWorkSpec, entries map[Key]entry) bool {
	configs, deleteOption := optionsOf(sortedEntries(entries))
	sameConfigs := slices.EqualFunc(spec.ManifestConfigs, configs, func(a, b workv1.ManifestConfigOption) bool {
		a.FeedbackScrapeType = "" // Some versions of the CRD fill this in.
		return equality.Semantic.DeepEqual(a, b)
	})
	return sameConfigs && spec.Executor == nil && equality.Semantic.DeepEqual(spec.DeleteOption, deleteOption)
}

func (s *shard) readStatus(status *workv1.ManifestWorkStatus) {
	s.reports = map[Key][]metav1.Condition{}
	s.feedback = map[Key][]workv1.FeedbackValue{}
	for _, manifest := range status.ResourceStatus.Manifests {
		key := protocol.KeyOfStatus(manifest)
		if s.reports[key] != nil {
			continue
		}
		s.reports[key] = manifest.Conditions
		if s.entries[key].asks {
			s.feedback[key] = manifest.StatusFeedbacks.Values
		}
	}
}

func modesOf(spec *workv1.ManifestWorkSpec) map[workv1.ResourceIdentifier]mode {
	modes := map[workv1.ResourceIdentifier]mode{}
	for _, config := range spec.ManifestConfigs {
		if config.UpdateStrategy != nil {
			modes[config.ResourceIdentifier] = mode(config.UpdateStrategy.Type)
		}
	}
	return modes
}

func (s *shard) deleting() bool { return s.work != nil && s.work.DeletionTimestamp != nil }

// abandoned reports whether the applier will do no more for a deleted work, which only somebody else's finalizer keeps.
func (s *shard) abandoned() bool {
	return s.deleting() && !slices.ContainsFunc(s.work.Finalizers, isApplierFinalizer)
}

func isApplierFinalizer(name string) bool {
	return name == protocol.Finalizer || name == workv1.ManifestWorkFinalizer
}

// specChanges reports whether the plan makes a new generation of the work.
func (s *shard) specChanges() bool {
	return s.work == nil || s.irregular || !maps.EqualFunc(s.next, s.entries, entry.equal)
}

// stored returns the entries that the work has once the plan is carried out.
func (s *shard) stored() map[Key]entry {
	if s.saved != nil {
		return s.saved
	}
	return s.entries
}

// reported reports whether the applier's status is about the work's current spec.
func (s *shard) reported() bool {
	if s.work == nil {
		return false
	}
	applied := meta.FindStatusCondition(s.work.Status.Conditions, workv1.WorkApplied)
	return applied != nil && applied.ObservedGeneration == s.work.Generation
}

// report returns the applier's last condition of a type for an object. It is empty if there is none.
func (s *shard) report(key Key, conditionType string) metav1.Condition {
	if condition := meta.FindStatusCondition(s.reports[key], conditionType); condition != nil {
		return *condition
	}
	return metav1.Condition{}
}

// applied reports whether the applier has applied an object as the work now has it.
func (s *shard) applied(key Key) bool {
	return s.reported() && s.entries[key].mode != modeReadOnly && s.report(key, workv1.ManifestApplied).Status == metav1.ConditionTrue
}

// pruned returns the agent's condition on what the current spec withdrew, or nil if it has yet to report that.
func (s *shard) pruned() *metav1.Condition {
	pruned := meta.FindStatusCondition(s.work.Status.Conditions, protocol.ConditionPruned)
	if pruned == nil || pruned.ObservedGeneration != s.work.Generation {
		return nil
	}
	return pruned
}
