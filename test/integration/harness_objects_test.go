package integration

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"

	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	rbacv1alpha1 "github.com/fleetward/fleetward/api/rbac/v1alpha1"
	"github.com/fleetward/fleetward/api/tenantoperator/v1beta2"
)

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func tenantNamed(name string) *v1beta2.Tenant { return &v1beta2.Tenant{ObjectMeta: named("", name)} }

func permissionNamed(name string) *rbacv1alpha1.ClusterPermission {
	return &rbacv1alpha1.ClusterPermission{ObjectMeta: named(clusterName, name)}
}

func namespaceNamed(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: named("", name)}
}

// apply applies YAML documents as an administrator, so what a later apply leaves out is removed.
// The text is a format for args, and $name in it stands for the test's unique name.
func (e *env) apply(documents string, args ...any) {
	e.t.Helper()
	objects, err := parseObjects([]byte(strings.ReplaceAll(fmt.Sprintf(documents, args...), "$name", e.name)))
	e.Expect(err).NotTo(HaveOccurred())
	for _, object := range objects {
		e.Expect(admin.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("test"), client.ForceOwnership)).To(Succeed())
	}
}

// applyTenant applies a Tenant with the test's name, and a Quota of that name for it. The fields of
// its spec are in YAML's flow style, such as `owners: {users: [dana]}, namespaces: {withTenantPrefix: [dev]}`.
func (e *env) applyTenant(fields string, args ...any) {
	e.t.Helper()
	e.applyTenantNamed(e.name, fmt.Sprintf(fields, args...))
}

func (e *env) applyTenantNamed(name, fields string) {
	e.t.Helper()
	e.apply(`
apiVersion: tenantoperator.stakater.com/v1beta1
kind: Quota
metadata: {name: %[1]s}
spec: {resourcequota: {hard: {pods: 10}}}
---
apiVersion: tenantoperator.stakater.com/v1beta2
kind: Tenant
metadata: {name: %[1]s}
spec: {quota: %[1]s, %[2]s}
`, name, fields)
}

// applyTemplate applies a Template whose manifests are in YAML's flow style.
func (e *env) applyTemplate(name string, manifests ...string) {
	e.t.Helper()
	e.apply(`
apiVersion: tenantoperator.stakater.com/v1alpha1
kind: Template
metadata: {name: %s}
resources: {manifests: [%s]}
`, name, strings.Join(manifests, ", "))
}

// applyConfig applies the IntegrationConfig. The fields of its spec are in YAML's flow style.
func (e *env) applyConfig(fields string) {
	e.t.Helper()
	e.apply(`
apiVersion: tenantoperator.stakater.com/v1beta1
kind: IntegrationConfig
metadata: {name: tenant-operator-config, namespace: %s}
spec: {%s}
`, configNamespace, fields)
}

// patch sends an administrator's merge patch.
func (e *env) patch(object client.Object, body string) {
	e.t.Helper()
	e.Expect(admin.Patch(ctx, object, mergePatch(body))).To(Succeed())
}

// delete begins a deletion, and does not wait for its end.
func (e *env) delete(object client.Object) {
	e.t.Helper()
	e.Expect(admin.Delete(ctx, object)).To(Succeed())
}

// fetch returns a function, for Eventually or to call, that reads an object afresh.
func fetch[T client.Object](object T) func() (T, error) {
	return func() (T, error) {
		fresh := reflect.New(reflect.TypeOf(object).Elem()).Interface().(T)
		fresh.GetObjectKind().SetGroupVersionKind(object.GetObjectKind().GroupVersionKind())
		return fresh, admin.Get(ctx, client.ObjectKeyFromObject(object), fresh)
	}
}

// get reads an object that must exist.
func get[T client.Object](e *env, object T) T {
	e.t.Helper()
	fresh, err := fetch(object)()
	e.Expect(err).NotTo(HaveOccurred())
	return fresh
}

func exists(object client.Object) func() (bool, error) {
	return func() (bool, error) {
		_, err := fetch(object)()
		return err == nil, client.IgnoreNotFound(err)
	}
}

