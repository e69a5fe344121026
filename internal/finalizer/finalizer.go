// Package finalizer tells a source that was deleted from one that is merely missing, in the one
// case where its finalizer cannot.
package finalizer

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
)

// requestTimeout is how long the API server lets a request run.
const requestTimeout = time.Minute

// Recent remembers the objects that have just been given the finalizer. The API server checks for
// finalizers only as a deletion begins, so one that was under way still removes the object outright.
type Recent struct {
	Clock clock.WithDelayedExecution
	added sync.Map
}

// Added notes that an object is getting the finalizer.
func (r *Recent) Added(name types.NamespacedName) {
	now := r.Clock.Now()
	r.added.Store(name, now)
	r.Clock.AfterFunc(requestTimeout, func() { r.added.CompareAndDelete(name, now) })
}

// Outrun reports whether an object that has vanished may have been deleted as it got the finalizer.
func (r *Recent) Outrun(name types.NamespacedName) bool {
	_, recent := r.Age(name)
	return recent
}

// Age returns how long ago an object got the finalizer, if that was recently.
func (r *Recent) Age(name types.NamespacedName) (age time.Duration, recent bool) {
	added, found := r.added.Load(name)
	if !found {
		return 0, false
	}
	return r.Clock.Since(added.(time.Time)), true
}
