package accessrequest

import (
	"context"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	runtimesource "sigs.k8s.io/controller-runtime/pkg/source"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/hub/queue"
	"github.com/fleetward/fleetward/internal/hub/source"
	"github.com/fleetward/fleetward/internal/shared/priority"
	"github.com/fleetward/fleetward/internal/shared/watchcache"
	"github.com/fleetward/fleetward/pkg/placement"
)

func policyKeyOf(request *storedRequest) types.NamespacedName {
	return types.NamespacedName{Namespace: request.GetNamespace(), Name: request.value.Spec.Policy}
}

func permissionKeyOf(request *storedRequest) types.NamespacedName {
	return types.NamespacedName{Namespace: request.GetNamespace(), Name: permissionName(request.GetName(), request.GetUID())}
}

// annotatedKey returns the key of the object, in the same namespace, that an annotation names.
func annotatedKey(object metav1.Object, annotation string) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetAnnotations()[annotation]}
}

func wake(q *queue.Queue, rank int, key types.NamespacedName) {
	if key.Name != "" {
		priority.Add(q.PriorityQueue, rank, reconcile.Request{NamespacedName: key})
	}
}

// openCaches makes the caches, which stay empty until they run.
func (h *hub) openCaches(objects dynamic.Interface) []watchcache.Runner {
	wakeAll := func(error) { h.wakeAll() }
	h.policies = newStore(objects, "accesspolicies", &accessPolicy{}, watchcache.Config[*storedPolicy]{
		OnChange: h.policyChanged, OnState: wakeAll,
	})
	h.requests = newStore(objects, "accessrequests", &accessRequest{}, watchcache.Config[*storedRequest]{
		GroupBy: accountOf, OnChange: h.requestChanged,
	})
	// It goes by the name, which nobody can change. One that lost a label would pass for deleted.
	h.permissions = newStore(objects, "fleetpermissions", &fleetPermission{}, watchcache.Config[*storedPermission]{
		Keep: func(permission *storedPermission) bool {
			return strings.HasPrefix(permission.GetName(), permissionPrefix)
		},
		GroupBy: func(permission *storedPermission) string {
			if !carriesGrant(permission) {
				return ""
			}
			return annotatedKey(permission, fleetwardv1alpha1.PolicyAnnotation).String()
		},
		OnChange: h.permissionChanged,
	})
	h.roles = watchcache.New(h.api.RbacV1().Roles(""), rbacConfig[*rbacv1.Role](h, "roles"))
	h.bindings = watchcache.New(h.api.RbacV1().RoleBindings(""), rbacConfig[*rbacv1.RoleBinding](h, "rolebindings"))
	h.placements.Subscribe(placement.Subscriber{OnChange: h.placementsChanged, OnState: wakeAll})

	registration := h.api.AdmissionregistrationV1()
	return []watchcache.Runner{
		h.policies, h.requests, h.permissions, h.roles, h.bindings,
		watchcache.New(registration.ValidatingAdmissionPolicies(), h.admissionConfig("validatingadmissionpolicies")),
		watchcache.New(registration.ValidatingAdmissionPolicyBindings(), h.admissionConfig("validatingadmissionpolicybindings")),
	}
}

func rbacConfig[T metav1.Object](h *hub, resource string) watchcache.Config[T] {
	return watchcache.Config[T]{
		Name: resource, LabelSelector: roleLabel, Convert: watchcache.Whole[T],
		OnChange: func(object T) {
			wake(h.policyQueue, priority.Change, annotatedKey(object, fleetwardv1alpha1.PolicyAnnotation))
		},
	}
}

// admissionConfig is for a watch that only says when to look at the admission policy again.
func (h *hub) admissionConfig(resource string) watchcache.Config[*metav1.ObjectMeta] {
	return watchcache.Config[*metav1.ObjectMeta]{
		Name: resource, Optional: true, FieldSelector: "metadata.name=" + AdmissionPolicyName, Convert: watchcache.Identity,
		OnChange: func(*metav1.ObjectMeta) { h.wakeAdmission() },
		OnState:  func(error) { h.wakeAdmission() },
	}
}

