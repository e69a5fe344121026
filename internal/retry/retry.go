// Package retry says how soon the hub's controllers try again.
package retry

import (
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// raceDelay gives the cache time to show the write that we lost to.
const raceDelay = 50 * time.Millisecond

// Limiter backs off to seconds, not the default's quarter of an hour: a revocation may be waiting.
func Limiter() workqueue.TypedRateLimiter[reconcile.Request] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](10*time.Millisecond, 15*time.Second)
}

// Result ends a reconcile. Losing a race to another writer is routine, and is not logged as an error.
func Result(requeueAfter time.Duration, err error) (reconcile.Result, error) {
	switch {
	case err == nil:
		return reconcile.Result{RequeueAfter: requeueAfter}, nil
	case IsRace(err):
		return reconcile.Result{RequeueAfter: raceDelay}, nil
	}
	return reconcile.Result{}, err
}

// IsRace reports whether an error, or every one that it joins, means only that our view was out of date.
func IsRace(err error) bool {
	joined, isJoined := err.(interface{ Unwrap() []error })
	if !isJoined {
		return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
	}
	for _, inner := range joined.Unwrap() {
		if !IsRace(inner) {
			return false
		}
	}
	return true
}
