package clusterpermission

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/fleetward/fleetward/internal/hub/lint"
	"github.com/fleetward/fleetward/internal/shared/text"
)

// NoNamespaceSelected is the one warning that depends on the hub's namespaces.
const NoNamespaceSelected = "it matches no namespace on the hub"

// Limits on one permission, with every entry counted once for each namespace that it goes to.
const (
	MaxEntries = 20_000
	maxBytes   = 16 << 20
)

type budget struct{ entries, bytes int }

// scope is where an entry goes.
type scope struct {
	namespaces []string
	// selector is set if a clusterNamespaceSelector has picked them.
	selector string
	// isHeld means that the selector has no answer, so the entry may only keep what it has there.
	isHeld bool
}

// clusterWide is the scope of an entry that has no namespace.
var clusterWide = scope{namespaces: []string{""}}

// scopeOf returns where an entry goes, or false if it does not say.
func (r *renderer) scopeOf(path *field.Path, namespace string, onHub, onCluster *metav1.LabelSelector) (scope, bool) {
	const oneOf = "one of namespace, namespaceSelector and " + clusterSelectorField
	isUnplaced := namespace == "" && onHub == nil
	switch {
	case onCluster != nil && isUnplaced:
		return r.selectOnCluster(path.Child(clusterSelectorField), onCluster)
	case onCluster != nil:
		r.fault(path.Child(clusterSelectorField), ReasonInvalidEntry, "set only "+oneOf)
	case isUnplaced && r.CRDIsReplaced:
		r.fault(path.Child("namespace"), ReasonInvalidEntry, "the entry names no namespace; the CRD "+crdName+" is not Fleetward's, "+
			"and drops "+clusterSelectorField+", so install Fleetward's CRD and apply the permission again")
	case isUnplaced:
		r.fault(path.Child("namespace"), ReasonInvalidEntry, "set "+oneOf)
	default:
		namespaces, placed := r.namespacesOf(path, namespace, onHub)
		return scope{namespaces: namespaces}, placed
	}
	return scope{}, false
}

// namespacesOf is scopeOf for an entry that has a namespace or a namespaceSelector.
func (r *renderer) namespacesOf(path *field.Path, namespace string, selector *metav1.LabelSelector) ([]string, bool) {
	switch {
	case namespace != "" && selector != nil:
		r.fault(path.Child("namespaceSelector"), ReasonInvalidEntry, "set namespace or namespaceSelector, not both")
		return nil, false
	case selector != nil:
		return r.selectNamespaces(path.Child("namespaceSelector"), selector)
	}
	if faults := validation.IsDNS1123Label(namespace); len(faults) > 0 {
		r.fault(path.Child("namespace"), ReasonInvalidEntry, "%q is not a namespace name: %s", namespace, strings.Join(faults, "; "))
		return nil, false
	}
	return []string{namespace}, true
}

func (r *renderer) selectNamespaces(path *field.Path, spec *metav1.LabelSelector) ([]string, bool) {
	selector, err := selectorOf(spec)
	if err != nil {
		r.fault(path, ReasonInvalidEntry, "%v", err)
		return nil, false
	}
	names, known := r.Selected[selector.String()]
	if !known {
		for name, namespaceLabels := range r.Namespaces {
			if selector.Matches(namespaceLabels) {
				names = append(names, name)
			}
		}
		slices.Sort(names)
		r.Selected[selector.String()] = names
	}
	var contradictions lint.Findings
	contradictions.Selector(path.String(), selector)
	r.addFindings(contradictions)
	if len(names) == 0 && len(contradictions) == 0 {
		r.noEffect(path, NoNamespaceSelected)
	}
	return names, true
}

// fitsLimits counts an entry toward the permission's limits, and refuses one that would pass them.
func (r *renderer) fitsLimits(path *field.Path, entry any, where scope) bool {
	if where.selector != "" {
		return true // selectOnCluster has cut it to size
	}
	namespaces := where.namespaces
	after := budget{r.spent.entries + len(namespaces), r.spent.bytes + text.JSONSize(entry)*len(namespaces)}
	if after.entries > MaxEntries || after.bytes > maxBytes {
		r.fault(path, ReasonLimitExceeded, "with this entry the permission would pass %d objects or %d MiB; split it", MaxEntries, maxBytes>>20)
		return false
	}
	r.spent = after
	return true
}
