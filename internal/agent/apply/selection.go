package apply

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/internal/agent/selecting"
	"github.com/fleetward/fleetward/internal/shared/grants"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/internal/shared/watchcache"
)

// The hub renders a clusterNamespaceSelector from a report, which may be old. So each manifest carries its selectors,
// and the agent checks them itself. What they no longer pick counts as withdrawn, with or without a hub.

// Namespaces returns the metadata of the cluster's namespaces that selectors read, or why that may be out of date.
func (c *Controller) Namespaces() ([]*metav1.ObjectMeta, error) {
	namespaces := c.watches.namespaces.Load()
	if namespaces == nil {
		return nil, watchcache.ErrStarting
	}
	// The state is read first, or a watch that came up in between would vouch for an empty list.
	err := namespaces.Err()
	return namespaces.All(), err
}

// setAsideIfUnselected takes out of a manifest the subjects or rules whose selectors do not pick its namespace.
// It reports whether no selector does. The manifest is then settled with a fault that says so.
func (s *sourceSync) setAsideIfUnselected(m *manifest) bool {
	why := s.applySelections(m)
	return why != nil && s.setAside(m, why)
}

// applySelections leaves a manifest with the subjects or rules that are selected. If none are, it returns why.
func (s *sourceSync) applySelections(m *manifest) *fault {
	selections, err := protocol.SelectionsOf(m.object)
	if !m.key.IsRBAC() || selections == nil && err == nil {
		return nil
	}
	if err != nil {
		return faultf(protocol.ReasonInvalid, "%v", err)
	}
	protocol.SetAnnotation(m.object, protocol.SelectedByAnnotation, "")

	s.subscription.follow(protocol.NamespaceKey(m.key.Namespace))
	namespaces := s.subscription.presence(namespaceResource)
	isWatched := namespaces.Err() == nil
	namespace, found := namespaces.Get("", m.key.Namespace)
	if !found && !isWatched {
		// A namespace that cannot be seen takes nothing away, and gets nothing new. The watch wakes the source when it is back.
		m.refusal = faultf(protocol.ReasonInProgress, "it waits for the agent to see the cluster's namespaces")
		return nil
	}

	m.selections = s.holding(selections, namespace)
	if len(m.selections) == 0 {
		return faultf(protocol.ReasonInProgress, "its selector no longer picks the namespace")
	}
	if len(m.selections) < len(selections) {
		m.keepSelectedGrants()
	}
	return nil
}

func (s *sourceSync) setAside(m *manifest, why *fault) bool {
	m.fault, m.visited = why, true
	s.lapsed.Insert(m.key)
	s.unselected.Insert(m.key)
	return true
}

// holding returns the selections that hold for a namespace, which is nil if it does not exist.
func (s *sourceSync) holding(selections []protocol.Selection, namespace *metav1.ObjectMeta) []protocol.Selection {
	return slices.DeleteFunc(slices.Clone(selections), func(selection protocol.Selection) bool {
		if selection.Selector == "" {
			return false
		}
		selector, err := labels.Parse(selection.Selector)
		return err != nil || namespace == nil || selecting.Judge(selector, namespace, s.options.Namespace) != selecting.Picked
	})
}

// keepSelectedGrants leaves a manifest with the subjects or rules that its remaining selections cover.
func (m *manifest) keepSelectedGrants() {
	all, covered := grants.Of(m.key, m.object), sets.New[int]()
	for _, selection := range m.selections {
		covered.Insert(selection.Covered(len(all))...)
	}
	kept := []any{}
	for _, position := range sets.List(covered) {
		kept = append(kept, all[position])
	}
	m.object.Object[grants.Field(m.key)] = kept
	// With another digest this counts as an edit, whose removals come first, and not as drift.
	protocol.SetAnnotation(m.object, hashAnnotation, text.Hash(m.hash(), text.JSON(kept)))
}

// recheckSelection asks the API server, before a selected object is written, whether its selectors still pick the
// namespace. The watch may be behind, and the namespace may by now be another of the same name.
func (s *sourceSync) recheckSelection(ctx context.Context, m *manifest, live *unstructured.Unstructured) *fault {
	if m.selections == nil || live != nil && s.inSync(m, live) {
		return nil
	}
	namespace, err := s.readNamespace(ctx, m.key.Namespace)
	if err != nil {
		return faultOf(err, namespaceResource)
	}
	if len(s.holding(m.selections, namespace)) < len(m.selections) {
		return &fault{protocol.ReasonInProgress, "its namespace has just changed", true}
	}
	return nil
}

// readNamespace returns nil for a namespace that does not exist.
func (s *sourceSync) readNamespace(ctx context.Context, name string) (*metav1.ObjectMeta, error) {
	live, err := s.watches.metadata.Resource(namespaceResource.GroupVersionResource).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	s.watches.unjoined.recall(&live.ObjectMeta)
	return &live.ObjectMeta, nil
}
