package report

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	psa "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/text"
)

const (
	// unfinished picks the pods that run, or are about to. One that ends leaves the watch as if it were deleted.
	unfinished   = "status.phase!=Succeeded,status.phase!=Failed"
	podsPerPage  = 250
	maxPodsNamed = 10
	// podRetry spaces the attempts to watch pods.
	podRetry       = 2 * time.Second
	maxReasonBytes = 200
)

// enforcement is the pod security level of a namespace, and the tenant that holds it.
type enforcement struct {
	tenant string
	level  psa.LevelVersion
}

// checkedNamespace is the outcome of checking the pods of one namespace.
type checkedNamespace struct {
	enforcement
	// refused says why the level refuses each pod, by its name.
	refused map[string]string
}

// podChecker knows the running pods that their namespace's pod security level would refuse. It judges
// each pod as it passes by in one watch, and keeps only the names of those. So unlike an informer it
// holds nothing for all other pods, and has to list a namespace again when its level changes.
type podChecker struct {
	pods      corev1client.PodsGetter
	evaluator policy.Evaluator
	// enforced returns the namespaces to check, by name.
	enforced func() map[string]enforcement
	// changed is told of each tenant whose answer may have changed.
	changed func(tenant string)
	// recheck says that the answer of enforced may have changed.
	recheck chan struct{}

	// Only Run writes what follows.
	mu      sync.Mutex
	checked map[string]*checkedNamespace
	// failure is the first error since the watch was last alive.
	failure error
}

func newPodChecker(pods corev1client.PodsGetter, enforced func() map[string]enforcement, changed func(tenant string)) (*podChecker, error) {
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	if err != nil {
		return nil, fmt.Errorf("loading the pod security checks: %w", err)
	}
	return &podChecker{
		pods: pods, evaluator: evaluator, enforced: enforced, changed: changed,
		recheck: make(chan struct{}, 1), checked: map[string]*checkedNamespace{},
	}, nil
}

// enforcementOf returns what is enforced in a tenant's namespace, and whether that can refuse any pod.
func enforcementOf(tenant string, namespace *corev1.Namespace) (enforcement, bool) {
	anything := psa.LevelVersion{Level: psa.LevelPrivileged, Version: psa.LatestVersion()}
	// For a label that is not valid this returns the strictest level, which is what Kubernetes enforces then.
	labelled, _ := psa.PolicyToEvaluate(namespace.Labels, psa.Policy{Enforce: anything, Audit: anything, Warn: anything})
	return enforcement{tenant, labelled.Enforce}, isHeld(tenant, namespace) && labelled.Enforce.Level != psa.LevelPrivileged
}

// namespacesChanged has the checker look at the namespaces again.
func (c *podChecker) namespacesChanged() {
	select {
	case c.recheck <- struct{}{}:
	default:
	}
}

// run checks pods until ctx ends. It sends no request while there is no namespace to check.
func (c *podChecker) run(ctx context.Context) {
	for ctx.Err() == nil {
		if len(c.enforced()) == 0 {
			c.replace(nil, nil)
			select {
			case <-ctx.Done():
			case <-c.recheck:
			}
			continue
		}
		err := c.listAndWatch(ctx)
		if err == nil || ctx.Err() != nil {
			continue
		}
		// A watch that has fallen too far behind is routine.
		if !apierrors.IsResourceExpired(err) && !apierrors.IsGone(err) {
			c.fail(ctx, err)
		}
		pause(ctx, podRetry)
	}
}

func pause(ctx context.Context, delay time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(delay):
	}
}

// listAndWatch returns nil once there is no namespace left to check.
func (c *podChecker) listAndWatch(ctx context.Context) error {
	wanted := c.enforced()
	found, version, err := c.list(ctx, metav1.NamespaceAll, wanted)
	if err != nil {
		return err
	}
	for len(c.enforced()) > 0 && ctx.Err() == nil {
		started := time.Now()
		events, err := c.pods.Pods(metav1.NamespaceAll).Watch(ctx, metav1.ListOptions{FieldSelector: unfinished, ResourceVersion: version, AllowWatchBookmarks: true})
		if err != nil {
			return err
		}
		// The list counts only once the watch is up, or a refused watch would have the report change back and forth.
		if found != nil {
			c.replace(found, nil)
			found = nil
		}
		version, err = c.follow(ctx, events, version)
		events.Stop()
		if err != nil {
			return err
		}
		pause(ctx, podRetry-time.Since(started))
	}
	return nil
}

// follow takes in a watch until it ends, and returns the version to go on from. Lists of single namespaces
// run in turn with the events, so the last word on each pod is always the newest.
func (c *podChecker) follow(ctx context.Context, events watch.Interface, version string) (string, error) {
	for {
		select {
		case <-ctx.Done():
			return version, nil
		case <-c.recheck:
			wanted := c.enforced()
			if len(wanted) == 0 {
				return version, nil
			}
			if err := c.catchUp(ctx, wanted); err != nil {
				return version, err
			}
		case event, open := <-events.ResultChan():
			if !open {
				return version, nil
			}
			pod, isPod := event.Object.(*corev1.Pod)
			if !isPod {
				return version, apierrors.FromObject(event.Object)
			}
			version = pod.ResourceVersion
			c.observe(pod, event.Type == watch.Deleted)
		}
	}
}

