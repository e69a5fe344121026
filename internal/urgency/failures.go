package urgency

import (
	"context"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	// Patience is how long something that keeps failing keeps its rank. It outlasts an API server's
	// restart. With no limit, a few hopeless sources would starve all routine work.
	Patience = 30 * time.Second
	// timerLength tells a timer from the retry of a lost race.
	timerLength = time.Second
)

// Failures times runs of failures.
type Failures struct{ since sync.Map }

// Chronic notes a failure, and reports whether its run has outlasted Patience.
func (f *Failures) Chronic(key any) bool {
	since, _ := f.since.LoadOrStore(key, time.Now())
	return time.Since(since.(time.Time)) > Patience
}

// End ends a run.
func (f *Failures) End(key any) { f.since.Delete(key) }

// Demoting makes routine of a request that keeps failing, or only sets a timer. A controller would
// otherwise leave it its rank for ever.
func Demoting(inner reconcile.Reconciler) reconcile.Reconciler {
	var failures Failures
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		result, err := inner.Reconcile(ctx, request)
		if err == nil {
			failures.End(request)
		}
		if err != nil && failures.Chronic(request) || err == nil && result.RequeueAfter > timerLength {
			result.Priority = new(Routine)
		}
		return result, err
	})
}
