package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fleetward/fleetward/internal/protocol"
)

// A namespace that a tenant takes may hold objects that no record lists: those that it or another
// tenant left behind, and those whose record was lost. A sweep lists the namespace once to find them.

// kindsAnnotation lists, on a tenant's namespace, the kinds beside alwaysSwept that a sweep must look at.
const kindsAnnotation = "fleetward.io/kinds"

var alwaysSwept = []schema.GroupKind{quotaKind, limitRangeKind, {Group: "networking.k8s.io", Kind: "NetworkPolicy"}}

// sweepTaken sweeps the namespaces that the tenant has newly taken, and returns what is to be pruned there.
func (p *pass) sweepTaken(ctx context.Context) (withdrawn []protocol.Key) {
	if p.tenant == "" || !p.complete() {
		return nil
	}
	for _, m := range p.ordered {
		held := p.holdings[m.key]
		if !m.key.IsNamespace() || m.live == nil || m.fault != nil || held.swept || p.interrupted(ctx) {
			continue
		}
		// While a part of the tenant cannot be rendered, the hub cannot say what is no longer wanted. Only a
		// former tenant's limits are looked for then, since they would go on refusing this one's pods.
		onlyLimits := len(p.termsFor(held).Keep) > 0
		if onlyLimits && p.memory.limitsSwept.Has(held.uid) {
			continue
		}
		found, err := p.sweep(ctx, m.live, func(key protocol.Key, object metav1.Object) bool {
			return p.isLeftover(key, object) && (!onlyLimits || isFormerLimit(key, object, p.tenant))
		})
		withdrawn = append(withdrawn, found...)
		switch {
		case err != nil:
			p.lingering[m.key], p.retry = err.Error(), true
		case onlyLimits:
			p.memory.limitsSwept.Insert(held.uid)
		default:
			held.swept = true
		}
	}
	return withdrawn
}

func isFormerLimit(key protocol.Key, object metav1.Object, tenant string) bool {
	return isLimit(key) && protocol.IsKept(object, key) && object.GetAnnotations()[protocol.KeptByAnnotation] != tenant
}

// isLeftover reports whether an object that the tenant does not ask for is to be pruned. Of another
// tenant's objects only the protection is exchanged, since the rest may hold data.
func (p *pass) isLeftover(key protocol.Key, object metav1.Object) bool {
	annotations := object.GetAnnotations()
	owner := protocol.MarkedOwner(object, key)
	switch {
	case owner == p.source:
		return key.IsProtection() || annotations[protocol.MadeForAnnotation] != ""
	case owner != "":
		return false
	case protocol.IsKept(object, key):
		return key.IsProtection() || annotations[protocol.KeptByAnnotation] == p.tenant
	}
	// A member may have copied any other kind on purpose.
	return isLimit(key) && p.isRestored(key, object)
}

// sweep adds to the holdings the objects of a namespace that a test picks, and returns their keys.
func (p *pass) sweep(ctx context.Context, namespace *unstructured.Unstructured, picks func(protocol.Key, metav1.Object) bool) ([]protocol.Key, error) {
	kinds := slices.Clone(alwaysSwept)
	for _, name := range protocol.SplitList(namespace.GetAnnotations()[kindsAnnotation]) {
		kinds = append(kinds, schema.ParseGroupKind(name))
	}
	beside := p.holdings[protocol.NamespaceKey(namespace.GetName())]
	var found []protocol.Key
	for _, kind := range kinds {
		r, f := p.resolve(kind.WithVersion(""))
		if f != nil && f.reason == protocol.ReasonKindNotFound {
			continue
		}
		if f != nil {
			return found, fmt.Errorf("looking for leftover objects of the kind %s: %s", kind, f.message)
		}
		listed, err := p.watches.metadata.Resource(r.GroupVersionResource).Namespace(namespace.GetName()).List(ctx, metav1.ListOptions{})
		// Without the right to list a kind, the agent cannot have made any of it.
		if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return found, fmt.Errorf("looking for leftover objects of the kind %s: %w", kind, err)
		}
		for i := range listed.Items {
			object := &listed.Items[i]
			if key := r.keyOf(object); p.holdings[key] == nil && picks(key, object) {
				madeFor := object.Annotations[protocol.MadeForAnnotation]
				// An instance with sync off keeps what it has made, and must not take another tenant's for that.
				if keptBy := object.Annotations[protocol.KeptByAnnotation]; keptBy != "" && keptBy != p.tenant {
					madeFor = ""
				}
				p.holdings[key] = &holding{workName: beside.workName, workUID: beside.workUID, uid: object.UID, madeFor: madeFor}
				found = append(found, key)
			}
		}
	}
	return found, nil
}

// kindsOf returns the value of kindsAnnotation for a namespace with these objects.
func kindsOf(keys []protocol.Key) string {
	kinds := sets.New[string]()
	for _, key := range keys {
		if !key.IsRBAC() && !slices.Contains(alwaysSwept, key.GroupKind()) {
			kinds.Insert(key.GroupKind().String())
		}
	}
	return strings.Join(sets.List(kinds), ",")
}

func (p *pass) desiredKeysIn(namespace string) (keys []protocol.Key) {
	for _, m := range p.desiredIn(namespace) {
		keys = append(keys, m.key)
	}
	return keys
}

// tidyNamespaces keeps kindsAnnotation and the notes of runs current. Until a namespace is swept, the old ones are still needed.
func (p *pass) tidyNamespaces(ctx context.Context) {
	if p.tenant == "" || p.offline {
		return
	}
	held := map[string][]protocol.Key{}
	for key := range p.holdings {
		held[key.Namespace] = append(held[key.Namespace], key)
	}
	for _, m := range p.ordered {
		if !m.key.IsNamespace() || m.live == nil || m.fault != nil || !p.holdings[m.key].swept || p.interrupted(ctx) {
			continue
		}
		p.forgetRuns(ctx, m, held[m.key.Name])
		if _, err := p.handle(namespaceResource, m.key).annotate(ctx, m.live, kindsAnnotation, kindsOf(held[m.key.Name])); err != nil {
			p.fail(err)
		}
	}
}
