package apply

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/fleetward/fleetward/internal/grants"
	"github.com/fleetward/fleetward/internal/protocol"
	"github.com/fleetward/fleetward/internal/text"
)

var claimKind = schema.GroupKind{Kind: "PersistentVolumeClaim"}

// termsFor returns the terms on which a tenant's object was withdrawn. With none to go by, only
// access is taken away.
func (p *pass) termsFor(held *holding) protocol.Terms {
	work := p.work(held.workUID)
	if work == nil {
		work = p.standIn()
	}
	if work == nil {
		return protocol.Terms{KeepProject: true}.OnLeaving()
	}
	terms, known := p.terms[work.UID]
	if !known {
		terms = termsOf(work)
		p.terms[work.UID] = terms
	}
	return terms
}

// standIn returns the work that answers for objects whose own is gone: a live one if there is any.
func (p *pass) standIn() *workv1.ManifestWork {
	if len(p.works) == 0 {
		return nil
	}
	return p.works[max(0, slices.IndexFunc(p.works, func(work *workv1.ManifestWork) bool { return work.DeletionTimestamp == nil }))]
}

func termsOf(work *workv1.ManifestWork) protocol.Terms {
	manifests := work.Spec.Workload.Manifests
	for _, manifest := range manifests {
		placeholder := &unstructured.Unstructured{}
		if placeholder.UnmarshalJSON(manifest.Raw) != nil || protocol.KeyOf(placeholder) != protocol.Placeholder {
			continue
		}
		terms, err := protocol.TermsOf(placeholder)
		switch {
		case err != nil:
		case work.DeletionTimestamp != nil && len(manifests) > 1:
			return terms.OnLeaving() // the hub empties a work first if it means to prune
		default:
			return terms
		}
	}
	return protocol.Terms{KeepProject: true}.OnLeaving()
}

// retain goes on holding an object that the hub would still deliver if it had not lost track of it.
func (p *pass) retain(key protocol.Key) bool {
	held := p.holdings[key]
	if held.madeFor == "" {
		return false
	}
	terms := p.termsFor(held)
	if !slices.Contains(terms.Namespaces, key.Namespace) {
		return false
	}
	if p.work(held.workUID) == nil && slices.ContainsFunc(terms.Keep, func(part string) bool { return protocol.StaysFor(part, key, held.madeFor) }) {
		return true
	}
	if !protocol.IsMadeOnce(held.madeFor) || key.IsRBAC() {
		return false
	}
	// The instance is still there, so only its Template has dropped the object.
	for _, m := range p.desired {
		if m.madeFor == held.madeFor && m.key.Namespace == key.Namespace {
			return true
		}
	}
	return false
}

// letGoOfTenants deletes, or leaves behind, a withdrawn object that is no role or binding.
func (p *pass) letGoOfTenants(ctx context.Context, h handle, live *unstructured.Unstructured) (remaining *unstructured.Unstructured, err error) {
	held := p.holdings[h.key]
	terms := p.termsFor(held)
	stays := h.key.GroupKind() == claimKind || !slices.Contains(terms.Namespaces, h.key.Namespace)
	switch {
	case h.key.IsNamespace():
		return p.letGoOfNamespace(ctx, h, live, terms)
	case held.madeFor == protocol.MadeForProject:
		// Argo CD's finalizer can keep a deleted project for long, and its roles would go on granting.
		if roles, _, _ := unstructured.NestedSlice(live.Object, "spec", "roles"); len(roles) > 0 {
			if live, err = h.setRoles(ctx, live, nil); err != nil {
				return nil, err
			}
		}
		if live, err = h.setWindow(ctx, live, nil); err != nil {
			return nil, err
		}
		stays = terms.Leaving && terms.KeepProject
	}
	if stays || p.observed.Has(h.key) {
		return nil, h.release(ctx, live, map[string]any{protocol.KeptAnnotation: protocol.KeptMark(h.key)})
	}
	p.log.V(1).Info("Deleting", "object", h.key.String())
	return h.remove(ctx, live)
}

