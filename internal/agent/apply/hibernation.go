package apply

import (
	"context"
	"fmt"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/protocol"
)

// sleepFieldOf returns the field by which a manifest's object sleeps. It is nil unless the object sleeps, or its namespace has a plan.
func (p *pass) sleepFieldOf(m *manifest, live *unstructured.Unstructured) *protocol.SleepField {
	namespace := p.desired[protocol.NamespaceKey(m.key.Namespace)]
	hasPlan := namespace != nil && namespace.object.GetAnnotations()[protocol.HibernationAnnotation] != ""
	if !hasPlan && !protocol.IsAsleep(live, m.key) {
		return nil
	}
	field, sleeps := p.options.SleepField(m.key.GroupKind())
	if !sleeps {
		return nil
	}
	return &field
}

// sparingSleep returns a manifest that leaves a sleeping workload asleep, and has it wake as declared.
// It names the workload's version, or a sleep or a waking that came in between would be undone.
func (m *manifest) sparingSleep(live *unstructured.Unstructured) *unstructured.Unstructured {
	field := m.sleepField
	if field == nil {
		return m.object
	}
	spared := m.object.DeepCopy()
	spared.SetResourceVersion(live.GetResourceVersion())
	if !protocol.IsAsleep(live, m.key) {
		return spared
	}
	saved := live.GetLabels()[protocol.SavedReplicasLabel]
	// A count that cannot be read is for the API server to refuse.
	if count, declared := field.Count(spared.Object); declared {
		saved = strconv.FormatInt(count, 10)
		current, readable := field.Count(live.Object)
		if readable && current == 0 && !losesClaims(spared) {
			_ = unstructured.SetNestedField(spared.Object, field.Value(0), field.Path...) // the field was just read
		}
	}
	// Even if it is unchanged: an apply removes the label that an earlier one set.
	if saved != "" {
		_ = unstructured.SetNestedField(spared.Object, saved, "metadata", "labels", protocol.SavedReplicasLabel) // our marks made that map
	}
	return spared
}

// losesClaims reports whether zero replicas would delete the claims of a workload's pods, some of which may still be stopping.
func losesClaims(workload *unstructured.Unstructured) bool {
	whenScaled, _, _ := unstructured.NestedString(workload.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenScaled")
	claims, _, _ := unstructured.NestedSlice(workload.Object, "spec", "volumeClaimTemplates")
	// Another kind may declare its claims anywhere.
	hasNone := workload.GroupVersionKind().Group == appsv1.GroupName && len(claims) == 0
	return whenScaled == string(appsv1.DeletePersistentVolumeClaimRetentionPolicyType) && !hasNone
}

// replan gives a namespace of ours its plan, when the rest of its manifest cannot be written. It could not be woken otherwise.
func (p *pass) replan(ctx context.Context, m *manifest) {
	h := p.handle(namespaceResource, m.key)
	live, err := h.cached(), error(nil)
	if live == nil && p.holdings[m.key].uid != "" {
		live, err = h.get(ctx)
	}
	plan := m.object.GetAnnotations()[protocol.HibernationAnnotation]
	if live != nil && p.owns(m.key, live) && live.GetLabels()[protocol.TenantLabel] == p.tenant {
		_, err = h.annotate(ctx, live, protocol.HibernationAnnotation, plan)
	}
	if err != nil {
		p.fail(err)
	}
}

// wakeFirst takes a namespace's plan away, and fails until its workloads run again: once the
// namespace is let go, the agent may be next.
func (p *pass) wakeFirst(ctx context.Context, h handle, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	live, err := h.annotate(ctx, live, protocol.HibernationAnnotation, "")
	if err != nil {
		return nil, err
	}
	if err := p.options.Awake(live.GetName()); err != nil {
		return nil, fmt.Errorf("it is woken before it is let go: %w", err)
	}
	return live, nil
}
