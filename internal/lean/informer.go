package lean

import (
	"context"
	"errors"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
)

const pageSize = 250

// Transform makes a transform of a function that trims an object in place.
func Transform(trim func(runtime.Object)) toolscache.TransformFunc {
	return func(item any) (any, error) {
		if object, isObject := item.(runtime.Object); isObject {
			trim(object)
		}
		return item, nil
	}
}

// ByPage lists by the page, and trims each page as it arrives. An informer would otherwise take the
// whole list in one answer, which is many times what it then keeps. The transform must work in place.
func ByPage(source toolscache.ListerWatcher, trim toolscache.TransformFunc) toolscache.ListerWatcher {
	whole := toolscache.ToListerWatcherWithContext(source)
	return &toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			// An API server ignores the limit of a list that any cached version may answer.
			options.Limit, options.ResourceVersion, options.ResourceVersionMatch = pageSize, "", ""
			page, err := whole.ListWithContext(ctx, options)
			if apierrors.IsResourceExpired(err) {
				// The informer would answer that error by taking one more page for the whole list.
				return nil, errors.New("the list must begin again: " + err.Error())
			}
			if err != nil {
				return nil, err
			}
			return page, meta.EachListItem(page, func(item runtime.Object) error { _, err := trim(item); return err })
		},
		WatchFuncWithContext: whole.WatchWithContext,
	}
}

// Paged has a cache list each kind ByPage, with the transform that the options give it.
func Paged(options cache.Options) cache.Options {
	own := map[reflect.Type]toolscache.TransformFunc{}
	for example, settings := range options.ByObject {
		own[reflect.TypeOf(example)] = settings.Transform
	}
	fallback := options.DefaultTransform
	options.NewInformer = func(source toolscache.ListerWatcher, example runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
		trim := own[reflect.TypeOf(example)]
		if trim == nil {
			trim = fallback
		}
		return toolscache.NewSharedIndexInformer(ByPage(source, trim), example, resync, indexers)
	}
	return options
}
