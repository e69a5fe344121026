package addon

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
)

// unwrapping is an informer whose handlers get no tombstones, which stand for deletions that a watch
// missed. The framework's filters panic on one, and that ends the hub.
type unwrapping struct{ cache.SharedIndexInformer }

func (u unwrapping) AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	return u.SharedIndexInformer.AddEventHandler(unwrappingHandler{handler})
}

type unwrappingHandler struct{ cache.ResourceEventHandler }

func (u unwrappingHandler) OnDelete(item any) {
	if tombstone, missed := item.(cache.DeletedFinalStateUnknown); missed {
		item = tombstone.Obj
	}
	if item != nil {
		u.ResourceEventHandler.OnDelete(item)
	}
}

// copying is an informer whose lister gets copies. The framework marks a request as approved in the
// object that it got, so a cache's own would never be approved again after one failed write.
type copying struct{ cache.SharedIndexInformer }

func (c copying) GetIndexer() cache.Indexer {
	return copyingIndexer{c.SharedIndexInformer.GetIndexer()}
}

type copyingIndexer struct{ cache.Indexer }

func (c copyingIndexer) GetByKey(key string) (item any, exists bool, err error) {
	item, exists, err = c.Indexer.GetByKey(key)
	if object, isObject := item.(runtime.Object); isObject {
		item = object.DeepCopyObject()
	}
	return item, exists, err
}
