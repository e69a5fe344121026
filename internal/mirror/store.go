package mirror

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Get returns an object, which the caller must not change.
func (m *Mirror[T]) Get(namespace, name string) (T, bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	object, found := m.objects[types.NamespacedName{Namespace: namespace, Name: name}]
	return object, found
}

// All returns every object.
func (m *Mirror[T]) All() []T {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return slices.Collect(maps.Values(m.objects))
}

// Group returns the objects that Config.GroupBy puts under a name.
func (m *Mirror[T]) Group(group string) []T {
	m.mu.RLock()
	defer m.mu.RUnlock()
	objects := make([]T, 0, len(m.groups[group]))
	for name := range m.groups[group] {
		objects = append(objects, m.objects[name])
	}
	return objects
}

// Groups returns the names of all groups that have objects.
func (m *Mirror[T]) Groups() []string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return sets.KeySet(m.groups).UnsortedList()
}

// Wrote takes in the result of the caller's own write, unless the watch has already passed it.
func (m *Mirror[T]) Wrote(object T) {
	m.mu.Lock()
	defer m.mu.Unlock()
	name := nameOf(object)
	if !Newer(object.GetResourceVersion(), m.seenVersion) {
		return
	}
	if held, found := m.objects[name]; !found || Newer(object.GetResourceVersion(), held.GetResourceVersion()) {
		m.set(name, object)
		m.ahead.Insert(name)
	}
}

// Removed takes in that the caller's own write took an object out of the mirror's view.
func (m *Mirror[T]) Removed(object metav1.Object) {
	m.mu.Lock()
	defer m.mu.Unlock()
	name := nameOf(object)
	if held, found := m.objects[name]; found && held.GetUID() == object.GetUID() {
		m.unset(name)
		m.removed.Insert(object.GetUID())
	}
}

// Newer reports whether resource version a came after b. Anything comes after no version.
func Newer(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	if err != nil {
		return a != b
	}
	return order > 0
}

func nameOf(object metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

func (m *Mirror[T]) set(name types.NamespacedName, object T) {
	m.unset(name)
	m.objects[name] = object
	if m.config.GroupBy == nil {
		return
	}
	if group := m.config.GroupBy(object); group != "" {
		if m.groups[group] == nil {
			m.groups[group] = sets.New[types.NamespacedName]()
		}
		m.groups[group].Insert(name)
	}
}

func (m *Mirror[T]) unset(name types.NamespacedName) {
	held, found := m.objects[name]
	if !found {
		return
	}
	delete(m.objects, name)
	m.ahead.Delete(name)
	if m.config.GroupBy != nil {
		group := m.config.GroupBy(held)
		if m.groups[group].Delete(name).Len() == 0 {
			delete(m.groups, group)
		}
	}
}

// feed is the side of a mirror that client-go's reflector writes to.
type feed[T metav1.Object] struct{ *Mirror[T] }

func (f feed[T]) Add(item any) error    { return f.event(item, false) }
func (f feed[T]) Update(item any) error { return f.event(item, false) }
func (f feed[T]) Delete(item any) error { return f.event(item, true) }
func (f feed[T]) Resync() error         { return nil }

// converted carries what is kept of a listed object through the reflector.
type converted[T any] struct{ kept T }

func (c *converted[T]) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (c *converted[T]) DeepCopyObject() runtime.Object   { return &converted[T]{c.kept} }

// convertPage lets go of each page of a list before the next is read.
func convertPage[T metav1.Object](page runtime.Object, config Config[T]) (runtime.Object, error) {
	list, err := meta.ListAccessor(page)
	if err != nil {
		return nil, err
	}
	result := &internalversion.List{ListMeta: metav1.ListMeta{ResourceVersion: list.GetResourceVersion(), Continue: list.GetContinue()}}
	return result, meta.EachListItemWithAlloc(page, func(item runtime.Object) error {
		object, err := config.Convert(item)
		if err == nil && config.keeps(object) {
			result.Items = append(result.Items, &converted[T]{object})
		}
		return err
	})
}

func (f feed[T]) convert(item any) (T, error) {
	if listed, isListed := item.(*converted[T]); isListed {
		return listed.kept, nil
	}
	object, ok := item.(runtime.Object)
	if !ok {
		var none T
		return none, fmt.Errorf("unexpected %T in a watch", item)
	}
	return f.config.Convert(object)
}

func (f feed[T]) event(item any, deleted bool) error {
	object, err := f.convert(item)
	if err != nil {
		return err
	}
	deleted = deleted || !f.config.keeps(object)
	states := f.observe(object, deleted)
	updated := !deleted && len(states) == 2
	if updated && f.config.Ignore != nil && f.config.Ignore(states[0], states[1]) {
		return nil
	}
	if updated {
		f.notifyUpdates(states)
	}
	f.notify(states)
	return nil
}

// observe stores one watch event, and returns the states before and after it if it is news.
func (f feed[T]) observe(object T, deleted bool) []T {
	f.mu.Lock()
	defer f.mu.Unlock()
	name := nameOf(object)
	f.seenVersion = object.GetResourceVersion()
	if f.removed.Has(object.GetUID()) {
		if deleted {
			f.removed.Delete(object.GetUID())
		}
		return nil
	}
	held, found := f.objects[name]
	if found && f.ahead.Has(name) && !Newer(object.GetResourceVersion(), held.GetResourceVersion()) {
		return nil
	}
	if deleted {
		f.unset(name)
	} else {
		f.set(name, object)
	}
	if found {
		return []T{held, object}
	}
	return []T{object}
}

func (f feed[T]) Replace(items []any, version string) error {
	listed := make(map[types.NamespacedName]T, len(items))
	for _, item := range items {
		object, err := f.convert(item)
		if err != nil {
			return err
		}
		listed[nameOf(object)] = object
	}
	changed := f.replace(listed, version)
	f.notifyUpdates(changed)
	f.notify(changed)
	return nil
}

func (f feed[T]) replace(listed map[types.NamespacedName]T, version string) (changed []T) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.seenVersion = version
	stillListed := sets.New[types.UID]()
	for name, object := range listed {
		if f.removed.Has(object.GetUID()) { // removed while the list was on its way
			stillListed.Insert(object.GetUID())
			delete(listed, name)
		}
	}
	f.removed = stillListed
	for name, held := range f.objects {
		fresh, found := listed[name]
		switch {
		case f.ahead.Has(name) && Newer(held.GetResourceVersion(), version):
			delete(listed, name) // written while the list was on its way
		case found && fresh.GetResourceVersion() == held.GetResourceVersion():
			delete(listed, name)
		default:
			f.unset(name)
			changed = append(changed, held)
		}
	}
	for name, object := range listed {
		f.set(name, object)
		changed = append(changed, object)
	}
	return changed
}

// notifyUpdates pairs each object's earlier state with its later one.
func (m *Mirror[T]) notifyUpdates(states []T) {
	if m.config.OnUpdate == nil {
		return
	}
	earlier := map[types.NamespacedName]T{}
	for _, state := range states {
		if before, found := earlier[nameOf(state)]; found {
			m.config.OnUpdate(before, state)
		}
		earlier[nameOf(state)] = state
	}
}

func (m *Mirror[T]) notify(objects []T) {
	if m.config.OnChange == nil {
		return
	}
	for _, object := range objects {
		m.config.OnChange(object)
	}
}
