// Package clusterpermission turns a ClusterPermission into RBAC objects, and their fate into its status.
package clusterpermission

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/lint"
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
	// Namespaces holds the labels of the hub's namespaces, for selectors.
	Namespaces map[string]labels.Set
	// Selected remembers the namespaces that each selector picks. Renders that have the same Namespaces,
	// and run one after the other, may share it. It may be nil.
	Selected map[string][]string
	// Accounts names the ManagedServiceAccounts in the permission's namespace.
	Accounts sets.Set[string]
	// AccountsError says why they could not be listed. None is then bound, and the other subjects are.
	AccountsError error
	// AccountNamespace is where their ServiceAccounts are on the cluster; empty without their addon.
	AccountNamespace string
	// OpenShift reserves that distribution's built-in names too.
	OpenShift bool
	// Applier is who applies the permission, if that is known.
	Applier work.Applier
}

// Rendered is what a cluster should hold for a permission.
type Rendered struct {
	// Objects is in dependency order.
	Objects []work.Object
	// Faults are the entries that grant nothing, or less than they say.
	Faults []rbacv1alpha1.InvalidEntry
	// Warnings name the parts of the spec that have no effect, or are likely mistakes.
	Warnings lint.Findings
	// References holds, for each role, the path of the first entry that binds it.
	References map[work.Key]string
}

// Render works out a permission's objects. No fault in one entry affects what another grants.
func Render(input Input) Rendered {
	r := &renderer{
		Input:    input,
		name:     input.Permission.Name,
		ownRoles: map[work.Key]bool{},
		objects:  map[work.Key]work.Object{},
		reported: sets.New[rbacv1alpha1.InvalidEntry](),
		result:   Rendered{References: map[work.Key]string{}},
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
	// roleEntries are those that say where their roles belong.
	roleEntries []roleEntry
	// strayRole is set when a role entry does not say where it belongs.
	strayRole bool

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

// share is one entry's part in an object: its subjects, or its rules.
type share[T any] struct {
	path  *field.Path
	items []T
}

// add renders the object that some entries make together, unless its name forbids it. If it is
// too large, the largest entries are refused until the rest fit.
func add[T any](r *renderer, key work.Key, shares []share[T], build func([]T) any, needs ...work.Key) bool {
	if reserved(key, r.OpenShift) {
		advice := "give the binding another name"
		if key.IsRole() {
			advice = "it takes the permission's name, so rename the permission"
		}
		r.fault(shares[0].path, ReasonReservedName, "the name of %s belongs to the cluster; %s", key, advice)
		return false
	}
	for len(shares) > 0 {
		manifest := manifestOf(key, build(union(shares)))
		size := jsonSize(manifest.Object)
		if size <= work.MaxObjectBytes {
			r.objects[key] = work.Object{Manifest: manifest, Needs: needs}
			return true
		}
		shares = largestFirst(shares)
		for excess := size - work.MaxObjectBytes; excess > 0 && len(shares) > 0; shares = shares[1:] {
			r.fault(shares[0].path, ReasonLimitExceeded, "with this entry %s would take %d bytes, and the limit is %d", key, size, work.MaxObjectBytes)
			excess -= jsonSize(shares[0].items)
		}
	}
	return false
}

func largestFirst[T any](shares []share[T]) []share[T] {
	encoded := make(map[*field.Path]string, len(shares))
	for _, s := range shares {
		encoded[s.path] = encode(s.items)
	}
	return slices.SortedStableFunc(slices.Values(shares), func(a, b share[T]) int {
		return cmp.Or(len(encoded[b.path])-len(encoded[a.path]), cmp.Compare(encoded[a.path], encoded[b.path]))
	})
}

// manifestOf names a pointer to a typed role or binding.
func manifestOf(key work.Key, content any) *unstructured.Unstructured {
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(content) // the RBAC types always convert
	maps.DeleteFunc(fields, func(name string, value any) bool { return value == nil || name == "metadata" })
	manifest := &unstructured.Unstructured{Object: fields}
	manifest.SetGroupVersionKind(rbacv1.SchemeGroupVersion.WithKind(key.Kind))
	manifest.SetNamespace(key.Namespace)
	manifest.SetName(key.Name)
	return manifest
}

func encode(value any) string {
	encoded, _ := json.Marshal(value) // API types always encode
	return string(encoded)
}

func jsonSize(value any) int { return len(encode(value)) }

// union merges shares in an order that does not depend on theirs. A single one stays as it is.
func union[T any](shares []share[T]) []T {
	if len(shares) == 1 {
		return shares[0].items
	}
	lists := make(map[string][]T, len(shares))
	for _, s := range shares {
		lists[encode(s.items)] = s.items
	}
	var merged []T
	seen := sets.New[string]()
	for _, list := range slices.Sorted(maps.Keys(lists)) {
		for _, item := range lists[list] {
			if id := encode(item); !seen.Has(id) {
				seen.Insert(id)
				merged = append(merged, item)
			}
		}
	}
	return merged
}
