package kubelet

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// podSet is the pods of one version of one Deployment or Job. The kubelet's mutex guards it.
type podSet struct {
	key      types.NamespacedName
	uid      types.UID
	template *corev1.PodTemplateSpec
	changed  func()
	pods     []*pod
}

// setFor returns the owner's pod set, after replacing one that was made from another template.
func (w *workloads) setFor(owner client.Object, template *corev1.PodTemplateSpec) *podSet {
	key := client.ObjectKeyFromObject(owner)
	if set := w.byKey[key]; set != nil && set.uid == owner.GetUID() && equality.Semantic.DeepEqual(set.template, template) {
		return set
	}
	w.drop(key)
	queue := w.queue
	w.byKey[key] = &podSet{
		key:      key,
		uid:      owner.GetUID(),
		template: template.DeepCopy(),
		changed:  func() { queue.Add(reconcile.Request{NamespacedName: key}) },
	}
	return w.byKey[key]
}

// grow starts pods until there are n. They restart whenever again says so.
func (k *Kubelet) grow(ctx context.Context, set *podSet, n int, again func(podState) bool) {
	for i := len(set.pods); i < n; i++ {
		spec := &corev1.Pod{ObjectMeta: *set.template.ObjectMeta.DeepCopy(), Spec: *set.template.Spec.DeepCopy()}
		spec.Name, spec.Namespace, spec.UID = fmt.Sprintf("%s-%d", set.key.Name, i), set.key.Namespace, uuid.NewUUID()
		spec.Spec.NodeName = k.Plane.Name

		running, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
		p := &pod{
			kubelet: k,
			spec:    spec,
			name:    k.Plane.Name + "-" + spec.Name,
			dir:     filepath.Join(k.Plane.Dir, "pods", string(spec.UID)),
			ports:   map[int]int{},
			changed: set.changed,
			cancel:  cancel,
			done:    make(chan struct{}),
		}
		set.pods = append(set.pods, p)
		go p.supervise(running, again)
	}
}

// shrink stops pods until there are n. With no grace they are killed.
func (s *podSet) shrink(n int, grace time.Duration) {
	if n >= len(s.pods) {
		return
	}
	var stopping sync.WaitGroup
	for _, p := range s.pods[n:] {
		stopping.Go(func() { p.stop(grace) })
	}
	stopping.Wait()
	s.pods = s.pods[:n]
}

func (s *podSet) grace() time.Duration {
	seconds := ptr.Deref(s.template.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	return time.Duration(seconds) * time.Second
}
