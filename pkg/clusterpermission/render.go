package clusterpermission

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/lint"
	"github.com/fleetward/fleetward/internal/shared/validity"
	"github.com/fleetward/fleetward/pkg/work"
)

// Reasons of the faults that Render finds.
const (
	ReasonInvalidEntry                  = "InvalidEntry"
	ReasonLimitExceeded                 = "LimitExceeded"
	ReasonManagedServiceAccountNotFound = "ManagedServiceAccountNotFound"
	ReasonReservedName                  = "ReservedName"
	ReasonRoleNotDefined                = "RoleNotDefined"
)

// Input is everything that a render depends on.
type Input struct {
	Permission *rbacv1alpha1.ClusterPermission
	// Namespaces has the labels of the hub's namespaces, for selectors.
	Namespaces map[string]labels.Set
	// Selected remembers the namespaces that each selector picks. Renders that have the same Namespaces,
	// and run one after the other, may share it. It may be nil.
	Selected map[string][]string
	// Cluster has the managed cluster's own namespaces, for clusterNamespaceSelectors.
	Cluster ClusterNamespaces
	// CRDIsReplaced means that the hub has another CRD than ours, which drops those selectors.
	CRDIsReplaced bool
	// Accounts names the ManagedServiceAccounts in the permission's namespace.
	Accounts sets.Set[string]
	// AccountsError says why they could not be listed. None is then bound, and the other subjects are.
	AccountsError error
	// AccountNamespace is where their ServiceAccounts are on the cluster. It is empty without their addon.
	AccountNamespace string
	// OpenShift reserves that distribution's built-in names too.
	OpenShift bool
	// Applier is who applies the permission, if that is known.
	Applier work.Applier
}

// Rendered is what a cluster should have for a permission.
type Rendered struct {
	// Objects is in dependency order.
	Objects []work.Object
	// Faults are the entries that grant nothing, or less than they say.
	Faults []rbacv1alpha1.InvalidEntry
	// Warnings name the parts of the spec that have no effect, or are likely mistakes.
	Warnings lint.Findings
	// References has, for each role, the path of the first entry that binds it.
	References map[work.Key]string
	// Selectors are the valid clusterNamespaceSelectors, sorted, as the agent is to be asked about them.
	Selectors []string
	// Unanswered has the path of each that has no answer. Its entry keeps what it has, and gets no more.
	Unanswered []string
	// Period is when the objects are to be in force. The caller, who has a clock, delivers them only then.
	Period validity.Period
}

// Render works out a permission's objects. No fault in one entry affects what another grants.
func Render(input Input) Rendered {
	r := &renderer{
		Input:     input,
		name:      input.Permission.Name,
		ownRoles:  map[work.Key]bool{},
		objects:   map[work.Key]work.Object{},
		reported:  sets.New[rbacv1alpha1.InvalidEntry](),
		selection: newSelectionState(&input.Permission.Spec),
		result:    Rendered{References: map[work.Key]string{}},
	}
	if r.Selected == nil {
		r.Selected = map[string][]string{}
	}
	if hasBindings(&input.Permission.Spec) {
		r.renderRoles()
		r.renderBindings()
		r.warnOfUnboundRoles()
	}
	for _, key := range slices.SortedFunc(maps.Keys(r.objects), work.Key.Compare) {
		r.result.Objects = append(r.result.Objects, r.objects[key])
	}
	r.result.Selectors = slices.Sorted(maps.Keys(r.selection.asked))
	r.renderPeriod()
	return r.result
}

func hasBindings(spec *rbacv1alpha1.ClusterPermissionSpec) bool {
	return spec.ClusterRoleBinding != nil || len(spec.ClusterRoleBindings)+len(spec.RoleBindings) > 0
}

type renderer struct {
	Input
	name  string
	spent budget
	// ownRoles has every role that the spec defines: true if it is rendered, false if refused.
	ownRoles map[work.Key]bool
	// roleEntries are the spec's roles that have a valid namespace or selector.
	roleEntries []roleEntry
	// unplacedRole is set when one of the spec's roles has neither.
	unplacedRole bool
	selection    selectionState

	objects  map[work.Key]work.Object
	reported sets.Set[rbacv1alpha1.InvalidEntry]
	result   Rendered
}

var specPath = field.NewPath("spec")

func (r *renderer) fault(path *field.Path, reason, format string, args ...any) {
	r.addFault(rbacv1alpha1.InvalidEntry{Field: path.String(), Reason: reason, Message: fmt.Sprintf(format, args...)})
}

func (r *renderer) addFault(fault rbacv1alpha1.InvalidEntry) {
	if !r.reported.Has(fault) {
		r.reported.Insert(fault)
		r.result.Faults = append(r.result.Faults, fault)
	}
}

func (r *renderer) noEffect(path *field.Path, message string) {
	r.result.Warnings.NoEffect(path.String(), "%s", message)
}

func isRefusal(finding lint.Finding) bool { return finding.Reason == lint.ReasonRefusedByClusters }

// addFindings makes a fault of what clusters refuse, and a warning of the rest.
func (r *renderer) addFindings(found lint.Findings) {
	for _, finding := range found {
		if isRefusal(finding) {
			r.addFault(rbacv1alpha1.InvalidEntry{Field: finding.Field, Reason: ReasonInvalidEntry, Message: finding.Message})
		} else {
			r.result.Warnings = append(r.result.Warnings, finding)
		}
	}
}
