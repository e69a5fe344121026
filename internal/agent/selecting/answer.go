package selecting

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	fleetwardv1alpha1 "github.com/fleetward/fleetward/api/fleetward/v1alpha1"
)

// Answer returns what each of a report's selectors makes of the cluster's namespaces. One that cannot be read gets no answer.
func Answer(selectors []string, namespaces []*metav1.ObjectMeta, agentNamespace string) []fleetwardv1alpha1.SelectorAnswer {
	oldestFirst := slices.SortedFunc(slices.Values(namespaces), func(a, b *metav1.ObjectMeta) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	var answers []fleetwardv1alpha1.SelectorAnswer
	for _, written := range selectors {
		selector, err := labels.Parse(written)
		if err != nil || selector.Empty() {
			continue
		}
		byOutcome := map[Outcome][]*metav1.ObjectMeta{}
		for _, namespace := range oldestFirst {
			outcome := Judge(selector, namespace, agentNamespace)
			byOutcome[outcome] = append(byOutcome[outcome], namespace)
		}
		picked, omitted := fit(inTurn(byOutcome[Picked]), fleetwardv1alpha1.MaxSelectedNamespaces/len(selectors))
		answers = append(answers, fleetwardv1alpha1.SelectorAnswer{
			Selector:   written,
			Namespaces: picked,
			Omitted:    sampleOf(omitted),
			OfTenants:  sampleOf(inTurn(byOutcome[OfTenant])),
			Unreviewed: sampleOf(inTurn(byOutcome[Unreviewed])),
			System:     sampleOf(inTurn(byOutcome[System])),
		})
	}
	return answers
}

// queued is a namespace that waits for room in a report.
type queued struct {
	name string
	// turn counts the namespaces that have joined its tenant, up to this one. It is zero for one that no owner can have made.
	turn      int
	isProject bool
}

// inTurn orders namespaces, which it takes oldest first, so that a tenant cannot crowd out others by making many.
// Those that no owner can have made come first, then the oldest of each tenant, then the second of each, and so on.
func inTurn(namespaces []*metav1.ObjectMeta) []queued {
	joined := map[string]int{}
	queue := make([]queued, len(namespaces))
	for i, namespace := range namespaces {
		queue[i].name = namespace.Name
		tenant := tenantOf(namespace)
		// Projects take their turns together, as one more tenant.
		isProject := tenant == "" && metav1.HasAnnotation(*namespace, requesterAnnotation)
		if isProject || tenant != "" && hasJoined(namespace) {
			joined[tenant]++
			queue[i].turn = joined[tenant]
			queue[i].isProject = isProject
		}
	}
	slices.SortStableFunc(queue, func(a, b queued) int { return a.turn - b.turn })
	return queue
}

func fit(queue []queued, room int) (picked []string, omitted []queued) {
	for _, namespace := range queue {
		isPastTenantsPart := namespace.turn > fleetwardv1alpha1.MaxJoinedPerTenant && !namespace.isProject
		if len(picked) == room || isPastTenantsPart {
			omitted = append(omitted, namespace)
		} else {
			picked = append(picked, namespace.name)
		}
	}
	return picked, omitted
}

func sampleOf(queue []queued) fleetwardv1alpha1.NamespaceSample {
	sample := fleetwardv1alpha1.NamespaceSample{Count: int32(len(queue))}
	for _, namespace := range queue[:min(len(queue), fleetwardv1alpha1.MaxSampled)] {
		sample.Names = append(sample.Names, namespace.name)
	}
	return sample
}