// list checks the pods of the wanted namespaces within a scope, a page at a time.
func (c *podChecker) list(ctx context.Context, scope string, wanted map[string]enforcement) (map[string]*checkedNamespace, string, error) {
	found := map[string]*checkedNamespace{}
	for name, enforced := range wanted {
		found[name] = &checkedNamespace{enforced, map[string]string{}}
	}
	options := metav1.ListOptions{FieldSelector: unfinished, Limit: podsPerPage}
	for {
		request, cancel := context.WithTimeout(ctx, requestLimit)
		page, err := c.pods.Pods(scope).List(request, options)
		cancel()
		if err != nil {
			return nil, "", err
		}
		for i := range page.Items {
			pod := &page.Items[i]
			if namespace := found[pod.Namespace]; namespace != nil {
				namespace.note(pod.Name, c.judge(namespace.level, pod))
			}
		}
		if page.Continue == "" {
			return found, page.ResourceVersion, nil
		}
		options.Continue = page.Continue
	}
}

// catchUp lists the namespaces that are new or have another level, and forgets those that have left.
func (c *podChecker) catchUp(ctx context.Context, wanted map[string]enforcement) error {
	next := map[string]*checkedNamespace{}
	for name, enforced := range wanted {
		known := c.checked[name]
		if known != nil && known.enforcement == enforced {
			next[name] = known
			continue
		}
		found, _, err := c.list(ctx, name, map[string]enforcement{name: enforced})
		if err != nil {
			return err
		}
		next[name] = found[name]
	}
	c.replace(next, nil)
	return nil
}

// judge says why a level refuses a pod, or "".
func (c *podChecker) judge(level psa.LevelVersion, pod *corev1.Pod) string {
	verdict := policy.AggregateCheckResults(c.evaluator.EvaluatePod(level, &pod.ObjectMeta, &pod.Spec))
	if verdict.Allowed {
		return ""
	}
	return text.Shorten(fmt.Sprintf("%s: %s", level.Level, verdict.ForbiddenReason()), maxReasonBytes)
}

// note records why a pod is refused, or with "" that it is not. It reports whether that is news.
func (n *checkedNamespace) note(pod, reason string) bool {
	isNews := n.refused[pod] != reason
	if reason == "" {
		delete(n.refused, pod)
	} else {
		n.refused[pod] = reason
	}
	return isNews
}

func (c *podChecker) observe(pod *corev1.Pod, gone bool) {
	namespace := c.checked[pod.Namespace]
	if namespace == nil {
		return
	}
	reason := ""
	if !gone {
		reason = c.judge(namespace.level, pod)
	}
	c.mu.Lock()
	isNews := namespace.note(pod.Name, reason)
	c.mu.Unlock()
	if isNews {
		c.changed(namespace.tenant)
	}
}

func (c *podChecker) replace(checked map[string]*checkedNamespace, failure error) {
	c.mu.Lock()
	before := c.checked
	c.checked, c.failure = checked, failure
	c.mu.Unlock()
	for _, state := range []map[string]*checkedNamespace{before, checked} {
		for name, namespace := range state {
			if before[name] != checked[name] {
				c.changed(namespace.tenant)
			}
		}
	}
}

// fail keeps the first of a run of errors, so that reports do not change with every attempt.
func (c *podChecker) fail(ctx context.Context, err error) {
	if c.failure != nil {
		return
	}
	logr.FromContextOrDiscard(ctx).Error(err, "Cannot check pods against their pod security level; will try again")
	c.replace(nil, err)
	for _, enforced := range c.enforced() {
		c.changed(enforced.tenant)
	}
}

// report returns the answer on a tenant's namespaces. For one that is yet to be checked, as after a
// restart, it repeats the last answer, which may be nil.
func (c *podChecker) report(tenant string, namespaces []*corev1.Namespace, last *fleetwardv1alpha1.PodSecurityReport) *fleetwardv1alpha1.PodSecurityReport {
	c.mu.Lock()
	defer c.mu.Unlock()
	answer := &fleetwardv1alpha1.PodSecurityReport{}
	byName := func(a, b *corev1.Namespace) int { return cmp.Compare(a.Name, b.Name) }
	for _, namespace := range slices.SortedFunc(slices.Values(namespaces), byName) {
		enforced, canRefuse := enforcementOf(tenant, namespace)
		known := c.checked[namespace.Name]
		switch {
		case !canRefuse:
			continue
		case c.failure != nil:
			return &fleetwardv1alpha1.PodSecurityReport{Error: text.Shorten(c.failure.Error(), 500)}
		case known == nil || known.enforcement != enforced:
			return cmp.Or(last, &fleetwardv1alpha1.PodSecurityReport{})
		}
		answer.RefusedCount += int32(len(known.refused))
		room := maxPodsNamed - len(answer.RefusedPods)
		for _, pod := range slices.Sorted(maps.Keys(known.refused))[:min(room, len(known.refused))] {
			answer.RefusedPods = append(answer.RefusedPods, fleetwardv1alpha1.RefusedPod{Namespace: namespace.Name, Name: pod, Reason: known.refused[pod]})
		}
	}
	return answer
}
