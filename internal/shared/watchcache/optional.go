package watchcache

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
)

// CRDs is the resource of the client that RunAll takes.
var CRDs = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

// Runner is a Cache of any kind.
type Runner interface {
	Run(context.Context)
	Wake()
}

// RunAll keeps caches current until ctx ends. A kind that is absent is looked for again whenever any CRD changes.
func RunAll(ctx context.Context, crds metadata.ResourceInterface, caches ...Runner) {
	var group sync.WaitGroup
	defer group.Wait()
	for _, cache := range caches {
		group.Go(func() { cache.Run(ctx) })
	}
	New(crds, Config[*metav1.ObjectMeta]{
		Name: CRDs.Resource, Convert: Identity,
		OnChange: func(*metav1.ObjectMeta) {
			for _, cache := range caches {
				cache.Wake()
			}
		},
	}).Run(ctx)
}