// wasKept reports whether a tenant left an object behind, and this one may take it back.
func (p *pass) wasKept(key protocol.Key, live *unstructured.Unstructured) bool {
	return p.tenant != "" && live.GetAnnotations()[protocol.KeptAnnotation] == protocol.KeptMark(key) && protocol.MarkedOwner(live, key) == ""
}

// leftAlone reports whether edits to a template's object stay. Edits to what gives access never do.
func (m *manifest) leftAlone(live *unstructured.Unstructured) bool {
	if !strings.HasPrefix(m.madeFor, protocol.MadeForTemplate) || m.key.IsRBAC() {
		return false
	}
	have := live.GetAnnotations()
	if _, ignored := live.GetLabels()[protocol.IgnoreUpdatesLabel]; ignored && have[hashAnnotation] == m.hash() {
		return true
	}
	// An edit that replaces the whole object takes both annotations with it.
	revision := m.object.GetAnnotations()[protocol.RevisionAnnotation]
	return revision != "" && (have[protocol.RevisionAnnotation] == revision || have[protocol.RevisionAnnotation]+have[hashAnnotation] == "")
}

// narrowProject takes out of an AppProject's roles whoever its manifest no longer has there.
func (p *pass) narrowProject(ctx context.Context, m *manifest) {
	if m.resource.Resource == "" || p.holdings[m.key].uid == "" {
		return
	}
	h := p.handle(m.resource, m.key)
	live, err := h.find(ctx)
	if live != nil && p.owns(m.key, live) {
		if roles, fewer := grants.NarrowedProject(m.object, live); fewer {
			_, err = h.setRoles(ctx, live, roles)
		}
	}
	if err != nil {
		p.fail(err)
	}
}

func quotaKey(tenant, namespace string) protocol.Key {
	return protocol.Key{Kind: "ResourceQuota", Namespace: namespace, Name: protocol.QuotaName(tenant)}
}

// dropKeptQuotas deletes what an earlier tenant of the namespace was limited by, now that this one has its own quota.
func (p *pass) dropKeptQuotas(ctx context.Context, own handle) {
	quotas, err := own.client.List(ctx, metav1.ListOptions{LabelSelector: "!" + protocol.ManagedLabel})
	for i := 0; err == nil && i < len(quotas.Items); i++ {
		quota := &quotas.Items[i]
		if key := protocol.KeyOf(quota); p.wasKept(key, quota) && strings.HasPrefix(key.Name, protocol.QuotaName("")) {
			err = handle{key: key, client: own.client}.delete(ctx, quota, nil)
		}
	}
	if err != nil {
		p.log.Error(err, "Cannot remove an earlier tenant's quota, which goes on limiting the namespace", "namespace", own.key.Namespace)
	}
}

// dropLostDestinations keeps Argo CD out of a namespace that has no quota, or has stopped being the
// tenant's, also while the hub cannot say so.
func (p *pass) dropLostDestinations(ctx context.Context, m *manifest) {
	destinations, _, _ := unstructured.NestedSlice(m.object.Object, "spec", "destinations")
	var lost []string
	destinations = slices.DeleteFunc(destinations, func(item any) bool {
		destination, _ := item.(map[string]any)
		name, _ := destination["namespace"].(string)
		namespace := p.desired[protocol.NamespaceKey(name)]
		if namespace == nil {
			return false
		}
		p.ensure(ctx, namespace)
		quota := quotaKey(p.tenant, name)
		if p.desired[quota] != nil {
			p.ensure(ctx, p.desired[quota])
		}
		limited := p.holdings[quota] != nil && p.holdings[quota].uid != ""
		if limited && (namespace.fault == nil || !protocol.IsConflict(namespace.fault.reason)) {
			return false
		}
		lost = append(lost, name)
		return true
	})
	if len(lost) > 0 {
		_ = unstructured.SetNestedSlice(m.object.Object, destinations, "spec", "destinations") // it was read from there
		protocol.SetAnnotation(m.object, hashAnnotation, text.Hash(append(lost, m.hash())...))
	}
}
