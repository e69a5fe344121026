package fleet

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/pager"
)

// query describes one list request.
type query struct {
	resource  schema.GroupVersionResource
	namespace string
	options   metav1.ListOptions
	// required is set for a kind that every hub serves.
	required bool
	// trim, if it is set, drops the parts of an object that will not be read.
	trim func(*unstructured.Unstructured)
	// onForbidden, if it is set, is called in place of failing when the caller may not list the resource.
	onForbidden func()
}

func named(name string) metav1.ListOptions {
	return metav1.ListOptions{FieldSelector: "metadata.name=" + name}
}

// each visits a list's objects, a page at a time.
func each[T any](ctx context.Context, client dynamic.Interface, q query, visit func(*T)) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return client.Resource(q.resource).Namespace(q.namespace).List(ctx, options)
	})
	pages.PageBufferSize = 1
	err := pages.EachListItem(ctx, q.options, func(item runtime.Object) error {
		object := item.(*unstructured.Unstructured)
		// A Lease keeps its managed fields, since they give the time of its last renewal by the hub's clock.
		if object.GetKind() != "Lease" {
			object.SetManagedFields(nil)
		}
		if q.trim != nil {
			q.trim(object)
		}
		typed := new(T)
		if untyped, wanted := any(typed).(*unstructured.Unstructured); wanted {
			*untyped = *object
		} else if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed); err != nil {
			return fmt.Errorf("%s: %w", refOf(object), err)
		}
		visit(typed)
		return nil
	})
	switch {
	case apierrors.IsNotFound(err) && q.required:
		return fmt.Errorf("this cluster does not serve %s, so it is not a hub; choose one with --context or --kubeconfig",
			q.resource.GroupResource())
	case err != nil && !apierrors.IsNotFound(err):
		return fmt.Errorf("listing %s: %w", q.resource.GroupResource(), err)
	}
	return nil
}

// parallelLists runs several lists at once. A lock lets their callbacks run one at a time.
type parallelLists struct {
	ctx    context.Context
	client dynamic.Interface
	group  *errgroup.Group
	mu     sync.Mutex
}

// pageSize is below the default of 500, since one work can take half a MiB, and a page is in memory in several forms
// at once.
const pageSize = 100

func read[T any](r *parallelLists, q query, visit func(*T)) {
	q.options.Limit = pageSize
	r.group.Go(func() error {
		err := each(r.ctx, r.client, q, func(object *T) {
			r.mu.Lock()
			defer r.mu.Unlock()
			visit(object)
		})
		if q.onForbidden == nil || !apierrors.IsForbidden(err) {
			return err
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		q.onForbidden()
		return nil
	})
}
