package accessrequest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/watchcache"
)

// policyRole is one of the three Roles that the hub writes for a policy.
type policyRole string

const (
	roleOfRequesters policyRole = "requesters"
	roleOfApprovers  policyRole = "approvers"
	// roleOfOpenRequests lets each user who has an open request see and release it, whatever the policy now says.
	roleOfOpenRequests policyRole = "open-requests"
)

const (
	// roleLabel marks the Roles and RoleBindings of policies.
	roleLabel = "fleetward.io/access-role"
	// narrowedAnnotation is on a binding of requesters that has lost a subject, until the requests that this subject may
	// have made are refused. It is written with the removal, so that a crash cannot come between them.
	narrowedAnnotation = "fleetward.io/narrowed"
)

var errNotOurs = errors.New("it was not made by Fleetward; delete it, or rename the policy")

func (p policyRole) roleName(policy string) string {
	return "fleetward:access:" + policy + ":" + string(p)
}

func (p policyRole) rules(policy string) []rbacv1.PolicyRule {
	onRequests := []string{"get", "list", "watch", "update", "patch"}
	onPolicy := []string{"get", "list", "watch"}
	switch p {
	case roleOfRequesters:
		onRequests = append(onRequests, "create")
		onPolicy = append(onPolicy, fleetwardv1alpha1.VerbRequest)
	case roleOfApprovers:
		onPolicy = append(onPolicy, fleetwardv1alpha1.VerbApprove)
	}
	group := []string{fleetwardv1alpha1.GroupVersion.Group}
	return []rbacv1.PolicyRule{
		{APIGroups: group, Resources: []string{"accessrequests"}, Verbs: onRequests},
		{APIGroups: group, Resources: []string{"accesspolicies"}, ResourceNames: []string{policy}, Verbs: onPolicy},
	}
}

func (p policyRole) mark(object *metav1.ObjectMeta, policy types.NamespacedName) {
	object.Namespace, object.Name = policy.Namespace, p.roleName(policy.Name)
	metav1.SetMetaDataLabel(object, roleLabel, string(p))
	metav1.SetMetaDataAnnotation(object, fleetwardv1alpha1.PolicyAnnotation, policy.Name)
}

// isMarked takes either mark, so that stripping one does not put an object beyond repair.
func isMarked(object metav1.Object) bool {
	return object.GetLabels()[roleLabel] != "" || object.GetAnnotations()[fleetwardv1alpha1.PolicyAnnotation] != ""
}

func subjectsOf(people fleetwardv1alpha1.HubUsers) []rbacv1.Subject {
	var subjects []rbacv1.Subject
	add := func(kind string, names []string) {
		for _, name := range sets.List(sets.New(names...).Delete("")) {
			subjects = append(subjects, rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: kind, Name: name})
		}
	}
	add(rbacv1.UserKind, people.Users)
	add(rbacv1.GroupKind, people.Groups)
	return subjects
}

// bind gives one of a policy's Roles to exactly these people, and returns the RoleBinding.
func (h *hub) bind(
	ctx context.Context, policy types.NamespacedName, p policyRole, people fleetwardv1alpha1.HubUsers,
) (*rbacv1.RoleBinding, error) {
	name := p.roleName(policy.Name)
	roleErr := h.rolesIn(policy.Namespace).ensure(ctx, name, &rbacv1.Role{}, func(role *rbacv1.Role) {
		p.mark(&role.ObjectMeta, policy)
		role.Rules = p.rules(policy.Name)
	})
	bindings := h.bindingsIn(policy.Namespace)
	existing, exists := h.bindings.Get(policy.Namespace, name)
	roleRef := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: protocol.KindRole, Name: name}
	switch {
	case errors.Is(roleErr, errNotOurs):
		// Nobody is bound to a Role that somebody else wrote.
		return nil, errors.Join(roleErr, bindings.remove(ctx, name))
	case roleErr != nil && !exists:
		return nil, roleErr
	case exists && existing.RoleRef != roleRef:
		// A binding's role cannot be edited.
		err := bindings.remove(ctx, name)
		if err != nil {
			return nil, err
		}
	}

	subjects := subjectsOf(people)
	isRemoved := func(subject rbacv1.Subject) bool { return !slices.Contains(subjects, subject) }
	err := bindings.ensure(ctx, name, &rbacv1.RoleBinding{}, func(binding *rbacv1.RoleBinding) {
		p.mark(&binding.ObjectMeta, policy)
		if p == roleOfRequesters && slices.ContainsFunc(binding.Subjects, isRemoved) {
			binding.Annotations[narrowedAnnotation] = "true"
		}
		binding.RoleRef, binding.Subjects = roleRef, subjects
	})
	binding, _ := h.bindings.Get(policy.Namespace, name)
	return binding, errors.Join(roleErr, err)
}

