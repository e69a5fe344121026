package report

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	networkingv1client "k8s.io/client-go/kubernetes/typed/networking/v1"
	"k8s.io/client-go/metadata"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
	"github.com/fleetward/fleetward/internal/shared/protocol"
	"github.com/fleetward/fleetward/internal/shared/text"
	"github.com/fleetward/fleetward/internal/shared/watchcache"
)

const maxWidenedNamed = 10

// onDemand is a cache that watches nothing until a report first needs it.
type onDemand[T metav1.Object] struct {
	*watchcache.Cache[T]
	once sync.Once
}

// start runs the cache unless it runs already, and returns why it cannot be read.
func (o *onDemand[T]) start(ctx context.Context, group *sync.WaitGroup) error {
	o.once.Do(func() {
		group.Go(func() { o.Run(ctx) })
		// If the first list hangs, wait for it once, and not in every report.
		_ = o.Started(ctx, groupsStartLimit)
	})
	return o.Err()
}

// restrictionWatches has what the hub may ask about for a tenant's restrictions.
type restrictionWatches struct {
	// classes has a cache for each resource of classes.
	classes  map[string]*onDemand[*metav1.ObjectMeta]
	policies *onDemand[*networkPolicy]
	// running counts the caches that have been started.
	running sync.WaitGroup
}

// prepareRestrictions sets the watches up. It sends no request.
func (r *Reporter) prepareRestrictions(classes metadata.Interface, policies networkingv1client.NetworkPolicyInterface) {
	r.restrictions.classes = map[string]*onDemand[*metav1.ObjectMeta]{}
	for resource, group := range protocol.ClassGroups {
		client := classes.Resource(schema.GroupVersionResource{Group: group, Version: "v1", Resource: resource})
		r.restrictions.classes[resource] = &onDemand[*metav1.ObjectMeta]{Cache: watchcache.New(client, watchcache.Config[*metav1.ObjectMeta]{
			Name:     resource,
			Convert:  watchcache.Identity,
			OnChange: func(*metav1.ObjectMeta) { r.AllChanged() },
			OnState:  r.enqueueAll,
		})}
	}
	r.restrictions.policies = &onDemand[*networkPolicy]{Cache: watchcache.New(policies, watchcache.Config[*networkPolicy]{
		Name:    "networkpolicies",
		Convert: summarizePolicy,
		GroupBy: func(policy *networkPolicy) string { return policy.Namespace },
		OnChange: func(policy *networkPolicy) {
			if namespace, isTenants := r.namespaces.Get("", policy.Namespace); isTenants {
				r.queue.Add(namespace.Labels[protocol.TenantLabel])
			}
		},
		OnState: r.enqueueAll,
	})}
}

// reportRestrictions answers the hub's question. What cannot be read just now keeps its last value.
func (r *Reporter) reportRestrictions(
	ctx context.Context, report *fleetwardv1alpha1.TenantReport, namespaces []*corev1.Namespace,
) *fleetwardv1alpha1.RestrictionsReport {
	watches, question := &r.restrictions, report.Spec.Restrictions
	answer, last := &fleetwardv1alpha1.RestrictionsReport{}, report.Status.Restrictions
	if last == nil {
		last = &fleetwardv1alpha1.RestrictionsReport{}
	}
	fail := func(resource string, err error) {
		answer.Error = text.Shorten(fmt.Sprintf("%s: %v", resource, err), 500)
	}

	classes := map[string][]string{}
	for _, resource := range question.Classes {
		cache := watches.classes[resource]
		if cache == nil {
			fail(resource, errUnknownClasses)
			continue
		}
		names := last.Classes[resource]
		if err := cache.start(ctx, &watches.running); err != nil {
			fail(resource, err)
		} else {
			names = firstNames(cache.All())
		}
		if len(names) > 0 {
			classes[resource] = names
			answer.Classes = classes
		}
	}
	if !question.Isolation {
		return answer
	}
	if err := watches.policies.start(ctx, &watches.running); err != nil {
		fail("networkpolicies", err)
		answer.Isolation = last.Isolation
		return answer
	}
	answer.Isolation = describeIsolation(report.Name, namespaces, watches.policies.Group)
	return answer
}

