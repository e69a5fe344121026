package apply

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/internal/schedule"
)

// A window that opens each minute and lasts longer is always open. The odd length tells ours from an admin's.
const windowSchedule, windowDuration = "* * * * *", "61m"

// sparingSleep returns a manifest that leaves a sleeping workload asleep. It names the workload's
// version, since it would otherwise undo a waking that came in between.
func sparingSleep(m *manifest, live *unstructured.Unstructured) *unstructured.Unstructured {
	if !protocol.IsAsleep(live, m.key) {
		return m.object
	}
	spared := m.object.DeepCopy()
	spared.SetResourceVersion(live.GetResourceVersion())
	wanted, _ := spared.Object["spec"].(map[string]any)
	current, _ := live.Object["spec"].(map[string]any)
	for _, field := range []string{"replicas", "suspend"} {
		if _, declared := wanted[field]; declared && current[field] != nil {
			wanted[field] = current[field]
		}
	}
	return spared
}

// holdSyncs keeps Argo CD from waking a sleeping tenant. The list of windows is patched, since an
// apply would own it whole and drop an admin's.
func (p *pass) holdSyncs(ctx context.Context, m *manifest) *fault {
	var held []any
	if calendar, err := schedule.Read(m.object.GetAnnotations()[protocol.HibernationAnnotation]); err == nil {
		asleep, nextChange := calendar.At(time.Now())
		if !nextChange.IsZero() {
			p.wakeAfter(min(max(time.Until(nextChange), time.Millisecond), 10*time.Minute))
		}
		destinations, _, _ := unstructured.NestedSlice(m.object.Object, "spec", "destinations")
		for _, item := range destinations {
			destination, _ := item.(map[string]any)
			name, _ := destination["namespace"].(string)
			if namespace := p.desired[protocol.NamespaceKey(name)]; asleep && (namespace == nil || namespace.live == nil || !protocol.IsExcluded(namespace.live)) {
				held = append(held, name)
			}
		}
	}
	patched, err := p.handle(m.resource, m.key).setWindow(ctx, m.live, held)
	if err != nil {
		return faultOf(err, m.resource)
	}
	p.settle(m, patched)
	return nil
}

// setWindow has an AppProject deny syncs to exactly these namespaces.
func (h handle) setWindow(ctx context.Context, live *unstructured.Unstructured, namespaces []any) (*unstructured.Unstructured, error) {
	windows, _, _ := unstructured.NestedSlice(live.Object, "spec", "syncWindows")
	var denied []any
	windows = slices.DeleteFunc(windows, func(item any) bool {
		window, _ := item.(map[string]any)
		ours := window["kind"] == "deny" && window["schedule"] == windowSchedule && window["duration"] == windowDuration
		if ours {
			denied, _ = window["namespaces"].([]any)
		}
		return ours
	})
	if reflect.DeepEqual(denied, namespaces) {
		return live, nil
	}
	if len(namespaces) > 0 {
		windows = append(windows, map[string]any{"kind": "deny", "schedule": windowSchedule, "duration": windowDuration, "namespaces": namespaces})
	} else if len(windows) == 0 {
		windows = nil
	}
	return h.patch(ctx, live, map[string]any{"spec": map[string]any{"syncWindows": windows}}, nil)
}

// wakeFirst takes a namespace's plan away, and fails until its workloads run again: once the
// namespace is let go, the agent may be next.
func (p *pass) wakeFirst(ctx context.Context, h handle, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if _, planned := live.GetAnnotations()[protocol.HibernationAnnotation]; planned {
		var err error
		if live, err = h.patch(ctx, live, nil, map[string]any{"annotations": map[string]any{protocol.HibernationAnnotation: nil}}); err != nil {
			return nil, err
		}
	}
	if err := p.options.Awake(live.GetName()); err != nil {
		return nil, fmt.Errorf("it is woken before it is let go: %w", err)
	}
	return live, nil
}