func (h *hub) unbind(ctx context.Context, policy types.NamespacedName, p policyRole) error {
	name := p.roleName(policy.Name)
	return errors.Join(h.bindingsIn(policy.Namespace).remove(ctx, name), h.rolesIn(policy.Namespace).remove(ctx, name))
}

// rbacClient is the part of client-go's clients for Roles and for RoleBindings that rbacObjects needs.
type rbacClient[T client.Object] interface {
	Get(context.Context, string, metav1.GetOptions) (T, error)
	Create(context.Context, T, metav1.CreateOptions) (T, error)
	Update(context.Context, T, metav1.UpdateOptions) (T, error)
	Delete(context.Context, string, metav1.DeleteOptions) error
}

// rbacObjects writes our Roles, or our RoleBindings, in one namespace.
type rbacObjects[T client.Object] struct {
	kind, namespace string
	client          rbacClient[T]
	// cache has only the objects with roleLabel.
	cache *watchcache.Cache[T]
}

func (h *hub) rolesIn(namespace string) rbacObjects[*rbacv1.Role] {
	return rbacObjects[*rbacv1.Role]{protocol.KindRole, namespace, h.api.RbacV1().Roles(namespace), h.roles}
}

func (h *hub) bindingsIn(namespace string) rbacObjects[*rbacv1.RoleBinding] {
	return rbacObjects[*rbacv1.RoleBinding]{protocol.KindRoleBinding, namespace, h.api.RbacV1().RoleBindings(namespace), h.bindings}
}

// ensure creates or updates an object, so that fill would change nothing in it.
func (o rbacObjects[T]) ensure(ctx context.Context, name string, empty T, fill func(T)) error {
	existing, isCached := o.cache.Get(o.namespace, name)
	var err error
	if !isCached {
		existing, err = o.client.Get(ctx, name, metav1.GetOptions{})
	}
	var written T
	switch {
	case apierrors.IsNotFound(err):
		fill(empty)
		written, err = o.client.Create(ctx, empty, metav1.CreateOptions{FieldManager: protocol.FieldManager})
	case err != nil:
		// It is returned below.
	case !isMarked(existing):
		err = errNotOurs
	default:
		written = existing.DeepCopyObject().(T)
		fill(written)
		if !equality.Semantic.DeepEqual(written, existing) {
			written, err = o.client.Update(ctx, written, metav1.UpdateOptions{FieldManager: protocol.FieldManager})
		}
	}
	if err != nil {
		return fmt.Errorf("the %s %s: %w", o.kind, name, err)
	}
	o.cache.Wrote(written)
	return nil
}

// remove deletes an object, if it is ours.
func (o rbacObjects[T]) remove(ctx context.Context, name string) error {
	existing, isCached := o.cache.Get(o.namespace, name)
	if !isCached {
		return nil
	}
	err := o.client.Delete(ctx, name, *metav1.NewPreconditionDeleteOptions(string(existing.GetUID())))
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting the %s %s: %w", o.kind, name, err)
	}
	o.cache.Removed(existing)
	return nil
}
