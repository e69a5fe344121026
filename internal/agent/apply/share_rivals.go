package apply

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/validity"
)

// This file finds out which other permissions ask for a binding. It reads their works, and not the results of their
// syncs, so that the answer does not depend on the order in which sources are synced.

func isPermission(source string) bool { return strings.HasPrefix(source, protocol.KindPermission+"/") }

// rival is another permission's manifest for a binding.
type rival struct {
	*manifest
	source string
}

// workVersion identifies one spec of a work.
type workVersion struct {
	uid        types.UID
	generation int64
}

func specVersionOf(work *workv1.ManifestWork) workVersion {
	return workVersion{work.UID, work.Generation}
}

// bindingIndex remembers where each permission's work has its bindings, so that a spec is decoded only once.
type bindingIndex struct {
	mu       sync.Mutex
	ordinals map[workVersion]map[protocol.Key]int
}

// indexedWork is a permission's work, with the ordinal of each of its bindings.
type indexedWork struct {
	work     *workv1.ManifestWork
	source   string
	ordinals map[protocol.Key]int
}

// update indexes the permissions' works that are not being deleted, and forgets all others.
func (x *bindingIndex) update(works []*workv1.ManifestWork) []indexedWork {
	x.mu.Lock()
	defer x.mu.Unlock()
	current := make(map[workVersion]map[protocol.Key]int, len(x.ordinals))
	indexed := make([]indexedWork, 0, len(x.ordinals))
	for _, work := range works {
		source := sourceOf(work)
		if work.DeletionTimestamp != nil || !isPermission(source) {
			continue
		}
		ordinals, isKnown := x.ordinals[specVersionOf(work)]
		if !isKnown {
			ordinals = bindingsOf(work)
		}
		current[specVersionOf(work)] = ordinals
		indexed = append(indexed, indexedWork{work, source, ordinals})
	}
	x.ordinals = current
	return indexed
}

func bindingsOf(work *workv1.ManifestWork) map[protocol.Key]int {
	ordinals := map[protocol.Key]int{}
	// Of two manifests with one name, the first counts.
	for ordinal, entry := range slices.Backward(work.Spec.Workload.Manifests) {
		var object metav1.PartialObjectMetadata
		if json.Unmarshal(entry.Raw, &object) != nil {
			continue
		}
		key := protocol.Key{Group: object.GroupVersionKind().Group, Kind: object.Kind, Namespace: object.Namespace, Name: object.Name}
		if key.IsBinding() {
			ordinals[key] = ordinal
		}
	}
	return ordinals
}

// rivalsFor returns the manifests in which other permissions ask for one of the inventory's bindings just now.
func (s *sourceSync) rivalsFor(ctx context.Context, key protocol.Key) []rival {
	if s.askedBy == nil {
		s.loadAskers(ctx)
	}
	var rivals []rival
	for _, other := range s.askedBy[key] {
		if m := s.readRival(other, key); m != nil {
			rivals = append(rivals, rival{m, other.source})
		}
	}
	return rivals
}

// loadAskers notes which works of other permissions name the inventory's bindings.
func (s *sourceSync) loadAskers(ctx context.Context) {
	s.askedBy = map[protocol.Key][]indexedWork{}
	for _, other := range s.bindings.update(s.worksOfAll(ctx)) {
		if other.source == s.source {
			continue
		}
		for key := range other.ordinals {
			if s.inventory[key] != nil {
				s.askedBy[key] = append(s.askedBy[key], other)
			}
		}
	}
}

// worksOfAll returns the hub's works. If the hub has never been in reach, it returns those that the permissions'
// records last saw, unless they are noted as out of date.
func (s *sourceSync) worksOfAll(ctx context.Context) []*workv1.ManifestWork {
	if !s.offline {
		return s.hubWorks.All()
	}
	outdated, err := s.outdated.sources(ctx)
	if err != nil {
		s.fail(err)
		return nil
	}
	return s.recalled.update(s.records.All(), func(source string) bool { return isPermission(source) && !outdated.Has(source) })
}

// recalledWorks keeps the works that have been rebuilt from records, so that each is unpacked only once.
type recalledWorks struct {
	mu    sync.Mutex
	works map[workVersion]*workv1.ManifestWork
}

// update returns the works in the records of the picked sources, and forgets all others.
func (r *recalledWorks) update(records []*record, picks func(source string) bool) []*workv1.ManifestWork {
	r.mu.Lock()
	defer r.mu.Unlock()
	current := map[workVersion]*workv1.ManifestWork{}
	var works []*workv1.ManifestWork
	for _, stored := range records {
		if len(stored.Spec.LastSeen) == 0 || !picks(stored.Spec.Source) {
			continue
		}
		version := workVersion{stored.Spec.WorkUID, stored.Spec.WorkGeneration}
		work := r.works[version]
		if work == nil {
			var err error
			work, err = recallWork(stored)
			if err != nil {
				continue // The sync of its own source logs that.
			}
			protocol.SetAnnotation(work, protocol.SourceAnnotation, stored.Spec.Source)
		}
		current[version] = work
		works = append(works, work)
	}
	r.works = current
	return works
}

// readRival returns another permission's manifest as its own sync would apply it. It returns nil for one that only
// reads, cannot be applied, is outside its period, or whose selectors no longer pick the namespace.
func (s *sourceSync) readRival(other indexedWork, key protocol.Key) *manifest {
	m := &manifest{work: other.work, ordinal: other.ordinals[key], key: key, object: &unstructured.Unstructured{}}
	if m.object.UnmarshalJSON(m.raw()) != nil {
		return nil
	}
	validity.Unseal(m.object)
	m.resource, _ = rbacResourceOf(key.GroupKind().WithVersion(""))
	optionsFault := m.readOptions(m.resource)
	period, mistakes := validity.OfManifest(m.object)
	isWithinPeriod := len(mistakes) == 0 && period.At(s.options.Clock.Now()) == validity.Valid && !s.hasPassedFor(other.source, period)
	if optionsFault != nil || m.readOnly() || m.createOnly() || !isWithinPeriod {
		return nil
	}
	m.expiresAt = period.ExpiresAt
	m.mark(other.source)
	if s.applySelections(m) != nil {
		return nil
	}
	return m
}

// hasPassedFor reports whether a source's records have seen an end pass, which a clock that is set back does not undo.
func (s *sourceSync) hasPassedFor(source string, period validity.Period) bool {
	return period.Expires() && slices.ContainsFunc(s.records.Group(source), func(stored *record) bool {
		return !period.ExpiresAt.After(timeOf(stored.Spec.EndedThrough))
	})
}

// isCurrent reports whether a rival's work is still the one that it was read from.
func (s *sourceSync) isCurrent(r rival) bool {
	if s.offline {
		return s.hubWorks.Err() != nil
	}
	work, exists := s.hubWorks.Get(r.work.Namespace, r.work.Name)
	return exists && work.DeletionTimestamp == nil && specVersionOf(work) == specVersionOf(r.work)
}
