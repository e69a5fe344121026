package apply

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fleetward/fleetward/internal/protocol"
)

// A backup that is restored under another name brings copies of a tenant's objects. Their marks are
// sealed for the same name in another namespace. A copy under another name is never ours.

// isRestored reports whether an object has a tenant's marks, or was left behind by one, in another namespace.
func (p *pass) isRestored(key protocol.Key, live metav1.Object) bool {
	annotations := live.GetAnnotations()
	byTenant := protocol.TenantOf(protocol.NamedOwner(live)) != "" || annotations[protocol.KeptAnnotation] != ""
	if !byTenant || key.Namespace == "" {
		return false
	}
	sealedFor := func(namespace string) bool {
		original := key
		original.Namespace = namespace
		return original != key && (protocol.MarkedOwner(live, original) != "" || protocol.IsKept(live, original))
	}
	if origin := annotations[protocol.MadeInAnnotation]; origin != "" {
		return sealedFor(origin)
	}
	// Format 1 did not write down where an object was made.
	return slices.ContainsFunc(p.subscription.presence(namespaceResource).All(), func(namespace *metav1.ObjectMeta) bool {
		return sealedFor(namespace.Name)
	})
}

// findRestoredAccess claims a copy of one of the tenant's roles or bindings, so that it is updated or
// pruned like the original. A copy in a namespace that has no tenant's label is somebody else's.
func (p *pass) findRestoredAccess(ctx context.Context, key protocol.Key, live metav1.Object) bool {
	if !p.isRestored(key, live) {
		return false
	}
	labelled, known := p.labelled[key.Namespace]
	if !known {
		p.subscription.follow(protocol.NamespaceKey(key.Namespace))
		namespace, err := p.watches.metadata.Resource(namespaceResource.GroupVersionResource).Get(ctx, key.Namespace, metav1.GetOptions{})
		if client.IgnoreNotFound(err) != nil {
			p.fail(err)
		}
		labelled = err == nil && namespace.Labels[protocol.TenantLabel] != ""
		p.labelled[key.Namespace] = labelled
	}
	if labelled {
		p.restored[key] = live.GetUID()
	}
	return labelled
}

// mayTakeBack reports whether a tenant may take over an object that has the name of one of its
// manifests: one that a tenant left behind, or a restored copy.
func (p *pass) mayTakeBack(key protocol.Key, live metav1.Object) bool {
	if p.tenant == "" || protocol.MarkedOwner(live, key) != "" {
		return false
	}
	return protocol.IsKept(live, key) || p.isRestored(key, live)
}
