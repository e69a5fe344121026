package kubelet

import (
	"context"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/fleetward/fleetward/test/sandbox/internal/kube"
	"github.com/fleetward/fleetward/test/sandbox/internal/process"
)

// reconcileJob runs one pod until it succeeds, or the Job's backoff limit or deadline is passed.
func (k *Kubelet) reconcileJob(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	k.mu.Lock()
	defer k.mu.Unlock()

	job := &batchv1.Job{}
	switch err := k.Plane.Client.Get(ctx, request.NamespacedName, job); {
	case client.IgnoreNotFound(err) != nil:
		return reconcile.Result{}, err
	case err != nil, job.DeletionTimestamp != nil, len(job.Status.Conditions) > 0:
		k.jobs.drop(request.NamespacedName)
		return reconcile.Result{}, nil
	}

	retries := int(ptr.Deref(job.Spec.BackoffLimit, 0))
	set := k.jobs.setFor(job, &job.Spec.Template)
	k.grow(ctx, set, 1, func(state podState) bool { return !state.succeeded && state.failures <= retries })
	state := set.pods[0].status()
	k.lastJobLog = k.Host.LogFile(set.pods[0].name)

	var result reconcile.Result
	err := kube.UpdateStatus(ctx, k.Plane.Client, job, func() {
		now := metav1.Now()
		if job.Status.StartTime == nil {
			job.Status.StartTime, job.Status.Active = &now, 1
		}
		if seconds := job.Spec.ActiveDeadlineSeconds; seconds != nil {
			result.RequeueAfter = job.Status.StartTime.Add(time.Duration(*seconds) * time.Second).Sub(now.Time)
		}
		switch {
		case state.succeeded:
			job.Status.Succeeded, job.Status.CompletionTime = 1, &now
			finishJob(job, batchv1.JobReasonCompletionsReached, batchv1.JobSuccessCriteriaMet, batchv1.JobComplete)
		case state.failures > retries:
			job.Status.Failed = 1
			finishJob(job, batchv1.JobReasonBackoffLimitExceeded, batchv1.JobFailureTarget, batchv1.JobFailed)
		case result.RequeueAfter < 0:
			job.Status.Failed = 1
			finishJob(job, batchv1.JobReasonDeadlineExceeded, batchv1.JobFailureTarget, batchv1.JobFailed)
		}
	})
	if err != nil {
		return reconcile.Result{}, err
	}
	return result, nil
}

// LastJobLog quotes the end of the log of the Job that ran last, for an error message.
func (k *Kubelet) LastJobLog() string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return process.Tail(k.lastJobLog)
}

// finishJob takes two conditions because the API server wants the interim one beside the final one.
func finishJob(job *batchv1.Job, reason string, interim, final batchv1.JobConditionType) {
	job.Status.Active = 0
	for _, kind := range []batchv1.JobConditionType{interim, final} {
		job.Status.Conditions = append(job.Status.Conditions, batchv1.JobCondition{
			Type: kind, Status: corev1.ConditionTrue, Reason: reason, LastTransitionTime: metav1.Now(),
		})
	}
}