// sourceCondition returns a condition of a Tenant or a permission, or nil.
func sourceCondition(source client.Object, conditionType string) *metav1.Condition {
	switch source := source.(type) {
	case *v1beta2.Tenant:
		return meta.FindStatusCondition(source.Status.Conditions, conditionType)
	case *fleetwardv1alpha1.FleetPermission:
		return meta.FindStatusCondition(source.Status.Conditions, conditionType)
	case *rbacv1alpha1.ClusterPermission:
		return meta.FindStatusCondition(source.Status.Conditions, conditionType)
	}
	return nil
}

// readiness returns "<status> <reason>: <message>" of a Tenant's or a permission's Ready condition,
// or "stale" while that is not about the current generation.
func readiness(object client.Object) func() (string, error) {
	return func() (string, error) {
		fresh, err := fetch(object)()
		ready := sourceCondition(fresh, "Ready")
		if ready == nil || ready.ObservedGeneration != fresh.GetGeneration() {
			return "stale", err
		}
		return fmt.Sprintf("%s %s: %s", ready.Status, ready.Reason, ready.Message), err
	}
}

// expectStatus waits until readiness begins with a prefix, such as "False QuotaNotFound", and holds each of the parts.
func (e *env) expectStatus(object client.Object, prefix string, parts ...string) {
	e.t.Helper()
	matcher := HavePrefix(prefix)
	for _, part := range parts {
		matcher = And(matcher, ContainSubstring(part))
	}
	e.Eventually(readiness(object)).Should(matcher)
}

func (e *env) expectReady(object client.Object) {
	e.t.Helper()
	e.expectStatus(object, "True")
}

// can asks the API server whether a user may do something to a resource, such as "rolebindings.rbac.authorization.k8s.io".
func (e *env) can(user, verb, resource, namespace string) func() (bool, error) {
	return func() (bool, error) {
		target := schema.ParseGroupResource(resource)
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               user,
			ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: verb, Group: target.Group, Resource: target.Resource, Namespace: namespace},
		}}
		err := admin.Create(ctx, review)
		return review.Status.Allowed, err
	}
}

// boundIn returns the names of all subjects of a namespace's RoleBindings, sorted and each once.
func boundIn(namespace string) func() ([]string, error) {
	return func() ([]string, error) {
		var bindings rbacv1.RoleBindingList
		err := admin.List(ctx, &bindings, client.InNamespace(namespace))
		var names []string
		for _, binding := range bindings.Items {
			for _, subject := range binding.Subjects {
				names = append(names, subject.Name)
			}
		}
		slices.Sort(names)
		return slices.Compact(names), err
	}
}

// eventsOf returns "<reason>: <message>" of the Events about objects of a name.
func eventsOf(name string) func() ([]string, error) {
	return func() ([]string, error) {
		var events corev1.EventList
		err := admin.List(ctx, &events, client.MatchingFields{"involvedObject.name": name})
		var found []string
		for _, event := range events.Items {
			found = append(found, event.Reason+": "+event.Message)
		}
		return found, err
	}
}

// as returns a client for any user.
func (e *env) as(user string, groups ...string) client.WithWatch {
	config, err := cluster.User(user, groups...)
	e.Expect(err).NotTo(HaveOccurred())
	users, err := newClient(config)
	e.Expect(err).NotTo(HaveOccurred())
	return users
}

// refusing returns an interceptor that answers the requests that it picks with 403, as an admission policy would.
func refusing(picks func(*http.Request) bool) interceptor {
	return func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		if !picks(request) {
			return next.RoundTrip(request)
		}
		body, err := json.Marshal(metav1.Status{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
			Status:   metav1.StatusFailure, Reason: metav1.StatusReasonForbidden, Code: http.StatusForbidden, Message: "refused by the test",
		})
		return &http.Response{
			StatusCode: http.StatusForbidden, Header: http.Header{"Content-Type": {"application/json"}},
			Body: io.NopCloser(bytes.NewReader(body)), Request: request,
		}, err
	}
}

// writesTo picks the requests that change a resource, such as "rolebindings".
func writesTo(resource string) func(*http.Request) bool {
	return func(request *http.Request) bool {
		return request.Method != http.MethodGet && slices.Contains(strings.Split(request.URL.Path, "/"), resource)
	}
}
