package apply

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/fleetward/fleetward/internal/protocol"
)

// A record can be lost, and a backup can bring back an object that no record lists. This file finds
// such objects by their marks. What else a tenant has in a namespace is found by sweeping it.

// markedResources returns the kinds in which the source's objects are looked for.
func (p *pass) markedResources() []resource {
	switch {
	case p.source == guardSource:
		return slices.Concat(rbacResources, admissionResources)
	case p.tenant != "":
		return slices.Concat(rbacResources, p.subscription.tenantResources())
	}
	return rbacResources
}

// loadMarked adds to the holdings what carries the source's marks.
func (p *pass) loadMarked(ctx context.Context) {
	if p.tenant != "" {
		p.loadInterimQuotas()
	}
	for _, r := range p.markedResources() {
		for _, live := range p.subscription.owned(r).Group(p.source) {
			key := r.keyOf(live)
			ours := protocol.MarkedOwner(live, key) == p.source || p.findRestoredAccess(ctx, key, live)
			if !ours || p.holdings[key] != nil {
				continue
			}
			p.holdings[key] = &holding{
				madeFor: p.madeForOf(key, live),
				orphan:  slices.ContainsFunc(p.works, func(work *workv1.ManifestWork) bool { return orphans(work, r.Resource, key) }),
				stray:   p.isStray(key, live),
			}
		}
	}
}

func (p *pass) madeForOf(key protocol.Key, live *unstructured.Unstructured) string {
	madeFor := live.GetAnnotations()[protocol.MadeForAnnotation]
	if madeFor == "" && key.IsProject() && key.Name == p.tenant {
		return protocol.MadeForProject // format 1 did not write the annotation
	}
	return madeFor
}

// isStray reports whether an object gives access that no missing work can account for, so that it
// need not wait for the grace period. It came from a backup, or outlived an agent that was removed.
func (p *pass) isStray(key protocol.Key, live *unstructured.Unstructured) bool {
	switch {
	case !key.IsRBAC() && !key.IsProject(), p.offline, p.records.Err() != nil:
		return false
	case p.restored[key] != "":
		return true
	case p.memory.delivered:
		return false
	case p.tenant != "":
		return true
	}
	// An older object of a permission may be the klusterlet's, on its way to us.
	return live.GetCreationTimestamp().After(p.started) && !slices.ContainsFunc(live.GetOwnerReferences(), isKlusterlet)
}
