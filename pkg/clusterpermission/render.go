// Package clusterpermission turns a ClusterPermission into RBAC objects, and their fate into its status.
package clusterpermission

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/internal/protocol"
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
	// Accounts names the ManagedServiceAccounts in the permission's namespace.
	Accounts sets.Set[string]
	// AccountNamespace is where their ServiceAccounts are on the cluster; empty without their addon.
	AccountNamespace string
	// OpenShift reserves that distribution's built-in names too.
	OpenShift bool
}

// Rendered is what a cluster should hold for a permission.
type Rendered struct {
	// Objects is in dependency order.
	Objects []work.Object
	// Faults are the entries that grant nothing, or less than they say.
	Faults []rbacv1alpha1.InvalidEntry
	// Warnings name the parts of the spec that have no effect.
	Warnings []string
}

// Render works out a permission's objects. No fault in one entry affects what another grants.
func Render(input Input) Rendered {
	r := &renderer{
		Input:    input,
		name:     input.Permission.Name,
		selected: map[string][]string{},
		ownRoles: map[work.Key]bool{},
		objects:  map[work.Key]work.Object{},
		reported: sets.New[rbacv1alpha1.InvalidEntry](),
	}
	if hasBindings(&input.Permission.Spec) {
		r.renderRoles()
		r.renderBindings()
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
	name string
	// selected caches the namespaces of each selector.
	selected map[string][]string
	spent    budget
	// ownRoles has every role that the spec defines: true if it is rendered, false if refused.
	ownRoles map[work.Key]bool
	// strayRole is set when a role entry does not say where it belongs.
	strayRole bool

	objects  map[work.Key]work.Object
	reported sets.Set[rbacv1alpha1.InvalidEntry]
	result   Rendered
}

var specPath = field.NewPath("spec")

func (r *renderer) fault(path *field.Path, reason, format string, args ...any) {
	fault := rbacv1alpha1.InvalidEntry{Field: path.String(), Reason: reason, Message: fmt.Sprintf(format, args...)}
	if !r.reported.Has(fault) {
		r.reported.Insert(fault)
		r.result.Faults = append(r.result.Faults, fault)
	}
}

func (r *renderer) warn(path *field.Path, message string) {
	r.result.Warnings = append(r.result.Warnings, path.String()+" "+message)
}

// add renders one object, unless its name or size forbids it.
func (r *renderer) add(key work.Key, content any, path *field.Path, needs ...work.Key) bool {
	if reserved(key, r.OpenShift) {
		advice := "give the binding another name"
		if key.IsRole() {
			advice = "it takes the permission's name, so rename the permission"
		}
		r.fault(path, ReasonReservedName, "the name of %s belongs to the cluster; %s", key, advice)
		return false
	}
	manifest := manifestOf(key, content)
	if size := jsonSize(manifest.Object); size > work.MaxObjectBytes {
		r.fault(path, ReasonLimitExceeded, "%s would take %d bytes, and the limit is %d", key, size, work.MaxObjectBytes)
		return false
	}
	r.objects[key] = work.Object{Manifest: manifest, Needs: needs}
	return true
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

// check asks whether an existing role is on the cluster.
func (r *renderer) check(role work.Key) {
	if validate := r.Permission.Spec.Validate; validate != nil && *validate && role != protocol.Placeholder && r.objects[role].Manifest == nil {
		r.objects[role] = work.Object{Manifest: manifestOf(role, &metav1.PartialObjectMetadata{}), ReadOnly: true}
	}
}

func encode(value any) string {
	encoded, _ := json.Marshal(value) // API types always encode
	return string(encoded)
}

func jsonSize(value any) int { return len(encode(value)) }

// union merges lists in an order that does not depend on theirs. A single list stays as it is,
// less its repeats.
func union[T any](lists [][]T) []T {
	if len(lists) > 1 {
		encoded := make(map[string][]T, len(lists))
		for _, list := range lists {
			encoded[encode(list)] = list
		}
		lists = nil
		for _, id := range slices.Sorted(maps.Keys(encoded)) {
			lists = append(lists, encoded[id])
		}
	}
	var merged []T
	seen := sets.New[string]()
	for _, item := range slices.Concat(lists...) {
		if id := encode(item); !seen.Has(id) {
			seen.Insert(id)
			merged = append(merged, item)
		}
	}
	return merged
}
