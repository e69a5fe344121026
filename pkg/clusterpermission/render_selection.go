package clusterpermission

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/lint"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/pkg/work"
)

// A clusterNamespaceSelector goes to the namespaces that the agent has reported for it. Each manifest names its
// selectors, and the agent checks them again. render_selection_held.go has what happens while there is no answer.

const (
	clusterSelectorField = "clusterNamespaceSelector"
	// maxSelectorBytes is small, since each manifest carries its selector.
	maxSelectorBytes = 1024
)

// ClusterNamespaces is what is known of the managed cluster's own namespaces. The zero value knows nothing.
type ClusterNamespaces struct {
	// NoAgent means that the cluster has nothing that could report them.
	NoAgent bool
	// Answers are the agent's, to the present question.
	Answers []fleetwardv1alpha1.SelectorAnswer
	// Delivered is what the agent has been given of the permission. It is read for a selector that has no answer.
	Delivered []work.Delivered
}

// selectingEntry is an entry of either kind that has a clusterNamespaceSelector.
type selectingEntry struct {
	selector *metav1.LabelSelector
	entry    any
}

func selectingEntries(spec *rbacv1alpha1.ClusterPermissionSpec) []selectingEntry {
	var entries []selectingEntry
	for i := range spec.Roles {
		entries = append(entries, selectingEntry{spec.Roles[i].ClusterNamespaceSelector, &spec.Roles[i]})
	}
	for i := range spec.RoleBindings {
		entries = append(entries, selectingEntry{spec.RoleBindings[i].ClusterNamespaceSelector, &spec.RoleBindings[i]})
	}
	return slices.DeleteFunc(entries, func(e selectingEntry) bool { return e.selector == nil })
}

// SelectsClusterNamespaces reports whether a spec has a clusterNamespaceSelector.
func SelectsClusterNamespaces(spec *rbacv1alpha1.ClusterPermissionSpec) bool {
	return len(selectingEntries(spec)) > 0
}

// selectionState is what a render works out once for all entries that have a clusterNamespaceSelector.
type selectionState struct {
	// asked has the selectors that have been found valid so far.
	asked sets.Set[string]
	// room is how many namespaces each such entry may go to. They have a budget of their own, and are cut to fit it and
	// never refused. Tenants' owners make namespaces, and must not be able to push an entry past a limit.
	room int
	held heldGrants
}

func newSelectionState(spec *rbacv1alpha1.ClusterPermissionSpec) selectionState {
	entries, bytes := selectingEntries(spec), 0
	for _, e := range entries {
		bytes += text.JSONSize(e.entry)
	}
	return selectionState{asked: sets.New[string](), room: min(MaxEntries/max(len(entries), 1), maxBytes/max(bytes, 1))}
}

// canonical returns a selector as the agent reads it. The order of its requirements and values makes no difference.
func canonical(spec *metav1.LabelSelector) (string, error) {
	selector, err := selectorOf(spec)
	if err != nil {
		return "", err
	}
	requirements, _ := selector.Requirements()
	parts := make([]string, len(requirements))
	for i := range requirements {
		parts[i] = requirements[i].String()
	}
	slices.Sort(parts)
	return strings.Join(parts, ","), nil
}

// selectOnCluster returns where an entry with a clusterNamespaceSelector goes, or false if it grants nothing.
func (r *renderer) selectOnCluster(path *field.Path, spec *metav1.LabelSelector) (scope, bool) {
	selector, isValid := r.validClusterSelector(path, spec)
	if !isValid {
		return scope{}, false
	}
	if r.Cluster.NoAgent {
		r.fault(path, work.ReasonAddonNotEnabled,
			"only the agent can see the cluster's namespaces, so the entry grants nothing until the addon is enabled on %s",
			r.Permission.Namespace)
		return scope{}, false
	}
	r.selection.asked.Insert(selector)
	at := slices.IndexFunc(r.Cluster.Answers, func(answer fleetwardv1alpha1.SelectorAnswer) bool { return answer.Selector == selector })
	if at < 0 {
		r.result.Unanswered = append(r.result.Unanswered, path.String())
		return scope{namespaces: r.heldGrants().namespacesOf(selector), selector: selector, isHeld: true}, true
	}
	answer := r.Cluster.Answers[at]
	picked := answer.Namespaces[:min(len(answer.Namespaces), r.selection.room)]
	r.explainAnswer(path, answer, answer.Namespaces[len(picked):])
	return scope{namespaces: sets.List(sets.New(picked...)), selector: selector}, true
}

