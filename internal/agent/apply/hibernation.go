package apply

import (
	"context"
	"fmt"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fleetward/fleetward/internal/protocol"
)

// sleepFields holds the field of its spec by which each kind sleeps.
var sleepFields = map[schema.GroupKind]string{
	{Group: "apps", Kind: "Deployment"}:  "replicas",
	{Group: "apps", Kind: "StatefulSet"}: "replicas",
	{Group: "batch", Kind: "CronJob"}:    "suspend",
}

// sparingSleep returns a manifest that leaves a sleeping workload asleep, and has it wake as declared.
// It names the workload's version, or a sleep or a waking that came in between would be undone.
func (p *pass) sparingSleep(m *manifest, live *unstructured.Unstructured) *unstructured.Unstructured {
	field, asleep, namespace := sleepFields[m.key.GroupKind()], protocol.IsAsleep(live, m.key), p.desired[protocol.NamespaceKey(m.key.Namespace)]
	if field == "" || !asleep && (namespace == nil || namespace.object.GetAnnotations()[protocol.HibernationAnnotation] == "") {
		return m.object
	}
	spared := m.object.DeepCopy()
	spared.SetResourceVersion(live.GetResourceVersion())
	if !asleep {
		return spared
	}
	wanted, _ := spared.Object["spec"].(map[string]any)
	current, _ := live.Object["spec"].(map[string]any)
	saved := live.GetLabels()[protocol.SavedReplicasLabel]
	if count, declared := countOf(field, wanted[field]); declared {
		saved = strconv.FormatInt(count, 10)
		if count > 0 && current[field] != nil && !losesClaims(wanted) {
			wanted[field] = current[field]
		}
	}
	// Even if it is unchanged: an apply removes the label that an earlier one set.
	if saved != "" {
		_ = unstructured.SetNestedField(spared.Object, saved, "metadata", "labels", protocol.SavedReplicasLabel) // our marks made that map
	}
	return spared
}

// losesClaims reports whether zero replicas would delete the claims of a StatefulSet's pods, some of which may still be stopping.
func losesClaims(spec map[string]any) bool {
	whenScaled, _, _ := unstructured.NestedString(spec, "persistentVolumeClaimRetentionPolicy", "whenScaled")
	claims, _ := spec["volumeClaimTemplates"].([]any)
	return whenScaled == string(appsv1.DeletePersistentVolumeClaimRetentionPolicyType) && len(claims) > 0
}

// countOf reads a sleep field as a number of replicas. What it cannot read is for the API server to refuse.
func countOf(field string, value any) (count int64, valid bool) {
	if field == "replicas" {
		count, valid = value.(int64)
		return count, valid && count >= 0
	}
	suspended, valid := value.(bool)
	if suspended {
		return 0, valid
	}
	return 1, valid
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
