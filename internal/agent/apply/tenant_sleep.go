package apply

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fleetward/fleetward/internal/shared/protocol"
)

// patchProjectsForSleep keeps a tenant's AppProject from waking its namespaces while they sleep. Like sleep, it goes by
// what is on the cluster, so the patch is undone at waking even if the project's manifest is refused or missing.
func (s *sourceSync) patchProjectsForSleep(ctx context.Context, withdrawn []protocol.Key) {
	for key, entry := range s.inventory {
		if entry.component != protocol.MadeForProject || entry.uid == "" || s.interrupted(ctx) {
			continue
		}
		r, f := s.resolve(key.GroupKind().WithVersion(""))
		if f != nil {
			s.retry = s.retry || f.retry
			continue
		}
		h, m, isWithdrawn := s.handle(r, key), s.desired[key], slices.Contains(withdrawn, key)
		if m != nil && m.fault == nil && m.live != nil {
			patched, err := s.patchForSleep(ctx, h, m.live, isWithdrawn)
			if err != nil {
				m.fault, s.retry = faultOf(err, r), true
			} else {
				s.noteWritten(m, patched)
			}
			continue
		}
		live, err := h.find(ctx)
		if live != nil && s.owns(key, live) {
			_, err = s.patchForSleep(ctx, h, live, isWithdrawn)
		}
		if err != nil {
			s.fail(err)
		}
	}
}

// syncSleepOnly is all that the agent does for a source while the hub refuses it. Tenants go on sleeping and waking.
func (c *Controller) syncSleepOnly(ctx, revocationCtx context.Context, current queueItem) {
	if protocol.TenantOf(current.source) == "" {
		return
	}
	s := c.newSync(ctx, revocationCtx, current)
	s.loadInventory(ctx)
	s.patchProjectsForSleep(ctx, nil)
	c.requeue(s)
}

// patchForSleep sends the patch that Options.SleepPatch asks for, and returns the project as it then is.
// A project that is on its way out is kept from no namespace.
func (s *sourceSync) patchForSleep(
	ctx context.Context, h handle, project *unstructured.Unstructured, isWithdrawn bool,
) (*unstructured.Unstructured, error) {
	var namespaces []*unstructured.Unstructured
	if !isWithdrawn && project.GetDeletionTimestamp() == nil {
		var err error
		namespaces, err = s.ownDestinations(ctx, project)
		if err != nil {
			return nil, err
		}
	}
	patch, recheckIn := s.options.SleepPatch(project, namespaces, s.options.Clock.Now())
	if recheckIn > 0 {
		s.wakeAfter(recheckIn)
	}
	if patch == nil {
		return project, nil
	}
	return h.patch(ctx, project, patch, nil)
}

// ownDestinations returns those of a project's destinations that are the tenant's namespaces.
func (s *sourceSync) ownDestinations(
	ctx context.Context, project *unstructured.Unstructured,
) ([]*unstructured.Unstructured, error) {
	var namespaces []*unstructured.Unstructured
	for _, destination := range mapsIn(valueAt(project.Object, field("spec", "destinations"))) {
		name, _ := destination["namespace"].(string)
		key := protocol.NamespaceKey(name)
		if s.inventory[key] == nil {
			continue
		}
		namespace, err := s.handle(namespaceResource, key).find(ctx)
		if err != nil {
			return nil, err
		}
		if namespace != nil && namespace.GetLabels()[protocol.TenantLabel] == s.tenant {
			namespaces = append(namespaces, namespace)
		}
	}
	return namespaces, nil
}

// wakeFirst takes a namespace's plan away, and fails until its workloads run again. The agent may be removed as soon
// as the tenant has left the namespace, and nothing would wake it then.
func (s *sourceSync) wakeFirst(ctx context.Context, h handle, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	live, err := h.annotate(ctx, live, protocol.HibernationAnnotation, "")
	if err != nil {
		return nil, err
	}
	if err := s.options.Awake(live.GetName()); err != nil {
		return nil, fmt.Errorf("it is woken before it is let go: %w", err)
	}
	return live, nil
}