var errUnknownClasses = errors.New("this agent does not know that resource")

func firstNames(objects []*metav1.ObjectMeta) []string {
	var names []string
	for _, object := range objects {
		names = append(names, object.Name)
	}
	slices.Sort(names)
	return names[:min(len(names), protocol.MaxClasses)]
}

// networkPolicy is all that a report needs of a NetworkPolicy.
type networkPolicy struct {
	metav1.ObjectMeta
	// tenant is the one whose Template or isolation the policy comes from, or "".
	tenant string
	// isolatedByMTO is the tenant for which it is Multi Tenant Operator's isolation policy, or "".
	isolatedByMTO string
	// closes is set if it limits ingress to all pods, and narrows if it refuses some traffic to only some pods.
	closes, narrows bool
}

func summarizePolicy(item runtime.Object) (*networkPolicy, error) {
	policy, err := watchcache.Whole[*networkingv1.NetworkPolicy](item)
	if err != nil {
		return nil, err
	}
	key := protocol.Key{Group: networkingv1.GroupName, Kind: "NetworkPolicy", Namespace: policy.Namespace, Name: policy.Name}
	admitsAll := slices.ContainsFunc(policy.Spec.Ingress, func(rule networkingv1.NetworkPolicyIngressRule) bool {
		return len(rule.From)+len(rule.Ports) == 0
	})
	closes := protocol.LimitsIngressToAllPods(&policy.Spec)
	return &networkPolicy{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: policy.Namespace, Name: policy.Name, UID: policy.UID, ResourceVersion: policy.ResourceVersion,
			Generation: policy.Generation,
		},
		tenant:        protocol.TenantOf(protocol.MarkedOwner(policy, key)),
		isolatedByMTO: protocol.IsolatedByMTO(policy),
		closes:        closes,
		narrows:       !closes && !admitsAll && protocol.LimitsIngress(&policy.Spec),
	}, nil
}

// describeIsolation reports on a tenant's namespaces. It does not count a Template's policy as closing one: the hub
// knows of that sooner, and must bring the isolation policy back in the same delivery that withdraws it.
func describeIsolation(
	tenant string, namespaces []*corev1.Namespace, policiesIn func(namespace string) []*networkPolicy,
) *fleetwardv1alpha1.IsolationReport {
	report := &fleetwardv1alpha1.IsolationReport{}
	var widened []string
	for _, namespace := range namespaces[:min(len(namespaces), maxNamespaces)] {
		var isIsolated, isClosed, isClosedByTemplate, hasEditedTemplate bool
		var narrower []string
		for _, policy := range policiesIn(namespace.Name) {
			switch {
			case policy.Name == protocol.IsolationPolicy:
				isIsolated = true
				continue
			case policy.tenant == tenant:
				isClosedByTemplate = isClosedByTemplate || policy.closes
				hasEditedTemplate = hasEditedTemplate || policy.Generation > 1
			case policy.isolatedByMTO == tenant:
				// Ours lets in the same, and must be there before this one can go.
			default:
				isClosed = isClosed || policy.closes
			}
			if policy.narrows {
				narrower = append(narrower, namespace.Name+"/"+policy.Name)
			}
		}
		switch {
		case isClosed:
			report.Closed = append(report.Closed, namespace.Name)
			continue
		case hasEditedTemplate && !isClosedByTemplate:
			report.Loosened = append(report.Loosened, namespace.Name)
		}
		if isIsolated {
			widened = append(widened, narrower...)
		}
	}
	slices.Sort(report.Closed)
	slices.Sort(report.Loosened)
	slices.Sort(widened)
	report.Widened, report.WidenedCount = widened[:min(len(widened), maxWidenedNamed)], int32(len(widened))
	return report
}
