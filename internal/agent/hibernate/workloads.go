package hibernate

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/fleetward/fleetward/internal/mirror"
	"github.com/fleetward/fleetward/internal/protocol"
)

// fieldManager is not the applier's, whose next apply would otherwise take the marks off.
const fieldManager = protocol.FieldManager + "-hibernation"

// workload is what is kept of a Deployment, StatefulSet or CronJob.
type workload struct {
	metav1.ObjectMeta
	key protocol.Key
	// replicas is 1 for a CronJob, or 0 if it is suspended.
	replicas         int32
	asleep, excluded bool
	// mark is the value of the label that says it sleeps, which may have been copied from another workload.
	mark, saved string
	// losesClaims is set for a StatefulSet whose volumes Kubernetes deletes when it is scaled down.
	losesClaims bool
}

func (w *workload) isCronJob() bool { return w.key.Group == batchv1.GroupName }

func workloadOf(item runtime.Object) (*workload, error) {
	w := &workload{}
	var meta *metav1.ObjectMeta
	switch object := item.(type) {
	case *appsv1.Deployment:
		meta, w.key, w.replicas = &object.ObjectMeta, protocol.Key{Group: appsv1.GroupName, Kind: "Deployment"}, ptr.Deref(object.Spec.Replicas, 1)
	case *appsv1.StatefulSet:
		meta, w.key, w.replicas = &object.ObjectMeta, protocol.Key{Group: appsv1.GroupName, Kind: "StatefulSet"}, ptr.Deref(object.Spec.Replicas, 1)
		policy := object.Spec.PersistentVolumeClaimRetentionPolicy
		w.losesClaims = policy != nil && policy.WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType && len(object.Spec.VolumeClaimTemplates) > 0
	case *batchv1.CronJob:
		if meta, w.key = &object.ObjectMeta, (protocol.Key{Group: batchv1.GroupName, Kind: "CronJob"}); !ptr.Deref(object.Spec.Suspend, false) {
			w.replicas = 1
		}
	default:
		return nil, fmt.Errorf("unexpected %T in a watch", item)
	}
	w.key.Namespace, w.key.Name = meta.Namespace, meta.Name
	w.ObjectMeta = metav1.ObjectMeta{
		Namespace: meta.Namespace, Name: meta.Name, UID: meta.UID, ResourceVersion: meta.ResourceVersion, DeletionTimestamp: meta.DeletionTimestamp,
	}
	w.asleep, w.excluded, w.saved = protocol.IsAsleep(meta, w.key), protocol.IsExcluded(meta), meta.Labels[protocol.SavedReplicasLabel]
	w.mark = meta.Labels[protocol.AsleepLabel]
	return w, nil
}

// savedReplicas returns what a sleeping workload is to wake with. It is zero only if a manifest has asked for that since.
func (w *workload) savedReplicas() (int32, bool) {
	saved, err := strconv.ParseInt(w.saved, 10, 32)
	return int32(saved), err == nil && saved >= 0
}

// patch returns a merge patch for exactly this state of the workload, so that no edit is lost in between.
func (w *workload) patch(replicas int32, mark, saved *string) []byte {
	spec := map[string]any{"replicas": replicas}
	if w.isCronJob() {
		spec = map[string]any{"suspend": replicas == 0}
	}
	encoded, _ := json.Marshal(map[string]any{"spec": spec, "metadata": map[string]any{ // plain values always encode
		"resourceVersion": w.ResourceVersion,
		"labels":          map[string]any{protocol.AsleepLabel: mark, protocol.SavedReplicasLabel: saved},
	}})
	return encoded
}

// sleepPatch keeps an earlier saved count: what scales a sleeping workload up does not speak for its owner.
func (w *workload) sleepPatch() []byte {
	count, isSaved := w.savedReplicas()
	if !w.asleep || !isSaved {
		count = w.replicas
	}
	return w.patch(0, new(protocol.AsleepMark(w.key)), new(strconv.Itoa(int(count))))
}

// wakePatch never scales a workload down. If its count is lost, it gets one replica.
func (w *workload) wakePatch() []byte {
	count, isSaved := w.savedReplicas()
	if !isSaved {
		count = 1
	}
	return w.patch(max(count, w.replicas), nil, nil)
}

// kind reads and writes one kind of workload.
type kind struct {
	*mirror.Mirror[*workload]
	patch func(context.Context, *workload, []byte) (runtime.Object, error)
}

type workloadClient[T, L runtime.Object] interface {
	mirror.Client[L]
	Patch(context.Context, string, types.PatchType, []byte, metav1.PatchOptions, ...string) (T, error)
}

func newKinds(client kubernetes.Interface, config mirror.Config[*workload]) []*kind {
	return []*kind{
		newKind("deployments", config, func(namespace string) workloadClient[*appsv1.Deployment, *appsv1.DeploymentList] {
			return client.AppsV1().Deployments(namespace)
		}),
		newKind("statefulsets", config, func(namespace string) workloadClient[*appsv1.StatefulSet, *appsv1.StatefulSetList] {
			return client.AppsV1().StatefulSets(namespace)
		}),
		newKind("cronjobs", config, func(namespace string) workloadClient[*batchv1.CronJob, *batchv1.CronJobList] {
			return client.BatchV1().CronJobs(namespace)
		}),
	}
}

func newKind[T, L runtime.Object](name string, config mirror.Config[*workload], in func(namespace string) workloadClient[T, L]) *kind {
	config.Name, config.Convert, config.GroupBy = name, workloadOf, func(w *workload) string { return w.Namespace }
	return &kind{
		Mirror: mirror.New(in(metav1.NamespaceAll), config),
		patch: func(ctx context.Context, w *workload, patch []byte) (runtime.Object, error) {
			return in(w.Namespace).Patch(ctx, w.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
		},
	}
}

func (k *kind) write(ctx context.Context, w *workload, patch []byte) error {
	patched, err := k.patch(ctx, w, patch)
	if err != nil {
		return err
	}
	written, err := workloadOf(patched)
	if err == nil {
		k.Wrote(written)
	}
	return err
}
