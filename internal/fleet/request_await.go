package fleet

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
)

// Await follows a request until a condition holds or the context ends, which is no error. It always returns the last
// state that it saw, so the caller can say how far the request has come.
func (h Hub) Await(ctx context.Context, request *Request, isDone func(*Request) bool) (*Request, error) {
	f := &follower{hub: h, last: request, isDone: isDone}
	if isDone(request) {
		return request, nil
	}
	for {
		err := f.follow(ctx)
		// After a long outage, the API server no longer has the changes that the watch has missed.
		hasMissedChanges := apierrors.IsResourceExpired(err) || apierrors.IsGone(err)
		select {
		case <-ctx.Done():
			return f.last, nil
		default:
			if !hasMissedChanges {
				return f.last, err
			}
		}
	}
}

// follower keeps the last state of one request.
type follower struct {
	hub    Hub
	last   *Request
	isDone func(*Request) bool
}

// follow reads the request, and then watches it. The watch reconnects by itself.
func (f *follower) follow(ctx context.Context) error {
	requests, only := f.hub.requestsIn(f.last.Namespace), named(f.last.Name)
	list, err := requests.List(ctx, only)
	if err != nil {
		return err
	}
	if len(list.Items) == 0 {
		return f.deleted()
	}
	done, err := f.see(watch.Event{Type: watch.Added, Object: &list.Items[0]})
	if done || err != nil {
		return err
	}
	changes := &cache.ListWatch{WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		options.FieldSelector = only.FieldSelector
		return requests.Watch(ctx, options)
	}}
	_, err = watchtools.Until(ctx, list.GetResourceVersion(), changes, f.see)
	return err
}

func (f *follower) see(event watch.Event) (done bool, err error) {
	object, isObject := event.Object.(*unstructured.Unstructured)
	if event.Type == watch.Error || !isObject {
		return false, apierrors.FromObject(event.Object)
	}
	if object.GetUID() != f.last.uid {
		return false, f.deleted()
	}
	f.last = newRequest(object, time.Now())
	if event.Type == watch.Deleted && !f.last.IsFinished() {
		return false, f.deleted()
	}
	return f.isDone(f.last), nil
}

func (f *follower) deleted() error { return fmt.Errorf("%s has been deleted", f.last.Ref()) }