func (r *renderer) validClusterSelector(path *field.Path, spec *metav1.LabelSelector) (string, bool) {
	selector, err := canonical(spec)
	switch {
	case err != nil:
		r.fault(path, ReasonInvalidEntry, "%v", err)
	case selector == "":
		r.fault(path, ReasonInvalidEntry, "it is empty, and picks nothing; to pick every namespace, write "+
			"matchExpressions: [{key: kubernetes.io/metadata.name, operator: Exists}]")
	case len(selector) > maxSelectorBytes:
		r.fault(path, ReasonLimitExceeded, "it has %d bytes, and the limit is %d", len(selector), maxSelectorBytes)
	case !r.selection.asked.Has(selector) && r.selection.asked.Len() == fleetwardv1alpha1.MaxSelectors:
		r.fault(path, ReasonLimitExceeded, "a permission may have %d different ones; split it", fleetwardv1alpha1.MaxSelectors)
	default:
		parsed, _ := selectorOf(spec) // canonical has checked it
		r.result.Warnings.Selector(path.String(), parsed)
		return selector, true
	}
	return "", false
}

// explainAnswer names the namespaces that match and get nothing. Those that are cut are the ones past the hub's own limit.
func (r *renderer) explainAnswer(path *field.Path, answer fleetwardv1alpha1.SelectorAnswer, cut []string) {
	omitted := fleetwardv1alpha1.NamespaceSample{
		Count: int32(min(len(cut)+int(answer.Omitted.Count), 1<<30)), Names: slices.Concat(cut, answer.Omitted.Names),
	}
	if omitted.Count > 0 {
		r.fault(path, ReasonLimitExceeded, "it picks too many namespaces, so these get nothing: %s; split the permission", listOf(omitted))
	}
	warn := func(sample fleetwardv1alpha1.NamespaceSample, format string) {
		if sample.Count > 0 {
			r.result.Warnings = append(r.result.Warnings, lint.Finding{
				Field: path.String(), Reason: lint.ReasonNeedsAttention, Message: fmt.Sprintf(format, listOf(sample)),
			})
		}
	}
	warn(answer.OfTenants, "these tenants' namespaces get nothing, since their owners can set or remove a label that it reads: %s; "+
		"set that label in the Tenant's metadata, or select by "+protocol.TenantLabel)
	warn(answer.Unreviewed, "these namespaces get nothing, since a former tenant or a Project's requester could choose what it reads: %s; "+
		"review their names and labels, and annotate each with "+protocol.TrustedLabelsAnnotation+"="+protocol.TrustAll)
	warn(answer.System, "these system namespaces match, and no selector picks them: %s; "+
		"name each that you mean in an entry of its own, or exclude them")
	matched := []int32{int32(len(answer.Namespaces)), omitted.Count, answer.OfTenants.Count, answer.Unreviewed.Count, answer.System.Count}
	if slices.Max(matched) == 0 {
		r.noEffect(path, "it matches no namespace on the cluster")
	}
}

func listOf(sample fleetwardv1alpha1.NamespaceSample) string {
	names := sample.Names[:min(len(sample.Names), fleetwardv1alpha1.MaxSampled)]
	list := strings.Join(names, ", ")
	if more := int(sample.Count) - len(names); more > 0 {
		return fmt.Sprintf("%s and %d more", list, more)
	}
	return list
}

// selectionsFor returns the value of protocol.SelectedByAnnotation for the object that some entries make together.
// It returns "" if nothing in the object depends on a selector.
func selectionsFor[T any](contributions []contribution[T], merged []T) string {
	if !slices.ContainsFunc(contributions, func(c contribution[T]) bool { return c.selector != "" }) {
		return ""
	}
	if len(contributions) == 1 {
		return text.JSON([]protocol.Selection{{Selector: contributions[0].selector}})
	}
	positions := make(map[string]int, len(merged))
	for i, item := range merged {
		positions[text.JSON(item)] = i
	}
	covered := map[string]sets.Set[int]{}
	for _, c := range contributions {
		if covered[c.selector] == nil {
			covered[c.selector] = sets.New[int]()
		}
		for _, item := range c.items {
			covered[c.selector].Insert(positions[text.JSON(item)])
		}
	}
	if always, found := covered[""]; found && always.Len() == len(merged) {
		return ""
	}
	var selections []protocol.Selection
	for _, selector := range sets.List(sets.KeySet(covered)) {
		switch covered[selector].Len() {
		case len(merged):
			selections = append(selections, protocol.Selection{Selector: selector})
		case 0:
			// The entry adds nothing, and a Selection without positions would cover everything.
		default:
			selections = append(selections, protocol.Selection{Selector: selector, Grants: sets.List(covered[selector])})
		}
	}
	return text.JSON(selections)
}
