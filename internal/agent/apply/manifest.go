package apply

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/internal/shared/validity"
)

// hashAnnotation is a digest of the manifest that was last applied. It tells drift from a new manifest.
const hashAnnotation = "fleetward.io/applied"

// manifest is one entry of a work, and what became of it in this sync.
type manifest struct {
	work    *workv1.ManifestWork
	ordinal int
	key     protocol.Key
	// object is what gets applied, marks included.
	object   *unstructured.Unstructured
	resource resource
	strategy workv1.UpdateStrategyType
	needs    []protocol.Key
	policy   policy
	// expiresAt is zero unless the manifest has an end.
	expiresAt time.Time
	// selections are those of the manifest's selections that hold. It is nil unless a selector has led to the manifest.
	selections []protocol.Selection
	// These two are set only for a tenant. component is what the tenant has the object for, and joinedUID identifies a
	// namespace that has joined the tenant by its label.
	component string
	joinedUID types.UID
	// chartRelease is the value that protocol.ChartAnnotation had, or "".
	chartRelease string
	// sleepField is set, before an update, for a workload that sleeps or may fall asleep.
	sleepField *protocol.SleepField

	// refusal is a fault found before any attempt.
	refusal *fault
	visited bool
	fault   *fault
	// missingRole is set on a binding whose role the cluster lacks.
	missingRole *fault
	// unrevoked says who keeps access that the manifest no longer grants.
	unrevoked string
	// pastFailure is set if the object ran and is gone, and is not known to have succeeded.
	pastFailure *fault
	// live is the object on the cluster, if it is there and is ours or only read.
	live  *unstructured.Unstructured
	owned bool
	// shared is set if live is a binding that another permission holds, with the same subjects in any order.
	shared bool
}

func (m *manifest) readOnly() bool { return m.strategy == workv1.UpdateStrategyTypeReadOnly }

func (m *manifest) createOnly() bool { return m.strategy == workv1.UpdateStrategyTypeCreateOnly }

// raw returns the manifest as the hub delivered it.
func (m *manifest) raw() []byte { return m.work.Spec.Workload.Manifests[m.ordinal].Raw }

func (m *manifest) hash() string { return m.object.GetAnnotations()[hashAnnotation] }

// wasAppliedTo reports whether the manifest is the one that a live object was last written from.
func (m *manifest) wasAppliedTo(live *unstructured.Unstructured) bool {
	return live.GetAnnotations()[hashAnnotation] == m.hash()
}

// handWritten starts the name of a source that is one work with no source annotation.
const handWritten = "ManifestWork/"

// sourceOf returns who owns a work's objects. A hand-written work is its own source.
func sourceOf(work *workv1.ManifestWork) string {
	if source := work.Annotations[protocol.SourceAnnotation]; source != "" && !strings.Contains(source, " ") {
		return source
	}
	return handWritten + work.Name
}

// parse reads one entry of a work. It always returns a manifest, so that each entry gets a status.
func (s *sourceSync) parse(work *workv1.ManifestWork, ordinal int) *manifest {
	m := &manifest{work: work, ordinal: ordinal, object: &unstructured.Unstructured{}}
	if err := m.object.UnmarshalJSON(m.raw()); err != nil {
		m.refusal = faultf(protocol.ReasonInvalid, "manifest %d cannot be read: %v", ordinal, err)
		return m
	}
	validity.Unseal(m.object)
	kind := m.object.GroupVersionKind()
	var kindFault *fault
	m.resource, kindFault = s.resolve(kind)
	scope := m.resource
	if kindFault != nil {
		// The object keeps its key, and so is not pruned, when only its version is wrong.
		scope, _ = s.resolve(kind.GroupKind().WithVersion(""))
	}
	if scope.isClusterScoped() && s.ignoresNeedlessNamespace() {
		m.object.SetNamespace("")
	}
	m.key = protocol.KeyOf(m.object)

	optionsFault := m.readOptions(scope)
	m.refusal = cmp.Or(m.keyFault(scope), s.refusalFromHub(m), optionsFault, kindFault)
	s.prepare(m)
	return m
}

// keyFault says why a manifest names no object that could exist, or returns nil.
func (m *manifest) keyFault(scope resource) *fault {
	switch {
	case m.key.Name == "":
		return faultf(protocol.ReasonInvalid, "manifest %d has no metadata.name", m.ordinal)
	case scope.namespaced && m.key.Namespace == "":
		return faultf(protocol.ReasonInvalid, "a %s needs metadata.namespace", m.key.Kind)
	case scope.isClusterScoped() && m.key.Namespace != "":
		return faultf(protocol.ReasonInvalid, "a %s is cluster-scoped, and a template cannot make one", m.key.Kind)
	}
	return nil
}

// mark makes a manifest's object fit to apply, and gives it the marks of its owner and its digest.
func (m *manifest) mark(source string) {
	dropServerFields(m.object)
	ownWholeFields(m.key, m.object)
	protocol.Mark(m.object, m.key, source)
	m.chartRelease = m.object.GetAnnotations()[protocol.ChartAnnotation]
	protocol.SetAnnotation(m.object, protocol.ChartAnnotation, "")
	protocol.SetAnnotation(m.object, hashAnnotation, m.hashAsDelivered())
}

// hashAsDelivered digests the manifest in its work. It leaves out the hub's note of a chart's release, which changes with
// any of the chart's values, and is no edit of this object.
func (m *manifest) hashAsDelivered() string {
	return text.Hash(strings.Replace(string(m.raw()), m.chartRelease, "", 1))
}

// dropServerFields makes a manifest that was saved from a cluster fit to apply.
func dropServerFields(object *unstructured.Unstructured) {
	delete(object.Object, "status")
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
}

// loadManifests parses the works that are not being deleted.
func (s *sourceSync) loadManifests() {
	for _, work := range s.works {
		if work.DeletionTimestamp != nil {
			continue
		}
		s.takeOver.Insert(protocol.SplitList(work.Annotations[protocol.TakeOverAnnotation])...)
		for ordinal := range work.Spec.Workload.Manifests {
			m := s.parse(work, ordinal)
			s.manifests[work.UID] = append(s.manifests[work.UID], m)
			switch first := s.desired[m.key]; {
			case m.readOnly():
				s.probes.Insert(m.key)
			case m.key.Name == "" || m.key == protocol.Placeholder:
				// It only gets a status.
			case first != nil:
				m.refusal = faultf(protocol.ReasonInvalid, "it repeats manifest %d of work %s", first.ordinal, first.work.Name)
			case s.setAsideIfLapsed(m), s.setAsideIfUnselected(m), m.setAsideIfWithdrawn():
				// Its object counts as withdrawn.
			default:
				s.desired[m.key] = m
			}
		}
	}
	s.ordered = slices.SortedFunc(maps.Values(s.desired), func(a, b *manifest) int { return a.key.Compare(b.key) })
}