func (h *hub) watchClusters(mgr manager.Manager) runtimesource.Source {
	changed := func(context.Context, *clusterv1.ManagedCluster) []reconcile.Request {
		h.placementsChanged(func(types.NamespacedName) bool { return true })
		return nil
	}
	return runtimesource.Kind(mgr.GetCache(), &clusterv1.ManagedCluster{},
		handler.TypedEnqueueRequestsFromMapFunc(changed), source.ChangeIn(placement.FactsOf))
}

func (h *hub) wakeAdmission() {
	wake(h.admissionQueue, priority.Change, types.NamespacedName{Name: AdmissionPolicyName})
}

func (h *hub) wakeAll() {
	for _, policy := range h.policies.All() {
		wake(h.policyQueue, priority.Routine, keyOf(policy))
	}
	for _, request := range h.requests.All() {
		if request.value.Status.FinishedAt == nil {
			wake(h.requestQueue, priority.Routine, keyOf(request))
		}
	}
}

func (h *hub) unfinishedRequestsOf(policy types.NamespacedName) []*storedRequest {
	return slices.DeleteFunc(h.requests.All(), func(request *storedRequest) bool {
		return request.value.Status.FinishedAt != nil || policyKeyOf(request) != policy
	})
}

func (h *hub) policyChanged(policy *storedPolicy) {
	key := keyOf(policy)
	for _, permission := range h.permissions.Group(key.String()) {
		wake(h.grantQueue, priority.Revocation, keyOf(permission))
	}
	wake(h.policyQueue, priority.Change, key)
	for _, request := range h.unfinishedRequestsOf(key) {
		wake(h.requestQueue, priority.Routine, keyOf(request))
	}
}

func (h *hub) requestChanged(request *storedRequest) {
	status := &request.value.Status
	rank := priority.Routine
	if status.StartedAt != nil && status.FinishedAt == nil {
		// Whatever has changed may be what ends the grant.
		rank = priority.Revocation
	}
	wake(h.requestQueue, rank, keyOf(request))
	wake(h.policyQueue, priority.Routine, policyKeyOf(request))
	if status.StartedAt != nil {
		wake(h.grantQueue, priority.Routine, permissionKeyOf(request))
	}
}

func (h *hub) permissionChanged(permission *storedPermission) {
	if !carriesGrant(permission) {
		h.wakeRequestOf(keyOf(permission))
		return
	}
	requestKey := annotatedKey(permission, fleetwardv1alpha1.RequestAnnotation)
	request := h.requests.find(requestKey)
	isUnnamed := request != nil && permissionKeyOf(request) == keyOf(permission) && request.value.Status.FleetPermission == ""
	if isUnnamed || h.requests.Err() != nil {
		h.unnamedPermissions.Store(keyOf(permission), true)
	}
	wake(h.grantQueue, priority.Change, keyOf(permission))
	wake(h.requestQueue, priority.Change, requestKey)
	wake(h.policyQueue, priority.Routine, annotatedKey(permission, fleetwardv1alpha1.PolicyAnnotation))
}

// wakeRequestOf finds the request of a FleetPermission that has gone or lacks the marks, by its name alone.
func (h *hub) wakeRequestOf(permission types.NamespacedName) {
	if !strings.HasPrefix(permission.Name, permissionPrefix) {
		return
	}
	for _, request := range h.requests.All() {
		if request.value.Status.FinishedAt == nil && permissionKeyOf(request) == permission {
			wake(h.requestQueue, priority.Change, keyOf(request))
		}
	}
}

func (h *hub) placementsChanged(affects func(placement types.NamespacedName) bool) {
	affected := map[types.NamespacedName]bool{}
	for _, policy := range h.policies.All() {
		isAffected := func(ref fleetwardv1alpha1.LocalPlacementRef) bool {
			return affects(types.NamespacedName{Namespace: policy.GetNamespace(), Name: ref.Name})
		}
		if slices.ContainsFunc(policy.value.Spec.PlacementRefs, isAffected) {
			affected[keyOf(policy)] = true
			wake(h.policyQueue, priority.Routine, keyOf(policy))
		}
	}
	if len(affected) == 0 {
		return
	}
	for _, request := range h.requests.All() {
		if request.value.Status.FinishedAt == nil && affected[policyKeyOf(request)] {
			wake(h.requestQueue, priority.Routine, keyOf(request))
		}
	}
}
