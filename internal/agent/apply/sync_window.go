package apply

import (
	"context"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/internal/schedule"
)

// A window that opens each minute and lasts longer is always open. The odd length tells ours from an admin's.
const windowSchedule, windowDuration = "* * * * *", "61m"

// windowCheck bounds the error of a timer, on a machine whose clock is set or that is suspended.
const windowCheck = 10 * time.Minute

// holdSyncs keeps Argo CD from waking a sleeping tenant. It goes by what is on the cluster, as sleep
// does, so the window ends with the sleep even if the AppProject's manifest is refused or missing.
func (p *pass) holdSyncs(ctx context.Context, withdrawn []protocol.Key) {
	for key, held := range p.holdings {
		if held.madeFor != protocol.MadeForProject || held.uid == "" || p.interrupted(ctx) {
			continue
		}
		r, f := p.resolve(key.GroupKind().WithVersion(""))
		if f != nil {
			p.retry = p.retry || f.retry
			continue
		}
		h, m := p.handle(r, key), p.desired[key]
		applied := m != nil && m.fault == nil && m.live != nil
		var live *unstructured.Unstructured
		var err error
		if applied {
			live = m.live
		} else if live, err = h.find(ctx); err == nil && (live == nil || !p.owns(key, live)) {
			continue
		}
		var sleeping []any
		if err == nil && !slices.Contains(withdrawn, key) && live.GetDeletionTimestamp() == nil {
			sleeping, err = p.sleepingDestinations(ctx, live)
		}
		if err == nil {
			live, err = h.setWindow(ctx, live, sleeping)
		}
		switch {
		case err != nil && applied:
			m.fault, p.retry = faultOf(err, r), true
		case err != nil:
			p.fail(err)
		case applied:
			p.settle(m, live)
		}
	}
}

// holdSyncsOnly is all that a pass does while the hub turns the agent away. Tenants go on sleeping and waking.
func (p *pass) holdSyncsOnly(ctx context.Context) {
	p.loadHoldings(ctx)
	p.holdSyncs(ctx, nil)
	p.requeue()
}

// sleepingDestinations returns the tenant's namespaces that sleep, and has the next change looked at.
func (p *pass) sleepingDestinations(ctx context.Context, project *unstructured.Unstructured) (sleeping []any, err error) {
	asleepBy := map[string]bool{"": false}
	destinations, _, _ := unstructured.NestedSlice(project.Object, "spec", "destinations")
	for _, item := range destinations {
		destination, _ := item.(map[string]any)
		name, _ := destination["namespace"].(string)
		key := protocol.NamespaceKey(name)
		if p.holdings[key] == nil {
			continue
		}
		namespace, err := p.handle(namespaceResource, key).find(ctx)
		if err != nil {
			return nil, err
		}
		if namespace == nil || namespace.GetLabels()[protocol.TenantLabel] != p.tenant || protocol.IsExcluded(namespace) {
			continue
		}
		plan := namespace.GetAnnotations()[protocol.HibernationAnnotation]
		if _, known := asleepBy[plan]; !known {
			asleepBy[plan] = p.followPlan(plan)
		}
		if asleepBy[plan] {
			sleeping = append(sleeping, name)
		}
	}
	return sleeping, nil
}

func (p *pass) followPlan(plan string) (asleep bool) {
	calendar, err := schedule.Read(plan)
	if err != nil {
		return false
	}
	now := p.options.Clock.Now()
	asleep, nextChange := calendar.At(now)
	if !nextChange.IsZero() {
		p.wakeAfter(min(max(nextChange.Sub(now), time.Millisecond), windowCheck))
	}
	return asleep
}

// setWindow has an AppProject deny syncs to exactly these namespaces. The list of windows is
// patched, since an apply would own it whole and drop an admin's.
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
